//! Selection as an agent's decision: it scores every vehicle, and the best in range are picked.

use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{Plugin, PluginError, Selector};
use skyfed_core::{Observation, SettingError, VehicleId};
use skyfed_rl::{Actions, Spaces};

use crate::scheduler::policy::{Act, Encoder, FEATURES, check_actions};

/// A scheduler's features; then 1, the reputation, and the share of rounds taken part in.
const WIDTH: usize = FEATURES.len() + 3;
const UNKNOWN_REPUTATION: f64 = 0.5;

/// A slot for each vehicle of the fleet, by id. One that is out of range has zeros.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scoreboard {
    pub encoder: Encoder,
    pub fleet: usize,
}

impl Scoreboard {
    pub fn spaces(&self) -> Spaces {
        Spaces { features: self.fleet * WIDTH, actions: Actions::Continuous(self.fleet) }
    }

    pub fn encode(&self, in_range: &Observation, slots: &mut Vec<f32>) -> Result<(), SettingError> {
        slots.clear();
        slots.resize(self.fleet * WIDTH, 0.0);
        for vehicle in &in_range.vehicles {
            let slot =
                slots.as_chunks_mut::<WIDTH>().0.get_mut(vehicle.id.index()).ok_or_else(|| {
                    let cause = format!("it was trained on a fleet of {}", self.fleet);
                    SettingError::new("selection.method", cause, "use a fleet that is no larger")
                })?;
            let history = &vehicle.history;
            let reputation = history.reputation.unwrap_or(UNKNOWN_REPUTATION);
            let share = f64::from(history.selected) / f64::from(in_range.round);
            let (scaled, rest) = slot.split_at_mut(FEATURES.len());
            scaled.copy_from_slice(&self.encoder.scaled(in_range, vehicle));
            rest.copy_from_slice(&[1.0, reputation as f32, share as f32]);
        }
        Ok(())
    }

    /// Of an observation that has been encoded. Ties go to the lower id.
    pub fn decode(
        &self,
        in_range: &Observation,
        scores: &[f32],
        count: usize,
    ) -> Result<Vec<VehicleId>, PluginError> {
        check_actions(scores, self.fleet)?;
        let mut ranked: Vec<VehicleId> = in_range.vehicles.iter().map(|v| v.id).collect();
        ranked.sort_by(|a, b| scores[b.index()].total_cmp(&scores[a.index()]));
        ranked.truncate(in_range.places(count));
        Ok(ranked)
    }
}

/// A policy that was trained elsewhere.
pub struct ByScores {
    pub scoreboard: Scoreboard,
    pub count: usize,
    pub act: Act,
}

impl Plugin for ByScores {}

impl Selector for ByScores {
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        let mut slots = Vec::new();
        self.scoreboard.encode(in_range, &mut slots)?;
        self.scoreboard.decode(in_range, &(self.act)(&slots)?, self.count)
    }
}
