//! Prints what a trained policy sees and decides in each round, as JSON lines: the input and the
//! expected output of its ONNX file. The arguments are a scenario and `KEY=VALUE` settings.

use serde_json::json;
use skyfed::control::scheduler::policy::features;
use skyfed::plugin::{PluginError, Scheduler};
use skyfed::training::load_policy;
use skyfed::{Inputs, Registry, Simulation, scenario};

fn main() -> Result<(), PluginError> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let (source, settings) = words.split_first().ok_or("give a scenario")?;
    let registry = Registry::default();
    let scenario = scenario::load(source.as_ref(), settings, &registry)?.scenario;
    let inputs = Inputs::read(&scenario, &|url| eprintln!("downloading {url}"))?;
    let mut simulation = Simulation::new(&scenario, &inputs, &registry)?;
    let mut policy = load_policy(&scenario.briefing())?;
    while let Some(selected) = simulation.until_schedule()? {
        let allocations = policy.schedule(selected)?;
        let vehicles: Vec<_> = selected.vehicles.iter().map(|v| features(selected, v)).collect();
        let shares: Vec<_> = allocations.iter().map(|a| [a.cpu_share, a.power_share]).collect();
        println!("{}", json!({ "vehicles": vehicles, "shares": shares }));
        simulation.finish_round(allocations)?;
    }
    Ok(())
}
