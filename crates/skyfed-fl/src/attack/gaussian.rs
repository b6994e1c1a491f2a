use rand::RngExt;
use rand_distr::StandardNormal;
use skyfed_core::Seed;
use skyfed_core::plugin::{Attack, Insight, Plugin, PluginError, Update};

use super::AttackSettings;

/// Sends noise in place of the update.
pub struct Gaussian {
    deviation: f32,
    seed: Seed,
}

impl Gaussian {
    pub fn new(settings: &AttackSettings, seed: Seed) -> Self {
        Self { deviation: settings.scale_or(1.0), seed: seed.purpose("gaussian attack") }
    }
}

/// Adds a draw of this deviation to each coordinate, from a stream of the sender's own.
pub(crate) fn add_noise(update: &mut Update, deviation: f32, seed: Seed) {
    let mut stream = seed.of(update.vehicle).stream();
    for value in &mut update.delta {
        *value += deviation * stream.sample::<f32, _>(StandardNormal);
    }
}

impl Plugin for Gaussian {}

impl Attack for Gaussian {
    fn corrupt(&mut self, own: &mut [Update], known: &Insight) -> Result<(), PluginError> {
        for update in own {
            update.delta.fill(0.0);
            add_noise(update, self.deviation, self.seed.of(known.round));
        }
        Ok(())
    }
}
