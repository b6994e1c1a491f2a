//! Partitions, local training, attacks, reputation and aggregation.

pub mod aggregation;
pub mod attack;
mod clients;
pub mod model;
pub mod partition;
mod reputation;
mod server;

pub use clients::Clients;
pub use reputation::Reputation;
pub use server::{Review, Server, Verdict};
