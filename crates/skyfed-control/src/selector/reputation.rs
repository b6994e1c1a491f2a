use skyfed_core::plugin::{Plugin, PluginError, Selector};
use skyfed_core::{History, Observation, Seed, VehicleId};

use super::RandomChoice;

/// Above zero, so that a vehicle that was wrongly distrusted can clear its name.
const DISTRUSTED_WEIGHT: f64 = 0.02;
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
    let trusted = history.reputation.is_none_or(|reputation| reputation >= History::TRUSTED);
    (timeliness + EXPLORATION / tries.sqrt()) * if trusted { 1.0 } else { DISTRUSTED_WEIGHT }
}

impl Plugin for ByReputation {}

impl Selector for ByReputation {
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        Ok(self.0.draw(in_range, |vehicle| weight(&vehicle.history)))
    }
}
