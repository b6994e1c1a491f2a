//! What a user chooses about an agent.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::SettingError;

use crate::{Actions, Spaces};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AgentKind {
    #[default]
    Apddpg,
    Ddpg,
    Td3,
    A3c,
    Dqn,
    Dueling,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OptimiserKind {
    #[default]
    Adam,
    Sgd,
}

/// The agent that learns a policy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    /// The learning algorithm.
    pub name: AgentKind,
    /// The budget in environment steps, over all workers.
    #[schemars(range(min = 1, max = 1_000_000_000_000u64))]
    pub steps: u64,
    /// The width of each hidden layer, in the actor and in the critic.
    #[schemars(length(max = 8), inner(range(min = 1, max = 2048)))]
    pub hidden: Vec<usize>,
    /// The rows drawn from replay for one update (not A3C).
    #[schemars(range(min = 1, max = 8192))]
    pub batch: usize,
    /// How a gradient becomes a step; `sgd` steps along its moving average, unscaled.
    pub optimiser: OptimiserKind,
    /// The actor's learning rate at the start.
    #[schemars(range(min = 0, max = 1))]
    pub actor_lr: f64,
    /// The learning rate of the critic, or of DQN's network, at the start.
    #[schemars(range(min = 0, max = 1))]
    pub critic_lr: f64,
    /// The learning rates fall linearly to this share of themselves; 1 keeps them.
    #[schemars(range(min = 0, max = 1))]
    pub final_lr_share: f64,
    /// What a reward one step later is worth; at 0 each step stands alone.
    #[schemars(range(min = 0, max = 1))]
    pub discount: f64,
    /// The standard deviation of exploration at the start, for actions from -1 to 1.
    #[schemars(range(min = 0, max = 2))]
    pub noise: f64,
    /// Exploration changes linearly to this (A3C learns its own instead).
    #[schemars(range(min = 0, max = 2))]
    pub final_noise: f64,
    /// The actor climbs the critic at its actions plus that noise, as rows that act together need.
    pub noisy_ascent: bool,
    /// The weight of a penalty that keeps an action at its bound able to come back; 0 is none.
    #[schemars(range(min = 0, max = 1000))]
    pub saturation_penalty: f64,
    /// The first steps, which act at random and only fill the replay (not A3C).
    #[schemars(range(min = 0, max = 1_000_000_000_000u64))]
    pub warm_up_steps: u64,
    /// The most rows in the replay; if unset, 18,000, or a million for APDDPG, which bounds their age.
    #[schemars(range(min = 1, max = 100_000_000))]
    pub replay_rows: Option<usize>,
    /// A worker's environment steps for each of its updates (not A3C).
    #[schemars(range(min = 1, max = 10_000))]
    pub update_every: u64,
    /// The share of the way that target networks move in an update; 1 switches the lag off.
    #[schemars(range(min = 1e-6, max = 1))]
    pub polyak: f64,
    /// DDPG, TD3 and DQN split each batch into this many parts, for as many cores.
    #[schemars(range(min = 1, max = 256))]
    pub shards: usize,
    /// TD3 updates its critics this many times for each update of its actor and targets.
    #[schemars(range(min = 1, max = 1000))]
    pub policy_delay: u64,
    /// The standard deviation of the noise that TD3 adds to its target's actions.
    #[schemars(range(min = 0, max = 2))]
    pub target_noise: f64,
    /// TD3 clips that noise to this size.
    #[schemars(range(min = 0, max = 2))]
    pub target_noise_clip: f64,
    /// The workers of APDDPG and A3C, each with an environment of its own.
    #[schemars(range(min = 1, max = 256))]
    pub workers: usize,
    /// Each worker's say in the global networks, relative to the others; empty means equal.
    #[schemars(length(max = 256), inner(range(min = 0, max = 1e6)))]
    pub worker_weights: Vec<f64>,
    /// Workers keep copies of the networks; if not, they use the global ones, one at a time.
    pub local_networks: bool,
    /// A worker pulls straight after its own push; if not, it waits for everyone's.
    pub asynchronous: bool,
    /// Workers push whenever they are ready and not in turn, so a run cannot be repeated.
    pub free_running: bool,
    /// A worker pulls the global networks once in this many of its updates.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub pull_every: u64,
    /// APDDPG's workers share one replay; if not, each has an equal part to itself.
    pub shared_replay: bool,
    /// APDDPG replays only what happened within this many steps; 0 is no bound.
    #[schemars(range(min = 0, max = 1_000_000_000_000u64))]
    pub max_sample_age: u64,
    /// APDDPG and A3C clip each network's gradient to this norm; 0 is no clipping.
    #[schemars(range(min = 0, max = 1e9))]
    pub max_gradient_norm: f64,
    /// The share of its moving average of gradients that an APDDPG worker keeps; 0 is no average.
    #[schemars(range(min = 0, max = 0.9999))]
    pub gradient_ema: f64,
    /// An A3C worker's environment steps for each of its updates.
    #[schemars(range(min = 1, max = 10_000))]
    pub rollout_steps: u64,
    /// The weight of A3C's reward for keeping its policy random.
    #[schemars(range(min = 0, max = 1000))]
    pub entropy_bonus: f64,
    /// The chance that DQN acts at random, at the start.
    #[schemars(range(min = 0, max = 1))]
    pub epsilon: f64,
    /// That chance changes linearly to this.
    #[schemars(range(min = 0, max = 1))]
    pub final_epsilon: f64,
    /// DQN copies its network to its target once in this many updates.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub sync_every: u64,
}

