//! Flying waypoints within the limits on speed and separation.

use skyfed_core::lattice::Lattice;
use skyfed_core::{Point, Velocity};

use crate::{World, propulsion_power_w};

/// A UAV whose way is barred takes the least of these turns to the right that clears it. Two that
/// meet head-on therefore pass each other.
const TURNS_DEG: [f64; 5] = [0.0, 30.0, 60.0, 90.0, 120.0];

impl World {
    /// Flies each UAV along its waypoints for `elapsed_s`, one UAV after another. Returns for each
    /// what that cost beyond hovering, which in slow flight is less than nothing.
    pub fn fly(&mut self, waypoints: &[Vec<Point>], elapsed_s: f64) -> Vec<f64> {
        let reach_m = self.top_speed_mps * elapsed_s;
        if reach_m <= 0.0 || waypoints.iter().all(Vec::is_empty) {
            return Vec::new();
        }
        let airborne = self.uavs.iter().filter(|uav| !uav.roadside);
        let starts = airborne.map(|uav| (uav.position, uav.id.index()));
        let starts = Lattice::new(self.separation_m + 2.0 * reach_m, starts);
        let fly = |(index, waypoints): (usize, &Vec<Point>)| {
            let from = self.uavs[index].position;
            let others = starts.near(from).filter(|&&other| other != index);
            let others: Vec<Point> = others.map(|&other| self.uavs[other].position).collect();
            let extra_j;
            (self.uavs[index].position, extra_j) = self.flight(from, waypoints, elapsed_s, &others);
            extra_j
        };
        waypoints.iter().enumerate().map(fly).collect()
    }

    /// It flies at top speed, but takes all the time that is left to reach its last waypoint.
    fn flight(
        &self,
        mut at: Point,
        waypoints: &[Point],
        mut left_s: f64,
        others: &[Point],
    ) -> (Point, f64) {
        let (top_mps, mut extra_j) = (self.top_speed_mps, 0.0);
        for (index, &goal) in waypoints.iter().enumerate() {
            let to_go_m = at.distance_m(goal);
            let is_last = index + 1 == waypoints.len();
            let leg_s = if is_last { left_s } else { left_s.min(to_go_m / top_mps) };
            if leg_s <= 0.0 {
                continue;
            }
            let straight = Velocity::between(at, goal, to_go_m.max(top_mps * leg_s) / top_mps);
            let is_clear = |heading: &Velocity| {
                let to = at.moved(*heading, leg_s);
                // One that rounding has left a hair too close must still be able to draw away.
                let least_m = |other: &Point| self.separation_m.min(other.distance_m(at));
                others.iter().all(|other| other.distance_to_segment_m(at, to) >= least_m(other))
            };
            let mut headings = TURNS_DEG.into_iter().map(|turn_deg| turned(straight, turn_deg));
            let Some(heading) = headings.find(is_clear) else { break };
            extra_j += (propulsion_power_w(heading.speed_mps()) - propulsion_power_w(0.0)) * leg_s;
            (at, left_s) = (at.moved(heading, leg_s), left_s - leg_s);
        }
        (at, extra_j)
    }
}

fn turned(Velocity { x_mps, y_mps }: Velocity, right_deg: f64) -> Velocity {
    let (sin, cos) = right_deg.to_radians().sin_cos();
    Velocity { x_mps: x_mps * cos + y_mps * sin, y_mps: y_mps * cos - x_mps * sin }
}
