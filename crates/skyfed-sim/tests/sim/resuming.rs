use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use skyfed_core::plugin::{Plugin, PluginError, Scheduler};
use skyfed_core::{Allocation, Observation};
use skyfed_io::results::{FolderKind, ResultsFolder};
use skyfed_io::run_folder::{FrlSummary, Summary};
use skyfed_io::training_folder::{LearningRow, Training};
use skyfed_sim::training::Session;
use skyfed_sim::{Checkpointing, Curves, Error, Event, Inputs, Registry, Simulation, record};
use tempfile::tempdir;

use crate::{loaded, record_in, simulation, simulation_with};

type Results = (Summary, BTreeMap<String, Vec<u8>>);

/// All but the wall-clock figures.
fn results(folder: &Path, summary: Summary) -> Results {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = files.filter(|path| path.extension().is_some_and(|end| end != "bin"));
    let mut files: BTreeMap<_, _> = files
        .map(|path| (path.file_name().unwrap().display().to_string(), fs::read(path).unwrap()))
        .collect();
    files.remove("summary.json").unwrap();
    let frl = summary.frl.clone().map(|frl| FrlSummary { samples_per_s: None, ..frl });
    (Summary { wall_s: 0.0, wall_s_per_round: None, frl, ..summary }, files)
}

fn unbroken(mut simulation: Simulation) -> Results {
    let out = tempdir().unwrap();
    results(out.path(), record_in(out.path(), &mut simulation).unwrap())
}

fn assert_same(ours: Results, expected: Results, words: &str) {
    assert!(ours.1.keys().eq(expected.1.keys()), "{words}");
    for (name, bytes) in ours.1 {
        assert!(bytes == expected.1[&name], "{name} of {words}");
    }
    assert_eq!(ours.0, expected.0, "{words}");
}

fn stopping_at_once() -> Checkpointing {
    let checkpointing = Checkpointing::default();
    checkpointing.stop.store(true, Ordering::Relaxed);
    checkpointing
}

fn assert_resumes_after_every_round(words: &str, new: impl Fn() -> Simulation) {
    let (out, registry, stop) = (tempdir().unwrap(), Registry::default(), stopping_at_once());
    let folder = ResultsFolder::resume(FolderKind::Run, out.path()).unwrap();
    let mut stops = 0;
    let summary = loop {
        match record(&mut new(), &registry, &folder, &stop, Instant::now(), &mut |_| ()) {
            Err(Error::Interrupted) => stops += 1,
            other => break other.unwrap(),
        }
        assert!(stops < 100, "{words} makes no headway");
    };
    assert!(stops > 1 && stops + 1 >= summary.rounds, "{words}");
    assert_same(results(out.path(), summary), unbroken(new()), words);
}

#[test]
fn a_run_that_is_stopped_after_every_round_ends_as_an_unbroken_one() {
    let supervised = [
        "uav.count=3 aggregation.merge_every=3 uav.battery_wh=0.5 relay.enabled=true",
        "uav.count=2 uav.placement=follow attack.kind=on-off attack.lying_uavs=1",
        "training.method=fedbuff aggregation.buffer=2 attack.kind=gaussian",
        "training.method=scaffold selection.method=oort training.lr_schedule=cosine",
        "training.method=fedadam compression.method=top-k selection.method=round-robin",
        "compression.method=qsgd scheduler.method=random attack.kind=adaptive",
        "attack.kind=backdoor evaluation.every=3 evaluation.last=3 selection.method=dqn",
        "selection.method=actor-critic attack.kind=alie aggregation.method=centred-clipping",
        "training.method=central training.optimiser=adam",
        "model.name=lenet model.dropout=0.2 training.momentum=0.9 selection.method=epsilon-greedy",
        "stop.accuracy=0.3",
    ];
    let supervised = supervised.map(|words| format!("city rounds=8 fleet.vehicles=16 {words}"));
    let sidelink = ["frl", "frl frl.mode=offload", "frl frl.method=fedsgd"]
        .map(|words| format!("{words} rounds=5 frl.target_return=0.5"));
    for words in supervised.iter().chain(&sidelink).map(String::as_str).chain(["highway rounds=3"])
    {
        assert_resumes_after_every_round(words, || simulation(words));
    }
}

#[test]
fn a_run_on_a_curve_resumes_too() {
    let words = "city rounds=8 training.mode=curve uav.count=2";
    let (scenario, registry) = (loaded(words).unwrap().scenario, Registry::default());
    let inputs = Inputs::read(&scenario, &|_| ()).unwrap();
    let curves = Some(Curves::fit(&scenario, &inputs, &registry).unwrap());
    let new = || Simulation::with_curves(&scenario, &inputs, &registry, curves).unwrap();
    assert_resumes_after_every_round(words, new);
}

