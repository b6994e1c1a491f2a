//! A PyTorch module behind the model trait. Rust decides every batch, and PyTorch does the sums.

use std::ops::Range;
use std::sync::Arc;

use numpy::PyArray1;
use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};
use serde::Deserialize;
use skyfed::fl::model::{Evaluation, Holdings, Lesson, Logits, Metrics, Model, TrainingSettings};
use skyfed::nn::{Layer, Unread};
use skyfed::plugin::{Plugin, PluginError};
use skyfed::{Dataset, Samples, Seed, Tensor, Workshop, weights};

use crate::commands::flat_samples;
use crate::object::{Object, floats};

/// The flat parameters hold the frozen tensors, then the trained ones, then running statistics.
#[derive(Deserialize)]
struct Layout {
    tensors: Vec<(String, Vec<usize>)>,
    trained: Range<usize>,
}

pub struct TorchModel {
    trainer: Object,
    layout: Layout,
    initial: Vec<f32>,
    flops_per_sample: f64,
    training: TrainingSettings,
    data: Arc<Dataset>,
    holds_data: bool,
}

impl TorchModel {
    fn new(
        Workshop { scenario, data }: &Workshop,
        built_in: Option<(&[Layer], Vec<&str>)>,
    ) -> Result<Self, PluginError> {
        let given = (
            scenario,
            scenario.root_seed().purpose("model"),
            data.classes,
            data.white,
            data.train.shape,
            built_in,
        );
        let trainer = Object::made_by("skyfed._adapters", "trainer", &given)?;
        let holds_data = scenario.has_task_data();
        if !holds_data {
            trainer.with(|py, own| {
                own.call_method1(
                    "keep",
                    (flat_samples(py, &data.train), flat_samples(py, &data.test)),
                )
                .map(drop)
            })?;
        }
        Ok(Self {
            layout: trainer.get("layout")?,
            initial: Vec::new(),
            flops_per_sample: 0.0,
            trainer,
            training: scenario.training.clone(),
            data: Arc::clone(data),
            holds_data,
        })
    }

    pub fn of_class(given: &Workshop) -> Result<Self, PluginError> {
        let mut model = Self::new(given, None)?;
        model.initial = match &given.scenario.model.weights {
            Some(source) => model.import(&weights::read(source)?).map_err(|error| {
                skyfed::SettingError::new(
                    "model.weights",
                    "they do not fit the module",
                    error.to_string(),
                )
            })?,
            None => model.trainer.with(|_, own| floats(&own.call_method0("initial")?))?,
        };
        if !model.holds_data {
            model.flops_per_sample = model.trainer.get("flops_per_sample")?;
        }
        Ok(model)
    }

    /// It starts where its native twin would, and is charged the same work.
    pub fn of_layers(
        twin: &dyn Model,
        layers: &[Layer],
        given: &Workshop,
    ) -> Result<Self, PluginError> {
        let tensors = twin.export(&twin.initial_parameters(given.scenario.root_seed()));
        let model = Self::new(
            given,
            Some((layers, tensors.iter().map(|tensor| &tensor.name[..]).collect())),
        )?;
        Ok(Self {
            initial: model.import(&tensors)?,
            flops_per_sample: twin.training_flops_per_sample(),
            ..model
        })
    }

    /// The rows' numbers among the samples that the trainer keeps, if they are there.
    fn kept(&self, samples: &Samples, rows: impl Iterator<Item = u32>) -> Option<Vec<i64>> {
        if self.holds_data {
            return Some(rows.map(|row| Holdings::number(samples, row).into()).collect());
        }
        let Dataset { train, test, .. } = &*self.data;
        let (_, first) = [(train, 0), (test, train.len())]
            .into_iter()
            .find(|(own, _)| std::ptr::eq(*own, samples))?;
        Some(rows.map(|row| first as i64 + i64::from(row)).collect())
    }

    /// Those numbers, or else the samples themselves, with any `changed` pixels.
    fn source<'py>(
        &self,
        py: Python<'py>,
        samples: &Samples,
        rows: &[u32],
        changed: Vec<u8>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if let Some(numbers) =
            self.kept(samples, rows.iter().copied()).filter(|_| changed.is_empty())
        {
            return Ok(PyArray1::from_vec(py, numbers).into_any());
        }
        let own = samples.subset(rows.iter().copied());
        let own = if changed.is_empty() { own } else { Samples { pixels: changed, ..own } };
        Ok(flat_samples(py, &own).into_pyobject(py)?.into_any())
    }

    fn on_first<Done>(
        &self,
        method: &str,
        parameters: &[f32],
        samples: &Samples,
        most: usize,
        read: impl FnOnce(&Bound<PyAny>) -> PyResult<Done>,
    ) -> Result<Done, PluginError> {
        let rows: Vec<u32> = (0..most.min(samples.len()) as u32).collect();
        self.trainer.with(|py, own| {
            let source = self.source(py, samples, &rows, Vec::new())?;
            read(&own.call_method1(method, (PyArray1::from_slice(py, parameters), source))?)
        })
    }
}

