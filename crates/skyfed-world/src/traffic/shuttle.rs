//! The VECN paper's §2.1: vehicles at constant speed that never leave one straight road.

use rand::RngExt;
use skyfed_core::{Point, Seed, VehicleId, Velocity};

use super::{Leg, MobilitySettings};

/// Each vehicle turns round at the road's ends, and passes through the others.
#[derive(Clone, Debug)]
pub(super) struct Shuttle {
    length_m: f64,
    speed_mps: f64,
    /// How far along its trip out and back each vehicle is at time 0.
    starts_m: Vec<f64>,
}

impl Shuttle {
    pub fn new(settings: &MobilitySettings, vehicles: usize, seed: Seed) -> Self {
        let length_m = vehicles as f64 / settings.density_per_m;
        let start_m = |vehicle| 2.0 * length_m * seed.of(vehicle).stream().random::<f64>();
        let starts_m = (0..vehicles as u64).map(start_m).collect();
        Self { length_m, speed_mps: settings.speed_kmh / 3.6, starts_m }
    }

    pub fn vehicle_count(&self) -> usize {
        self.starts_m.len()
    }

    pub fn ends(&self) -> [Point; 2] {
        [Point::new(-self.length_m / 2.0, 0.0), Point::new(self.length_m / 2.0, 0.0)]
    }

    /// From `time_s` to the next turn.
    #[inline]
    pub fn leg(&self, vehicle: VehicleId, time_s: f64) -> Leg {
        let odometer_m = self.speed_mps * time_s;
        let crossings = (self.starts_m[vehicle.index()] + odometer_m) / self.length_m;
        let whole = crossings.floor();
        let direction = if whole as i64 & 1 == 0 { 1.0 } else { -1.0 };
        let ahead_m = (whole + 1.0 - crossings) * self.length_m;
        Leg {
            start_s: time_s,
            end_s: (time_s + ahead_m / self.speed_mps).max(time_s.next_up()),
            from: Point::new(direction * (self.length_m / 2.0 - ahead_m), 0.0),
            velocity: Velocity { x_mps: direction * self.speed_mps, y_mps: 0.0 },
            odometer_m,
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn legs_join_up_and_a_round_trip_takes_twice_the_length() {
        let settings =
            MobilitySettings { speed_kmh: 36.0, density_per_m: 0.04, ..Default::default() };
        let shuttle = Shuttle::new(&settings, 40, Seed::new(0));
        for vehicle in (0..40).map(VehicleId) {
            let (first, mut legs) = (shuttle.leg(vehicle, 0.0), 0);
            let mut leg = first;
            while leg.end_s < 2000.0 {
                let next = shuttle.leg(vehicle, leg.end_s);
                assert_abs_diff_eq!(next.from.x_m, leg.position(leg.end_s).x_m, epsilon = 1e-6);
                assert_abs_diff_eq!(next.from.x_m.abs(), 500.0, epsilon = 1e-6);
                (leg, legs) = (next, legs + 1);
            }
            assert!((20..80).contains(&legs), "{legs}");
            assert_abs_diff_eq!(
                shuttle.leg(vehicle, 200.0).from.x_m,
                first.from.x_m,
                epsilon = 1e-6
            );
        }
    }
}
