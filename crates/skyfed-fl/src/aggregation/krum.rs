use skyfed_core::plugin::{Aggregated, Aggregator, Plugin, PluginError, Update};
use skyfed_core::{SettingError, VehicleId};

use super::combination::add_mean;
use super::{AggregationSettings, Assumed, distances, senders_except};

/// The one update that lies closest to its n - f - 2 nearest others (Blanchard et al., 2017).
pub struct Krum {
    assumed: Assumed,
    left_out: Vec<VehicleId>,
}

impl Krum {
    pub fn new(settings: &AggregationSettings) -> Self {
        Self { assumed: settings.assumed(), left_out: Vec::new() }
    }
}

impl AggregationSettings {
    /// Refuses Krum and Multi-Krum if they would skip even a round in which every update arrives.
    pub fn check_krum(&self, cohort: usize) -> Result<(), SettingError> {
        let attackers = self.assumed().attackers_of(cohort);
        if has_enough(cohort, attackers) {
            return Ok(());
        }
        let cause = format!(
            "{} needs n ≥ 2f + 3, and a round of n = {cohort} has f = {attackers}",
            self.method
        );
        let remedy = "raise selection.count (under fedbuff, aggregation.buffer), or lower aggregation.assumed_attacker_share";
        Err(SettingError::new("aggregation.method", cause, remedy))
    }
}

fn has_enough(updates: usize, attackers: usize) -> bool {
    updates >= 2 * attackers + 3
}

/// The indices of the n - f lowest scorers, best first, or none unless n ≥ 2f + 3.
pub(super) fn best(updates: &[Update], assumed: Assumed) -> Vec<usize> {
    let (count, attackers) = (updates.len(), assumed.attackers_among(updates));
    if !has_enough(count, attackers) {
        return Vec::new();
    }
    let score = |near: Vec<(usize, f64)>| {
        near[1..=count - attackers - 2].iter().map(|&(_, squared)| squared).sum()
    };
    let scores: Vec<f64> = distances::neighbours(updates).into_iter().map(score).collect();
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
    order.truncate(count - attackers);
    order
}

impl Plugin for Krum {}

impl Aggregator for Krum {
    fn aggregate(
        &mut self,
        model: &mut [f32],
        updates: &[Update],
    ) -> Result<Aggregated, PluginError> {
        let winner = best(updates, self.assumed).first().copied();
        self.left_out = senders_except(updates, |index| winner == Some(index));
        Ok(add_mean(model, winner.iter().map(|&index| (1.0, &updates[index]))))
    }

    fn left_out(&self) -> &[VehicleId] {
        &self.left_out
    }
}
