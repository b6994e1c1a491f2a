//! Writing a run folder and reading it back.

use std::sync::Barrier;
use std::{fs, thread};

use rand::RngExt;
use skyfed_core::{Point, Seed, Tensor};
use skyfed_io::results::{FolderKind, Outset, ResultsFolder};
use skyfed_io::run_folder::{
    FORMAT_VERSION, Map, RoundRow, Run, RunWriter, Summary, UploadRow, read_model,
};
use tempfile::TempDir;

/// Rounds of one upload for each id.
fn example(rounds: u32, ids: &[&str]) -> Run {
    let mut stream = Seed::new(0).stream();
    let mut run = Run {
        scenario_toml: "rounds = 3\n".to_owned(),
        map: Map { roads: vec![vec![Point::new(0.1, -2.0), Point::new(3e6, 4.0)]], uavs: vec![] },
        rounds: Vec::new(),
        uploads: Vec::new(),
        stations: Vec::new(),
        episodes: Vec::new(),
        pdr: Vec::new(),
        summary: None,
    };
    for round in 1..=rounds {
        let accuracy = (round % 2 == 0).then(|| stream.random());
        run.rounds.push(RoundRow {
            round,
            accuracy,
            time_s: stream.random(),
            ..RoundRow::default()
        });
        run.uploads.extend(ids.iter().map(|&id| UploadRow {
            round,
            vehicle: id.to_owned(),
            relay: (!id.is_empty()).then(|| id.to_owned()),
            upload_s: f64::INFINITY,
            y_m: stream.random(),
            ..UploadRow::default()
        }));
    }
    run
}

fn write(run: &Run) -> (TempDir, RunWriter) {
    let folder = tempfile::tempdir().unwrap();
    let outset = Outset { scenario_toml: run.scenario_toml.clone(), ..Outset::default() };
    let mut writer = RunWriter::open(folder.path(), &outset, &run.map).unwrap();
    for row in &run.rounds {
        let uploads: Vec<_> =
            run.uploads.iter().filter(|u| u.round == row.round).cloned().collect();
        writer.write_round(row, &uploads).unwrap();
    }
    (folder, writer)
}

