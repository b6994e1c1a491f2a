use skyfed_core::plugin::{Plugin, PluginError, Selector};
use skyfed_core::{Candidate, History, Observation, Seed, VehicleId};

use super::RandomChoice;

/// Above zero, so that a vehicle that was wrongly distrusted can clear its name.
const DISTRUSTED_WEIGHT: f64 = 0.02;
/// How steeply the weight falls to that below the trusted reputation.
const DISTRUST_POWER: i32 = 8;
const EXPLORATION: f64 = 0.5;

/// A draw weighted by honesty and timeliness (the VECN paper's §2.4).
///
/// The two are kept apart: a slow processor or a bad link lowers a vehicle's chance a little, and
/// only its updates can make it distrusted. Taking the top few, as Eq. 21 (f) does, would starve
/// most honest vehicles and their data.
pub struct ByReputation(RandomChoice);

impl ByReputation {
    pub fn new(count: usize, seed: Seed) -> Self {
        Self(RandomChoice::new(count, seed))
    }
}

fn weight(history: &History) -> f64 {
    let tries = f64::from(history.selected) + 1.0;
    let timeliness = (f64::from(history.delivered) + 1.0) / tries;
    let trust = history.reputation.map_or(1.0, |r| (r / History::TRUSTED).powi(DISTRUST_POWER));
    (timeliness + EXPLORATION / tries.sqrt()) * trust.clamp(DISTRUSTED_WEIGHT, 1.0)
}

impl Plugin for ByReputation {}

impl Selector for ByReputation {
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        Ok(self.0.draw(in_range, |vehicle| weight(&vehicle.history)))
    }
}

/// The highest reputations, as Eq. 21 (f) prints it. A vehicle without one has 0, and lots break ties.
pub struct TopReputation {
    count: usize,
    lots: RandomChoice,
}

impl TopReputation {
    pub fn new(count: usize, seed: Seed) -> Self {
        Self { count, lots: RandomChoice::new(count, seed) }
    }
}

impl Plugin for TopReputation {}

impl Selector for TopReputation {
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        let rank = |vehicle: &Candidate| {
            let luck = self.lots.luck(in_range.round, vehicle.id);
            (vehicle.history.reputation.unwrap_or(0.0), luck, vehicle.id)
        };
        let mut ranked: Vec<_> = in_range.vehicles.iter().map(rank).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1)));
        Ok(ranked.into_iter().take(in_range.places(self.count)).map(|(.., id)| id).collect())
    }
}
