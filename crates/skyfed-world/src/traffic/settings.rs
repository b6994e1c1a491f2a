//! The `[mobility]` section of a scenario.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(super) const DENSITY_KEY: &str = "mobility.density_per_m";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Roads {
    /// City blocks of 433 by 250 m, with two lanes each way.
    #[default]
    Grid,
    /// A straight road with three lanes each way, whose ends are joined.
    Highway,
    /// A straight road that vehicles drive up and down at constant speed.
    Shuttle,
}

/// How the vehicles move.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MobilitySettings {
    /// The roads on which traffic is generated.
    pub roads: Roads,
    /// The mean speed that drivers want on a free road; 0 parks every vehicle.
    #[schemars(range(min = 0.0, max = 250.0))]
    pub speed_kmh: f64,
    /// Vehicles per metre of road, all lanes together; the map grows with the fleet to keep it.
    #[schemars(range(min = 0.0001, max = 0.6))]
    pub density_per_m: f64,
    /// A SUMO FCD file (XML, or gzipped) whose vehicles replace the generated traffic.
    pub trace: Option<PathBuf>,
}

impl Default for MobilitySettings {
    fn default() -> Self {
        Self { roads: Roads::Grid, speed_kmh: 50.0, density_per_m: 0.005, trace: None }
    }
}
