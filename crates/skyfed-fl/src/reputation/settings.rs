use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    Mean,
    Printed,
}

/// How UAVs rate vehicles.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReputationSettings {
    /// A mean of scores from 0 to 1, or the sums and the top-k choice that the VECN paper prints.
    pub form: Form,
    /// γ: what is kept of a record for each sure score, or as printed for each round.
    #[schemars(range(min = 0, max = 1))]
    pub decay: f64,
    /// With several UAVs: whether each also goes by what the others report.
    pub indirect: bool,
    /// η: what is kept of a report for each round of its age, or as printed of the run's.
    #[schemars(range(min = 0, max = 1))]
    pub report_decay: f64,
}

impl Default for ReputationSettings {
    fn default() -> Self {
        Self { form: Form::Mean, decay: 0.8, indirect: true, report_decay: 0.995 }
    }
}
