//! Figures and HTML from a folder of results.

mod accuracy;
mod calibration;
pub mod figure;
mod inspection;
pub mod numbers;
mod page;
mod run;
mod study;
mod table;
mod training;

use std::path::{Path, PathBuf};

pub use calibration::{CHANNEL_FILE, calibration_in_words, write_calibration_report};
pub use inspection::{inspection_in_words, write_inspection_report};
pub use run::{mean_in_words, sidelink_in_words, trust_in_words, write_run_report};
use skyfed_io::study_folder::is_study;
use skyfed_io::training_folder::Training;
use skyfed_io::{InputError, OutputError};
pub use study::{study_in_words, write_study_report};
pub use training::{training_in_words, write_training_report};

const FROM_A_CURVE: &str = "Accuracy was read off a fitted learning curve, with no real training.";

/// Draws the report of whatever kind of results the folder holds, and returns the page's path.
pub fn write_report(folder: &Path) -> Result<PathBuf, ReportError> {
    if is_study(folder) {
        write_study_report(folder)
    } else if Training::is_in(folder) {
        write_training_report(folder)
    } else {
        write_run_report(folder)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Output(#[from] OutputError),
}

impl ReportError {
    /// Whether the folder is at fault, and not the place that the report is written to.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Input(_))
    }
}
