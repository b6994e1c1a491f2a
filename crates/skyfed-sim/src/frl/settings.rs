use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_fl::model::OptimiserKind;
use skyfed_rl::QSettings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FrlMode {
    Federated,
    Offload,
    Local,
    Standard,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    FedAvg,
    FedSgd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum QAgent {
    Dqn,
    Dueling,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Weights {
    Equal,
    Adaptive,
    Loss,
}

/// How vehicles learn to use the sidelink, when `kind` is frl.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FrlSettings {
    /// Vehicles send updates (federated) or raw data (offload), learn alone (local), or not at all.
    pub mode: FrlMode,
    /// Vehicles send their change of weights (fedavg), or one gradient for the UAV's Adam (fedsgd).
    pub method: Method,
    /// The Q-network.
    pub agent: QAgent,
    /// An update's say: equal, by its angle to the mean (adaptive), or by its vehicle's loss.
    pub weights: Weights,
    /// The width of each hidden layer.
    #[schemars(length(min = 1, max = 8), inner(range(min = 1, max = 1024)))]
    pub hidden: Vec<usize>,
    /// The batches that a vehicle learns from in a round.
    #[schemars(range(min = 1, max = 10_000))]
    pub local_steps: usize,
    /// Transitions in a batch.
    #[schemars(range(min = 1, max = 8192))]
    pub batch: usize,
    /// The transitions that a vehicle keeps.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub replay_rows: usize,
    /// The optimiser of local steps, and of the UAV's steps on offloaded data.
    pub optimiser: OptimiserKind,
    /// Its learning rate.
    #[schemars(range(min = 0, max = 10))]
    pub lr: f64,
    /// For fedsgd: the learning rate of the UAV's Adam.
    #[schemars(range(min = 0, max = 10))]
    pub server_lr: f64,
    /// For fedavg: the momentum with which the UAV applies the mean update.
    #[schemars(range(min = 0, max = 0.999))]
    pub server_momentum: f64,
    /// The learning rates fall linearly over the rounds to this share of themselves.
    #[schemars(range(min = 0, max = 1))]
    pub final_lr_share: f64,
    /// What the next packet's reward is worth, changing linearly from the first round to the last.
    #[schemars(inner(range(min = 0, max = 0.999)))]
    pub discount: [f64; 2],
    /// The chance of a random action, falling geometrically from the first to the second.
    #[schemars(inner(range(min = 1e-6, max = 1)))]
    pub epsilon: [f64; 2],
    /// The rounds over which it falls.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub exploration_rounds: u32,
    /// The share of hidden units dropped while learning.
    #[schemars(range(min = 0, max = 0.95))]
    pub dropout: f64,
    /// Above 1, an ensemble of so many bootstrapped Q heads.
    #[schemars(range(min = 1, max = 64))]
    pub heads: usize,
    /// The local steps that each vehicle takes for itself after the last round.
    #[schemars(range(min = 0, max = 1_000_000))]
    pub fine_tuning_steps: usize,
    /// What a packet at full power takes off its reward, which is the share delivered.
    #[schemars(range(min = 0, max = 100))]
    pub power_cost: f64,
    /// For offload: the raw sensor frame that goes with each transition.
    #[schemars(range(min = 0, max = 1e9))]
    pub payload_bytes: f64,
    /// Each vehicle's packets in a period are drawn uniformly between these two, once.
    #[schemars(inner(range(min = 0.01, max = 2)))]
    pub load: [f64; 2],
    /// A folder of V2X-Sim or nuScenes tables, whose agents give the paths and the loads.
    pub scenes: Option<PathBuf>,
    /// The share of episodes, drawn at random for each vehicle, whose experience it keeps.
    #[schemars(range(min = 0.001, max = 1))]
    pub data_share: f64,
    /// If unset, 90% of the way from a random policy to FedAvg with DQN, which is run to find it.
    #[schemars(range(min = -100, max = 1))]
    pub target_return: Option<f64>,
}

impl Default for FrlSettings {
    fn default() -> Self {
        Self {
            mode: FrlMode::Federated,
            method: Method::FedAvg,
            agent: QAgent::Dqn,
            weights: Weights::Equal,
            hidden: vec![32, 32],
            local_steps: 5,
            batch: 64,
            replay_rows: 2000,
            optimiser: OptimiserKind::Adam,
            lr: 1e-2,
            server_lr: 5e-3,
            server_momentum: 0.0,
            final_lr_share: 0.1,
            discount: [0.5, 0.5],
            epsilon: [0.8, 0.002],
            exploration_rounds: 20,
            dropout: 0.0,
            heads: 1,
            fine_tuning_steps: 0,
            power_cost: 0.05,
            payload_bytes: 1000.0,
            load: [0.9, 1.0],
            scenes: None,
            data_share: 1.0,
            target_return: None,
        }
    }
}

impl FrlSettings {
    pub(super) fn network(&self, replay_rows: usize) -> QSettings {
        QSettings {
            hidden: self.hidden.clone(),
            dueling: self.agent == QAgent::Dueling,
            dropout: self.dropout,
            heads: self.heads,
            discount: self.discount[0].max(self.discount[1]),
            batch: self.batch,
            replay_rows,
        }
    }

    /// The schedules of the FRL paper's §6.2, in a round counted from 1.
    pub(super) fn schedule(&self, round: u32, rounds: u32) -> Schedule {
        let done = f64::from(round - 1);
        let linear =
            |[first, last]: [f64; 2]| first + (last - first) * done / f64::from(rounds.max(2) - 1);
        let [first, last] = self.epsilon;
        Schedule {
            epsilon: first
                * (last / first).powf((done / f64::from(self.exploration_rounds)).min(1.0)),
            lr_share: linear([1.0, self.final_lr_share]),
            discount: linear(self.discount),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Schedule {
    pub epsilon: f64,
    pub lr_share: f64,
    pub discount: f64,
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn schedules_run_between_their_ends() {
        let settings = FrlSettings { discount: [0.99, 0.5], ..FrlSettings::default() };
        let [first, middle, last] = [1, 11, 301].map(|round| settings.schedule(round, 301));
        assert_eq!(first, Schedule { epsilon: 0.8, lr_share: 1.0, discount: 0.99 });
        assert_relative_eq!(middle.epsilon, 0.04, max_relative = 1e-12);
        assert_relative_eq!(last.epsilon, 0.002, max_relative = 1e-12);
        assert_relative_eq!(last.lr_share + last.discount, 0.6, max_relative = 1e-12);
    }
}
