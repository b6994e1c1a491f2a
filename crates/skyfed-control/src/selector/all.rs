use skyfed_core::plugin::{Plugin, PluginError, Selector};
use skyfed_core::{Observation, VehicleId};

/// Every vehicle in range.
pub struct All;

impl Plugin for All {}

impl Selector for All {
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        Ok(in_range
            .vehicles
            .iter()
            .take(in_range.places(usize::MAX))
            .map(|vehicle| vehicle.id)
            .collect())
    }
}
