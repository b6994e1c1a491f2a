//! Any error as a message and an exit status.

use std::fmt::{self, Display};

use crate::Error;
use crate::plugin::PluginError;
use crate::report::ReportError;

#[derive(Debug)]
pub struct Failure {
    pub message: String,
    /// How to resume, where that could help.
    pub advice: Option<String>,
    pub cause: Cause,
}

#[derive(Debug)]
pub enum Cause {
    BadInput,
    Interrupted,
    Plugin(PluginError),
    Other,
}

impl Failure {
    pub(super) fn other(error: impl Display) -> Self {
        Self { message: error.to_string(), advice: None, cause: Cause::Other }
    }

    /// Bad input has its own remedy, and the same command would be refused again.
    pub(super) fn resumed_by(self, command: &str) -> Self {
        let lead = match self.cause {
            Cause::BadInput => return self,
            Cause::Interrupted => "The work so far is saved. To resume:",
            _ => "What was saved is kept. Once the cause is mended, resume with:",
        };
        Self { advice: Some(format!("{lead}\n  {command}")), ..self }
    }

    pub(super) fn exit_status(&self) -> u8 {
        if matches!(self.cause, Cause::BadInput) { 2 } else { 1 }
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let prefix = if matches!(self.cause, Cause::Interrupted) { "" } else { "error: " };
        write!(out, "{prefix}{}", self.message)?;
        self.advice.iter().try_for_each(|advice| write!(out, "\n{advice}"))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let failure = Self::other(&error);
        let cause = match error {
            Error::Interrupted => Cause::Interrupted,
            Error::Plugin(error) => Cause::Plugin(error),
            _ if error.is_bad_input() => Cause::BadInput,
            _ => Cause::Other,
        };
        Self { cause, ..failure }
    }
}

impl From<ReportError> for Failure {
    fn from(error: ReportError) -> Self {
        let cause = if error.is_bad_input() { Cause::BadInput } else { Cause::Other };
        Self { cause, ..Self::other(error) }
    }
}
