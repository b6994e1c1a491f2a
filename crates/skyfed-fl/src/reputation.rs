//! How honest each vehicle's updates look (the direct reputation of the VECN paper's Eq. 17).
//!
//! The UAV trains on a few clean samples of its own and holds each update against that reference.
//! `docs/learning.md` gives the rule and its limits.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{Plugin, PluginError, Update};
use skyfed_core::{Samples, Seed, VehicleId, state};
use skyfed_nn::vector::{add_scaled, dot, norm};

use crate::model::{Lesson, Logits, Model, TrainingSettings};

/// γ of Eq. 17.
const DECAY: f64 = 0.9;
/// A hard failure counts as this many scores of zero.
const FAILURE_WEIGHT: f64 = 3.0;
const GROWTH_GAIN: f64 = 10.0;
const PLAUSIBLE_SCORE: f64 = 0.3;
/// These two are multiples of the reference update's length.
const CLIPPED_LENGTH: f64 = 2.0;
const FAILING_LENGTH: f64 = 5.0;
const TWIN_COSINE: f64 = 0.98;
/// Vehicles that share rare labels look like twins too, but they agree with the reference.
const AGREEING_COSINE: f64 = 0.15;
const FAILING_EXTRA_LOSS: f64 = 1.0;

/// A decayed mean of scores, with a prior of one score of a half.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Record {
    sum: f64,
    count: f64,
}

impl Record {
    fn add(&mut self, score: f64, weight: f64) -> f64 {
        *self = Self { sum: DECAY * self.sum + score, count: DECAY * self.count + weight };
        (self.sum + 0.5) / (self.count + 1.0)
    }
}

pub(crate) struct Score {
    pub plausible: bool,
    pub reputation: f64,
    /// The factor that brings the update within the allowed length.
    pub clip: f64,
}

/// What one update does, measured against the reference.
struct Evidence {
    /// The cosine with the weights. Honest training grows them, whatever the labels.
    growth: f64,
    /// Its length over the reference's, allowing for a vehicle that takes more steps.
    length: f64,
    agreement: f64,
    /// Its validation logits less the reference's, centred within each sample.
    effect: Vec<f32>,
    extra_loss: f64,
}

pub struct Reputation {
    training: TrainingSettings,
    records: BTreeMap<VehicleId, Record>,
    seed: Seed,
}

impl Reputation {
    pub fn new(training: &TrainingSettings, seed: Seed) -> Self {
        Self {
            training: training.clone(),
            records: BTreeMap::new(),
            seed: seed.purpose("reputation"),
        }
    }

    pub(crate) fn record_failure(&mut self, vehicle: VehicleId) -> f64 {
        self.records.entry(vehicle).or_default().add(0.0, FAILURE_WEIGHT)
    }

    /// Scores finite updates, and adds each score to its sender's record.
    pub(crate) fn score(
        &mut self,
        model: &dyn Model,
        parameters: &[f32],
        validation: &Samples,
        round: u32,
        updates: &[Update],
    ) -> Result<Vec<Score>, PluginError> {
        if updates.is_empty() {
            return Ok(Vec::new());
        }
        let evidence = self.examine(model, parameters, validation, round, updates)?;
        let score = |(index, own): (usize, &Evidence)| {
            let is_twin = |(other, them): (usize, &Evidence)| {
                other != index && cosine(&own.effect, &them.effect) > TWIN_COSINE
            };
            let failed = own.length > FAILING_LENGTH
                || own.extra_loss > FAILING_EXTRA_LOSS
                || (own.agreement < AGREEING_COSINE && evidence.iter().enumerate().any(is_twin));
            let score = if failed { 0.0 } else { (0.5 + GROWTH_GAIN * own.growth).clamp(0.0, 1.0) };
            let record = self.records.entry(updates[index].vehicle).or_default();
            Score {
                plausible: score > PLAUSIBLE_SCORE,
                reputation: record.add(score, if failed { FAILURE_WEIGHT } else { 1.0 }),
                clip: CLIPPED_LENGTH / own.length,
            }
        };
        Ok(evidence.iter().enumerate().map(score).collect())
    }

    fn examine(
        &self,
        model: &dyn Model,
        parameters: &[f32],
        validation: &Samples,
        round: u32,
        updates: &[Update],
    ) -> Result<Vec<Evidence>, PluginError> {
        let count = validation.len();
        let steps_of = |update: &Update| self.training.steps(update.weight as usize);
        let steps = updates.iter().map(steps_of).sum::<usize>().div_ceil(updates.len());
        let rows: Vec<u32> = (0..count as u32).collect();
        let seed = self.seed.of(round);
        let lesson =
            Lesson { samples: validation, rows: &rows, relabel: &|label| label, steps, seed };
        let reference = model.train(parameters, &[lesson])?.remove(0);
        let moved_by = |delta: &[f32]| {
            let mut moved = parameters.to_vec();
            add_scaled(&mut moved, 1.0, delta);
            moved
        };
        let trusted = moved_by(&reference);
        let trusted_logits = model.logits(&trusted, validation, count)?;
        let trusted_loss = trusted_logits.evaluate(&validation.labels).loss;

        let examine = |update: &Update| {
            let Logits(mut effect) = model.logits(&moved_by(&update.delta), validation, count)?;
            add_scaled(&mut effect, -1.0, &trusted_logits.0);
            centre_within_samples(&mut effect, count);
            // A vehicle with few classes raises their logits everywhere, which is no crime.
            let mut unbiased = trusted_logits.clone();
            for (logits, effect) in unbiased.0.chunks_mut(count).zip(effect.chunks(count)) {
                let mean = effect.iter().sum::<f32>() / count as f32;
                logits.iter_mut().zip(effect).for_each(|(logit, change)| *logit += change - mean);
            }
            let extra_loss = unbiased.evaluate(&validation.labels).loss - trusted_loss;
            let longer = (steps_of(update) as f64 / steps as f64).max(1.0);
            Ok(Evidence {
                growth: cosine(&update.delta, &trusted),
                length: norm(&update.delta) / (longer * norm(&reference)),
                agreement: cosine(&update.delta, &reference),
                effect,
                extra_loss: if extra_loss.is_nan() { f64::INFINITY } else { extra_loss },
            })
        };
        updates.par_iter().map(examine).collect()
    }
}

impl Plugin for Reputation {
    fn save(&self) -> Vec<u8> {
        state::encode(&self.records)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        self.records = state::decode(saved)?;
        Ok(())
    }
}

/// Zero where the angle is undefined.
fn cosine(a: &[f32], b: &[f32]) -> f64 {
    Some(dot(a, b) / (norm(a) * norm(b))).filter(|cosine| cosine.is_finite()).unwrap_or(0.0)
}

fn centre_within_samples(logits: &mut [f32], samples: usize) {
    let classes = (logits.len() / samples) as f32;
    let mut means = vec![0.0; samples];
    logits.chunks(samples).for_each(|class| add_scaled(&mut means, 1.0 / classes, class));
    logits.chunks_mut(samples).for_each(|class| add_scaled(class, -1.0, &means));
}
