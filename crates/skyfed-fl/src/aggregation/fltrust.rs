use rayon::prelude::*;
use skyfed_core::plugin::{Aggregated, Aggregator, OwnTraining, Plugin, PluginError, Update};
use skyfed_core::{Seed, SettingError, VehicleId};
use skyfed_nn::vector::{dot, norm};

use super::combination::add_terms;
use super::{lower_median, senders_except};
use crate::model::TrainingSettings;

/// Each update is given the length of one that the UAV trained itself, and is weighted by its
/// cosine with that one where this is positive (Cao et al., 2021).
pub struct FlTrust {
    training: TrainingSettings,
    seed: Seed,
    /// It is trained anew for each aggregation, so there is nothing to save.
    reference: Option<Vec<f32>>,
    left_out: Vec<VehicleId>,
}

impl FlTrust {
    pub fn new(training: &TrainingSettings, seed: Seed) -> Self {
        let seed = seed.purpose("fltrust");
        Self { training: training.clone(), seed, reference: None, left_out: Vec::new() }
    }

    /// Why it cannot serve a UAV that has no samples.
    pub fn refusal() -> SettingError {
        SettingError::new(
            "aggregation.method",
            "fltrust trains on the UAV's own labelled samples, which only supervised learning has",
            "choose another aggregator, such as median",
        )
    }
}

impl Plugin for FlTrust {}

impl Aggregator for FlTrust {
    fn prepare(
        &mut self,
        round: u32,
        updates: &[Update],
        train: &OwnTraining,
    ) -> Result<(), PluginError> {
        // The UAV takes as many steps as a typical sender, so that the lengths are alike.
        let samples = lower_median(updates.iter().map(|update| update.weight).collect());
        let steps = samples.map(|samples| self.training.steps(samples as usize));
        self.reference = steps.map(|steps| train(steps, self.seed.of(round))).transpose()?;
        Ok(())
    }

    fn aggregate(
        &mut self,
        model: &mut [f32],
        updates: &[Update],
    ) -> Result<Aggregated, PluginError> {
        if updates.is_empty() {
            return Ok(Aggregated::TooFewUpdates);
        }
        let reference = self.reference.take().ok_or_else(Self::refusal)?;
        let reference_length = norm(&reference);
        let judge = |Update { delta, .. }: &Update| {
            let length = norm(delta);
            let cosine = dot(delta, &reference) / (length * reference_length);
            let stretch = reference_length / length;
            // An update too short to be stretched has no direction to trust.
            (cosine > 0.0 && (stretch as f32).is_finite()).then_some((cosine, stretch))
        };
        let trusted: Vec<Option<(f64, f64)>> = updates.par_iter().map(judge).collect();
        self.left_out = senders_except(updates, |index| trusted[index].is_some());
        let total: f64 = trusted.iter().flatten().map(|(trust, _)| trust).sum();
        let terms = trusted.iter().zip(updates).filter_map(|(trusted, update)| {
            trusted.map(|(trust, stretch)| (trust / total * stretch, &update.delta[..]))
        });
        add_terms(model, terms);
        Ok(if total > 0.0 { Aggregated::Applied } else { Aggregated::TooFewUpdates })
    }

    fn left_out(&self) -> &[VehicleId] {
        &self.left_out
    }
}
