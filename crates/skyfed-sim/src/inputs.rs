//! What a scenario reads from files.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use skyfed_core::{Dataset, Samples, SettingError, Shape, Signal, Trace, VehicleId};
use skyfed_fl::partition::Partition;
use skyfed_io::buildings::{self, Frame};
use skyfed_io::data::{IdxSet, Legend, digits, load_cifar10, load_files, load_idx, load_kitti};
use skyfed_io::radio_log::{self, Measure};
use skyfed_io::{Account, InputError, scenes, trace, weights};
use skyfed_world::channel::Skyline;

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
    let moves = |trace: &Trace| trace.spells().any(|spell| spell.len() > 1);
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
    pub buildings: Option<Arc<Skyline>>,
    pub signals: Option<Arc<[Signal]>>,
    /// What the readers of those three left out or decided, each under its setting's name.
    pub remarks: Vec<(&'static str, String)>,
}

impl Inputs {
    /// `on_download` is told of each file that must be fetched.
    pub fn read(scenario: &Scenario, on_download: &dyn Fn(&str)) -> Result<Self, Error> {
        Self::read_beside(scenario, &[], on_download)
    }

    /// Shares with other scenarios' inputs whatever they read from the same files in the same way.
    pub(crate) fn read_beside(
        scenario: &Scenario,
        others: &[(&Scenario, &Self)],
        on_download: &dyn Fn(&str),
    ) -> Result<Self, Error> {
        let sharing = |key: &dyn Fn(&Scenario) -> Value| {
            others.iter().find(|(other, _)| key(other) == key(scenario)).map(|&(_, inputs)| inputs)
        };
        let mut inputs = match sharing(&place_key) {
            Some(inputs) => inputs.clone(),
            None => Self::of_place(scenario)?,
        };
        let is_supervised = scenario.kind == Kind::Supervised;
        if let Some(source) = scenario.model.weights.as_ref().filter(|_| is_supervised) {
            weights::fetch(source, on_download)?;
        }
        (inputs.data, inputs.legend) = match sharing(&data_key) {
            Some(other) => (other.data.clone(), other.legend.clone()),
            None if is_supervised => {
                let (data, legend) = read_data(&scenario.data, on_download)?;
                (Arc::new(data), Arc::new(legend))
            }
            None => (Arc::new(no_data()), Arc::default()),
        };
        Ok(inputs)
    }

    /// All but the data set.
    fn of_place(scenario: &Scenario) -> Result<Self, Error> {
        let (mobility, mut remarks) = (&scenario.mobility, Vec::new());
        let mut remark = |name, account: &Account| {
            remarks.extend(account.remarks().map(|remark| (name, remark)))
        };
        let (trace, scenes, plane) = match (&mobility.trace, &scenario.frl.scenes) {
            (Some(_), Some(_)) => {
                let cause = "mobility.trace gives the paths too";
                return Err(SettingError::new("frl.scenes", cause, "remove one of them").into());
            }
            (None, Some(folder)) => {
                read_scenes(folder).map(|(trace, scenes)| (Some(trace), Some(scenes), None))?
            }
            (Some(path), None) => {
                let reading = trace::read(path, &scenario.trace_options())?;
                remark("trace", &reading.account);
                (Some(reading.trace), None, reading.plane)
            }
            (None, None) => (None, None, None),
        };
        let frame = plane.map_or(Frame::Network, Frame::Plane);
        let buildings = mobility
            .buildings
            .as_ref()
            .map(|path| buildings::read(path, frame, mobility.building_height_m));
        let buildings = buildings.transpose()?.inspect(|(_, account)| remark("buildings", account));
        let signals = scenario.signal.replay.as_ref().map(|path| read_signals(path, scenario));
        let signals = signals.transpose()?.inspect(|(_, account)| remark("signal", account));
        Ok(Self {
            data: Arc::new(no_data()),
            legend: Arc::default(),
            trace: trace.map(Arc::new),
            scenes: scenes.map(Arc::new),
            buildings: buildings.map(|(buildings, _)| Arc::new(Skyline::new(buildings))),
            signals: signals.map(|(signals, _)| signals.into()),
            remarks,
        })
    }

    /// The vehicle's id in the trace, or the owner that it is, or else its number.
    pub fn vehicle_name(&self, scenario: &Scenario, vehicle: VehicleId) -> String {
        match (&self.trace, &self.legend.owners, scenario.data.partition) {
            (Some(trace), ..) => match trace.tracks.get(vehicle.index()) {
                Some(track) => track.name.clone(),
                None => format!("static-{}", vehicle.index() - trace.tracks.len()),
            },
            (None, Some(owners), Some(Partition::Owner)) => owners.names[vehicle.index()].clone(),
            _ => vehicle.0.to_string(),
        }
    }
}

/// The settings that [`Inputs::of_place`] reads.
fn place_key(scenario: &Scenario) -> Value {
    let Scenario { mobility, frl, signal, uav, .. } = scenario;
    let replay = signal.replay.as_ref().map(|_| (signal, scenario.noise(), uav.tx_power_dbm));
    json!((mobility, &frl.scenes, replay))
}

/// The settings that [`read_data`] reads.
fn data_key(scenario: &Scenario) -> Value {
    let read = DataSettings {
        partition: None,
        alpha: 1.0,
        samples_per_vehicle: None,
        ..scenario.data.clone()
    };
    json!((scenario.kind == Kind::Supervised).then_some(read))
}

/// A logged SNR is that of a station's broadcast, unless a power is given.
fn read_signals(path: &Path, scenario: &Scenario) -> Result<(Vec<Signal>, Account), Error> {
    let sent = scenario.signal.tx_power_dbm;
    let mut log = radio_log::read(path, &scenario.signal, sent.is_none())?;
    if log.measure == Measure::Rsrp && sent.is_none() {
        let cause = "the log has only RSRP, which gives no loss without the power that was sent";
        return Err(SettingError::new(
            "signal.tx_power_dbm",
            cause,
            "give that of one resource element",
        )
        .into());
    }
    log.account.notes.insert(0, format!("{} is replayed", log.measure.in_words().0));
    Ok((log.signals(sent.unwrap_or(scenario.uav.tx_power_dbm), scenario.noise())?, log.account))
}

pub(crate) fn read_data(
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
        (DataSet::Task, _) => (no_data(), Legend::default()),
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
