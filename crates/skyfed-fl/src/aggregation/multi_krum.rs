use skyfed_core::VehicleId;
use skyfed_core::plugin::{Aggregated, Aggregator, Plugin, PluginError, Update};

use super::combination::add_mean;
use super::{AggregationSettings, Assumed, krum, senders_except};

/// The mean of Krum's n - f best updates (Blanchard et al., 2017), weighted by samples as in Flower.
pub struct MultiKrum {
    assumed: Assumed,
    left_out: Vec<VehicleId>,
}

impl MultiKrum {
    pub fn new(settings: &AggregationSettings) -> Self {
        Self { assumed: settings.assumed(), left_out: Vec::new() }
    }
}

impl Plugin for MultiKrum {}

impl Aggregator for MultiKrum {
    fn aggregate(
        &mut self,
        model: &mut [f32],
        updates: &[Update],
    ) -> Result<Aggregated, PluginError> {
        let kept = krum::best(updates, self.assumed);
        self.left_out = senders_except(updates, |index| kept.contains(&index));
        Ok(add_mean(model, kept.iter().map(|&index| (updates[index].weight, &updates[index]))))
    }

    fn left_out(&self) -> &[VehicleId] {
        &self.left_out
    }
}
