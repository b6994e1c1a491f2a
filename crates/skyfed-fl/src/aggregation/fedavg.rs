use rayon::prelude::*;
use skyfed_core::plugin::{Aggregated, Aggregator, Plugin, PluginError, Update};
use skyfed_nn::vector;

/// A piece of the model that stays in the first-level cache while every update is added to it.
const PIECE: usize = 4096;

/// The mean update, weighted by samples (McMahan et al., 2017).
pub struct FedAvg;

impl Plugin for FedAvg {}

impl Aggregator for FedAvg {
    fn aggregate(
        &mut self,
        model: &mut [f32],
        updates: &[Update],
    ) -> Result<Aggregated, PluginError> {
        let total: f64 = updates.iter().map(|update| update.weight).sum();
        if total <= 0.0 {
            return Ok(Aggregated::TooFewUpdates);
        }
        model.par_chunks_mut(PIECE).enumerate().with_min_len(16).for_each(|(index, piece)| {
            for update in updates {
                let delta = &update.delta[index * PIECE..][..piece.len()];
                vector::add_scaled(piece, (update.weight / total) as f32, delta);
            }
        });
        Ok(Aggregated::Applied)
    }
}
