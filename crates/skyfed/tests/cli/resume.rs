//! Killing, interrupting and starving the command, and resuming it.
#![cfg(unix)]

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rand::RngExt;
use skyfed::Seed;
use tempfile::tempdir;

use crate::{Ran, command, skyfed};

const KILLS: usize = 20;
const PATIENCE: Duration = Duration::from_secs(120);

type Files = BTreeMap<PathBuf, Vec<u8>>;

fn files(folder: &Path) -> Files {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    let paths = entries.map(|entry| entry.into_path()).filter(|path| path.is_file());
    paths.map(|path| (path.strip_prefix(folder).unwrap().into(), fs::read(path).unwrap())).collect()
}

/// Every file, without what the wall clock decides.
fn results(folder: &Path) -> Files {
    let timeless = |(path, bytes): (PathBuf, Vec<u8>)| {
        let lines = String::from_utf8_lossy(&bytes).into_owned();
        let lines = lines.lines();
        let kept: Vec<&str> = match path.file_name().unwrap().to_str().unwrap() {
            "summary.json" => lines
                .filter(|line| !line.contains("wall_s") && !line.contains("training_s"))
                .collect(),
            "learning.csv" => {
                let values = lines.flat_map(|line| line.split(',').enumerate());
                values.filter(|&(column, _)| column != 2).map(|(_, value)| value).collect()
            }
            "checkpoint.bin" | "report.html" | "cost-by-time.svg" => Vec::new(),
            name if name.contains("tfevents") => return (path, bytes.len().to_le_bytes().into()),
            _ => return (path, bytes),
        };
        (path, kept.join("\n").into())
    };
    files(folder).into_iter().map(timeless).collect()
}

#[track_caller]
fn assert_same(ours: &Files, expected: &Files) {
    assert_eq!(ours.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>());
    let differing: Vec<_> = ours.keys().filter(|path| ours[*path] != expected[*path]).collect();
    assert!(differing.is_empty(), "{differing:?}");
}

fn start(mut command: Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Returns early if the child ends.
fn wait_until(child: &mut Child, is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() && child.try_wait().unwrap().is_none() {
        if started.elapsed() > PATIENCE {
            child.kill().unwrap();
            panic!("the command makes no headway");
        }
        thread::sleep(Duration::from_millis(1));
    }
}

fn lines_in(table: &Path) -> usize {
    fs::read(table).unwrap_or_default().iter().filter(|&&byte| byte == b'\n').count()
}

fn shell(home: &Path, script: &str) -> Ran {
    Command::new("sh").current_dir(home).args(["-c", script]).output().unwrap().into()
}

fn signal(child: &Child, name: &str) {
    assert_eq!(shell(Path::new("."), &format!("kill -{name} {}", child.id())).status, 0);
}

fn resumed_after(stderr: &str) -> Option<u64> {
    let line = stderr.lines().find(|line| line.starts_with("resuming after"))?;
    line.rsplit(' ').next()?.parse().ok()
}

/// Runs the command that a failure printed.
fn follow_advice(home: &Path, failed: &Ran) -> Ran {
    assert_eq!((failed.status, failed.stdout.as_str()), (1, ""), "{}", failed.stderr);
    let resumed = shell(home, failed.stderr.lines().last().unwrap());
    assert_eq!(resumed.status, 0, "{}{}", failed.stderr, resumed.stderr);
    resumed
}

/// Each kill waits until `table` has a random number of lines, and then for a random while.
fn assert_survives_kills(home: &Path, words: &str, table: &str) {
    let started = Instant::now();
    skyfed(home, &format!("{words} --json --out whole")).json();
    let (took, expected) = (started.elapsed(), results(&home.join("whole")));
    let (out, lines) = (home.join("killed"), lines_in(&home.join("whole").join(table)));
    let mut stream = Seed::new(0).stream();
    let mut moments: Vec<usize> = (0..KILLS).map(|_| stream.random_range(0..=lines)).collect();
    moments.sort_unstable();
    moments[..2].copy_from_slice(&[0, 1]);

    let (mut kills, mut resumes) = (0, BTreeSet::new());
    while kills < KILLS {
        // With the longer wait, tables run ahead of the checkpoint. With none, kills hit saves.
        let every = [0.0, took.as_secs_f64() / 50.0][stream.random_range(0..2)];
        let flags = format!("--resume --out killed --checkpoint-every {every}");
        let mut child = start(command(home, &format!("{words} {flags}")));
        wait_until(&mut child, || lines_in(&out.join(table)) >= moments[kills]);
        thread::sleep(took.mul_f64(stream.random_range(0.0..0.03)));
        child.kill().unwrap();
        let ended = child.wait_with_output().unwrap();
        let stderr = String::from_utf8(ended.stderr).unwrap();
        resumes.extend(resumed_after(&stderr));
        if let Some(status) = ended.status.code() {
            // It finished before the kill, so the remaining kills get a new run.
            assert_eq!(status, 0, "{stderr}");
            assert_same(&results(&out), &expected);
            fs::remove_dir_all(&out).unwrap();
            moments.iter_mut().for_each(|moment| *moment /= 2);
        } else {
            kills += 1;
        }
    }
    skyfed(home, &format!("{words} --json --resume --out killed")).json();
    assert_same(&results(&out), &expected);
    assert!(resumes.len() >= 5, "{resumes:?}");
}

#[test]
fn a_run_killed_at_20_random_moments_ends_with_the_same_bytes() {
    let words = "run --set rounds=120 --set attack.kind=sign-flip --set uav.count=2 \
                 --set aggregation.merge_every=3";
    assert_survives_kills(tempdir().unwrap().path(), words, "rounds.csv");
}

/// A quick training, which follows the curve of a short run and so needs no pilot.
fn training(home: &Path) -> &'static str {
    skyfed(home, "run --set rounds=30 --out curve --json").json();
    "train --set training.curve_from=curve --set policy.evaluation_rounds=10 --set rounds=20"
}

