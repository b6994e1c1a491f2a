//! Shifts weight between the updates that passed, towards the mix that suits the UAV's samples, and
//! shortens a step that would still do harm.

use skyfed_nn::vector::{add_scaled, dot};

use super::signs::Standpoint;

/// A weight grows by a factor of e for each 1/BOLDNESS by which its update lowers the loss more than the mix.
const BOLDNESS: f64 = 5.0;
/// Bounds on the logarithm of that factor.
const TILTS: [f64; 2] = [-3.0, 1.5];
const STEPS: u32 = 12;
/// How much a round may raise the loss, and how far above that of guessing.
const TOLERATED_LOSS: f64 = 0.2;
const MOST_HALVINGS: i32 = 6;

/// One update's share of the weight, what it does to the outputs, and the part of that left by clipping.
pub(super) struct Share<'a> {
    pub weight: f64,
    pub effect: &'a [f32],
    pub clip: f64,
}

impl Standpoint<'_> {
    /// The outputs if the effects add up, each share multiplied by its factor and all by `step`.
    fn mixed(&self, shares: &[Share], factors: &[f64], step: f64) -> Vec<f32> {
        let mut outputs = self.now.clean.values.clone();
        for (share, factor) in shares.iter().zip(factors) {
            add_scaled(
                &mut outputs,
                (step * share.weight * factor * share.clip) as f32,
                share.effect,
            );
        }
        outputs
    }

    /// The factors on the weights that minimise the loss of the mean effect, plus the relative entropy
    /// of the new weights over `BOLDNESS`, by mirror descent. The weights' sum is kept.
    pub(super) fn tilt(&self, shares: &[Share]) -> Vec<f64> {
        let (mut logs, mut factors) = (vec![0f64; shares.len()], vec![1.0; shares.len()]);
        let weights = || shares.iter().map(|share| share.weight);
        for step in 0..STEPS {
            let slope = self.probe.slope(&self.mixed(shares, &factors, 1.0));
            let gains: Vec<f64> = shares.iter().map(|s| -s.clip * dot(&slope, s.effect)).collect();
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

    /// The part of the step to take. Honest updates to a ruined model look like poison, so from
    /// there the screen would never find its way back.
    pub(super) fn caution(&self, shares: &[Share], factors: &[f64]) -> f64 {
        let now = &self.now.clean;
        let (before, guessing) = (self.loss, ((now.values.len() / now.samples) as f64).ln());
        let limit = before.max(before.min(guessing) + TOLERATED_LOSS);
        let mut steps = (0..MOST_HALVINGS).map(|halvings| 0.5f64.powi(halvings));
        let is_safe = |&step: &f64| self.probe.loss(&self.mixed(shares, factors, step)) <= limit;
        steps.find(is_safe).unwrap_or(0.0)
    }
}
