mod aggregators;
mod buffering;
mod calibration;
mod data;
mod devices;
mod engine;
mod fleet;
mod flight;
mod frl;
mod learning;
mod measured;
mod methods;
mod resuming;
mod robust;
mod scenario;
mod screen;
mod selectors;
mod study;
mod training;
mod vision;

use std::path::Path;
use std::time::Instant;

use skyfed_io::results::{FolderKind, ResultsFolder};
use skyfed_io::run_folder::{RoundRow, Summary, UploadRow};
use skyfed_sim::engine::StopReason;
use skyfed_sim::scenario::{Loaded, load};
use skyfed_sim::{Checkpointing, Error, Inputs, Progress, Registry, Simulation, record};

/// A preset or file, then `KEY=VALUE` words.
fn loaded(words: &str) -> Result<Loaded, Error> {
    let mut words = words.split_whitespace();
    let source = Path::new(words.next().unwrap());
    load(source, &words.map(String::from).collect::<Vec<_>>(), &Registry::default())
}

fn simulation_with(words: &str, registry: &Registry) -> Result<Simulation, Error> {
    let loaded = loaded(words)?;
    let inputs = Inputs::read(&loaded.scenario, &|url| panic!("a test would download {url}"));
    let built = inputs.and_then(|inputs| Simulation::new(&loaded.scenario, &inputs, registry));
    built.map_err(|error| loaded.locate(error))
}

fn simulation(words: &str) -> Simulation {
    simulation_with(words, &Registry::default()).unwrap()
}

fn record_in(out: &Path, simulation: &mut Simulation) -> Result<Summary, Error> {
    let (registry, folder) = (Registry::default(), ResultsFolder::resume(FolderKind::Run, out)?);
    record(simulation, &registry, &folder, &Checkpointing::default(), Instant::now(), &mut |_| ())
}

fn refusal(words: &str) -> String {
    let error = simulation_with(words, &Registry::default()).err().expect(words);
    assert!(error.is_bad_input(), "{error}");
    error.to_string()
}

#[derive(Debug, PartialEq)]
struct Finished {
    rounds: Vec<RoundRow>,
    uploads: Vec<UploadRow>,
    reason: StopReason,
}

impl Finished {
    fn mean(&self, of: impl Fn(&RoundRow) -> f64) -> f64 {
        self.rounds.iter().map(of).sum::<f64>() / self.rounds.len() as f64
    }

    fn accuracy(&self) -> f64 {
        self.rounds.last().unwrap().accuracy.unwrap()
    }
}

fn finish(simulation: &mut Simulation) -> Finished {
    let (mut rounds, mut uploads) = (Vec::new(), Vec::new());
    loop {
        match simulation.next_round().unwrap() {
            Progress::Round(round, rows) => {
                rounds.push(round);
                uploads.extend(rows);
            }
            Progress::Stopped(reason) => return Finished { rounds, uploads, reason },
        }
    }
}

fn run(words: &str) -> Finished {
    finish(&mut simulation(words))
}
