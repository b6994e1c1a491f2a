use skyfed_core::plugin::{Plugin, PluginError, Selector};
use skyfed_core::state::Saved;
use skyfed_core::{Observation, VehicleId, state};

/// Goes round the fleet in order of id. A vehicle that is out of range misses its turn.
pub struct RoundRobin {
    count: usize,
    last_picked: Option<VehicleId>,
}

impl RoundRobin {
    pub fn new(count: usize) -> Self {
        Self { count, last_picked: None }
    }
}

impl Plugin for RoundRobin {
    fn save(&self) -> Saved {
        state::encode(&self.last_picked)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        self.last_picked = state::decode(saved)?;
        Ok(())
    }
}

impl Selector for RoundRobin {
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        let next = in_range.vehicles.partition_point(|v| Some(v.id) <= self.last_picked);
        let (served, waiting) = in_range.vehicles.split_at(next);
        let picks: Vec<_> =
            waiting.iter().chain(served).take(in_range.places(self.count)).map(|v| v.id).collect();
        self.last_picked = picks.last().copied().or(self.last_picked);
        Ok(picks)
    }
}
