//! One Q-learning agent: a vehicle, or the UAV when it learns from offloaded data.

use rand::RngExt;
use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::Saved;
use skyfed_core::{Seed, Stream, state};
use skyfed_fl::model::OptimiserKind;
use skyfed_nn::{Adam, AdamSettings, Optimiser, Sgd, SgdSettings, Stepper, vector};
use skyfed_rl::QLearner;

use super::FrlSettings;
use super::radio::{ACTIONS, FEATURES, Transition};
use super::settings::Schedule;

#[derive(Serialize, Deserialize)]
struct Memory {
    weights: Vec<f32>,
    /// Kept from round to round.
    adam: Adam,
    /// The last decision, which waits for its reward and for the observation that follows.
    open: Option<Transition>,
    stream: Stream,
}

pub(super) struct Agent {
    learner: QLearner,
    memory: Memory,
    /// What it has met in this episode.
    pub fresh: Vec<Transition>,
}

impl Agent {
    pub fn new(settings: &FrlSettings, replay_rows: usize, initial: Seed, own: Seed) -> Self {
        let learner = QLearner::new(FEATURES, ACTIONS, &settings.network(replay_rows), own);
        let weights = learner.initial_parameters(initial);
        let adam = Adam::new(weights.len(), AdamSettings::default());
        let memory =
            Memory { weights, adam, open: None, stream: own.purpose("exploration").stream() };
        Self { learner, memory, fresh: Vec::new() }
    }

    pub fn learner(&self) -> &QLearner {
        &self.learner
    }

    pub fn weights(&self) -> &[f32] {
        &self.memory.weights
    }

    pub fn weights_mut(&mut self) -> &mut [f32] {
        &mut self.memory.weights
    }

    pub fn greedy(&mut self, observation: &[f32; FEATURES]) -> usize {
        self.learner.greedy(&self.memory.weights, observation)
    }

    /// An ε-greedy action. It also completes the transition of the last one.
    pub fn explore(&mut self, observation: [f32; FEATURES], epsilon: f64) -> usize {
        self.fresh.extend(self.memory.open.map(|open| Transition { next: observation, ..open }));
        let at_random = self.memory.stream.random_bool(epsilon);
        let action = if at_random {
            self.memory.stream.random_range(0..ACTIONS)
        } else {
            self.greedy(&observation)
        };
        self.memory.open = Some(Transition { observation, action, reward: 0.0, next: observation });
        action
    }

    /// It learns the shortfall from a perfect packet: the same policy is best, and values start near
    /// where they belong.
    pub fn earn(&mut self, reward: f64) {
        self.memory.open.iter_mut().for_each(|open| open.reward = (reward - 1.0) as f32);
    }

    /// What follows its last decision is not of its doing, so that transition is dropped.
    pub fn forget_open(&mut self) {
        self.memory.open = None;
    }

    pub fn remember(&mut self, transitions: &[Transition]) {
        for Transition { observation, action, reward, next } in transitions {
            self.learner.remember(observation, *action, *reward, next, false);
        }
    }

    pub fn has_experience(&self) -> bool {
        self.learner.rows() > 0
    }

    /// Takes steps, with its weights from before them as the target network. Returns the mean loss.
    pub fn descend(&mut self, steps: usize, settings: &FrlSettings, now: Schedule) -> f64 {
        let (Memory { weights, adam, .. }, lr) =
            (&mut self.memory, (settings.lr * now.lr_share) as f32);
        let (target, mut gradient) = (weights.clone(), vec![0.0; weights.len()]);
        let mut sgd = Sgd::new(weights.len(), SgdSettings { lr, ..Default::default() });
        adam.set_lr(lr);
        let optimiser: &mut dyn Optimiser =
            if settings.optimiser == OptimiserKind::Adam { adam } else { &mut sgd };
        self.learner.set_discount(now.discount);
        let mut loss = 0.0;
        for _ in 0..steps {
            loss += f64::from(self.learner.gradient(weights, &target, &mut gradient));
            optimiser.step(weights, &gradient);
        }
        loss / steps as f64
    }

    /// One gradient over so many batches, and their mean loss.
    pub fn gradient(&mut self, batches: usize, now: Schedule) -> (Vec<f32>, f64) {
        let weights = &self.memory.weights;
        let (mut mean, mut gradient, mut loss) = (vec![0.0; weights.len()], weights.clone(), 0.0);
        self.learner.set_discount(now.discount);
        for _ in 0..batches {
            loss += f64::from(self.learner.gradient(weights, weights, &mut gradient));
            vector::add_scaled(&mut mean, (batches as f32).recip(), &gradient);
        }
        (mean, loss / batches as f64)
    }

    /// One step of its Adam along a gradient from elsewhere.
    pub fn apply(&mut self, gradient: &[f32], lr: f64) {
        self.memory.adam.set_lr(lr as f32);
        self.memory.adam.step(&mut self.memory.weights, gradient);
    }
}

impl Plugin for Agent {
    fn save(&self) -> Saved {
        state::encode(&(&self.memory, self.learner.save()))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let (memory, learner): (Memory, Saved) = state::decode(saved)?;
        self.memory = memory;
        self.learner.restore(&learner)
    }
}
