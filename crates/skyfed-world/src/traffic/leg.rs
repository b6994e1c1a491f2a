//! A piece of one vehicle's path.

use skyfed_core::{Point, Velocity};

/// A straight drive at constant speed, from `start_s` up to but not including `end_s`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leg {
    pub start_s: f64,
    pub end_s: f64,
    pub from: Point,
    pub velocity: Velocity,
    /// The length of all the vehicle's earlier legs.
    pub odometer_m: f64,
}

impl Leg {
    #[inline]
    pub fn position(&self, time_s: f64) -> Point {
        self.from.moved(self.velocity, time_s - self.start_s)
    }

    #[inline]
    pub fn odometer_at(&self, time_s: f64) -> f64 {
        self.odometer_m + self.velocity.speed_mps() * (time_s - self.start_s)
    }
}
