//! The agents, through the public interface.

mod actor;
mod faults;
mod learning;
mod mechanisms;
mod schedules;
mod tasks;
