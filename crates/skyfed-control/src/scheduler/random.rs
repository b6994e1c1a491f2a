use rand::RngExt;
use skyfed_core::plugin::{Plugin, PluginError, Scheduler};
use skyfed_core::{Allocation, Candidate, Observation, Seed};

/// Shares drawn right down to zero would make the mean compute time infinite.
const LEAST_SHARE: f64 = 0.1;

/// Uniformly random CPU and power shares.
pub struct RandomShares(Seed);

impl RandomShares {
    pub fn new(seed: Seed) -> Self {
        Self(seed.purpose("random shares"))
    }
}

impl Plugin for RandomShares {}

impl Scheduler for RandomShares {
    fn schedule(&mut self, selected: &Observation) -> Result<Vec<Allocation>, PluginError> {
        let draw = |vehicle: &Candidate| {
            let mut stream = self.0.of(selected.round).of(vehicle.id).stream();
            Allocation {
                cpu_share: stream.random_range(LEAST_SHARE..=1.0),
                power_share: stream.random_range(LEAST_SHARE..=1.0),
                ..Allocation::flat_out(selected.equal_bandwidth_hz())
            }
        };
        Ok(selected.vehicles.iter().map(draw).collect())
    }
}
