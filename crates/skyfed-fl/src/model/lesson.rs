//! One learner's training in one round, whatever does the arithmetic.

use rand::seq::SliceRandom;
use skyfed_core::{Samples, Seed, Stream};

use super::augment::Augmentation;
use super::{Method, TrainingSettings};

pub struct Lesson<'a> {
    pub samples: &'a Samples,
    pub rows: Vec<u32>,
    /// The rows are shuffled afresh for each pass, until this many steps are done.
    pub steps: usize,
    pub seed: Seed,
    /// Added to every gradient, over [`super::Model::trained`].
    pub correction: Option<Vec<f32>>,
}

impl<'a> Lesson<'a> {
    pub fn on_all(samples: &'a Samples, steps: usize, seed: Seed) -> Self {
        Self { samples, rows: (0..samples.len() as u32).collect(), steps, seed, correction: None }
    }

    /// A step of FedSGD takes in a whole pass.
    pub fn batches_per_step(&self, training: &TrainingSettings) -> usize {
        if training.method == Method::FedSgd { self.rows.len().div_ceil(training.batch) } else { 1 }
    }

    /// Gives the rows of each batch in turn, and their images if training changes those.
    pub fn for_each_batch(
        &self,
        training: &TrainingSettings,
        mut each: impl FnMut(&[u32], Option<&[u8]>),
    ) {
        let (mut rows, mut stream) = (self.rows.clone(), self.seed.stream());
        let (mut pixels, mut changes) = (Vec::new(), self.seed.purpose("augmentation").stream());
        let batches = self.steps * self.batches_per_step(training);
        for done in (0..batches).step_by(rows.len().div_ceil(training.batch)) {
            rows.shuffle(&mut stream);
            for batch in rows.chunks(training.batch).take(batches - done) {
                if training.augments() {
                    self.augment(batch, training, &mut changes, &mut pixels);
                }
                each(batch, training.augments().then_some(&pixels));
            }
        }
    }

    fn augment(
        &self,
        batch: &[u32],
        training: &TrainingSettings,
        changes: &mut Stream,
        pixels: &mut Vec<u8>,
    ) {
        let shape = self.samples.shape;
        pixels.resize(batch.len() * shape.size(), 0);
        for (&row, target) in batch.iter().zip(pixels.chunks_exact_mut(shape.size())) {
            let image = self.samples.image(row as usize);
            Augmentation::draw(training, changes).apply(shape, image, target);
        }
    }
}
