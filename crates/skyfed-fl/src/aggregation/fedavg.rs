use skyfed_core::plugin::{Aggregated, Aggregator, Plugin, PluginError, Update};

use super::combination::add_mean;

/// The mean update, weighted by samples (McMahan et al., 2017).
pub struct FedAvg;

impl Plugin for FedAvg {}

impl Aggregator for FedAvg {
    fn aggregate(
        &mut self,
        model: &mut [f32],
        updates: &[Update],
    ) -> Result<Aggregated, PluginError> {
        Ok(add_mean(model, updates.iter().map(|update| (update.weight, update))))
    }
}
