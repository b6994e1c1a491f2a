//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use skyfed::scenario::{self, Loaded};
use skyfed::{Error, Registry};

/// Simulates and optimises federated learning between vehicles and UAVs.
#[derive(Parser)]
#[command(version, after_help = "Exit status: 0 done, 2 bad input, 1 anything else.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Threads to use; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a scenario, and write its results and report
    Run {
        #[command(flatten)]
        scenario: ScenarioArguments,
        #[command(flatten)]
        output: OutputArguments,
    },
    /// Print a scenario with every setting explained, to save and edit
    Init {
        #[command(flatten)]
        scenario: ScenarioArguments,
    },
    /// Print the optimal allocation for one problem, as JSON
    Solve {
        /// The problem, as JSON
        file: PathBuf,
        /// Changes nothing: the answer is always JSON
        #[arg(long, hide = true)]
        json: bool,
    },
    /// Redraw the report of a run folder
    Report {
        /// The run folder
        folder: PathBuf,
    },
    /// Print the JSON Schema of scenario files
    Schema,
}

#[derive(Args)]
pub struct ScenarioArguments {
    /// A TOML file, or a preset: city, baseline or plain
    #[arg(default_value = "city")]
    pub scenario: PathBuf,
    /// Change a setting, such as scheduler.method=full; `skyfed init` lists them all
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Short for --set seed=N
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

impl ScenarioArguments {
    pub fn load(&self, registry: &Registry) -> Result<Loaded, Error> {
        let seed = self.seed.map(|seed| format!("seed={seed}"));
        let overrides: Vec<String> = self.set.iter().cloned().chain(seed).collect();
        scenario::load(&self.scenario, &overrides, registry)
    }
}

#[derive(Args)]
pub struct OutputArguments {
    /// A new or empty folder for the results [default: runs/NAME-N]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print the summary alone, as JSON
    #[arg(long)]
    pub json: bool,
}
