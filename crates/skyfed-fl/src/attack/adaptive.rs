use rayon::prelude::*;
use skyfed_core::plugin::{Attack, Insight, Plugin, PluginError, Update};
use skyfed_core::state::Saved;
use skyfed_core::{Samples, Seed, state};
use skyfed_nn::vector::{add_scaled, norm, subtract};

use super::{AttackSettings, LabelFlip};
use crate::model::{Logits, TrainingSettings};
use crate::screen::{Probe, RunningMean, Signs, Standpoint};

/// The shares of poison that are tried.
const DOSES: [f32; 5] = [0.9, 0.65, 0.45, 0.3, 0.15];
// The parts along the weights' trend and along the weights, which earn those signs' full credit.
const ALONG_TREND: f32 = 0.25;
const ALONG_WEIGHTS: f32 = 0.04;
/// The log-odds that a mixture must earn, so that it passes on the UAV's samples too.
const MARGIN: f64 = 2.0;
/// About the attackers' share of a round, at which a candidate's harm is measured.
const INFLUENCE: f32 = 0.3;

/// Knows the screen's rule, though not the UAV's samples. Each attacker mixes poisons into its honest
/// update, runs the screen's own code on them, and sends the most harmful mixture that passes.
pub struct Adaptive {
    clean: Samples,
    /// The same images with flipped labels, and those of one class alone.
    lessons: [Samples; 2],
    stretch: f32,
    training: TrainingSettings,
    past: RunningMean,
    seed: Seed,
}

impl Adaptive {
    /// `clean` is like the UAV's validation samples.
    pub fn new(
        settings: &AttackSettings,
        training: &TrainingSettings,
        clean: Samples,
        classes: usize,
        seed: Seed,
    ) -> Self {
        let mut flipped = clean.clone();
        LabelFlip { classes }.poison(&mut flipped);
        let is_first = |&row: &u32| clean.labels[row as usize] == clean.labels[0];
        let one_class = clean.subset((0..clean.len() as u32).filter(is_first));
        Self {
            clean,
            lessons: [flipped, one_class],
            stretch: settings.scale_or(1.3),
            training: training.clone(),
            past: RunningMean::default(),
            seed: seed.purpose("adaptive attack"),
        }
    }
}

/// A sum of directions with these lengths, brought to `length`.
fn blend(parts: &[(f32, &[f32])], length: f32) -> Vec<f32> {
    let mut sum = vec![0.0; parts[0].1.len()];
    let to_length =
        |length: f32, of: &[f32]| Some(length / norm(of) as f32).filter(|f| f.is_finite());
    for &(share, part) in parts {
        add_scaled(&mut sum, to_length(share, part).unwrap_or(0.0), part);
    }
    let factor = to_length(length, &sum).unwrap_or(0.0);
    sum.into_iter().map(|value| factor * value).collect()
}

impl Plugin for Adaptive {
    fn save(&self) -> Saved {
        state::encode(&self.past)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        self.past = state::decode(saved)?;
        Ok(())
    }
}

impl Attack for Adaptive {
    fn watch(&mut self, model: &[f32]) {
        self.past.add(model);
    }

    fn corrupt(&mut self, own: &mut [Update], known: &Insight) -> Result<(), PluginError> {
        let past = &self.past.0;
        let probe = Probe::new(known.outputs, &self.clean, self.clean.len());
        let standpoint = Standpoint::new(probe, known.model, known.trained.clone(), past)?;
        let mut trend = known.model.to_vec();
        subtract(&mut trend, past);
        let steps = self.clean.len().div_ceil(self.training.batch);
        let [flipped, one_class] = self
            .lessons
            .each_ref()
            .map(|lesson| (known.train)(lesson, steps, self.seed.of(known.round)));
        let (flipped, one_class) = (flipped?, one_class?);

        let mut sent: Vec<Signs> = Vec::new();
        for update in own {
            let honest = &update.delta[..];
            let decayed =
                self.training.decayed_share(known.lr, self.training.steps(update.weight as usize));
            let mix = |dose: f32, (sign, poison): (f32, &[f32])| {
                let disguise = [(ALONG_TREND, &trend[..]), (ALONG_WEIGHTS, known.model)];
                let parts =
                    [&[(1.0 - dose, honest), (sign * dose, poison)], &disguise[..]].concat();
                blend(&parts, self.stretch * norm(honest) as f32)
            };
            let harm = |candidate: Vec<f32>| {
                let signs = standpoint.signs(&candidate, decayed)?;
                if signs.odds(sent.iter(), None).overall < MARGIN {
                    return Ok(None);
                }
                let mut moved = known.model.to_vec();
                add_scaled(&mut moved, INFLUENCE, &candidate);
                let outputs = Logits((known.outputs)(&moved, &self.clean)?);
                Ok(Some((outputs.evaluate(&self.clean.labels).loss, candidate, signs)))
            };
            let poisons = [(-1.0, honest), (1.0, &flipped[..]), (1.0, &one_class[..])];
            // The strongest dose of each poison that passes.
            let strongest = |poison| {
                DOSES.iter().find_map(|&dose| harm(mix(dose, poison)).transpose()).transpose()
            };
            let passed: Result<Vec<_>, PluginError> =
                poisons.into_par_iter().map(strongest).collect();
            if let Some((_, worst, signs)) =
                passed?.into_iter().flatten().max_by(|a, b| a.0.total_cmp(&b.0))
            {
                update.delta = worst;
                sent.push(signs);
            }
        }
        Ok(())
    }
}
