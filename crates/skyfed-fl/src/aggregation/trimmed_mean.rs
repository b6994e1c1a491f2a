use skyfed_core::plugin::{Aggregated, Aggregator, Plugin, PluginError, Update};

use super::ranks::add_middle_mean;
use super::{AggregationSettings, Assumed};

/// Each coordinate's unweighted mean, without its f least and f greatest values (Yin et al., 2018).
pub struct TrimmedMean(Assumed);

impl TrimmedMean {
    pub fn new(settings: &AggregationSettings) -> Self {
        Self(settings.assumed())
    }
}

impl Plugin for TrimmedMean {}

impl Aggregator for TrimmedMean {
    fn aggregate(
        &mut self,
        model: &mut [f32],
        updates: &[Update],
    ) -> Result<Aggregated, PluginError> {
        Ok(add_middle_mean(model, updates, self.0.attackers_among(updates)))
    }
}
