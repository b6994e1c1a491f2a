//! The `[mobility]` section of a scenario.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::reading::{Columns, Entry, Role, TimeFormat, Unit};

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
    /// SUMO FCD, ns-2 movements, or a table or folder of positions; it replaces generated traffic.
    pub trace: Option<PathBuf>,
    /// For tables: the name or number of each column without a usual name, or "none".
    #[schemars(schema_with = "Role::trace_schema")]
    pub columns: Columns,
    /// For tables: what the times are, where the file does not show it.
    pub time_format: TimeFormat,
    /// For tables whose times are numbers of frames.
    #[schemars(range(min = 1e-3, max = 1e6))]
    pub frames_per_s: Option<f64>,
    /// What the trace's x and y are in; if unset, the file's values and header decide.
    pub coordinates: Option<Unit>,
    /// Keeps the trace from one time to another on its own clock: seconds, or dates in quotes.
    pub window: Option<[Entry; 2]>,
    /// Keeps [least x, least y, most x, most y] of the trace, in its own metres or degrees.
    #[schemars(inner(range(min = -1e8, max = 1e8)))]
    pub area: Option<[f64; 4]>,
    /// A vehicle is absent between positions farther apart in time; if unset, its usual step decides.
    #[schemars(range(min = 1e-3, max = 1e9))]
    pub max_gap_s: Option<f64>,
    /// A SUMO polygon file, whose buildings then decide a UAV's line of sight.
    pub buildings: Option<PathBuf>,
    /// The height of a building that gives none.
    #[schemars(range(min = 1, max = 1000))]
    pub building_height_m: f64,
}

impl Default for MobilitySettings {
    fn default() -> Self {
        Self {
            roads: Roads::Grid,
            speed_kmh: 50.0,
            density_per_m: 0.005,
            trace: None,
            columns: Columns::new(),
            time_format: TimeFormat::Auto,
            frames_per_s: None,
            coordinates: None,
            window: None,
            area: None,
            max_gap_s: None,
            buildings: None,
            building_height_m: 12.0,
        }
    }
}
