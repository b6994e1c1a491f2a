use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use skyfed::results::{FolderKind, ResultsFolder};
use skyfed::run_folder::Run;
use tempfile::tempdir;

use crate::skyfed;

const SMALL: &str = "compare --set rounds=3 --vary scheduler.method=full";

fn tables(folder: &Path) -> [String; 5] {
    ["results.csv", "comparison.csv", "comparison.json", "curves.csv", "report.html"]
        .map(|name| fs::read_to_string(folder.join(name)).unwrap())
}

fn rows(path: &Path) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

#[test]
fn tables_are_the_same_bytes_on_any_threads_and_after_a_resume() {
    let home = tempdir().unwrap();
    let compare = |flags: &str| skyfed(home.path(), &format!("{SMALL}{flags}"));
    let folder = |name| home.path().join(name);
    let printed = compare(",equalise --seeds 3 --threads 1 --out one --json").json();
    let whole = tables(&folder("one"));
    assert_eq!(printed, serde_json::from_str::<serde_json::Value>(&whole[2]).unwrap());
    compare(",equalise --seeds 3 --threads 8 --out eight --json").json();
    assert!(tables(&folder("eight")) == whole);

    compare(" --seeds 2 --out grown --resume --json").json();
    let results = rows(&folder("grown/results.csv"));
    let [kept, torn] = [0, 1].map(|row| folder("grown").join(&results[row]["folder"]));
    let summary = fs::read(kept.join("summary.json")).unwrap();
    fs::remove_file(torn.join("summary.json")).unwrap();
    fs::write(torn.join("rounds.csv"), "round,ti").unwrap();
    let resumed = compare(",equalise --seeds 3 --out grown --resume");
    assert!(resumed.stderr.contains("5 cells to run, 1 kept"), "{}", resumed.stderr);
    assert!(tables(&folder("grown")) == whole);
    assert_eq!(fs::read(kept.join("summary.json")).unwrap(), summary);

    fs::remove_file(folder("one/report.html")).unwrap();
    assert_eq!(skyfed(home.path(), "report one").status, 0);
    assert!(tables(&folder("one")) == whole);
    assert_eq!(fs::read_dir(folder("one/figures")).unwrap().count(), 15);
}

#[test]
fn a_cell_is_an_ordinary_run_and_one_seed_has_no_interval() {
    let home = tempdir().unwrap();
    let ran = skyfed(
        home.path(),
        "compare city baseline --vary rounds=2,3 --seed 4 --seeds 1 --baseline 3,baseline",
    );
    assert!(ran.stdout.contains("baseline, rounds=3 (baseline)"), "{}{}", ran.stdout, ran.stderr);
    assert!(ran.stdout.contains("Training was real") && !ran.stdout.contains('±'));
    let study = home.path().join("runs/compare-1");
    let means = rows(&study.join("comparison.csv"));
    assert!(means.iter().all(|row| row["low"].is_empty() && row["difference_high"].is_empty()));
    assert!(tables(&study)[4].contains(">rounds</text>"));

    let row = &rows(&study.join("results.csv"))[2];
    let columns = ["scenario", "scenario.rounds", "seed", "status", "training_mode"];
    assert_eq!(columns.map(|name| &*row[name]), ["baseline", "2", "4", "finished", "real"]);
    let lone = skyfed(home.path(), "run baseline --set rounds=2 --seed 4 --out lone --json").json();
    for key in ["rounds", "accuracy", "vehicle_energy_j", "time_s", "resource_cost", "uploads"] {
        assert_eq!(row[key], lone[key].to_string(), "{key}");
    }
    let number = |key: &str| lone[key].as_f64().unwrap();
    let gap = number("resource_cost") / number("hindsight_cost") - 1.0;
    assert_eq!(row["hindsight_gap"].parse(), Ok(gap));
    for file in ["scenario.toml", "rounds.csv", "uploads.csv", "model.safetensors"] {
        let [cell, lone] = [study.join(&row["folder"]), home.path().join("lone")];
        assert!(fs::read(cell.join(file)).unwrap() == fs::read(lone.join(file)).unwrap(), "{file}");
    }
    assert_eq!(skyfed(&study, &format!("report {}", row["folder"])).status, 0);
}

#[test]
fn results_say_which_were_read_off_a_curve() {
    let home = tempdir().unwrap();
    let ran = skyfed(
        home.path(),
        "compare --set rounds=2 --seeds 2 --vary training.mode=real,curve --out s",
    );
    assert!(ran.stdout.contains("curve (curve)"), "{}{}", ran.stdout, ran.stderr);
    for file in ["results.csv", "comparison.csv", "curves.csv"] {
        let rows = rows(&home.path().join("s").join(file));
        assert!(!rows.is_empty() && rows.iter().all(|row| row["training_mode"] == row["arm"]));
    }
    // An arm's seeds share one fit, which is the one that a lone run makes.
    let lone = skyfed(home.path(), "run --set rounds=2 --set training.mode=curve --seed 1 --json");
    let last = &rows(&home.path().join("s/results.csv"))[3];
    assert_eq!(last["accuracy"], lone.json()["accuracy"].to_string());
}

