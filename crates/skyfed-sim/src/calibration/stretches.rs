//! Intervals and held-out errors from leaving out one stretch of a log at a time.
//!
//! Neighbouring samples share their shadowing, so only whole stretches are independent.

use std::ops::{Add, Sub};

use skyfed_io::findings::Fitted;

use crate::statistics::margin;

pub(super) const STRETCHES: usize = 10;

pub(super) fn stretch_of(sample: usize, samples: usize) -> usize {
    sample * STRETCHES / samples
}

/// Some sums over the whole log, and over all but each stretch.
#[derive(Clone, Copy)]
pub(super) struct Jackknife<T> {
    pub whole: T,
    pub without: [T; STRETCHES],
}

impl<T: Copy + Default + Add<Output = T> + Sub<Output = T>> Jackknife<T> {
    pub fn of_parts(parts: [T; STRETCHES]) -> Self {
        let whole = parts.into_iter().fold(T::default(), T::add);
        Self { whole, without: parts.map(|part| whole - part) }
    }
}

impl<T: Copy> Jackknife<T> {
    pub fn map<U>(self, estimate: impl Fn(T) -> U) -> Jackknife<U> {
        Jackknife { whole: estimate(self.whole), without: self.without.map(&estimate) }
    }
}

impl Jackknife<f64> {
    /// The delete-a-block jackknife (Künsch, 1989).
    pub fn variance(self) -> f64 {
        let count = STRETCHES as f64;
        let mean = self.without.iter().sum::<f64>() / count;
        (count - 1.0) / count * self.without.iter().map(|value| (value - mean).powi(2)).sum::<f64>()
    }

    pub fn fitted(self) -> Fitted {
        let margin =
            margin(self.variance(), STRETCHES as f64).expect("there are several stretches");
        Fitted { value: self.whole, low: self.whole - margin, high: self.whole + margin }
    }

    /// For a scale, whose error is in proportion to it.
    pub fn fitted_scale(self) -> Fitted {
        let Fitted { low, high, .. } = self.map(|scale| scale.max(f64::MIN_POSITIVE).ln()).fitted();
        Fitted { value: self.whole, low: low.exp(), high: high.exp() }
    }
}

/// Several sums at once.
#[derive(Clone, Copy)]
pub(super) struct Sums<const N: usize>(pub [f64; N]);

impl<const N: usize> Default for Sums<N> {
    fn default() -> Self {
        Self([0.0; N])
    }
}

impl<const N: usize> Add for Sums<N> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] + other.0[at]))
    }
}

impl<const N: usize> Sub for Sums<N> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] - other.0[at]))
    }
}

impl<const N: usize> Jackknife<Sums<N>> {
    /// Sums each sample's terms.
    pub fn summing(terms: impl ExactSizeIterator<Item = [f64; N]>) -> Self {
        let (mut parts, samples) = ([Sums::default(); STRETCHES], terms.len());
        for (sample, terms) in terms.enumerate() {
            let part = &mut parts[stretch_of(sample, samples)];
            *part = *part + Sums(terms);
        }
        Self::of_parts(parts)
    }
}
