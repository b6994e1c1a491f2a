//! The UAV's decisions: allocation solvers, schedulers and selectors.
