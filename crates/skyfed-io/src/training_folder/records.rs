//! What the files hold. Fields are in the order of the columns.

use serde::{Deserialize, Serialize};

/// A row of `learning.csv`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LearningRow {
    pub steps: u64,
    pub updates: u64,
    /// Real time so far, without the evaluations.
    pub training_s: f64,
    /// These three are the agent's means since the last row.
    pub reward: f64,
    pub critic_loss: f64,
    pub actor_loss: f64,
    /// From here on, means for a round on runs that the agent does not train on.
    pub resource_cost: f64,
    /// Of the `full` scheduler on the same rounds.
    pub full_cost: f64,
    pub vehicle_energy_j: f64,
    pub latency_s: f64,
}

/// One scheduler's means for a round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub scheduler: String,
    pub resource_cost: f64,
    pub above_hindsight: f64,
    /// Half the width of its 95% interval.
    pub above_hindsight_margin: Option<f64>,
    pub vehicle_energy_j: f64,
    /// During the round, without any wait before it.
    pub uav_energy_j: f64,
    pub latency_s: f64,
    pub lost_share: f64,
}

/// `summary.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrainingSummary {
    pub format_version: u32,
    pub skyfed_version: String,
    pub agent: String,
    pub network: String,
    pub training_mode: String,
    pub steps: u64,
    pub updates: u64,
    pub training_s: f64,
    pub evaluation_rounds: u64,
    /// How far the policy gets from `full` to the best planner; `None` if none beats `full`.
    pub gap_closed: Option<f64>,
    pub hindsight_cost: f64,
    /// The policy's, then those of `full` and the other schedulers, on the same rounds.
    pub scores: Vec<Score>,
}
