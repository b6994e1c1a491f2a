use skyfed_core::plugin::{Attack, Insight, Plugin, PluginError, Update};
use skyfed_nn::vector;

use super::AttackSettings;
use super::honest::{Honest, all_send};

/// "A little is enough": all send the honest mean less z deviations (Baruch et al., 2019).
pub struct Alie {
    z: f32,
}

impl Alie {
    /// The paper's formula gives a z near 0 for small rounds, so the usual one is ByzFL's 1.5.
    pub fn new(settings: &AttackSettings) -> Self {
        Self { z: settings.scale_or(1.5) }
    }
}

impl Plugin for Alie {}

impl Attack for Alie {
    fn corrupt(&mut self, own: &mut [Update], known: &Insight) -> Result<(), PluginError> {
        let honest = Honest::among(known.honest, own);
        let mut sent = honest.mean();
        let deviation = honest.deviation(&sent);
        vector::add_scaled(&mut sent, -self.z, &deviation);
        all_send(own, &sent);
        Ok(())
    }
}
