use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{Attack, Insight, Plugin, PluginError, Update};
use skyfed_core::state;
use skyfed_core::state::Saved;
use skyfed_nn::vector;

use super::honest::all_send;

/// Contributes nothing of its own: it sends back the global model's last change, or zeros in the
/// first round (the "delta weights" of Lin, Du and Liu, 2019).
#[derive(Default, Serialize, Deserialize)]
pub struct FreeRider {
    seen: Vec<f32>,
    change: Vec<f32>,
}

impl Plugin for FreeRider {
    fn save(&self) -> Saved {
        state::encode(self)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        *self = state::decode(saved)?;
        Ok(())
    }
}

impl Attack for FreeRider {
    fn watch(&mut self, model: &[f32]) {
        self.change = model.to_vec();
        vector::subtract(&mut self.change, if self.seen.is_empty() { model } else { &self.seen });
        self.seen = model.to_vec();
    }

    fn corrupt(&mut self, own: &mut [Update], _: &Insight) -> Result<(), PluginError> {
        all_send(own, &self.change);
        Ok(())
    }
}
