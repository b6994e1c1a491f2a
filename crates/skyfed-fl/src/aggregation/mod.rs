//! Rules that turn updates into the next model.

mod adaptive;
mod fedavg;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::adaptive::AdaptiveWeights;
pub use self::fedavg::FedAvg;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Screen {
    Reputation,
    None,
}

/// How the UAV turns updates into the next model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AggregationSettings {
    /// The aggregator.
    pub method: String,
    /// Whether updates that look dishonest are first left out, and large ones clipped.
    pub screen: Screen,
    /// The clean training samples with which the UAV scores updates.
    #[schemars(range(min = 10, max = 10_000))]
    pub validation_samples: usize,
}

impl Default for AggregationSettings {
    fn default() -> Self {
        Self { method: "fedavg".into(), screen: Screen::Reputation, validation_samples: 200 }
    }
}
