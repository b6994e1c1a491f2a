//! The agents, through the public interface.

mod actor;
mod allocations;
#[path = "../../../skyfed-nn/tests/counting/mod.rs"]
mod counting;
mod faults;
mod learning;
mod mechanisms;
mod schedules;
mod tasks;
