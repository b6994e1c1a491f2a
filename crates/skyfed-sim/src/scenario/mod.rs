//! Every setting of a run: its types, and how it is read, checked and written.

mod idle;
mod load;
mod render;
pub(crate) mod schema;
mod settings;

pub use load::{Loaded, PRESETS, load};
pub(crate) use load::{PATH_KEYS, pointer};
pub use render::{Comments, to_markdown, to_toml};
pub use schema::scenario_schema;
pub use settings::{
    CostSettings, DataSet, DataSettings, EvaluationSettings, Kind, Scenario, StopSettings,
    TaskSettings,
};
