//! What format 1 wrote must open in every later version. `scripts/write-fixtures` made the files.

use std::fs;
use std::path::Path;

use skyfed::run_folder::{Run, read_model};
use skyfed::training_folder::Training;
use tempfile::{TempDir, tempdir};

use crate::skyfed;

fn copy_of_format_1() -> TempDir {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
    let home = tempdir().unwrap();
    for entry in walkdir::WalkDir::new(&source).into_iter().map(Result::unwrap) {
        let copy = home.path().join(entry.path().strip_prefix(&source).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy).unwrap();
        } else {
            fs::copy(entry.path(), copy).unwrap();
        }
    }
    home
}

#[test]
fn a_finished_run_opens_whole() {
    let home = copy_of_format_1();
    let folder = home.path().join("finished");
    let run = Run::read(&folder).unwrap();
    let summary = run.summary.unwrap();
    assert_eq!((run.rounds.len(), run.uploads.len(), run.stations.len()), (3, 6, 3));
    assert_eq!((summary.accuracy, summary.trust.unwrap().attackers), (run.rounds[2].accuracy, 2));
    assert!(!read_model(&folder.join("model.safetensors")).unwrap().is_empty());
    assert_eq!(skyfed(home.path(), "report finished").status, 0);
    assert!(fs::read_to_string(folder.join("report.html")).unwrap().contains("test accuracy"));
    assert_eq!(skyfed(home.path(), "run finished/scenario.toml --json").json()["rounds"], 3);
}

#[test]
fn an_unfinished_run_resumes_from_its_checkpoint() {
    let home = copy_of_format_1();
    let folder = home.path().join("unfinished");
    let before = Run::read(&folder).unwrap();
    let ran = skyfed(home.path(), "run --resume --out unfinished --set rounds=5 --json");
    assert_eq!((&ran.json()["rounds"], &ran.json()["uploads"]), (&5.into(), &10.into()));
    assert!(ran.stderr.contains("resuming after round 2"), "{}", ran.stderr);
    let after = Run::read(&folder).unwrap();
    assert_eq!(after.rounds[..2], before.rounds[..2]);
    // The replayed round, whose last bits may differ on another CPU.
    let [was, is] = [&before, &after].map(|run| run.rounds[2].loss.unwrap());
    assert!((was - is).abs() < 1e-3, "{was} {is}");
}

#[test]
fn a_policy_schedules_and_its_training_goes_on() {
    let home = copy_of_format_1();
    let words =
        "run vecn --set rounds=2 --set scheduler.method=policy --set scheduler.policy=policy";
    assert_eq!(skyfed(home.path(), &format!("{words} --json")).json()["uploads"], 12);
    assert_eq!(skyfed(home.path(), "report policy").status, 0);
    let ran = skyfed(home.path(), "train --resume --out policy --steps 12 --json");
    assert_eq!(ran.json()["steps"], 12);
    assert!(ran.stderr.contains("resuming after step 10"), "{}", ran.stderr);
    assert_eq!(Training::read(&home.path().join("policy")).unwrap().learning.len(), 12);
}
