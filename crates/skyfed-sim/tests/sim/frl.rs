use approx::assert_relative_eq;
use skyfed_io::run_folder::{Run, Summary};
use skyfed_sim::Registry;

use crate::{finish, record_in, run, simulation, simulation_with};

/// Gives its own target, so that no reference is run.
const SHORT: &str = "frl rounds=6 frl.target_return=0.5";

fn recorded(words: &str) -> (Summary, Run) {
    let folder = tempfile::tempdir().unwrap();
    let summary = record_in(folder.path(), &mut simulation(words)).unwrap();
    let run = Run::read(folder.path()).unwrap();
    assert_eq!(run.summary.as_ref(), Some(&summary));
    (summary, run)
}

#[test]
fn federated_vehicles_learn_to_beat_standard_scheduling() {
    let (summary, run) = recorded("frl rounds=60 frl.target_return=0.9 seed=9");
    let (own, frl) = (summary.sidelink.unwrap(), summary.frl.unwrap());
    assert!(own.delivery_ratio > frl.standard_delivery_ratio, "{own:?} {frl:?}");
    assert!(frl.final_return.unwrap() > frl.random_return.unwrap() + 0.1);

    let rounds = frl.rounds_to_target.unwrap();
    let bits: f64 =
        run.uploads.iter().filter(|upload| upload.round <= rounds).map(|upload| upload.bits).sum();
    assert_eq!(frl.bytes_to_target, Some(bits / 8.0));
    assert_eq!(frl.time_to_target_s, Some(run.rounds[rounds as usize - 1].time_s));
    assert!(frl.longest_wait_rounds <= 12, "{frl:?}");
}

#[test]
fn every_option_changes_what_is_learnt() {
    let weights = |option: &str| {
        let mut simulation = simulation(&format!("{SHORT} evaluation.every=6 {option}"));
        finish(&mut simulation);
        simulation.weights().unwrap()
    };
    let options = [
        "frl.method=fedsgd",
        "frl.agent=dqn",
        "frl.weights=adaptive",
        "frl.weights=loss",
        "frl.dropout=0.2",
        "frl.heads=3",
        "frl.server_momentum=0.5",
        "frl.discount=[0.5,0.9]",
        "frl.optimiser=sgd",
        "frl.mode=offload",
        "frl.data_share=0.5",
        "selection.method=actor-critic",
    ];
    let plain = weights("");
    for option in options {
        let changed = weights(option);
        assert_ne!(changed, plain, "{option}");
        assert!(changed.iter().flat_map(|tensor| &tensor.values).all(|value| value.is_finite()));
    }
    let delivered = |steps| recorded(&format!("{SHORT} frl.fine_tuning_steps={steps}")).0.accuracy;
    assert_ne!(delivered(0), delivered(200));
}

#[test]
fn offloading_has_the_same_budget_and_starves_on_large_frames() {
    let bits =
        |words: &str| run(&format!("{SHORT} {words}")).uploads.iter().map(|u| u.bits).sum::<f64>();
    assert_eq!(bits("frl.mode=offload"), bits("frl.mode=federated"));
    assert_eq!(bits("frl.mode=local"), 0.0);
    let learnt = |bytes| {
        run(&format!("{SHORT} frl.mode=offload frl.payload_bytes={bytes}"))
            .rounds
            .iter()
            .any(|row| !row.skipped)
    };
    assert!(learnt(1e3) && !learnt(1e7));
}

#[test]
fn updates_can_be_late_or_dropped_by_the_queue() {
    let lost = |words: &str, outcome: &str| {
        run(&format!("{SHORT} {words}"))
            .uploads
            .iter()
            .filter(|upload| upload.outcome == outcome)
            .count()
    };
    assert_eq!(lost("", "queue-full"), 0);
    assert!(lost("queue.packets=1", "queue-full") > 10);
    assert!(
        lost("queue.service_per_s=50 queue.background_per_s=0", "deadline")
            > lost("", "deadline") + 10
    );
}