impl Plugin for TorchModel {}

impl Model for TorchModel {
    fn parameter_count(&self) -> usize {
        self.initial.len()
    }

    fn statistics(&self) -> Range<usize> {
        self.layout.trained.end..self.initial.len()
    }

    fn trained(&self) -> Range<usize> {
        self.layout.trained.clone()
    }

    fn initial_parameters(&self, _: Seed) -> Vec<f32> {
        self.initial.clone()
    }

    fn training_flops_per_sample(&self) -> f64 {
        self.flops_per_sample
    }

    fn lr(&self) -> f64 {
        self.training.lr
    }

    fn set_lr(&mut self, lr: f64) {
        self.training.lr = lr;
    }

    fn train(&self, parameters: &[f32], lessons: &[Lesson]) -> Result<Vec<Vec<f32>>, PluginError> {
        self.trainer.with(|py, own| {
            let plan = |lesson: &Lesson| {
                let (mut rows, mut sizes, mut pixels) = (Vec::new(), Vec::new(), Vec::new());
                lesson.for_each_batch(&self.training, |batch, changed| {
                    rows.extend(batch);
                    sizes.push(batch.len());
                    pixels.extend(changed.unwrap_or_default());
                });
                let correction =
                    lesson.correction.as_ref().map(|values| PyArray1::from_slice(py, values));
                let (per_step, seed) =
                    (lesson.batches_per_step(&self.training), pythonize(py, &lesson.seed)?);
                Ok((
                    self.source(py, lesson.samples, &rows, pixels)?,
                    sizes,
                    per_step,
                    seed,
                    correction,
                ))
            };
            let plans = lessons.iter().map(plan).collect::<PyResult<Vec<_>>>()?;
            let deltas = own
                .call_method1("train", (PyArray1::from_slice(py, parameters), self.lr(), plans))?;
            deltas.try_iter()?.map(|delta| floats(&delta?)).collect()
        })
    }

    fn logits(
        &self,
        parameters: &[f32],
        samples: &Samples,
        count: usize,
    ) -> Result<Logits, PluginError> {
        self.on_first("logits", parameters, samples, count, floats).map(Logits)
    }

    fn evaluate(
        &self,
        parameters: &[f32],
        samples: &Samples,
        most: usize,
    ) -> Result<Evaluation, PluginError> {
        Ok(self.test(parameters, samples, most)?.0)
    }

    fn test(
        &self,
        parameters: &[f32],
        samples: &Samples,
        most: usize,
    ) -> Result<(Evaluation, Metrics), PluginError> {
        let (loss, mut metrics): (f64, Metrics) =
            self.on_first("test", parameters, samples, most, |scores| Ok(depythonize(scores)?))?;
        Ok((Evaluation { loss, accuracy: metrics.remove("accuracy").unwrap_or(f64::NAN) }, metrics))
    }

    fn hold(&mut self, vehicles: usize) -> Result<Holdings, PluginError> {
        let (of_vehicles, test) = self.trainer.ask("hold", &vehicles)?;
        self.flops_per_sample = self.trainer.get("flops_per_sample")?;
        Ok(Holdings { of_vehicles, test })
    }

    fn export(&self, mut parameters: &[f32]) -> Vec<Tensor> {
        let tensor = |(name, shape): &(String, Vec<usize>)| {
            let values;
            (values, parameters) = parameters.split_at(shape.iter().product());
            Tensor { name: name.clone(), shape: shape.clone(), values: values.to_vec() }
        };
        self.layout.tensors.iter().map(tensor).collect()
    }

    fn import(&self, tensors: &[Tensor]) -> Result<Vec<f32>, PluginError> {
        let (mut unread, mut parameters) = (Unread::new(tensors), Vec::new());
        for (name, shape) in &self.layout.tensors {
            parameters.extend(unread.take(name, shape)?);
        }
        unread.finish()?;
        Ok(parameters)
    }
}
