//! Python classes behind the plug-in traits.

use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pythonize::pythonize;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use skyfed::control::scheduler::policy::{Act, OutsidePolicy};
use skyfed::control::selector::ByScores;
use skyfed::placement::{Placement, Survey};
use skyfed::plugin::{
    Aggregated, Aggregator, Attack, Compressor, Insight, Plugin, PluginError, Scheduler, Selector,
    Update, abandon,
};
use skyfed::state::Saved;
use skyfed::{Allocation, Briefing, Observation, Point, Registry, Samples, Seed, VehicleId};

use crate::commands::flat_samples;
use crate::model::TorchModel;
use crate::object::{Object, floats};

pub fn registry() -> Registry {
    let mut registry = Registry::default();
    let briefed =
        |section, name: &str, told: &Briefing| Adapter::new(section, name, told, told.seed);
    registry.selectors.load_with(move |name, told| {
        let adapter = briefed("selection", name, told)?;
        Ok(match adapter.controls()? {
            Some(scoreboard) => Box::new(ByScores {
                scoreboard,
                count: told.selection.count,
                act: adapter.into_act(),
            }),
            None => Box::new(adapter),
        })
    });
    registry.schedulers.load_with(move |name, told| {
        let adapter = briefed("scheduler", name, told)?;
        Ok(match adapter.controls()? {
            Some(controls) => Box::new(OutsidePolicy::new(controls, adapter.into_act())),
            None => Box::new(adapter),
        })
    });
    registry.placements.load_with(move |name, told| Ok(Box::new(briefed("uav", name, told)?)));
    registry
        .aggregators
        .load_with(move |name, told| Ok(Box::new(briefed("aggregation", name, told)?)));
    registry
        .compressors
        .load_with(move |name, told| Ok(Some(Box::new(briefed("compression", name, told)?))));
    registry.attacks.load_with(|name, given| {
        let mut settings = json!(given.scenario);
        settings["data"]["classes"] = given.data.classes.into();
        settings["data"]["white"] = given.data.white.into();
        Ok(Some(Box::new(Adapter::new("attack", name, &settings, given.scenario.root_seed())?)))
    });
    registry.models.load_with(|_, given| Ok(Box::new(TorchModel::of_class(given)?)));
    registry.port_models_with(|twin, layers, given| {
        Ok(Box::new(TorchModel::of_layers(twin.as_ref(), layers, given)?))
    });
    registry
}

struct Adapter(Object);

impl Adapter {
    fn new(
        section: &str,
        name: &str,
        settings: &impl Serialize,
        seed: Seed,
    ) -> Result<Self, PluginError> {
        Object::made_by(
            "skyfed._adapters",
            "adapt",
            &(section, name, settings, seed.purpose(section)),
        )
        .map(Self)
    }

    /// Of a policy that was trained in an environment.
    fn controls<Controls: DeserializeOwned>(&self) -> Result<Option<Controls>, PluginError> {
        self.0.get("controls")
    }

    fn into_act(self) -> Act {
        Box::new(move |seen| {
            self.0.with(|py, own| {
                floats(&own.call_method1("act", (PyArray1::from_slice(py, seen),))?)
            })
        })
    }
}

impl Plugin for Adapter {
    fn save(&self) -> Saved {
        let saved = self.0.with(|_, own| own.call_method0("save")?.extract::<Vec<u8>>());
        saved.unwrap_or_else(|error| abandon(error)).into()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        self.0.with(|_, own| own.call_method1("restore", (saved,)).map(drop))
    }
}

/// With what Rust would ask the observation's methods for.
fn seen(observation: &Observation) -> impl Serialize {
    let dwell_s =
        observation.vehicles.iter().map(|v| observation.uav.dwell_s(v.position, v.velocity));
    (observation, dwell_s.collect::<Vec<_>>())
}

impl Selector for Adapter {
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        self.0.ask("select", &seen(in_range))
    }

    fn learn(&mut self, worth: &[(VehicleId, f64)]) -> Result<(), PluginError> {
        self.0.ask("learn", &worth)
    }
}

impl Scheduler for Adapter {
    fn schedule(&mut self, selected: &Observation) -> Result<Vec<Allocation>, PluginError> {
        self.0.ask("schedule", &(seen(selected), selected.equal_bandwidth_hz()))
    }
}

impl Placement for Adapter {
    fn waypoints(&mut self, survey: &Survey) -> Result<Vec<Vec<Point>>, PluginError> {
        if survey.vehicles.is_empty() { Ok(Vec::new()) } else { self.0.ask("waypoints", survey) }
    }
}

/// The vehicles, their weights, and their changes end to end.
fn flat_updates<'py>(
    py: Python<'py>,
    updates: &[Update],
) -> (Vec<u32>, Vec<f64>, Bound<'py, PyArray1<f32>>) {
    let (vehicles, weights) =
        updates.iter().map(|update| (update.vehicle.0, update.weight)).unzip();
    let deltas: Vec<&[f32]> = updates.iter().map(|update| &update.delta[..]).collect();
    (vehicles, weights, PyArray1::from_vec(py, deltas.concat()))
}

impl Attack for Adapter {
    fn poison(&self, samples: &mut Samples) {
        let poisoned = self.0.with(|py, own| {
            let (pixels, labels): (PyReadonlyArray1<u8>, PyReadonlyArray1<u16>) =
                own.call_method1("poison", flat_samples(py, samples))?.extract()?;
            Ok((pixels.to_vec()?, labels.to_vec()?))
        });
        (samples.pixels, samples.labels) = poisoned.unwrap_or_else(|error| abandon(error));
    }

    fn corrupt(&mut self, updates: &mut [Update], known: &Insight) -> Result<(), PluginError> {
        let deltas = self.0.with(|py, own| {
            let model = PyArray1::from_slice(py, known.model);
            let given =
                (flat_updates(py, updates), flat_updates(py, known.honest), model, known.round);
            floats(&own.call_method1("corrupt", given)?)
        })?;
        let rows = deltas.chunks_exact(known.model.len());
        updates.iter_mut().zip(rows).for_each(|(update, row)| update.delta.copy_from_slice(row));
        Ok(())
    }
}

impl Compressor for Adapter {
    fn bits(&self, len: usize) -> f64 {
        self.0.ask("bits", &len).unwrap_or_else(|error| abandon(error))
    }

    fn compress(&self, values: &mut [f32], seed: Seed) -> Result<(), PluginError> {
        let decoded = self.0.with(|py, own| {
            floats(&own.call_method1(
                "compress",
                (PyArray1::from_slice(py, values), pythonize(py, &seed)?),
            )?)
        })?;
        values.copy_from_slice(&decoded);
        Ok(())
    }
}

impl Aggregator for Adapter {
    fn aggregate(
        &mut self,
        model: &mut [f32],
        updates: &[Update],
    ) -> Result<Aggregated, PluginError> {
        if updates.is_empty() {
            return Ok(Aggregated::TooFewUpdates);
        }
        let moved = self.0.with(|py, own| {
            let moved = own.call_method1(
                "aggregate",
                (PyArray1::from_slice(py, model), flat_updates(py, updates)),
            )?;
            (!moved.is_none()).then(|| floats(&moved)).transpose()
        })?;
        let Some(moved) = moved else { return Ok(Aggregated::TooFewUpdates) };
        model.copy_from_slice(&moved);
        Ok(Aggregated::Applied)
    }
}
