//! Runs the simulation as far as anyone asks, and keeps the paths that may still be asked for.

use std::collections::VecDeque;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use skyfed_core::{Point, Seed, SettingError, VehicleId, Velocity};

use super::car::TICK_S;
use super::simulation::{Network, Plan, Simulation};
use super::{Leg, MobilitySettings};

/// Channel estimates look this far into the past.
const START_S: f64 = -2.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Mark {
    position: Point,
    odometer_m: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(super) struct Generated {
    simulation: Simulation,
    homes: Vec<Point>,
    /// Every vehicle's mark for each tick from `oldest` to `newest`. Tick 0 is at time 0.
    marks: VecDeque<Mark>,
    oldest: i64,
    newest: i64,
    needed_from: i64,
}

impl Generated {
    pub fn new(
        settings: &MobilitySettings,
        vehicles: usize,
        seed: Seed,
    ) -> Result<Self, SettingError> {
        Ok(Self::start(Plan::new(settings, vehicles, seed)?))
    }

    fn start(plan: Plan) -> Self {
        let simulation = Simulation::start(plan);
        let marks = (0..simulation.vehicle_count())
            .map(|car| Mark { position: simulation.position(car), odometer_m: 0.0 })
            .collect();
        let tick = tick_at(START_S);
        let mut generated = Self {
            simulation,
            homes: Vec::new(),
            marks,
            oldest: tick,
            newest: tick,
            needed_from: tick,
        };
        let mut homes = Vec::with_capacity(generated.vehicle_count());
        generated.present(0.0, |_, leg| homes.push(leg.from));
        Self { homes, ..generated }
    }

    pub fn vehicle_count(&self) -> usize {
        self.simulation.vehicle_count()
    }

    pub fn network(&self) -> &Network {
        &self.simulation.network
    }

    pub fn home(&self, vehicle: VehicleId) -> Point {
        self.homes[vehicle.index()]
    }

    pub fn next_presence_s(&self, time_s: f64) -> Option<f64> {
        (self.vehicle_count() > 0 && time_s < f64::INFINITY).then_some(time_s.max(START_S))
    }

    #[inline]
    pub fn leg(&mut self, vehicle: VehicleId, time_s: f64) -> Option<Leg> {
        let tick = self.reach(time_s)?;
        (vehicle.index() < self.vehicle_count())
            .then(|| self.kept_leg(vehicle.index(), tick, time_s))
    }

    pub fn present(&mut self, time_s: f64, mut visit: impl FnMut(VehicleId, Leg)) {
        let Some(tick) = self.reach(time_s) else { return };
        for car in 0..self.vehicle_count() {
            visit(VehicleId(car as u32), self.kept_leg(car, tick, time_s));
        }
    }

    pub fn forget_before(&mut self, time_s: f64) {
        self.needed_from = tick_at(time_s);
        self.drop_unneeded();
    }

    fn drop_unneeded(&mut self) {
        let oldest = self.needed_from.clamp(self.oldest, self.newest);
        self.marks.drain(..(oldest - self.oldest) as usize * self.vehicle_count());
        self.oldest = oldest;
    }

    /// The tick that holds `time_s`, with the marks at both its ends in place.
    #[inline]
    fn reach(&mut self, time_s: f64) -> Option<i64> {
        if !(START_S..f64::INFINITY).contains(&time_s) {
            return None;
        }
        let tick = tick_at(time_s);
        if !(self.oldest..self.newest).contains(&tick) {
            self.simulate_through(tick);
        }
        Some(tick)
    }

    fn simulate_through(&mut self, tick: i64) {
        if tick < self.oldest {
            *self = Self::start(self.simulation.plan);
            self.needed_from = tick;
        }
        self.needed_from = self.needed_from.min(tick);
        let cars = self.vehicle_count();
        while self.newest <= tick {
            self.simulation.tick();
            let previous = self.marks.len() - cars;
            for car in 0..cars {
                let (last, position) = (self.marks[previous + car], self.simulation.position(car));
                let odometer_m = last.odometer_m + last.position.distance_m(position);
                self.marks.push_back(Mark { position, odometer_m });
            }
            self.newest += 1;
            self.drop_unneeded();
        }
    }

    #[inline]
    fn kept_leg(&self, car: usize, tick: i64, time_s: f64) -> Leg {
        let at = (tick - self.oldest) as usize * self.vehicle_count() + car;
        let (from, to) = (self.marks[at], self.marks[at + self.vehicle_count()]);
        let start_s = tick as f64 * TICK_S;
        let leg = Leg {
            start_s,
            end_s: start_s + TICK_S,
            from: from.position,
            velocity: Velocity::between(from.position, to.position, TICK_S),
            odometer_m: from.odometer_m,
        };
        self.network().wrap(leg, time_s)
    }

    fn is_sound(&self) -> bool {
        let ticks = i128::from(self.newest) - i128::from(self.oldest) + 1;
        self.simulation.is_sound()
            && self.homes.len() == self.vehicle_count()
            && ticks > 0
            && self.marks.len() as i128 == ticks * self.vehicle_count() as i128
    }
}

#[inline]
fn tick_at(time_s: f64) -> i64 {
    (time_s / TICK_S).floor() as i64
}

impl Serialize for Generated {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

/// Checks the derived decoding, so that a damaged state is an error now and not a panic later.
impl<'de> Deserialize<'de> for Generated {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Some(Self::deserialize(deserializer)?)
            .filter(Self::is_sound)
            .ok_or_else(|| D::Error::custom("the traffic's tables do not fit together"))
    }
}
