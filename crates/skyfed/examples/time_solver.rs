//! Times the allocation solver on problems from stdin, one JSON object a line. The benchmarks use it.

use std::error::Error;
use std::time::Instant;

use serde_json::json;
use skyfed::control::allocation::{Problem, solve};

fn main() -> Result<(), Box<dyn Error>> {
    for line in std::io::stdin().lines() {
        let problem: Problem = serde_json::from_str(&line?)?;
        let started = Instant::now();
        let solution = solve(&problem.terms(), &problem.jobs()?);
        let ms = 1e3 * started.elapsed().as_secs_f64();
        println!(
            "{}",
            json!({ "ms": ms, "cost": solution.map_err(skyfed::SettingError::from)?.cost })
        );
    }
    Ok(())
}
