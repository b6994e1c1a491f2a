//! A straight two-way road along the x axis whose ends are joined (the freeway of TR 36.885).

use serde::{Deserialize, Serialize};
use skyfed_core::{Point, SettingError, Stream};

use super::Leg;
use super::car::{self, Car, LENGTH_M, TIGHTEST_SPACING_M};
use super::settings::DENSITY_KEY;

/// Each lane's y. Traffic keeps right, so those below the axis run towards +x.
const LANES_Y_M: [f64; 6] = [-2.0, 2.0, -6.0, 6.0, -10.0, 10.0];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Highway {
    length_m: f64,
    /// For each car. Nobody changes lane, so these never change.
    leaders: Vec<Leader>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Leader {
    car: usize,
    /// The road's length for a lane's first car, which follows the last one round the ring.
    lead_m: f64,
}

impl Highway {
    pub fn length_for(vehicles: usize, density_per_m: f64) -> Result<f64, SettingError> {
        let length_m = vehicles as f64 / density_per_m;
        let needed_m = vehicles.div_ceil(LANES_Y_M.len()) as f64 * TIGHTEST_SPACING_M;
        if length_m < needed_m {
            let most_per_m = (vehicles as f64 / needed_m * 1000.0).floor() / 1000.0;
            return Err(SettingError::new(
                DENSITY_KEY,
                format!(
                    "{density_per_m} makes the highway {length_m:.1} m long, \
                     but a fleet of {vehicles} needs {needed_m} m"
                ),
                format!("lower it to {most_per_m} or less"),
            ));
        }
        Ok(length_m)
    }

    /// Deals the cars out to the lanes in turn.
    pub fn new(length_m: f64, cars: &mut [Car], stream: &mut Stream) -> Self {
        let mut leaders = vec![Leader::default(); cars.len()];
        for lane in 0..LANES_Y_M.len() {
            let spots = car::scatter((lane..cars.len()).step_by(LANES_Y_M.len()), length_m, stream);
            let Some(last) = spots.last() else { continue };
            let mut leader = Leader { car: last.car, lead_m: length_m };
            for spot in &spots {
                cars[spot.car].driven_m = spot.along_m;
                leaders[spot.car] = leader;
                leader = Leader { car: spot.car, lead_m: 0.0 };
            }
        }
        Self { length_m, leaders }
    }

    #[inline]
    pub fn gap_m(&self, car: usize, cars: &[Car]) -> f64 {
        let leader = self.leaders[car];
        cars[leader.car].driven_m + leader.lead_m - LENGTH_M - cars[car].driven_m
    }

    #[inline]
    pub fn next_speed_mps(&self, car: usize, cars: &[Car]) -> f64 {
        cars[car].speed_behind(self.gap_m(car, cars), cars[self.leaders[car].car].speed_mps)
    }

    /// Where the car would be if the road had no ends; [`Self::wrap`] brings that onto it.
    #[inline]
    pub fn unwrapped_position(car: usize, driven_m: f64) -> Point {
        let y_m = LANES_Y_M[car % LANES_Y_M.len()];
        Point::new(if y_m < 0.0 { driven_m } else { -driven_m }, y_m)
    }

    /// The part of an unwrapped leg that holds `time_s` and passes no end of the road. A leg
    /// passes at most one, since no car covers its whole gap in a tick.
    #[inline]
    pub fn wrap(&self, mut leg: Leg, time_s: f64) -> Leg {
        leg.from.x_m = leg.from.x_m.rem_euclid(self.length_m);
        let (entry_m, exit_m) = match leg.velocity.x_mps {
            0.0 => return leg,
            ..0.0 => (self.length_m, 0.0),
            _ => (0.0, self.length_m),
        };
        let exit_s = leg.start_s + (exit_m - leg.from.x_m) / leg.velocity.x_mps;
        if time_s < exit_s {
            return Leg { end_s: leg.end_s.min(exit_s), ..leg };
        }
        let from = Point::new(entry_m, leg.from.y_m);
        Leg { start_s: exit_s, from, odometer_m: leg.odometer_at(exit_s), ..leg }
    }

    pub fn centre(&self) -> Point {
        Point::new(self.length_m / 2.0, 0.0)
    }

    pub fn centre_lines(&self) -> Vec<Vec<Point>> {
        vec![vec![Point::new(0.0, 0.0), Point::new(self.length_m, 0.0)]]
    }

    pub fn is_sound(&self, cars: usize) -> bool {
        self.leaders.len() == cars && self.leaders.iter().all(|leader| leader.car < cars)
    }
}
