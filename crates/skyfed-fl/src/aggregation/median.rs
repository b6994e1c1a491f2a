use skyfed_core::plugin::{Aggregated, Aggregator, Plugin, PluginError, Update};

use super::ranks::add_middle_mean;

/// Each coordinate's median, unweighted (Yin et al., 2018).
pub struct Median;

impl Plugin for Median {}

impl Aggregator for Median {
    fn aggregate(
        &mut self,
        model: &mut [f32],
        updates: &[Update],
    ) -> Result<Aggregated, PluginError> {
        Ok(add_middle_mean(model, updates, updates.len().saturating_sub(1) / 2))
    }
}
