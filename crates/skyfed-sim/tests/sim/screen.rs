//! The default screen, against the same run without it.

use std::collections::{BTreeMap, BTreeSet};

use skyfed_core::plugin::{Attack, Insight, Plugin, PluginError, Update};
use skyfed_fl::model::NativeModel;
use skyfed_nn::Layer::{AveragePool, Dense, Flatten, NormedConv, Relu, Residual};
use skyfed_nn::Norm;
use skyfed_sim::{Registry, Workshop};

use crate::{Finished, finish, run, simulation_with};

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

fn shut_out_share(run: &Finished) -> f64 {
    let last: BTreeMap<_, _> =
        run.uploads.iter().filter_map(|u| Some((&u.vehicle, u.reputation?))).collect();
    last.values().filter(|&&reputation| reputation < 0.4).count() as f64 / last.len() as f64
}

fn accepted_poison(run: &Finished) -> usize {
    run.uploads.iter().filter(|upload| upload.poisoned && upload.accepted).count()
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
        "training.method=scaffold",
        "training.method=fedadam",
        "training.method=fedbuff",
        "compression.method=top-k",
    ];
    for case in hard_cases {
        let (screened, open) = (quick(case), quick(&format!("{case} {SCREEN_OFF}")));
        let (rejected, lost) =
            (rejected_share(&screened, false, 1), open.accuracy() - screened.accuracy());
        // The two runs select different vehicles, which alone moves one seed's result by a point.
        assert!(rejected < 0.1 && lost < 0.02, "{case}: {rejected} rejected, {lost} lost");
        // At that rate some vehicles' own training diverges, and they lose their name for it.
        let most = if case.contains("lr=0.3") { 0.12 } else { 0.05 };
        assert!(shut_out_share(&screened) < most, "{case}: {}", shut_out_share(&screened));
    }
}

/// Trains honestly, but reports one vast variance.
struct Silencer;

impl Plugin for Silencer {}

impl Attack for Silencer {
    fn corrupt(&mut self, own: &mut [Update], _: &Insight) -> Result<(), PluginError> {
        own.iter_mut()
            .for_each(|update| update.delta.iter_mut().rev().take(1).for_each(|v| *v = 1e9));
        Ok(())
    }
}

#[test]
fn a_network_with_batch_norm_is_judged_fairly_and_keeps_sane_statistics() {
    let mut registry = Registry::default();
    registry.attacks.add("label-flip", |_| Ok(Some(Box::new(Silencer))));
    registry.models.add("resnet18", |Workshop { scenario, data }| {
        let (channels, norm) = (16, Norm::Batch);
        let stem = NormedConv { channels, kernel: 3, stride: 1, norm };
        let block = Residual { channels: 32, stride: 2, norm };
        let layers = [stem, Relu, block, AveragePool, Flatten, Dense { outputs: 10 }];
        Ok(Box::new(NativeModel::new(&layers, data, &scenario.training)?))
    });
    for attack in ["none", "label-flip attack.fraction=0.1"] {
        let words = format!(
            "city scheduler.method=full rounds=30 model.name=resnet18 attack.kind={attack}"
        );
        let mut simulation = simulation_with(&words, &registry).unwrap();
        let run = finish(&mut simulation);
        let rejected = rejected_share(&run, false, 1);
        assert!(rejected < 0.1 && run.accuracy() > 0.9, "{rejected} {}", run.accuracy());
        let values = simulation.weights().unwrap().into_iter().flat_map(|tensor| tensor.values);
        assert!(values.fold(0.0, f32::max) < 100.0);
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
        assert!(honest < 0.15 && poisoned > 5.0 * honest, "{seed}: {honest} {poisoned}");
        assert!(run.accuracy() > 0.85, "{seed}: {}", run.accuracy());
    }
}

#[test]
fn every_attack_costs_little_and_plain_ones_are_caught() {
    let clean = quick("").accuracy();
    let plain =
        ["sign-flip", "gaussian", "alie", "alie attack.noise=1", "ipm", "min-max", "on-off"];
    for kind in plain.into_iter().chain(["label-flip", "free-riding", "disguised", "adaptive"]) {
        let run = quick(&format!("attack.kind={kind}"));
        assert!(run.accuracy() > clean - 0.025, "{kind}: {} against {clean}", run.accuracy());
        let let_in =
            accepted_poison(&run) as f64 / run.uploads.iter().filter(|u| u.poisoned).count() as f64;
        assert!(let_in < 0.35 || !plain.contains(&kind), "{kind}: {let_in}");
        assert!(let_in > 0.6 || kind != "adaptive", "it should get past the rule that it knows");
    }
}

#[test]
fn a_backdoor_takes_an_open_model_but_not_a_screened_one() {
    let success = |words| {
        let run = quick(&format!("attack.kind=backdoor {words}"));
        run.rounds.last().unwrap().backdoor_success.unwrap()
    };
    assert!(success(SCREEN_OFF) > 0.9);
    for words in
        ["", "training.method=fedbuff aggregation.staleness_exponent=3", "training.method=fedadam"]
    {
        assert!(success(words) < 0.1, "{words}");
    }
}

#[test]
fn the_printed_rule_starves_most_vehicles() {
    let selected = |form| {
        let run = quick(&format!("uav.radius_m=5000 rounds=20 reputation.form={form}"));
        run.uploads.iter().map(|upload| &upload.vehicle).collect::<BTreeSet<_>>().len()
    };
    assert!(selected("printed") <= 16 && selected("mean") >= 36);
}

#[test]
fn reports_from_other_uavs_keep_poison_out_even_with_a_liar() {
    let let_in = |words| {
        let crossing = "uav.count=4 fleet.cycles_per_flop=100 rounds=60 attack.kind=disguised";
        accepted_poison(&quick(&format!("{crossing} {words}")))
    };
    let alone = let_in("reputation.indirect=false");
    for words in ["", "attack.lying_uavs=1", "attack.lying_uavs=1 attack.lie=invert"] {
        assert!(let_in(words) * 4 < alone * 3, "{words}: {} against {alone}", let_in(words));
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
