use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skyfed_core::VehicleId;
use skyfed_core::plugin::Update;
use skyfed_nn::vector;

/// α of the Gompertz curve.
const STEEPNESS: f64 = 5.0;

/// FedAdp (Wu and Wang, 2021): the closer a vehicle's updates have pointed to the mean, the more say it has.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AdaptiveWeights {
    /// Each vehicle's count of updates, and their mean angle in radians.
    angles: BTreeMap<VehicleId, (f64, f64)>,
}

impl AdaptiveWeights {
    /// Multiplies each weight by its term of the softmax; a weighted mean does the normalising.
    pub fn weigh(&mut self, updates: &mut [Update]) {
        let mut sum = vec![0.0; updates.first().map_or(0, |update| update.delta.len())];
        for update in updates.iter() {
            vector::add_scaled(&mut sum, update.weight as f32, &update.delta);
        }
        for update in updates {
            let angle = vector::cosine(&update.delta, &sum).clamp(-1.0, 1.0).acos();
            let (count, smoothed) = self.angles.entry(update.vehicle).or_default();
            *count += 1.0;
            *smoothed += (angle - *smoothed) / *count;
            let contribution = STEEPNESS * (1.0 - (-(-STEEPNESS * (*smoothed - 1.0)).exp()).exp());
            update.weight *= contribution.exp();
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn weights_follow_the_smoothed_angle() {
        let mut adaptive = AdaptiveWeights::default();
        let mut weigh = |deltas: [[f32; 2]; 3]| {
            let update = |(delta, id): ([f32; 2], u32)| Update {
                vehicle: VehicleId(id),
                weight: 1.0,
                delta: delta.into(),
            };
            let mut updates: Vec<Update> = deltas.into_iter().zip(0..).map(update).collect();
            adaptive.weigh(&mut updates);
            updates.iter().map(|update| update.weight.ln()).collect::<Vec<_>>()
        };
        // The Gompertz curve is 5 at no angle, 0.27993 at a right angle and 4.73145 at half of one.
        let first = weigh([[1.0, 0.0], [0.0, 1.0], [0.0, -1.0]]);
        assert_relative_eq!(first[..], [5.0, 0.27993, 0.27993][..], max_relative = 1e-4);
        let second = weigh([[1.0, 0.0]; 3]);
        assert_relative_eq!(second[..], [5.0, 4.73145, 4.73145][..], max_relative = 1e-4);
    }
}