#[test]
fn more_rounds_on_a_finished_run_give_the_longer_run() {
    // Round 4 ends the short run with a merge and an evaluation that the long one lacks.
    let words = "city uav.count=2 aggregation.merge_every=3 evaluation.every=3";
    let with_rounds = |rounds: u32| simulation(&format!("{words} rounds={rounds}"));
    let out = tempdir().unwrap();
    for rounds in [1, 4, 5, 8] {
        let summary = record_in(out.path(), &mut with_rounds(rounds)).unwrap();
        assert_same(results(out.path(), summary), unbroken(with_rounds(rounds)), words);
    }
}

struct FailsInRound(u32);

impl Plugin for FailsInRound {}

impl Scheduler for FailsInRound {
    fn schedule(&mut self, selected: &Observation) -> Result<Vec<Allocation>, PluginError> {
        let flat_out = Allocation::flat_out(selected.equal_bandwidth_hz());
        let allocations = vec![flat_out; selected.vehicles.len()];
        if selected.round == self.0 { Err("no licence".into()) } else { Ok(allocations) }
    }
}

#[test]
fn a_plug_in_that_fails_leaves_the_last_checkpoint() {
    let out = tempdir().unwrap();
    let folder = ResultsFolder::resume(FolderKind::Run, out.path()).unwrap();
    let checkpointing = Checkpointing { every: Some(Duration::ZERO), ..Checkpointing::default() };
    let mut resumed = Vec::new();
    let outcomes = [4, 0].map(|round| {
        let mut registry = Registry::default();
        registry.schedulers.add("full", move |_| Ok(Box::new(FailsInRound(round))));
        let mut run = simulation_with("city rounds=6 scheduler.method=full", &registry).unwrap();
        let on_event = &mut |event: Event<_>| {
            if let Event::Resumed(rounds) = event {
                resumed.push(rounds);
            }
        };
        let outcome =
            record(&mut run, &registry, &folder, &checkpointing, Instant::now(), on_event);
        outcome.map(|summary| summary.rounds).map_err(|error| error.to_string())
    });
    assert_eq!((outcomes, resumed), ([Err("no licence".into()), Ok(6)], vec![3]));
}

#[test]
fn a_changed_input_file_is_refused() {
    let home = tempdir().unwrap();
    let (trace, table) = (home.path().join("trace.xml"), home.path().join("table.csv"));
    let write = |y_m: u32, label: u32| {
        let step =
            |s| format!(r#"<timestep time="{s}"><vehicle id="a" x="{s}" y="{y_m}"/></timestep>"#);
        let steps: String = (200..260).map(step).collect();
        fs::write(&trace, format!("<fcd-export>{steps}</fcd-export>")).unwrap();
        let rows: String = (0..40).map(|row| format!("{row},{}\n", (row + label) % 2)).collect();
        fs::write(&table, format!("speed,label\n{rows}")).unwrap();
    };
    let [trace_path, table_path] = [trace.display(), table.display()];
    let words =
        format!("city rounds=2 mobility.trace={trace_path} data.set=files data.path={table_path}");
    let resume = |y_m, label| {
        write(y_m, label);
        record_in(&home.path().join("out"), &mut simulation(&words)).map_err(|e| e.to_string())
    };
    let first = resume(500, 0);
    for refused in [resume(501, 0), resume(500, 1)] {
        assert!(refused.unwrap_err().contains("has changed"));
    }
    assert_eq!(resume(500, 0).unwrap(), first.unwrap());
}

#[test]
fn a_training_on_real_rounds_resumes_within_its_episodes() {
    let words = "city rounds=5 fleet.vehicles=8 selection.count=2 data.samples_per_vehicle=4 \
                 training.mode=real aggregation.validation_samples=10 aggregation.screen=none \
                 selection.method=round-robin policy.evaluation_rounds=10 agent.steps=8 \
                 agent.warm_up_steps=2 agent.discount=0.5";
    let (scenario, registry) = (loaded(words).unwrap().scenario, Registry::default());
    let inputs = Inputs::read(&scenario, &|_| ()).unwrap();
    let [unbroken, broken] = [Checkpointing::default(), stopping_at_once()].map(|checkpointing| {
        let out = tempdir().unwrap();
        let folder = ResultsFolder::resume(FolderKind::Training, out.path()).unwrap();
        let go_on = |_: &u32| {
            let mut session = Session::new(&scenario, &inputs, &registry).unwrap();
            matches!(session.record(&folder, &checkpointing, &mut |_| ()), Err(Error::Interrupted))
        };
        let stops = (0..20).take_while(go_on).count();
        let rows = Training::read(out.path()).unwrap().learning.into_iter();
        let rows: Vec<_> = rows.map(|row| LearningRow { training_s: 0.0, ..row }).collect();
        (stops, rows, fs::read(out.path().join("policy.safetensors")).unwrap())
    });
    assert_eq!((unbroken.0, broken.0, unbroken.1), (0, 8, broken.1));
    assert!(unbroken.2 == broken.2);
}
