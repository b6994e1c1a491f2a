//! Path loss and shadowing between two vehicles (WINNER+ B1, as in TR 36.885 A.1.4).

use skyfed_core::{Db, Seed};
use statrs::distribution::{ContinuousCDF, Normal};

use super::SidelinkSettings;

pub(super) const CARRIER_GHZ: f64 = 5.91;
const NEAREST_M: f64 = 3.0;
/// A pair keeps one shadow while its vehicles drive this far together. The correlation then falls
/// linearly, with the same area as the freeway's exponential over 25 m.
const SHADOW_STRETCH_M: f64 = 50.0;
const SHADOW_BITS: u32 = 12;

#[derive(Clone, Debug)]
pub(crate) struct Propagation {
    carrier_ghz: f64,
    breakpoint_m: f64,
    /// The gain at 1 m of each of the three laws.
    free_space: f64,
    near: f64,
    far: f64,
    /// Evenly spaced quantiles of the shadowing gain, in line of sight and round a corner.
    shadows: [Vec<f32>; 2],
}

impl Propagation {
    pub fn new(settings: &SidelinkSettings, carrier_ghz: f64) -> Self {
        let (height_m, lg_carrier) = (settings.effective_height_m, carrier_ghz.log10());
        let gain = |loss_db: f64| Db(settings.antenna_gain_db.0 - loss_db).ratio();
        let count = 1 << SHADOW_BITS;
        let normal =
            |rank| Normal::standard().inverse_cdf((f64::from(rank) + 0.5) / f64::from(count));
        let shadows = |deviation_db: f64| {
            (0..count).map(|rank| Db(deviation_db * normal(rank)).ratio() as f32).collect()
        };
        Self {
            carrier_ghz,
            breakpoint_m: 4.0 * height_m * height_m * carrier_ghz / 0.3,
            free_space: gain(46.4 + 20.0 * (carrier_ghz / 5.0).log10()),
            near: gain(27.0 + 20.0 * lg_carrier),
            far: gain(7.56 - 34.6 * height_m.log10() + 2.7 * lg_carrier),
            shadows: [1.0, 4.0 / 3.0].map(|scale| shadows(scale * settings.shadowing_db.0)),
        }
    }

    /// Between vehicles that are so far apart to the east and to the north.
    #[inline]
    pub fn mean_gain(&self, [east_m, north_m]: [f64; 2], round_corner: bool) -> f64 {
        if round_corner {
            self.corner_gain(east_m.abs(), north_m.abs())
        } else {
            self.line_of_sight_gain((east_m * east_m + north_m * north_m).sqrt())
        }
    }

    #[inline]
    fn line_of_sight_gain(&self, distance_m: f64) -> f64 {
        let distance_m = distance_m.max(NEAREST_M);
        let inverse_square = 1.0 / (distance_m * distance_m);
        let relative = if distance_m < self.breakpoint_m {
            self.near * f64::from((distance_m as f32).powf(-0.27))
        } else {
            self.far * inverse_square
        };
        relative.min(self.free_space) * inverse_square
    }

    /// Along two streets that meet at a right angle; never more than in a straight line.
    fn corner_gain(&self, first_m: f64, second_m: f64) -> f64 {
        let gain = |along_m: f64, across_m: f64| {
            let exponent = (2.8 - 0.0024 * along_m).max(1.84);
            let turn_db = 17.3 - 12.5 * exponent
                + 10.0 * exponent * across_m.max(NEAREST_M).log10()
                + 3.0 * self.carrier_ghz.log10();
            self.line_of_sight_gain(along_m) * Db(-turn_db).ratio()
        };
        let straight = self.line_of_sight_gain(first_m.hypot(second_m));
        gain(first_m, second_m).max(gain(second_m, first_m)).min(straight)
    }

    /// The distance at which the gain in line of sight has fallen to `gain`, or farther.
    pub fn reach_m(&self, gain: f64) -> f64 {
        (self.far / gain).powf(0.25).max(self.breakpoint_m)
    }

    /// A pure function of the pair's key and of the sum of their odometers.
    #[inline]
    pub fn shadow(&self, pair: u64, driven_m: f64, round_corner: bool) -> f32 {
        let phase = f64::from(pair as u32) / f64::from(u32::MAX);
        let stretch = (driven_m / SHADOW_STRETCH_M + phase) as i64;
        let rank = mix(pair ^ stretch.cast_unsigned()) >> (64 - SHADOW_BITS);
        self.shadows[usize::from(round_corner)][rank as usize]
    }
}

/// A vehicle's half of a pair's key. The sum of two is the same in both directions.
pub(crate) fn shadow_key(seed: Seed) -> u64 {
    rand::Rng::next_u64(&mut seed.purpose("shadowing").stream())
}

#[inline]
fn mix(key: u64) -> u64 {
    use rand::{Rng, SeedableRng};
    rand_xoshiro::SplitMix64::seed_from_u64(key).next_u64()
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    fn at_height(effective_height_m: f64) -> Propagation {
        Propagation::new(
            &SidelinkSettings { effective_height_m, ..Default::default() },
            CARRIER_GHZ,
        )
    }

    #[test]
    fn losses_match_the_formulas_worked_by_hand() {
        for (height_m, losses_db) in
            [(1.5, [87.85, 102.64, 111.51]), (0.5, [100.06, 119.14, 128.02])]
        {
            for (distance_m, loss_db) in [100.0, 300.0, 500.0].into_iter().zip(losses_db) {
                let gain = at_height(height_m).line_of_sight_gain(distance_m);
                assert_abs_diff_eq!(-Db::from_ratio(gain).0, loss_db, epsilon = 0.01);
            }
        }
        // 100.06 + 17.3 - 12.5 n + 20 n + 3 lg 5.91, with n = 2.56.
        let corner = at_height(0.5).corner_gain(100.0, 100.0);
        assert_abs_diff_eq!(-Db::from_ratio(corner).0, 138.87, epsilon = 0.01);
    }
}
