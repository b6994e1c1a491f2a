//! The model that the vehicles train: a trait, and the built-in networks behind it.

mod augment;
mod bench;
mod holdings;
mod lesson;
mod native;
mod settings;
mod steppers;

use std::collections::BTreeMap;
use std::ops::Range;

use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::{Samples, Seed, SettingError, Tensor};
use skyfed_nn::loss::cross_entropy;

pub use self::holdings::Holdings;
pub use self::lesson::Lesson;
pub use self::native::NativeModel;
pub use self::settings::{
    DeviceKind, InitKind, Method, Mode, ModelSettings, NormKind, OptimiserKind, Schedule,
    TrainingSettings,
};

/// A model's own measures of how well it does, by name.
pub type Metrics = BTreeMap<String, f64>;

/// A model's outputs, as `[class, sample]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Logits(pub Vec<f32>);

/// Mean cross-entropy, and the share of samples classified rightly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evaluation {
    pub loss: f64,
    pub accuracy: f64,
}

impl Logits {
    pub fn evaluate(&self, labels: &[u16]) -> Evaluation {
        let (score, count) = (cross_entropy(&self.0, labels), labels.len() as f64);
        Evaluation { loss: score.loss_sum / count, accuracy: score.correct as f64 / count }
    }

    /// The root mean square of the samples' cross-entropies.
    pub fn rms_loss(&self, labels: &[u16]) -> f64 {
        let squared = |(sample, &label): (usize, &u16)| {
            let own: Vec<f32> = self.0[sample..].iter().step_by(labels.len()).copied().collect();
            cross_entropy(&own, &[label]).loss_sum.powi(2)
        };
        (labels.iter().enumerate().map(squared).sum::<f64>() / labels.len() as f64).sqrt()
    }
}

/// An architecture with its way of training. It holds no weights.
pub trait Model: Plugin + Sync {
    fn parameter_count(&self) -> usize;

    /// The running statistics of batch norm, which end the parameters. They are measured in
    /// training, not learnt by descent, so their changes are on a scale of their own.
    fn statistics(&self) -> Range<usize> {
        self.parameter_count()..self.parameter_count()
    }

    /// The parameters that descent moves. Any before them are frozen.
    fn trained(&self) -> Range<usize> {
        0..self.statistics().start
    }

    /// The memory that each thread needs to train and test it.
    fn working_bytes(&self) -> usize {
        0
    }

    fn initial_parameters(&self, seed: Seed) -> Vec<f32>;

    fn training_flops_per_sample(&self) -> f64;

    fn lr(&self) -> f64;

    /// Sets the learning rate of all later training.
    fn set_lr(&mut self, lr: f64);

    /// Trains a whole cohort from `parameters`, and returns each learner's change to them.
    fn train(&self, parameters: &[f32], lessons: &[Lesson]) -> Result<Vec<Vec<f32>>, PluginError>;

    /// The change that one learner makes in so many steps on all of `samples`.
    fn train_on(
        &self,
        parameters: &[f32],
        samples: &Samples,
        steps: usize,
        seed: Seed,
    ) -> Result<Vec<f32>, PluginError> {
        Ok(self.train(parameters, &[Lesson::on_all(samples, steps, seed)])?.swap_remove(0))
    }

    /// The outputs for the first `count` samples.
    fn logits(
        &self,
        parameters: &[f32],
        samples: &Samples,
        count: usize,
    ) -> Result<Logits, PluginError>;

    fn outputs(&self, parameters: &[f32], samples: &Samples) -> Result<Vec<f32>, PluginError> {
        Ok(self.logits(parameters, samples, samples.len())?.0)
    }

    /// On at most so many of the first samples.
    fn evaluate(
        &self,
        parameters: &[f32],
        samples: &Samples,
        most: usize,
    ) -> Result<Evaluation, PluginError> {
        let count = most.min(samples.len());
        Ok(self.logits(parameters, samples, count)?.evaluate(&samples.labels[..count]))
    }

    /// The same, with any metrics of its own.
    fn test(
        &self,
        parameters: &[f32],
        samples: &Samples,
        most: usize,
    ) -> Result<(Evaluation, Metrics), PluginError> {
        Ok((self.evaluate(parameters, samples, most)?, Metrics::new()))
    }

    /// Under `data.set=task`: loads its own samples for a fleet of this size.
    fn hold(&mut self, _vehicles: usize) -> Result<Holdings, PluginError> {
        let remedy = "set model.name to a class that has train_data and test_data";
        Err(SettingError::new("data.set", "this model has no data of its own", remedy).into())
    }

    /// The weights under PyTorch's names.
    fn export(&self, parameters: &[f32]) -> Vec<Tensor>;

    /// The inverse of that. It refuses other names or shapes, and values that are not finite.
    fn import(&self, tensors: &[Tensor]) -> Result<Vec<f32>, PluginError>;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_loss_is_squared_before_the_mean() {
        // The first sample has even odds, and the second has 1 to 3 against its label.
        let logits = Logits(vec![0.0, 3f32.ln(), 0.0, 0.0]);
        let due = ((2f64.ln().powi(2) + 4f64.ln().powi(2)) / 2.0).sqrt();
        approx::assert_relative_eq!(logits.rms_loss(&[0, 1]), due, max_relative = 1e-5);
    }
}
