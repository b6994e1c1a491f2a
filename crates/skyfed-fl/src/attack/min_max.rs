use skyfed_core::plugin::{Attack, Insight, Plugin, PluginError, Update};
use skyfed_nn::vector::{add_scaled, dot, subtract};

use super::honest::{Honest, all_send};

/// All send the honest mean less γ deviations, with the largest γ that leaves it no farther from
/// any honest update than two of those are from each other (Shejwalkar and Houmansadr, 2021).
pub struct MinMax;

impl Plugin for MinMax {}

fn difference(from: &[f32], to: &[f32]) -> Vec<f32> {
    let mut gap = to.to_vec();
    subtract(&mut gap, from);
    gap
}

impl Attack for MinMax {
    fn corrupt(&mut self, own: &mut [Update], known: &Insight) -> Result<(), PluginError> {
        let honest = Honest::among(known.honest, own);
        let mut sent = honest.mean();
        let deviation = honest.deviation(&sent);
        let pairs = (0..honest.0.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        let gaps = pairs.map(|(a, b)| difference(honest.0[a], honest.0[b]));
        let widest = gaps.map(|gap| dot(&gap, &gap)).fold(0.0, f64::max);

        // The paper searches by halving. Each distance is a quadratic in γ, so its root is exact.
        let spread = dot(&deviation, &deviation);
        let limit = |delta: &&[f32]| {
            let gap = difference(delta, &sent);
            let along = dot(&gap, &deviation);
            (along + (along * along + spread * (widest - dot(&gap, &gap))).sqrt()) / spread
        };
        if spread > 0.0 {
            let gamma = honest.0.iter().map(limit).fold(f64::INFINITY, f64::min);
            add_scaled(&mut sent, -gamma as f32, &deviation);
        }
        all_send(own, &sent);
        Ok(())
    }
}
