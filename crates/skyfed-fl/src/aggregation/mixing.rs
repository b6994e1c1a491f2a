use skyfed_core::VehicleId;
use skyfed_core::plugin::{Aggregated, Aggregator, OwnTraining, Plugin, PluginError, Update};
use skyfed_core::state::Saved;

use super::combination::add_mean;
use super::{Assumed, distances, senders_except};

/// Replaces each update with the mean of its n - f nearest, itself included, and hands those to
/// another rule (Allouah et al., 2023).
pub(super) struct NearestNeighbours {
    assumed: Assumed,
    rule: Box<dyn Aggregator>,
    left_out: Vec<VehicleId>,
}

impl NearestNeighbours {
    pub fn new(assumed: Assumed, rule: Box<dyn Aggregator>) -> Self {
        Self { assumed, rule, left_out: Vec::new() }
    }
}

impl Plugin for NearestNeighbours {
    fn save(&self) -> Saved {
        self.rule.save()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        self.rule.restore(saved)
    }
}

impl Aggregator for NearestNeighbours {
    fn prepare(
        &mut self,
        round: u32,
        updates: &[Update],
        train: &OwnTraining,
    ) -> Result<(), PluginError> {
        self.rule.prepare(round, updates, train)
    }

    fn aggregate(
        &mut self,
        model: &mut [f32],
        updates: &[Update],
    ) -> Result<Aggregated, PluginError> {
        let attackers = self.assumed.attackers_among(updates);
        if updates.len() <= 2 * attackers {
            return Ok(Aggregated::TooFewUpdates);
        }
        let mut groups = distances::neighbours(updates);
        groups.iter_mut().for_each(|near| near.truncate(updates.len() - attackers));
        let mix = |(own, near): (&Update, &Vec<(usize, f64)>)| {
            let mut delta = vec![0.0; model.len()];
            add_mean(&mut delta, near.iter().map(|&(index, _)| (1.0, &updates[index])));
            Update { delta, ..*own }
        };
        let mixed: Vec<Update> = updates.iter().zip(&groups).map(mix).collect();
        let aggregated = self.rule.aggregate(model, &mixed)?;

        // An update reaches the model through any mixture that the rule keeps.
        let mut used = vec![false; updates.len()];
        for (own, near) in updates.iter().zip(&groups) {
            if !self.rule.left_out().contains(&own.vehicle) {
                near.iter().for_each(|&(index, _)| used[index] = true);
            }
        }
        self.left_out = senders_except(updates, |index| used[index]);
        Ok(aggregated)
    }

    fn left_out(&self) -> &[VehicleId] {
        &self.left_out
    }
}
