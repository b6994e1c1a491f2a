//! Roads, vehicles, UAVs, the channel and energy.

pub mod channel;
mod fleet;
mod play;
pub mod queue;
pub mod sidelink;
pub mod traffic;
mod uav;
mod world;

pub use fleet::FleetSettings;
pub use play::{Outcome, Played, RoundStart};
pub use uav::{UavSettings, propulsion_power_w};
pub use world::{Sighting, World};
