//! Partitions, local training, attacks, compression, reputation and aggregation.

pub mod aggregation;
pub mod attack;
mod clients;
pub mod compression;
mod controls;
mod curve;
mod defence;
mod federation;
pub mod model;
pub mod partition;
pub mod reputation;
mod screen;
mod server;

pub use clients::Clients;
pub use curve::LearningCurve;
pub use federation::Federation;
pub use reputation::ReputationSettings;
pub use server::{Equipment, Review, Senders, Verdict};
