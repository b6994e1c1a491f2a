//! Asynchronous rounds, as in FedBuff (Nguyen et al., 2022): a station aggregates once enough
//! updates have arrived, and the other vehicles work on into later rounds.

use serde::{Deserialize, Serialize};
use skyfed_core::{Allocation, Candidate, Observation, VehicleId};
use skyfed_world::{Outcome, Played};

use super::{HeadStart, Round};

#[derive(Clone, Copy, Debug)]
pub struct Buffering {
    /// The updates that a station waits for.
    pub updates: usize,
    /// The most vehicles that work for it at once. Each place has an equal part of the band.
    pub places: usize,
}

/// A vehicle's work, from the round that started it until its station knows how it ended.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Flight {
    vehicle: Candidate,
    allocation: Allocation,
    played: Played,
    round: u32,
    start_s: f64,
}

impl Flight {
    pub fn vehicle(&self) -> VehicleId {
        self.vehicle.id
    }

    fn settles_s(&self, deadline_s: f64) -> f64 {
        self.start_s + self.played.wait_s(deadline_s).unwrap_or(0.0)
    }
}

impl Buffering {
    /// Offers so many of the free places, with their part of the station's band.
    pub(super) fn offer(self, to: &mut Observation, most: usize, band_hz: f64, busy: &[Flight]) {
        let vacancies = most.min(self.places - busy.len());
        // Under a joint split, those at work may hold more than their places' parts.
        let held_hz: f64 = busy.iter().map(|flight| flight.allocation.bandwidth_hz).sum();
        let due_hz = band_hz * (vacancies as f64 / self.places as f64);
        (to.vacancies, to.terms.bandwidth_hz) = (Some(vacancies), due_hz.min(band_hz - held_hz));
    }

    /// Turns the round from the work that it started into the work that ends in it.
    pub(super) fn regroup(self, round: &mut Round, flights: &mut Vec<Flight>) {
        let start = round.start;
        let started = round.outcomes().zip(&round.allocations);
        flights.extend(started.map(|((&vehicle, &played), &allocation)| Flight {
            vehicle,
            allocation,
            played,
            round: start.round,
            start_s: start.time_s,
        }));
        flights.sort_by(|a, b| {
            a.settles_s(start.deadline_s).total_cmp(&b.settles_s(start.deadline_s))
        });
        let mut arrivals =
            (0..flights.len()).filter(|&at| flights[at].played.outcome == Outcome::Delivered);
        let count = arrivals.nth(self.updates - 1).map_or(flights.len(), |last| last + 1);
        let mut settled: Vec<Flight> = flights.drain(..count).collect();
        settled.sort_by_key(Flight::vehicle);

        let head_start = |flight: &Flight| HeadStart {
            rounds: start.round - flight.round,
            time_s: start.time_s - flight.start_s,
        };
        round.observation.vehicles = settled.iter().map(|flight| flight.vehicle).collect();
        round.allocations = settled.iter().map(|flight| flight.allocation).collect();
        round.played = settled.iter().map(|flight| flight.played).collect();
        round.head_starts = settled.iter().map(head_start).collect();
    }
}
