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
        let weights = in_range.vehicles.iter().map(|vehicle| (vehicle.id, weight(vehicle)));
        self.draw_among(in_range.round, in_range.places(self.count), weights)
    }

    /// Uniform between 0 and 1.
    pub(super) fn luck(&self, round: u32, vehicle: VehicleId) -> f64 {
        self.seed.of(round).of(vehicle).stream().random()
    }

    /// The same draw, for some of the places and some of the vehicles.
    pub(super) fn draw_among(
        &self,
        round: u32,
        places: usize,
        weights: impl IntoIterator<Item = (VehicleId, f64)>,
    ) -> Vec<VehicleId> {
        let ticket = |(id, weight): (VehicleId, f64)| (-self.luck(round, id).ln() / weight, id);
        let mut tickets: Vec<_> = weights.into_iter().map(ticket).collect();
        if places < tickets.len() {
            tickets.select_nth_unstable_by(places, |a, b| a.0.total_cmp(&b.0));
        }
        tickets.into_iter().take(places).map(|(_, id)| id).collect()
    }
}

impl Plugin for RandomChoice {}

impl Selector for RandomChoice {
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        Ok(self.draw(in_range, |_| 1.0))
    }
}
