//! The signs of honest training in one update.

use skyfed_core::Samples;
use skyfed_core::plugin::PluginError;
use skyfed_nn::vector::{add_scaled, cosine, dot, norm, subtract};

use crate::model::{Logits, Model};

const PROBES_PER_CLASS: usize = 10;
/// Honest growth is about this cosine, and more of it says no more.
const FULL_GROWTH: f64 = 0.08;
// The log-odds of honesty that each sign is worth, from a logistic regression on simulated updates.
const CORRECTION: f64 = 16.0;
const GROWTH: f64 = 5.5;
const LEVELLING: f64 = 2.0;
const FOCUS: f64 = 0.7;

/// The global model, and what it makes of the first few of the UAV's samples.
pub(super) struct Probe<'a> {
    model: &'a dyn Model,
    parameters: &'a [f32],
    validation: &'a Samples,
    count: usize,
    logits: Vec<f32>,
    /// One-hot labels less predicted probabilities, as `[class, sample]`.
    errors: Vec<f32>,
    /// How far the model favours each class, whatever the sample.
    bias: Vec<f32>,
    /// The loss on each class, over that of a uniform guess.
    ignorance: Vec<f32>,
}

impl<'a> Probe<'a> {
    pub fn new(
        model: &'a dyn Model,
        parameters: &'a [f32],
        validation: &'a Samples,
    ) -> Result<Self, PluginError> {
        // The validation samples take the classes in turn, so the first few are balanced too.
        let labelled = validation.labels.iter().max().map_or(0, |&last| usize::from(last) + 1);
        let count = validation.len().min(PROBES_PER_CLASS * labelled);
        let Logits(logits) = model.logits(parameters, validation, count)?;
        let classes = logits.len() / count;

        let mut errors = vec![0.0; logits.len()];
        let mut losses = vec![Vec::new(); classes];
        for (sample, &label) in validation.labels[..count].iter().enumerate() {
            let label = usize::from(label);
            let own: Vec<f32> = logits[sample..].iter().step_by(count).copied().collect();
            let top = own.iter().copied().fold(f32::MIN, f32::max);
            let log_sum = top + own.iter().map(|logit| (logit - top).exp()).sum::<f32>().ln();
            for (class, logit) in own.iter().enumerate() {
                errors[class * count + sample] =
                    f32::from(class == label) - (logit - log_sum).exp();
            }
            losses[label].push((log_sum - own[label]) / (classes as f32).ln());
        }
        let ignorance = losses.iter().map(|losses| mean(losses)).collect();
        let bias = take_out_means(&mut logits.clone(), count);
        Ok(Self { model, parameters, validation, count, logits, errors, bias, ignorance })
    }

    /// From 0 for surely poisoned to 1 for surely honest.
    pub fn honesty(&self, delta: &[f32]) -> Result<f64, PluginError> {
        let mut moved = self.parameters.to_vec();
        add_scaled(&mut moved, 1.0, delta);
        let Logits(mut effect) = self.model.logits(&moved, self.validation, self.count)?;
        subtract(&mut effect, &self.logits);
        // A vehicle with few classes raises their logits on every sample, which is no crime.
        let shift = take_out_means(&mut effect, self.count);

        // Training grows the weights only if the model is already right about the vehicle's
        // samples. Their classes are the ones that the update shifts most.
        let growth = (cosine(delta, self.parameters) / FULL_GROWTH).clamp(-1.0, 1.0);
        let squares: Vec<f32> = shift.iter().map(|shift| shift * shift).collect();
        let ignorance = ratio(dot(&squares, &self.ignorance), dot(&shift, &shift)).min(1.0);
        // Positive if a few classes rise above the rest, as a vehicle's own do.
        let skewness =
            ratio(dot(&squares, &shift) * (shift.len() as f64).sqrt(), norm(&shift).powi(3));

        let log_odds = CORRECTION * cosine(&effect, &self.errors)
            + GROWTH * (1.0 - ignorance) * growth
            - LEVELLING * cosine(&shift, &self.bias)
            + FOCUS * skewness;
        Ok(1.0 / (1.0 + (-log_odds).exp()))
    }
}

/// Centres `[class, sample]` values both ways, and returns the centred mean of each class.
fn take_out_means(values: &mut [f32], samples: usize) -> Vec<f32> {
    let classes = (values.len() / samples) as f32;
    let mut sample_means = vec![0.0; samples];
    values.chunks(samples).for_each(|class| add_scaled(&mut sample_means, 1.0 / classes, class));
    let centre = |class: &mut [f32]| {
        subtract(class, &sample_means);
        let class_mean = mean(class);
        class.iter_mut().for_each(|value| *value -= class_mean);
        class_mean
    };
    values.chunks_mut(samples).map(centre).collect()
}

fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len().max(1) as f32
}

/// Zero where it is undefined, which counts neither for nor against an update.
fn ratio(above: f64, below: f64) -> f64 {
    Some(above / below).filter(|ratio| ratio.is_finite()).unwrap_or(0.0)
}
