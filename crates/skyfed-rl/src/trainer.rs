//! Sets an agent up, and runs it a stretch at a time.

use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::{self, Saved};
use skyfed_core::{Seed, SettingError};
use skyfed_nn::{Buffer, ShapeError, vector};

use crate::a3c::{A3cWorker, first_log_spreads};
use crate::apddpg::ApddpgWorker;
use crate::ddpg::Ddpg;
use crate::dqn::Dqn;
use crate::explorer::Explorer;
use crate::global::{ACTOR, Global, Local, Networks};
use crate::learner::Learner;
use crate::mlp::Mlp;
use crate::replay::{Layout, Replay};
use crate::saving::check_fit;
use crate::schedule::{self, Worker};
use crate::statistics::{Tally, diverged};
use crate::{Actions, Actor, AgentKind, AgentSettings, Environment, Spaces, Statistics};

/// The shapes of an agent's rows and networks.
pub(crate) struct Blueprint {
    pub spaces: Spaces,
    pub layout: Layout,
    pub actor: Mlp,
    pub critic: Mlp,
}

impl Blueprint {
    fn new(settings: &AgentSettings, spaces: Spaces) -> Result<Self, ShapeError> {
        let (Actions::Continuous(outputs) | Actions::Discrete(outputs)) = spaces.actions;
        // A dueling network's last output is the state's value.
        let value = usize::from(settings.name == AgentKind::Dueling && outputs > 0);
        let actor = Mlp::new(spaces.features, &settings.hidden, outputs + value)?;
        // A3C's critic values a state; the others' value an action in it.
        let actions = if settings.name == AgentKind::A3c { 0 } else { outputs };
        let critic = Mlp::new(spaces.features + actions, &settings.hidden, 1)?;
        Ok(Self { spaces, layout: Layout::new(spaces, settings.discount), actor, critic })
    }

    fn networks(&self, settings: &AgentSettings, seed: Seed) -> Networks {
        let mut stream = seed.purpose("weights").stream();
        let mut weights = vec![self.actor.network.initialise(&mut stream)];
        let is_a3c = settings.name == AgentKind::A3c;
        if is_a3c {
            weights[ACTOR].extend(first_log_spreads(self.spaces.actions, settings));
        }
        let critics = match settings.name {
            AgentKind::Dqn | AgentKind::Dueling => 0,
            // The second serves only the targets.
            AgentKind::Td3 if self.layout.looks_ahead => 2,
            _ => 1,
        };
        weights.extend((0..critics).map(|_| self.critic.network.initialise(&mut stream)));
        let weights: Vec<Buffer> = weights.iter().map(|weights| weights[..].into()).collect();
        let targets = if self.layout.looks_ahead && !is_a3c { weights.clone() } else { Vec::new() };
        Networks { weights, targets }
    }

    fn replays(&self, settings: &AgentSettings) -> Result<Vec<Replay>, SettingError> {
        let count = match settings.name {
            AgentKind::A3c => 0,
            AgentKind::Apddpg if !settings.shared_replay => settings.workers,
            _ => 1,
        };
        let replay = |_| Replay::new(self.layout.width(), settings.replay_rows().div_ceil(count));
        (0..count).map(replay).collect::<Result<_, _>>().map_err(|_| {
            SettingError::new("agent.replay_rows", "so many do not fit in memory", "lower it")
        })
    }
}

enum Agent {
    Alone(Box<Ddpg>),
    Dqn(Box<Dqn>),
    Team(Vec<Box<dyn Worker>>),
}

impl Agent {
    fn save(&self) -> Vec<Saved> {
        match self {
            Self::Alone(ddpg) => vec![ddpg.save()],
            Self::Dqn(dqn) => vec![dqn.save()],
            Self::Team(workers) => workers.iter().map(|worker| worker.save()).collect(),
        }
    }

