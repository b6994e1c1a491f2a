//! The UAV's decisions: allocation solvers, schedulers, selectors and placements.

pub mod allocation;
pub mod placement;
mod root;
pub mod scheduler;
pub mod selector;
