//! Several stations: association, merging, hand-overs, interference and relays.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::{Arc, Mutex};

use approx::assert_relative_eq;
use skyfed_control::scheduler::Full;
use skyfed_core::plugin::{Plugin, PluginError, Scheduler};
use skyfed_core::{Allocation, Observation, Seed, Task};
use skyfed_sim::engine::{Engine, Rules, Step, Workload};
use skyfed_sim::scenario::Scenario;
use skyfed_sim::training::Episodes;
use skyfed_sim::{Inputs, Registry};
use skyfed_world::traffic::Traffic;
use skyfed_world::{Battery, World, WorldSettings};

use crate::engine::QUICK;
use crate::{finish, loaded, run, simulation, simulation_with};

const MODEL_BITS: f64 = 32.0 * 55_210.0;
/// Everything at once, in cells that vehicles often leave.
const BUSY: &str = "uav.count=4 roadside.count=1 uav.radius_m=330 mobility.speed_kmh=100 \
    uav.speed_kmh=20 uav.battery_wh=1 uav.replacement_s=3 channel.spectrum=shared relay.enabled=true \
    aggregation.merge_every=3 selection.count=3";

/// Vehicles on the x axis for 20 s, each from a place and at a speed, on a clear channel.
fn on_a_road(folder: &tempfile::TempDir, vehicles: &[(f64, f64)]) -> String {
    let mut xml = String::from("<fcd-export>");
    for time in 0..=20 {
        write!(xml, r#"<timestep time="{time}">"#).unwrap();
        for (id, (x_m, speed_mps)) in vehicles.iter().enumerate() {
            let x_m = x_m + speed_mps * f64::from(time);
            write!(xml, r#"<vehicle id="v{id}" x="{x_m:.2}" y="1000.00"/>"#).unwrap();
        }
        xml += "</timestep>";
    }
    let path = folder.path().join("fcd.xml");
    std::fs::write(&path, xml + "</fcd-export>").unwrap();
    format!(
        "{QUICK} channel.blockage=none channel.fading=none channel.shadowing_db=0 uav.count=2 \
         uav.positions_m=[[1000,1000],[1990,1000]] mobility.trace={}",
        path.display()
    )
}

#[test]
fn a_round_adds_up_over_the_stations_and_merges_cost_the_backhaul() {
    let run = run(&format!(
        "{QUICK} rounds=7 uav.count=3 roadside.count=1 aggregation.merge_every=3 \
         backhaul.rate_bps=1e7 backhaul.power_w=4 channel.downlink=ideal uav.radius_m=2000 \
         roadside.radius_m=2000 selection.count=2"
    ));
    for (round, uploads) in run.rounds.iter().zip(run.uploads.chunk_by(|a, b| a.round == b.round)) {
        let merge_s = if [3, 6, 7].contains(&round.round) { 2.0 * MODEL_BITS / 1e7 } else { 0.0 };
        let slowest_s = uploads.iter().map(|u| u.compute_s + u.upload_s).fold(0.0, f64::max);
        let energy_j: f64 = uploads.iter().map(|upload| upload.energy_j).sum();
        assert_eq!((round.in_range, round.selected, round.delivered), (40, 8, 8));
        assert_relative_eq!(round.latency_s, slowest_s + merge_s, max_relative = 1e-9);
        assert_relative_eq!(round.backhaul_energy_j, 4.0 * 4.0 * merge_s, max_relative = 1e-9);
        let stations_j = 3.0 * 168.49 * round.latency_s + round.backhaul_energy_j;
        assert_relative_eq!(round.uav_energy_j, stations_j, max_relative = 1e-9);
        let cost = 0.1 * (energy_j + round.latency_s);
        assert_relative_eq!(round.resource_cost, cost, max_relative = 1e-9);
        assert_relative_eq!(uploads.iter().map(|u| u.bandwidth_hz).sum::<f64>(), 10e6);
    }
}

#[test]
fn a_vehicle_has_one_station_in_a_round_and_crosses_between_them() {
    for seed in 0..3 {
        let run = run(&format!("{QUICK} uav.count=4 selection.method=all rounds=40 seed={seed}"));
        let turns: BTreeSet<_> = run.uploads.iter().map(|u| (u.round, &u.vehicle)).collect();
        assert_eq!((turns.len(), run.uploads.len()), (40 * 40, 40 * 40));
        let crossings = |vehicle: u32| {
            let own = run.uploads.iter().filter(|upload| upload.vehicle == vehicle.to_string());
            own.map(|upload| upload.uav).collect::<Vec<_>>().chunk_by(|a, b| a == b).count() as u32
                - 1
        };
        let handovers: u32 = run.rounds.iter().map(|round| round.handovers).sum();
        assert_eq!((0..40).map(crossings).sum::<u32>(), handovers);
        assert!(handovers > 10, "{handovers}");
    }
}

#[test]
fn an_update_is_delivered_after_a_hand_over_and_an_empty_station_sits_out() {
    let folder = tempfile::tempdir().unwrap();
    // It is nearer the first UAV until 1495 m, which covers it until 1500 m.
    let road = on_a_road(&folder, &[(1494.0, 20.0)]);
    let run = run(&format!("{road} rounds=2 fleet.cpu_hz=[2e8,2e8] channel.downlink=ideal"));
    let ([crossing, after], round) = ([&run.uploads[0], &run.uploads[1]], &run.rounds[0]);
    assert_eq!((crossing.uav, crossing.via_uav, crossing.accepted), (0, Some(1), true));
    assert_eq!((after.uav, after.via_uav, run.rounds[1].handovers), (1, None, 1));
    // It changed station as it trained, so only the backhaul held it up.
    let backhaul_s = MODEL_BITS / 1e8;
    assert_relative_eq!(crossing.handover_s, backhaul_s, max_relative = 1e-9);
    let own_s = crossing.compute_s + crossing.upload_s;
    assert_relative_eq!(round.latency_s, own_s + 3.0 * backhaul_s, max_relative = 1e-9);
    assert_relative_eq!(round.backhaul_energy_j, 2.0 * 5.0 * 3.0 * backhaul_s, max_relative = 1e-9);
    let stations_j = 2.0 * 168.49 * round.latency_s + round.backhaul_energy_j;
    assert_relative_eq!(round.uav_energy_j, stations_j, max_relative = 1e-9);
}

/// Plays flat out, and keeps what it was shown.
struct Witness(Arc<Mutex<Vec<Observation>>>);

impl Plugin for Witness {}

impl Scheduler for Witness {
    fn schedule(&mut self, selected: &Observation) -> Result<Vec<Allocation>, PluginError> {
        self.0.lock().unwrap().push(selected.clone());
        Full.schedule(selected)
    }
}

#[test]
fn schedulers_are_told_the_interference_that_full_power_brings() {
    let (folder, seen) = (tempfile::tempdir().unwrap(), Arc::new(Mutex::new(Vec::new())));
    let road = on_a_road(&folder, &[(1200.0, 0.0), (1700.0, 0.0)]);
    let (mut registry, shown) = (Registry::default(), Arc::clone(&seen));
    registry.schedulers.add("full", move |_| Ok(Box::new(Witness(Arc::clone(&shown)))));
    let words = format!("{road} rounds=1 channel.spectrum=shared");
    let played = finish(&mut simulation_with(&words, &registry).unwrap());
    let seen = seen.lock().unwrap();
    assert_eq!(seen.len(), 2);
    for (Observation { terms, vehicles, .. }, upload) in seen.iter().zip(&played.uploads) {
        let signal_w = vehicles[0].device.max_power_w * vehicles[0].estimate.gain;
        let sinr = signal_w / (terms.noise_w_per_hz * 10e6);
        assert!(sinr < 30.0, "{sinr}");
        assert_relative_eq!(
            upload.upload_s,
            MODEL_BITS / (10e6 * (1.0 + sinr).log2()),
            max_relative = 1e-9
        );
        assert_relative_eq!(upload.download_s, vehicles[0].download_s, max_relative = 1e-9);
    }
}

#[test]
fn robust_keeps_its_promise_under_interference_and_at_the_roadside() {
    for stations in [
        "uav.count=4 channel.spectrum=shared",
        "uav.count=0 roadside.count=4 channel.antenna_gain_db=-10",
    ] {
        let run = run(&format!("{QUICK} rounds=60 scheduler.method=robust {stations}"));
        let promised: Vec<_> = run.uploads.iter().filter(|upload| !upload.at_risk).collect();
        let lost = promised.iter().filter(|upload| upload.outcome != "delivered").count();
        let at_risk = run.uploads.len() - promised.len();
        assert!(promised.len() > 500 && at_risk > 50, "{stations}: {at_risk} at risk");
        assert!(
            lost as f64 <= 0.05 * promised.len() as f64,
            "{stations}: {lost}/{}",
            promised.len()
        );
    }
}

#[test]
fn the_fleets_hindsight_ignores_the_scheduler_and_bounds_the_cost_on_a_split_band() {
    let first = |method| run(&format!("{QUICK} {BUSY} rounds=1 scheduler.method={method}"));
    assert_eq!(first("full").rounds[0].hindsight_cost, first("random").rounds[0].hindsight_cost);

    let parked = format!("{QUICK} uav.count=4 channel.fading=block mobility.speed_kmh=0 rounds=20");
    // Each station paces its vehicles as if it alone held the round up, which costs a little.
    for round in run(&format!("{parked} scheduler.method=nominal")).rounds {
        let excess = round.resource_cost / round.hindsight_cost.unwrap();
        assert!((1.0..1.5).contains(&excess), "{round:?}");
    }
    for round in run(&format!("{parked} cost.energy_weight=0")).rounds {
        if round.delivered == round.selected {
            assert_relative_eq!(
                round.resource_cost,
                round.hindsight_cost.unwrap(),
                max_relative = 1e-6
            );
        }
    }
}

#[test]
fn a_relay_was_not_selected_serves_one_upload_and_pays_for_it() {
    let run = run(&format!(
        "{QUICK} rounds=30 relay.enabled=true channel.nlos_loss_db=40 mobility.density_per_m=0.02"
    ));
    let mut relayed = 0;
    for (round, uploads) in run.rounds.iter().zip(run.uploads.chunk_by(|a, b| a.round == b.round)) {
        let mut busy: BTreeSet<_> = uploads.iter().map(|upload| &upload.vehicle).collect();
        for upload in uploads {
            assert_eq!(upload.relay.is_some(), upload.relay_energy_j > 0.0, "{upload:?}");
            assert!(upload.relay.as_ref().is_none_or(|relay| busy.insert(relay)));
        }
        relayed += busy.len() - uploads.len();
        let energy_j: f64 = uploads.iter().map(|upload| upload.energy_j).sum();
        assert_relative_eq!(round.vehicle_energy_j, energy_j, max_relative = 1e-12);
    }
    assert!(relayed > 10, "{relayed}");
}

#[test]
fn a_learning_curve_moves_once_a_round_however_many_stations_there_are() {
    let mut curve = simulation("baseline training.mode=curve rounds=10 uav.count=2");
    let real = run("baseline rounds=10 uav.count=2").accuracy();
    let fitted = finish(&mut curve).accuracy();
    assert!((fitted - real).abs() < 0.1, "{fitted} {real}");
}

#[test]
fn a_fleet_ignores_the_thread_count_and_survives_a_restore() {
    let words = format!("city rounds=12 {BUSY} selection.method=round-robin");
    let on_threads = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| run(&words))
    };
    let whole = on_threads(1);
    assert!(whole.rounds.iter().any(|round| round.replacements > 0));
    assert!(whole == on_threads(2) && whole == on_threads(8));

    let (mut original, mut restored) = (simulation(&words), simulation(&words));
    (0..7).for_each(|_| drop(original.next_round().unwrap()));
    original.until_schedule().unwrap();
    restored.restore(&original.save()).unwrap();
    assert_eq!(finish(&mut restored).rounds, whole.rounds[7..]);
}

