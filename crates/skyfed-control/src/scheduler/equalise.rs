use skyfed_core::plugin::{Plugin, PluginError, Scheduler};
use skyfed_core::{Allocation, Candidate, Observation};

use crate::allocation::Job;

/// Sends at full power, and slows each CPU to finish with the straggler.
///
/// A vehicle that seems unable to make the deadline runs flat out and sets nobody's pace.
pub struct Equalise;

impl Plugin for Equalise {}

impl Scheduler for Equalise {
    fn schedule(&mut self, selected: &Observation) -> Result<Vec<Allocation>, PluginError> {
        let (terms, bandwidth_hz) = (&selected.terms, selected.equal_bandwidth_hz());
        let soonest_s = |vehicle| Job::estimated(vehicle).soonest_s(bandwidth_hz, terms);
        let soonest_s: Vec<f64> = selected.vehicles.iter().map(soonest_s).collect();
        let in_time = soonest_s.iter().copied().filter(|&time_s| time_s <= terms.deadline_s);
        let straggler_s = in_time.fold(0.0, f64::max);
        let slowed = |(vehicle, soonest_s): (&Candidate, f64)| {
            let compute_s = vehicle.device.compute_s(vehicle.task.cycles, 1.0);
            Allocation {
                cpu_share: compute_s / (compute_s + (straggler_s - soonest_s).max(0.0)),
                at_risk: soonest_s > terms.deadline_s,
                ..Allocation::flat_out(bandwidth_hz)
            }
        };
        Ok(selected.vehicles.iter().zip(soonest_s).map(slowed).collect())
    }
}
