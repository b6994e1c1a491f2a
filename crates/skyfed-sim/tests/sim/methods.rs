//! The federated methods and compression, in whole runs.

use approx::assert_relative_eq;

use crate::{Finished, finish, refusal, run, simulation};

const METHODS: [&str; 9] = [
    "fedavg", "fedsgd", "fedprox", "scaffold", "fedavgm", "fedadam", "fedyogi", "fedbuff",
    "central",
];
/// Of the digits' MLP.
const PARAMETERS: f64 = 55_210.0;

#[test]
fn limiting_cases_are_fedavg_bit_for_bit() {
    let played = |words: &str| {
        let mut simulation = simulation(&format!("city rounds=6 {words}"));
        (finish(&mut simulation), simulation.weights())
    };
    for optimiser in ["", "training.momentum=0.9"] {
        let fedavg = played(optimiser);
        let fedprox = |mu| played(&format!("{optimiser} training.method=fedprox training.mu={mu}"));
        assert!(fedprox(0.0) == fedavg && fedprox(0.1).1 != fedavg.1);
    }
}

#[test]
fn every_method_learns_and_goes_on_from_a_saved_state() {
    let methods = METHODS.map(|method| format!("training.method={method}"));
    let compressors = ["qsgd", "top-k"].map(|method| format!("compression.method={method}"));
    for words in methods.iter().chain(&compressors) {
        let words = format!("city scheduler.method=full rounds=60 evaluation.every=60 {words}");
        let (mut first, mut second) = (simulation(&words), simulation(&words));
        (0..50).for_each(|_| drop(first.next_round().unwrap()));
        second.restore(&first.save()).unwrap();
        let rest = finish(&mut first);
        assert!(rest == finish(&mut second) && first.weights() == second.weights(), "{words}");
        assert!(rest.accuracy() > 0.8, "{words}: {}", rest.accuracy());
    }
}

#[test]
fn an_upload_has_the_size_of_what_is_sent() {
    for (words, bits) in [
        ("training.method=scaffold", 64.0 * PARAMETERS),
        ("compression.method=qsgd compression.levels=7", 4.0 * PARAMETERS + 32.0 * 108.0),
        ("compression.method=top-k compression.share=0.1", 5521.0 * 48.0),
        ("compression.method=top-k compression.share=0.1 task.bits=[1e6,1e6]", 1.5e5),
        ("model.frozen_layers=2", 32.0 * 2010.0),
    ] {
        let first = |words: &str| run(&format!("plain rounds=1 {words}")).uploads.remove(0);
        let (upload, whole) = (first(words), first(""));
        assert_relative_eq!(upload.bits, bits, max_relative = 1e-12);
        // The vehicle has moved on a little in a longer upload.
        assert_relative_eq!(
            upload.upload_s / bits,
            whole.upload_s / whole.bits,
            max_relative = 0.05
        );
    }
}

#[test]
fn a_vehicle_pays_for_the_samples_that_it_trains_on() {
    let compute_s = |words| {
        run(&format!("plain rounds=1 data.samples_per_vehicle=40 {words}")).uploads[0].compute_s
    };
    // Batches of 32 and 8 take turns.
    for (words, samples) in [
        ("training.method=fedsgd training.epochs=5", 40.0),
        ("training.local_steps=1", 32.0),
        ("training.local_steps=5", 112.0),
    ] {
        assert_relative_eq!(compute_s(words) / compute_s(""), samples / 40.0, max_relative = 1e-12);
    }
}

#[test]
fn top_k_cuts_upload_energy_tenfold_within_a_point() {
    let [whole, sparse] = ["none", "top-k"].map(|method| {
        run(&format!("plain rounds=150 evaluation.every=150 compression.method={method}"))
    });
    let radios_j = |run: &Finished| run.uploads.iter().map(|upload| upload.upload_j).sum::<f64>();
    assert!(radios_j(&whole) > 10.0 * radios_j(&sparse));
    assert!(sparse.accuracy() > whole.accuracy() - 0.01);
}

#[test]
fn central_training_sends_nothing_and_leads_fedavg() {
    let [central, fedavg] = ["central", "fedavg"]
        .map(|method| run(&format!("baseline rounds=5 training.method={method}")));
    assert!(central.uploads.is_empty() && central.mean(|round| round.vehicle_energy_j) == 0.0);
    assert!(central.accuracy() > fedavg.accuracy() + 0.1);
}

#[test]
fn what_a_method_cannot_do_is_refused() {
    for (words, cause) in [
        ("training.method=scaffold training.momentum=0.9", "training.momentum: scaffold reads"),
        ("training.method=scaffold aggregation.method=median", "get round a robust rule"),
        ("training.method=fedbuff aggregation.method=krum", "a round of n = 4 has f = 1"),
        ("training.method=fedbuff selection.method=dqn", "selection.method: under fedbuff"),
        ("training.method=central training.mode=curve", "training.mode: central training"),
        ("training.method=fedbuff aggregation.buffer=9", "at most 8 vehicles"),
        ("training.method=fedbuff uav.speed_kmh=30", "uav.placement: under fedbuff"),
        ("training.method=central attack.kind=alie", "attack.kind: central training"),
        ("training.method=central uav.count=2", "uav.count: central training"),
        ("aggregation.method=fedadam", "did you mean training.method=fedadam?"),
    ] {
        let message = refusal(&format!("city {words}"));
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_run_that_cannot_fit_in_memory_is_refused_with_its_estimate() {
    let crowd = "plain model.name=resnet18 fleet.vehicles=200000 data.samples_per_vehicle=1";
    // A ResNet for grey images has 11,182,410 values.
    for (words, cause) in [
        ("selection.method=all", "8331.5 GiB of it for 200000 updates"),
        ("rounds=100000 compression.method=top-k", "for what 200000 vehicles keep"),
    ] {
        let message = refusal(&format!("{crowd} {words}"));
        assert!(message.contains("GiB of memory") && message.contains(cause), "{message}");
    }
}
