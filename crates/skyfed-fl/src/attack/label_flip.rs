use skyfed_core::Samples;
use skyfed_core::plugin::{Attack, Plugin};

/// Trains on `classes - 1 - label`.
pub struct LabelFlip {
    pub classes: usize,
}

impl Plugin for LabelFlip {}

impl Attack for LabelFlip {
    fn poison(&self, own: &mut Samples) {
        own.labels.iter_mut().for_each(|label| *label = (self.classes - 1) as u16 - *label);
    }
}
