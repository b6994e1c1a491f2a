//! Car following by the Intelligent Driver Model (Treiber, Hennecke and Helbing, 2000).

use rand::RngExt;
use serde::{Deserialize, Serialize};
use skyfed_core::Stream;

/// A power of two, so that tick times and their indices convert exactly.
pub(super) const TICK_S: f64 = 0.5;
pub(super) const LENGTH_M: f64 = 5.0;
/// The least lane per car at the start. It leaves slack over a standing queue's 7 m.
pub(super) const TIGHTEST_SPACING_M: f64 = 10.0;

const STANDING_GAP_M: f64 = 2.0;
const HEADWAY_S: f64 = 1.5;
const ACCELERATION_MPS2: f64 = 0.73;
const BRAKING_MPS2: f64 = 1.67;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Car {
    /// How far its front bumper has come, from the start of its first lane.
    pub driven_m: f64,
    pub speed_mps: f64,
    pub desired_mps: f64,
}

impl Car {
    /// Its speed through the next tick, with a bumper gap that is infinite on a free road.
    #[inline]
    pub fn speed_behind(&self, gap_m: f64, leader_mps: f64) -> f64 {
        if gap_m <= 0.0 || self.desired_mps == 0.0 {
            return 0.0;
        }
        let speed = self.speed_mps;
        let closing_s = (speed - leader_mps) * (0.5 / (ACCELERATION_MPS2 * BRAKING_MPS2).sqrt());
        let wanted_gap_m = STANDING_GAP_M + speed * (HEADWAY_S + closing_s).max(0.0);
        let restraint = (speed / self.desired_mps).powi(4) + (wanted_gap_m / gap_m).powi(2);
        let next_mps = speed + ACCELERATION_MPS2 * (1.0 - restraint) * TICK_S;
        // The continuous model neither overshoots the desired speed nor collides, but a finite
        // step could. Closing at most half the gap is safe even if the leader stops dead.
        next_mps.min(speed.max(self.desired_mps)).min(0.5 * gap_m / TICK_S).max(0.0)
    }
}

/// The fastest that a car is dropped onto the road with this gap ahead.
pub(super) fn starting_speed_mps(gap_m: f64) -> f64 {
    ((gap_m - STANDING_GAP_M) / HEADWAY_S).max(0.0)
}

/// Where a car's front bumper is dropped.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spot {
    pub car: usize,
    pub along_m: f64,
}

/// Drops `cars` on one lane, frontmost first, uniformly but for a standing gap between them.
pub(super) fn scatter(
    cars: impl Iterator<Item = usize>,
    lane_m: f64,
    stream: &mut Stream,
) -> Vec<Spot> {
    let mut spots: Vec<Spot> = cars.map(|car| Spot { car, along_m: stream.random() }).collect();
    spots.sort_by(|a, b| b.along_m.total_cmp(&a.along_m));
    let taken_m = LENGTH_M + STANDING_GAP_M;
    let slack_m = lane_m - taken_m * spots.len() as f64;
    for (behind, spot) in spots.iter_mut().rev().enumerate() {
        spot.along_m = spot.along_m * slack_m + taken_m * behind as f64 + LENGTH_M;
    }
    spots
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    fn gaps_behind(leader_mps: f64, mut gap_m: f64) -> impl Iterator<Item = f64> {
        let mut car = Car { driven_m: 0.0, speed_mps: 30.0, desired_mps: 30.0 };
        (0..2000).map(move |_| {
            car.speed_mps = car.speed_behind(gap_m, leader_mps);
            gap_m += (leader_mps - car.speed_mps) * TICK_S;
            gap_m
        })
    }

    #[test]
    fn the_steady_gap_at_20_mps_is_35_72_m() {
        for first_gap_m in [3.0, 500.0] {
            let gap_m = gaps_behind(20.0, first_gap_m).last().unwrap();
            assert_abs_diff_eq!(gap_m, 35.72, epsilon = 0.005);
        }
    }

    #[test]
    fn a_car_stops_short_of_a_standing_one() {
        assert_abs_diff_eq!(gaps_behind(0.0, 500.0).last().unwrap(), 2.0, epsilon = 0.2);
        assert!(gaps_behind(0.0, 1.0).all(|gap_m| gap_m > 0.0));
    }

    #[test]
    fn closing_in_brakes_as_the_formula_says() {
        // s* = 2 + 30 + 20·5 / (2·√(0.73·1.67)) = 77.285; 0.73·(1 − (2/3)⁴ − (s*/50)²) = −1.1583.
        let car = Car { driven_m: 0.0, speed_mps: 20.0, desired_mps: 30.0 };
        assert_abs_diff_eq!(
            (car.speed_behind(50.0, 15.0) - 20.0) / TICK_S,
            -1.1583,
            epsilon = 1e-4
        );
    }
}
