//! Figures and HTML from a run folder.

pub mod figure;
pub mod numbers;
mod run;

pub use run::write_run_report;
use skyfed_io::{InputError, OutputError};

#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Output(#[from] OutputError),
}

impl ReportError {
    /// Whether the run folder is at fault, and not the place that the report is written to.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Input(_))
    }
}