impl Default for AgentSettings {
    fn default() -> Self {
        Self {
            name: AgentKind::default(),
            steps: 400_000,
            hidden: vec![64, 64],
            batch: 64,
            optimiser: OptimiserKind::default(),
            actor_lr: 4e-4,
            critic_lr: 1e-3,
            final_lr_share: 0.1,
            discount: 0.0,
            noise: 0.1,
            final_noise: 0.02,
            noisy_ascent: true,
            saturation_penalty: 1e-3,
            warm_up_steps: 1000,
            replay_rows: None,
            update_every: 1,
            polyak: 0.005,
            shards: 1,
            policy_delay: 2,
            target_noise: 0.2,
            target_noise_clip: 0.5,
            workers: 2,
            worker_weights: Vec::new(),
            local_networks: true,
            asynchronous: true,
            free_running: false,
            pull_every: 1,
            shared_replay: true,
            max_sample_age: 3000,
            max_gradient_norm: 10.0,
            gradient_ema: 0.9,
            rollout_steps: 4,
            entropy_bonus: 1e-3,
            epsilon: 0.8,
            final_epsilon: 0.002,
            sync_every: 200,
        }
    }
}

impl AgentSettings {
    /// Refuses what cannot work together, or in these spaces.
    pub(crate) fn check(&self, spaces: Spaces) -> Result<(), SettingError> {
        let refuse = |key: &str, cause: String, remedy: &str| {
            Err(SettingError::new(&format!("agent.{key}"), cause, remedy))
        };
        let counts = [
            ("steps", self.steps),
            ("batch", self.batch as u64),
            ("replay_rows", self.replay_rows() as u64),
            ("update_every", self.update_every),
            ("shards", self.shards as u64),
            ("policy_delay", self.policy_delay),
            ("workers", self.workers as u64),
            ("pull_every", self.pull_every),
            ("rollout_steps", self.rollout_steps),
            ("sync_every", self.sync_every),
        ];
        if let Some((key, _)) = counts.into_iter().find(|&(_, count)| count == 0) {
            return refuse(key, "it is 0".into(), "use 1 or more");
        }
        if self.name != AgentKind::A3c {
            if matches!(spaces.actions, Actions::Discrete(_)) != self.is_dqn() {
                let (needs, remedy) = if self.is_dqn() {
                    ("discrete", "use apddpg, ddpg, td3 or a3c")
                } else {
                    ("continuous", "use dqn, dueling or a3c")
                };
                return refuse("name", format!("this agent needs {needs} actions"), remedy);
            }
            if self.warm_up_steps >= self.steps {
                let cause = format!("it leaves none of the {} steps to learn in", self.steps);
                return refuse("warm_up_steps", cause, "lower it or raise agent.steps");
            }
        }
        if !self.has_workers() {
            if self.shards > self.batch {
                let cause = format!("a batch has only {} rows to share out", self.batch);
                return refuse("shards", cause, "lower it or raise agent.batch");
            }
            return Ok(());
        }
        let weights = &self.worker_weights;
        if !weights.is_empty() && weights.len() != self.workers {
            let cause = format!("it has {} weights for {} workers", weights.len(), self.workers);
            return refuse("worker_weights", cause, "give one for each, or none");
        }
        if !weights.is_empty() && weights.iter().all(|&weight| weight <= 0.0) {
            return refuse("worker_weights", "no worker has a say".into(), "make one positive");
        }
        if self.free_running && !(self.asynchronous && self.local_networks) {
            let cause = "it needs agent.asynchronous and agent.local_networks".into();
            return refuse("free_running", cause, "switch it off, or both of those on");
        }
        Ok(())
    }

    pub(crate) fn replay_rows(&self) -> usize {
        self.replay_rows.unwrap_or(if self.name == AgentKind::Apddpg { 1_000_000 } else { 18_000 })
    }

    pub(crate) fn has_workers(&self) -> bool {
        matches!(self.name, AgentKind::Apddpg | AgentKind::A3c)
    }

    pub(crate) fn is_dqn(&self) -> bool {
        matches!(self.name, AgentKind::Dqn | AgentKind::Dueling)
    }

    pub(crate) fn steps_per_cycle(&self) -> u64 {
        if self.name == AgentKind::A3c { self.rollout_steps } else { self.update_every }
    }

    /// The part of the budget that a cycle spends.
    pub(crate) fn steps_of(&self, cycle: u64) -> Range<u64> {
        let first = cycle * self.steps_per_cycle();
        first..self.steps.min(first + self.steps_per_cycle())
    }

    pub(crate) fn noise_at(&self, step: u64) -> f32 {
        self.ramp(self.noise, self.final_noise, step)
    }

    pub(crate) fn epsilon_at(&self, step: u64) -> f32 {
        if step < self.warm_up_steps {
            1.0
        } else {
            self.ramp(self.epsilon, self.final_epsilon, step)
        }
    }

    pub(crate) fn lr_share_at(&self, step: u64) -> f32 {
        self.ramp(1.0, self.final_lr_share, step)
    }

    fn ramp(&self, first: f64, last: f64, step: u64) -> f32 {
        (first + (last - first) * step as f64 / self.steps as f64) as f32
    }
}
