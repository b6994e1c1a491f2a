use std::fmt::Write;

use approx::assert_relative_eq;
use skyfed_core::plugin::{Plugin, PluginError, Scheduler, Selector};
use skyfed_core::{Allocation, Observation, VehicleId};
use skyfed_sim::Registry;
use skyfed_sim::engine::StopReason;

use crate::{finish, run, simulation, simulation_with};

/// Rounds that cost little to compute, for tests of the radio side.
pub const QUICK: &str =
    "baseline evaluation.every=1000 data.samples_per_vehicle=4 fleet.cycles_per_flop=50";

/// Writes a trace of parked vehicles, each listed at its whole seconds from 0 to 9.
fn with_trace(folder: &tempfile::TempDir, vehicles: &[(&str, f64, &[u32])]) -> String {
    let mut xml = String::from("<fcd-export>");
    for time in 0..10 {
        write!(xml, r#"<timestep time="{time}">"#).unwrap();
        for (id, x_m, _) in vehicles.iter().filter(|(.., times)| times.contains(&time)) {
            write!(xml, r#"<vehicle id="{id}" x="{x_m:.2}" y="1000.00"/>"#).unwrap();
        }
        xml += "</timestep>";
    }
    let path = folder.path().join("fcd.xml");
    std::fs::write(&path, xml + "</fcd-export>").unwrap();
    format!("{QUICK} channel.blockage=none channel.fading=none mobility.trace={}", path.display())
}

#[test]
fn rounds_add_up_from_their_uploads() {
    let run = run(&format!(
        "{QUICK} scheduler.method=random scheduler.deadline_s=2 channel.antenna_gain_db=-6 fleet.cpu_hz=[1e9,1e9] \
         fleet.tx_power_dbm=[20,20] cost.energy_weight=0.3 channel.downlink=ideal"
    ));
    // The digits' MLP takes 2 x 55,210 weights, less biases, forward, and twice that backward,
    // less the first layer's input gradient.
    let cycles = 2.0 * 4.0 * 50.0 * (6.0 * 54_800.0 - 2.0 * 12_800.0);
    let (mut clock_s, mut lossy_rounds) = (0.0, 0);
    for (round, uploads) in run.rounds.iter().zip(run.uploads.chunk_by(|a, b| a.round == b.round)) {
        let lost = uploads.iter().filter(|upload| upload.outcome != "delivered").count();
        for upload in uploads.iter().filter(|upload| upload.outcome == "delivered") {
            let hz = 1e9 * upload.cpu_share;
            let energy_j = 1e-27 * hz * hz * cycles + 0.1 * upload.power_share * upload.upload_s;
            assert_relative_eq!(upload.compute_s, cycles / hz, max_relative = 1e-9);
            assert_relative_eq!(upload.energy_j, energy_j, max_relative = 1e-9);
            let radio_j = 0.1 * upload.power_share * upload.upload_s;
            assert_relative_eq!(upload.upload_j, radio_j, max_relative = 1e-9);
            assert_eq!(upload.bits, 32.0 * 55_210.0);
        }
        let slowest_s = uploads.iter().map(|u| u.compute_s + u.upload_s).fold(0.0, f64::max);
        let latency_s = if lost > 0 { 2.0 } else { slowest_s };
        let energy_j: f64 = uploads.iter().map(|upload| upload.energy_j).sum();
        let charge = 0.3 * (1e-9 * cycles + 0.1 * 2.0) + 0.1 * 2.0;
        let cost = 0.3 * energy_j + 0.1 * latency_s + lost as f64 * charge;
        clock_s += latency_s;
        lossy_rounds += usize::from(lost > 0);
        assert_relative_eq!(round.resource_cost, cost, max_relative = 1e-9);
        assert_relative_eq!(round.time_s, clock_s, max_relative = 1e-9);
        assert_relative_eq!(round.uav_energy_j, 168.49 * latency_s, max_relative = 1e-9);
    }
    assert!((10..90).contains(&lossy_rounds), "{lossy_rounds}");
}

#[test]
fn with_constant_gains_hindsight_is_a_lower_bound_that_perfect_estimates_reach() {
    for split in ["equal", "joint"] {
        let block =
            format!("{QUICK} channel.fading=block scheduler.bandwidth_split={split} rounds=60");
        for method in ["full", "equalise", "random", "nominal"] {
            for round in run(&format!("{block} scheduler.method={method}")).rounds {
                assert!(
                    round.resource_cost >= round.hindsight_cost.unwrap() * (1.0 - 1e-9),
                    "{round:?}"
                );
            }
        }
        let parked = run(&format!("{block} scheduler.method=nominal mobility.speed_kmh=0"));
        for round in parked.rounds {
            assert_relative_eq!(
                round.resource_cost,
                round.hindsight_cost.unwrap(),
                max_relative = 1e-7
            );
        }
    }
}

#[test]
fn schedulers_meet_the_same_round() {
    let first = |method| run(&format!("{QUICK} rounds=1 scheduler.method={method}"));
    let (full, random) = (first("full"), first("random"));
    assert_eq!(full.rounds[0].hindsight_cost, random.rounds[0].hindsight_cost);
    assert_ne!(full.rounds[0].resource_cost, random.rounds[0].resource_cost);
}

#[test]
fn an_absent_vehicle_is_never_selected_and_a_leaver_loses_its_upload() {
    let folder = tempfile::tempdir().unwrap();
    let vehicles: [(_, _, &[u32]); 3] =
        [("A", 1000.0, &[0, 1, 2]), ("B", 1010.0, &[2, 3, 4, 5]), ("C", 1020.0, &[0, 1, 4, 5])];
    let run = run(&format!("{} scheduler.deadline_s=0.4", with_trace(&folder, &vehicles)));
    assert_eq!(run.reason, StopReason::TraceEnded);
    for upload in &run.uploads {
        let round = &run.rounds[upload.round as usize - 1];
        let start_s = round.time_s - round.latency_s + 1e-9;
        let end_s = start_s + upload.download_s + upload.compute_s + upload.upload_s - 2e-9;
        let spells: &[(f64, f64)] = match upload.vehicle.as_str() {
            "A" => &[(0.0, 2.0)],
            "B" => &[(2.0, 5.0)],
            _ => &[(0.0, 1.0), (4.0, 5.0)],
        };
        assert!(spells.iter().any(|&(from, to)| from <= start_s && end_s <= to), "{upload:?}");
    }
    let last_of_a = run.uploads.iter().rfind(|upload| upload.vehicle == "A").unwrap();
    assert!(last_of_a.outcome == "left-coverage" && last_of_a.energy_j > 0.0, "{last_of_a:?}");
}

#[test]
fn with_nobody_in_range_time_passes_and_no_round_is_counted() {
    let folder = tempfile::tempdir().unwrap();
    let vehicles: [(_, _, &[u32]); 2] =
        [("far", 9000.0, &[0, 1, 2]), ("near", 1000.0, &[6, 7, 8, 9])];
    let run = run(&with_trace(&folder, &vehicles));
    let first = &run.rounds[0];
    assert_eq!((first.round, first.delivered), (1, 1));
    assert_relative_eq!(first.time_s - first.latency_s, 6.0, max_relative = 1e-12);
    assert!(first.uav_energy_j > 168.49 * first.time_s);
}

#[test]
fn a_narrow_cell_is_put_over_a_junction() {
    let uav = simulation(&format!("{QUICK} uav.radius_m=100")).map().uavs[0];
    assert_eq!((uav.position.x_m, uav.position.y_m), (433.0, 250.0));
}

#[test]
fn a_vehicle_whose_budget_is_spent_takes_no_further_part() {
    let run = run(&format!("{QUICK} fleet.vehicles=5 uav.radius_m=1e4 fleet.energy_budget_j=3"));
    assert_eq!(run.reason, StopReason::NoVehicles);
    for vehicle in ["0", "1", "2", "3", "4"] {
        let own = run.uploads.iter().filter(|upload| upload.vehicle == vehicle);
        let spent: Vec<f64> = own.map(|upload| upload.energy_j).collect();
        let (last, before) = (spent[spent.len() - 1], spent[..spent.len() - 1].iter().sum::<f64>());
        assert!(before < 3.0 && before + last >= 3.0, "{spent:?}");
    }
}

#[test]
fn a_run_stops_by_time_or_accuracy() {
    let timed = run(&format!("{QUICK} stop.time_s=20"));
    let [.., before, last] = &timed.rounds[..] else { panic!("too few rounds") };
    assert!(timed.reason == StopReason::Time && before.time_s < 20.0 && last.time_s >= 20.0);
    assert!(last.accuracy.is_some());

    let trained = run("baseline stop.accuracy=0.6");
    let reached = trained.rounds.iter().filter(|round| round.accuracy.unwrap() >= 0.6).count();
    assert!(trained.reason == StopReason::Accuracy && reached == 1 && trained.accuracy() >= 0.6);
}

#[test]
fn a_restored_run_goes_on_as_if_unbroken() {
    let words = "city rounds=20 attack.kind=label-flip";
    let mut original = simulation(words);
    (0..12).for_each(|_| drop(original.next_round().unwrap()));
    let mut restored = simulation(words);
    restored.restore(&original.save()).unwrap();
    assert_eq!(finish(&mut restored), finish(&mut original));
    assert_eq!(restored.weights(), original.weights());
    assert!(restored.restore(&original.save()[..1000]).is_err());
}

struct Fixed<T>(Vec<T>);

impl<T: Send> Plugin for Fixed<T> {}

impl Selector for Fixed<u32> {
    fn select(&mut self, _: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        Ok(self.0.iter().copied().map(VehicleId).collect())
    }
}

impl Scheduler for Fixed<Allocation> {
    fn schedule(&mut self, _: &Observation) -> Result<Vec<Allocation>, PluginError> {
        Ok(self.0.clone())
    }
}

#[test]
fn a_plugin_cannot_break_the_rules() {
    let fair = Allocation::flat_out(5e6);
    let cases = [
        (vec![0, 40], vec![fair; 2], "equal", "not in range"),
        (vec![1, 1], vec![fair; 2], "equal", "twice"),
        (vec![], vec![], "equal", "no vehicle"),
        (vec![0, 1], vec![fair], "equal", "1 allocations for 2"),
        (vec![0, 1], vec![fair, Allocation { cpu_share: 1.1, ..fair }], "equal", "0 to 1"),
        (vec![0, 1], vec![fair, Allocation { power_share: f64::NAN, ..fair }], "equal", "0 to 1"),
        (vec![0, 1], vec![Allocation::flat_out(6e6), Allocation::flat_out(1e6)], "equal", "up to"),
        (vec![0, 1], vec![Allocation::flat_out(6e6), fair], "joint", "gave out"),
    ];
    for (picks, allocations, split, cause) in cases {
        let mut registry = Registry::default();
        registry.selectors.add("random", move |_| Ok(Box::new(Fixed(picks.clone()))));
        registry.schedulers.add("full", move |_| Ok(Box::new(Fixed(allocations.clone()))));
        let words = format!("plain scheduler.bandwidth_split={split}");
        let error = simulation_with(&words, &registry).unwrap().next_round().unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
