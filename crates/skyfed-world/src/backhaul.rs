//! The links between stations.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each station's link to the others, outside the vehicles' band. A lone station has none.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BackhaulSettings {
    /// Its rate in each direction.
    #[schemars(range(min = 1e3, max = 1e12))]
    pub rate_bps: f64,
    /// What a station draws while it uses the link.
    #[schemars(range(min = 0, max = 1e4))]
    pub power_w: f64,
    /// How long a vehicle cannot send after it changes station during a round.
    #[schemars(range(min = 0, max = 1e5))]
    pub handover_ms: f64,
}

impl Default for BackhaulSettings {
    fn default() -> Self {
        Self { rate_bps: 100e6, power_w: 5.0, handover_ms: 50.0 }
    }
}

impl BackhaulSettings {
    /// All stations send their models to a gateway at once, and then receive the merged one.
    pub fn merge_s(&self, model_bits: f64, stations: usize) -> f64 {
        if stations > 1 { 2.0 * model_bits / self.rate_bps } else { 0.0 }
    }
}