#[test]
fn a_training_killed_at_20_random_moments_ends_with_the_same_bytes() {
    let home = tempdir().unwrap();
    let words = format!("{} --steps 12000", training(home.path()));
    assert_survives_kills(home.path(), &words, "learning.csv");
}

#[test]
fn ctrl_c_prints_a_command_that_resumes_and_the_folder_is_held_until_then() {
    let home = tempdir().unwrap();
    let (home, name) = (home.path(), "ann's $run 1");
    fs::write(home.join("my city.toml"), "rounds = 150").unwrap();
    skyfed(home, "run --set rounds=150 --out whole --json").json();
    let cases = [
        ("INT", vec!["--out", name, "my city.toml"], name),
        ("TERM", vec!["--", "my city.toml"], "runs/my-city-1"),
    ];
    for (kind, arguments, out) in cases {
        let mut run = command(home, "run");
        run.args(arguments);
        let mut child = start(run);
        wait_until(&mut child, || lines_in(&home.join(out).join("rounds.csv")) > 3);
        // Paused, it cannot finish while the second process tries.
        signal(&child, "STOP");
        let second = command(home, "run --resume --out").arg(out).output();
        signal(&child, kind);
        signal(&child, "CONT");
        let stopped = Ran::from(child.wait_with_output().unwrap());
        Ran::from(second.unwrap()).assert_refused("another process");

        let written = lines_in(&home.join(out).join("rounds.csv")) as u64 - 1;
        assert_eq!(resumed_after(&follow_advice(home, &stopped).stderr), Some(written));
        assert_same(&results(&home.join(out)), &results(&home.join("whole")));
    }
}

