//! Schedulers: each selected vehicle's CPU share, power share and bandwidth.

mod equalise;
mod full;
mod nominal;
pub mod policy;
mod random;
mod robust;

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::BandwidthSplit;
use skyfed_core::plugin::Parameters;

pub use self::equalise::Equalise;
pub use self::full::Full;
pub use self::nominal::Nominal;
pub use self::random::RandomShares;
pub use self::robust::{Promise, Robust};

/// How the UAV shares out computing, transmit power and bandwidth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SchedulerSettings {
    /// The scheduler.
    pub method: String,
    /// The keyword arguments of a scheduler that is named as `module:Class`.
    pub parameters: Option<Parameters>,
    /// For policy: a `policy.safetensors` from `skyfed train`, or its folder.
    pub policy: Option<PathBuf>,
    /// An update that has not arrived this long after the round's start is lost.
    #[schemars(range(min = 1e-3, max = 3600))]
    pub deadline_s: f64,
    /// For robust: the greatest chance with which an upload that is not at risk may be lost.
    #[schemars(range(min = 1e-3, max = 0.5))]
    pub miss_probability: f64,
    /// Whether the band is split equally or optimised too, by the schedulers that can.
    pub bandwidth_split: BandwidthSplit,
}

impl Default for SchedulerSettings {
    fn default() -> Self {
        Self {
            method: "robust".into(),
            parameters: None,
            deadline_s: 5.0,
            miss_probability: 0.05,
            policy: None,
            bandwidth_split: BandwidthSplit::Equal,
        }
    }
}
