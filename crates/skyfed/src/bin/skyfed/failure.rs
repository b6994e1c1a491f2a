//! Any error as a message and an exit status.

use std::fmt::{self, Display};
use std::process::ExitCode;

use skyfed::Error;
use skyfed::report::ReportError;

pub struct Failure {
    message: String,
    cause: Cause,
}

enum Cause {
    BadInput,
    Interrupted,
    Other,
}

impl Failure {
    pub fn other(error: impl Display) -> Self {
        Self { message: error.to_string(), cause: Cause::Other }
    }

    /// Bad input has its own remedy, and the same command would be refused again.
    pub fn resumed_by(self, command: &str) -> Self {
        let advice = match self.cause {
            Cause::BadInput => return self,
            Cause::Interrupted => "The work so far is saved. To resume:",
            Cause::Other => "What was saved is kept. Once the cause is mended, resume with:",
        };
        Self { message: format!("{}\n{advice}\n  {command}", self.message), ..self }
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(if matches!(self.cause, Cause::BadInput) { 2 } else { 1 })
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let prefix = if matches!(self.cause, Cause::Interrupted) { "" } else { "error: " };
        write!(out, "{prefix}{}", self.message)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let cause = match error {
            Error::Interrupted => Cause::Interrupted,
            _ if error.is_bad_input() => Cause::BadInput,
            _ => Cause::Other,
        };
        Self { cause, ..Self::other(error) }
    }
}

impl From<ReportError> for Failure {
    fn from(error: ReportError) -> Self {
        let cause = if error.is_bad_input() { Cause::BadInput } else { Cause::Other };
        Self { cause, ..Self::other(error) }
    }
}
