//! What can be said of the fading ahead: of one fade given an old pilot, or of its mean on a path.

use std::f64::consts::PI;

use super::{PerFuture, per_future};
use crate::channel::fading::Rician;

/// The amplitude's density is summed over so many cells.
const CELLS: usize = 48;
/// They reach this many deviations from the known part of the field.
const REACH: f64 = 4.5;

impl Rician {
    /// The law of a fade whose scattered field has correlation `rho` with that of a pilot.
    ///
    /// It is exact for Rayleigh fading. With a direct ray the pilot's phase matters too, and its
    /// cosine is replaced by the mean of its von Mises law, `I1/I0`, in a rational form.
    pub(super) fn after_pilot(self, pilot_power: f64, rho: f64) -> Self {
        let (old, fresh) = (rho * pilot_power.sqrt(), (1.0 - rho) * self.direct);
        let concentration = 2.0 * pilot_power.sqrt() * self.direct / self.scattered.powi(2);
        let cosine = concentration / (0.5 + concentration.hypot(1.5));
        Self {
            direct: (old * old + fresh * fresh + 2.0 * old * fresh * cosine).sqrt(),
            scattered: self.scattered * (1.0 - rho * rho).max(0.0).sqrt(),
        }
    }

    /// The power at each of these rising quantiles.
    pub(super) fn quantiles(self, levels: &PerFuture) -> PerFuture {
        let deviation = self.scattered / 2_f64.sqrt();
        if deviation <= 1e-6 * self.direct {
            return per_future(|_| self.direct.powi(2) as f32);
        }
        let centre = self.direct / deviation;
        let least = (centre - REACH).max(0.0);
        let width = (centre + REACH - least) / CELLS as f64;
        let mut below = [0.0; CELLS + 1];
        for cell in 0..CELLS {
            let amplitude = least + (cell as f64 + 0.5) * width;
            let bell = (-0.5 * (amplitude - centre).powi(2)).exp();
            below[cell + 1] = below[cell] + amplitude * bell * scaled_i0(amplitude * centre);
        }
        let power = |edge: usize| (deviation * (least + edge as f64 * width)).powi(2);
        let mut cell = 0;
        per_future(|future| {
            let level = f64::from(levels[future]) * below[CELLS];
            while cell + 1 < CELLS && below[cell + 1] < level {
                cell += 1;
            }
            let along = (level - below[cell]) / (below[cell + 1] - below[cell]);
            (power(cell) + along * (power(cell + 1) - power(cell))) as f32
        })
    }

    /// The geometric mean of the power: at a high SNR, the steady gain with the same mean rate.
    pub(super) fn geometric_mean(self) -> f32 {
        // Levels at the squares of even steps tame the logarithm's pole at zero.
        let steps = per_future(|step| (step as f32 + 0.5) / super::FUTURES as f32);
        let powers = self.quantiles(&steps.map(|step| step * step));
        let logarithms = powers.iter().zip(steps).map(|(power, step)| step * power.ln());
        (logarithms.sum::<f32>() / steps.iter().sum::<f32>()).exp()
    }

    /// The variance of the power's mean over a path of half a wavelength or more, from the
    /// long-range means of Clarke's `J0` and `J0²`.
    pub(super) fn variance_over(self, wavelengths: f64) -> f64 {
        const EULER: f64 = 0.577_215_664_9;
        let field = 1.0 / (PI * wavelengths);
        let power = field * ((16.0 * PI * wavelengths).ln() + EULER - 1.0) / PI;
        self.scattered.powi(4) * power + 2.0 * (self.direct * self.scattered).powi(2) * field
    }
}

/// `exp(-x) I0(x)`, by a rational fit that is within 0.6% everywhere.
fn scaled_i0(x: f64) -> f64 {
    let square = x * x;
    0.5 * (1.0 + (-2.0 * x).exp()) * (1.0 + 0.24273 * square)
        / ((1.0 + 0.25 * square).sqrt().sqrt() * (1.0 + 0.43023 * square))
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn the_bessel_fit_matches_the_table() {
        for (x, value) in [(0.0, 1.0), (1.0, 0.465_76), (5.0, 0.183_54), (100.0, 0.039_944)] {
            assert_relative_eq!(scaled_i0(x), value, max_relative = 6e-3);
        }
    }

    #[test]
    fn quantiles_match_marcums_q() {
        let aged = Rician::new(0.0).after_pilot(1.0, 0.9);
        let rows = [(aged, 0.01, 0.07876), (aged, 0.1, 0.3283), (Rician::new(10.0), 0.0991, 0.5)];
        for (law, level, power) in rows {
            assert_relative_eq!(
                law.quantiles(&per_future(|_| level))[0],
                power,
                max_relative = 0.02
            );
        }
    }

    #[test]
    fn rayleigh_fading_costs_eulers_constant() {
        assert_relative_eq!(Rician::new(0.0).geometric_mean().ln(), -0.5772, max_relative = 0.01);
    }
}
