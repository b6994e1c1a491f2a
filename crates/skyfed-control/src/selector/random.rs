use rand::RngExt;
use skyfed_core::plugin::{Plugin, PluginError, Selector};
use skyfed_core::{Candidate, Observation, Seed, VehicleId};

/// A uniform draw without replacement.
pub struct RandomChoice {
    count: usize,
    seed: Seed,
}

impl RandomChoice {
    pub fn new(count: usize, seed: Seed) -> Self {
        Self { count, seed: seed.purpose("selection") }
    }

    /// A weighted draw without replacement (Efraimidis and Spirakis, 2006). A vehicle's luck in a
    /// round does not depend on the weights, so selectors that share it differ only where they must.
    pub(super) fn draw(
        &self,
        in_range: &Observation,
        weight: impl Fn(&Candidate) -> f64,
    ) -> Vec<VehicleId> {
        let round = self.seed.of(in_range.round);
        let ticket = |vehicle: &Candidate| {
            let luck: f64 = round.of(vehicle.id).stream().random();
            (-luck.ln() / weight(vehicle), vehicle.id)
        };
        let mut tickets: Vec<_> = in_range.vehicles.iter().map(ticket).collect();
        if self.count < tickets.len() {
            tickets.select_nth_unstable_by(self.count, |a, b| a.0.total_cmp(&b.0));
        }
        tickets.into_iter().take(self.count).map(|(_, id)| id).collect()
    }
}

impl Plugin for RandomChoice {}

impl Selector for RandomChoice {
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        Ok(self.draw(in_range, |_| 1.0))
    }
}
