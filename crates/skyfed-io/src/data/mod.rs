//! Data sets: the embedded digits, Fashion-MNIST and MNIST.

mod digits;
mod download;
mod idx;
mod sources;

pub use digits::digits;
pub use sources::{IdxSet, load_idx};
