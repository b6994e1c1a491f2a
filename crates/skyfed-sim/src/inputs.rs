//! What a scenario reads from files.

use std::path::Path;
use std::sync::Arc;

use skyfed_core::{Dataset, SettingError, Trace, VehicleId};
use skyfed_io::data::{IdxSet, digits, load_idx};
use skyfed_io::{InputError, scenes};

use crate::Error;
use crate::scenario::{DataSet, Scenario};

/// The FRL paper's 6:4 split.
const TRAINING_SCENES: f64 = 0.6;

/// What recorded scenes give beside the training scenes' trace.
#[derive(Debug)]
pub struct Scenes {
    /// For each vehicle of that trace.
    pub frames_per_s: Vec<f64>,
    /// The held-out scenes, and their vehicles' rates.
    pub test: (Arc<Trace>, Vec<f64>),
}

fn read_scenes(folder: &Path) -> Result<(Trace, Scenes), InputError> {
    let all = scenes::read(folder)?;
    let (train, test) = all.split_at((TRAINING_SCENES * all.len() as f64).round() as usize);
    let [(trace, frames_per_s), (test, test_rates)] = [train, test].map(scenes::to_trace);
    let moves = |trace: &Trace| {
        trace.tracks.iter().flat_map(|track| &track.spells).any(|spell| spell.len() > 1)
    };
    if !moves(&trace) || !moves(&test) {
        let cause = format!(
            "its {} scenes cannot be split into moving vehicles to train and to test on",
            all.len()
        );
        return Err(InputError::new(folder, cause, "give tables with two scenes or more"));
    }
    Ok((trace, Scenes { frames_per_s, test: (Arc::new(test), test_rates) }))
}

/// Runs that differ in other settings can share it.
#[derive(Clone, Debug)]
pub struct Inputs {
    pub data: Arc<Dataset>,
    pub trace: Option<Arc<Trace>>,
    pub scenes: Option<Arc<Scenes>>,
}

impl Inputs {
    /// `on_download` is told of each file that must be fetched.
    pub fn read(scenario: &Scenario, on_download: &dyn Fn(&str)) -> Result<Self, Error> {
        let (trace, scenes) = match (&scenario.mobility.trace, &scenario.frl.scenes) {
            (Some(_), Some(_)) => {
                let cause = "mobility.trace gives the paths too";
                return Err(SettingError::new("frl.scenes", cause, "remove one of them").into());
            }
            (None, Some(folder)) => Some(read_scenes(folder)?).unzip(),
            (file, None) => (file.as_deref().map(skyfed_io::trace::read).transpose()?, None),
        };
        let folder = scenario.data.path.as_deref();
        let data = match scenario.data.set {
            DataSet::Digits if folder.is_some() => {
                let remedy = "set data.set to the data set in that folder, or remove data.path";
                return Err(
                    SettingError::new("data.path", "the digits are built in", remedy).into()
                );
            }
            DataSet::Digits => digits(),
            DataSet::FashionMnist => load_idx(IdxSet::FashionMnist, folder, on_download)?,
            DataSet::Mnist => load_idx(IdxSet::Mnist, folder, on_download)?,
        };
        Ok(Self { data: Arc::new(data), trace: trace.map(Arc::new), scenes: scenes.map(Arc::new) })
    }

    /// The vehicle's id in the trace, or else its number.
    pub fn vehicle_name(&self, vehicle: VehicleId) -> String {
        match &self.trace {
            Some(trace) => trace.tracks[vehicle.index()].name.clone(),
            None => vehicle.0.to_string(),
        }
    }
}
