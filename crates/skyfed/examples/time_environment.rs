//! Prints the rounds a second of the allocation environment alone, resets included, on one thread.
//! The arguments are a scenario and `KEY=VALUE` settings. The benchmarks use it.

use std::time::Instant;

use skyfed::plugin::PluginError;
use skyfed::rl::{Ending, Environment, Transition};
use skyfed::training::Session;
use skyfed::{Inputs, Registry, Seed, scenario};

const SECONDS: f64 = 2.0;

fn main() -> Result<(), PluginError> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let (source, settings) = words.split_first().ok_or("give a scenario")?;
    let registry = Registry::default();
    let scenario = scenario::load(source.as_ref(), settings, &registry)?.scenario;
    let inputs = Inputs::read(&scenario, &|url| eprintln!("downloading {url}"))?;
    let mut environment = Session::new(&scenario, &inputs, &registry)?.environment();

    let actions = vec![0.6; 2 * scenario.largest_cohort().min(1000)];
    let (mut next, mut rounds, started) = (Transition::default(), 0u64, Instant::now());
    while started.elapsed().as_secs_f64() < SECONDS {
        environment.reset(Seed::new(rounds), &mut next.observation)?;
        next.ending = Ending::None;
        while next.ending == Ending::None {
            environment.step(&actions, &mut next)?;
            rounds += 1;
        }
    }
    println!("{}", rounds as f64 / started.elapsed().as_secs_f64());
    Ok(())
}
