//! A chooser's network parameters, with their optimiser.

use serde::{Deserialize, Serialize};
use skyfed_core::plugin::PluginError;
use skyfed_nn::{Adam, AdamSettings, Stepper};

pub const HIDDEN: usize = 32;

#[derive(Serialize, Deserialize)]
pub struct Weights {
    pub values: Vec<f32>,
    adam: Adam,
}

impl Weights {
    pub fn new(values: Vec<f32>, lr: f64) -> Self {
        let settings = AdamSettings { lr: lr as f32, ..AdamSettings::default() };
        Self { adam: Adam::new(values.len(), settings), values }
    }

    pub fn step(&mut self, gradient: &[f32]) {
        self.adam.step(&mut self.values, gradient);
    }

    pub fn restore(&mut self, saved: Self) -> Result<(), PluginError> {
        if saved.values.len() != self.values.len() {
            return Err("the saved selector has another network; start the run again".into());
        }
        *self = saved;
        Ok(())
    }
}