fn engine(scenario: Scenario) -> Engine {
    let (terms, battery) = (scenario.terms(), Battery::full(&scenario.uav));
    let Scenario { fleet, mobility, uav, roadside, channel, backhaul, relay, .. } = scenario;
    let traffic = Traffic::generate(&mobility, fleet.vehicles, Seed::new(1)).unwrap();
    let rules = Rules {
        buffering: None,
        terms,
        model_bits: 1e6,
        workload: Workload::Fixed(vec![Task { cycles: 5e9, bits: 1e6 }; fleet.vehicles]),
        period_s: None,
        rounds: 20,
        stop_time_s: Some(30.0),
        merge_every: 3,
        battery,
        replacement_s: uav.replacement_s,
    };
    let settings = WorldSettings { fleet, uav, roadside, channel, backhaul, relay };
    Engine::new(World::new(traffic, &settings, Seed::new(1)).unwrap(), rules)
}

/// Answers one question, and tells what it was. `None` at the end.
fn answer(engine: &mut Engine) -> Option<String> {
    let step = engine.advance();
    let mut told = format!("{step:?}");
    match step {
        Step::Fly(survey) => {
            let waypoints = vec![vec![survey.vehicles[0].position]];
            engine.fly(&waypoints).unwrap();
        }
        Step::Associate(survey) => {
            let stations = survey.nearest_stations();
            engine.associate(&stations).unwrap();
        }
        Step::Select(in_range) => {
            let picks = in_range.vehicles.iter().take(4).map(|vehicle| vehicle.id).collect();
            engine.select(picks).unwrap();
        }
        Step::Schedule(selected) => {
            let allocations = Full.schedule(selected).unwrap();
            engine.schedule(allocations).unwrap();
        }
        Step::Train(_) => engine.trained(),
        Step::Aggregate(_) => engine.aggregated(),
        Step::Merge(_) => engine.merged(),
        Step::Close => write!(told, " {:?}", engine.close()).unwrap(),
        Step::Stopped(_) => return None,
    }
    Some(told)
}

