//! Readers of traces, radio logs, buildings, data sets and weights, and the run folder.

mod account;
pub mod buildings;
pub mod data;
pub mod devices;
mod download;
mod earth;
pub mod findings;
mod input;
mod limits;
mod log;
pub mod onnx;
mod output;
pub mod radio_log;
pub mod results;
pub mod run_folder;
pub mod scenes;
pub mod study_folder;
mod table;
mod tensors;
pub mod trace;
pub mod training_folder;
pub mod weights;
mod xml;

pub use account::Account;
pub use earth::Plane;
pub use input::{InputError, line_at, read_text, stem};
pub use limits::memory_bytes;
pub use output::{OutputError, write_atomically};
