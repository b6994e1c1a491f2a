//! Copies of an environment for an agent outside Rust. See `docs/environments.md`.

use std::sync::Arc;

use rayon::prelude::*;
use serde_json::{Value, json};
use skyfed_control::scheduler::policy::{Controls, Decision, Encoder, Layout, check_actions};
use skyfed_control::selector::Scoreboard;
use skyfed_core::plugin::PluginError;
use skyfed_core::{BandwidthSplit, Seed, SettingError};
use skyfed_fl::model::{Evaluation, Mode};
use skyfed_rl::{Ending, Environment, Transition};

use super::sample::{MOST_SLOTS, SURVEY_ROUNDS, Sample, flat_layout};
use super::selection::SelectionEnvironment;
use super::{AllocationEnvironment, Credit, Episodes};
use crate::engine::Round;
use crate::scenario::Scenario;
use crate::{Error, Inputs, Registry, setup};

/// Real training may take minutes a round.
const REAL_SURVEY_ROUNDS: u32 = 2;

/// Of the last round, in the order of [`Figures::NAMES`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Figures(pub [f64; 5]);

impl Figures {
    pub const NAMES: [&str; 5] = [
        "resource_cost",
        "vehicle_energy_j",
        "latency_s",
        "validation_loss",
        "validation_accuracy",
    ];

    pub(super) fn of(round: &Round, Evaluation { loss, accuracy }: Evaluation) -> Self {
        Self([round.resource_cost(), round.vehicle_energy_j(), round.latency_s(), loss, accuracy])
    }
}

pub(super) trait Game: Environment {
    fn figures(&self) -> Figures;
}

/// One copy, and what its last step gave.
pub struct Table {
    game: Box<dyn Game>,
    seed: u64,
    episodes: u64,
    pub last: Transition,
    pub figures: Figures,
}

impl Table {
    /// Without a seed, it starts the next episode of the one that it has.
    pub fn reset(&mut self, seed: Option<u64>) -> Result<(), PluginError> {
        (self.seed, self.episodes) = seed.map_or((self.seed, self.episodes + 1), |seed| (seed, 0));
        (self.last.rewards, self.last.ending) = (vec![0.0], Ending::None);
        self.figures = Figures::default();
        let seed = Seed::new(self.seed).purpose("episode").of(self.episodes);
        self.game.reset(seed, &mut self.last.observation)
    }

    fn step(&mut self, actions: &[f32]) -> Result<(), PluginError> {
        self.game.step(actions, &mut self.last)?;
        self.figures = self.game.figures();
        Ok(())
    }
}

pub struct Games {
    pub tables: Vec<Table>,
    pub features: usize,
    pub actions: usize,
    /// What a policy that is trained here needs in order to act in a run.
    pub controls: Value,
    pub trains_for_real: bool,
}

impl Games {
    pub fn of_allocation(
        mut scenario: Scenario,
        inputs: &Inputs,
        registry: &Registry,
        decisions: Vec<Decision>,
        copies: usize,
    ) -> Result<Self, Error> {
        let decides = |decision| decisions.contains(&decision);
        if decisions.is_empty()
            || (1..decisions.len()).any(|i| decisions[..i].contains(&decisions[i]))
        {
            return Err(SettingError::new(
                "actions",
                "it is empty or has a repeat",
                "name each once",
            )
            .into());
        }
        if decides(Decision::Bandwidth) {
            scenario.scheduler.bandwidth_split = BandwidthSplit::Joint;
        }
        let trims = decides(Decision::LocalSteps) || decides(Decision::Compression);
        if trims {
            scenario.training.mode.get_or_insert(Mode::Real);
            setup::check_trims(&scenario)?;
        }
        // These tell on the model or on later rounds, which trying a round flat out cannot show.
        if trims || decides(Decision::Heading) {
            scenario.policy.credit = Credit::Shared;
        }
        let layout = flat_layout(&scenario, "selection.method")?;
        let (episodes, sample) = surveyed(&scenario, inputs, registry)?;
        let unit = if scenario.policy.credit == Credit::Shared { 1.0 } else { sample.unit_cost };
        let controls = Controls { encoder: Encoder::fit(layout, &sample.selected), decisions };
        let game = || AllocationEnvironment::new(episodes.clone(), controls.clone(), unit);
        Ok(Self::new(&episodes, json!(controls), controls.action_count(), copies, game))
    }

    pub fn of_selection(
        mut scenario: Scenario,
        inputs: &Inputs,
        registry: &Registry,
        copies: usize,
    ) -> Result<Self, Error> {
        scenario.training.mode.get_or_insert(Mode::Real);
        let (episodes, Sample { in_range, fleet, .. }) = surveyed(&scenario, inputs, registry)?;
        if fleet > MOST_SLOTS {
            let cause =
                format!("the agent scores every vehicle, and at most {MOST_SLOTS}, not {fleet}");
            return Err(SettingError::new("fleet.vehicles", cause, "use fewer").into());
        }
        let scoreboard = Scoreboard { encoder: Encoder::fit(Layout::Set, &in_range), fleet };
        let game = || SelectionEnvironment::new(episodes.clone(), scoreboard.clone());
        Ok(Self::new(&episodes, json!(scoreboard), fleet, copies, game))
    }

    fn new<Kind: Game + 'static>(
        episodes: &Episodes,
        controls: Value,
        actions: usize,
        copies: usize,
        game: impl Fn() -> Kind,
    ) -> Self {
        let table = |_| Table {
            game: Box::new(game()),
            seed: 0,
            episodes: 0,
            last: Transition::default(),
            figures: Figures::default(),
        };
        Self {
            tables: (0..copies).map(table).collect(),
            features: game().spaces().features,
            actions,
            controls,
            trains_for_real: episodes.scenario.training_mode() == "real",
        }
    }

    pub fn step_first(&mut self, actions: &[f32]) -> Result<(), PluginError> {
        check_actions(actions, self.actions)?;
        self.tables[0].step(actions)
    }

    /// A copy whose episode has ended starts the next instead, as Gymnasium's vectors do.
    pub fn step_all(&mut self, actions: &[f32]) -> Result<(), PluginError> {
        check_actions(actions, self.actions * self.tables.len())?;
        let step = |(table, own): (&mut Table, _)| match table.last.ending {
            Ending::None => table.step(own),
            _ => table.reset(None),
        };
        self.tables.par_iter_mut().zip(actions.par_chunks(self.actions)).try_for_each(step)
    }
}

fn surveyed(
    scenario: &Scenario,
    inputs: &Inputs,
    registry: &Registry,
) -> Result<(Arc<Episodes>, Sample), Error> {
    let episodes = Episodes::new(scenario, inputs, registry)?;
    let is_real = episodes.scenario.training_mode() == "real";
    let sample = Sample::of(&episodes, if is_real { REAL_SURVEY_ROUNDS } else { SURVEY_ROUNDS })?;
    Ok((Arc::new(episodes), sample))
}
