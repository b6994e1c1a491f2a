//! Manhattan mobility (Bai, Sadagopan and Helmy, 2003): turning and merging at junctions.
//!
//! Nearing a junction, a car books the last place on its next lane, and from then on also follows
//! the car that booked before it. So merging cars never overlap. A full lane takes no booking, and
//! a car books only after the one ahead of it. So every booked car gets through, and the grid could
//! lock up only if every lane were full, which the limit on density rules out.

use rand::RngExt;
use serde::{Deserialize, Serialize};
use skyfed_core::{Point, Stream, Velocity};

use super::car::{self, Car, LENGTH_M};
use super::streets::{Lane, Streets};

/// How early a car books, at the mean desired speed: time to brake gently if it must give way.
const BOOKING_AHEAD_S: f64 = 8.0;
const NEAREST_BOOKING_M: f64 = 20.0;
/// Within the shortest lane.
const FARTHEST_BOOKING_M: f64 = 200.0;
/// A lane is full with a car for each such length. A standing queue needs less, so the last car
/// to book always clears the junction; the starting spacing is more, so some lane has room.
const FULL_SPACING_M: f64 = 8.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Grid {
    pub streets: Streets,
    booking_m: f64,
    /// By the lane's slot.
    queues: Vec<Queue>,
    /// By car.
    routes: Vec<Route>,
}

/// The cars that have booked a lane and not yet passed its stop line.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Queue {
    cars: u32,
    last: Option<Booking>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Booking {
    car: u32,
    /// The car's `driven_m` at the lane's start.
    start_m: f64,
}

/// A car's place in a lane's queue.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Place {
    lane: Lane,
    /// The car's `driven_m` at the lane's start.
    start_m: f64,
    behind: Option<Booking>,
}

impl Place {
    #[inline]
    fn stop_line_m(&self) -> f64 {
        self.start_m + self.lane.length_m()
    }

    /// The bumper gap to the car ahead and its speed, until its tail has left the lane.
    #[inline]
    fn leader(&self, car: &Car, cars: &[Car]) -> Option<(f64, f64)> {
        let booking = self.behind?;
        let leader = &cars[booking.car as usize];
        let tail_m = leader.driven_m - booking.start_m - LENGTH_M;
        (tail_m < self.lane.length_m())
            .then_some((tail_m - (car.driven_m - self.start_m), leader.speed_mps))
    }

