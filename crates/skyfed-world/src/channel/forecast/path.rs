//! Where a vehicle may go. The UAV has no map, so it knows only how vehicles tend to move.

use skyfed_core::{Candidate, Uav, Velocity};

use super::design::Design;
use super::{PerFuture, per_future};

/// TR 36.885's blocks average 342 m a side, and half of the vehicles turn at each junction.
const STRAIGHT_M: f64 = 683.0;
/// The deviation of a vehicle's acceleration.
const ACCELERATION_MPS2: f64 = 0.5;
/// The deviation of its mean speed stops growing at this share of its speed.
pub(super) const SPEED_SPREAD: f64 = 0.15;

/// A slower vehicle is taken to be queueing, and as likely as not to pull away at this mean speed:
/// that of 5 s at 1.6 m/s².
pub(super) const PULL_AWAY_MPS: f64 = 4.0;

/// The vehicle if it pulls away. One that stands has no heading, so it takes the worst: outwards.
pub(super) fn pulling_away(uav: &Uav, vehicle: &Candidate) -> Candidate {
    let speed_mps = vehicle.velocity.speed_mps();
    let outwards = Velocity::between(uav.position, vehicle.position, 1.0);
    let Velocity { x_mps, y_mps } = if speed_mps > 0.0 { vehicle.velocity } else { outwards };
    let (sin, cos) = y_mps.atan2(x_mps).sin_cos();
    let mut moving = *vehicle;
    moving.velocity = Velocity { x_mps: PULL_AWAY_MPS * cos, y_mps: PULL_AWAY_MPS * sin };
    // The estimate stays as many metres old as it was.
    moving.estimate.age_s *= speed_mps / PULL_AWAY_MPS;
    moving
}

/// The root mean square of its ground distance from the UAV after driving so far, with turns at
/// random. An upload that goes on is still covered, which caps the distance.
pub(super) fn ground_m(uav: &Uav, vehicle: &Candidate, driven_m: f64) -> f64 {
    let speed_mps = vehicle.velocity.speed_mps();
    if driven_m == 0.0 {
        return uav.position.distance_m(vehicle.position);
    }
    let advance_m = -STRAIGHT_M * (-driven_m / STRAIGHT_M).exp_m1();
    let spread_m2 = (2.0 * STRAIGHT_M * (driven_m - advance_m) - advance_m.powi(2)).max(0.0);
    let mean = vehicle.position.moved(vehicle.velocity, advance_m / speed_mps);
    (uav.position.distance_m(mean).powi(2) + spread_m2).sqrt().min(uav.radius_m)
}

/// When it leaves the UAV's coverage in each future, or the deadline if that is sooner.
pub(super) fn limit_s(
    design: &Design,
    uav: &Uav,
    vehicle: &Candidate,
    deadline_s: f64,
) -> PerFuture {
    let Candidate { position, velocity, .. } = *vehicle;
    let speed_mps = velocity.speed_mps();
    if uav.position.distance_m(position) + 2.0 * speed_mps * deadline_s <= uav.radius_m {
        return per_future(|_| deadline_s as f32);
    }
    let straight_s = uav.dwell_s(position, velocity);
    per_future(|future| {
        let turn = f64::from(design.turn_hazard[future]);
        let (turn_s, side) = (turn.abs() * STRAIGHT_M / speed_mps, turn.signum());
        let steady_s = if turn_s < straight_s {
            let turned = Velocity { x_mps: -side * velocity.y_mps, y_mps: side * velocity.x_mps };
            turn_s + uav.dwell_s(position.moved(velocity, turn_s), turned)
        } else {
            straight_s
        };
        let spread = (0.5 * ACCELERATION_MPS2 * steady_s / speed_mps).min(SPEED_SPREAD);
        let haste = 1.0 + spread * f64::from(design.acceleration[future]);
        (steady_s / haste).min(deadline_s) as f32
    })
}
