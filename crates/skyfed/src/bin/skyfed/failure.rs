//! Any error as a message and an exit status.

use std::fmt::Display;
use std::process::ExitCode;

use skyfed::report::ReportError;

pub struct Failure {
    pub message: String,
    bad_input: bool,
}

impl Failure {
    pub fn other(error: impl Display) -> Self {
        Self { message: error.to_string(), bad_input: false }
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(if self.bad_input { 2 } else { 1 })
    }
}

impl From<skyfed::Error> for Failure {
    fn from(error: skyfed::Error) -> Self {
        Self { bad_input: error.is_bad_input(), ..Self::other(error) }
    }
}

impl From<ReportError> for Failure {
    fn from(error: ReportError) -> Self {
        Self { bad_input: error.is_bad_input(), ..Self::other(error) }
    }
}
