//! Loops over all the futures at once, written so that the compiler turns them into vectors. They
//! use no fused operations and a fixed order, so the vectors' width does not change a result.

use pulp::{Arch, Simd, WithSimd};
use skyfed_world::channel::forecast::{FUTURES, PerFuture, Spell, per_future};

/// Fading costs a link nothing at a low SNR and its geometric mean at a high one. With the change
/// centred on this SNR, the rate is within 2.3% of the ergodic capacity of Rayleigh fading.
const FADING_KNEE: f32 = 1.5;
const SNRS: (f32, f32) = (1e-25, 1e18);

/// Compiles `kernel`, which must be `#[inline(always)]`, for the processor's widest vectors.
#[inline(always)]
pub(super) fn vectorised<Output>(kernel: impl Fn() -> Output) -> Output {
    // Given a closure, pulp calls it through a shim that is not inlined, and so not vectorised.
    struct Kernel<F>(F);
    impl<Output, F: Fn() -> Output> WithSimd for Kernel<F> {
        type Output = Output;

        #[inline(always)]
        fn with_simd<S: Simd>(self, _: S) -> Output {
            (self.0)()
        }
    }
    Arch::new().dispatch(Kernel(kernel))
}

#[inline(always)]
pub(super) fn sum(term: impl FnMut(usize) -> f32) -> f64 {
    const LANES: usize = 16;
    let terms = per_future(term);
    let mut lanes = [0.0; LANES];
    for (lane, slot) in lanes.iter_mut().enumerate() {
        for row in 0..FUTURES / LANES {
            *slot += terms[row * LANES + lane];
        }
    }
    let quarter =
        |from: usize| (lanes[from] + lanes[from + 1]) + (lanes[from + 2] + lanes[from + 3]);
    f64::from((quarter(0) + quarter(4)) + (quarter(8) + quarter(12)))
}

/// `ln(1 + x)` for `x ≥ 0`, to a millionth, from the series of `2 atanh((m - 1) / (m + 1))`.
#[inline(always)]
fn ln_1p(x: f32) -> f32 {
    const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;
    let bits = (1.0 + x).to_bits();
    let exponent = bits.wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) >> MANTISSA_BITS;
    let mantissa = f32::from_bits(bits.wrapping_sub(exponent << MANTISSA_BITS));
    let excess = if exponent == 0 { x } else { mantissa - 1.0 };
    let ratio = excess / (2.0 + excess);
    let square = ratio * ratio;
    let series = 2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0)));
    exponent.cast_signed() as f32 * std::f32::consts::LN_2 + ratio * series
}

#[inline(always)]
fn nats_per_hz_s(snr: f32, fading_share: f32) -> f32 {
    let snr = snr.clamp(SNRS.0, SNRS.1);
    ln_1p(snr * ((FADING_KNEE + fading_share * snr) / (FADING_KNEE + snr)))
}

/// In each future, how long Eq. 6 takes to carry so many nats a hertz, and how many of them are left
/// if the spells run out first.
#[inline(always)]
pub(super) fn transfer(
    spells: &[Spell],
    snr_per_gain: f32,
    nats: f32,
    most_per_s: f32,
) -> (PerFuture, PerFuture) {
    let (mut taken_s, mut left) = ([0.0; FUTURES], [nats; FUTURES]);
    for Spell { duration_s, gain, fading_share } in spells {
        let rate = per_future(|at| {
            nats_per_hz_s(snr_per_gain * gain[at], fading_share[at]).min(most_per_s)
        });
        let mut unfinished = false;
        for at in 0..FUTURES {
            let needed_s = left[at] / rate[at];
            let done = needed_s <= duration_s[at];
            taken_s[at] += if done { needed_s } else { duration_s[at] };
            left[at] = if done { 0.0 } else { left[at] - rate[at] * duration_s[at] };
            unfinished |= !done;
        }
        if !unfinished {
            break;
        }
    }
    (taken_s, left)
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn the_logarithm_is_right_to_a_millionth() {
        for step in -2000..1800 {
            let x = 10_f32.powf(step as f32 / 100.0);
            assert_relative_eq!(ln_1p(x), x.ln_1p(), epsilon = 0.0, max_relative = 1e-6);
        }
    }

    #[test]
    fn rayleigh_fading_gives_its_ergodic_capacity() {
        for (snr, bits) in [(0.1, 0.132_10), (1.0, 0.860_35), (10.0, 2.906_51), (100.0, 5.884_05)] {
            let nats = nats_per_hz_s(snr, (-0.577_215_7_f32).exp());
            assert_relative_eq!(nats / std::f32::consts::LN_2, bits, max_relative = 0.023);
        }
    }
}
