use skyfed_core::plugin::{Aggregated, Aggregator, Plugin, PluginError, Update};
use skyfed_core::state;
use skyfed_core::state::Saved;
use skyfed_nn::vector;

use super::combination::add_terms;
use super::{AggregationSettings, distances, lower_median};

/// Last round's result v, moved by the mean of (x - v) min(1, τ/|x - v|) over the updates x
/// (Karimireddy et al., 2021, with one iteration).
pub struct CentredClipping {
    radius: Option<f64>,
    centre: Vec<f32>,
}

impl CentredClipping {
    pub fn new(settings: &AggregationSettings) -> Self {
        Self { radius: settings.clipping_radius, centre: Vec::new() }
    }
}

impl Plugin for CentredClipping {
    fn save(&self) -> Saved {
        state::encode(&self.centre)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        self.centre = state::decode(saved)?;
        Ok(())
    }
}

impl Aggregator for CentredClipping {
    fn aggregate(
        &mut self,
        model: &mut [f32],
        updates: &[Update],
    ) -> Result<Aggregated, PluginError> {
        self.centre.resize(model.len(), 0.0);
        let distances = distances::from_centre(&self.centre, updates);
        let Some(median) = lower_median(distances.clone()) else {
            return Ok(Aggregated::TooFewUpdates);
        };
        let radius = self.radius.unwrap_or(median);
        let clip = |distance| if distance > radius { radius / distance } else { 1.0 };
        let shares = distances.into_iter().map(|distance| clip(distance) / updates.len() as f64);
        vector::scale(&mut self.centre, (1.0 - shares.clone().sum::<f64>()) as f32);
        add_terms(&mut self.centre, shares.zip(updates.iter().map(|update| &update.delta[..])));
        vector::add_scaled(model, 1.0, &self.centre);
        Ok(Aggregated::Applied)
    }
}
