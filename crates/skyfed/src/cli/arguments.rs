//! The command line.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::run_folder::SCENARIO_FILE;
use crate::scenario::{self, Loaded};
use crate::study::Design;
use crate::{Error, Registry};
use clap::{Args, Parser, Subcommand, ValueEnum};

use super::files::{CalibrateArguments, InspectArguments};

pub const DEFAULT_PRESET: &str = "city";

/// Simulates and optimises federated learning between vehicles and UAVs.
#[derive(Parser)]
#[command(
    name = "skyfed",
    version,
    after_help = "Exit status: 0 done, 2 bad input, 1 anything else."
)]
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
    /// Train a scheduler by reinforcement learning, and score it against the others
    Train {
        #[command(flatten)]
        training: TrainArguments,
        #[command(flatten)]
        output: OutputArguments,
    },
    /// Run scenarios by settings by seeds, and compare them with intervals
    Compare {
        #[command(flatten)]
        study: StudyArguments,
        #[command(flatten)]
        output: OutputArguments,
    },
    /// Show what is read from a trace, a radio log, buildings or a data set, and what is left out
    Inspect(InspectArguments),
    /// Fit the channel to a drive or flight log
    Calibrate(CalibrateArguments),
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
    /// Redraw the report of a run, a training or a comparison
    Report {
        /// The folder of results
        folder: PathBuf,
    },
    /// Print the JSON Schema of scenario files
    Schema,
}

#[derive(Args)]
pub struct ScenarioArguments {
    /// A TOML file, or a preset: city, baseline, plain, vecn, frl or highway [default: city, or the
    /// scenario that is resumed]
    pub scenario: Option<PathBuf>,
    #[command(flatten)]
    pub overrides: Overrides,
}

impl ScenarioArguments {
    pub fn load(&self, resumed: Option<&Path>, registry: &Registry) -> Result<Loaded, Error> {
        scenario::load(&self.source(resumed), &self.overrides.assignments(), registry)
    }

    fn source(&self, resumed: Option<&Path>) -> PathBuf {
        let saved = resumed.map(|folder| folder.join(SCENARIO_FILE)).filter(|file| file.exists());
        self.scenario.clone().or(saved).unwrap_or_else(|| DEFAULT_PRESET.into())
    }
}

#[derive(Args)]
pub struct Overrides {
    /// Change a setting, such as scheduler.method=full; `skyfed init` lists them all
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Short for --set seed=N
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

impl Overrides {
    fn assignments(&self) -> Vec<String> {
        self.set.iter().cloned().chain(self.seed.map(|seed| format!("seed={seed}"))).collect()
    }
}

#[derive(Args)]
pub struct TrainArguments {
    #[command(flatten)]
    pub scenario: ScenarioArguments,
    /// apddpg (the default), ddpg, td3 or a3c; short for --set agent.name=NAME
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,
    /// The rounds to train on; short for --set agent.steps=N
    #[arg(long, value_name = "N")]
    pub steps: Option<String>,
}

impl TrainArguments {
    pub fn load(&self, resumed: Option<&Path>, registry: &Registry) -> Result<Loaded, Error> {
        let mut assignments = self.scenario.overrides.assignments();
        assignments.extend(self.agent.iter().map(|name| format!("agent.name={name}")));
        assignments.extend(self.steps.iter().map(|steps| format!("agent.steps={steps}")));
        scenario::load(&self.scenario.source(resumed), &assignments, registry)
    }
}

#[derive(Args)]
pub struct StudyArguments {
    /// TOML files or presets
    #[arg(default_value = DEFAULT_PRESET, value_name = "SCENARIO")]
    pub scenarios: Vec<PathBuf>,
    /// Try each value of a setting, such as scheduler.method=full,nominal; repeat it for a grid
    #[arg(long, value_name = "KEY=a,b")]
    pub vary: Vec<String>,
    /// The arm that differences are taken from, by its name or a part of it [default: the first]
    #[arg(long, value_name = "NAME")]
    pub baseline: Option<String>,
    /// How many seeds every arm meets, from the scenario's seed or --seed on
    #[arg(long, value_name = "N", default_value_t = 5)]
    pub seeds: u32,
    /// From 0 to 1 [default: stop.accuracy, or 95% of the baseline's mean final accuracy]
    #[arg(long, value_name = "A")]
    pub target_accuracy: Option<f64>,
    /// Where the cells run; ray needs the Python package and a running cluster
    #[arg(long, value_enum, default_value_t = Engine::Local)]
    pub engine: Engine,
    #[command(flatten)]
    pub overrides: Overrides,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Engine {
    Local,
    Ray,
}

impl StudyArguments {
    pub fn design(&self) -> Design {
        Design {
            scenarios: self.scenarios.clone(),
            vary: self.vary.clone(),
            set: self.overrides.assignments(),
            seeds: self.seeds,
            baseline: self.baseline.clone(),
            target_accuracy: self.target_accuracy,
        }
    }
}

#[derive(Args)]
pub struct OutputArguments {
    /// A new or empty folder for the results [default: runs/NAME-N]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Continue the work in --out from its last checkpoint, or extend it with more rounds or steps
    #[arg(long, requires = "out")]
    pub resume: bool,
    /// The time between checkpoints; 0 saves after every round [default: 1, or more if saving is slow]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    pub checkpoint_every: Option<Duration>,
    /// Print the summary alone, as JSON
    #[arg(long)]
    pub json: bool,
}

impl OutputArguments {
    pub fn resumed(&self) -> Option<&Path> {
        self.out.as_deref().filter(|_| self.resume)
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
    duration.ok_or("give a number of seconds, 0 or more")
}
