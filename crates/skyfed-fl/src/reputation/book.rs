//! One UAV's own record of each vehicle (Eq. 17), and how it adds what others say (Eq. 19).

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skyfed_core::{History, VehicleId};

use super::{Form, NEUTRAL, Rating, Ratings, ReputationSettings};

// The weights of a record's prior and of a sure score of zero. A sure score of one weighs 1.
const PRIOR_WEIGHT: f64 = 4.0;
const BAD_WEIGHT: f64 = 1.5;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Record {
    sum: f64,
    weight: f64,
    round: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Book {
    pub settings: ReputationSettings,
    records: BTreeMap<VehicleId, Record>,
}

impl Book {
    pub fn new(settings: ReputationSettings) -> Self {
        Self { settings, records: BTreeMap::new() }
    }

    /// Adds a score from 0 for surely poisoned to 1 for surely honest.
    pub fn add(&mut self, round: u32, vehicle: VehicleId, score: f64) {
        let ReputationSettings { form, decay, .. } = self.settings;
        let record = self.records.entry(vehicle).or_default();
        let (kept, weight) = match form {
            Form::Printed => (decay.powf((round - record.round).into()), 1.0),
            Form::Mean => {
                // A score near a half weighs nothing, so harmless updates cannot clear a bad name.
                let sureness = (2.0 * score - 1.0).abs();
                let weight = if score < NEUTRAL { BAD_WEIGHT * sureness } else { sureness };
                (decay.powf(weight), weight)
            }
        };
        let (sum, weight) = (kept * record.sum + weight * score, kept * record.weight + weight);
        *record = Record { sum, weight, round };
    }

    /// The reputation as this round ends, given the indirect one. `None` if nothing is known.
    pub fn reputation(&self, round: u32, vehicle: VehicleId, indirect: Option<f64>) -> Option<f64> {
        let record = self.records.get(&vehicle).copied();
        (record.is_some() || indirect.is_some())
            .then(|| self.combine(round, record.unwrap_or_default(), indirect))
    }

    fn combine(&self, round: u32, record: Record, indirect: Option<f64>) -> f64 {
        match self.settings.form {
            Form::Printed => {
                let idle_rounds = round.saturating_sub(record.round);
                record.sum * self.settings.decay.powf(idle_rounds.into()) + indirect.unwrap_or(0.0)
            }
            // Hearsay takes the prior's place, so the UAV's own findings soon outweigh it.
            Form::Mean => {
                let prior = indirect.unwrap_or(NEUTRAL);
                (record.sum + PRIOR_WEIGHT * prior) / (record.weight + PRIOR_WEIGHT)
            }
        }
    }

    /// Of the vehicles that it has heard. Printed reputations have no such threshold.
    pub fn distrusted_share(&self, round: u32) -> f64 {
        let is_low = |record: &&Record| self.combine(round, **record, None) < History::TRUSTED;
        let counted = self.records.values().filter(|_| self.settings.form == Form::Mean);
        counted.filter(is_low).count() as f64 / self.records.len().max(1) as f64
    }

    /// The direct reputations alone, so that no rumour is passed on.
    pub fn ratings(&self, round: u32) -> Ratings {
        let rate = |record: Record| Rating {
            reputation: self.combine(round, record, None),
            round: record.round,
        };
        self.records.iter().map(|(&vehicle, &record)| (vehicle, rate(record))).collect()
    }
}
