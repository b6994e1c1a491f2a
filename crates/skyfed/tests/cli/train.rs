use std::fs;
use std::path::Path;

use tempfile::tempdir;

use crate::{Ran, skyfed};

fn train(home: &Path, words: &str) -> Ran {
    skyfed(
        home,
        &format!("train vecn --steps 1500 --set policy.evaluation_rounds=10 --json {words}"),
    )
}

#[test]
fn a_seed_trains_the_same_policy_on_any_number_of_threads() {
    for agent in ["apddpg", "ddpg", "td3", "a3c"] {
        let home = tempdir().unwrap();
        let policy = |out: &str, flags: &str| {
            let summary =
                train(home.path(), &format!("--agent {agent} --out {out} {flags}")).json();
            assert_eq!(
                (&summary["agent"], &summary["training_mode"]),
                (&agent.into(), &"curve".into())
            );
            fs::read(home.path().join(out).join("policy.safetensors")).unwrap()
        };
        let one = policy("one", "--threads 1");
        assert!(one == policy("eight", "--threads 8") && one != policy("other", "--seed 1"));
    }
}

#[test]
fn a_policy_runs_where_it_fits_and_is_refused_with_the_reason_elsewhere() {
    let home = tempdir().unwrap();
    train(home.path(), "--out set").json();
    train(home.path(), "--out flat --set policy.network=flat").json();
    let run = |policy: &str, words: &str| {
        let method = "--set rounds=3 --set scheduler.method=policy";
        skyfed(home.path(), &format!("run {words} {method} --set scheduler.policy={policy} --json"))
    };
    assert_eq!(run("set", "vecn --set selection.count=40").json()["uploads"], 120);
    assert_eq!(
        run("flat/policy.safetensors", "vecn --set selection.count=4").json()["uploads"],
        12
    );

    let whole = fs::read(home.path().join("set/policy.safetensors")).unwrap();
    fs::write(home.path().join("cut.safetensors"), &whole[..whole.len() / 2]).unwrap();
    let refusals = [
        ("flat", "vecn --set selection.count=7", "at most 6 vehicles with a flat network, not 7"),
        (
            "set",
            "city",
            "--set scheduler.policy=set: scheduler.policy: it was trained for tasks of",
        ),
        ("set", "vecn --set scheduler.deadline_s=200", "a deadline of 300 s, not 200 s"),
        ("set", "vecn --set cost.energy_weight=0.9", "weights of 0.1 and 0.1, not 0.9 and 0.1"),
        ("runs/vecn-1/model.safetensors", "vecn", "it holds weights, but no policy"),
        ("cut.safetensors", "vecn", "not a whole safetensors file"),
        ("absent", "vecn", "absent"),
    ];
    for (policy, words, cause) in refusals {
        run(policy, words).assert_refused(cause);
    }
    skyfed(home.path(), "run --set scheduler.method=policy").assert_refused("no policy is given");

    fs::remove_file(home.path().join("set/report.html")).unwrap();
    assert_eq!(skyfed(home.path(), "report set").status, 0);
    assert!(
        fs::read_to_string(home.path().join("set/report.html"))
            .unwrap()
            .contains("The policy costs")
    );
}

#[test]
fn bad_settings_are_refused_before_training() {
    let home = tempdir().unwrap();
    train(home.path(), "--agent dpg").assert_refused("one of apddpg, ddpg, td3, a3c");
    train(home.path(), "--set attack.kind=sign-flip").assert_refused("no updates to attack");
    train(home.path(), "--set cost.energy_weight=0 --set cost.latency_weight=0")
        .assert_refused("both weights 0");
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
}
