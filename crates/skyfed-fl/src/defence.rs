//! The default defence: each update's own signs, together with its sender's reputation.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{PluginError, Update};
use skyfed_core::{History, VehicleId};
use skyfed_nn::vector;

use crate::Verdict;
use crate::aggregation::lower_median;
use crate::reputation::{Book, Form, NEUTRAL, ReputationSettings};
use crate::screen::{Court, Examiner, LEAST_ODDS, Odds};

/// The log-odds that a sender's reputation adds to an update's, for each unit above neutral.
const REPUTATION_ODDS: f64 = 5.0;

/// The share of attackers for which the screen's odds are set, and with which it starts.
const FEARED_SHARE: f64 = 0.35;
/// How fast the estimate of that share follows each update.
const SHARE_RATE: f64 = 0.03;
/// The most log-odds that a fleet's good conduct adds to each update's.
const MOST_LENIENCY: f64 = 2.0;

/// Reports that come to this much below neutral are a full warning.
const FULL_WARNING: f64 = 0.02;
/// The log-odds that such a warning costs each update, in place of any leniency.
const SUSPICION: f64 = 1.0;

/// In multiples of the round's median change to the running statistics.
const MOST_STATISTICS_CHANGE: f64 = 3.0;

/// What other UAVs' reports of a vehicle come to, if there are any.
pub(crate) type Hearsay<'a> = dyn Fn(VehicleId) -> Option<f64> + 'a;

#[derive(Serialize, Deserialize)]
pub(crate) struct Defence {
    pub book: Book,
    examiner: Examiner,
    /// A running mean of the share of updates that look poisoned.
    poisoned_share: f64,
    /// If not, it only keeps reputations for the selector.
    screens: bool,
}

impl Defence {
    pub fn new(settings: ReputationSettings, screens: bool) -> Self {
        Self {
            book: Book::new(settings),
            examiner: Examiner::default(),
            poisoned_share: FEARED_SHARE,
            screens,
        }
    }

    /// The prior log-odds of honesty, beyond those that the screen assumes. In a fleet that has
    /// shown no attackers, an odd update is more likely a vehicle with odd samples.
    fn leniency(&self, round: u32) -> f64 {
        let log_odds = |share: f64| ((1.0 - share) / share).ln();
        // Attackers who are caught are seldom heard, but they are still there.
        let share = self.poisoned_share.max(self.book.distrusted_share(round));
        (log_odds(share) - log_odds(FEARED_SHARE)).clamp(0.0, MOST_LENIENCY)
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
        let leniency = self.leniency(court.round);
        let judge = |(&Update { vehicle, .. }, &Odds { overall, of_form }): (&Update, &Odds)| {
            let (round, told) = (court.round, hearsay(vehicle));
            // A vehicle that others warn of is not among those whose conduct has earned leniency.
            let warned = told.map_or(0.0, |told| (NEUTRAL - told) / FULL_WARNING);
            let is_printed = self.book.settings.form == Form::Printed;
            let warned = if is_printed { 0.0 } else { warned.min(1.0) };
            let odds = overall + (leniency - warned * (leniency + SUSPICION));
            let before = self.book.reputation(round, vehicle, told).unwrap_or(NEUTRAL);
            let honesty = 1.0 / (1.0 + (-odds).exp());
            self.poisoned_share += SHARE_RATE * (1.0 - honesty - self.poisoned_share);
            self.book.add(round, vehicle, honesty);
            let after = self.book.reputation(round, vehicle, told).unwrap_or(NEUTRAL);
            let passes = if is_printed {
                odds > LEAST_ODDS
            } else {
                odds + REPUTATION_ODDS * (before - NEUTRAL) > LEAST_ODDS
                    && after >= History::TRUSTED
            };
            let passes = passes && of_form > 0.0;
            Verdict { vehicle, accepted: passes || !self.screens, worth: honesty, scale: 1.0 }
        };
        let mut verdicts: Vec<Verdict> = updates.iter().zip(&findings.odds).map(judge).collect();
        if self.screens {
            let places = (0..updates.len()).filter(|&index| verdicts[index].accepted);
            let passed: Vec<_> = places.map(|index| (index, updates[index].weight)).collect();
            let mut accepted = verdicts.iter().map(|verdict| verdict.accepted);
            updates.retain(|_| accepted.next() == Some(true));
            let terms = findings.terms(&passed).into_iter().zip(&passed);
            for (update, (terms, &(index, _))) in updates.iter_mut().zip(terms) {
                verdicts[index].scale = terms.length_factor;
                update.weight *= terms.weight_factor;
                if terms.length_factor < 1.0 {
                    vector::scale(&mut update.delta, terms.length_factor as f32);
                }
            }
            clip_statistics(updates, court.model.statistics());
        }
        Ok(verdicts)
    }
}

/// The screen measures lengths on the weights alone, and one vast variance would silence a layer.
fn clip_statistics(updates: &mut [Update], statistics: Range<usize>) {
    let length = |update: &Update| vector::norm(&update.delta[statistics.clone()]);
    let Some(usual) = lower_median(updates.iter().map(length).collect()) else { return };
    for update in updates {
        let factor = MOST_STATISTICS_CHANGE * usual / length(update);
        if factor < 1.0 {
            vector::scale(&mut update.delta[statistics.clone()], factor as f32);
        }
    }
}
