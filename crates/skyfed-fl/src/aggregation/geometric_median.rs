use skyfed_core::plugin::{Aggregated, Aggregator, Plugin, PluginError, Update};
use skyfed_nn::vector;

use super::combination::add_mean;
use super::{AggregationSettings, Median, distances};

/// ν, which keeps the weight of an update finite when the estimate lands on it.
const LEAST_DISTANCE: f64 = 1e-6;

/// The point with the least sum of distances to the updates, weighted by samples, approached by
/// smoothed Weiszfeld steps (RFA: Pillutla et al., 2022).
pub struct GeometricMedian {
    steps: usize,
}

impl GeometricMedian {
    pub fn new(settings: &AggregationSettings) -> Self {
        Self { steps: settings.weiszfeld_steps }
    }
}

impl Plugin for GeometricMedian {}

impl Aggregator for GeometricMedian {
    fn aggregate(
        &mut self,
        model: &mut [f32],
        updates: &[Update],
    ) -> Result<Aggregated, PluginError> {
        // A few steps cannot return from a mean that one attacker has dragged far off, nor leave
        // zero when a free rider sits there. So they start from each coordinate's median.
        let mut centre = vec![0.0; model.len()];
        Median.aggregate(&mut centre, updates)?;
        for _ in 0..self.steps {
            let distances = distances::from_centre(&centre, updates);
            let weighted = (updates.iter().zip(&distances))
                .map(|(update, distance)| (update.weight / distance.max(LEAST_DISTANCE), update));
            centre.fill(0.0);
            if add_mean(&mut centre, weighted) == Aggregated::TooFewUpdates {
                return Ok(Aggregated::TooFewUpdates);
            }
        }
        vector::add_scaled(model, 1.0, &centre);
        Ok(Aggregated::Applied)
    }
}
