//! How long an update may be, by the UAV's own training and by its peers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skyfed_core::VehicleId;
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
/// A vehicle is a peer for so many rounds after an update of its looked honest.
const PEER_ROUNDS: u32 = 4;
/// Fewer peers than this say nothing of the usual pace.
const LEAST_PEERS: usize = 4;
/// So many other peers are a consensus.
const FULL_COMPANY: f64 = 6.0;
const LEAST_SPREAD: f64 = 0.1;
const EARLY_ROUNDS: u32 = 10;
const EARLY_SPREAD: f64 = 0.25;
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

/// An update, as far as its length goes.
#[derive(Clone, Copy)]
pub(super) struct Stride {
    pub vehicle: VehicleId,
    pub length: f64,
    pub steps: usize,
}

impl Stride {
    /// Pace is length over the root of the steps, which vehicles of all sizes have in common.
    fn log_pace(&self) -> f64 {
        (self.length / (self.steps as f64).sqrt()).ln()
    }

    fn as_peer(&self, round: u32) -> Option<(VehicleId, (u32, f64))> {
        (self.length > 0.0).then(|| (self.vehicle, (round, self.log_pace())))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Lengths {
    yardstick: Option<Yardstick>,
    /// The round and the logarithm of the pace of each peer's last update.
    peers: BTreeMap<VehicleId, (u32, f64)>,
}

/// How one update's length stands among its peers'.
pub(crate) struct Length {
    /// Over the yardstick's, allowing for a vehicle that takes more steps.
    pub(super) yardsticks: f64,
    /// From 0 to 1, as more other vehicles have lately shaped the model.
    pub(super) company: f64,
    /// Its sender has lately shaped the model too.
    pub(super) is_author: bool,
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
    /// Updates that are `plausible` otherwise count as peers for this round.
    pub fn measure(
        &mut self,
        court: &Court,
        strides: &[Stride],
        plausible: impl Fn(usize) -> bool,
    ) -> Result<Vec<Length>, PluginError> {
        let yardstick = self.yardstick(court, strides)?;
        self.peers.retain(|_, (round, _)| court.round <= *round + PEER_ROUNDS);
        let mut present = self.peers.clone();
        let newcomers = (0..strides.len()).filter(|&index| plausible(index));
        present.extend(newcomers.filter_map(|index| strides[index].as_peer(court.round)));
        let mut paces: Vec<f64> = present.values().map(|&(_, pace)| pace).collect();
        paces.sort_by(f64::total_cmp);
        let quartile = |which: usize| paces[(paces.len() - 1) * which / 4];
        // Scaled updates lie above the median, so the spread is taken from below it.
        let usual = (paces.len() >= LEAST_PEERS)
            .then(|| (quartile(2), (quartile(2) - quartile(1)) / QUARTILE_DEVIATIONS));

        // At first attackers can hold the median, while honest paces are still much alike.
        let usual = match usual {
            Some(_) if court.round <= EARLY_ROUNDS => Some((quartile(1), EARLY_SPREAD)),
            settled => settled,
        };

        let measure = |stride: &Stride| {
            let more_steps = (stride.steps as f64 / yardstick.steps as f64).max(1.0);
            let is_author = self.peers.contains_key(&stride.vehicle);
            Length {
                yardsticks: ratio(stride.length, yardstick.length * more_steps),
                company: ((self.peers.len() - usize::from(is_author)) as f64 / FULL_COMPANY)
                    .min(1.0),
                is_author,
                haste: usual.map_or(0.0, |(median, _)| stride.log_pace() - median),
                spread: usual.map_or(0.0, |(_, spread)| spread).max(LEAST_SPREAD),
            }
        };
        Ok(strides.iter().map(measure).collect())
    }

    pub fn remember(&mut self, round: u32, honest: &Stride) {
        self.peers.extend(honest.as_peer(round));
    }

    fn yardstick(&mut self, court: &Court, strides: &[Stride]) -> Result<Yardstick, PluginError> {
        let Court { model, parameters, round, seed, .. } = *court;
        if let Some(recent) = self.yardstick.filter(|last| round < last.round + YARDSTICK_ROUNDS) {
            return Ok(recent);
        }
        let steps =
            strides.iter().map(|stride| stride.steps).sum::<usize>().div_ceil(strides.len());
        // Nearly every label is wrong, and half of the classes are missing.
        let mut mislabelled = court.validation.clone();
        mislabelled.labels.iter_mut().for_each(|label| *label /= 2);
        let length = norm(
            &model.train_on(parameters, &mislabelled, steps, seed.of(round))?[model.trained()],
        );
        Ok(*self.yardstick.insert(Yardstick { round, steps, length }))
    }
}