    fn restore(&mut self, saved: &[Saved]) -> Result<(), PluginError> {
        match (self, saved) {
            (Self::Alone(ddpg), [saved]) => ddpg.restore(saved),
            (Self::Dqn(dqn), [saved]) => dqn.restore(saved),
            (Self::Team(workers), _) if workers.len() == saved.len() => {
                workers.iter_mut().zip(saved).try_for_each(|(worker, saved)| worker.restore(saved))
            }
            _ => check_fit(false),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct SavedTrainer {
    global: Saved,
    workers: Vec<Saved>,
}

/// An agent in training. It works on rayon's current pool. Unless it runs free, its results depend
/// neither on the number of threads nor on how the budget is cut into stretches.
pub struct Trainer {
    settings: AgentSettings,
    blueprint: Blueprint,
    global: Global,
    agent: Agent,
    has_failed: bool,
}

impl Trainer {
    /// Makes one environment for each worker. All must have the same spaces.
    pub fn new(
        settings: &AgentSettings,
        seed: Seed,
        mut make_environment: impl FnMut() -> Box<dyn Environment>,
    ) -> Result<Self, SettingError> {
        let first = make_environment();
        let spaces = first.spaces();
        settings.check(spaces)?;
        let misfit = |error: ShapeError| {
            let cause = format!("it makes no network for {spaces:?}");
            SettingError::new("agent.hidden", cause, error.cause)
        };
        let blueprint = Blueprint::new(settings, spaces).map_err(misfit)?;
        let (networks, replays) =
            (blueprint.networks(settings, seed), blueprint.replays(settings)?);

        let seed_of = |worker: usize| seed.purpose("worker").of(worker as u64);
        let explorer = |environment, worker| {
            Explorer::new(environment, blueprint.layout, blueprint.actor.clone(), seed_of(worker))
        };
        let agent = if settings.has_workers() {
            let environments = [first].into_iter().chain(std::iter::repeat_with(make_environment));
            let mut workers: Vec<Box<dyn Worker>> = Vec::new();
            for (index, environment) in environments.take(settings.workers).enumerate() {
                if environment.spaces() != spaces {
                    let cause = "their environments differ in their spaces";
                    return Err(SettingError::new("agent.workers", cause, "make them alike"));
                }
                let explorer = explorer(environment, index);
                let local = Local::new(&networks, settings, index);
                workers.push(if settings.name == AgentKind::A3c {
                    Box::new(A3cWorker::new(&blueprint, explorer, local))
                } else {
                    let learner =
                        Learner::new(&blueprint, &networks, settings.batch, seed_of(index));
                    Box::new(ApddpgWorker {
                        explorer,
                        learner,
                        local,
                        replay: index % replays.len(),
                    })
                });
            }
            Agent::Team(workers)
        } else if settings.is_dqn() {
            let dqn = Dqn::new(settings, spaces, &networks, explorer(first, 0), seed_of(0));
            Agent::Dqn(Box::new(dqn.map_err(misfit)?))
        } else {
            let ddpg = Ddpg::new(settings, &blueprint, &networks, explorer(first, 0), seed_of(0));
            Agent::Alone(Box::new(ddpg))
        };
        let global = Global { networks, replays, steps: 0, updates: 0, tally: Tally::default() };
        Ok(Self { settings: settings.clone(), blueprint, global, agent, has_failed: false })
    }

    /// Advances, and takes the statistics.
    pub fn run(&mut self, steps: u64) -> Result<Statistics, PluginError> {
        self.advance(steps).map(|()| self.take_statistics())
    }

    /// Advances by `steps` environment steps, rounded up to whole cycles, and never past the budget.
    pub fn advance(&mut self, steps: u64) -> Result<(), PluginError> {
        let Self { settings, global, agent, .. } = self;
        if std::mem::replace(&mut self.has_failed, true) {
            return Err("training has already failed; start a new trainer".into());
        }
        let cycles_to = |step: u64| step.min(settings.steps).div_ceil(settings.steps_per_cycle());
        let cycles = cycles_to(global.steps)..cycles_to(global.steps.saturating_add(steps));
        // From within the pool, work is handed out without this thread going to sleep.
        rayon::scope(|_| match agent {
            Agent::Alone(ddpg) => ddpg.run(cycles, global, settings),
            Agent::Dqn(dqn) => dqn.run(cycles, global, settings),
            Agent::Team(workers) => schedule::run(workers, cycles, global, settings),
        })?;
        if !global.networks.weights.iter().all(|weights| vector::all_finite(weights)) {
            return Err(diverged("last update", global.steps));
        }
        self.has_failed = false;
        Ok(())
    }

    /// Means since they were last taken.
    pub fn take_statistics(&mut self) -> Statistics {
        std::mem::take(&mut self.global.tally).statistics()
    }

    /// The fewest steps in which every worker has a cycle.
    pub fn shortest_stretch(&self) -> u64 {
        let workers = if self.settings.has_workers() { self.settings.workers } else { 1 };
        workers as u64 * self.settings.steps_per_cycle()
    }

    /// All that has changed since [`Trainer::new`]. After a failure it is of no use.
    pub fn save(&self) -> Saved {
        state::encode(&SavedTrainer { global: self.global.save(), workers: self.agent.save() })
    }

    /// Continues a training of the same settings and seed. Only the budget may have grown.
    pub fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let SavedTrainer { global, workers } = state::decode(saved)?;
        self.has_failed = true;
        self.global.restore(&global)?;
        self.agent.restore(&workers)?;
        // A cycle that a smaller budget cut short counts as whole.
        let steps = self.global.steps.next_multiple_of(self.settings.steps_per_cycle());
        (self.global.steps, self.has_failed) = (steps.min(self.settings.steps), false);
        Ok(())
    }

    /// Environment steps so far, over all workers.
    pub fn steps(&self) -> u64 {
        self.global.steps
    }

    /// Updates of the global critic so far.
    pub fn updates(&self) -> u64 {
        self.global.updates
    }

    pub fn actor(&self) -> Actor {
        let Blueprint { spaces, actor, .. } = &self.blueprint;
        let weights = &self.global.networks.weights[ACTOR];
        match &self.agent {
            Agent::Dqn(dqn) => dqn.actor(*spaces, weights),
            _ => Actor::new(*spaces, actor.clone(), weights),
        }
    }
}
