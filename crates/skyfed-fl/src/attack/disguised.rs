use skyfed_core::plugin::{Attack, Insight, Plugin, PluginError, Update};
use skyfed_nn::vector::{add_scaled, dot};

use super::{AttackSettings, SignFlip};

/// A sign flip that keeps the honest update's part along the weights, and so grows them as training does.
pub struct Disguised(SignFlip);

impl Disguised {
    pub fn new(settings: &AttackSettings) -> Self {
        Self(SignFlip::new(settings))
    }
}

impl Plugin for Disguised {}

impl Attack for Disguised {
    fn corrupt(&mut self, own: &mut [Update], known: &Insight) -> Result<(), PluginError> {
        let squared_weights = dot(known.model, known.model);
        for update in own.iter_mut() {
            let along = dot(&update.delta, known.model) / squared_weights;
            add_scaled(&mut update.delta, -2.0 * along as f32, known.model);
        }
        self.0.corrupt(own, known)
    }
}
