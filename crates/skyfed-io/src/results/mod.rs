//! What all folders of results share: the lock, the files that grow, and the checkpoint.
//! See `docs/checkpoints.md`.

mod checkpoint;
mod folder;
mod journal;
mod outset;
mod rows;

pub use checkpoint::Checkpoint;
pub use folder::{FolderKind, ResultsFolder, empty_folder};
pub use journal::Journal;
pub use outset::Outset;
