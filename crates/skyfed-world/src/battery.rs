//! The batteries of the UAVs that hold one post in turn.

use serde::{Deserialize, Serialize};

use crate::UavSettings;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Battery {
    capacity_j: f64,
    solar_w: f64,
    /// What has been taken from the one in use.
    drawn_j: f64,
    emptied: f64,
}

impl Battery {
    pub fn full(settings: &UavSettings) -> Self {
        let capacity_j = settings.battery_j();
        Self { capacity_j, solar_w: settings.solar_w, drawn_j: 0.0, emptied: 0.0 }
    }

    /// Supplies what was used over some time, and returns how many batteries ran out meanwhile.
    pub fn supply(&mut self, used_j: f64, duration_s: f64) -> u32 {
        let drawn_j = (self.drawn_j + used_j - self.solar_w * duration_s).max(0.0);
        let emptied = drawn_j.div_euclid(self.capacity_j);
        self.drawn_j = drawn_j.rem_euclid(self.capacity_j);
        self.emptied += emptied;
        emptied as u32
    }

    pub fn share_left(&self) -> f64 {
        1.0 - self.drawn_j / self.capacity_j
    }

    /// The batteries emptied, and the part of the present one.
    pub fn used(&self) -> f64 {
        self.emptied + self.drawn_j / self.capacity_j
    }
}
