//! The error for settings that are each in range but cannot work together.

/// Names the scenario key to change, why, and how.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{key}: {cause}; {remedy}")]
pub struct SettingError {
    pub key: String,
    pub cause: String,
    pub remedy: String,
}

impl SettingError {
    pub fn new(key: &str, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { key: key.to_owned(), cause: cause.into(), remedy: remedy.into() }
    }
}
