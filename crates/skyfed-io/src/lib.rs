//! Readers of traces and data sets, and the run folder.

pub mod data;
mod input;
mod output;
pub mod run_folder;
pub mod trace;

pub use input::{InputError, read_text};
pub use output::{OutputError, write_atomically};
