use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Network {
    Set,
    Flat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reward {
    Objective,
    Robust,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Credit {
    Difference,
    Shared,
}

/// What a learning scheduler sees and is rewarded for, in `skyfed train`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PolicySettings {
    /// One network shared by all vehicles (set), or the paper's single one over slots (flat).
    pub network: Network,
    /// The VECN paper's Eq. 25 (objective), or its Algorithm 1's (robust).
    pub reward: Reward,
    /// For the robust reward: the cost of a square second of variance among the vehicles' times.
    #[schemars(range(min = 0, max = 1e6))]
    pub variance_weight: f64,
    /// An action earns what it gained over running flat out (difference), or the round's reward.
    pub credit: Credit,
    /// Each round draws its number of vehicles between these two; if unset, the selector decides.
    #[schemars(inner(range(min = 1, max = 1000)))]
    pub selected: Option<[usize; 2]>,
    /// The rounds behind each point of the learning curve; the final scores use ten times as many.
    #[schemars(range(min = 10, max = 1_000_000))]
    pub evaluation_rounds: u32,
}

impl Default for PolicySettings {
    fn default() -> Self {
        Self {
            network: Network::Set,
            reward: Reward::Objective,
            variance_weight: 0.001,
            credit: Credit::Difference,
            selected: None,
            evaluation_rounds: 1000,
        }
    }
}
