//! Positions and velocities on the ground plane.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub x_m: f64,
    pub y_m: f64,
}

impl Point {
    pub const fn new(x_m: f64, y_m: f64) -> Self {
        Self { x_m, y_m }
    }

    #[inline]
    pub fn distance_m(self, other: Self) -> f64 {
        ((self.x_m - other.x_m).powi(2) + (self.y_m - other.y_m).powi(2)).sqrt()
    }

    pub fn distance_to_segment_m(self, from: Self, to: Self) -> f64 {
        let span = Velocity::between(from, to, 1.0);
        let along = (self.x_m - from.x_m) * span.x_mps + (self.y_m - from.y_m) * span.y_mps;
        let share = if along > 0.0 { (along / span.speed_mps().powi(2)).min(1.0) } else { 0.0 };
        self.distance_m(from.moved(span, share))
    }

    #[must_use]
    #[inline]
    pub fn moved(self, velocity: Velocity, duration_s: f64) -> Self {
        Self::new(self.x_m + velocity.x_mps * duration_s, self.y_m + velocity.y_mps * duration_s)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Velocity {
    pub x_mps: f64,
    pub y_mps: f64,
}

impl Velocity {
    pub fn between(from: Point, to: Point, duration_s: f64) -> Self {
        Self { x_mps: (to.x_m - from.x_m) / duration_s, y_mps: (to.y_m - from.y_m) / duration_s }
    }

    #[inline]
    pub fn speed_mps(self) -> f64 {
        (self.x_mps.powi(2) + self.y_mps.powi(2)).sqrt()
    }
}
