//! The built-in networks, trained on the CPU with one thread for each learner.

use std::sync::Mutex;

use rand::seq::SliceRandom;
use rayon::prelude::*;
use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::{Dataset, Samples, Seed};
use skyfed_nn::{
    Adam, AdamSettings, Buffer, Layer, Network, Optimiser, Sgd, SgdSettings, ShapeError, Tensor,
    Workspace, vector,
};

use super::{Lesson, Logits, Model, OptimiserKind, TrainingSettings};

const EVALUATION_BATCH: usize = 64;

/// What one thread needs to train or evaluate, kept from round to round.
struct Bench {
    workspace: Workspace,
    parameters: Buffer,
    optimiser: Box<dyn Optimiser + Send>,
}

pub struct NativeModel {
    network: Network,
    training: TrainingSettings,
    white: u8,
    idle_benches: Mutex<Vec<Bench>>,
}

impl NativeModel {
    pub fn new(
        layers: &[Layer],
        data: &Dataset,
        training: &TrainingSettings,
    ) -> Result<Self, ShapeError> {
        Ok(Self {
            network: Network::new(data.train.shape, layers)?,
            training: training.clone(),
            white: data.white,
            idle_benches: Mutex::default(),
        })
    }

    fn new_bench(&self) -> Bench {
        let TrainingSettings { batch, lr, momentum, weight_decay, .. } = self.training;
        let [lr, momentum, weight_decay] = [lr, momentum, weight_decay].map(|value| value as f32);
        let count = self.network.parameter_count();
        Bench {
            workspace: Workspace::new(&self.network, batch.max(EVALUATION_BATCH)),
            parameters: Buffer::zeros(count),
            optimiser: match self.training.optimiser {
                OptimiserKind::Sgd => {
                    Box::new(Sgd::new(count, SgdSettings { lr, momentum, weight_decay }))
                }
                OptimiserKind::Adam => Box::new(Adam::new(
                    count,
                    AdamSettings { lr, weight_decay, ..AdamSettings::default() },
                )),
            },
        }
    }

    fn with_bench<T>(&self, work: impl FnOnce(&mut Bench) -> T) -> T {
        let idle = || self.idle_benches.lock().expect("nothing panics under this lock");
        let spare = idle().pop();
        let mut bench = spare.unwrap_or_else(|| self.new_bench());
        let result = work(&mut bench);
        idle().push(bench);
        result
    }

    fn learn(&self, bench: &mut Bench, start: &[f32], lesson: &Lesson) -> Vec<f32> {
        let Bench { workspace, parameters, optimiser } = bench;
        parameters.copy_from_slice(start);
        optimiser.reset();
        let (samples, mut stream) = (lesson.samples, lesson.seed.stream());
        let (mut rows, mut labels) = (lesson.rows.clone(), Vec::new());
        let steps_per_pass = rows.len().div_ceil(self.training.batch);
        for done in (0..lesson.steps).step_by(steps_per_pass) {
            rows.shuffle(&mut stream);
            for batch in rows.chunks(self.training.batch).take(lesson.steps - done) {
                let batch = batch.iter().map(|&row| row as usize);
                labels.clear();
                labels.extend(batch.clone().map(|row| samples.labels[row]));
                workspace.load_images(batch.map(|row| samples.image(row)), self.white);
                self.network.train_step(parameters, workspace, &labels, optimiser.as_mut());
            }
        }
        vector::subtract(parameters, start);
        parameters.to_vec()
    }
}

impl Plugin for NativeModel {}

impl Model for NativeModel {
    fn parameter_count(&self) -> usize {
        self.network.parameter_count()
    }

    fn initial_parameters(&self, seed: Seed) -> Vec<f32> {
        self.network.initialise(&mut seed.purpose("initial weights").stream())
    }

    fn training_flops_per_sample(&self) -> f64 {
        self.network.training_flops_per_sample()
    }

    fn train(&self, parameters: &[f32], lessons: &[Lesson]) -> Result<Vec<Vec<f32>>, PluginError> {
        let learn = |lesson| self.with_bench(|bench| self.learn(bench, parameters, lesson));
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
            self.with_bench(|Bench { workspace, .. }| {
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
}