#[test]
fn the_uav_follows_within_its_speed_and_pays_for_it() {
    let (summary, run) = recorded(&format!("{SHORT} uav.position_m=[0,400]"));
    let steps_m: Vec<f64> = (run.episodes.windows(2))
        .map(|pair| (pair[1].uav_x_m - pair[0].uav_x_m).hypot(pair[1].uav_y_m - pair[0].uav_y_m))
        .collect();
    steps_m
        .iter()
        .for_each(|&step_m| assert_relative_eq!(step_m, 2.0 * 30.0 / 3.6, max_relative = 1e-9));
    assert!(run.episodes[5].uav_y_m < 350.0);
    // The rotor takes 128.3 W at 30 km/h, and 168.5 W to hover.
    assert_relative_eq!(summary.uav_energy_j / summary.time_s, 128.3, max_relative = 0.01);
}

#[test]
fn a_restored_run_goes_on_as_if_unbroken() {
    for words in [SHORT, &format!("{SHORT} frl.mode=offload"), "highway fleet.vehicles=30 rounds=5"]
    {
        let mut original = simulation(words);
        (0..3).for_each(|_| drop(original.next_round().unwrap()));
        let mut restored = simulation(words);
        restored.restore(&original.save()).unwrap();
        assert_eq!(finish(&mut restored), finish(&mut original), "{words}");
        assert_eq!(restored.episodes(), original.episodes());
    }
}

#[test]
fn the_highway_writes_delivery_against_distance() {
    let (summary, run) = recorded("highway fleet.vehicles=150 rounds=1");
    assert!(summary.frl.is_none() && summary.uploads == 0);
    assert_eq!(
        run.pdr.iter().map(|row| row.distance_m).collect::<Vec<_>>(),
        (0..=20).map(|k| 25.0 * f64::from(k)).collect::<Vec<_>>()
    );
    for row in &run.pdr {
        assert_relative_eq!(
            row.pdr + row.half_duplex + row.below_threshold + row.noise + row.collision,
            1.0,
            epsilon = 1e-9
        );
    }
    // The published simulation gives 0.980 at 100 m and 0.331 at 500 m.
    assert!((run.pdr[4].pdr - 0.980).abs() < 0.03 && (run.pdr[20].pdr - 0.331).abs() < 0.06);
}

#[test]
fn a_link_that_cannot_close_is_refused_with_its_budget() {
    let cases = [
        (
            "frl uav.altitude_m=2000 channel.antenna_gain_db=0",
            "leaves -89.9 dBm, under the threshold of -80 dBm",
        ),
        ("frl scheduler.deadline_s=5", "within the 2 s of an episode"),
        ("frl attack.kind=sign-flip", "attacks need supervised learning"),
    ];
    for (words, cause) in cases {
        let error = simulation_with(words, &Registry::default()).err().unwrap();
        assert!(error.is_bad_input() && error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn arms_share_a_target_that_only_learning_reaches() {
    let frl = |words| recorded(&format!("frl rounds=25 {words}")).0.frl.unwrap();
    let (learning, frozen) = (frl(""), frl("frl.lr=0"));
    assert_eq!(learning.target_return, frozen.target_return);
    assert!(learning.rounds_to_target.is_some() && frozen.rounds_to_target.is_none());
    assert_eq!(frl("queue.packets=1 queue.service_per_s=1").target_return, None);
}

#[test]
fn vehicles_out_of_coverage_follow_the_standard_and_episodes_keep_their_length() {
    let (summary, _) = recorded(&format!("{SHORT} uav.radius_m=1 uav.speed_kmh=0"));
    assert_eq!(summary.accuracy, summary.frl.unwrap().standard_delivery_ratio);
    assert_eq!((summary.rounds, summary.time_s), (6, 12.0));
}

#[test]
#[ignore = "needs SKYFED_TEST_DATA"]
fn a_trace_is_tested_all_along_it() {
    let data = std::env::var("SKYFED_TEST_DATA").unwrap();
    let (summary, _) = recorded(&format!("{SHORT} mobility.trace={data}/sumo/hersfeld.fcd.xml.gz"));
    // It starts with one car, and later has over 50 at once.
    assert!(summary.sidelink.unwrap().packets > 15 * 400 * 30);
}
