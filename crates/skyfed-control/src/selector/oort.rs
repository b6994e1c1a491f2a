//! Oort (Lai et al., 2021), scored as in its authors' code, without the pacer or the blacklist.

use std::collections::BTreeMap;

use skyfed_core::plugin::{Plugin, PluginError, Selector};
use skyfed_core::state::Saved;
use skyfed_core::{Candidate, Observation, Seed, VehicleId, state};

use super::{RandomChoice, durations_s};

const FIRST_EXPLORATION: f64 = 0.9;
const EXPLORATION_DECAY: f64 = 0.98;
const LEAST_EXPLORATION: f64 = 0.2;
const STALENESS_WEIGHT: f64 = 0.1;
/// α, the power of the penalty for being slow.
const PENALTY_POWER: i32 = 2;
/// This share of the vehicles in range is quicker than the preferred duration.
const PREFERRED_QUANTILE: f64 = 0.3;
/// Utilities are capped here, so that one wild loss cannot win every round.
const CLIP_QUANTILE: f64 = 0.95;
const LEAST_UTILITY_RANGE: f64 = 1e-4;
/// A vehicle enters the draw with this share of the score that just earns a place.
const CUT_OFF: f64 = 0.95;

/// Prefers vehicles with much left to learn that are quick, and tries new ones ever less often.
pub struct Oort {
    count: usize,
    lottery: RandomChoice,
    last_round: BTreeMap<VehicleId, u32>,
}

impl Oort {
    pub fn new(count: usize, seed: Seed) -> Self {
        Self { count, lottery: RandomChoice::new(count, seed), last_round: BTreeMap::new() }
    }

    /// The score of each vehicle in range that has been picked before, in order of id.
    pub fn scores(&self, in_range: &Observation) -> Vec<(VehicleId, f64)> {
        let durations_s = durations_s(in_range, self.count);
        let preferred_s = quantile(durations_s.clone(), PREFERRED_QUANTILE);
        let utilities: Vec<f64> = in_range.vehicles.iter().filter_map(utility).collect();
        let mean = utilities.iter().sum::<f64>() / utilities.len().max(1) as f64;
        let [least, cap, most] = [0.0, CLIP_QUANTILE, 1.0].map(|q| quantile(utilities.clone(), q));
        let range = (most - least).max(LEAST_UTILITY_RANGE);

        let score = |(vehicle, duration_s): (&Candidate, f64)| {
            let last_round = f64::from(*self.last_round.get(&vehicle.id)?);
            let statistical = (utility(vehicle).unwrap_or(mean).clamp(least, cap) - least) / range;
            let staleness = (STALENESS_WEIGHT * f64::from(in_range.round).ln() / last_round).sqrt();
            let pace = if duration_s > preferred_s { preferred_s / duration_s } else { 1.0 };
            Some((vehicle.id, (statistical + staleness) * pace.powi(PENALTY_POWER)))
        };
        in_range.vehicles.iter().zip(durations_s).filter_map(score).collect()
    }
}

/// `|B| √(Σ loss² / |B|)`. A loss that has diverged says nothing.
fn utility(vehicle: &Candidate) -> Option<f64> {
    let report = vehicle.history.training?;
    Some(f64::from(report.samples) * report.rms_loss).filter(|utility| utility.is_finite())
}

/// The value with this share of them, rounded down, before it; 0 if there are none.
fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    let rank = (share * values.len() as f64) as usize;
    values.get(rank).or(values.last()).copied().unwrap_or(0.0)
}

impl Plugin for Oort {
    fn save(&self) -> Saved {
        state::encode(&self.last_round)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        self.last_round = state::decode(saved)?;
        Ok(())
    }
}

impl Selector for Oort {
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        let (round, mut tried) = (in_range.round, self.scores(in_range));
        let untried: Vec<_> = (in_range.vehicles.iter().zip(durations_s(in_range, self.count)))
            .filter(|(vehicle, _)| !self.last_round.contains_key(&vehicle.id))
            .map(|(vehicle, duration_s)| (vehicle.id, duration_s.recip()))
            .collect();

        let exploration =
            (FIRST_EXPLORATION * EXPLORATION_DECAY.powf(round.into())).max(LEAST_EXPLORATION);
        let count = in_range.places(self.count);
        let due = (count as f64 * (1.0 - exploration)) as usize;
        // Either group takes the places that the other cannot fill.
        let exploited = due.max(count.saturating_sub(untried.len())).min(tried.len());

        tried.sort_by(|a, b| b.1.total_cmp(&a.1));
        let bar = tried[..exploited].last().map_or(0.0, |&(_, score)| CUT_OFF * score);
        tried.retain(|&(_, score)| score >= bar);
        let mut picks = self.lottery.draw_among(round, exploited, tried);
        picks.extend(self.lottery.draw_among(round, count - exploited, untried));
        self.last_round.extend(picks.iter().map(|&id| (id, round)));
        Ok(picks)
    }
}
