//! A closed path through waypoints.

use skyfed_core::{Point, Velocity};

use crate::Coordinates;

#[derive(Clone, Debug)]
pub struct Circuit {
    /// Each with its distance along the path. The last is the first again.
    corners: Vec<(f64, Point)>,
}

impl Circuit {
    /// `None` if the waypoints are all in one place.
    pub fn new(waypoints: &[Coordinates]) -> Option<Self> {
        let mut points: Vec<Point> =
            waypoints.iter().chain(waypoints.first()).map(Coordinates::point).collect();
        points.dedup_by(|a, b| a.distance_m(*b) == 0.0);
        let (mut along_m, mut last) = (0.0, *points.first()?);
        let corner = |point: Point| {
            along_m += std::mem::replace(&mut last, point).distance_m(point);
            (along_m, point)
        };
        let corners: Vec<_> = points.into_iter().map(corner).collect();
        (corners.len() > 1).then_some(Self { corners })
    }

    fn length_m(&self) -> f64 {
        self.corners[self.corners.len() - 1].0
    }

    /// How far along one of so many UAVs starts, for them to be evenly spaced.
    pub fn start_m(&self, uav: usize, uavs: usize) -> f64 {
        self.length_m() * uav as f64 / uavs as f64
    }

    /// The index of the first corner beyond a place on the first lap.
    fn next_corner(&self, within_m: f64) -> usize {
        self.corners.partition_point(|&(at_m, _)| at_m <= within_m)
    }

    pub fn point(&self, along_m: f64) -> Point {
        let within_m = along_m % self.length_m();
        let next = self.next_corner(within_m);
        let [(from_m, from), (to_m, to)] = [self.corners[next - 1], self.corners[next]];
        from.moved(Velocity::between(from, to, to_m - from_m), within_m - from_m)
    }

    /// The corners that are passed in flying so far from a place, lap after lap.
    pub fn corners_within(&self, from_m: f64, distance_m: f64) -> impl Iterator<Item = Point> {
        let (within_m, sides) = (from_m % self.length_m(), self.corners.len() - 1);
        (self.next_corner(within_m) - 1..).map_while(move |side| {
            let (at_m, corner) = self.corners[side % sides + 1];
            let ahead_m = (side / sides) as f64 * self.length_m() + at_m - within_m;
            (ahead_m < distance_m).then_some(corner)
        })
    }
}
