//! The variates from which futures are built: shifted lattices, crowded into the unlucky corner.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};
use std::sync::LazyLock;

use rand::RngExt;
use rand_distr::StandardNormal;
use skyfed_core::Seed;

use super::{FUTURES, PerFuture, UPLOAD_SPELLS, per_future};

/// Forecasts take turns among so many designs, so that the errors of one do not add up over a run.
const DESIGNS: usize = 16;
/// The download has a spell too.
const SPELLS: usize = UPLOAD_SPELLS + 1;

pub(super) struct Design {
    pub weight: PerFuture,
    /// The quantile of the gain, rising from the first future to the last.
    pub luck: PerFuture,
    /// Independent standard normals for each spell, whose sum is at the quantile `luck`.
    pub lucky_normals: [PerFuture; SPELLS],
    /// The same, unrelated to `luck`.
    pub normals: [PerFuture; SPELLS],
    /// Exponential: the hazard that has built up when line of sight first comes or goes.
    pub change_hazard: PerFuture,
    /// Uniform: the ranks of the obstacles after that.
    pub ranks: [PerFuture; SPELLS],
    /// Standard normal.
    pub acceleration: PerFuture,
    /// Exponential: the hazard that has built up at the first turn. Its sign is the turn's side.
    pub turn_hazard: PerFuture,
}

impl Design {
    pub fn pick(key: Seed) -> &'static Self {
        static POOL: LazyLock<Vec<Design>> =
            LazyLock::new(|| (0..DESIGNS).map(Design::new).collect());
        &POOL[key.stream().random_range(0..DESIGNS)]
    }

    fn new(number: usize) -> Self {
        let mut stream = Seed::new(number as u64).purpose("forecast design").stream();
        let strides = [0.5 + 1.25_f64.sqrt(), 2_f64.sqrt(), 3_f64.sqrt(), 7_f64.sqrt()];
        let [change, first_normal, acceleration, turn] = strides.map(|stride| {
            let shift: f64 = stream.random();
            move |future: usize| (shift + stride * future as f64).fract()
        });
        let luck =
            |future| (future as f64 + (number as f64 + 0.5) / DESIGNS as f64) / FUTURES as f64;

        // Squaring an even spread puts a tenth of the futures in the worst hundredth, and the
        // weight of each is the square's slope.
        let slopes = |future| luck(future) * change(future);
        let total: f64 = (0..FUTURES).map(slopes).sum();
        let mut draw_normals = || -> [PerFuture; SPELLS] {
            std::array::from_fn(|_| per_future(|_| stream.sample(StandardNormal)))
        };
        let (mut lucky_normals, mut normals) = (draw_normals(), draw_normals());
        normals[0] = per_future(|future| normal_quantile(first_normal(future)));
        for future in 0..FUTURES {
            let wanted = normal_quantile(luck(future).powi(2)) * (SPELLS as f32).sqrt();
            let excess = lucky_normals.iter().map(|spell| spell[future]).sum::<f32>() - wanted;
            lucky_normals.iter_mut().for_each(|spell| spell[future] -= excess / SPELLS as f32);
        }
        Self {
            weight: per_future(|future| (slopes(future) / total) as f32),
            luck: per_future(|future| luck(future).powi(2) as f32),
            lucky_normals,
            normals,
            change_hazard: per_future(|future| -(-change(future).powi(2)).ln_1p() as f32),
            ranks: std::array::from_fn(|_| per_future(|_| stream.random())),
            acceleration: per_future(|future| normal_quantile(acceleration(future))),
            turn_hazard: per_future(|future| {
                let side = 2.0 * turn(future) - 1.0;
                (-side.abs()).ln_1p().copysign(side) as f32
            }),
        }
    }
}

/// Newton's method on the logarithm of the distribution function, which is concave.
fn normal_quantile(probability: f64) -> f32 {
    let tail = probability.min(1.0 - probability);
    let mut z = -(-2.0 * tail.ln()).sqrt();
    for _ in 0..4 {
        let below = 0.5 * libm::erfc(-z * FRAC_1_SQRT_2);
        z -= (below / tail).ln() * below * TAU.sqrt() * (0.5 * z * z).exp();
    }
    z.copysign(probability - 0.5) as f32
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn normal_quantiles_match_the_table() {
        for (probability, z) in [(1e-6, -4.753_424), (0.01, -2.326_348), (0.6, 0.253_347)] {
            assert_abs_diff_eq!(normal_quantile(probability), z, epsilon = 2e-6);
        }
    }
}
