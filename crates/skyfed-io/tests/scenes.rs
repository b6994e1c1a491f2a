//! The reader of nuScenes-format tables, on generated V2X-Sim tables and a real Lyft excerpt.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use approx::assert_relative_eq;
use rand::seq::SliceRandom;
use serde_json::{Value, json};
use skyfed_core::{Point, Seed};
use skyfed_io::InputError;
use skyfed_io::scenes::{self, Scene};
use tempfile::tempdir;

const FIRST_FRAME: u32 = 6;

struct Tables(BTreeMap<&'static str, Vec<Value>>);

impl Tables {
    /// Each scene is a name, a count of agents and a count of frames. Agent k drives along
    /// y = 10k at k metres a frame. Cameras come first and their poses are 1 m off the lidar's.
    fn v2x_sim(scenes: &[(&str, u32, u32)], timestamp: impl Fn(u32) -> f64) -> Self {
        let mut tables = Self(BTreeMap::new());
        for &(scene, agents, frames) in scenes {
            tables.add("scene", json!({"token": scene, "name": scene}));
            for frame in 0..frames {
                let sample = format!("{scene}_{frame:06}");
                tables.add("sample", json!({"token": sample, "scene_token": scene}));
                for agent in 0..agents {
                    tables.add_frames(&sample, agent, frame, timestamp(FIRST_FRAME + frame));
                }
            }
        }
        tables
    }

    fn add_frames(&mut self, sample: &str, agent: u32, frame: u32, timestamp: f64) {
        let cameras = match agent {
            0 => (0..4).map(|camera| format!("CAM_id_0_{camera}")).collect(),
            _ => vec![format!("CAM_FRONT_id_{agent}")],
        };
        let cameras = cameras.into_iter().map(|channel| (channel, "camera", 1));
        for (channel, modality, off_m) in
            cameras.chain([(format!("LIDAR_TOP_id_{agent}"), "lidar", 0)])
        {
            let (pose, mount) = (format!("{channel}/{sample}"), format!("mount of {channel}"));
            if frame == 0 {
                let sensor = json!({"token": channel, "channel": channel, "modality": modality});
                self.add("sensor", sensor);
                self.add("calibrated_sensor", json!({"token": mount, "sensor_token": channel}));
            }
            let translation = [agent * frame + off_m, 10 * agent, 0];
            self.add("ego_pose", json!({"token": pose, "translation": translation}));
            let record = json!({
                "sample_token": sample, "calibrated_sensor_token": mount, "ego_pose_token": pose,
                "timestamp": timestamp, "filename": format!("sweeps/{pose}"),
                "width": 1600, "height": 900,
            });
            self.add("sample_data", record);
        }
    }

    /// The roadside unit and one vehicle, for three frames.
    fn small() -> Self {
        Self::v2x_sim(&[("scene_5", 2, 3)], f64::from)
    }

    fn add(&mut self, table: &'static str, record: Value) {
        self.0.entry(table).or_default().push(record);
    }

    /// Sets a field in the records whose JSON contains `marker`.
    fn set(mut self, table: &str, marker: &str, field: &str, value: Value) -> Self {
        let records = self.0.get_mut(table).unwrap().iter_mut();
        for record in records.filter(|record| record.to_string().contains(marker)) {
            record[field] = value.clone();
        }
        self
    }

    fn write(&self, folder: &Path) {
        fs::create_dir_all(folder).unwrap();
        for (name, records) in &self.0 {
            let text = serde_json::to_string_pretty(records).unwrap();
            fs::write(folder.join(format!("{name}.json")), text).unwrap();
        }
    }

    fn read(&self) -> Result<Vec<Scene>, InputError> {
        let root = tempdir().unwrap();
        self.write(&root.path().join("v2.0"));
        scenes::read(root.path())
    }
}

#[test]
fn agents_get_their_own_channels_and_paths_on_either_clock() {
    let microseconds = |frame| 1.6e15 + 2e5 * f64::from(frame);
    for timestamp in [f64::from, microseconds] {
        let scenes = Tables::v2x_sim(&[("scene_5", 4, 11)], timestamp).read().unwrap();
        assert_relative_eq!(scenes[0].duration_s, 2.0);
        assert_eq!(scenes[0].agents.len(), 4);
        for (k, agent) in scenes[0].agents.iter().enumerate() {
            assert_eq!((&agent.name, agent.is_roadside), (&format!("agent_{k}"), k == 0));
            assert_relative_eq!(agent.frames_per_s(), if k == 0 { 25.0 } else { 10.0 });
            assert!(agent.sensors.iter().all(|sensor| sensor.frames == 11));
            assert_eq!(agent.path.len(), 11);
            for (frame, fix) in agent.path.iter().enumerate() {
                assert_relative_eq!(fix.time_s, frame as f64 / 5.0);
                assert_eq!(fix.position, Point::new((k * frame) as f64, 10.0 * k as f64));
            }
        }
    }
}

#[test]
fn scenes_come_in_natural_order_however_the_records_are_shuffled() {
    let listed = [("scene_10", 3, 4), ("scene_9", 2, 5), ("scene_011", 6, 2), ("scene_1", 2, 1)];
    let mut tables = Tables::v2x_sim(&listed, f64::from);
    let expected = tables.read().unwrap();
    let names: Vec<_> = expected.iter().map(|scene| &scene.name).collect();
    assert_eq!(names, ["scene_1", "scene_9", "scene_10", "scene_011"]);
    assert_eq!(expected[0].agents[0].sensors[0].frames_per_s, None);
    let mut stream = Seed::new(0).stream();
    for _ in 0..5 {
        tables.0.values_mut().for_each(|records| records.shuffle(&mut stream));
        assert_eq!(tables.read().unwrap(), expected);
    }
}

#[test]
fn a_trace_plays_the_scenes_in_turn_without_the_roadside_unit() {
    let listed = [("scene_1", 3, 6), ("scene_2", 2, 16), ("scene_3", 3, 6)];
    let tables = Tables::v2x_sim(&listed, f64::from);
    let tables = tables.set("sample_data", "CAM_FRONT_id_1/scene_2", "sample_token", json!(""));
    let (trace, frames_per_s) = scenes::to_trace(&tables.read().unwrap());
    assert_relative_eq!(trace.end_s, 5.4, epsilon = 1e-12);
    let spans_ms = |track: usize| -> Vec<_> {
        let spells = trace.tracks[track].spells.iter();
        spells.map(|it| [it[0], it[it.len() - 1]].map(|fix| (fix.time_s * 1e3).round())).collect()
    };
    let names: Vec<_> = trace.tracks.iter().map(|track| &track.name).collect();
    assert_eq!(names, ["agent_1", "agent_2"]);
    assert_eq!(spans_ms(0), [[0.0, 1000.0], [1200.0, 4200.0], [4400.0, 5400.0]]);
    assert_eq!(spans_ms(1), [[0.0, 1000.0], [4400.0, 5400.0]]);
    // 10 frames a second for 2 s, and 5 for 3 s.
    assert_relative_eq!(frames_per_s[..], [7.0, 10.0][..], epsilon = 1e-12);
}

#[test]
fn frame_sizes_come_from_files_inside_the_data_set_or_from_pixels() {
    let outer = tempdir().unwrap();
    let (root, outside) = (outer.path().join("set"), outer.path().join("outside"));
    fs::write(&outside, "not a frame").unwrap();
    Tables::small()
        .set("sample_data", "CAM_FRONT_id_1", "filename", json!("../outside"))
        .set("sample_data", "LIDAR_TOP_id_0", "filename", json!(outside))
        .set("sample_data", "CAM_id_0_0", "filename", json!(""))
        .set("sample_data", "CAM_id_0_0", "width", json!(""))
        .write(&root.join("v2.0"));
    let sweeps = root.join("sweeps/LIDAR_TOP_id_1");
    fs::create_dir_all(&sweeps).unwrap();
    fs::write(sweeps.join("scene_5_000000"), [0; 100]).unwrap();
    fs::write(sweeps.join("scene_5_000002"), [0; 300]).unwrap();
    for folder in [root.join("v2.0"), root] {
        let scenes = scenes::read(&folder).unwrap();
        let sensors = scenes[0].agents.iter().flat_map(|agent| &agent.sensors);
        let sizes: Vec<_> = sensors.map(|sensor| sensor.frame_bytes).collect();
        let image = Some(4_320_000.0);
        assert_eq!(sizes, [None, image, image, image, None, image, Some(200.0)]);
    }
}

#[test]
fn dangling_poses_cost_fixes_but_not_frames() {
    let tables = Tables::small()
        .set("ego_pose", "id_1/scene_5_000001", "token", json!("lost"))
        .set("ego_pose", "id_0", "token", json!("lost"));
    let agents = &tables.read().unwrap()[0].agents;
    assert_eq!((agents.len(), agents[0].path.len(), agents[0].sensors[0].frames), (1, 2, 3));
}

#[test]
fn bad_records_are_refused_with_their_table_and_cause() {
    for (table, field, value, cause) in [
        ("ego_pose", "translation", json!([1e300, 0, 0]), "on no map"),
        ("ego_pose", "translation", json!([null, 0, 0]), "null"),
        ("ego_pose", "translation", json!([]), "length"),
        ("sample_data", "timestamp", json!(1.6e18), "microseconds"),
        ("sample_data", "timestamp", json!("noon"), "noon"),
        ("scene", "name", json!(5), "string"),
    ] {
        let error = Tables::small().set(table, "", field, value).read().unwrap_err();
        assert!(error.path.ends_with(format!("{table}.json")), "{error}");
        assert!(error.line > Some(1) && error.cause.contains(cause), "{error}");
    }
    let unlinked = Tables::small().set("sample", "", "scene_token", json!("lost"));
    assert!(unlinked.read().unwrap_err().cause.contains("no record leads"));
}

#[test]
fn timestamps_in_other_units_are_refused() {
    let in_steps_of = |step| Tables::v2x_sim(&[("a", 2, 3)], |frame| step * f64::from(frame));
    let one_vehicle = Tables::small().set("sensor", "", "channel", json!("LIDAR_TOP"));
    for tables in [in_steps_of(0.2), in_steps_of(200.0), one_vehicle] {
        assert!(tables.read().unwrap_err().remedy.contains("microseconds"));
    }
}

#[test]
fn missing_and_broken_tables_are_named() {
    let (root, tables) = (tempdir().unwrap(), Tables::small());
    for name in tables.0.keys() {
        tables.write(root.path());
        let path = root.path().join(format!("{name}.json"));
        let text = fs::read_to_string(&path).unwrap();
        for broken in [&text[..text.len() / 2], "", "{}", "[NaN]", "[{}]", "[] []"] {
            fs::write(&path, broken).unwrap();
            let error = scenes::read(root.path()).unwrap_err();
            assert!(error.path == path && error.line.is_some(), "{error}");
        }
        fs::remove_file(&path).unwrap();
        assert_eq!(scenes::read(root.path()).unwrap_err().path, path);
    }
}

#[test]
fn a_folder_must_hold_exactly_one_version() {
    let root = tempdir().unwrap();
    let cause = |path: &Path| scenes::read(path).unwrap_err().cause;
    assert!(cause(root.path()).contains("scene.json"));
    for version in ["v2.0-mini", "v2.0"] {
        Tables::small().write(&root.path().join(version));
    }
    assert!(cause(root.path()).contains(r#"["v2.0", "v2.0-mini"]"#));
    assert!(cause(&root.path().join("v2.0/scene.json")).contains("not a folder"));
}

/// Expected values are from joining the tables with Python's json module.
#[test]
#[ignore = "needs SKYFED_TEST_DATA"]
fn the_lyft_excerpt_matches_an_independent_join() {
    let data = std::env::var_os("SKYFED_TEST_DATA").unwrap();
    let archive = Path::new(&data).join("nuscenes-format/lyft-sample.tar.gz");
    let root = tempdir().unwrap();
    let tar = Command::new("tar").arg("-xzf").arg(archive).arg("-C").arg(root.path()).status();
    assert!(tar.unwrap().success());
    let [scene] = &scenes::read(root.path()).unwrap()[..] else { panic!("not one scene") };
    assert_eq!(scene.name, "host-a101-lidar0-1240710366399037786-1240710391298976894");
    assert_relative_eq!(scene.duration_s, 0.103_083_25, epsilon = 1e-9);
    let [ego] = &scene.agents[..] else { panic!("not one agent") };
    assert_eq!((ego.name.as_str(), ego.is_roadside, ego.frames_per_s()), ("ego", false, 0.0));
    let times_us: Vec<_> = ego.path.iter().map(|fix| (fix.time_s * 1e6).round() as u32).collect();
    assert_eq!(times_us, [0, 16_660, 33_330, 50_000, 66_660, 83_330, 103_083]);
    assert_eq!(ego.path[0].position, Point::new(457.3505853301973, 2679.91052666971));
    assert_eq!(ego.path[6].position, Point::new(458.4931161174909, 2679.379158520722));
    let sensors: Vec<_> = ego.sensors.iter().map(|it| (&*it.modality, it.frame_bytes)).collect();
    assert_eq!(sensors[..7], [("camera", Some(6_220_800.0)); 7]);
    assert_eq!(sensors[7..], [("lidar", None); 3]);
}
