use std::fs;
use std::path::Path;

use skyfed::run_folder::{RoundRow, Run};
use tempfile::tempdir;

use crate::skyfed;

fn results(folder: &Path) -> [Vec<u8>; 3] {
    ["rounds.csv", "uploads.csv", "model.safetensors"]
        .map(|name| fs::read(folder.join(name)).unwrap())
}

#[test]
fn a_seed_gives_the_same_bytes_on_any_number_of_threads() {
    for model in ["mlp", "lenet"] {
        let home = tempdir().unwrap();
        let run = |out: &str, flags: &str| {
            let settings =
                format!("--set rounds=15 --set attack.kind=sign-flip --set model.name={model}");
            skyfed(home.path(), &format!("run --json --out {out} {settings} {flags}")).json();
            results(&home.path().join(out))
        };
        let one = run("one", "--threads 1");
        assert!(one == run("two", "--threads 2") && one == run("eight", "--threads 8"));
        assert!(one.iter().zip(run("other", "--seed 1")).all(|(ours, other)| *ours != other));
    }
}

#[test]
fn a_run_folder_is_whole_and_repeats_its_run() {
    let home = tempdir().unwrap();
    let ran = skyfed(
        home.path(),
        "run baseline --seed 3 --set rounds=12 --set evaluation.every=5 --json",
    );
    let (summary, folder) = (ran.json(), home.path().join("runs/baseline-1"));
    assert!(ran.stderr.contains("scheduler    full") && ran.stderr.contains("round 12/12"));

    let run = Run::read(&folder).unwrap();
    let evaluated = run.rounds.iter().filter(|row| row.accuracy.is_some()).map(|row| row.round);
    assert_eq!(evaluated.collect::<Vec<_>>(), [5, 10, 12]);
    assert_eq!(summary, serde_json::json!(run.summary));
    assert_eq!(summary["accuracy"], run.rounds[11].accuracy.unwrap());
    assert_eq!(summary["uploads"], run.uploads.len());
    assert_eq!(
        summary["resource_cost"],
        run.rounds.iter().map(|r| r.resource_cost).sum::<f64>() / 12.0
    );

    let report = fs::read(folder.join("report.html")).unwrap();
    fs::remove_file(folder.join("report.html")).unwrap();
    assert_eq!(skyfed(home.path(), "report runs/baseline-1").status, 0);
    assert_eq!(fs::read(folder.join("report.html")).unwrap(), report);

    let again = skyfed(home.path(), "run runs/baseline-1/scenario.toml --out again");
    assert!(again.stdout.contains("after 12 rounds"), "{}", again.stdout);
    assert!(results(&folder) == results(&home.path().join("again")));

    skyfed(home.path(), "run --out again").assert_refused("again");
    assert!(results(&folder) == results(&home.path().join("again")));
}

#[test]
fn what_init_prints_runs() {
    let home = tempdir().unwrap();
    fs::write(
        home.path().join("mine.toml"),
        skyfed(home.path(), "init plain --set rounds=2").stdout,
    )
    .unwrap();
    let summary = skyfed(home.path(), "run mine.toml --json").json();
    assert_eq!((&summary["rounds"], &summary["lost_uploads"]), (&2.into(), &0.into()));
}

#[test]
fn bad_input_exits_with_2_and_leaves_nothing() {
    let home = tempdir().unwrap();
    let cases = [
        ("run --set uav.altitude=5", "did you mean altitude_m?"),
        ("run --set uav.altitude_m=-5", "give a number from 1 to 20000"),
        ("run absent.toml", "absent.toml: there is no such file"),
        ("run --set scheduler.deadline_s=0.01", "no upload could ever succeed"),
        ("run --threads 0", "--threads"),
        ("report absent", "absent"),
    ];
    for (words, cause) in cases {
        skyfed(home.path(), words).assert_refused(cause);
    }
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
}

#[test]
fn federated_rl_gives_the_same_bytes_on_any_number_of_threads() {
    let home = tempdir().unwrap();
    let [one, eight] = ["1", "8"].map(|threads| {
        let words = format!("run frl --set rounds=8 --json --threads {threads} --out {threads}");
        assert!(skyfed(home.path(), &words).json()["delivery_ratio"].is_f64());
        let folder = home.path().join(threads);
        (results(&folder), fs::read(folder.join("episodes.csv")).unwrap())
    });
    assert!(one == eight);
}

#[test]
fn a_fleet_is_reported_and_its_scenario_repeats_it() {
    let home = tempdir().unwrap();
    let scenario = "rounds = 15\nroadside.positions_m = [[650, 375]]\nrelay.enabled = true\n\
                    channel.nlos_loss_db = 35\n\
                    [uav]\ncount = 2\nbattery_wh = 1\npath = [[200, 200], [1100, 200], [650, 600]]\n";
    fs::write(home.path().join("fleet.toml"), scenario).unwrap();
    let ran = skyfed(home.path(), "run fleet.toml --out first");
    let folder = home.path().join("first");
    let run = Run::read(&folder).unwrap();
    let fleet = run.summary.unwrap().fleet;
    assert_eq!((fleet.uavs, fleet.roadside_units, run.stations.len()), (2, 1, 3 * 15));
    assert_eq!(
        fleet.replacements,
        run.rounds.iter().map(|row| u64::from(row.replacements)).sum::<u64>()
    );
    assert!(
        fleet.replacements > 0 && fleet.handovers > 0 && fleet.relayed_uploads > 0,
        "{fleet:?}"
    );
    let lines = [
        format!("; {} replacements", fleet.replacements),
        format!("Hand-overs {} between rounds", fleet.handovers),
        format!("Relayed    {} upload", fleet.relayed_uploads),
    ];
    assert!(lines.iter().all(|line| ran.stdout.contains(line)), "{}", ran.stdout);
    let page = fs::read_to_string(folder.join("report.html")).unwrap();
    for phrase in ["Flight path", "Roadside unit", "A battery lasts", "on the stations"] {
        assert!(page.contains(phrase), "{phrase}");
    }

    skyfed(home.path(), "run first/scenario.toml --json --out again").json();
    assert!(results(&folder) == results(&home.path().join("again")));
}

#[test]
fn a_mean_accuracy_and_a_backdoor_are_named_wherever_the_accuracy_is() {
    let home = tempdir().unwrap();
    let words = "run --set rounds=4 --set evaluation.last=3 --set attack.kind=backdoor --out r";
    let ran = skyfed(home.path(), words);
    let run = Run::read(&home.path().join("r")).unwrap();
    let mean = |of: fn(&RoundRow) -> Option<f64>| {
        100.0 * run.rounds[1..].iter().filter_map(of).sum::<f64>() / 3.0
    };
    let accuracy = format!("{:.1}%", mean(|row| row.accuracy));
    let success = format!("{:.1}%", mean(|row| row.backdoor_success));
    let line = |label| ran.stdout.lines().find(|line| line.starts_with(label)).unwrap();
    assert!(line("Accuracy").contains(&format!("{accuracy} (mean of the last 3 evaluations)")));
    assert!(line("Trust").contains("attackers caught") && line("Trust").ends_with(&success));

    let page = fs::read_to_string(home.path().join("r/report.html")).unwrap();
    let answer = page.lines().find(|line| line.starts_with("<h1>")).unwrap();
    assert!(answer.contains(&format!("{accuracy} test accuracy (mean of the last 3")), "{answer}");
    assert!(answer.contains(&format!("backdoor succeeds on {success}")), "{answer}");
}
