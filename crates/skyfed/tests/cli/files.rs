//! `inspect` and `calibrate`, and what becomes of the text in users' files.

use std::fs;
use std::path::Path;

use crate::skyfed;

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn radio_log() -> String {
    let row = |step: i32| {
        format!(
            "{step},{},{}\n",
            10 * step,
            40.0 + 30.0 * f64::from(10 * step).log10() + f64::from(step).sin()
        )
    };
    format!("time,distance,path_loss\n{}", (1..200).map(row).collect::<String>())
}

#[test]
fn inspect_tells_each_kind_of_file_and_draws_it() {
    let home = folder_with(&[
        ("trace.csv", "id,t,x,y\na,5,400,0\na,6,410,3\nb,6,500,0\nb,7,,\n"),
        ("radio.csv", &radio_log()),
        ("town.xml", r#"<additional><poly type="building" shape="0,0 9,0 9,9"/></additional>"#),
        ("data.csv", &format!("label,x,y\n{}", "cat,1,2\ndog,3,4\n".repeat(10))),
    ]);
    let inspect =
        |name: &str| skyfed(home.path(), &format!("inspect {name} --json --out {name}.out")).json();
    let trace = inspect("trace.csv");
    assert_eq!(
        ["vehicles", "duration_s", "width_m", "height_m"].map(|key| trace[key].as_f64().unwrap()),
        [2.0, 1.0, 100.0, 3.0]
    );
    assert_eq!(trace["left_out"]["rows without a position"], 1);
    assert_eq!(inspect("radio.csv")["samples"], 199);
    assert_eq!(inspect("town.xml")["buildings"], 1);
    assert_eq!(inspect("data.csv")["classes"]["cat"], 8);
    for picture in [
        "trace.csv.out/figures/map",
        "radio.csv.out/figures/by-distance",
        "town.xml.out/figures/map",
        "data.csv.out/figures/classes",
    ] {
        assert!(
            fs::read_to_string(home.path().join(format!("{picture}.svg")))
                .unwrap()
                .contains("<path")
        );
    }
    skyfed(home.path(), "inspect radio.csv --as trace").assert_refused("mobility.columns.x");
    skyfed(home.path(), "inspect trace.csv --out trace.csv.out")
        .assert_refused("never overwritten");
    skyfed(home.path(), "inspect absent.csv").assert_refused("absent.csv: cannot read it");
}

#[test]
fn calibrate_writes_a_section_that_runs() {
    let home = folder_with(&[("radio.csv", &radio_log())]);
    let fit = skyfed(home.path(), "calibrate radio.csv --json --out fit").json();
    assert!((fit["path_loss_exponent"]["value"].as_f64().unwrap() - 3.0).abs() < 0.05);
    assert!(home.path().join("fit/figures/path-loss.svg").exists());
    assert_eq!(
        skyfed(home.path(), "run fit/channel.toml --set rounds=1 --json").json()["rounds"],
        1
    );
    skyfed(home.path(), "calibrate radio.csv --station -1,2,3").assert_refused("no positions");
}

fn assert_all_text(folder: &Path) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        match path.extension().and_then(|end| end.to_str()) {
            _ if path.is_dir() => assert_all_text(&path),
            Some("html" | "svg") => {
                assert!(!fs::read_to_string(&path).unwrap().contains("<script"), "{path:?}")
            }
            Some("csv") => {
                let mut rows = csv::ReaderBuilder::new()
                    .has_headers(false)
                    .from_path(&path)
                    .unwrap()
                    .into_records();
                assert!(
                    rows.all(|row| row.unwrap().iter().all(|cell| !cell.starts_with('='))),
                    "{path:?}"
                );
            }
            _ => {}
        }
    }
}

#[test]
#[cfg(unix)]
fn ids_and_file_names_stay_text() {
    let rows: String = (0..30)
        .map(|time| format!("{time},<script>,500,{time}\n{time},=1+1,600,{time}\n"))
        .collect();
    let trace = format!("t,<script>,x,y\n{rows}");
    let home = folder_with(&[
        ("<script>.csv", &trace),
        (
            "=1+1.toml",
            "rounds = 3\nfleet.devices = [{ name = '=2+2<script>' }]\n[mobility]\ntrace = '<script>.csv'\ncolumns.id = 2",
        ),
        ("<script>.log", &radio_log()),
    ]);
    for command in [
        "run =1+1.toml --out out/run",
        "compare =1+1.toml --seeds 2 --vary mobility.columns.id=2,<script> --out out/study",
        "inspect <script>.csv --scenario =1+1.toml --out out/inspection",
        "calibrate <script>.log --out out/fit",
    ] {
        skyfed(home.path(), &format!("{command} --json")).json();
    }
    assert_all_text(&home.path().join("out"));
    let text = |name: &str| fs::read_to_string(home.path().join("out").join(name)).unwrap();
    assert!(
        [",'=1+1,", ",<script>,", ",'=2+2<script>,"]
            .iter()
            .all(|cell| text("run/uploads.csv").contains(cell))
    );
    assert!(
        ["run", "inspection", "fit"]
            .iter()
            .all(|page| text(&format!("{page}/report.html")).contains("script&#62;"))
    );
}
