//! Cars on a road network, advanced one tick at a time.

use rand::RngExt;
use serde::{Deserialize, Serialize};
use skyfed_core::{Point, Seed, SettingError, Stream};

use super::car::{self, Car, TICK_S};
use super::grid::Grid;
use super::highway::Highway;
use super::streets::Streets;
use super::{Leg, MobilitySettings, Roads};

/// Desired speeds are uniform within this share of the mean.
const SPEED_SPREAD: f64 = 0.15;
/// How long a driver keeps one desired speed. Nobody overtakes, so with lifelong speeds each lane
/// would slowly collapse into one platoon behind its slowest driver.
const TICKS_PER_DESIRE: usize = 120;
/// Driven before anyone looks, so that the gaps and speeds of the drop have settled. Queues take
/// longest to form, so the time grows with the density, up to that of crowded roads.
const SHORTEST_WARM_UP_S: f64 = 60.0;
const LONGEST_WARM_UP_S: f64 = 1200.0;
const CROWDED_PER_M: f64 = 0.05;

/// Everything that decides the traffic.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Plan {
    layout: Layout,
    vehicles: usize,
    speed_mps: f64,
    warm_up_s: f64,
    seed: Seed,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Layout {
    Grid(Streets),
    Highway { length_m: f64 },
}

impl Plan {
    pub fn new(
        settings: &MobilitySettings,
        vehicles: usize,
        seed: Seed,
    ) -> Result<Self, SettingError> {
        let density_per_m = settings.density_per_m;
        let layout = match settings.roads {
            Roads::Grid => Layout::Grid(Streets::sized_for(vehicles, density_per_m)?),
            Roads::Highway | Roads::Shuttle => {
                Layout::Highway { length_m: Highway::length_for(vehicles, density_per_m)? }
            }
        };
        let warm_up_s = (LONGEST_WARM_UP_S * (density_per_m / CROWDED_PER_M).powi(2))
            .clamp(SHORTEST_WARM_UP_S, LONGEST_WARM_UP_S);
        Ok(Self { layout, vehicles, speed_mps: settings.speed_kmh / 3.6, warm_up_s, seed })
    }

    fn draw_desired_mps(&self, stream: &mut Stream) -> f64 {
        self.speed_mps * stream.random_range(1.0 - SPEED_SPREAD..1.0 + SPEED_SPREAD)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Network {
    Grid(Grid),
    Highway(Highway),
}

impl Network {
    pub fn busiest_point(&self, radius_m: f64) -> Point {
        match self {
            Self::Grid(grid) => grid.streets.busiest_point(radius_m),
            Self::Highway(highway) => highway.centre(),
        }
    }

    pub fn kind(&self) -> Roads {
        match self {
            Self::Grid(_) => Roads::Grid,
            Self::Highway(_) => Roads::Highway,
        }
    }

    pub fn centre_lines(&self) -> Vec<Vec<Point>> {
        match self {
            Self::Grid(grid) => grid.streets.centre_lines(),
            Self::Highway(highway) => highway.centre_lines(),
        }
    }

    /// Brings a leg between two of [`Simulation::position`]'s points onto the map.
    #[inline]
    pub fn wrap(&self, leg: Leg, time_s: f64) -> Leg {
        match self {
            Self::Grid(_) => leg,
            Self::Highway(highway) => highway.wrap(leg, time_s),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Simulation {
    pub plan: Plan,
    pub network: Network,
    cars: Vec<Car>,
    stream: Stream,
    /// The first of the cars that draw a new desired speed in the next tick.
    next_to_redraw: usize,
    #[serde(skip)]
    next_speeds_mps: Vec<f64>,
}

impl Simulation {
    pub fn start(plan: Plan) -> Self {
        let mut stream = plan.seed.stream();
        let mut cars: Vec<Car> = (0..plan.vehicles)
            .map(|_| plan.draw_desired_mps(&mut stream))
            .map(|desired_mps| Car { driven_m: 0.0, speed_mps: 0.0, desired_mps })
            .collect();
        let network = match plan.layout {
            Layout::Grid(streets) => {
                Network::Grid(Grid::new(streets, plan.speed_mps, &mut cars, &mut stream))
            }
            Layout::Highway { length_m } => {
                Network::Highway(Highway::new(length_m, &mut cars, &mut stream))
            }
        };
        for car in 0..cars.len() {
            let gap_m = match &network {
                Network::Grid(grid) => grid.gap_m(car, &cars),
                Network::Highway(highway) => highway.gap_m(car, &cars),
            };
            cars[car].speed_mps = car::starting_speed_mps(gap_m).min(cars[car].desired_mps);
        }
        let mut simulation =
            Self { plan, network, cars, stream, next_to_redraw: 0, next_speeds_mps: Vec::new() };
        for _ in 0..(plan.warm_up_s / TICK_S) as usize {
            simulation.tick();
        }
        simulation
    }

    pub fn vehicle_count(&self) -> usize {
        self.cars.len()
    }

    /// Every driver reacts to the same picture of the road, and then all move.
    pub fn tick(&mut self) {
        let Self { plan, network, cars, stream, next_to_redraw, next_speeds_mps } = self;
        for car in cars.iter_mut().skip(*next_to_redraw).step_by(TICKS_PER_DESIRE) {
            car.desired_mps = plan.draw_desired_mps(stream);
        }
        *next_to_redraw = (*next_to_redraw + 1) % TICKS_PER_DESIRE;

        next_speeds_mps.clear();
        next_speeds_mps.extend((0..cars.len()).map(|car| match &*network {
            Network::Grid(grid) => grid.next_speed_mps(car, cars),
            Network::Highway(highway) => highway.next_speed_mps(car, cars),
        }));
        for (index, (car, &speed_mps)) in cars.iter_mut().zip(&*next_speeds_mps).enumerate() {
            car.speed_mps = speed_mps;
            car.driven_m += speed_mps * TICK_S;
            if let Network::Grid(grid) = network {
                grid.steer(index, car.driven_m, stream);
            }
        }
    }

    /// A point on an unbroken path, which on a highway runs on past the road's end.
    #[inline]
    pub fn position(&self, car: usize) -> Point {
        let driven_m = self.cars[car].driven_m;
        match &self.network {
            Network::Grid(grid) => grid.position(car, driven_m),
            Network::Highway(_) => Highway::unwrapped_position(car, driven_m),
        }
    }

    /// Whether every index in a restored state points at something.
    pub fn is_sound(&self) -> bool {
        let cars = self.cars.len();
        self.plan.vehicles == cars
            && self.next_to_redraw < TICKS_PER_DESIRE
            && match &self.network {
                Network::Grid(grid) => grid.is_sound(cars),
                Network::Highway(highway) => highway.is_sound(cars),
            }
    }
}
