use skyfed_core::plugin::{Attack, Insight, Plugin, PluginError, Update};
use skyfed_nn::vector;

use super::AttackSettings;

/// Trains honestly and sends minus a multiple of the update.
pub struct SignFlip {
    factor: f32,
}

impl SignFlip {
    pub fn new(settings: &AttackSettings) -> Self {
        Self { factor: settings.scale_or(1.0) }
    }
}

impl Plugin for SignFlip {}

impl Attack for SignFlip {
    fn corrupt(&mut self, own: &mut [Update], _: &Insight) -> Result<(), PluginError> {
        own.iter_mut().for_each(|update| vector::scale(&mut update.delta, -self.factor));
        Ok(())
    }
}
