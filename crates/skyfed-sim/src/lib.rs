//! Scenarios, the round engine and whole runs.

mod checkpointing;
pub mod engine;
mod error;
mod fingerprint;
pub mod frl;
mod inputs;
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

pub use checkpointing::{Checkpointing, Event};
pub use error::Error;
pub use inputs::Inputs;
pub use learning::Curves;
pub use problem_file::solve_file;
pub use recording::record;
pub use registry::{Briefing, Catalogue, Registry, Workshop};
pub use simulation::{Findings, Finished, Progress, Simulation};
