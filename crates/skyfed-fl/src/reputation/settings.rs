use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How UAVs rate vehicles.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReputationSettings {
    /// Whether a UAV also goes by what the others report.
    pub indirect: bool,
}