#[test]
fn an_interrupted_comparison_resumes_its_cells_and_takes_more_rounds() {
    let home = tempdir().unwrap();
    let (home, words) = (home.path(), "compare --seeds 2 --threads 1 --set rounds=60");
    skyfed(home, &format!("{words} --out whole --json")).json();
    let expected = results(&home.join("whole"));
    let cell = expected.keys().find(|path| path.ends_with("seed-1/rounds.csv")).unwrap();
    let table = home.join("cut").join(cell);

    let mut child = start(command(home, &format!("{words} --out cut")));
    wait_until(&mut child, || lines_in(&table) > 3);
    signal(&child, "INT");
    let stopped = Ran::from(child.wait_with_output().unwrap());
    assert!(table.with_file_name("checkpoint.bin").exists(), "{}", stopped.stderr);
    // A cell that started again would make a new table.
    fs::hard_link(&table, home.join("link")).unwrap();
    assert!(follow_advice(home, &stopped).stderr.contains("1 cell to run, 1 kept"));
    assert_same(&results(&home.join("cut")), &expected);
    assert_eq!(lines_in(&home.join("link")), 61);

    let with_rounds =
        |rounds| skyfed(home, &format!("compare --seeds 1 --set rounds={rounds} --resume --out s"));
    assert!([2, 3].iter().all(|&rounds| with_rounds(rounds).stderr.contains("1 cell to run")));
    with_rounds(2).assert_refused("rounds was 3, and is now 2");
}

#[test]
fn a_write_that_fails_keeps_what_was_saved() {
    let home = tempdir().unwrap();
    let home = home.path();
    skyfed(home, "run --set rounds=30 --out whole --json").json();
    let on_a_curve =
        "run --set training.mode=curve --set training.curve_from=whole --set rounds=200";
    skyfed(home, &format!("{on_a_curve} --out curve --json")).json();
    skyfed(home, "run --set rounds=5 --out model --json").json();
    // Under this limit a table fills up in one case, and the model's checkpoint in the other.
    let cases = [
        (format!("{on_a_curve} --out table"), "table", "uploads.csv", "curve"),
        ("run --set rounds=30 --resume --out model".into(), "model", "checkpoint.bin", "whole"),
    ];
    for (words, out, file, unbroken) in cases {
        let program = env!("CARGO_BIN_EXE_skyfed");
        let full = shell(home, &format!("ulimit -f 200; '{program}' {words} --checkpoint-every 0"));
        assert!(full.stderr.contains(&format!("{file}: cannot write it")), "{}", full.stderr);
        assert_eq!(skyfed(home, &format!("report {out}")).status, 0);
        assert!(resumed_after(&follow_advice(home, &full).stderr) >= Some(4));
        assert_same(&results(&home.join(out)), &results(&home.join(unbroken)));
    }
}

#[test]
fn damage_is_refused_and_nothing_is_changed() {
    let home = tempdir().unwrap();
    let (run, out) = (|words: &str| skyfed(home.path(), words), home.path().join("r"));
    run("run --set rounds=4 --out r --json").json();
    let expected = results(&out);
    fs::remove_file(out.join("summary.json")).unwrap();

    type Damage = fn(&mut Vec<u8>);
    let later_format: Damage = |bytes| {
        bytes[12] += 1;
        let crc = crc32c::crc32c(&bytes[12..]);
        bytes[8..12].copy_from_slice(&crc.to_le_bytes());
    };
    let cases: [(&str, Damage, &str); 7] = [
        ("checkpoint.bin", |bytes| bytes[100_000] ^= 1, "checkpoint.bin: it is damaged"),
        ("checkpoint.bin", |bytes| bytes[12] += 1, "checkpoint.bin: it is damaged"),
        ("checkpoint.bin", |bytes| bytes.truncate(bytes.len() - 1), "delete r/checkpoint.bin"),
        ("checkpoint.bin", Vec::clear, "cut short"),
        ("checkpoint.bin", later_format, "has format 2, and this skyfed reads up to format 1"),
        ("uploads.csv", |bytes| bytes.truncate(500), "uploads.csv: it is shorter"),
        ("rounds.csv", |bytes| bytes[400] ^= 1, "rounds.csv: it is not as it was"),
    ];
    for (name, damage, cause) in cases {
        let whole = fs::read(out.join(name)).unwrap();
        let mut damaged = whole.clone();
        damage(&mut damaged);
        fs::write(out.join(name), damaged).unwrap();
        let before = files(&out);
        run("run --resume --out r").assert_refused(cause);
        assert_same(&files(&out), &before);
        fs::write(out.join(name), whole).unwrap();
    }

    fs::remove_file(out.join("stations.csv")).unwrap();
    run("run --resume --out r").assert_refused("stations.csv: cannot read it");
    fs::remove_file(out.join("checkpoint.bin")).unwrap();
    fs::write(out.join(".skyfed-draft-a1b2c3"), "left by a kill").unwrap();
    assert_eq!(resumed_after(&run("run --resume --out r").stderr), None);
    assert_same(&results(&out), &expected);
}

