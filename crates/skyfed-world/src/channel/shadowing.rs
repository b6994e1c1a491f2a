//! A Gaussian process with exponential correlation (Gudmundson, 1991) that can be read anywhere.
//!
//! Knots far apart are independent draws. Between two known knots, the one halfway is drawn from
//! its exact conditional law, and so on down to the knot asked for. Nothing is stored, so the value
//! at a place does not depend on what was asked before.

use rand::RngExt;
use rand_distr::StandardNormal;
use skyfed_core::Seed;

const KNOTS_PER_LENGTH: f64 = 16.0;
/// The independent knots are 2⁷, or 8 correlation lengths, apart: truly e⁻⁸ correlated.
const LEVELS: usize = 7;

#[derive(Clone, Debug)]
pub(super) struct Shadowing {
    /// For a knot 2^level from both neighbours: the weight of their sum, and the deviation left.
    bridges: [(f64, f64); LEVELS],
}

impl Shadowing {
    pub fn new() -> Self {
        let bridge = |level: usize| {
            let rho = (-f64::from(1 << level) / KNOTS_PER_LENGTH).exp();
            (rho / (1.0 + rho * rho), ((1.0 - rho * rho) / (1.0 + rho * rho)).sqrt())
        };
        Self { bridges: std::array::from_fn(bridge) }
    }

    /// The standard normal value at a distance given in correlation lengths.
    pub fn at(&self, seed: Seed, lengths: f64) -> f64 {
        let draw = |knot: i64| seed.of(knot.cast_unsigned()).stream().sample(StandardNormal);
        let knot = (lengths * KNOTS_PER_LENGTH).floor() as i64;
        let mut left = knot >> LEVELS << LEVELS;
        let (mut at_left, mut at_right): (f64, f64) = (draw(left), draw(left + (1 << LEVELS)));
        for (level, (weight, deviation)) in self.bridges.iter().enumerate().rev() {
            let middle = left + (1 << level);
            let at_middle = weight * (at_left + at_right) + deviation * draw(middle);
            if knot < middle {
                at_right = at_middle;
            } else {
                (left, at_left) = (middle, at_middle);
            }
        }
        at_left
    }
}
