//! `compare --engine ray`: the driver's side, and a worker's.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pythonize::depythonize;
use skyfed::plugin::PluginError;
use skyfed::study::{Cell, Cluster, Delivery, Parcel, Sweep};
use skyfed::study_folder::CellFiles;

use crate::errors::{Error, detached};
use crate::object::Object;
use crate::plugins::registry;

pub struct Ray;

impl Cluster for Ray {
    fn start(&self, arms: &[Parcel], cells: &[Cell]) -> Result<Sweep, PluginError> {
        let cells: Vec<_> = cells.iter().map(|cell| (cell.arm, cell.seed)).collect();
        Ok(Box::new(Generator(Object::made_by("skyfed._ray", "sweep", &(arms, cells))?)))
    }
}

struct Generator(Object);

impl Iterator for Generator {
    type Item = Result<Option<Delivery>, PluginError>;

    fn next(&mut self) -> Option<Self::Item> {
        type News = Option<(usize, Vec<(String, PyBackedBytes)>, Option<String>)>;
        let delivery = |(index, files, failure): (_, Vec<(_, PyBackedBytes)>, Option<_>)| {
            let files = files.into_iter().map(|(name, bytes)| (name, bytes.to_vec())).collect();
            (index, failure.map_or(Ok(files), Err))
        };
        let next = self
            .0
            .with(|_, own| own.try_iter()?.next().map(|news| news?.extract::<News>()).transpose());
        next.transpose().map(|news| Ok(news?.map(delivery)))
    }
}

impl Drop for Generator {
    fn drop(&mut self) {
        // With the cluster gone there is nothing left to cancel.
        self.0.with(|_, own| own.call_method0("close").map(drop)).ok();
    }
}

/// On one thread, since Ray has given the task one core.
#[pyfunction]
pub fn run_cell(
    py: Python,
    parcel: &Bound<PyAny>,
    seed: u64,
    folder: PathBuf,
) -> PyResult<CellFiles> {
    let parcel: Parcel = depythonize(parcel)?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    let pool = pool.map_err(|error| Error::new_err(error.to_string()))?;
    detached(py, || pool.install(|| parcel.run(seed, &registry(), &folder)))
}
