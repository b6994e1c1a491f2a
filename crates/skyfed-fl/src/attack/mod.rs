//! What dishonest vehicles do.

mod label_flip;
mod sign_flip;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::label_flip::LabelFlip;
pub use self::sign_flip::SignFlip;

/// What dishonest vehicles do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AttackSettings {
    /// The attack.
    pub kind: String,
    /// The share of the fleet that attacks, fixed for the whole run.
    #[schemars(range(min = 0, max = 1))]
    pub fraction: f64,
}

impl Default for AttackSettings {
    fn default() -> Self {
        Self { kind: "none".into(), fraction: 0.3 }
    }
}
