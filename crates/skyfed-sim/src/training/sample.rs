//! A look at a scenario's rounds, by which an agent's inputs and rewards are sized.

use skyfed_control::scheduler::policy::{ACTIONS, Layout, decode};
use skyfed_core::{Observation, SettingError};

use super::Episodes;
use super::environment::{flat_out, nobody_in_range};
use crate::Error;
use crate::scenario::Scenario;
use crate::statistics::median;

const SURVEY_EPISODES: u32 = 10;
pub(super) const SURVEY_ROUNDS: u32 = 100;
pub(super) const MOST_SLOTS: usize = 1000;

#[derive(Default)]
pub(super) struct Sample {
    /// What a selector saw in the last round of each episode.
    pub in_range: Vec<Observation>,
    pub selected: Vec<Observation>,
    pub fleet: usize,
    /// A typical vehicle's share of a round's cost.
    pub unit_cost: f64,
}

impl Sample {
    pub fn of(episodes: &Episodes, most_rounds: u32) -> Result<Self, Error> {
        let (mut sample, mut costs) = (Self::default(), Vec::new());
        for episode in 0..SURVEY_EPISODES {
            let seed = episodes.scenario.root_seed().purpose("survey").of(episode);
            let (mut simulation, mut last) = (episodes.start(seed)?, None);
            sample.fleet = simulation.vehicle_count();
            for _ in 0..episodes.scenario.rounds.min(most_rounds) {
                last = simulation.until_select()?.cloned().or(last);
                let Some(selected) = simulation.until_schedule()?.cloned() else { break };
                let count = selected.vehicles.len();
                costs
                    .push(simulation.try_out(&flat_out(&selected))?.resource_cost() / count as f64);
                simulation.finish_round(decode(&selected, &vec![0.5; ACTIONS * count]))?;
                sample.selected.push(selected);
            }
            sample.in_range.extend(last);
        }
        sample.unit_cost = median(&mut costs).ok_or_else(nobody_in_range)?;
        if sample.unit_cost == 0.0 {
            let (cause, remedy) = ("with both weights 0 nothing has a cost", "raise one of them");
            return Err(SettingError::new("cost.energy_weight", cause, remedy).into());
        }
        Ok(sample)
    }
}

/// `key` is the setting to blame.
pub(super) fn flat_layout(scenario: &Scenario, key: &str) -> Result<Layout, SettingError> {
    let slots = scenario.policy.selected.map_or(scenario.largest_cohort(), |[a, b]| a.max(b));
    if slots <= MOST_SLOTS {
        return Ok(Layout::Flat { slots });
    }
    let cause = format!(
        "a flat network needs a slot for each selected vehicle, and has at most {MOST_SLOTS}"
    );
    Err(SettingError::new(
        key,
        cause,
        "select fewer with selection.count, or train the set network",
    ))
}
