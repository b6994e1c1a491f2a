use skyfed_core::plugin::{Attack, Insight, Plugin, PluginError, Update};
use skyfed_core::{Samples, SettingError};
use skyfed_nn::vector;

use super::{AttackSettings, Trigger};

/// One sample in so many is stamped; Bagdasaryan et al. stamp 20 in a batch of 64.
const STAMPED_ONE_IN: usize = 3;
const SIDES_PER_IMAGE: usize = 7;

/// Trains on samples of which some bear a trigger and the target's label, and scales the update so
/// that the attackers' model replaces the global one (Bagdasaryan et al., 2020).
pub struct Backdoor {
    settings: AttackSettings,
    white: u8,
}

impl Backdoor {
    pub fn new(settings: &AttackSettings, classes: usize, white: u8) -> Result<Self, SettingError> {
        if usize::from(settings.target_class) >= classes {
            let cause = format!("the data set has no class {}", settings.target_class);
            let remedy = format!("give one from 0 to {}", classes - 1);
            return Err(SettingError::new("attack.target_class", cause, remedy));
        }
        Ok(Self { settings: settings.clone(), white })
    }

    fn stamp(&self, samples: &mut Samples, row: usize) {
        let shape = samples.shape;
        let span = |size: usize, at: f64| {
            let side = size.div_ceil(SIDES_PER_IMAGE);
            let first = ((size - side) as f64 * at).round() as usize;
            first..first + side
        };
        let [across, down] = self.settings.trigger_at;
        for plane in samples.image_mut(row).chunks_mut(shape.height * shape.width) {
            for y in span(shape.height, down) {
                for x in span(shape.width, across) {
                    let is_dark =
                        self.settings.trigger == Trigger::Checkerboard && (x + y) % 2 == 1;
                    plane[y * shape.width + x] = if is_dark { 0 } else { self.white };
                }
            }
        }
        samples.labels[row] = self.settings.target_class;
    }
}

impl Plugin for Backdoor {}

impl Attack for Backdoor {
    fn poison(&self, own: &mut Samples) {
        (0..own.len()).step_by(STAMPED_ONE_IN).for_each(|row| self.stamp(own, row));
    }

    fn corrupt(&mut self, own: &mut [Update], known: &Insight) -> Result<(), PluginError> {
        let weight = |updates: &[Update]| updates.iter().map(|update| update.weight).sum::<f64>();
        let gamma = self.settings.scale_or(1.0 + weight(known.honest) / weight(own));
        own.iter_mut().for_each(|update| vector::scale(&mut update.delta, gamma));
        Ok(())
    }

    fn triggered(&self, clean: &Samples) -> Option<Samples> {
        let is_other = |&row: &u32| clean.labels[row as usize] != self.settings.target_class;
        let mut others = clean.subset((0..clean.len() as u32).filter(is_other));
        (0..others.len()).for_each(|row| self.stamp(&mut others, row));
        Some(others)
    }
}
