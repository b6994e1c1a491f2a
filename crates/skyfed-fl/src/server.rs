//! One UAV's side of federated learning.

use skyfed_core::plugin::{Aggregated, Aggregator, Plugin, PluginError, Update};
use skyfed_core::state::Saved;
use skyfed_core::{Samples, Seed, VehicleId, state};
use skyfed_nn::vector;

use crate::aggregation::ServerOptimiser;
use crate::defence::{Defence, Hearsay};
use crate::model::{Model, TrainingSettings};
use crate::screen::Court;

/// What the UAV made of one update.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    pub vehicle: VehicleId,
    /// Whether it went into the model.
    pub accepted: bool,
    /// What a selector that learns is told of it if it was accepted, from 0 to 1.
    pub worth: f64,
    /// What the screen multiplied it by.
    pub scale: f64,
}

impl Verdict {
    pub fn accepted(vehicle: VehicleId, worth: f64) -> Self {
        Self { vehicle, accepted: true, worth, scale: 1.0 }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Review {
    pub verdicts: Vec<Verdict>,
    pub non_finite: u32,
    /// The model stayed as it was.
    pub skipped: bool,
}

/// What the federated method tells a UAV about the vehicles whose updates have arrived.
pub trait Senders: Sync {
    /// What of the update to the trained weights is the UAV's own doing, if anything is.
    fn steering(&self, _vehicle: VehicleId) -> Option<Vec<f32>> {
        None
    }

    /// The factor on that update once it has been screened. Before, it would hide a scaled one.
    fn discount(&self, _vehicle: VehicleId) -> f64 {
        1.0
    }
}

/// Under a method that tells nothing.
impl Senders for () {}

/// What every UAV is given. It holds neither who attacks nor the test set.
pub struct Equipment {
    /// Clean samples from the training set.
    pub validation: Samples,
    pub training: TrainingSettings,
    pub seed: Seed,
}

pub(crate) struct Server {
    pub parameters: Vec<f32>,
    pub aggregator: Box<dyn Aggregator>,
    pub optimiser: Option<ServerOptimiser>,
    /// Kept if the screen or the selector needs it.
    pub defence: Option<Defence>,
    /// The samples behind the updates that it has accepted since the last merge.
    pub samples_learnt: f64,
}

impl Server {
    /// Screens the updates that arrived, updates reputations and aggregates.
    pub fn aggregate(
        &mut self,
        model: &dyn Model,
        Equipment { validation, training, seed }: &Equipment,
        hearsay: &Hearsay,
        senders: &dyn Senders,
        round: u32,
        updates: Vec<Update>,
    ) -> Result<Review, PluginError> {
        let (mut updates, broken): (Vec<_>, Vec<_>) =
            updates.into_iter().partition(|update| vector::all_finite(&update.delta));
        let parameters = &self.parameters[..];
        let mut verdicts = match &mut self.defence {
            Some(defence) => {
                broken.iter().for_each(|update| defence.book.add(round, update.vehicle, 0.0));
                let outputs = &|weights: &[f32], samples: &Samples| model.outputs(weights, samples);
                let court = Court {
                    model,
                    outputs,
                    senders,
                    parameters,
                    validation,
                    training,
                    round,
                    seed: *seed,
                };
                defence.review(&court, hearsay, &mut updates)?
            }
            None => updates.iter().map(|update| Verdict::accepted(update.vehicle, 1.0)).collect(),
        };

        for update in &mut updates {
            let discount = senders.discount(update.vehicle);
            if discount != 1.0 {
                vector::scale(&mut update.delta[model.trained()], discount as f32);
            }
        }

        let train = |steps, seed| model.train_on(parameters, validation, steps, seed);
        self.aggregator.prepare(round, &updates, &train)?;
        // Running statistics are measurements, which an optimiser would overshoot.
        let before = self.optimiser.as_ref().map(|_| parameters[model.trained()].to_vec());
        let aggregated = self.aggregator.aggregate(&mut self.parameters, &updates)?;
        let skipped = aggregated == Aggregated::TooFewUpdates;
        if let (Some(optimiser), Some(before), false) = (&mut self.optimiser, before, skipped) {
            optimiser.step(&before, &mut self.parameters[model.trained()]);
        }
        let is_used = |vehicle| !skipped && !self.aggregator.left_out().contains(&vehicle);
        verdicts.iter_mut().for_each(|verdict| verdict.accepted &= is_used(verdict.vehicle));
        let used = updates.iter().filter(|update| is_used(update.vehicle));
        self.samples_learnt += used.map(|update| update.weight).sum::<f64>();
        let dropped =
            |sent: &Update| Verdict { accepted: false, ..Verdict::accepted(sent.vehicle, 0.0) };
        verdicts.extend(broken.iter().map(dropped));
        Ok(Review { verdicts, non_finite: broken.len() as u32, skipped })
    }
}

impl Plugin for Server {
    fn save(&self) -> Saved {
        state::encode(&(
            &self.parameters,
            self.aggregator.save(),
            &self.optimiser,
            &self.defence,
            self.samples_learnt,
        ))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let aggregator: Saved;
        (self.parameters, aggregator, self.optimiser, self.defence, self.samples_learnt) =
            state::decode(saved)?;
        self.aggregator.restore(&aggregator)
    }
}
