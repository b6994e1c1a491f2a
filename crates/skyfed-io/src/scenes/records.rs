//! Follows the tokens from each sensor frame to its scene, its channel and its pose.

use std::collections::{BTreeMap, HashMap};

use ring::digest::{SHA256, digest};
use serde::Deserialize;
use skyfed_core::Point;

use super::folder::Folder;
use super::table;
use crate::InputError;
use crate::input::FARTHEST_M;

/// Beyond Unix time in microseconds.
const LATEST_US: f64 = 1e16;
/// How many files of one sensor in one scene are looked for on disk.
const SIZED_FILES: usize = 8;

/// The frames of one scene, by channel.
pub(super) struct Recording {
    pub name: String,
    pub feeds: BTreeMap<String, Feed>,
}

#[derive(Default)]
pub(super) struct Feed {
    pub modality: String,
    pub frames: Vec<Frame>,
    pub first_files: Vec<String>,
    pub pixels: Option<f64>,
}

pub(super) struct Frame {
    pub timestamp: f64,
    pub position: Option<Point>,
}

#[derive(Deserialize)]
struct SceneRecord {
    token: String,
    name: String,
}

#[derive(Deserialize)]
struct SampleRecord {
    token: String,
    scene_token: String,
}

#[derive(Deserialize)]
struct SensorRecord {
    token: String,
    channel: String,
    modality: String,
}

#[derive(Deserialize)]
struct CalibrationRecord {
    token: String,
    sensor_token: String,
}

#[derive(Deserialize)]
struct PoseRecord {
    token: String,
    translation: [f64; 3],
}

/// Its own timestamp dates its pose: Lyft stamps all the poses of a sample with one time.
#[derive(Deserialize)]
struct FrameRecord {
    sample_token: String,
    calibrated_sensor_token: String,
    ego_pose_token: String,
    timestamp: f64,
    filename: Option<String>,
    #[serde(default)]
    width: serde_json::Value,
    #[serde(default)]
    height: serde_json::Value,
}

/// In the order of the scene table. A frame whose scene or sensor is absent is left out.
pub(super) fn read(folder: &Folder) -> Result<Vec<Recording>, InputError> {
    let mut recordings = Vec::new();
    let scenes = by_token(folder, "scene", |SceneRecord { token, name }| {
        recordings.push(Recording { name, feeds: BTreeMap::new() });
        Some((token, recordings.len() - 1))
    })?;
    let samples = by_token(folder, "sample", |sample: SampleRecord| {
        Some((sample.token, *scenes.get(&sample.scene_token)?))
    })?;
    let sensors =
        by_token(folder, "sensor", |sensor: SensorRecord| Some((sensor.token.clone(), sensor)))?;
    let calibrations = by_token(folder, "calibrated_sensor", |record: CalibrationRecord| {
        Some((record.token, sensors.get(&record.sensor_token)?))
    })?;
    let poses = Poses::read(folder)?;

    table::for_each(&folder.table("sample_data"), |record: FrameRecord| {
        let timestamp = record.timestamp;
        if timestamp.abs() > LATEST_US {
            return Err(format!("the timestamp {timestamp:e} is too large to be microseconds"));
        }
        let scene = samples.get(&record.sample_token);
        if let Some((&scene, sensor)) = scene.zip(calibrations.get(&record.calibrated_sensor_token))
        {
            let feed = recordings[scene].feeds.entry(sensor.channel.clone()).or_insert_with(|| {
                let sides = record.width.as_f64().zip(record.height.as_f64());
                let pixels = sides.map(|(width, height)| width * height);
                let pixels = pixels.filter(|&pixels| pixels >= 1.0 && pixels.is_finite());
                Feed { modality: sensor.modality.clone(), pixels, ..Feed::default() }
            });
            feed.frames.push(Frame { timestamp, position: poses.get(&record.ego_pose_token) });
            if feed.first_files.len() < SIZED_FILES {
                feed.first_files.extend(record.filename);
            }
        }
        Ok(())
    })?;
    Ok(recordings)
}

fn by_token<R: serde::de::DeserializeOwned, V>(
    folder: &Folder,
    name: &str,
    mut entry: impl FnMut(R) -> Option<(String, V)>,
) -> Result<HashMap<String, V>, InputError> {
    let mut index = HashMap::new();
    table::for_each(&folder.table(name), |record| {
        index.extend(entry(record));
        Ok(())
    })?;
    Ok(index)
}

/// There is a pose for each frame, so they are sorted by a digest of the token: 32 bytes each.
struct Poses(Vec<(u128, Point)>);

impl Poses {
    fn read(folder: &Folder) -> Result<Self, InputError> {
        let mut poses = Vec::new();
        table::for_each(&folder.table("ego_pose"), |pose: PoseRecord| {
            let [x_m, y_m, _] = pose.translation;
            if x_m.abs().max(y_m.abs()) > FARTHEST_M {
                return Err(format!("the translation x={x_m:?}, y={y_m:?} is on no map"));
            }
            poses.push((Self::key(&pose.token), Point::new(x_m, y_m)));
            Ok(())
        })?;
        poses.sort_by_key(|&(key, _)| key);
        Ok(Self(poses))
    }

    /// As in the other tables, the last record with a token wins.
    fn get(&self, token: &str) -> Option<Point> {
        let wanted = Self::key(token);
        let &(key, position) = self.0[..self.0.partition_point(|pose| pose.0 <= wanted)].last()?;
        (key == wanted).then_some(position)
    }

    fn key(token: &str) -> u128 {
        let digest = digest(&SHA256, token.as_bytes());
        u128::from_le_bytes(*digest.as_ref().first_chunk().expect("SHA-256 has 32 bytes"))
    }
}
