//! The VECN paper's decision process (Eq. 22 to 25): the engine, with an agent as its scheduler.

use std::sync::Arc;

use rand::RngExt;
use skyfed_control::scheduler::policy::{Controls, Layout};
use skyfed_control::selector::RandomChoice;
use skyfed_core::placement::{Placement, Survey};
use skyfed_core::plugin::{Plugin, PluginError, Selector};
use skyfed_core::state::{self, Saved};
use skyfed_core::{Allocation, Observation, Point, Seed, SettingError, VehicleId};
use skyfed_fl::model::Mode;
use skyfed_rl::{Ending, Environment, Spaces, Transition};

use super::Credit;
use super::games::{Figures, Game};
use super::reward::Judge;
use crate::scenario::{Kind, Scenario};
use crate::{Curves, Error, Finished, Inputs, Registry, Simulation, setup};

/// Starts runs of one scenario that differ only in their seed.
pub struct Episodes {
    pub scenario: Scenario,
    pub inputs: Inputs,
    pub registry: Registry,
    curves: Option<Curves>,
}

impl Episodes {
    /// Follows a learning curve unless the scenario asks for real training.
    pub fn new(scenario: &Scenario, inputs: &Inputs, registry: &Registry) -> Result<Self, Error> {
        if scenario.kind != Kind::Supervised {
            let cause = "`train` teaches a scheduler of supervised rounds";
            return Err(SettingError::new(
                "kind",
                cause,
                "use `skyfed run`, in which the vehicles learn",
            )
            .into());
        }
        if !scenario.training.method.is_synchronous() {
            let cause = "`train` teaches a scheduler of rounds that wait for their uploads";
            return Err(SettingError::new("training.method", cause, "choose another").into());
        }
        setup::check_lone_uav(
            scenario,
            "`train` teaches the scheduler of one UAV, which a fleet can then use",
        )?;
        let mut scenario = scenario.clone();
        scenario.training.mode.get_or_insert(Mode::Curve);
        let curves = Curves::followed(&scenario, inputs, registry)?;
        Ok(Self { scenario, inputs: inputs.clone(), registry: registry.clone(), curves })
    }

    pub(super) fn ending(&self, round: u32, following: Option<&Observation>) -> Ending {
        match following {
            None => Ending::Terminal,
            Some(_) if round >= self.scenario.rounds => Ending::Truncated,
            Some(_) => Ending::None,
        }
    }

    /// The caller does the scheduling and counts the rounds; the run has no last one of its own.
    pub fn start(&self, seed: Seed) -> Result<Simulation, Error> {
        self.start_under("full", seed)
    }

    pub(super) fn start_under(&self, scheduler: &str, seed: Seed) -> Result<Simulation, Error> {
        let mut scenario = self.scenario.clone();
        (scenario.seed, scenario.rounds) = (seed.stream().random(), u32::MAX);
        scenario.scheduler.method = scheduler.into();
        let mut simulation =
            Simulation::with_curves(&scenario, &self.inputs, &self.registry, self.curves)?;
        if let Some([from, to]) = scenario.policy.selected {
            let seed = scenario.root_seed();
            simulation.selectors[0] =
                Box::new(SomeAtRandom { counts: [from.min(to), from.max(to)], seed });
        }
        Ok(simulation)
    }
}

struct SomeAtRandom {
    counts: [usize; 2],
    seed: Seed,
}

impl Plugin for SomeAtRandom {}

impl Selector for SomeAtRandom {
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        let mut stream = self.seed.purpose("cohort size").of(in_range.round).stream();
        let count = stream.random_range(self.counts[0]..=self.counts[1]);
        RandomChoice::new(count, self.seed).select(in_range)
    }
}

struct Towards(Point);

impl Plugin for Towards {}

impl Placement for Towards {
    fn waypoints(&mut self, _: &Survey) -> Result<Vec<Vec<Point>>, PluginError> {
        Ok(vec![vec![self.0]])
    }
}

pub(super) const UNSTARTED: &str = "the episode has ended or not begun: reset the environment";

