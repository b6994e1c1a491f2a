use skyfed_core::plugin::{Plugin, PluginError, Selector};
use skyfed_core::{Observation, VehicleId};

/// The greatest gains as last measured, fading included. Ties go to the lower id.
pub struct BestChannel {
    count: usize,
}

impl BestChannel {
    pub fn new(count: usize) -> Self {
        Self { count }
    }
}

impl Plugin for BestChannel {}

impl Selector for BestChannel {
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        let mut ranked: Vec<_> = in_range.vehicles.iter().collect();
        ranked.sort_by(|a, b| b.estimate.gain.total_cmp(&a.estimate.gain));
        Ok(ranked.iter().take(in_range.places(self.count)).map(|vehicle| vehicle.id).collect())
    }
}
