//! What a stretch of training reports.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use skyfed_core::plugin::PluginError;

/// Means over a stretch of training. Each is 0 if the stretch had nothing to average.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    /// For one row, exploration included.
    pub reward: f64,
    /// The critic's mean squared error.
    pub critic_loss: f64,
    /// Minus the critic's value of the actor's actions; for A3C, `-advantage * log π(action)`.
    /// DQN has none.
    pub actor_loss: f64,
    /// The critic's estimate for the rows that it learnt from.
    pub value: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Mean {
    sum: f64,
    count: usize,
}

impl Mean {
    pub fn add(&mut self, sum: f64, count: usize) {
        self.sum += sum;
        self.count += count;
    }

    pub fn get(self) -> f64 {
        self.sum / self.count.max(1) as f64
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub reward: Mean,
    pub critic_loss: Mean,
    pub actor_loss: Mean,
    pub value: Mean,
}

impl Tally {
    pub fn statistics(self) -> Statistics {
        Statistics {
            reward: self.reward.get(),
            critic_loss: self.critic_loss.get(),
            actor_loss: self.actor_loss.get(),
            value: self.value.get(),
        }
    }

    /// A loss must be finite as an `f32`, or its square gradient would freeze Adam.
    pub fn check(&self, step: u64) -> Result<(), PluginError> {
        let losses = [("critic's loss", self.critic_loss), ("actor's loss", self.actor_loss)];
        match losses.into_iter().find(|(_, loss)| !(loss.get() as f32).is_finite()) {
            Some((name, _)) => Err(diverged(name, step)),
            None => Ok(()),
        }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.reward.add(other.reward.sum, other.reward.count);
        self.critic_loss.add(other.critic_loss.sum, other.critic_loss.count);
        self.actor_loss.add(other.actor_loss.sum, other.actor_loss.count);
        self.value.add(other.value.sum, other.value.count);
    }
}

pub(crate) fn diverged(what: &str, step: u64) -> PluginError {
    format!(
        "training diverged by step {step}: the {what} is not finite; lower agent.actor_lr and \
         agent.critic_lr, or scale the rewards and observations down"
    )
    .into()
}
