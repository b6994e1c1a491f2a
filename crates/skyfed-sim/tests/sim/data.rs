use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use skyfed_io::run_folder::UploadRow;
use skyfed_sim::study::{Design, Study};
use skyfed_sim::{Inputs, Registry};
use tempfile::tempdir;

use crate::{finish, loaded, record_in, simulation, simulation_with};

/// A scenario on a table in which ann, bo and cy own 1, 2 and 3 training samples.
fn owned(home: &Path) -> String {
    let rows = ["cy", "bo", "cy", "ann", "bo", "cy"].into_iter().zip(0..);
    let rows =
        rows.map(|(owner, row)| format!("{row},{},{owner},train\n", ["go", "stop"][row % 2]));
    let table = format!("gap,label,owner,split\n{}9,go,,test\n", rows.collect::<String>());
    fs::write(home.join("mine.csv"), table).unwrap();
    let scenario = "rounds = 1\ndata.set = 'files'\ndata.path = 'mine.csv'\nuav.radius_m = 1e4\n\
                    fleet.cpu_hz = [1e9, 1e9]\nscheduler.method = 'full'\nselection.method = 'all'\n\
                    aggregation.screen = 'none'";
    fs::write(home.join("mine.toml"), scenario).unwrap();
    home.join("mine.toml").display().to_string()
}

fn trace(home: &Path, ids: &[&str]) -> String {
    let step = |s: u32| {
        let vehicle = |id| format!(r#"<vehicle id="{id}" x="{s}" y="500"/>"#);
        format!(
            r#"<timestep time="{s}">{}</timestep>"#,
            ids.iter().map(vehicle).collect::<String>()
        )
    };
    let steps: String = (200..230).map(step).collect();
    fs::write(home.join("trace.xml"), format!("<fcd-export>{steps}</fcd-export>")).unwrap();
    format!("mobility.trace={}", home.join("trace.xml").display())
}

/// The vehicles, from the least work to the most.
fn by_work(words: &str) -> String {
    let mut uploads: Vec<UploadRow> = finish(&mut simulation(words)).uploads;
    uploads.sort_by(|a, b| a.compute_s.total_cmp(&b.compute_s));
    assert!(uploads.is_sorted_by(|a, b| a.compute_s < b.compute_s));
    uploads.iter().map(|upload| &*upload.vehicle).collect::<Vec<_>>().join(" ")
}

#[test]
fn owners_are_the_fleet_and_meet_a_traces_vehicles_by_name() {
    let home = tempdir().unwrap();
    let mine = owned(home.path());
    assert_eq!(by_work(&mine), "ann bo cy");
    assert_eq!(
        by_work(&format!("{mine} {}", trace(home.path(), &["cy", "ann", "bo"]))),
        "ann bo cy"
    );
    assert_eq!(by_work(&format!("{mine} {}", trace(home.path(), &["p", "q", "r"]))), "p q r");
    let dealt_anew = simulation(&format!("{mine} data.partition=iid fleet.vehicles=2"));
    assert_eq!(dealt_anew.vehicle_count(), 2);
    assert!(dealt_anew.mechanisms().iter().any(|it| it.setting.contains("owners are unused")));
}

#[test]
fn a_fleet_that_cannot_be_the_owners_is_refused() {
    let home = tempdir().unwrap();
    let mine = owned(home.path());
    for (words, expected) in [
        (format!("{mine} fleet.vehicles=5"), "a fleet of 5, and the training data has 3 owners"),
        (
            format!("{mine} {}", trace(home.path(), &["ann"])),
            "mobility.trace: it gives a fleet of 1",
        ),
        ("city data.partition=owner".into(), "owner needs data that names"),
        ("city data.set=files".into(), "set data.path"),
    ] {
        let message = simulation_with(&words, &Registry::default()).err().unwrap().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn the_run_folder_explains_the_data_and_repeats_the_run() {
    let (home, out) = (tempdir().unwrap(), tempdir().unwrap());
    let mut first = simulation(&owned(home.path()));
    record_in(out.path(), &mut first).unwrap();
    let data: Value =
        serde_json::from_slice(&fs::read(out.path().join("data.json")).unwrap()).unwrap();
    assert_eq!(data["classes"], json!(["go", "stop"]));
    assert_eq!(data["owners"], json!(["ann", "bo", "cy"]));
    assert_eq!(data["scales"], json!([[0.0, 1.0, 2.0, 3.0, 4.0, 5.0]]));
    let again = simulation(out.path().join("scenario.toml").to_str().unwrap());
    assert_eq!((again.scenario(), again.scenario().fleet.vehicles), (first.scenario(), 3));
}

#[test]
fn arms_share_data_only_if_they_read_it_alike() {
    let home = tempdir().unwrap();
    let design = Design {
        scenarios: vec![owned(home.path()).into()],
        vary: vec!["data.ignore_columns=['gap'],['lane']".into(), "rounds=1,2".into()],
        set: Vec::new(),
        seeds: 1,
        baseline: None,
        target_accuracy: None,
    };
    let table = "gap,label,owner,lane\n1,a,0,0\n2,a,0,1\n3,a,1,2\n4,b,1,2\n5,b,1,2\n";
    fs::write(home.path().join("mine.csv"), table).unwrap();
    let study = Study::new(&design, &Registry::default(), &|_| ()).unwrap();
    let features: Vec<_> = study.arms().iter().map(|arm| &*arm.inputs.legend.features[0]).collect();
    assert_eq!(features, ["lane", "lane", "gap", "gap"]);
    assert!(study.arms().iter().all(|arm| arm.scenario.fleet.vehicles == 2));
}

#[test]
fn the_sidelink_reads_no_data() {
    let scenario = loaded("highway data.set=cifar10 data.path=absent").unwrap().scenario;
    assert!(Inputs::read(&scenario, &|_| ()).unwrap().data.train.is_empty());
}
