//! The `[signal]` section of a scenario.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::Dbm;
use skyfed_core::reading::{Columns, Entry, Role, TimeFormat};

/// Measured signal: a log to replay, and how `calibrate`, `inspect` and a replay read a log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SignalSettings {
    /// A radio log, or a folder of them, whose signal replaces path loss, blockage and shadowing.
    pub replay: Option<PathBuf>,
    /// The name or number of each column that does not have a usual name.
    #[schemars(schema_with = "Role::signal_schema")]
    pub columns: Columns,
    /// What its times are, where the log does not show it.
    pub time_format: TimeFormat,
    /// Keeps only the samples of this cell.
    pub cell: Option<Entry>,
    /// The power that the logged signal was sent with: for RSRP, that of one resource element.
    #[schemars(range(min = -60, max = 90))]
    pub tx_power_dbm: Option<Dbm>,
    /// The other end of the logged link: [x, y], or [longitude, latitude].
    #[schemars(inner(range(min = -1e8, max = 1e8)))]
    pub station: Option<[f64; 2]>,
    /// Its height, from the same level as the log's altitudes.
    #[schemars(range(min = -1000, max = 1e5))]
    pub station_height_m: Option<f64>,
    /// The receiver's height, where the log has no altitudes.
    #[schemars(range(min = -1000, max = 1e5))]
    pub altitude_m: f64,
}

impl Default for SignalSettings {
    fn default() -> Self {
        Self {
            replay: None,
            columns: Columns::new(),
            time_format: TimeFormat::Auto,
            cell: None,
            tx_power_dbm: None,
            station: None,
            station_height_m: None,
            altitude_m: 1.5,
        }
    }
}
