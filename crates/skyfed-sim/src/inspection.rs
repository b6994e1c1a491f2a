//! Reading a user's file as whatever it turns out to be.

use std::path::Path;

use skyfed_io::buildings::{self, Frame};
use skyfed_io::findings::Inspection;
use skyfed_io::{Account, radio_log, trace};

use crate::Error;
use crate::inputs::read_data;
use crate::scenario::{DataSet, DataSettings, Scenario};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Trace,
    Radio,
    Buildings,
    Data,
}

/// Reads with the scenario's settings, as a run would. Without a `kind`, the contents decide.
pub fn inspect(
    path: &Path,
    kind: Option<FileKind>,
    scenario: &Scenario,
) -> Result<Inspection, Error> {
    let options = scenario.trace_options();
    let kind = match kind {
        Some(kind) => kind,
        None if scenario.data.set != DataSet::Digits
            || path.extension().is_some_and(|end| end == "npz") =>
        {
            FileKind::Data
        }
        None if buildings::is_polygon_file(path) => FileKind::Buildings,
        None if options == trace::Options::default()
            && radio_log::has_signal(path, &scenario.signal) =>
        {
            FileKind::Radio
        }
        None if trace::may_be_trace(path, &options) => FileKind::Trace,
        None => {
            let as_trace = |_| trace::read(path, &options).map(Inspection::Trace);
            return inspect(path, Some(FileKind::Data), scenario).or_else(as_trace).map_err(
                |mut error| {
                    if path.exists() {
                        error.remedy += " (it was read as a trace; --as chooses another kind)";
                    }
                    error.into()
                },
            );
        }
    };
    Ok(match kind {
        FileKind::Trace => Inspection::Trace(trace::read(path, &options)?),
        FileKind::Radio => {
            let mut log = radio_log::read(path, &scenario.signal, false)?;
            if scenario.signal.station.is_some() {
                log.measure_distances(&scenario.signal)?;
            }
            Inspection::Radio(log)
        }
        FileKind::Buildings => {
            let (buildings, account) =
                buildings::read(path, Frame::Any, scenario.mobility.building_height_m)?;
            Inspection::Buildings(buildings, account)
        }
        FileKind::Data => {
            let set = Some(scenario.data.set)
                .filter(|&set| set != DataSet::Digits)
                .unwrap_or_else(|| set_in(path));
            let settings =
                DataSettings { set, path: Some(path.to_owned()), ..scenario.data.clone() };
            let (data, legend) = read_data(&settings, &|_| ())?;
            let account = Account { notes: legend.notes.clone(), ..Account::of("data set") };
            Inspection::Data(data, legend, account)
        }
    })
}

/// The published sets are known by a file or folder of theirs.
fn set_in(folder: &Path) -> DataSet {
    let marks = [
        ("data_batch_1.bin", DataSet::Cifar10),
        ("training/label_2", DataSet::Kitti),
        ("label_2", DataSet::Kitti),
        ("train-labels-idx1-ubyte", DataSet::Mnist),
        ("train-labels-idx1-ubyte.gz", DataSet::Mnist),
    ];
    marks
        .into_iter()
        .find(|(mark, _)| folder.join(mark).exists())
        .map_or(DataSet::Files, |(_, set)| set)
}