#[test]
fn finished_work_is_never_overwritten_misused_or_shared() {
    let home = tempdir().unwrap();
    let compare = |flags: &str| skyfed(home.path(), &format!("{SMALL} --out s {flags}"));
    compare("--seeds 1 --json").json();
    let study = home.path().join("s");
    let before = tables(&study);
    compare("").assert_refused("add --resume");
    compare("--resume --set training.epochs=7").assert_refused("and is now 7");
    let held = ResultsFolder::resume(FolderKind::Study, &study).unwrap();
    compare("--resume").assert_refused("another process");
    drop(held);

    let cell = study.join(&rows(&study.join("results.csv"))[0]["folder"]);
    skyfed(home.path(), &format!("{SMALL} --resume --out s/cells")).assert_refused("not empty");
    let summary = fs::read_to_string(cell.join("summary.json")).unwrap();
    fs::write(cell.join("summary.json"), summary.replace(env!("CARGO_PKG_VERSION"), "0.0.9"))
        .unwrap();
    assert!(compare("--resume --seeds 1").stderr.contains("cells were run by skyfed 0.0.9"));
    fs::write(cell.join("rounds.csv"), "").unwrap();
    compare("--resume").assert_refused("it has 0 of the run's 3 rounds; delete");
    assert!(tables(&study) == before);
    assert_eq!(fs::read_dir(cell.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn a_failed_cell_is_reported_and_exits_with_1() {
    let home = tempdir().unwrap();
    let compare = |flags: &str| skyfed(home.path(), &format!("{SMALL} --out s --resume {flags}"));
    compare("--seeds 1 --json").json();
    let results = home.path().join("s/results.csv");
    let cell = home.path().join("s").join(&rows(&results)[0]["folder"]);
    fs::write(cell.with_file_name("seed-1"), "a file in the way").unwrap();

    let ran = compare("--seeds 3");
    assert_eq!(ran.status, 1);
    assert!(ran.stderr.contains("failed: full, seed 1:"), "{}", ran.stderr);
    assert!(ran.stdout.contains("1 of 3 cells failed") && ran.stdout.contains("(2 seeds)"));
    let rows = rows(&results);
    assert_eq!([0, 1, 2].map(|row| &*rows[row]["status"]), ["finished", "failed", "finished"]);
    assert!(rows[1]["error"].contains("cannot use it") && rows[1]["accuracy"].is_empty());
    assert!(tables(&home.path().join("s"))[4].contains("full, seed 1:"));
}

#[test]
#[cfg(unix)]
fn file_names_stay_text_and_never_share_a_folder() {
    let home = tempdir().unwrap();
    let files = ["=1+1.toml", "<script>.toml", "(script).toml", "a/x.toml", "b/x.toml"];
    for path in files.map(|file| home.path().join(file)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "rounds = 2").unwrap();
    }
    let printed =
        skyfed(home.path(), &format!("compare {} --seeds 1 --out s --json", files.join(" ")));
    assert_eq!(printed.json()["baseline"], "=1+1");
    let study = home.path().join("s");
    let arms: Vec<_> =
        rows(&study.join("results.csv")).iter().map(|row| row["arm"].clone()).collect();
    assert_eq!(arms, ["'=1+1", "<script>", "(script)", "a/x.toml", "b/x.toml"]);
    assert_eq!(fs::read_dir(study.join("cells")).unwrap().count(), 5);
    let [csv @ .., page] = tables(&study);
    assert!(csv.iter().all(|text| !text.contains(",=") && !text.contains("\n=")));
    assert!(page.contains("&#60;script&#62;") && !page.contains("<script"));
    // Each arm has its curve, and its sample in the legend.
    let curves = fs::read_to_string(study.join("figures/accuracy-by-round.svg")).unwrap();
    let lines = curves.lines().filter(|line| line.contains("class=\"line\""));
    assert_eq!(lines.filter(|line| line.matches('M').count() == 2).count(), 5);
}

#[test]
fn bad_input_exits_with_2_and_leaves_nothing() {
    let home = tempdir().unwrap();
    fs::write(home.path().join("late.toml"), "rounds = 2\nseed = 3").unwrap();
    let grid = "--vary scheduler.method=full,nominal --vary rounds=1,2";
    let cases = [
        ("--vary uav.altitude=5,6", "--vary uav.altitude=5: uav.altitude: there is no such key"),
        ("--vary uav.altitude_m=50,-5", "--vary uav.altitude_m=-5: uav.altitude_m: -5 is out"),
        ("--vary scheduler.deadline_s=9,1e-3", "--vary scheduler.deadline_s=1e-3: scheduler"),
        ("--vary mobility.trace=absent.xml", "absent.xml"),
        ("--vary rounds", "a value is missing"),
        ("--vary rounds=1,,2", "a value is missing"),
        ("--vary rounds=1,1", "it is there twice"),
        ("--vary rounds=1,2 --set rounds=3", "give it once"),
        ("--vary seed=1,2", "use --seeds"),
        ("city city", "it is there twice"),
        ("city late.toml", "late.toml:2: seed: it is 3 here but 0"),
        ("--seeds 0", "0 cells"),
        ("--seeds 4000000000", "1 to 100000 cells"),
        ("--seed 9000000000000000", "--seeds 5: seed"),
        ("--target-accuracy 90", "from 0 to 1"),
        ("--resume", "--out"),
        (&format!("{grid} --baseline full"), r#"of "full, rounds=1", "full, rounds=2""#),
        (&format!("{grid} --baseline ful"), "names no arm"),
    ];
    for (flags, cause) in cases {
        skyfed(home.path(), &format!("compare {flags}")).assert_refused(cause);
    }
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 1);
}

#[test]
fn on_the_sidelink_arms_are_compared_by_delivery_and_return() {
    let home = tempdir().unwrap();
    let words = "compare frl --set rounds=4 --set frl.target_return=0.1 --seeds 2";
    let ran = skyfed(home.path(), &format!("{words} --vary frl.mode=federated,local"));
    let shown = ["Packets delivered", "Channel busy", "Rounds to target", "“federated” delivers"];
    assert!(shown.iter().all(|words| ran.stdout.contains(words)), "{}", ran.stdout);
    assert!(!ran.stdout.to_lowercase().contains("cost"), "{}", ran.stdout);
}

#[test]
fn arms_under_attack_are_compared_by_trust() {
    let home = tempdir().unwrap();
    let words = "compare --set rounds=3 --set attack.kind=backdoor --set evaluation.last=2 \
                 --set selection.method=random --vary aggregation.screen=none,reputation --seeds 2";
    let ran = skyfed(home.path(), &format!("{words} --out s"));
    let study = home.path().join("s");
    let page = &tables(&study)[4];
    for phrase in ["Attackers caught", "Backdoor success runs from", "its last 2 evaluations"] {
        assert!(ran.stdout.contains(phrase) && page.contains(phrase), "{phrase}: {}", ran.stdout);
    }

    let results = rows(&study.join("results.csv"));
    assert!(results[0]["attackers_caught_share"].is_empty());
    assert!(!results[2]["attackers_caught_share"].is_empty());
    let runs = [0, 1, 2, 3].map(|row| Run::read(&study.join(&results[row]["folder"])).unwrap());
    let accepted =
        |run: &Run| run.uploads.iter().filter(|row| row.poisoned && row.accepted).count() as f64;
    let [a, b, c, d] = runs.each_ref().map(accepted);
    let means = rows(&study.join("comparison.csv"));
    let screened = means.iter().rfind(|row| row["metric"] == "poisoned_accepted").unwrap();
    assert_eq!(screened["mean"].parse(), Ok((c + d) / 2.0));
    assert_eq!(screened["difference"].parse(), Ok((c - a + d - b) / 2.0));

    // A curve ends on the final model, and not on the mean that the summary has.
    let curves = rows(&study.join("curves.csv"));
    let end = curves.iter().rfind(|row| row["along"] == "round").unwrap();
    let finals: f64 = runs[2..].iter().filter_map(|run| run.rounds[2].accuracy).sum();
    assert!((end["accuracy"].parse::<f64>().unwrap() - finals / 2.0).abs() < 1e-12);
}

#[test]
fn a_setting_is_called_idle_only_if_no_arm_reads_it() {
    let home = tempdir().unwrap();
    let compare = |flags: &str| {
        let ran = skyfed(home.path(), &format!("compare --set rounds=1 --seeds 1 {flags}"));
        assert_eq!(ran.status, 0, "{}", ran.stderr);
        let warnings = ran.stderr.lines().filter(|line| line.starts_with("warning"));
        (warnings.collect::<Vec<_>>().join("\n"), ran.stdout.contains("Honest shut out"))
    };
    // The first value is the preset's own.
    let idle = "warning: attack.fraction has no effect: it needs an attack.kind";
    assert_eq!(compare("--vary attack.fraction=0.3,0.4,0.5"), (idle.into(), false));
    let read_by_one = "--set attack.fraction=0.4 --vary attack.kind=none,sign-flip";
    assert_eq!(compare(read_by_one), (String::new(), true));
}

#[test]
fn a_study_is_not_resumed_as_another() {
    let home = tempfile::tempdir().unwrap();
    skyfed(home.path(), "compare --seeds 1 --vary rounds=1,2 --out study --json").json();
    skyfed(home.path(), "compare --resume --out study").assert_refused("a study of other arms");
}
