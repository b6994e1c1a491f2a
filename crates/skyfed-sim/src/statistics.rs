//! Means with 95% intervals, and medians.

use skyfed_io::study_folder::Estimate;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The upper end of a two-sided 95% interval.
const QUANTILE: f64 = 0.975;

/// A running mean and spread (Welford 1962), which keeps no values.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    count: u32,
    mean: f64,
    squared_deviations: f64,
}

impl Tally {
    pub fn add(&mut self, value: f64) {
        let deviation = value - self.mean;
        self.count += 1;
        self.mean += deviation / f64::from(self.count);
        self.squared_deviations += deviation * (value - self.mean);
    }

    /// The mean ± t(0.975, n − 1) · s / √n.
    pub fn estimate(&self) -> Estimate {
        let count = f64::from(self.count);
        let variance_of_mean = self.squared_deviations / (count - 1.0) / count;
        let half_width = margin(variance_of_mean, count);
        Estimate {
            seeds: self.count,
            mean: (self.count > 0).then_some(self.mean),
            low: half_width.map(|half| self.mean - half),
            high: half_width.map(|half| self.mean + half),
        }
    }
}

/// Half of the interval of an estimate with this variance, found from so many values.
pub(crate) fn margin(variance: f64, count: f64) -> Option<f64> {
    Some(StudentsT::new(0.0, 1.0, count - 1.0).ok()?.inverse_cdf(QUANTILE) * variance.sqrt())
}

pub(crate) fn estimate(values: impl IntoIterator<Item = f64>) -> Estimate {
    let mut tally = Tally::default();
    values.into_iter().for_each(|value| tally.add(value));
    tally.estimate()
}

pub(crate) fn median(values: &mut [f64]) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let below = values.get(values.len().checked_sub(1)? / 2)?;
    Some(below.midpoint(values[values.len() / 2]))
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn quantiles_match_scipy() {
        // scipy.stats.t.ppf(0.975, count - 1)
        for (count, quantile) in [
            (2, 12.706204736174694),
            (3, 4.302652729749462),
            (4, 3.1824463052837078),
            (5, 2.7764451051977934),
            (10, 2.262157162798205),
            (30, 2.045229642132703),
            (100, 1.9842169515864174),
            (10_000, 1.960201263621357),
        ] {
            let squared_deviations = f64::from(count) * f64::from(count - 1);
            let high = Tally { count, mean: 0.0, squared_deviations }.estimate().high;
            assert_relative_eq!(high.unwrap(), quantile, max_relative = 1e-9);
        }
    }

    #[test]
    fn an_interval_matches_scipy_even_far_from_zero() {
        // scipy.stats.ttest_1samp(values, 0).confidence_interval()
        for offset in [0.0, 1e6] {
            let found = estimate([0.81, 0.86, 0.79, 0.9, 0.84].map(|value| value + offset));
            assert_relative_eq!(found.low.unwrap() - offset, 0.786594012075373, epsilon = 1e-9);
            assert_relative_eq!(found.high.unwrap() - offset, 0.893405987924627, epsilon = 1e-9);
        }
    }

    #[test]
    fn one_seed_has_no_interval_and_none_has_no_mean() {
        assert_eq!(estimate([3.0]), Estimate { seeds: 1, mean: Some(3.0), low: None, high: None });
        assert_eq!(estimate([]), Estimate::default());
    }
}
