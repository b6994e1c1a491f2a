use skyfed_core::plugin::{Attack, Plugin, PluginError, Update};
use skyfed_nn::vector;

/// Trains honestly and sends minus the update.
pub struct SignFlip;

impl Plugin for SignFlip {}

impl Attack for SignFlip {
    fn corrupt(&mut self, _: u32, own: &mut [Update], _: &[Update]) -> Result<(), PluginError> {
        own.iter_mut().for_each(|update| vector::scale(&mut update.delta, -1.0));
        Ok(())
    }
}
