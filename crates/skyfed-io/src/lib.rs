//! Readers of traces, data sets and weights, and the run folder.

pub mod data;
mod download;
mod input;
pub mod onnx;
mod output;
pub mod results;
pub mod run_folder;
pub mod scenes;
pub mod study_folder;
mod table;
mod tensors;
pub mod trace;
pub mod training_folder;
pub mod weights;

pub use input::{InputError, line_at, read_text};
pub use output::{OutputError, write_atomically};
