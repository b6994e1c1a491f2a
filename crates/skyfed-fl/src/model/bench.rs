//! One thread's local training.

use skyfed_core::Samples;
use skyfed_nn::{
    Adam, AdamSettings, Buffer, Network, Optimiser, Sgd, SgdSettings, Stepper, Workspace, vector,
};

use super::steppers::{Corrected, Summed};
use super::{Lesson, Method, OptimiserKind, TrainingSettings};

pub(super) struct Bench {
    loader: Loader,
    parameters: Buffer,
    optimiser: Box<dyn Optimiser + Send>,
    /// Room for a gradient that the method changes.
    gradient: Vec<f32>,
}

impl Bench {
    pub fn new(network: &Network, training: &TrainingSettings, white: u8) -> Self {
        let TrainingSettings { batch, lr, momentum, weight_decay, .. } = *training;
        let [lr, momentum, weight_decay] = [lr, momentum, weight_decay].map(|value| value as f32);
        let (count, workspace) = (network.trained().len(), Workspace::new(network, batch));
        Self {
            loader: Loader { workspace, white, labels: Vec::new() },
            parameters: Buffer::zeros(network.parameter_count()),
            optimiser: match training.optimiser {
                OptimiserKind::Sgd => {
                    Box::new(Sgd::new(count, SgdSettings { lr, momentum, weight_decay }))
                }
                OptimiserKind::Adam => Box::new(Adam::new(
                    count,
                    AdamSettings { lr, weight_decay, ..AdamSettings::default() },
                )),
            },
            gradient: Vec::new(),
        }
    }

    pub fn bytes(network: &Network, training: &TrainingSettings) -> usize {
        let moments = match training.optimiser {
            OptimiserKind::Sgd => usize::from(training.momentum > 0.0),
            OptimiserKind::Adam => 2,
        };
        let changes_gradient =
            matches!(training.method, Method::FedSgd | Method::FedProx | Method::Scaffold);
        let copies = 1 + moments + usize::from(changes_gradient);
        Workspace::bytes(network, training.batch)
            + copies * network.parameter_count() * size_of::<f32>()
    }

    /// The change that the lesson makes to `start`.
    pub fn learn(
        &mut self,
        network: &Network,
        training: &TrainingSettings,
        start: &[f32],
        lesson: &Lesson,
    ) -> Vec<f32> {
        let Self { loader, parameters, optimiser, gradient } = self;
        parameters.copy_from_slice(start);
        optimiser.reset();
        optimiser.set_lr(training.lr as f32);
        loader.workspace.seed_dropout(lesson.seed.purpose("dropout"));
        let mut step = |parameters: &mut [f32],
                        batch: &[u32],
                        changed: Option<&[u8]>,
                        stepper: &mut dyn Stepper| {
            loader.load(lesson.samples, batch, changed);
            network.train_step(parameters, &mut loader.workspace, &loader.labels, stepper);
        };
        if training.method == Method::FedSgd {
            let mut batches = 0;
            gradient.clear();
            lesson.for_each_batch(training, |batch, changed| {
                gradient.resize(network.trained().len(), 0.0);
                let share = batch.len() as f32 / lesson.rows.len() as f32;
                step(parameters, batch, changed, &mut Summed { sum: gradient, share });
                batches += 1;
                if batches % lesson.batches_per_step(training) == 0 {
                    optimiser.step(&mut parameters[network.trained()], gradient);
                    gradient.clear();
                }
            });
        } else {
            let mut stepper = Corrected {
                optimiser: optimiser.as_mut(),
                mu: if training.method == Method::FedProx { training.mu as f32 } else { 0.0 },
                start: &start[network.trained()],
                correction: lesson.correction.as_deref(),
                gradient,
            };
            lesson.for_each_batch(training, |batch, changed| {
                step(parameters, batch, changed, &mut stepper)
            });
        }
        vector::subtract(parameters, start);
        parameters.to_vec()
    }
}

/// A workspace, with the labels of the batch that is in it.
struct Loader {
    workspace: Workspace,
    white: u8,
    labels: Vec<u16>,
}

impl Loader {
    fn load(&mut self, samples: &Samples, batch: &[u32], changed: Option<&[u8]>) {
        let (workspace, rows) = (&mut self.workspace, batch.iter().map(|&row| row as usize));
        self.labels.clear();
        self.labels.extend(rows.clone().map(|row| samples.labels[row]));
        match changed {
            Some(pixels) => {
                workspace.load_images(pixels.chunks_exact(samples.shape.size()), self.white)
            }
            None => workspace.load_images(rows.map(|row| samples.image(row)), self.white),
        }
    }
}
