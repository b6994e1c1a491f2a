use skyfed_core::plugin::{Attack, Insight, Plugin, PluginError, Update};
use skyfed_nn::vector;

use super::AttackSettings;
use super::honest::{Honest, all_send};

/// Inner product manipulation: all send -ε times the honest mean (Xie et al., 2019).
pub struct Ipm {
    epsilon: f32,
}

impl Ipm {
    pub fn new(settings: &AttackSettings) -> Self {
        Self { epsilon: settings.scale_or(0.1) }
    }
}

impl Plugin for Ipm {}

impl Attack for Ipm {
    fn corrupt(&mut self, own: &mut [Update], known: &Insight) -> Result<(), PluginError> {
        let mut sent = Honest::among(known.honest, own).mean();
        vector::scale(&mut sent, -self.epsilon);
        all_send(own, &sent);
        Ok(())
    }
}