    #[inline]
    fn following_speed_mps(&self, car: &Car, cars: &[Car]) -> f64 {
        let (gap_m, leader_mps) = self.leader(car, cars).unwrap_or((f64::INFINITY, 0.0));
        car.speed_behind(gap_m, leader_mps)
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Route {
    /// The lane that the car is on, or is crossing a junction to reach.
    here: Place,
    next: Option<Place>,
    /// The last stop line that it passed.
    came_from: Point,
}

impl Grid {
    /// Drops the cars uniformly over the streets, which is how the turning rule keeps them.
    pub fn new(streets: Streets, speed_mps: f64, cars: &mut [Car], stream: &mut Stream) -> Self {
        let mut grid = Self {
            streets,
            booking_m: (speed_mps * BOOKING_AHEAD_S).clamp(NEAREST_BOOKING_M, FARTHEST_BOOKING_M),
            queues: vec![Queue::default(); streets.slots()],
            routes: vec![Route::default(); cars.len()],
        };
        let mut dealt = deal_slots(streets, cars.len(), stream);
        dealt.sort_unstable();
        for on_lane in dealt.chunk_by(|a, b| a.0 == b.0) {
            let lane = streets.lane(on_lane[0].0);
            for spot in car::scatter(on_lane.iter().map(|&(_, car)| car), lane.length_m(), stream) {
                cars[spot.car].driven_m = spot.along_m;
                grid.routes[spot.car].here = grid.book(spot.car, lane, 0.0);
            }
        }
        grid
    }

    fn book(&mut self, car: usize, lane: Lane, start_m: f64) -> Place {
        let queue = &mut self.queues[self.streets.slot(lane)];
        queue.cars += 1;
        Place { lane, start_m, behind: queue.last.replace(Booking { car: car as u32, start_m }) }
    }

    /// Moves a car on to its next lane once it has passed the stop line, and books one when due.
    #[inline]
    pub fn steer(&mut self, car: usize, driven_m: f64, stream: &mut Stream) {
        let route = &mut self.routes[car];
        let to_line_m = route.here.stop_line_m() - driven_m;
        match route.next {
            Some(next) if to_line_m < 0.0 => {
                let queue = &mut self.queues[self.streets.slot(route.here.lane)];
                queue.cars = queue.cars.saturating_sub(1);
                *route = Route { here: next, next: None, came_from: route.here.lane.stop_line() };
            }
            None if to_line_m < self.booking_m => self.book_next_lane(car, stream),
            _ => {}
        }
    }

    fn book_next_lane(&mut self, car: usize, stream: &mut Stream) {
        let here = self.routes[car].here;
        let leader_is_unbooked = here.behind.is_some_and(|leader| {
            let route = &self.routes[leader.car as usize];
            route.next.is_none() && route.here.start_m == leader.start_m
        });
        if !leader_is_unbooked && let Some(lane) = self.choose_exit(here.lane, stream) {
            let crossing_m = here.lane.stop_line().distance_m(lane.point(0.0));
            self.routes[car].next = Some(self.book(car, lane, here.stop_line_m() + crossing_m));
        }
    }

    /// Straight on with probability 0.5, and left or right with 0.25 each. Where an exit is missing
    /// the others are equally likely: keeping their proportions would crowd the map's edge.
    fn choose_exit(&self, from: Lane, stream: &mut Stream) -> Option<Lane> {
        let open = from.exits().map(|lane| self.has_room(lane).then_some(lane));
        match open.iter().flatten().count() {
            0 => None,
            3 => open[stream.random_range(0..4usize).saturating_sub(1)],
            count => open.into_iter().flatten().nth(stream.random_range(0..count)),
        }
    }

    fn has_room(&self, lane: Lane) -> bool {
        self.streets.has(lane)
            && self.queues[self.streets.slot(lane)].cars < (lane.length_m() / FULL_SPACING_M) as u32
    }

    /// To the car ahead on its lane; infinite if there is none.
    pub fn gap_m(&self, car: usize, cars: &[Car]) -> f64 {
        let (here, car) = (self.routes[car].here, &cars[car]);
        here.leader(car, cars).map_or(f64::INFINITY, |(gap_m, _)| gap_m)
    }

    #[inline]
    pub fn next_speed_mps(&self, car: usize, cars: &[Car]) -> f64 {
        let (route, car) = (&self.routes[car], &cars[car]);
        let following_mps = route.here.following_speed_mps(car, cars);
        let to_line_m = route.here.stop_line_m() - car.driven_m;
        if to_line_m >= self.booking_m {
            return following_mps;
        }
        // A car may always drive up to the stop line, but passes it only in its booked turn.
        let stopping_mps = car.speed_behind(to_line_m, 0.0);
        let merging_mps = route.next.map_or(0.0, |next| next.following_speed_mps(car, cars));
        following_mps.min(stopping_mps.max(merging_mps))
    }

    #[inline]
    pub fn position(&self, car: usize, driven_m: f64) -> Point {
        let Route { here, came_from, .. } = &self.routes[car];
        let along_m = driven_m - here.start_m;
        if along_m >= 0.0 {
            return here.lane.point(along_m);
        }
        let start = here.lane.point(0.0);
        start.moved(Velocity::between(*came_from, start, came_from.distance_m(start)), along_m)
    }

    pub fn is_sound(&self, cars: usize) -> bool {
        let known = |booking: Option<Booking>| booking.is_none_or(|it| (it.car as usize) < cars);
        let on_map = |place: Place| self.streets.has(place.lane) && known(place.behind);
        self.queues.len() == self.streets.slots()
            && self.queues.iter().all(|queue| known(queue.last))
            && self.routes.len() == cars
            && self.routes.iter().all(|route| on_map(route.here) && route.next.is_none_or(on_map))
    }
}

/// Each car's first lane, as `(slot, car)`.
fn deal_slots(streets: Streets, cars: usize, stream: &mut Stream) -> Vec<(usize, usize)> {
    let mut taken = vec![0; streets.slots()];
    let mut dealt = Vec::with_capacity(cars);
    while dealt.len() < cars {
        let slot = stream.random_range(0..taken.len());
        let lane = streets.lane(slot);
        if stream.random_bool(streets.weight(lane)) && taken[slot] < lane.starting_room() {
            taken[slot] += 1;
            dealt.push((slot, dealt.len()));
        }
    }
    dealt
}
