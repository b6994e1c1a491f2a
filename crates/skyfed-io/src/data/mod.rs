//! Data sets: the embedded digits, the published ones, and the user's own. See `docs/data.md`.

mod cifar;
mod digits;
mod idx;
mod images;
mod jpeg;
mod kitti;
mod legend;
mod own;
mod scale;
mod sources;
mod split;

pub use cifar::load_cifar10;
pub use digits::digits;
pub use kitti::load_kitti;
pub use legend::{Legend, Owners};
pub use own::{FileOptions, load_files, some_of};
pub use scale::Scale;
pub use sources::{IdxSet, load_idx};
