//! The `skyfed` command, for any program that wants it with plug-ins of its own.

mod arguments;
mod compare;
mod failure;
mod files;
mod resumable;
mod run;
mod terminal;
mod train;

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Parser;
use serde::Serialize;

use self::arguments::{Arguments, Command};
pub use self::failure::{Cause, Failure};
use crate::scenario::{self, Comments};
use crate::study::Cluster;
use crate::{Registry, caught, report};

/// What a command runs with.
#[derive(Default)]
pub struct Host<'a> {
    pub registry: Registry,
    /// For `compare --engine ray`.
    pub cluster: Option<&'a dyn Cluster>,
    pub guest: Option<&'a dyn Guest>,
}

/// A program that calls a command as a function, and so keeps the terminal and the signals.
pub trait Guest: Sync {
    /// See [`crate::Checkpointing::stop`].
    fn stop(&self) -> Arc<AtomicBool>;

    fn hear(&self, said: Said, text: &str);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Said {
    /// The path of the results.
    Folder,
    Output,
    Log,
    Warning,
}

impl Host<'_> {
    /// Runs a command line, whose first word is the program, and returns the exit status.
    pub fn command(&self, words: impl IntoIterator<Item = OsString>) -> u8 {
        let arguments = Arguments::parse_from(words);
        self.in_pool(arguments)
            .inspect_err(|failure| self.log(failure))
            .map_or_else(|failure| failure.exit_status(), |()| 0)
    }

    /// The same, but every failure is left to the caller.
    pub fn call(&self, words: impl IntoIterator<Item = OsString>) -> Result<(), Failure> {
        self.in_pool(Arguments::try_parse_from(words).map_err(|error| {
            let text = error.to_string();
            let first_line = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
            Failure { cause: Cause::BadInput, ..Failure::other(first_line) }
        })?)
    }

    fn in_pool(&self, Arguments { command, threads }: Arguments) -> Result<(), Failure> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from));
        pool.build().map_err(Failure::other)?.install(|| caught(|| self.execute(command))?)
    }

    fn execute(&self, command: Command) -> Result<(), Failure> {
        let registry = &self.registry;
        match command {
            Command::Run { scenario, output } => run::run(&scenario, &output, self),
            Command::Compare { study, output } => compare::compare(&study, &output, self),
            Command::Train { training, output } => train::train(&training, &output, self),
            Command::Init { scenario } => {
                let scenario = scenario.load(None, registry)?.scenario;
                self.print(scenario::to_toml(&scenario, registry, Comments::With).trim_end())
            }
            Command::Inspect(arguments) => files::inspect(&arguments, self),
            Command::Calibrate(arguments) => files::calibrate(&arguments, self),
            Command::Solve { file, .. } => self.print_json(&crate::solve_file(&file)?),
            Command::Report { folder } => self.print(report::write_report(&folder)?.display()),
            Command::Schema => self.print_json(&scenario::scenario_schema(registry)),
        }
    }
}