#[test]
fn the_engine_can_be_saved_at_any_step() {
    let mut unbroken = engine(loaded(&format!("city {BUSY}")).unwrap().scenario);
    let (fresh, mut saved, mut story) = (unbroken.clone(), unbroken.save(), String::new());
    while let Some(told) = answer(&mut unbroken) {
        let mut restored = fresh.clone();
        restored.restore(&saved).unwrap();
        assert_eq!(answer(&mut restored).as_ref(), Some(&told));
        saved = restored.save();
        story += &told;
    }
    for event in ["Merge(3)", "on_duty: false", "Some(Handover", "Some(Relayed"] {
        assert!(story.contains(event), "{event}");
    }
}

#[test]
fn a_run_that_is_stopped_between_merges_still_ends_with_one() {
    let mut engine = engine(loaded("city uav.count=2").unwrap().scenario);
    while !answer(&mut engine).unwrap().starts_with("Close") {}
    engine.stop(skyfed_sim::engine::StopReason::Accuracy);
    assert_eq!([answer(&mut engine), answer(&mut engine)], [Some("Merge(1)".into()), None]);
}

#[test]
fn settings_that_cannot_work_are_refused_with_their_key() {
    let cases = [
        ("city uav.count=0", "uav.count: there is no station"),
        ("city uav.count=2 uav.position_m=[0,0]", "uav.position_m: it places one UAV"),
        ("city uav.count=2 uav.positions_m=[[0,0]]", "uav.positions_m: the list has a length of 1"),
        ("city uav.count=2 uav.positions_m=[[0,0],[5,0]]", "UAV 1 is within 20 m"),
        ("city uav.count=2 uav.positions_m=[[9e3,0],[0,9e3]]", "uav.positions_m: no upload"),
        ("city uav.count=0 roadside.positions_m=[[9e3,0]]", "roadside.positions_m: no upload"),
        ("city roadside.count=2 roadside.positions_m=[[0,0]]", "roadside.positions_m: the list"),
        ("city uav.count=2000", "channel.spectrum=shared"),
        ("city uav.path=[[0,0],[1,2,3]]", "uav.path[1]: the list has a length of 3"),
        ("city uav.path=[[0,0],[0,1e9]]", "uav.path[1][1]: 1e9 is out of range"),
        ("city uav.path=[[1,1],[1,1]]", "uav.path: its waypoints"),
        ("city uav.path=[[0,0],[9,9]] uav.position_m=[0,0]", "uav.path: uav.position_m also"),
        ("city uav.path=[[0,0],[9,9]] uav.speed_kmh=0", "uav.speed_kmh: at 0"),
        ("city uav.placement=path", "uav.placement: there is no path"),
        ("city uav.battery_wh=1 uav.replacement_s=60", "a battery lasts 21 s"),
        ("frl uav.count=2", "uav.count: the sidelink"),
        ("frl roadside.count=1", "roadside.count: the sidelink"),
        ("frl uav.replacement_s=1", "uav.replacement_s: on the sidelink"),
    ];
    for (words, cause) in cases {
        let error = simulation_with(words, &Registry::default()).err().expect(words);
        assert!(error.is_bad_input() && error.to_string().contains(cause), "{words}: {error}");
    }
    let scenario = loaded("city uav.count=2").unwrap().scenario;
    let inputs = Inputs::read(&scenario, &|_| ()).unwrap();
    let error = Episodes::new(&scenario, &inputs, &Registry::default()).err().unwrap();
    assert!(error.to_string().contains("uav.count: `train`"), "{error}");
}
