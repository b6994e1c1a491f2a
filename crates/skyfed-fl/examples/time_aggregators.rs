//! Times the aggregators that Flower also has: `time_aggregators UPDATES PARAMETERS`.
//!
//! Prints, for each, its best time of 20 calls (or as many as start in 1.5 s) and the length of its result, as JSON.

use std::time::Instant;

use rayon::prelude::*;
use serde_json::{Map, json};
use skyfed_core::VehicleId;
use skyfed_core::plugin::{Aggregator, PluginError, Update};
use skyfed_fl::aggregation::{AggregationSettings, FedAvg, Krum, Median, MultiKrum, TrimmedMean};
use skyfed_nn::vector::norm;

/// The same hashed values as in `benchmarks/peers/aggregate.py`.
fn update(id: u32, parameters: u32) -> Update {
    let value = |index: u32| {
        let hash = (id * parameters + index).wrapping_mul(2_654_435_761);
        let hash = (hash ^ (hash >> 15)).wrapping_mul(2_654_435_761);
        ((hash >> 8) as f32 / 16_777_216.0 - 0.5) * (1.0 + id as f32 / 64.0)
    };
    let delta = (0..parameters).map(value).collect();
    Update { vehicle: VehicleId(id), weight: f64::from(100 + id), delta }
}

fn main() -> Result<(), PluginError> {
    let sizes: Vec<u32> = std::env::args().skip(1).map(|n| n.parse()).collect::<Result<_, _>>()?;
    let [count, parameters] = sizes[..] else {
        return Err("give the number of updates and the number of parameters".into());
    };
    let updates: Vec<_> = (0..count).into_par_iter().map(|id| update(id, parameters)).collect();
    let settings = AggregationSettings::default();
    let rules: [(&str, Box<dyn Aggregator>); 5] = [
        ("fedavg", Box::new(FedAvg)),
        ("krum", Box::new(Krum::new(&settings))),
        ("multi-krum", Box::new(MultiKrum::new(&settings))),
        ("median", Box::new(Median)),
        ("trimmed-mean", Box::new(TrimmedMean::new(&settings))),
    ];
    let (mut model, mut results) = (vec![0.0; parameters as usize], Map::new());
    for (name, mut rule) in rules {
        let (first, mut best_s) = (Instant::now(), f64::INFINITY);
        for _ in (0..20).take_while(|_| first.elapsed().as_secs_f64() < 1.5) {
            model.fill(0.0);
            let started = Instant::now();
            rule.aggregate(&mut model, &updates)?;
            best_s = best_s.min(started.elapsed().as_secs_f64());
        }
        results.insert(name.into(), json!({ "ms": 1e3 * best_s, "length": norm(&model) }));
    }
    println!("{}", json!(results));
    Ok(())
}
