//! Training a scheduler by reinforcement learning, and scoring it against the others.

mod environment;
mod onnx;
mod policy_file;
mod recording;
mod reward;
mod scoring;
mod session;
mod settings;

pub use environment::{AllocationEnvironment, Episodes};
pub use policy_file::load_policy;
pub(crate) use policy_file::policy_path;
pub use session::Session;
pub use settings::{Credit, Network, PolicySettings, Reward};
