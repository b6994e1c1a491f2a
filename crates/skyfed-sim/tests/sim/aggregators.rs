use skyfed_sim::Registry;

use crate::{finish, simulation, simulation_with};

#[test]
fn each_aggregator_is_found_by_name_and_learns_a_model_of_its_own() {
    let mut models = Vec::new();
    for choice in [
        "method=fedavg",
        "method=krum",
        "method=multi-krum",
        "method=median",
        "method=trimmed-mean",
        "method=geometric-median",
        "method=centred-clipping",
        "method=fltrust",
        "mixing=nearest-neighbours",
    ] {
        let words = format!("plain rounds=120 aggregation.screen=none aggregation.{choice}");
        let mut simulation = simulation(&words);
        let accuracy = finish(&mut simulation).accuracy();
        assert!(accuracy > 0.7, "{choice}: {accuracy}");
        assert!(!models.contains(&simulation.weights()), "{choice}");
        models.push(simulation.weights());
    }
}

#[test]
fn federated_rl_mixes_and_takes_a_robust_rule_but_refuses_fltrust() {
    let words = |choice| format!("frl rounds=6 frl.target_return=0.5 aggregation.method={choice}");
    let [plain, mixed] = ["median", "median aggregation.mixing=nearest-neighbours"].map(|choice| {
        let mut simulation = simulation(&words(choice));
        finish(&mut simulation);
        simulation.weights()
    });
    assert!(plain != mixed);
    let error = simulation_with(&words("fltrust"), &Registry::default()).err().unwrap().to_string();
    assert!(error.contains("aggregation.method") && error.contains("labelled samples"), "{error}");
}
