use skyfed_core::plugin::{Attack, Plugin};

/// Trains on `classes - 1 - label`.
pub struct LabelFlip;

impl Plugin for LabelFlip {}

impl Attack for LabelFlip {
    fn relabel(&self, label: u16, classes: usize) -> u16 {
        (classes - 1) as u16 - label
    }
}
