use std::panic::{AssertUnwindSafe, catch_unwind};

use skyfed_core::SettingError;
use skyfed_core::plugin::PluginError;
use skyfed_core::state::StateError;
use skyfed_io::{InputError, OutputError};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting that must change; `place` is the file and line or the flag that gave it.
    #[error("{}{error}", place.as_ref().map_or(String::new(), |place| format!("{place}: ")))]
    Setting { place: Option<String>, error: SettingError },
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Output(#[from] OutputError),
    #[error(transparent)]
    State(#[from] StateError),
    #[error("{0}")]
    Plugin(PluginError),
    /// A plug-in gave the engine an answer that the rules do not allow.
    #[error("round {round}: {cause}")]
    Answer { round: u32, cause: String },
    /// The caller asked for a stop, and the work so far is saved.
    #[error("stopped on request")]
    Interrupted,
}

impl Error {
    /// Whether the user can mend it by changing a setting or an input file.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Setting { .. } | Self::Input(_) | Self::State(_))
    }
}

/// Turns a panic, or a plug-in's [`abandon`](skyfed_core::plugin::abandon), into an error.
pub fn caught<Done>(work: impl FnOnce() -> Done) -> Result<Done, Error> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| match panic.downcast::<PluginError>() {
        Ok(abandoned) => Error::from(*abandoned),
        Err(panic) => {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let message = formatted.or(panic.downcast_ref::<&str>().copied());
            Error::Plugin(format!("panicked: {}", message.unwrap_or("no message")).into())
        }
    })
}

impl From<SettingError> for Error {
    fn from(error: SettingError) -> Self {
        Self::Setting { place: None, error }
    }
}

/// A plug-in that fails with one of skyfed's own errors keeps that error's kind.
impl From<PluginError> for Error {
    fn from(error: PluginError) -> Self {
        (error.downcast::<Self>().map(|own| *own))
            .or_else(|error| error.downcast::<SettingError>().map(|setting| Self::from(*setting)))
            .or_else(|error| error.downcast::<InputError>().map(|input| Self::from(*input)))
            .unwrap_or_else(Self::Plugin)
    }
}
