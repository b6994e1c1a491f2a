//! How honest each vehicle's updates look (the direct reputation of the VECN paper's Eq. 17).
//!
//! One update proves little, so the screen goes by a vehicle's record, and is strict only while
//! much of the fleet looks dishonest. `docs/learning.md` gives the rule and its limits.

mod settings;
mod signs;

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{Plugin, PluginError, Update};
use skyfed_core::{History, Samples, Seed, VehicleId, state};
use skyfed_nn::vector::norm;

pub use self::settings::ReputationSettings;
use self::signs::Probe;
use crate::model::{Lesson, Model, TrainingSettings};

/// γ of Eq. 17.
const DECAY: f64 = 0.97;
// The weights of a record's prior, of a sure score of zero and of a hard failure. A sure score of
// one weighs 1.
const PRIOR_WEIGHT: f64 = 4.0;
const BAD_WEIGHT: f64 = 1.5;
const FAILURE_WEIGHT: f64 = 3.0;
// These two are multiples of the yardstick's length.
const CLIPPED_LENGTH: f64 = 2.0;
const FAILING_LENGTH: f64 = 5.0;
const YARDSTICK_ROUNDS: u32 = 10;
/// The screen is strict while more than this share of the known vehicles is distrusted.
const ALARMING_SHARE: f64 = 0.1;
/// What an update's honesty and its sender's reputation must then add up to.
const STRICT_SUM: f64 = 0.7;
/// The multiple of its peers' median pace to which it is then clipped, at a reputation of a half.
const STRICT_PACE: f64 = 1.3;

/// A decayed, weighted mean of scores, with a prior of a half.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Record {
    sum: f64,
    weight: f64,
}

impl Record {
    fn add(&mut self, score: f64, weight: f64) -> f64 {
        let kept = DECAY.powf(weight);
        *self = Self { sum: kept * self.sum + weight * score, weight: kept * self.weight + weight };
        self.reputation()
    }

    /// A score near a half weighs nothing, so that harmless updates cannot clear a bad name.
    fn add_honesty(&mut self, honesty: f64) -> f64 {
        let sureness = (2.0 * honesty - 1.0).abs();
        self.add(honesty, if honesty < 0.5 { BAD_WEIGHT * sureness } else { sureness })
    }

    fn reputation(&self) -> f64 {
        (self.sum + 0.5 * PRIOR_WEIGHT) / (self.weight + PRIOR_WEIGHT)
    }
}

/// An update that the UAV trained on wrong labels, like a vehicle with everything still to learn.
/// One on the right labels would shrink to nothing once the model fits the UAV's samples.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Yardstick {
    round: u32,
    steps: usize,
    length: f64,
}

pub(crate) struct Score {
    pub passed: bool,
    pub reputation: f64,
    /// The factor that brings the update within the allowed length.
    pub clip: f64,
    honesty: f64,
    /// Its length over the root of its steps, which vehicles of all sizes have in common.
    pace: f64,
}

pub struct Reputation {
    training: TrainingSettings,
    records: BTreeMap<VehicleId, Record>,
    yardstick: Option<Yardstick>,
    /// The vehicle that made the model's last change alone.
    sole_author: Option<VehicleId>,
    seed: Seed,
}

impl Reputation {
    pub fn new(training: &TrainingSettings, seed: Seed) -> Self {
        Self {
            training: training.clone(),
            records: BTreeMap::new(),
            yardstick: None,
            sole_author: None,
            seed: seed.purpose("reputation"),
        }
    }

    pub fn of(&self, vehicle: VehicleId) -> Option<f64> {
        self.records.get(&vehicle).map(Record::reputation)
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
        let yardstick = match self.yardstick {
            Some(recent) if round < recent.round + YARDSTICK_ROUNDS => recent,
            _ => {
                let steps: usize = updates.iter().map(|update| self.steps(update)).sum();
                let steps = steps.div_ceil(updates.len());
                let rows: Vec<u32> = (0..validation.len() as u32).collect();
                // Nearly every label is wrong, and half of the classes are missing.
                let (relabel, seed) = (&|label| label / 2, self.seed.of(round));
                let lesson = Lesson { samples: validation, rows: &rows, relabel, steps, seed };
                let length = norm(&model.train(parameters, &[lesson])?[0]);
                *self.yardstick.insert(Yardstick { round, steps, length })
            }
        };
        let probe = Probe::new(model, parameters, validation)?;
        let examine = |update: &Update| {
            // A model that already fits this vehicle can only overfit it, which looks like poison.
            let is_own_model = self.sole_author == Some(update.vehicle);
            let honesty = if is_own_model { 0.5 } else { probe.honesty(&update.delta)? };
            Ok((honesty, norm(&update.delta)))
        };
        let findings: Result<Vec<_>, PluginError> = updates.par_iter().map(examine).collect();

        let score = |(update, (honesty, length)): (&Update, (f64, f64))| {
            let steps = self.steps(update) as f64;
            let usual_length = yardstick.length * (steps / yardstick.steps as f64).max(1.0);
            let failed = length > FAILING_LENGTH * usual_length;
            let reputation = if failed {
                self.record_failure(update.vehicle)
            } else {
                self.records.entry(update.vehicle).or_default().add_honesty(honesty)
            };
            Score {
                passed: !failed && reputation >= History::TRUSTED,
                reputation,
                clip: CLIPPED_LENGTH * usual_length / length,
                honesty,
                pace: length / steps.sqrt(),
            }
        };
        let mut scores: Vec<Score> = updates.iter().zip(findings?).map(score).collect();
        if self.is_alarmed() {
            tighten(&mut scores);
        }
        let mut authors = updates.iter().zip(&scores).filter(|(_, score)| score.passed);
        if let Some((first, _)) = authors.next() {
            self.sole_author = authors.next().is_none().then_some(first.vehicle);
        }
        Ok(scores)
    }

    fn steps(&self, update: &Update) -> usize {
        self.training.steps(update.weight as usize).max(1)
    }

    fn is_alarmed(&self) -> bool {
        let distrusted = self.records.values().filter(|r| r.reputation() < History::TRUSTED);
        distrusted.count() as f64 > ALARMING_SHARE * self.records.len() as f64
    }
}

/// An attacker who slips through makes the model worse on its own samples, so its updates grow
/// round by round. Holding each to the pace of its peers stops that.
fn tighten(scores: &mut [Score]) {
    for score in scores.iter_mut() {
        score.passed &= score.honesty + score.reputation > STRICT_SUM;
    }
    let mut paces: Vec<f64> = scores.iter().filter(|s| s.passed).map(|s| s.pace).collect();
    paces.sort_by(f64::total_cmp);
    for score in scores.iter_mut().filter(|score| score.passed) {
        let odds = score.reputation / (1.0 - score.reputation);
        let allowed_pace = STRICT_PACE * odds.sqrt() * paces[paces.len() / 2];
        score.clip = score.clip.min(allowed_pace / score.pace);
    }
}

impl Plugin for Reputation {
    fn save(&self) -> Vec<u8> {
        state::encode(&(&self.records, self.yardstick, self.sole_author))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        (self.records, self.yardstick, self.sole_author) = state::decode(saved)?;
        Ok(())
    }
}
