//! Writing a run folder and reading it back.

use std::fs;

use rand::RngExt;
use skyfed_core::{Point, Seed, Tensor};
use skyfed_io::run_folder::{
    FORMAT_VERSION, Map, RoundRow, Run, RunWriter, Summary, UploadRow, claim_folder, read_model,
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
    let mut writer = RunWriter::create(folder.path(), &run.scenario_toml, &run.map).unwrap();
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
         handover_s,relay,relay_energy_j,staleness,upload_j\n"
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
        ("uploads.csv", "\n3,0,", "\n3,", "uploads.csv:4: this row has 24 values for 25 columns"),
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
fn a_folder_holds_one_run_only() {
    let parent = tempfile::tempdir().unwrap();
    let out = parent.path().join("new/run");
    for _ in 0..2 {
        assert_eq!(claim_folder(Some(&out), "city").unwrap(), out);
    }
    RunWriter::create(&out, "first", &Map::default()).unwrap();
    let error = RunWriter::create(&out, "second", &Map::default()).unwrap_err();
    assert!(error.to_string().contains("another run"), "{error}");
    assert!(claim_folder(Some(&out), "city").unwrap_err().cause.contains("not empty"));
    assert!(claim_folder(Some(&out.join("map.json")), "city").is_err());
    assert_eq!(Run::read(&out).unwrap().scenario_toml, "first");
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
