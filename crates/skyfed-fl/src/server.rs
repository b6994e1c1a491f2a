//! The UAV's side of federated learning. It knows neither who attacks nor the test set.

use skyfed_core::plugin::{Aggregated, Aggregator, Plugin, PluginError, Update};
use skyfed_core::{Samples, VehicleId, state};
use skyfed_nn::vector;

use crate::Reputation;
use crate::aggregation::Screen;
use crate::model::{Lesson, Model};

/// What the UAV made of one update.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    pub vehicle: VehicleId,
    /// Whether it went into the model.
    pub accepted: bool,
    /// The sender's new reputation, if reputations are kept.
    pub reputation: Option<f64>,
    /// What a selector that learns is told of it if it was accepted, from 0 to 1.
    pub worth: f64,
}

impl Verdict {
    pub fn accepted(vehicle: VehicleId, worth: f64) -> Self {
        Self { vehicle, accepted: true, reputation: None, worth }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Review {
    pub verdicts: Vec<Verdict>,
    pub non_finite: u32,
    /// The model stayed as it was.
    pub skipped: bool,
}

pub struct Server {
    pub parameters: Vec<f32>,
    /// Clean samples from the training set.
    pub validation: Samples,
    pub aggregator: Box<dyn Aggregator>,
    /// Kept if the screen or the selector needs it.
    pub reputation: Option<Reputation>,
    pub screen: Screen,
}

impl Server {
    /// Screens the updates that arrived, updates reputations and aggregates.
    pub fn aggregate(
        &mut self,
        model: &dyn Model,
        round: u32,
        updates: Vec<Update>,
    ) -> Result<Review, PluginError> {
        let (updates, broken): (Vec<_>, Vec<_>) =
            updates.into_iter().partition(|update| vector::all_finite(&update.delta));
        let mut review = Review { non_finite: broken.len() as u32, ..Review::default() };
        for Update { vehicle, .. } in broken {
            let reputation = self.reputation.as_mut().map(|book| book.record_failure(vehicle));
            review.verdicts.push(Verdict { vehicle, accepted: false, reputation, worth: 0.0 });
        }

        let scores = match &mut self.reputation {
            Some(book) => book.score(model, &self.parameters, &self.validation, round, &updates)?,
            None => Vec::new(),
        };
        let mut passed = Vec::new();
        for (index, mut update) in updates.into_iter().enumerate() {
            let score = scores.get(index);
            let screened = score.filter(|_| self.screen == Screen::Reputation);
            let accepted = screened.is_none_or(|score| score.passed);
            let reputation = score.map(|score| score.reputation);
            let worth = reputation.unwrap_or(1.0);
            review.verdicts.push(Verdict { vehicle: update.vehicle, accepted, reputation, worth });
            if accepted {
                if let Some(score) = screened.filter(|score| score.clip < 1.0) {
                    vector::scale(&mut update.delta, score.clip as f32);
                }
                passed.push(update);
            }
        }

        let train = |steps, seed| {
            let (samples, relabel) = (&self.validation, &|label| label);
            let rows: Vec<u32> = (0..samples.len() as u32).collect();
            let lesson = Lesson { samples, rows: &rows, relabel, steps, seed };
            Ok(model.train(&self.parameters, &[lesson])?.swap_remove(0))
        };
        self.aggregator.prepare(round, &passed, &train)?;
        let aggregated = self.aggregator.aggregate(&mut self.parameters, &passed)?;
        review.skipped = aggregated == Aggregated::TooFewUpdates;
        for verdict in &mut review.verdicts {
            verdict.accepted &=
                !review.skipped && !self.aggregator.left_out().contains(&verdict.vehicle);
        }
        Ok(review)
    }
}

impl Plugin for Server {
    fn save(&self) -> Vec<u8> {
        let reputation = self.reputation.as_ref().map(Plugin::save).unwrap_or_default();
        state::encode(&(&self.parameters, self.aggregator.save(), reputation))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let (parameters, aggregator, reputation): (_, Vec<u8>, Vec<u8>) = state::decode(saved)?;
        self.parameters = parameters;
        self.aggregator.restore(&aggregator)?;
        self.reputation.as_mut().map_or(Ok(()), |book| book.restore(&reputation))
    }
}
