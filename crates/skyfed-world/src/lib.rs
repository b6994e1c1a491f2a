//! Roads, vehicles, UAVs, the channel and energy.

pub mod traffic;
