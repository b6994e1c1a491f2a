use crate::run;

#[test]
fn the_default_run_learns_the_digits_over_a_radio_that_matters() {
    let [default, nominal, full] = ["", "scheduler.method=nominal", "scheduler.method=full"]
        .map(|m| run(&format!("city {m}")));
    assert!(default.accuracy() >= 0.93, "{}", default.accuracy());
    assert!(default.uploads.iter().any(|upload| upload.outcome != "delivered"));
    let costs = [nominal, full].map(|run| run.mean(|round| round.resource_cost));
    assert!(costs[0] < 0.85 * costs[1], "{costs:?}");
}

#[test]
fn plain_loses_nothing() {
    let plain = run("plain rounds=20");
    assert!(plain.rounds.iter().all(|round| (round.in_range, round.delivered) == (40, 8)));
}

#[test]
fn reputation_keeps_flips_out_of_the_model() {
    for attack in ["label-flip", "sign-flip"] {
        let words = format!("attack.kind={attack} evaluation.every=100 seed=11");
        let (defended, open) = (run(&format!("city {words}")), run(&format!("baseline {words}")));
        let poison =
            |run: &crate::Finished| run.uploads.iter().filter(|u| u.attacker && u.accepted).count();
        assert!(4 * poison(&defended) < poison(&open), "{attack}: {}", poison(&defended));
        assert!(defended.accuracy() > open.accuracy() + 0.03, "{attack}: {}", defended.accuracy());
    }
}

#[test]
fn lenet_momentum_and_adam_all_learn() {
    let variants =
        ["model.name=lenet", "training.momentum=0.9", "training.optimiser=adam training.lr=0.003"];
    for variant in variants {
        let run = run(&format!("plain training.epochs=3 training.batch=8 rounds=50 {variant}"));
        assert!(run.accuracy() > 0.8, "{variant}: {}", run.accuracy());
    }
}

#[test]
#[ignore = "needs SKYFED_TEST_DATA and Debian's dataset-fashion-mnist"]
fn real_traffic_trains_fashion_mnist_with_no_other_setting() {
    let data = std::env::var("SKYFED_TEST_DATA").unwrap();
    let trace = format!("mobility.trace={data}/sumo/hersfeld.fcd.xml.gz");
    let run = run(&format!("city {trace} data.set=fashion-mnist evaluation.every=100"));
    assert!(run.accuracy() >= 0.8 && run.rounds[99].time_s < 600.0, "{:?}", run.rounds[99]);
}