fn text(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

#[test]
fn a_run_reads_back_exactly_while_it_goes_and_when_it_is_done() {
    let run = example(3, &["7", "bus 1"]);
    let (folder, writer) = write(&run);
    assert_eq!(Run::read(folder.path()).unwrap(), run);

    let summary = Summary { accuracy: Some(0.1 + 0.2), time_s: 1.0 / 3.0, ..Summary::default() };
    writer.finish(&summary, None).unwrap();
    assert_eq!(Run::read(folder.path()).unwrap(), Run { summary: Some(summary), ..run });
    assert!(!folder.path().join("model.safetensors").exists());
}

#[test]
fn a_summary_that_overflowed_can_still_be_read() {
    let (folder, writer) = write(&example(0, &[]));
    writer.finish(&Summary { uav_energy_j: f64::INFINITY, ..Summary::default() }, None).unwrap();
    assert!(Run::read(folder.path()).unwrap().summary.unwrap().uav_energy_j.is_nan());
}

#[test]
fn the_columns_are_there_before_any_row() {
    let (folder, _writer) = write(&example(0, &[]));
    assert_eq!(
        text(&folder, "rounds.csv"),
        "round,time_s,latency_s,vehicle_energy_j,uav_energy_j,loss,accuracy,selected,delivered,\
         resource_cost,hindsight_cost,in_range,accepted,non_finite,skipped,validation_loss,\
         validation_accuracy,backdoor_success,handovers,merge_s,backhaul_energy_j,replacements\n"
    );
    assert_eq!(
        text(&folder, "uploads.csv"),
        "round,uav,vehicle,cpu_share,power_share,bandwidth_hz,bits,compute_s,upload_s,energy_j,\
         outcome,at_risk,attacker,reputation,accepted,download_s,x_m,y_m,poisoned,via_uav,\
         handover_s,relay,relay_energy_j,staleness,upload_j,device,idle_j\n"
    );
}

#[test]
fn only_ids_that_a_spreadsheet_would_run_are_changed_and_all_read_back() {
    let ordinary = ["12", "007", "-3", "+1.5", "flow_0.3", "a=b", "<script>", "a,\"b\"\n", ""];
    let guarded = ["=1+1", "+1+1", "-2+3", "-inf", "@SUM(A1)", " =1", "\tx", "\rx", "'", "'=1"];
    let run = example(1, &[&ordinary[..], &guarded].concat());
    let (folder, _writer) = write(&run);
    let table = csv::Reader::from_path(folder.path().join("uploads.csv")).unwrap();
    let cells: Vec<_> = table.into_records().map(|row| row.unwrap()[2].to_owned()).collect();
    assert_eq!(cells[..ordinary.len()], ordinary);
    assert_eq!(cells[ordinary.len()..], guarded.map(|id| format!("'{id}")));
    assert_eq!(Run::read(folder.path()).unwrap(), run);
}

#[test]
fn a_run_killed_at_any_byte_of_a_round_keeps_the_rounds_before() {
    let ids = ["Köln", "two\n\"lines\""];
    let (before, _writer) = write(&example(2, &ids));
    let (after, _writer) = write(&example(3, &ids));
    for name in ["uploads.csv", "rounds.csv"] {
        let (whole, path) = (text(&after, name), before.path().join(name));
        for length in text(&before, name).len()..whole.len() {
            fs::write(&path, &whole.as_bytes()[..length]).unwrap();
            assert_eq!(Run::read(before.path()).unwrap(), example(2, &ids), "{name} {length}");
        }
        fs::write(&path, whole).unwrap();
    }
    assert_eq!(Run::read(before.path()).unwrap(), example(3, &ids));
}

#[test]
fn damage_and_newer_formats_are_refused_with_place_and_cause() {
    let newer = format!(": {}", FORMAT_VERSION + 1);
    for (name, old, new, message) in [
        ("rounds.csv", "\n2,", "\ntwo,", "rounds.csv:3: round: invalid digit"),
        ("rounds.csv", "time_s", "clock", "rounds.csv:2: missing field `time_s`"),
        ("uploads.csv", "\n3,0,", "\n3,", "uploads.csv:4: this row has 26 values for 27 columns"),
        ("summary.json", "\"rounds\": 0", "\"rounds\": -1", "summary.json:5: invalid value"),
        ("format.json", &format!(": {FORMAT_VERSION}"), &newer, "use a newer skyfed"),
    ] {
        let (folder, writer) = write(&example(3, &["a"]));
        writer.finish(&Summary::default(), None).unwrap();
        fs::write(folder.path().join(name), text(&folder, name).replace(old, new)).unwrap();
        let error = Run::read(folder.path()).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn no_two_who_race_for_a_folder_both_get_it() {
    let parent = tempfile::tempdir().unwrap();
    for race in 0..200 {
        let (out, start) = (parent.path().join(format!("new/{race}")), Barrier::new(2));
        let kinds = [FolderKind::Run, [FolderKind::Run, FolderKind::Training][race % 2]];
        let held = thread::scope(|scope| {
            let (out, start) = (&out, &start);
            let racers = kinds.map(|kind| {
                scope.spawn(move || {
                    start.wait();
                    ResultsFolder::resume(kind, out)
                })
            });
            racers.map(|racer| racer.join().unwrap())
        });
        let holders = held.iter().flatten().count();
        // Two kinds may both give way.
        assert!(holders == 1 || holders == 0 && kinds[0] != kinds[1], "{held:?}");
    }
}

#[test]
fn a_run_is_known_without_its_lock_and_other_files_are_never_taken() {
    let (folder, _writer) = write(&example(1, &["a"]));
    let refusal = |kind, out| ResultsFolder::resume(kind, out).unwrap_err().to_string();
    assert!(refusal(FolderKind::Training, folder.path()).contains("holds a run, not a training"));
    let file = folder.path().join("map.json");
    assert!(refusal(FolderKind::Run, &file).contains("cannot use it"));
    let _held = ResultsFolder::resume(FolderKind::Run, folder.path()).unwrap();
    assert!(refusal(FolderKind::Run, folder.path()).contains("another process"));

    let others = tempfile::tempdir().unwrap();
    fs::write(others.path().join("rounds.csv"), "mine").unwrap();
    assert!(refusal(FolderKind::Run, others.path()).contains("not empty"));
    assert_eq!(fs::read_dir(others.path()).unwrap().count(), 1);
}

#[test]
fn the_model_is_plain_safetensors_whatever_the_order_of_its_tensors() {
    let model = [
        Tensor { name: "bias".to_owned(), shape: vec![1], values: vec![-2.0] },
        Tensor { name: "weight".to_owned(), shape: vec![1, 2], values: vec![1.0, 0.5] },
    ];
    let header = r#"{"bias":{"dtype":"F32","shape":[1],"data_offsets":[0,4]},"weight":{"dtype":"F32","shape":[1,2],"data_offsets":[4,12]}}  "#;
    let values = [0, 0, 0, 0xc0, 0, 0, 0x80, 0x3f, 0, 0, 0, 0x3f];
    let expected = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &values].concat();
    for order in [[0, 1], [1, 0]] {
        let (folder, writer) = write(&example(0, &[]));
        writer.finish(&Summary::default(), Some(&order.map(|i| model[i].clone()))).unwrap();
        let path = folder.path().join("model.safetensors");
        assert_eq!(fs::read(&path).unwrap(), expected);
        assert_eq!(read_model(&path).unwrap(), model);

        fs::write(&path, &expected[..expected.len() - 1]).unwrap();
        assert!(read_model(&path).unwrap_err().cause.contains("not a whole safetensors file"));
    }
}
