use skyfed_core::plugin::{Plugin, PluginError, Scheduler};
use skyfed_core::{Allocation, Observation};

/// Everything flat out: the VECN paper's "unscheduled".
pub struct Full;

impl Plugin for Full {}

impl Scheduler for Full {
    fn schedule(&mut self, selected: &Observation) -> Result<Vec<Allocation>, PluginError> {
        Ok(vec![Allocation::flat_out(selected.equal_bandwidth_hz()); selected.vehicles.len()])
    }
}