#[test]
fn only_more_rounds_may_change_and_a_finished_run_is_left_alone() {
    let home = tempdir().unwrap();
    let (run, out) = (|words: &str| skyfed(home.path(), words), home.path().join("r"));
    let summary = run("run baseline --set rounds=4 --out r --json").json();
    let before = files(&out);
    assert_eq!(run("run --resume --out r --json").json(), summary);
    let refusals = [
        ("run baseline --set rounds=4 --out r", "add --resume"),
        ("run --resume --out r --set rounds=3", "rounds was 4, and is now 3"),
        ("run --resume --out r --set rounds=9 --set training.lr=0.2", "training.lr was 0.1, and"),
        ("run --resume --out r --seed 1", "seed was 0, and is now 1"),
        ("run city --resume --out r", "other settings"),
        ("compare --resume --out r", "holds a run, not a study"),
        ("run --resume --out r/figures", "not empty"),
        ("run --resume", "--out"),
        ("run --checkpoint-every -1", "0 or more"),
    ];
    for (words, cause) in refusals {
        run(words).assert_refused(cause);
    }
    assert_same(&files(&out), &before);

    let scenario = fs::read_to_string(out.join("scenario.toml")).unwrap();
    fs::write(out.join("scenario.toml"), scenario.replace("seed = 0", "seed = 1")).unwrap();
    run("run --resume --out r --set rounds=9").assert_refused("seed was 0");
    fs::write(out.join("scenario.toml"), scenario).unwrap();
    assert_eq!(resumed_after(&run("run --resume --out r --set rounds=9").stderr), Some(3));
    run("run baseline --set rounds=9 --resume --out absent --json").json();
    assert_same(&results(&out), &results(&home.path().join("absent")));
}

#[test]
fn a_finished_training_takes_more_steps_and_nothing_else() {
    let home = tempdir().unwrap();
    let (run, out) = (|words: &str| skyfed(home.path(), words), home.path().join("t"));
    let words = format!("{} --agent a3c --steps 201 --out t --json", training(home.path()));
    let summary = run(&words).json();
    let before = files(&out);
    assert_eq!(run("train --resume --out t --json").json(), summary);
    run("train --resume --out t --steps 200").assert_refused("agent.steps was 201");
    run("train --resume --out t --set rounds=21").assert_refused("only agent.steps may grow");
    run("run --resume --out t").assert_refused("holds a training, not a run");
    assert_same(&files(&out), &before);

    for (steps, after) in [(202, 202), (300, 204)] {
        let more = run(&format!("train --resume --out t --steps {steps} --json"));
        assert_eq!(
            (more.json()["steps"].as_u64(), resumed_after(&more.stderr)),
            (Some(steps), Some(after))
        );
    }
    let table = Path::new("learning.csv");
    assert!(files(&out)[table].starts_with(&before[table]));
}

#[test]
fn a_folder_killed_while_its_first_files_were_written_starts_again() {
    let home = tempdir().unwrap();
    let run =
        |out: &str| skyfed(home.path(), &format!("run --set rounds=2 --resume --json --out {out}"));
    run("whole").json();
    let (whole, out) = (home.path().join("whole"), home.path().join("r"));
    let in_order = ["run.lock", "format.json", "scenario.toml", "map.json", "rounds.csv"];
    for count in 1..=in_order.len() {
        fs::create_dir(&out).unwrap();
        for (index, name) in in_order[..count].iter().enumerate() {
            let bytes = fs::read(whole.join(name)).unwrap();
            fs::write(out.join(name), if index < 3 { &bytes } else { &bytes[..9] }).unwrap();
        }
        run("r").json();
        assert_same(&results(&out), &results(&whole));
        fs::remove_dir_all(&out).unwrap();
    }
}
