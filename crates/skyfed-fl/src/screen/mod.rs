//! Judges each update by its signs and its peers, not by reputation. `docs/trust.md` gives the rule.

mod lengths;
mod odds;
mod outputs;
mod probe;
mod signs;
mod tilt;

use std::borrow::Cow;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{Forward, PluginError, Update};
use skyfed_core::{Samples, Seed};
use skyfed_nn::vector::{lerp, subtract};

use self::lengths::Length;
use self::lengths::{Lengths, Stride};
pub(crate) use self::odds::Odds;
pub(crate) use self::probe::Probe;
pub(crate) use self::signs::{Signs, Standpoint};
use self::tilt::Share;
use crate::Senders;
use crate::model::{Model, TrainingSettings};

/// The log-odds of honesty with which a stranger's update passes.
pub(crate) const LEAST_ODDS: f64 = -1.0;
/// The share of the present weights that enters their running mean in each round.
const PAST_RATE: f32 = 0.3;
/// Updates are tried on as many samples as a vehicle trains on, and on at least so many of each class.
const LEAST_PROBES_PER_CLASS: usize = 10;

/// Where and when updates are judged.
pub(crate) struct Court<'a> {
    pub model: &'a dyn Model,
    pub outputs: &'a Forward<'a>,
    pub senders: &'a dyn Senders,
    pub parameters: &'a [f32],
    pub validation: &'a Samples,
    pub training: &'a TrainingSettings,
    pub round: u32,
    pub seed: Seed,
}

/// Of the models of recent rounds.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct RunningMean(pub Vec<f32>);

impl RunningMean {
    pub fn add(&mut self, parameters: &[f32]) {
        if self.0.is_empty() {
            self.0 = parameters.to_vec();
        }
        lerp(&mut self.0, PAST_RATE, parameters);
    }
}

/// What the screen remembers from round to round.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Examiner {
    past: RunningMean,
    lengths: Lengths,
}

/// One round's updates, examined.
pub(crate) struct Findings<'a> {
    pub odds: Vec<Odds>,
    lengths: Vec<Length>,
    signs: Vec<Signs>,
    standpoint: Standpoint<'a>,
}

/// How an update that passed is to be changed.
pub(crate) struct Terms {
    pub length_factor: f64,
    pub weight_factor: f64,
}

impl Examiner {
    /// Takes one or more finite updates.
    pub fn examine<'a>(
        &mut self,
        court: &Court<'a>,
        updates: &[Update],
    ) -> Result<Findings<'a>, PluginError> {
        let Court { outputs, parameters, validation, training, .. } = *court;
        self.past.add(parameters);
        let steps: Vec<usize> =
            updates.iter().map(|update| training.steps(update.weight as usize).max(1)).collect();
        let classes = validation.labels.iter().max().map_or(1, |&last| usize::from(last) + 1);
        let trained = steps.iter().sum::<usize>() * training.batch / updates.len();
        let probes = classes * (trained / classes).max(LEAST_PROBES_PER_CLASS);
        let probe = Probe::new(outputs, validation, probes.min(validation.len()));
        let standpoint = Standpoint::new(probe, parameters, court.model.trained(), &self.past.0)?;

        let read = |(update, &steps): (&Update, &usize)| {
            let mut own = Cow::from(&update.delta);
            if let Some(steering) = court.senders.steering(update.vehicle) {
                subtract(&mut own.to_mut()[court.model.trained()], &steering);
            }
            standpoint.signs(&own, training.decayed_share(court.model.lr(), steps))
        };
        let signs: Vec<Signs> =
            updates.par_iter().zip(&steps).map(read).collect::<Result<_, _>>()?;
        let stride = |((update, signs), &steps): ((&Update, &Signs), &usize)| Stride {
            vehicle: update.vehicle,
            length: signs.length,
            steps,
        };
        let strides: Vec<Stride> = updates.iter().zip(&signs).zip(&steps).map(stride).collect();
        let lengths =
            self.lengths.measure(court, &strides, |index| signs[index].direction(1.0) > 0.0)?;
        let weigh = |(index, (own, length)): (usize, (&Signs, &Length))| {
            let others = signs[..index].iter().chain(&signs[index + 1..]);
            own.odds(others, Some(length))
        };
        let odds: Vec<Odds> = signs.iter().zip(&lengths).enumerate().map(weigh).collect();
        for (stride, _) in strides.iter().zip(&odds).filter(|(_, odds)| odds.overall > LEAST_ODDS) {
            self.lengths.remember(court.round, stride);
        }
        Ok(Findings { odds, lengths, signs, standpoint })
    }
}

impl Findings<'_> {
    /// The terms for the updates at these places, which have these weights; none if those are all 0.
    pub fn terms(&self, passed: &[(usize, f64)]) -> Vec<Terms> {
        let total: f64 = passed.iter().map(|(_, weight)| weight).sum();
        if total <= 0.0 {
            return Vec::new();
        }
        let share = |&(index, weight): &(usize, f64)| Share {
            weight: weight / total,
            effect: &self.signs[index].effect.values,
            clip: self.lengths[index].clip(),
        };
        let shares: Vec<Share> = passed.iter().map(share).collect();
        let factors = self.standpoint.tilt(&shares);
        // A vehicle on its own raises the loss on the classes that it lacks, even as it teaches the rest.
        let is_alone = |length: &Length| length.is_author && length.company == 0.0;
        let step = if self.lengths.iter().all(is_alone) {
            1.0
        } else {
            self.standpoint.caution(&shares, &factors)
        };
        let terms = |(share, weight_factor): (&Share, f64)| Terms {
            length_factor: step * share.clip,
            weight_factor,
        };
        shares.iter().zip(factors).map(terms).collect()
    }
}
