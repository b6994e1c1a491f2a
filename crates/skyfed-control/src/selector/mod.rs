//! Selectors: which vehicles in range take part in a round.

mod all;
mod best_channel;
mod fair;
mod fedcs;
mod oort;
mod random;
mod reputation;
mod round_robin;
mod scored;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::Observation;
use skyfed_core::plugin::Parameters;

pub use self::all::All;
pub use self::best_channel::BestChannel;
pub use self::fair::Fair;
pub use self::fedcs::FedCs;
pub use self::oort::Oort;
pub use self::random::RandomChoice;
pub use self::reputation::{ByReputation, TopReputation};
pub use self::round_robin::RoundRobin;
pub use self::scored::{ByScores, Scoreboard};
use crate::allocation::Job;

/// Which vehicles in range take part in a round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SelectionSettings {
    /// The selector.
    pub method: String,
    /// The keyword arguments of a selector that is named as `module:Class`.
    pub parameters: Option<Parameters>,
    /// How many vehicles a UAV picks, if so many are in range.
    #[schemars(range(min = 1, max = 100_000))]
    pub count: usize,
    /// Whether vehicles report their loss, for a selector of your own; oort always has them do so.
    pub loss_reports: bool,
    /// Learning selectors pick each vehicle within so many rounds; if unset, 3 times the least possible.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub most_wait_rounds: Option<usize>,
    /// The rounds over which ε and the actor-critic's weights change linearly to their final values.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub exploration_rounds: u32,
    /// The chance that epsilon-greedy, dqn or dueling gives a place at random, at the start.
    #[schemars(range(min = 0, max = 1))]
    pub epsilon: f64,
    /// That chance at the end.
    #[schemars(range(min = 0, max = 1))]
    pub final_epsilon: f64,
    /// The learning rate of dqn, dueling and actor-critic.
    #[schemars(range(min = 0, max = 1))]
    pub lr: f64,
    /// The weight of the actor-critic's value loss at the start.
    #[schemars(range(min = 0, max = 1000))]
    pub value_weight: f64,
    /// That weight at the end.
    #[schemars(range(min = 0, max = 1000))]
    pub final_value_weight: f64,
    /// The weight of the actor-critic's policy loss at the start.
    #[schemars(range(min = 0, max = 1000))]
    pub policy_weight: f64,
    /// That weight at the end.
    #[schemars(range(min = 0, max = 1000))]
    pub final_policy_weight: f64,
    /// The weight of the actor-critic's reward for entropy at the start.
    #[schemars(range(min = 0, max = 1000))]
    pub entropy_weight: f64,
    /// That weight at the end.
    #[schemars(range(min = 0, max = 1000))]
    pub final_entropy_weight: f64,
}

impl Default for SelectionSettings {
    fn default() -> Self {
        Self {
            method: "reputation".into(),
            parameters: None,
            count: 8,
            loss_reports: false,
            most_wait_rounds: None,
            exploration_rounds: 100,
            epsilon: 0.8,
            final_epsilon: 0.002,
            lr: 3e-3,
            value_weight: 0.45,
            final_value_weight: 0.25,
            policy_weight: 0.7,
            final_policy_weight: 1.0,
            entropy_weight: 0.05,
            final_entropy_weight: 0.01,
        }
    }
}

impl SelectionSettings {
    /// Whether the selector learns from what each round's picks were worth.
    pub fn learns(&self) -> bool {
        matches!(self.method.as_str(), "epsilon-greedy" | "dqn" | "dueling" | "actor-critic")
    }

    /// Whether vehicles must report their loss, which takes a further pass over their samples.
    pub fn needs_training_reports(&self) -> bool {
        self.loss_reports || self.method == "oort"
    }
}

/// How long each vehicle would take by its estimate, flat out in a cohort of this size.
fn durations_s(in_range: &Observation, cohort: usize) -> Vec<f64> {
    let Observation { vehicles, terms, .. } = in_range;
    let share_hz = terms.bandwidth_hz / in_range.places(cohort).min(vehicles.len()) as f64;
    vehicles.iter().map(|vehicle| Job::estimated(vehicle).soonest_s(share_hz, terms)).collect()
}
