//! Arithmetic on a model's outputs, laid out as `[class, sample]`.

use skyfed_nn::vector::{add_scaled, dot, subtract};

#[derive(Clone)]
pub(super) struct Outputs {
    pub values: Vec<f32>,
    pub samples: usize,
}

impl Outputs {
    /// Takes out each sample's mean, which no prediction depends on.
    pub fn centred(mut values: Vec<f32>, samples: usize) -> Self {
        let share = samples as f32 / values.len() as f32;
        let mut means = vec![0.0; samples];
        values.chunks(samples).for_each(|class| add_scaled(&mut means, share, class));
        values.chunks_mut(samples).for_each(|class| subtract(class, &means));
        Self { values, samples }
    }

    pub fn less(mut self, other: &Self) -> Self {
        subtract(&mut self.values, &other.values);
        self
    }

    /// Each class's mean, and what is left without those.
    pub fn split(&self) -> (Vec<f32>, Self) {
        let mut rest = self.clone();
        let centre = |class: &mut [f32]| {
            let mean = class.iter().sum::<f32>() / class.len() as f32;
            class.iter_mut().for_each(|value| *value -= mean);
            mean
        };
        (rest.values.chunks_mut(self.samples).map(centre).collect(), rest)
    }

    /// The part at right angles to `other`.
    pub fn across(&self, other: &Self) -> Vec<f32> {
        let along = ratio(dot(&self.values, &other.values), dot(&other.values, &other.values));
        let mut rest = self.values.clone();
        add_scaled(&mut rest, -along as f32, &other.values);
        rest
    }
}

/// Zero where it is undefined, which counts neither for nor against an update.
pub(super) fn ratio(above: f64, below: f64) -> f64 {
    Some(above / below).filter(|ratio| ratio.is_finite()).unwrap_or(0.0)
}
