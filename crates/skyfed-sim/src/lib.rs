//! Scenarios, the round engine and whole runs.

mod calibration;
mod checkpointing;
pub mod engine;
mod error;
mod fingerprint;
pub mod frl;
mod inputs;
mod inspection;
mod learning;
mod problem_file;
mod recording;
mod registry;
pub mod scenario;
mod setup;
mod simulation;
mod statistics;
pub mod study;
pub mod training;

pub use calibration::calibrate;
pub use checkpointing::{Checkpointing, Event};
pub use error::{Error, caught};
pub use inputs::Inputs;
pub use inspection::{FileKind, inspect};
pub use learning::{Curves, testbed};
pub use problem_file::{solve_document, solve_file};
pub use recording::record;
pub use registry::{Briefing, Catalogue, NEEDS_PYTHON, Registry, Workshop};
pub use simulation::{Findings, Finished, Progress, Simulation};
