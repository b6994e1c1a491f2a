//! The default defence: each update's own signs, together with its sender's reputation.

use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{PluginError, Update};
use skyfed_core::{History, VehicleId};
use skyfed_nn::vector;

use crate::Verdict;
use crate::reputation::{Book, Form, NEUTRAL, ReputationSettings};
use crate::screen::{Court, Examiner, LEAST_ODDS};

/// The log-odds that a sender's reputation adds to an update's, for each unit above neutral.
const REPUTATION_ODDS: f64 = 5.0;

/// What other UAVs' reports of a vehicle come to, if there are any.
pub(crate) type Hearsay<'a> = dyn Fn(VehicleId) -> Option<f64> + 'a;

#[derive(Serialize, Deserialize)]
pub(crate) struct Defence {
    pub book: Book,
    examiner: Examiner,
    /// If not, it only keeps reputations for the selector.
    screens: bool,
}

impl Defence {
    pub fn new(settings: ReputationSettings, screens: bool) -> Self {
        Self { book: Book::new(settings), examiner: Examiner::default(), screens }
    }

    /// Scores finite updates. Of them it keeps those that pass, clipped and weighted anew.
    pub fn review(
        &mut self,
        court: &Court,
        hearsay: &Hearsay,
        updates: &mut Vec<Update>,
    ) -> Result<Vec<Verdict>, PluginError> {
        if updates.is_empty() {
            return Ok(Vec::new());
        }
        let findings = self.examiner.examine(court, updates)?;
        let judge = |(&Update { vehicle, .. }, &odds): (&Update, &f64)| {
            let (round, told) = (court.round, hearsay(vehicle));
            let before = self.book.reputation(round, vehicle, told).unwrap_or(NEUTRAL);
            let honesty = 1.0 / (1.0 + (-odds).exp());
            self.book.add(round, vehicle, honesty);
            let after = self.book.reputation(round, vehicle, told).unwrap_or(NEUTRAL);
            let passes = match self.book.settings.form {
                Form::Mean => {
                    odds + REPUTATION_ODDS * (before - NEUTRAL) > LEAST_ODDS
                        && after >= History::TRUSTED
                }
                Form::Printed => odds > LEAST_ODDS,
            };
            Verdict { vehicle, accepted: passes || !self.screens, worth: honesty }
        };
        let verdicts: Vec<Verdict> = updates.iter().zip(&findings.odds).map(judge).collect();
        if self.screens {
            let places = (0..updates.len()).filter(|&index| verdicts[index].accepted);
            let passed: Vec<_> = places.map(|index| (index, updates[index].weight)).collect();
            let mut accepted = verdicts.iter().map(|verdict| verdict.accepted);
            updates.retain(|_| accepted.next() == Some(true));
            for (update, terms) in updates.iter_mut().zip(findings.terms(&passed)) {
                update.weight *= terms.weight_factor;
                if terms.length_factor < 1.0 {
                    vector::scale(&mut update.delta, terms.length_factor as f32);
                }
            }
        }
        Ok(verdicts)
    }
}
