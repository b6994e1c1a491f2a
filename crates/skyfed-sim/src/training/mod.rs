//! Training a scheduler by reinforcement learning, and scoring it against the others.

mod environment;
mod games;
mod onnx;
mod policy_file;
mod recording;
mod reward;
mod sample;
mod scoring;
mod selection;
mod session;
mod settings;

pub use environment::{AllocationEnvironment, Episodes};
pub use games::{Figures, Games, Table};
pub use policy_file::load_policy;
pub(crate) use policy_file::policy_path;
pub use session::Session;
pub use settings::{Credit, Network, PolicySettings, Reward};
