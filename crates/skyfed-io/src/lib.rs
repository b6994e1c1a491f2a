//! Readers of traces and data sets, and the run folder.

pub mod data;
mod input;
pub mod onnx;
mod output;
pub mod run_folder;
pub mod scenes;
pub mod study_folder;
mod table;
mod tensors;
pub mod trace;
pub mod training_folder;

pub use input::{InputError, line_at, read_text};
pub use output::{OutputError, write_atomically};
