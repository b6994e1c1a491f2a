use skyfed_core::plugin::{Plugin, PluginError, Scheduler};
use skyfed_core::{Allocation, Observation};

use crate::allocation::{Job, best_effort};

/// The exact optimum if the estimates were true. It stands down a vehicle that would then be late.
pub struct Nominal;

impl Plugin for Nominal {}

impl Scheduler for Nominal {
    fn schedule(&mut self, selected: &Observation) -> Result<Vec<Allocation>, PluginError> {
        let jobs: Vec<Job> = selected.vehicles.iter().map(Job::estimated).collect();
        Ok(best_effort(&selected.terms, &jobs).allocations)
    }
}
