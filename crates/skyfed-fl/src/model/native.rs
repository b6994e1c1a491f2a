//! The built-in networks, trained on the CPU with one thread for each learner.

use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;
use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::{Dataset, Samples, Seed};
use skyfed_nn::{ImportError, Init, Layer, Network, ShapeError, Tensor, Workspace};

use super::bench::Bench;
use super::{Lesson, Logits, Model, TrainingSettings};

const EVALUATION_BATCH: usize = 64;

/// Large things that threads borrow, kept from round to round.
struct Shelf<T>(Mutex<Vec<T>>);

impl<T> Shelf<T> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn lend<Done>(&self, make: impl FnOnce() -> T, work: impl FnOnce(&mut T) -> Done) -> Done {
        let idle = || self.0.lock().expect("nothing panics under this lock");
        let spare = idle().pop();
        let mut thing = spare.unwrap_or_else(make);
        let done = work(&mut thing);
        idle().push(thing);
        done
    }
}

/// Parameters to start from, except in the range that is drawn afresh.
struct Pretrained {
    parameters: Vec<f32>,
    fresh: Range<usize>,
}

pub struct NativeModel {
    network: Network,
    training: TrainingSettings,
    white: u8,
    init: Init,
    pretrained: Option<Pretrained>,
    benches: Shelf<Bench>,
    evaluators: Shelf<Workspace>,
}

impl NativeModel {
    pub fn new(
        layers: &[Layer],
        data: &Dataset,
        training: &TrainingSettings,
    ) -> Result<Self, ShapeError> {
        Ok(Self::of(Network::new(data.train.shape, layers)?, data, training))
    }

    pub fn of(network: Network, data: &Dataset, training: &TrainingSettings) -> Self {
        Self {
            network,
            training: training.clone(),
            white: data.white,
            init: Init::PyTorch,
            pretrained: None,
            benches: Shelf::new(),
            evaluators: Shelf::new(),
        }
    }

    #[must_use]
    pub fn drawn_as(self, init: Init) -> Self {
        Self { init, ..self }
    }

    /// Starts from these weights, with a new last layer if theirs is for another number of classes.
    pub fn starting_from(self, mut tensors: Vec<Tensor>) -> Result<Self, ImportError> {
        let ((head, names), classes) = (self.network.head(), self.network.outputs());
        let mut fresh = 0..0;
        for Tensor { shape, values, .. } in tensors.iter_mut().filter(|t| names.contains(&t.name)) {
            if let Some(theirs) = shape.first_mut().filter(|n| ![0, classes].contains(n)) {
                *values = vec![0.0; values.len() / *theirs * classes];
                (*theirs, fresh) = (classes, head.clone());
            }
        }
        let parameters = self.network.import(&tensors)?;
        Ok(Self { pretrained: Some(Pretrained { parameters, fresh }), ..self })
    }
}

impl Plugin for NativeModel {}

impl Model for NativeModel {
    fn parameter_count(&self) -> usize {
        self.network.parameter_count()
    }

    fn statistics(&self) -> Range<usize> {
        self.network.statistics()
    }

    fn trained(&self) -> Range<usize> {
        self.network.trained()
    }

    fn working_bytes(&self) -> usize {
        Bench::bytes(&self.network, &self.training)
            + Workspace::bytes_for_inference(&self.network, EVALUATION_BATCH)
    }

    fn initial_parameters(&self, seed: Seed) -> Vec<f32> {
        let drawn =
            self.network.initialise_as(self.init, &mut seed.purpose("initial weights").stream());
        let Some(Pretrained { parameters, fresh }) = &self.pretrained else { return drawn };
        [&parameters[..fresh.start], &drawn[fresh.clone()], &parameters[fresh.end..]].concat()
    }

    fn lr(&self) -> f64 {
        self.training.lr
    }

    fn set_lr(&mut self, lr: f64) {
        self.training.lr = lr;
    }

    fn training_flops_per_sample(&self) -> f64 {
        self.network.training_flops_per_sample()
    }

    fn train(&self, parameters: &[f32], lessons: &[Lesson]) -> Result<Vec<Vec<f32>>, PluginError> {
        let Self { network, training, .. } = self;
        let learn = |lesson| {
            let make = || Bench::new(network, training, self.white);
            self.benches.lend(make, |bench| bench.learn(network, training, parameters, lesson))
        };
        Ok(lessons.par_iter().with_max_len(1).map(learn).collect())
    }

    fn logits(
        &self,
        parameters: &[f32],
        samples: &Samples,
        count: usize,
    ) -> Result<Logits, PluginError> {
        let forward = |first: usize| {
            let rows = first..count.min(first + EVALUATION_BATCH);
            let make = || Workspace::for_inference(&self.network, EVALUATION_BATCH);
            self.evaluators.lend(make, |workspace| {
                workspace.load_images(rows.map(|row| samples.image(row)), self.white);
                self.network.forward(parameters, workspace).to_vec()
            })
        };
        let firsts = (0..count).into_par_iter().step_by(EVALUATION_BATCH);
        let batches: Vec<Vec<f32>> = firsts.with_max_len(4).map(forward).collect();
        let classes = self.network.outputs();
        let mut logits = Vec::with_capacity(classes * count);
        for class in 0..classes {
            for batch in &batches {
                let size = batch.len() / classes;
                logits.extend(&batch[class * size..][..size]);
            }
        }
        Ok(Logits(logits))
    }

    fn export(&self, parameters: &[f32]) -> Vec<Tensor> {
        self.network.export(parameters)
    }

    fn import(&self, tensors: &[Tensor]) -> Result<Vec<f32>, PluginError> {
        Ok(self.network.import(tensors)?)
    }
}
