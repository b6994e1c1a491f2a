//! Roads, vehicles, UAVs, the channel and energy.

mod air;
mod backhaul;
mod battery;
pub mod channel;
mod circuit;
mod fleet;
mod flight;
mod play;
pub mod queue;
mod relay;
mod roadside;
pub mod sidelink;
mod siting;
pub mod traffic;
mod uav;
mod world;

pub use air::{Air, Sender};
pub use backhaul::BackhaulSettings;
pub use battery::Battery;
pub use circuit::Circuit;
pub use fleet::{DeviceSettings, FleetSettings};
pub use play::{Handover, Outcome, Played, Relayed, RoundStart};
pub use relay::RelaySettings;
pub use roadside::RoadsideSettings;
pub use uav::{Coordinates, UavSettings, hovering_power_w, propulsion_power_w};
pub use world::{World, WorldSettings};
