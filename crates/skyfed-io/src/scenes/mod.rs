//! Reads agents' paths and sensor traffic from nuScenes-format tables, such as V2X-Sim's.

mod assemble;
mod folder;
mod playlist;
mod records;
mod table;

use std::path::Path;

use skyfed_core::Fix;

use crate::input::{InputError, natural_key};
use folder::Folder;
pub use folder::holds_scenes;
pub use playlist::to_trace;

/// V2X-Sim records at 5 Hz.
const V2X_SIM_FRAME_S: f64 = 0.2;

#[derive(Clone, Debug, PartialEq)]
pub struct Scene {
    pub name: String,
    /// From the first frame of any sensor to the last.
    pub duration_s: f64,
    /// In order of number; never empty.
    pub agents: Vec<Agent>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    /// `agent_K` in V2X-Sim, and `ego` in tables with one vehicle.
    pub name: String,
    pub is_roadside: bool,
    /// Never empty. Times count from the scene's start and rise strictly.
    pub path: Vec<Fix>,
    /// In order of channel.
    pub sensors: Vec<Sensor>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sensor {
    pub channel: String,
    pub modality: String,
    pub frames: usize,
    /// Unknown with one frame.
    pub frames_per_s: Option<f64>,
    /// The mean size of its first few files. Without them, a camera's uncompressed RGB image.
    pub frame_bytes: Option<f64>,
}

impl Agent {
    /// The sum over the sensors whose rate is known.
    pub fn frames_per_s(&self) -> f64 {
        let rates = self.sensors.iter().filter_map(|sensor| sensor.frames_per_s);
        // `sum` gives -0 when there is no rate, which prints with its sign.
        rates.fold(0.0, |sum, rate| sum + rate)
    }
}

/// Reads the tables in `folder`, or in its one version subfolder. There is at least one scene,
/// and `scene_2` comes before `scene_10`.
pub fn read(folder: &Path) -> Result<Vec<Scene>, InputError> {
    let folder = Folder::find(folder)?;
    let mut scenes = Vec::new();
    for recording in records::read(&folder)? {
        scenes.extend(assemble::scene(recording, &folder)?);
    }
    if scenes.is_empty() {
        return Err(InputError::new(
            &folder.table("sample_data"),
            "no record leads to a scene, a sensor and an ego pose",
            "take all the tables from one release of the data set",
        ));
    }
    scenes.sort_by_cached_key(|scene| natural_key(&scene.name));
    Ok(scenes)
}
