//! Measures the `robust` scheduler's promise, its cost beside the other schedulers, and its speed.
//!
//! `robust_promise promise|cost|time [SCENARIO...]`, where a scenario is a preset and `KEY=VALUE`
//! words in one argument. With no scenario it prints that table of docs/robust.md.

use std::path::Path;
use std::time::Instant;

use skyfed::control::scheduler::{Equalise, Full, Nominal, Robust};
use skyfed::plugin::{PluginError, Scheduler};
use skyfed::{Allocation, Inputs, Observation, Registry, Scenario, Simulation, scenario};

/// The scheduler was developed on other seeds.
const FIRST_SEED: u64 = 1000;
const SEEDS: u64 = 20;
/// Student's t for a 95% interval over so many seeds.
const STUDENT_T: f64 = 2.093;
const ROUNDS: u32 = 400;

const WEAK: &str = "city channel.carrier_hz=5.9e9 channel.antenna_gain_db=0";
/// Training is dear and time is free, so vehicles train until the bound stops them.
const TIGHT: &str = "fleet.cycles_per_flop=100 cost.latency_weight=0";

/// Calls `visit` with each round's question. The run goes on with the allocations that it returns.
fn each_round(
    words: &str,
    seed: u64,
    mut visit: impl FnMut(
        &mut Simulation,
        &mut Robust,
        &Observation,
    ) -> Result<Vec<Allocation>, PluginError>,
) -> Result<(), PluginError> {
    let (preset, settings) = words.split_once(' ').unwrap_or((words, ""));
    let settings = format!("training.mode=curve rounds={ROUNDS} seed={seed} {settings}");
    let settings: Vec<String> = settings.split_whitespace().map(String::from).collect();
    let registry = Registry::default();
    let scenario = scenario::load(Path::new(preset), &settings, &registry)?.scenario;
    let inputs = Inputs::read(&scenario, &|url| eprintln!("downloading {url}"))?;
    let mut simulation = Simulation::new(&scenario, &inputs, &registry)?;
    let Scenario { channel, mobility, uav, scheduler, .. } = &scenario;
    let mut robust =
        Robust::new(channel, mobility, uav.tx_power_dbm.watts(), scheduler.miss_probability);
    while let Some(selected) = simulation.until_schedule()?.cloned() {
        let allocations = visit(&mut simulation, &mut robust, &selected)?;
        simulation.finish_round(allocations)?;
    }
    Ok(())
}

#[derive(Default)]
struct Tally {
    uploads: f64,
    lost: f64,
    forecast: f64,
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [lost, forecast] = [self.lost, self.forecast].map(|sum| sum / self.uploads);
        match self.uploads {
            0.0 => write!(f, "0 | –"),
            uploads => write!(f, "{uploads} | {lost:.4} ({forecast:.4})"),
        }
    }
}

fn promise(words: &str) -> Result<String, PluginError> {
    let [mut promised, mut bound, mut at_risk] = <[Tally; 3]>::default();
    for seed in FIRST_SEED..FIRST_SEED + SEEDS {
        each_round(words, seed, |simulation, robust, selected| {
            let plan = robust.plan(selected);
            let allocations: Vec<_> = plan.iter().map(|promise| promise.allocation).collect();
            let delivered: Vec<_> = simulation.try_out(&allocations)?.delivered().collect();
            for (promise, vehicle) in plan.iter().zip(&selected.vehicles) {
                let all = if promise.allocation.at_risk { &mut at_risk } else { &mut promised };
                for tally in [Some(all), promise.binds.then_some(&mut bound)].into_iter().flatten()
                {
                    tally.uploads += 1.0;
                    tally.lost += f64::from(!delivered.contains(&vehicle.id));
                    tally.forecast += promise.loss_probability;
                }
            }
            Ok(allocations)
        })?;
    }
    Ok(format!("{promised} | {bound} | {at_risk}"))
}

fn cost(words: &str) -> Result<String, PluginError> {
    let mut seeds = Vec::new();
    for seed in FIRST_SEED..FIRST_SEED + SEEDS {
        let (mut sums, mut rounds) = ([0.0; 4], 0.0);
        each_round(words, seed, |simulation, robust, selected| {
            let schedulers: [&mut dyn Scheduler; 4] =
                [robust, &mut Nominal, &mut Equalise, &mut Full];
            let mut allocations = Vec::new();
            for (sum, scheduler) in sums.iter_mut().zip(schedulers) {
                allocations = scheduler.schedule(selected)?;
                *sum += simulation.try_out(&allocations)?.resource_cost();
            }
            rounds += 1.0;
            Ok(allocations)
        })?;
        seeds.push(sums.map(|sum| sum / rounds));
    }
    let mean = |of: &dyn Fn(&[f64; 4]) -> f64| seeds.iter().map(of).sum::<f64>() / SEEDS as f64;
    let excesses = [1, 2, 3].map(|other| {
        let excess = mean(&|costs| costs[other] - costs[0]);
        let variance = mean(&|costs| (costs[other] - costs[0] - excess).powi(2));
        format!("{excess:+.4} ± {:.4}", STUDENT_T * (variance / (SEEDS - 1) as f64).sqrt())
    });
    Ok(format!("{:.4} | {}", mean(&|costs| costs[0]), excesses.join(" | ")))
}

fn time(words: &str) -> Result<String, PluginError> {
    let mut times_ms = Vec::new();
    each_round(words, FIRST_SEED, |_, robust, selected| {
        let started = Instant::now();
        let allocations = robust.schedule(selected);
        times_ms.push(1e3 * started.elapsed().as_secs_f64());
        allocations
    })?;
    Ok(format!("{:.2}", times_ms.iter().sum::<f64>() / times_ms.len() as f64))
}

fn main() -> Result<(), PluginError> {
    type Measure = fn(&str) -> Result<String, PluginError>;
    let mut arguments = std::env::args().skip(1);
    let list = |scenarios: &[&str]| scenarios.iter().map(ToString::to_string).collect();
    let (measure, columns, usual): (Measure, &str, Vec<String>) = match arguments.next().as_deref()
    {
        Some("promise") => {
            let scenarios = [
                "city channel.fading=block".into(),
                "city".into(),
                format!("{WEAK} {TIGHT} channel.fading=block"),
                format!("{WEAK} {TIGHT} channel.antenna_gain_db=-4"),
            ];
            let bounded = |words: &String| {
                [0.01, 0.05, 0.1].map(|bound| format!("{words} scheduler.miss_probability={bound}"))
            };
            let usual = scenarios.iter().flat_map(bounded).collect();
            (promise, "Not at risk | Lost (forecast) | Bound binds | Lost | At risk | Lost", usual)
        }
        Some("cost") => {
            let usual = list(&["city", WEAK, "city channel.fading=block", "vecn"]);
            (cost, "robust | nominal − robust | equalise − robust | full − robust", usual)
        }
        Some("time") => {
            let usual = list(&[
                "city",
                "city channel.fading=block",
                "city scheduler.bandwidth_split=joint",
                "city fleet.vehicles=400 mobility.density_per_m=0.05 selection.count=64 \
                 channel.bandwidth_hz=8e7 data.samples_per_vehicle=36",
                "vecn",
            ]);
            (time, "ms a round", usual)
        }
        _ => return Err("give promise, cost or time, and then any scenarios".into()),
    };
    let given: Vec<String> = arguments.collect();
    println!("| Scenario | {columns} |");
    for words in if given.is_empty() { usual } else { given } {
        println!("| {words} | {} |", measure(&words)?);
    }
    Ok(())
}
