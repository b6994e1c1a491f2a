//! The UAV's decisions: allocation solvers, schedulers and selectors.

pub mod allocation;
mod root;
pub mod scheduler;
pub mod selector;
