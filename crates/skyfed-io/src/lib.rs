//! Readers of traces and data sets, and the run folder.

pub mod data;
mod input;
pub mod run_folder;
pub mod trace;

pub use input::InputError;
