//! One thread's local training.

use rand::seq::SliceRandom;
use skyfed_core::{Samples, Stream};
use skyfed_nn::{
    Adam, AdamSettings, Buffer, Network, Optimiser, Sgd, SgdSettings, Stepper, Workspace, vector,
};

use super::augment::Augmentation;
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
            loader: Loader { workspace, white, pixels: Vec::new(), labels: Vec::new() },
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
        let mut changes = lesson.seed.purpose("augmentation").stream();
        let mut step = |parameters: &mut [f32], batch: &[u32], stepper: &mut dyn Stepper| {
            loader.load(lesson.samples, batch, training, &mut changes);
            network.train_step(parameters, &mut loader.workspace, &loader.labels, stepper);
        };
        let (mut rows, mut stream) = (lesson.rows.clone(), lesson.seed.stream());
        if training.method == Method::FedSgd {
            for _ in 0..lesson.steps {
                rows.shuffle(&mut stream);
                gradient.clear();
                gradient.resize(network.trained().len(), 0.0);
                for batch in rows.chunks(training.batch) {
                    let share = batch.len() as f32 / rows.len() as f32;
                    step(parameters, batch, &mut Summed { sum: gradient, share });
                }
                optimiser.step(&mut parameters[network.trained()], gradient);
            }
        } else {
            let mut stepper = Corrected {
                optimiser: optimiser.as_mut(),
                mu: if training.method == Method::FedProx { training.mu as f32 } else { 0.0 },
                start: &start[network.trained()],
                correction: lesson.correction.as_deref(),
                gradient,
            };
            for done in (0..lesson.steps).step_by(rows.len().div_ceil(training.batch)) {
                rows.shuffle(&mut stream);
                for batch in rows.chunks(training.batch).take(lesson.steps - done) {
                    step(parameters, batch, &mut stepper);
                }
            }
        }
        vector::subtract(parameters, start);
        parameters.to_vec()
    }
}

/// A workspace, with the labels of the batch that is in it.
struct Loader {
    workspace: Workspace,
    white: u8,
    pixels: Vec<u8>,
    labels: Vec<u16>,
}

impl Loader {
    fn load(
        &mut self,
        samples: &Samples,
        batch: &[u32],
        training: &TrainingSettings,
        changes: &mut Stream,
    ) {
        let rows = batch.iter().map(|&row| row as usize);
        self.labels.clear();
        self.labels.extend(rows.clone().map(|row| samples.labels[row]));
        let (images, size) = (rows.map(|row| samples.image(row)), samples.shape.size());
        if training.crop_padding == 0 && !training.flip {
            return self.workspace.load_images(images, self.white);
        }
        self.pixels.resize(batch.len() * size, 0);
        for (image, target) in images.zip(self.pixels.chunks_exact_mut(size)) {
            Augmentation::draw(training, changes).apply(samples.shape, image, target);
        }
        self.workspace.load_images(self.pixels.chunks_exact(size), self.white);
    }
}
