//! What a data set's numbers stand for.

use serde::Serialize;

use super::Scale;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Legend {
    /// The name of each label, from 0.
    pub classes: Vec<String>,
    pub owners: Option<Owners>,
    /// The columns that a table's features came from.
    pub features: Vec<String>,
    /// How values became bytes: one scale for each feature, one for all pixels, or none.
    pub scales: Vec<Scale>,
    /// What the reader decided or left out, for the user to check.
    pub notes: Vec<String>,
}

/// Who holds the training samples. Each holds at least one.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Owners {
    pub names: Vec<String>,
    /// For each training sample, a place in `names`.
    #[serde(skip)]
    pub of_rows: Vec<u32>,
}

impl Legend {
    pub fn of_classes<Name: ToString>(names: impl IntoIterator<Item = Name>) -> Self {
        Self {
            classes: names.into_iter().map(|name| name.to_string()).collect(),
            ..Self::default()
        }
    }
}
