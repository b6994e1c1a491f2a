//! Real files, against the counts that `count_real_logs.py` prints.

use std::fs::File;
use std::path::PathBuf;

use approx::assert_abs_diff_eq;
use flate2::read::GzDecoder;
use skyfed_io::buildings::{self, Frame};
use skyfed_io::findings::Inspection;
use skyfed_io::radio_log::{self, SignalSettings};
use skyfed_io::trace::{self, Options};
use tempfile::TempDir;

use crate::{assert_refused, read_path, test_data};

fn at_hand(name: &str) -> (PathBuf, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    if !name.ends_with(".tar.gz") {
        return (test_data(name), folder);
    }
    assert_refused(read_path(&test_data(name)), None, "tar archive");
    tar::Archive::new(GzDecoder::new(File::open(test_data(name)).unwrap()))
        .unpack(&folder)
        .unwrap();
    (folder.path().to_owned(), folder)
}

#[test]
#[ignore = "needs SKYFED_TEST_DATA"]
fn traces_match_an_independent_count() {
    for (name, expected) in [
        (
            "trajectories/sf-cabspotting.tar.gz",
            [5.0, 110_714.0, 2_066_257.0, 48_341.246, 74_127.341],
        ),
        ("trajectories/pneuma-sample.csv.gz", [20.0, 60_765.0, 760.2, 491.615, 383.824]),
        ("sumo/others/ns3-project.ns2.tcl.gz", [97.0, 10_843.0, 357.0, 3862.89, 5739.27]),
        ("nuscenes-format/lyft-sample.tar.gz", [1.0, 7.0, 0.103, 1.143, 0.531]),
        ("radio/cicv5g.tar.gz", [6.0, 13_899.0, 1_383_873.003, 850.78, 493.7]),
    ] {
        let (path, _folder) = at_hand(name);
        let facts = Inspection::Trace(trace::read(&path, &Options::default()).unwrap()).facts();
        let found = ["vehicles", "positions", "duration_s", "width_m", "height_m"]
            .map(|key| facts[key].as_f64().unwrap());
        assert_abs_diff_eq!(&found[..], &expected[..], epsilon = 0.01);
    }
}

#[test]
#[ignore = "needs SKYFED_TEST_DATA"]
fn sumos_ns2_export_gives_the_paths_of_its_fcd_file() {
    let [ns2, fcd] = ["ns2.tcl", "fcd.xml"]
        .map(|end| read_path(&test_data(&format!("sumo/others/ns3-project.{end}.gz"))).unwrap());
    assert!(
        fcd.tracks.iter().all(|track| ns2.tracks.iter().any(|node| node.spells == track.spells))
    );
}

#[test]
#[ignore = "needs SKYFED_TEST_DATA"]
fn radio_logs_and_buildings_match_an_independent_count() {
    for (name, samples, sum_db) in [
        ("radio/cicv5g.tar.gz", 13_660, -1_062_156.0),
        ("radio/uav-lte-a2g.csv.gz", 11_060, 1_138_613.0),
        ("radio/uav-lte-a2g-raw-60m.csv.gz", 2780, 289_315.0),
    ] {
        let (path, _folder) = at_hand(name);
        let log = radio_log::read(&path, &SignalSettings::default(), false).unwrap();
        assert_eq!(
            (log.samples().count(), log.samples().map(|it| it.value_db).sum()),
            (samples, sum_db)
        );
    }
    let town =
        buildings::read(&test_data("sumo/hersfeld.buildings.poly.xml.gz"), Frame::Network, 12.0);
    assert_eq!(town.unwrap().0.len(), 2743);
}

#[test]
#[ignore = "needs SKYFED_TEST_DATA"]
fn tracking_boxes_are_no_trace() {
    let (path, _folder) = at_hand("v2x-sim/tracking-ground-truth.tar.gz");
    assert_refused(read_path(&path.join("V2X-val4/3/gt/gt.txt")), None, "in the pixels of a view");
}
