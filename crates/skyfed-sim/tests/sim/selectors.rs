//! Whole runs with the selectors that follow a published rule.

use approx::assert_relative_eq;
use skyfed_core::Allocation;
use skyfed_sim::Registry;

use crate::{finish, run, simulation, simulation_with};

#[test]
fn each_learns_the_digits_and_resumes_as_if_unbroken() {
    for method in ["round-robin", "best-channel", "fedcs", "oort"] {
        let words = format!("city rounds=20 selection.method={method}");
        let mut original = simulation(&words);
        (0..12).for_each(|_| drop(original.next_round().unwrap()));
        let mut restored = simulation(&words);
        restored.restore(&original.save()).unwrap();
        let rest = finish(&mut original);
        assert_eq!(finish(&mut restored), rest, "{method}");
        assert!(rest.accuracy() > 0.6, "{method}: {}", rest.accuracy());
    }
}

#[test]
fn round_robin_gives_everyone_the_same_number_of_turns() {
    let uploads =
        run("plain rounds=10 fleet.vehicles=20 selection.count=6 selection.method=round-robin")
            .uploads;
    let turns = |name: &String| uploads.iter().filter(|upload| upload.vehicle == *name).count();
    assert_eq!(uploads.len(), 60);
    assert!(uploads.iter().all(|upload| turns(&upload.vehicle) == 3));
}

#[test]
fn a_vehicle_reports_its_loss_once_it_has_delivered() {
    let mut simulation = simulation("city rounds=15 selection.method=oort");
    let mut first_reports = 0;
    while let Some(selected) = simulation.until_schedule().unwrap() {
        for vehicle in &selected.vehicles {
            assert_eq!(vehicle.history.training.is_some(), vehicle.history.delivered > 0);
            if let (2, Some(report)) = (selected.round, vehicle.history.training) {
                // An untrained model guesses evenly among ten digits.
                assert_relative_eq!(report.rms_loss, 10f64.ln(), max_relative = 0.1);
                first_reports += 1;
            }
        }
        let flat_out = Allocation::flat_out(selected.equal_bandwidth_hz());
        let allocations = vec![flat_out; selected.vehicles.len()];
        simulation.finish_round(allocations).unwrap();
    }
    assert!(first_reports > 0);
}

#[test]
fn oort_is_refused_where_there_is_no_loss() {
    for words in ["frl", "city training.mode=curve"] {
        let built =
            simulation_with(&format!("{words} selection.method=oort"), &Registry::default());
        let message = built.err().unwrap().to_string();
        assert!(
            message.contains("selection.method") && message.contains("their loss"),
            "{message}"
        );
    }
}
