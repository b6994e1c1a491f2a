//! The folder that holds a study: a run folder for each cell, and tables. See `docs/compare.md`.

mod cell;
mod records;
mod tables;

use std::path::Path;

pub use cell::{CellFiles, FinishedCell, cell_folder, holds_only_others, pack_cell, store_cell};
pub use records::{
    Along, ArmName, ArmResult, CellResult, Comparison, CurvePoint, Estimate, FailedCell, Metric,
    MetricResult, Target, TargetRule,
};
pub use tables::{TableWriter, Tables};

use crate::results::FolderKind;

const RESULTS_FILE: &str = "results.csv";
const COMPARISON_CSV_FILE: &str = "comparison.csv";
pub(crate) const COMPARISON_JSON_FILE: &str = "comparison.json";
const CURVES_FILE: &str = "curves.csv";

/// Whether a study was started in this folder.
pub fn is_study(folder: &Path) -> bool {
    FolderKind::of(folder) == Some(FolderKind::Study)
}
