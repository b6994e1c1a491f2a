//! Shifts weight between the updates that passed, towards the mix that suits the UAV's samples.

use skyfed_nn::vector::{add_scaled, dot};

use super::signs::Standpoint;

/// A weight grows by a factor of e for each 1/BOLDNESS by which its update lowers the loss more than the mix.
const BOLDNESS: f64 = 5.0;
/// Bounds on the logarithm of that factor.
const TILTS: [f64; 2] = [-3.0, 1.5];
const STEPS: u32 = 12;

/// One update's weight, what it does to the outputs, and the share of that left by clipping.
pub(super) struct Share<'a> {
    pub weight: f64,
    pub effect: &'a [f32],
    pub clip: f64,
}

/// The factors on the weights that minimise the loss of the mean effect, plus the relative entropy
/// of the new weights over `BOLDNESS`, by mirror descent. The weights' sum is kept.
pub(super) fn factors(standpoint: &Standpoint, shares: &[Share]) -> Vec<f64> {
    let total: f64 = shares.iter().map(|share| share.weight).sum();
    let (mut logs, mut factors) = (vec![0f64; shares.len()], vec![1.0; shares.len()]);
    if total <= 0.0 {
        return factors;
    }
    for step in 0..STEPS {
        let mut outputs = standpoint.now.clean.values.clone();
        for (share, factor) in shares.iter().zip(&factors) {
            add_scaled(
                &mut outputs,
                (share.weight * factor * share.clip / total) as f32,
                share.effect,
            );
        }
        let slope = standpoint.probe.slope(&outputs);
        let gains: Vec<f64> = shares.iter().map(|s| -s.clip * dot(&slope, s.effect)).collect();
        let weights = || shares.iter().map(|share| share.weight / total);
        let mean: f64 =
            weights().zip(&factors).zip(&gains).map(|((w, f), gain)| w * f * gain).sum();
        for (log, gain) in logs.iter_mut().zip(gains) {
            let aim = (BOLDNESS * (gain - mean)).clamp(TILTS[0], TILTS[1]);
            *log += (aim - *log) / f64::from(step + 2);
        }
        let sum: f64 = weights().zip(&logs).map(|(weight, log)| weight * log.exp()).sum();
        factors = logs.iter().map(|log| log.exp() / sum).collect();
    }
    factors
}
