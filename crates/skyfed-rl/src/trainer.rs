//! Sets an agent up, and runs it a stretch at a time.

use skyfed_core::plugin::PluginError;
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

    /// Advances by `steps` environment steps, rounded up to whole cycles, and never past the budget.
    pub fn run(&mut self, steps: u64) -> Result<Statistics, PluginError> {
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
        Ok(std::mem::take(&mut global.tally).statistics())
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
