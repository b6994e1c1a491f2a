//! The agents, through the public interface.

mod actor;
mod allocations;
#[path = "../../../skyfed-nn/tests/counting/mod.rs"]
mod counting;
mod dqn;
mod faults;
mod learning;
mod mechanisms;
mod q_learner;
mod saving;
mod schedules;
mod tasks;
