//! The engine, with an agent as its selector.

use std::sync::Arc;

use skyfed_control::selector::Scoreboard;
use skyfed_core::plugin::{Plugin, PluginError, Selector};
use skyfed_core::{Observation, Seed, VehicleId};
use skyfed_rl::{Environment, Spaces, Transition};

use super::Episodes;
use super::environment::{UNSTARTED, nobody_in_range};
use super::games::{Figures, Game};
use super::reward::Judge;
use crate::{Finished, Simulation};

/// One step is one round, which the scenario's own scheduler allocates.
pub(super) struct SelectionEnvironment {
    episodes: Arc<Episodes>,
    scoreboard: Scoreboard,
    simulation: Option<Simulation>,
    figures: Figures,
}

impl SelectionEnvironment {
    pub fn new(episodes: Arc<Episodes>, scoreboard: Scoreboard) -> Self {
        Self { episodes, scoreboard, simulation: None, figures: Figures::default() }
    }
}

struct Picked(Vec<VehicleId>);

impl Plugin for Picked {}

impl Selector for Picked {
    fn select(&mut self, _: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        Ok(std::mem::take(&mut self.0))
    }
}

impl Game for SelectionEnvironment {
    fn figures(&self) -> Figures {
        self.figures
    }
}

impl Environment for SelectionEnvironment {
    fn spaces(&self) -> Spaces {
        self.scoreboard.spaces()
    }

    fn reset(&mut self, seed: Seed, observation: &mut Vec<f32>) -> Result<(), PluginError> {
        let started = self.episodes.start_under(&self.episodes.scenario.scheduler.method, seed)?;
        let in_range =
            self.simulation.insert(started).until_select()?.ok_or_else(nobody_in_range)?;
        Ok(self.scoreboard.encode(in_range, observation)?)
    }

    fn step(&mut self, scores: &[f32], next: &mut Transition) -> Result<(), PluginError> {
        let (scenario, simulation) =
            (&self.episodes.scenario, self.simulation.as_mut().ok_or(UNSTARTED)?);
        let in_range = simulation.until_select()?.ok_or(UNSTARTED)?;
        let picks = self.scoreboard.decode(in_range, scores, scenario.selection.count)?;
        simulation.selectors[0] = Box::new(Picked(picks));
        simulation.until_schedule()?;
        let Finished { round, validation, .. } = simulation.play_out()?;
        let (round, model) =
            (&round.cells[0], validation.map_or_else(|| simulation.learning.validate(), Ok)?);
        self.figures = Figures::of(round, model);
        next.rewards = vec![Judge::new(scenario).reward(round, model) as f32];
        let following = simulation.until_select()?;
        next.ending = self.episodes.ending(round.start.round, following);
        Ok(self
            .scoreboard
            .encode(following.unwrap_or(&round.observation), &mut next.observation)?)
    }
}
