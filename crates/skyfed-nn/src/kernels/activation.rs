//! Functions of one value, applied in place.

use std::f32::consts::{LN_2, LOG2_E};

use rand::Rng;

use super::vectorised;
use crate::vector::combine;

#[derive(Clone, Copy, Debug)]
pub enum Activation {
    Relu,
    Tanh,
}

impl Activation {
    /// NaN passes through, so that a diverged model shows in its loss.
    pub fn apply(self, values: &mut [f32]) {
        vectorised!({
            match self {
                Self::Relu => {
                    for value in values {
                        *value = if *value < 0.0 { 0.0 } else { *value };
                    }
                }
                Self::Tanh => {
                    for value in values {
                        *value = tanh(*value);
                    }
                }
            }
        });
    }

    /// Multiplies `gradient` by the slope at which each of `outputs` was produced.
    pub fn chain(self, outputs: &[f32], gradient: &mut [f32]) {
        match self {
            Self::Relu => combine(gradient, outputs, |dy, y| if y <= 0.0 { 0.0 } else { dy }),
            Self::Tanh => combine(gradient, outputs, |dy, y| dy * (1.0 - y * y)),
        }
    }
}

/// Zeroes each unit with the chance `rate`, to 16 bits, and multiplies the others by `gain`.
pub fn drop_out(units: &mut [f32], rate: f32, gain: f32, rng: &mut impl Rng) {
    let threshold = (rate * 65_536.0) as u16;
    let mut draws = [[0; 2]; 256];
    for units in units.chunks_mut(draws.len()) {
        rng.fill_bytes(draws[..units.len()].as_flattened_mut());
        let draws = &draws;
        vectorised!({
            for (unit, &draw) in units.iter_mut().zip(draws) {
                *unit *= if u16::from_le_bytes(draw) < threshold { 0.0 } else { gain };
            }
        });
    }
}

/// Free of calls and branches, unlike the standard library's, so that loops over it vectorise.
#[inline(always)]
fn tanh(x: f32) -> f32 {
    // Beyond 10, tanh rounds to 1.
    let (power, excess) = split_exp(2.0 * x.clamp(-10.0, 10.0));
    let exp_m1 = power * excess + (power - 1.0);
    exp_m1 / (exp_m1 + 2.0)
}

/// `e^x = power * (1 + excess)` with `power` a power of two, for `x` within 87 of zero.
#[inline(always)]
pub fn split_exp(x: f32) -> (f32, f32) {
    // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let shifted = x * LOG2_E + ROUNDER;
    let power = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    // Taylor's series, whose first omitted term is below 1e-8 for |rest| <= ln(2) / 2.
    let rest = x - (shifted - ROUNDER) * LN_2;
    let mut series = 1.0 / 5040.0;
    for factorial in [720.0, 120.0, 24.0, 6.0, 2.0, 1.0] {
        series = series * rest + 1.0 / factorial;
    }
    (power, series * rest)
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;
    use crate::kernels::on_every_instruction_set;

    #[test]
    fn tanh_is_within_a_few_roundings_and_never_passes_one() {
        let small = (1..100).map(|power| 0.5f32.powi(power));
        let sweep = (-12_000..12_000).map(|step| step as f32 / 1000.0);
        let inputs: Vec<f32> = sweep.chain(small).chain([f32::MIN, f32::INFINITY]).collect();
        on_every_instruction_set(|| {
            let mut outputs = inputs.clone();
            Activation::Tanh.apply(&mut outputs);
            for (&x, y) in inputs.iter().zip(outputs) {
                assert_relative_eq!(
                    f64::from(y),
                    f64::from(x).tanh(),
                    epsilon = 0.0,
                    max_relative = 4e-7
                );
                assert!(y.abs() <= 1.0);
            }
        });
    }

    #[test]
    fn nan_passes_through() {
        for activation in [Activation::Relu, Activation::Tanh] {
            let mut values = [f32::NAN; 70];
            activation.apply(&mut values);
            assert!(values.iter().all(|value| value.is_nan()));
        }
    }
}
