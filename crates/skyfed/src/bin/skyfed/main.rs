//! The `skyfed` command.

mod arguments;
mod compare;
mod failure;
mod files;
mod resumable;
mod run;
mod terminal;
mod train;

use std::process::ExitCode;

use clap::Parser;
use skyfed::scenario::{self, Comments};
use skyfed::{Registry, report};

use crate::arguments::{Arguments, Command};
use crate::failure::Failure;
use crate::terminal::{log, print, print_json};

fn main() -> ExitCode {
    let Arguments { command, threads } = Arguments::parse();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from)).build();
    match pool.map_err(Failure::other).and_then(|pool| pool.install(|| execute(command))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            log(&failure);
            failure.exit_code()
        }
    }
}

fn execute(command: Command) -> Result<(), Failure> {
    let registry = Registry::default();
    match command {
        Command::Run { scenario, output } => run::run(&scenario, &output, &registry),
        Command::Compare { study, output } => compare::compare(&study, &output, &registry),
        Command::Train { training, output } => train::train(&training, &output, &registry),
        Command::Init { scenario } => {
            let scenario = scenario.load(None, &registry)?.scenario;
            print(scenario::to_toml(&scenario, &registry, Comments::With).trim_end())
        }
        Command::Inspect(arguments) => files::inspect(&arguments, &registry),
        Command::Calibrate(arguments) => files::calibrate(&arguments, &registry),
        Command::Solve { file, .. } => print_json(&skyfed::solve_file(&file)?),
        Command::Report { folder } => print(report::write_report(&folder)?.display()),
        Command::Schema => print_json(&scenario::scenario_schema(&registry)),
    }
}
