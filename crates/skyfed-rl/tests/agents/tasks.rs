//! Tasks with known answers, and the settings that every test starts from.

use rand::RngExt;
use skyfed_core::plugin::PluginError;
use skyfed_core::{Seed, Stream};
use skyfed_rl::{
    Actions, AgentKind, AgentSettings, Ending, Environment, OptimiserKind, Spaces, Statistics,
    Trainer, Transition,
};

pub const AGENTS: [AgentKind; 4] =
    [AgentKind::Apddpg, AgentKind::Ddpg, AgentKind::Td3, AgentKind::A3c];

pub fn settings(name: AgentKind, steps: u64) -> AgentSettings {
    AgentSettings {
        name,
        steps,
        hidden: vec![32, 32],
        batch: 32,
        optimiser: OptimiserKind::Adam,
        actor_lr: 1e-3,
        critic_lr: 3e-3,
        final_lr_share: 0.05,
        discount: 0.9,
        noise: 0.3,
        final_noise: 0.2,
        noisy_ascent: false,
        warm_up_steps: 20,
        replay_rows: Some(10_000),
        polyak: 0.1,
        max_sample_age: 0,
        final_epsilon: 0.1,
        sync_every: 10,
        ..Default::default()
    }
}

pub fn start(settings: &AgentSettings, task: impl Environment + Clone + 'static) -> Trainer {
    Trainer::new(settings, Seed::new(0), || Box::new(task.clone())).unwrap()
}

/// Spends the budget on one thread, and gives the statistics of its last twentieth.
pub fn train(
    settings: &AgentSettings,
    task: impl Environment + Clone + 'static,
) -> (Trainer, Statistics) {
    let mut trainer = start(settings, task);
    let statistics = on_threads(1, || {
        trainer.run(settings.steps - settings.steps / 20).unwrap();
        trainer.run(u64::MAX).unwrap()
    });
    (trainer, statistics)
}

pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

pub fn weights(trainer: &Trainer) -> Vec<f32> {
    let layers = trainer.actor().layers();
    layers.into_iter().flat_map(|layer| [layer.weights, layer.biases]).flatten().collect()
}

/// One feature and one action a row. Each episode starts from `first`; the script is given the
/// steps taken in it so far and the actions.
#[derive(Clone)]
pub struct Scripted<F> {
    first: Vec<f32>,
    script: F,
    clock: u64,
    actions: Actions,
}

impl<F: FnMut(u64, &[f32]) -> Transition + Send> Scripted<F> {
    pub fn new(first: &[f32], script: F) -> Self {
        Self { first: first.to_vec(), script, clock: 0, actions: Actions::Continuous(1) }
    }

    /// The actions are 0 and 1.
    pub fn discrete(self) -> Self {
        Self { actions: Actions::Discrete(2), ..self }
    }
}

impl<F: FnMut(u64, &[f32]) -> Transition + Send> Environment for Scripted<F> {
    fn spaces(&self) -> Spaces {
        Spaces { features: 1, actions: self.actions }
    }

    fn reset(&mut self, _: Seed, observation: &mut Vec<f32>) -> Result<(), PluginError> {
        self.clock = 0;
        observation.clone_from(&self.first);
        Ok(())
    }

    fn step(&mut self, actions: &[f32], next: &mut Transition) -> Result<(), PluginError> {
        assert!(actions.iter().all(|action| action.abs() <= 1.0));
        *next = (self.script)(self.clock, actions);
        self.clock += 1;
        Ok(())
    }
}

pub fn outcome(observation: &[f32], rewards: &[f32], ending: Ending) -> Transition {
    Transition { observation: observation.to_vec(), rewards: rewards.to_vec(), ending }
}

/// A contextual bandit with 1 to 12 rows a step, each of two uniform features.
#[derive(Clone)]
pub struct Bandit {
    actions: Actions,
    stream: Stream,
    contexts: Vec<f32>,
}

impl Bandit {
    /// Rewards fall with the squared distance from [`Self::peak`].
    pub fn continuous() -> Self {
        Self { actions: Actions::Continuous(2), stream: Seed::new(0).stream(), contexts: vec![] }
    }

    /// Rewards the [`Self::quadrant`].
    pub fn discrete() -> Self {
        Self { actions: Actions::Discrete(4), ..Self::continuous() }
    }

    /// The first value is past the bound for a third of the contexts.
    pub fn peak([x, y]: [f32; 2]) -> [f32; 2] {
        [0.7 + 0.9 * x, 0.4 * (x - y)]
    }

    pub fn quadrant([x, y]: [f32; 2]) -> f32 {
        f32::from(x > 0.0) + 2.0 * f32::from(y > 0.0)
    }

    /// A grid over the contexts, off the axes.
    pub fn probes() -> Vec<[f32; 2]> {
        let side = || (0..8u8).map(|index| f32::from(index) / 4.0 - 0.875);
        side().flat_map(|x| side().map(move |y| [x, y])).collect()
    }

    fn deal(&mut self, observation: &mut Vec<f32>) {
        let values = 2 * self.stream.random_range(1..=12);
        self.contexts = (0..values).map(|_| self.stream.random_range(-1.0..1.0)).collect();
        observation.clone_from(&self.contexts);
    }
}

impl Environment for Bandit {
    fn spaces(&self) -> Spaces {
        Spaces { features: 2, actions: self.actions }
    }

    fn reset(&mut self, seed: Seed, observation: &mut Vec<f32>) -> Result<(), PluginError> {
        self.stream = seed.stream();
        self.deal(observation);
        Ok(())
    }

    fn step(&mut self, actions: &[f32], next: &mut Transition) -> Result<(), PluginError> {
        let reward = |(row, &context): (usize, &[f32; 2])| match self.actions {
            Actions::Continuous(_) => {
                let [a, b] = Self::peak(context);
                -(actions[2 * row] - a).powi(2) - (actions[2 * row + 1] - b).powi(2)
            }
            Actions::Discrete(_) => f32::from(actions[row] == Self::quadrant(context)),
        };
        next.rewards = self.contexts.as_chunks().0.iter().enumerate().map(reward).collect();
        next.ending = if self.stream.random_ratio(1, 8) { Ending::Terminal } else { Ending::None };
        self.deal(&mut next.observation);
        Ok(())
    }
}
