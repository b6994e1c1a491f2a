//! How long an update may be, by the UAV's own training and by its peers.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use skyfed_core::plugin::PluginError;
use skyfed_nn::vector::norm;

use super::Court;
use super::outputs::ratio;

const YARDSTICK_ROUNDS: u32 = 10;
// These two are multiples of the yardstick's length.
const CLIPPED_LENGTH: f64 = 2.0;
const FAILING_LENGTH: f64 = 5.0;
// These two are multiples of the peers' median pace.
const CLIPPED_PACE: f64 = 1.5;
const SCALED_PACE: f64 = 1.7;
const LEAST_SPREAD: f64 = 0.1;
const REMEMBERED_PACES: usize = 24;
/// How many deviations a normal distribution's quartile lies from its median.
const QUARTILE_DEVIATIONS: f64 = 0.674;

/// An update that the UAV trained on wrong labels, like a vehicle with everything still to learn.
/// One on the right labels would shrink to nothing once the model fits the UAV's samples.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Yardstick {
    round: u32,
    steps: usize,
    length: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Lengths {
    yardstick: Option<Yardstick>,
    /// Of the last updates that looked honest: length over the root of the steps, which vehicles
    /// of all sizes have in common.
    log_paces: VecDeque<f64>,
}

/// One update's length, in the measures that the screen uses.
pub(crate) struct Length {
    /// Over the yardstick's, allowing for a vehicle that takes more steps.
    pub yardsticks: f64,
    log_pace: f64,
    /// The logarithm of its pace over the usual one, and the deviation of that among its peers.
    haste: f64,
    spread: f64,
}

impl Length {
    /// The log-odds that it is under so many yardsticks long.
    fn shorter_than(&self, yardsticks: f64) -> f64 {
        10.0 * (yardsticks / self.yardsticks).ln()
    }

    /// The log-odds that it is clearly shorter than its peers'.
    pub(super) fn slowness(&self) -> f64 {
        -20.0 * (self.haste + 0.2)
    }

    /// The log-odds that it is within its peers' spread.
    pub(super) fn commonness(&self) -> f64 {
        2.0 * (3.5 - self.haste / self.spread)
    }

    /// The log-odds that it has not been scaled up: it keeps near its peers or within the yardstick.
    pub(super) fn modesty(&self) -> f64 {
        let among_peers = 10.0 * self.room(SCALED_PACE);
        among_peers.max(self.shorter_than(1.0)).min(self.shorter_than(FAILING_LENGTH))
    }

    /// The factor that brings it within bounds.
    pub(super) fn clip(&self) -> f64 {
        self.room(CLIPPED_PACE).exp().min(CLIPPED_LENGTH / self.yardsticks).min(1.0)
    }

    /// How far its pace is, in logarithms, below this multiple of the usual one, or below two
    /// deviations if that is more.
    fn room(&self, multiple: f64) -> f64 {
        multiple.ln().max(2.0 * self.spread) - self.haste
    }
}

impl Lengths {
    /// Takes each update's length and steps, and whether it otherwise looks honest.
    pub fn measure(
        &mut self,
        court: &Court,
        updates: &[(f64, usize)],
        is_peer: impl Fn(usize) -> bool,
    ) -> Result<Vec<Length>, PluginError> {
        let yardstick = self.yardstick(court, updates)?;
        let log_pace = |&(length, steps): &(f64, usize)| (length / (steps as f64).sqrt()).ln();
        let fresh = (0..updates.len()).filter(|&index| is_peer(index));
        let fresh = fresh.map(|index| log_pace(&updates[index])).filter(|pace| pace.is_finite());
        let mut peers: Vec<f64> = fresh.chain(self.log_paces.iter().copied()).collect();
        peers.sort_by(f64::total_cmp);
        let quartile = |which: usize| peers.get(peers.len().checked_sub(1)? * which / 4);
        // Scaled updates lie above the median, so the spread is taken from below it.
        let (usual, spread) = match (quartile(1), quartile(2)) {
            (Some(lower), Some(&median)) => (median, (median - lower) / QUARTILE_DEVIATIONS),
            _ => (f64::INFINITY, 0.0),
        };
        let measure = |update @ &(length, steps): &(f64, usize)| Length {
            yardsticks: ratio(
                length,
                yardstick.length * (steps as f64 / yardstick.steps as f64).max(1.0),
            ),
            log_pace: log_pace(update),
            haste: log_pace(update) - usual,
            spread: spread.max(LEAST_SPREAD),
        };
        Ok(updates.iter().map(measure).collect())
    }

    pub fn remember(&mut self, honest: &Length) {
        if honest.log_pace.is_finite() {
            self.log_paces.push_front(honest.log_pace);
            self.log_paces.truncate(REMEMBERED_PACES);
        }
    }

    fn yardstick(
        &mut self,
        court: &Court,
        updates: &[(f64, usize)],
    ) -> Result<Yardstick, PluginError> {
        let round = court.round;
        if let Some(recent) = self.yardstick.filter(|last| round < last.round + YARDSTICK_ROUNDS) {
            return Ok(recent);
        }
        let steps = updates.iter().map(|(_, steps)| steps).sum::<usize>().div_ceil(updates.len());
        // Nearly every label is wrong, and half of the classes are missing.
        let mut mislabelled = court.validation.clone();
        mislabelled.labels.iter_mut().for_each(|label| *label /= 2);
        let length = norm(&court.model.train_on(
            court.parameters,
            &mislabelled,
            steps,
            court.seed.of(round),
        )?);
        Ok(*self.yardstick.insert(Yardstick { round, steps, length }))
    }
}
