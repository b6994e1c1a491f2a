//! Partitions, local training, attacks, reputation and aggregation.

pub mod aggregation;
pub mod attack;
mod clients;
mod curve;
pub mod model;
pub mod partition;
mod reputation;
mod server;

pub use clients::Clients;
pub use curve::LearningCurve;
pub use reputation::{Reputation, ReputationSettings};
pub use server::{Review, Server, Verdict};
