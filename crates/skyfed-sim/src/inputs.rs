//! What a scenario reads from files.

use std::path::Path;
use std::sync::Arc;

use skyfed_core::{Dataset, Samples, SettingError, Shape, Trace, VehicleId};
use skyfed_fl::partition::Partition;
use skyfed_io::data::{IdxSet, Legend, digits, load_cifar10, load_files, load_idx, load_kitti};
use skyfed_io::{InputError, scenes, weights};

use crate::Error;
use crate::scenario::{DataSet, DataSettings, Kind, Scenario};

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
    /// Empty on the sidelink, where nothing learns from samples.
    pub data: Arc<Dataset>,
    pub legend: Arc<Legend>,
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
        let (data, legend) = match scenario.kind {
            Kind::Supervised => {
                if let Some(source) = &scenario.model.weights {
                    weights::fetch(source, on_download)?;
                }
                read_data(&scenario.data, on_download)?
            }
            Kind::Frl | Kind::Sidelink => (no_data(), Legend::default()),
        };
        Ok(Self {
            data: Arc::new(data),
            legend: Arc::new(legend),
            trace: trace.map(Arc::new),
            scenes: scenes.map(Arc::new),
        })
    }

    /// The vehicle's id in the trace, or the owner that it is, or else its number.
    pub fn vehicle_name(&self, scenario: &Scenario, vehicle: VehicleId) -> String {
        match (&self.trace, &self.legend.owners, scenario.data.partition) {
            (Some(trace), ..) => trace.tracks[vehicle.index()].name.clone(),
            (None, Some(owners), Some(Partition::Owner)) => owners.names[vehicle.index()].clone(),
            _ => vehicle.0.to_string(),
        }
    }
}

fn read_data(
    settings: &DataSettings,
    on_download: &dyn Fn(&str),
) -> Result<(Dataset, Legend), Error> {
    let path = settings.path.as_deref();
    let idx = |set: IdxSet| load_idx(set, path, on_download).map(|data| (data, set.legend()));
    Ok(match (settings.set, path) {
        (DataSet::Digits, None) => (digits(), Legend::of_classes(0..10)),
        (DataSet::Digits, Some(_)) => {
            let remedy =
                "set data.set to files or to the data set that is there, or remove data.path";
            return Err(SettingError::new("data.path", "the digits are built in", remedy).into());
        }
        (DataSet::FashionMnist, _) => idx(IdxSet::FashionMnist)?,
        (DataSet::Mnist, _) => idx(IdxSet::Mnist)?,
        (DataSet::Cifar10, _) => load_cifar10(path, on_download)?,
        (DataSet::Kitti, Some(path)) => {
            load_kitti(path, settings.image_size, settings.test_fraction)?
        }
        (DataSet::Files, Some(path)) => load_files(path, &settings.file_options())?,
        (DataSet::Kitti | DataSet::Files, None) => {
            let (cause, remedy) = ("this set is never downloaded", "set data.path to your copy");
            return Err(SettingError::new("data.set", cause, remedy).into());
        }
    })
}

fn no_data() -> Dataset {
    let none = Samples { shape: Shape::flat(0), pixels: Vec::new(), labels: Vec::new() };
    Dataset { classes: 0, white: u8::MAX, train: none.clone(), test: none }
}
