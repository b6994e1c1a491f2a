//! Units, random streams, what a UAV may observe and decide, and the plug-in traits.

mod dataset;
mod error;
mod geometry;
pub mod lattice;
mod measured;
mod observation;
mod physics;
pub mod placement;
pub mod plugin;
mod random;
pub mod reading;
pub mod state;
mod tensor;
mod trace;
mod units;

pub use dataset::{Dataset, Samples, Shape};
pub use error::SettingError;
pub use geometry::{Bounds, Point, Velocity};
pub use measured::{Building, Signal};
pub use observation::{
    Allocation, BandwidthSplit, Candidate, ChannelEstimate, Effort, History, Observation,
    RoundTerms, TrainingReport, Trim, Uav, UavId, VehicleId,
};
pub use physics::{CostWeights, Device, Task, gain_for_rate, shannon_rate_bps};
pub use random::{Seed, Stream};
pub use tensor::Tensor;
pub use trace::{Fix, Trace, Track};
pub use units::{Db, Dbm};
