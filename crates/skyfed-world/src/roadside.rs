//! Fixed stations on the ground.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Coordinates;

/// Roadside units, which select and aggregate as UAVs do, and broadcast with `uav.tx_power_dbm`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RoadsideSettings {
    /// How many there are; if unset, one for each of the positions.
    #[schemars(range(min = 0, max = 10_000))]
    pub count: Option<usize>,
    /// Where they stand, as [[x, y], ...]; if unset, they are spread over the traffic.
    #[schemars(length(min = 1, max = 10_000))]
    pub positions_m: Option<Vec<Coordinates>>,
    /// The height of their antennas above the vehicles.
    #[schemars(range(min = 1, max = 200))]
    pub height_m: f64,
    /// Each covers the vehicles within this distance.
    #[schemars(range(min = 1, max = 1e7))]
    pub radius_m: f64,
}

impl Default for RoadsideSettings {
    fn default() -> Self {
        Self { count: None, positions_m: None, height_m: 25.0, radius_m: 300.0 }
    }
}

impl RoadsideSettings {
    pub fn units(&self) -> usize {
        self.count.unwrap_or(self.positions_m.as_ref().map_or(0, Vec::len))
    }
}
