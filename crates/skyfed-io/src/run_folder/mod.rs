//! The folder that holds a run's results, written as the run goes. See `docs/run-folder.md`.

mod fleet;
pub(crate) mod read;
pub(crate) mod records;
mod sidelink;
pub(crate) mod spreadsheet;
mod trust;
pub(crate) mod write;

pub use crate::tensors::read_model;
pub use fleet::{FleetSummary, StationRow};
pub use read::{Run, read_summary};
pub use records::{Map, Mechanism, RoundRow, Summary, UploadRow};
pub use sidelink::{EpisodeRow, FrlSummary, PdrRow, SidelinkSummary};
pub use trust::TrustSummary;
pub use write::RunWriter;

/// Rises when an older reader would misread a folder. New files, columns and keys leave it as it is.
pub const FORMAT_VERSION: u32 = 1;

pub(crate) const FORMAT_FILE: &str = "format.json";
pub const SCENARIO_FILE: &str = "scenario.toml";
const DATA_FILE: &str = "data.json";
const MAP_FILE: &str = "map.json";
pub const ROUNDS_FILE: &str = "rounds.csv";
const UPLOADS_FILE: &str = "uploads.csv";
const STATIONS_FILE: &str = "stations.csv";
pub(crate) const SUMMARY_FILE: &str = "summary.json";
const EPISODES_FILE: &str = "episodes.csv";
const METRICS_FILE: &str = "metrics.csv";
const PDR_FILE: &str = "pdr.csv";
const MODEL_FILE: &str = "model.safetensors";
