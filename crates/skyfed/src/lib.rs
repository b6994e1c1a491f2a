//! A simulator and optimiser for federated learning between vehicles and UAVs.
//!
//! ```
//! use skyfed::{Inputs, Progress, Registry, Scenario, Simulation};
//!
//! let mut scenario = Scenario { rounds: 3, ..Scenario::default() };
//! scenario.scheduler.method = "equalise".into();
//! let inputs = Inputs::read(&scenario, &|url| eprintln!("downloading {url}"))?;
//! let mut simulation = Simulation::new(&scenario, &inputs, &Registry::default())?;
//! while let Progress::Round(round, _uploads) = simulation.next_round()? {
//!     println!("round {} cost {}", round.round, round.resource_cost);
//! }
//! # Ok::<(), skyfed::Error>(())
//! ```
//!
//! [`record`] runs a simulation into a run folder, and [`report`] draws one.

pub mod cli;

pub use skyfed_control as control;
pub use skyfed_core::*;
pub use skyfed_fl as fl;
pub use skyfed_io::run_folder;
pub use skyfed_io::study_folder;
pub use skyfed_io::training_folder;
pub use skyfed_io::{findings, results, weights};
pub use skyfed_nn as nn;
pub use skyfed_report as report;
pub use skyfed_rl as rl;
pub use skyfed_sim::scenario::{self, Scenario};
pub use skyfed_sim::study;
pub use skyfed_sim::{
    Briefing, Catalogue, Checkpointing, Curves, Error, Event, FileKind, Findings, Finished, Inputs,
    Progress, Registry, Simulation, Workshop, calibrate, engine, inspect, record, solve_file,
};
pub use skyfed_sim::{NEEDS_PYTHON, caught, frl, solve_document, testbed, training};
