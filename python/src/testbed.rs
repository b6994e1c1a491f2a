//! Real clients, reached through the Flower strategy.

use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};
use skyfed::plugin::PluginError;
use skyfed::testbed::{Order, Reply, Testbed};
use skyfed::{Tensor, VehicleId};

use crate::object::{FlatTensor, Object, flat_tensors, tensors};

pub struct Clients {
    bridge: Object,
    initial: Vec<Tensor>,
}

impl Clients {
    pub fn new(bridge: Bound<PyAny>) -> PyResult<Self> {
        Ok(Self {
            initial: tensors(bridge.getattr("initial")?.extract()?)?,
            bridge: Object(bridge.unbind()),
        })
    }
}

impl Testbed for Clients {
    fn initial_model(&self) -> Option<&[Tensor]> {
        (!self.initial.is_empty()).then_some(&self.initial)
    }

    fn exchange(&self, model: Vec<Tensor>, orders: &[Order]) -> Result<Vec<Reply>, PluginError> {
        self.bridge.with(|py, own| {
            let replies =
                own.call_method1("exchange", (flat_tensors(py, model), pythonize(py, orders)?))?;
            let reply = |(vehicle, model, claims): (u32, Vec<FlatTensor>, Bound<PyAny>)| {
                Ok(Reply {
                    vehicle: VehicleId(vehicle),
                    model: tensors(model)?,
                    claims: depythonize(&claims)?,
                })
            };
            replies.extract::<Vec<_>>()?.into_iter().map(reply).collect()
        })
    }
}
