//! The default screen, against the same run without it.

use crate::{Finished, run};

const SCREEN_OFF: &str = "aggregation.screen=none selection.method=random";

fn quick(words: &str) -> Finished {
    run(&format!("city scheduler.method=full evaluation.every=10000 {words}"))
}

fn rejected_share(run: &Finished, attackers: bool, from_round: u32) -> f64 {
    let arrived: Vec<_> = (run.uploads.iter())
        .filter(|u| u.outcome == "delivered" && u.attacker == attackers && u.round >= from_round)
        .collect();
    arrived.iter().filter(|upload| !upload.accepted).count() as f64 / arrived.len() as f64
}

#[test]
fn an_honest_fleet_loses_nothing() {
    let hard_cases = [
        "mobility.roads=highway",
        // One vehicle is alone in range for most of this run.
        "mobility.roads=highway seed=103",
        "data.alpha=0.1 training.lr=0.3",
        "training.optimiser=adam training.lr=0.003",
        "model.name=lenet",
    ];
    for case in hard_cases {
        let (screened, open) = (quick(case), quick(&format!("{case} {SCREEN_OFF}")));
        let (rejected, lost) =
            (rejected_share(&screened, false, 1), open.accuracy() - screened.accuracy());
        // The two runs select different vehicles, which alone moves one seed's result by a point.
        assert!(rejected < 0.05 && lost < 0.02, "{case}: {rejected} rejected, {lost} lost");
    }
}

#[test]
fn honest_updates_still_pass_once_the_model_has_converged() {
    let rejected = rejected_share(&quick("rounds=800"), false, 700);
    assert!(rejected < 0.05, "{rejected}");
}

#[test]
fn lenet_learns_among_sign_flippers() {
    for seed in [1, 2] {
        let run = quick(&format!("model.name=lenet attack.kind=sign-flip seed={seed}"));
        let [honest, poisoned] = [false, true].map(|attackers| rejected_share(&run, attackers, 1));
        assert!(honest < 0.05 && poisoned > 5.0 * honest, "{seed}: {honest} {poisoned}");
        assert!(run.accuracy() > 0.85, "{seed}: {}", run.accuracy());
    }
}

#[test]
#[ignore = "needs SKYFED_TEST_DATA and Debian's dataset-fashion-mnist"]
fn sparse_real_traffic_loses_no_round_to_the_screen() {
    let data = std::env::var("SKYFED_TEST_DATA").unwrap();
    let trace = format!("mobility.trace={data}/sumo/hersfeld.fcd.xml.gz");
    let run = quick(&format!("{trace} data.set=fashion-mnist seed=1"));
    assert!(run.rounds.iter().all(|round| round.delivered == 0 || !round.skipped));
    assert!(rejected_share(&run, false, 1) < 0.05);
}
