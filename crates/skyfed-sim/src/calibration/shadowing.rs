//! Shadowing's deviation and decorrelation distance, from what the line leaves.
//!
//! Samples Δ apart are taken to have the correlation `share · exp(-Δ / length)` (Gudmundson, 1991).
//! The rest of the variance is fast fading or the receiver's noise.

use std::collections::BTreeMap;

use skyfed_io::findings::Fitted;

use super::stretches::{Jackknife, STRETCHES, Sums, stretch_of};

const BINS_PER_DOUBLING: f64 = 3.0;
const FEWEST_PAIRS: f64 = 30.0;
/// Below this, the nearest samples do not show a correlation; the fit ends at this part of theirs.
const FAINT: f64 = 0.2;
/// A share above this is not told apart from the whole.
const WHOLE: f64 = 0.95;

pub(super) struct Shadowing {
    pub deviation_db: Fitted,
    pub length_m: Option<Fitted>,
    pub noise_db: f64,
    pub correlations: Vec<(f64, f64)>,
}

/// Pairs about so far apart.
#[derive(Clone, Copy)]
struct Lag {
    apart_m: f64,
    correlation: f64,
    pairs: f64,
}

/// Each sample is how far had been travelled, and its residual. `absorbed` is the variance that
/// the line took with it, which all samples share.
pub(super) fn fit(samples: &[(f64, f64)], absorbed: f64) -> Shadowing {
    let variance =
        Jackknife::summing(samples.iter().map(|&(_, residual)| [1.0, residual * residual]))
            .map(|Sums([count, squares])| squares / count + absorbed);
    let lags = lags(samples, absorbed);
    let correlations = lags.iter().map(|lag| (lag.whole.apart_m, lag.whole.correlation)).collect();
    let nearest = lags.first().map(|lag| lag.map(|lag| lag.correlation).fitted());
    let Some(nearest) = nearest.filter(|nearest| nearest.value > FAINT && nearest.low > 0.0) else {
        let deviation_db = variance.map(f64::sqrt).fitted_scale();
        return Shadowing { deviation_db, length_m: None, noise_db: 0.0, correlations };
    };

    let strong =
        lags.iter().take_while(|lag| lag.whole.correlation > FAINT * nearest.value).count();
    let lags = &lags[..strong];
    let whole: Vec<Lag> = lags.iter().map(|lag| lag.whole).collect();
    let weights: Vec<f64> =
        whole.iter().map(|lag| lag.pairs / (1.05 - lag.correlation).powi(2)).collect();
    let (share, length_m) = decay(&whole, &weights, true);
    let has_noise = strong > 2 && share < WHOLE && 3.0 * whole[0].apart_m < length_m;
    let estimate = |lags: Vec<Lag>, variance: f64| {
        let (share, length_m) = decay(&lags, &weights, has_noise);
        ((share * variance).sqrt(), length_m)
    };
    let without = |at: usize| {
        estimate(lags.iter().map(|lag| lag.without[at]).collect(), variance.without[at])
    };
    let fits = Jackknife {
        whole: estimate(whole.clone(), variance.whole),
        without: std::array::from_fn(without),
    };
    Shadowing {
        deviation_db: fits.map(|fit| fit.0).fitted_scale(),
        length_m: Some(fits.map(|fit| fit.1).fitted_scale()),
        noise_db: if has_noise { ((1.0 - share) * variance.whole).sqrt() } else { 0.0 },
        correlations,
    }
}

/// Each sample is paired with those 1, 2, 3, 4, 5, 6, 8, ... later, up to a stretch away.
fn lags(samples: &[(f64, f64)], absorbed: f64) -> Vec<Jackknife<Lag>> {
    let mut bins: BTreeMap<i32, [Sums<4>; STRETCHES]> = BTreeMap::new();
    let offsets = std::iter::successors(Some(1), |offset| Some(offset + 1 + offset / 6));
    for offset in offsets.take_while(|&offset| offset <= samples.len() / STRETCHES) {
        for (first, (&(from_m, a), &(to_m, b))) in
            samples.iter().zip(&samples[offset..]).enumerate()
        {
            if to_m > from_m {
                let bin = (BINS_PER_DOUBLING * (to_m - from_m).log2()).floor() as i32;
                let part = &mut bins.entry(bin).or_default()[stretch_of(first, samples.len())];
                *part = *part
                    + Sums([
                        1.0,
                        to_m - from_m,
                        a * b + absorbed,
                        0.5 * (a * a + b * b) + absorbed,
                    ]);
            }
        }
    }
    // Uneven spacing leaves the nearest bins with a few pairs from a few places, so they join the next.
    let fewest = FEWEST_PAIRS.max(samples.len() as f64 / 4.0);
    let (mut lags, mut open) = (Vec::new(), [Sums::default(); STRETCHES]);
    for parts in bins.into_values() {
        open = std::array::from_fn(|stretch| open[stretch] + parts[stretch]);
        let sums = Jackknife::of_parts(open);
        if sums.without.iter().all(|sums| sums.0[0] >= fewest) {
            lags.push(sums.map(|Sums([pairs, apart_m, products, squares])| Lag {
                apart_m: apart_m / pairs,
                correlation: products / squares,
                pairs,
            }));
            open = Default::default();
        }
    }
    lags
}

/// The share and the length with the least weighted squared error, by a scan of ever finer steps.
fn decay(lags: &[Lag], weights: &[f64], has_noise: bool) -> (f64, f64) {
    let at = |length_m: f64| {
        let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            let terms =
                lags.iter().map(|lag| term((-lag.apart_m / length_m).exp(), lag.correlation));
            terms.zip(weights).map(|(term, weight)| term * weight).sum()
        };
        let best_share = || sum(&|model, seen| model * seen) / sum(&|model, _| model * model);
        let share = if has_noise { best_share().min(1.0) } else { 1.0 };
        (sum(&|model, seen| (share * model - seen).powi(2)), share, length_m)
    };
    let mut best = at(lags[lags.len() - 1].apart_m);
    for step in [0.25, 0.0125, 0.000_625] {
        let tried = (-20..=20).map(|steps| at(best.2 * (f64::from(steps) * step).exp()));
        best = tried.min_by(|a, b| a.0.total_cmp(&b.0)).expect("some lengths are tried");
    }
    (best.1, best.2)
}