pub(super) fn nobody_in_range() -> SettingError {
    let cause = "no vehicle comes into range, so there is nothing to learn from";
    SettingError::new("uav.radius_m", cause, "widen it, or move the UAV")
}

pub(super) fn flat_out(selected: &Observation) -> Vec<Allocation> {
    vec![Allocation::flat_out(selected.equal_bandwidth_hz()); selected.vehicles.len()]
}

/// One step is one round, and an episode is a run of the scenario's `rounds`.
pub struct AllocationEnvironment {
    episodes: Arc<Episodes>,
    controls: Controls,
    figures: Figures,
    judge: Judge,
    /// Rewards are given in multiples of this.
    unit_cost: f64,
    /// With the seed that started it.
    episode: Option<(Seed, Simulation)>,
}

impl AllocationEnvironment {
    pub fn new(episodes: Arc<Episodes>, controls: Controls, unit_cost: f64) -> Self {
        let judge = Judge::new(&episodes.scenario);
        Self { episodes, controls, figures: Figures::default(), judge, unit_cost, episode: None }
    }
}

impl Game for AllocationEnvironment {
    fn figures(&self) -> Figures {
        self.figures
    }
}

impl Environment for AllocationEnvironment {
    fn spaces(&self) -> Spaces {
        self.controls.spaces()
    }

    fn reset(&mut self, seed: Seed, observation: &mut Vec<f32>) -> Result<(), PluginError> {
        let (_, simulation) = self.episode.insert((seed, self.episodes.start(seed)?));
        self.controls
            .encode(simulation.until_schedule()?.ok_or_else(nobody_in_range)?, observation);
        Ok(())
    }

    fn step(&mut self, actions: &[f32], next: &mut Transition) -> Result<(), PluginError> {
        let Self { episodes, controls, figures, judge, unit_cost, episode } = self;
        let (_, simulation) = episode.as_mut().ok_or(UNSTARTED)?;
        let selected = simulation.until_schedule()?.ok_or(UNSTARTED)?;
        let (allocations, reference) = (controls.decode(selected, actions), flat_out(selected));
        if let Some(waypoint) = controls.waypoint(selected, actions) {
            simulation.placement = Box::new(Towards(waypoint));
        }
        let by_difference = episodes.scenario.policy.credit == Credit::Difference;
        let reference = by_difference.then(|| simulation.try_out(&reference)).transpose()?;

        let Finished { round: mut fleet, validation, .. } = simulation.finish_round(allocations)?;
        let mut round = fleet.cells.swap_remove(0);
        let learning = simulation.learning.as_ref();
        let model = validation.map_or_else(|| learning.validate(), Ok)?;
        let (reward, delivered) = (judge.reward(&round, model), round.delivered().count());
        *figures = Figures::of(&round, model);
        let rows = if controls.encoder.layout == Layout::Set { round.played.len() } else { 1 };
        // A difference reward (Wolpert and Tumer, 2001). What it subtracts does not depend on the
        // row's action, so the best action is the same, but the luck of the round cancels.
        let mut without_row = |row: usize| match &reference {
            None => 0.0,
            Some(reference) if rows == 1 => {
                judge.reward_instead(reference, delivered, model, learning)
            }
            Some(reference) => {
                let own = std::mem::replace(&mut round.played[row], reference.played[row]);
                let reward = judge.reward_instead(&round, delivered, model, learning);
                round.played[row] = own;
                reward
            }
        };
        next.rewards.clear();
        next.rewards.extend((0..rows).map(|row| ((reward - without_row(row)) / *unit_cost) as f32));

        let following = simulation.until_schedule()?;
        controls.encode(following.unwrap_or(&round.observation), &mut next.observation);
        next.ending = episodes.ending(round.start.round, following);
        Ok(())
    }

    fn save(&self) -> Option<Saved> {
        self.episode.as_ref().map(|(seed, simulation)| state::encode(&(seed, simulation.save())))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let (seed, saved): (Seed, Saved) = state::decode(saved)?;
        let (_, simulation) = self.episode.insert((seed, self.episodes.start(seed)?));
        Ok(simulation.restore(&saved)?)
    }
}
