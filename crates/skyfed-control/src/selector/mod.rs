//! Selectors: which vehicles in range take part in a round.

mod all;
mod random;
mod reputation;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::all::All;
pub use self::random::RandomChoice;
pub use self::reputation::ByReputation;

/// Which vehicles in range take part in a round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SelectionSettings {
    /// The selector.
    pub method: String,
    /// How many vehicles a UAV picks, if so many are in range.
    #[schemars(range(min = 1, max = 100_000))]
    pub count: usize,
}

impl Default for SelectionSettings {
    fn default() -> Self {
        Self { method: "reputation".into(), count: 8 }
    }
}
