//! The folder that holds a run's results, written as the run goes. See `docs/run-folder.md`.

mod claim;
mod fleet;
pub(crate) mod read;
mod records;
mod sidelink;
pub(crate) mod spreadsheet;
mod trust;
pub(crate) mod write;

pub use crate::tensors::read_model;
pub use claim::claim_folder;
pub use fleet::{FleetSummary, StationRow};
pub use read::Run;
pub use records::{Map, Mechanism, RoundRow, Summary, UploadRow};
pub use sidelink::{EpisodeRow, FrlSummary, PdrRow, SidelinkSummary};
pub use trust::TrustSummary;
pub use write::RunWriter;

/// Rises when an older reader would misread a folder. New files, columns and keys leave it as it is.
pub const FORMAT_VERSION: u32 = 1;

const FORMAT_FILE: &str = "format.json";
pub(crate) const SCENARIO_FILE: &str = "scenario.toml";
const DATA_FILE: &str = "data.json";
const MAP_FILE: &str = "map.json";
pub(crate) const ROUNDS_FILE: &str = "rounds.csv";
const UPLOADS_FILE: &str = "uploads.csv";
const STATIONS_FILE: &str = "stations.csv";
pub(crate) const SUMMARY_FILE: &str = "summary.json";
const EPISODES_FILE: &str = "episodes.csv";
const PDR_FILE: &str = "pdr.csv";
const MODEL_FILE: &str = "model.safetensors";
