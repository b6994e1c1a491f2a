//! Calling the package's adapters from any thread.

use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};
use serde::Serialize;
use serde::de::DeserializeOwned;
use skyfed::Tensor;
use skyfed::plugin::PluginError;

use crate::errors::from_python;

pub struct Object(pub Py<PyAny>);

pub fn attached<Done>(work: impl FnOnce(Python) -> PyResult<Done>) -> Result<Done, PluginError> {
    Python::attach(|py| work(py).map_err(|error| from_python(py, error)))
}

impl Object {
    /// What a function of one of the package's modules returns for this plain data.
    pub fn made_by(
        module: &str,
        function: &str,
        given: &impl Serialize,
    ) -> Result<Self, PluginError> {
        attached(|py| {
            Ok(Self(py.import(module)?.call_method1(function, (pythonize(py, given)?,))?.unbind()))
        })
    }

    pub fn with<Done>(
        &self,
        work: impl for<'py> FnOnce(Python<'py>, &Bound<'py, PyAny>) -> PyResult<Done>,
    ) -> Result<Done, PluginError> {
        attached(|py| work(py, self.0.bind(py)))
    }

    /// Calls a method with plain data, for plain data.
    pub fn ask<Answer: DeserializeOwned>(
        &self,
        method: &str,
        given: &impl Serialize,
    ) -> Result<Answer, PluginError> {
        self.with(|py, own| Ok(depythonize(&own.call_method1(method, (pythonize(py, given)?,))?)?))
    }

    pub fn get<Value: DeserializeOwned>(&self, attribute: &str) -> Result<Value, PluginError> {
        self.with(|_, own| Ok(depythonize(&own.getattr(attribute)?)?))
    }
}

pub fn floats(array: &Bound<PyAny>) -> PyResult<Vec<f32>> {
    Ok(array.extract::<PyReadonlyArray1<f32>>()?.to_vec()?)
}

/// A name, a shape and the values in a row.
pub type FlatTensor<'py> = (String, Vec<usize>, Bound<'py, PyAny>);

pub fn flat_tensors(py: Python<'_>, tensors: Vec<Tensor>) -> Vec<FlatTensor<'_>> {
    let flat =
        |Tensor { name, shape, values }| (name, shape, PyArray1::from_vec(py, values).into_any());
    tensors.into_iter().map(flat).collect()
}

pub fn tensors(flat: Vec<FlatTensor>) -> PyResult<Vec<Tensor>> {
    flat.into_iter()
        .map(|(name, shape, values)| Ok(Tensor { name, shape, values: floats(&values)? }))
        .collect()
}
