use serde_json::{Value, json};

use crate::{Ran, skyfed};

fn solve(text: &str) -> Ran {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("problem.json"), text).unwrap();
    skyfed(home.path(), "solve problem.json")
}

fn problem() -> Value {
    let vehicle = |cycles: f64| {
        json!({"cycles": cycles, "bits": 1, "max_cpu_hz": 2e9, "max_power_w": 0.1,
               "capacitance": 1e-27, "gain_db": -80})
    };
    json!({"bandwidth_hz": 1e7, "noise_dbm_per_hz": -174, "energy_weight": 1, "latency_weight": 2.25,
           "deadline_s": 10, "vehicles": [vehicle(5e8), vehicle(1e9)]})
}

/// With no upload to speak of, the cost is `1.125 / T² + 2.25 T`, least at 1 s.
#[test]
fn solves_a_problem_with_a_closed_form() {
    for document in [problem(), json!({"problem": problem(), "cost": 0})] {
        let solution = solve(&document.to_string()).json();
        let expected = [
            ("/cost", 3.375),
            ("/energy_j", 1.125),
            ("/latency_s", 1.0),
            ("/vehicles/0/cpu_share", 0.25),
            ("/vehicles/1/cpu_share", 0.5),
            ("/vehicles/1/bandwidth_hz", 5e6),
        ];
        for (pointer, expected) in expected {
            let value = solution.pointer(pointer).unwrap().as_f64().unwrap();
            assert!((value / expected - 1.0).abs() < 1e-6, "{pointer}: {value}");
        }
    }
}

#[test]
fn a_bad_problem_is_refused_with_its_place() {
    let cases = [
        (
            "/deadline_s",
            json!(0.3),
            "problem.json: vehicles[1]: this vehicle (counting from 0) cannot",
        ),
        ("/vehicles/1/gain_db", json!(80), "vehicles[1].gain_db: 80 is out of range"),
        ("/vehicles/0", json!({"cycles": 1}), "vehicles[0].bits: it is missing"),
        ("/vehicles", json!([]), "vehicles: the list has a length of 0"),
    ];
    for (pointer, value, cause) in cases {
        let mut problem = problem();
        *problem.pointer_mut(pointer).unwrap() = value;
        solve(&problem.to_string()).assert_refused(cause);
    }
    solve("{\n\"deadline_s\": 1,\n}").assert_refused("problem.json:3");
}
