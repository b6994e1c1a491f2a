//! Deep Q-learning (Mnih et al. 2015) on parameters that the caller owns.

mod heads;
mod passes;

use rand::RngExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::state::Saved;
use skyfed_core::{Seed, Stream, Tensor, state};

pub(crate) use self::passes::QPasses;
use crate::replay::Replay;

/// A Q-network and how it learns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct QSettings {
    /// The width of each hidden layer.
    #[schemars(length(max = 8), inner(range(min = 1, max = 2048)))]
    pub hidden: Vec<usize>,
    /// The last layer gives a state's value and each action's advantage, not Q itself.
    pub dueling: bool,
    /// The chance that a hidden unit is left out of a training pass.
    #[schemars(range(min = 0, max = 0.95))]
    pub dropout: f64,
    /// Above 1, each Q head learns from its own random half of the rows, and their mean acts.
    #[schemars(range(min = 1, max = 64))]
    pub heads: usize,
    /// What a reward one step later is worth; at 0 each step stands alone.
    #[schemars(range(min = 0, max = 1))]
    pub discount: f64,
    /// The rows drawn from replay for one update.
    #[schemars(range(min = 1, max = 8192))]
    pub batch: usize,
    /// The most rows in the replay.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub replay_rows: usize,
}

impl Default for QSettings {
    fn default() -> Self {
        Self {
            hidden: vec![32, 32],
            dueling: false,
            dropout: 0.0,
            heads: 1,
            discount: 0.9,
            batch: 64,
            replay_rows: 10_000,
        }
    }
}

/// A replay, a random stream and the buffers of every pass, but no weights: those are a flat slice
/// that the caller steps, averages and copies to a target.
///
/// Its methods panic on a slice of the wrong length or an action that does not exist.
#[derive(Clone, Debug)]
pub struct QLearner {
    passes: QPasses,
    replay: Replay,
    row: Vec<f32>,
}

impl QLearner {
    /// Panics if a size is 0 or a setting is outside its range.
    pub fn new(features: usize, actions: usize, settings: &QSettings, seed: Seed) -> Self {
        assert!(actions > 0 && settings.batch > 0 && settings.replay_rows > 0, "a size is 0");
        assert!((0.0..1.0).contains(&settings.dropout), "dropout must be from 0 to under 1");
        let passes = QPasses::new(features, actions, settings, seed).expect("no layer is empty");
        let replay = Replay::new(passes.layout.width(), settings.replay_rows);
        Self { passes, replay: replay.expect("the replay fits in memory"), row: Vec::new() }
    }

    pub fn parameter_count(&self) -> usize {
        self.passes.mlp.network.parameter_count()
    }

    /// The floating-point operations in the matrix products of one [`gradient`](Self::gradient).
    pub fn flops_per_update(&self) -> f64 {
        self.passes.flops()
    }

    pub fn initial_parameters(&self, seed: Seed) -> Vec<f32> {
        self.passes.mlp.network.initialise(&mut seed.purpose("weights").stream())
    }

    /// Each action's Q for one row, as the mean over the heads.
    pub fn values(&mut self, parameters: &[f32], observation: &[f32]) -> &[f32] {
        self.passes.values(parameters, observation)
    }

    /// The first of the actions with the greatest Q.
    pub fn greedy(&mut self, parameters: &[f32], observation: &[f32]) -> usize {
        first_greatest(self.values(parameters, observation))
    }

    /// Stores a step. One that a time limit cut short is not `terminal`, and `next` is its true
    /// last observation.
    pub fn remember(
        &mut self,
        observation: &[f32],
        action: usize,
        reward: f32,
        next: &[f32],
        terminal: bool,
    ) {
        let Self { passes: QPasses { layout, heads, stream, .. }, replay, row } = self;
        assert_eq!([observation.len(), next.len()], [layout.features; 2], "not one row");
        assert!(action < heads.actions, "there is no action {action}");
        row.clear();
        row.extend_from_slice(observation);
        row.push(action as f32);
        row.extend((0..heads.masks()).map(|_| f32::from(stream.random::<bool>())));
        row.push(reward);
        if layout.looks_ahead {
            row.push(f32::from(!terminal));
            row.extend_from_slice(next);
        }
        replay.store(row, 0);
    }

    /// The rows in the replay.
    pub fn rows(&self) -> usize {
        self.replay.len()
    }

    /// Has no effect on a learner that was made with a discount of 0, which keeps no next observations.
    pub fn set_discount(&mut self, discount: f64) {
        self.passes.settings.discount = discount;
    }

    /// Draws a batch, writes the gradient of its mean squared TD error, and returns that error.
    /// With nothing to learn from, both are 0.
    pub fn gradient(&mut self, parameters: &[f32], target: &[f32], gradient: &mut [f32]) -> f32 {
        let tally = self.passes.differentiate(&self.replay, parameters, target, gradient);
        tally.critic_loss.get() as f32
    }

    /// The `state_dict` of an `nn.Sequential` of linear layers and ReLUs that gives
    /// [`values`](Self::values). The heads and the dueling sum are folded into its last layer.
    pub fn export(&self, parameters: &[f32]) -> Vec<Tensor> {
        let (mlp, folded) = self.passes.fold(parameters);
        mlp.network.export(&folded)
    }

    pub fn save(&self) -> Saved {
        state::encode(&(self.replay.save(), &self.passes.stream))
    }

    pub fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let (replay, stream): (Saved, Stream) = state::decode(saved)?;
        self.replay.restore(&replay)?;
        self.passes.stream = stream;
        Ok(())
    }
}

pub(crate) fn first_greatest(values: &[f32]) -> usize {
    let mut best = (0, f32::NEG_INFINITY);
    for (index, &value) in values.iter().enumerate() {
        best = if value > best.1 { (index, value) } else { best };
    }
    best.0
}
