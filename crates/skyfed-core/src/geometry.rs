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

/// An upright rectangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub least: Point,
    pub most: Point,
}

impl Bounds {
    /// Without points, it holds nothing.
    pub fn around(points: impl IntoIterator<Item = Point>) -> Self {
        let corner = |at| Point::new(at, at);
        let nothing = Self { least: corner(f64::INFINITY), most: corner(f64::NEG_INFINITY) };
        points.into_iter().fold(nothing, Self::with)
    }

    #[must_use]
    pub fn with(self, Point { x_m, y_m }: Point) -> Self {
        Self {
            least: Point::new(self.least.x_m.min(x_m), self.least.y_m.min(y_m)),
            most: Point::new(self.most.x_m.max(x_m), self.most.y_m.max(y_m)),
        }
    }

    pub fn holds(self, point: Point) -> bool {
        self.with(point) == self
    }

    pub fn size_m(self) -> [f64; 2] {
        [self.most.x_m - self.least.x_m, self.most.y_m - self.least.y_m]
    }
}

impl std::fmt::Display for Bounds {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { least, most } = self;
        let [a, b, c, d] =
            [least.x_m, least.y_m, most.x_m, most.y_m].map(|it| (it * 1e5).round() / 1e5);
        write!(formatter, "[{a}, {b}, {c}, {d}]")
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
