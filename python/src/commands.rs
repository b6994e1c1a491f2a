//! The commands, and the few things that are read without one.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use numpy::PyArray1;
use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};
use skyfed::cli::{Guest, Host, Said};
use skyfed::{Inputs, Samples, Scenario, scenario};

use crate::cluster::Ray;
use crate::errors::{detached, to_python};
use crate::object::{FlatTensor, Object, flat_tensors};
use crate::plugins::registry;
use crate::testbed::Clients;

#[pyfunction]
pub fn command(py: Python, words: Vec<OsString>) -> u8 {
    py.detach(|| Host { registry: registry(), cluster: Some(&Ray), guest: None }.command(words))
}

/// One command as a function call, which another thread may stop.
#[pyclass(frozen)]
pub struct Call {
    listener: Object,
    stop: Arc<AtomicBool>,
}

impl Guest for Call {
    fn stop(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.stop)
    }

    fn hear(&self, said: Said, text: &str) {
        self.listener
            .ask("hear", &(said, text))
            .unwrap_or_else(|error| skyfed::plugin::abandon(error))
    }
}

#[pymethods]
impl Call {
    #[new]
    fn new(listener: Py<PyAny>) -> Self {
        Self { listener: Object(listener), stop: Arc::default() }
    }

    fn run(&self, py: Python, words: Vec<OsString>, testbed: Option<Bound<PyAny>>) -> PyResult<()> {
        let mut registry = registry();
        if let Some(testbed) = testbed {
            registry.testbed = Some(Arc::new(Clients::new(testbed)?));
        }
        let host = Host { registry, cluster: Some(&Ray), guest: Some(self) };
        py.detach(|| host.call(words)).map_err(to_python)
    }

    fn request_stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }
}

#[pyfunction]
pub fn solve<'py>(py: Python<'py>, problem: &Bound<PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let document = depythonize(problem)?;
    Ok(pythonize(py, &detached(py, || skyfed::solve_document(document, "the problem".as_ref()))?)?)
}

#[pyfunction]
pub fn read_model(py: Python<'_>, file: PathBuf) -> PyResult<Vec<FlatTensor<'_>>> {
    Ok(flat_tensors(py, detached(py, || Ok(skyfed::run_folder::read_model(&file)?))?))
}

/// A scenario with its inputs, for `work`, whose errors then name where a setting was given.
pub fn with_scenario<Done>(
    source: PathBuf,
    overrides: &[String],
    work: impl FnOnce(Scenario, Inputs) -> Result<Done, skyfed::Error>,
) -> Result<Done, skyfed::Error> {
    let loaded = scenario::load(&source, overrides, &registry())?;
    Inputs::read(&loaded.scenario, &|url| eprintln!("downloading {url}"))
        .and_then(|inputs| work(loaded.scenario.clone(), inputs))
        .map_err(|error| loaded.locate(error))
}

/// Pixels, labels and an image's shape.
pub type FlatSamples<'py> = (Bound<'py, PyArray1<u8>>, Bound<'py, PyArray1<u16>>, [usize; 3]);

pub fn flat_samples<'py>(py: Python<'py>, samples: &Samples) -> FlatSamples<'py> {
    let Samples { shape, pixels, labels } = samples;
    (
        PyArray1::from_slice(py, pixels),
        PyArray1::from_slice(py, labels),
        [shape.channels, shape.height, shape.width],
    )
}

#[pyfunction]
pub fn read_data(
    py: Python<'_>,
    source: PathBuf,
    overrides: Vec<String>,
) -> PyResult<(FlatSamples<'_>, FlatSamples<'_>, u8)> {
    let data = detached(py, || with_scenario(source, &overrides, |_, inputs| Ok(inputs.data)))?;
    Ok((flat_samples(py, &data.train), flat_samples(py, &data.test), data.white))
}
