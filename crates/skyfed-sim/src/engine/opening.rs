//! Between rounds: the UAVs fly, the vehicles join stations, and a round opens if any have.

use std::collections::BTreeSet;

use skyfed_core::placement::{Beacon, Station};
use skyfed_core::{Candidate, Observation, Point, Uav, UavId};
use skyfed_world::RoundStart;

use super::{Engine, Event, Flight, Post, Question, Round, StopReason, refusal};
use crate::Error;

/// With nobody in range, the stations look again after this long.
const LOOK_AGAIN_S: f64 = 1.0;
/// They give up after so many looks in a row: an hour, or a week of a trace, which will end anyway.
const MOST_LOOKS: u32 = 3600;
const MOST_LOOKS_AT_A_TRACE: u32 = 7 * 24 * 3600;

impl Engine {
    pub(super) fn look(&mut self, time_s: f64) {
        if self.state.rounds_started >= self.rules.rounds {
            return self.stop(StopReason::Rounds);
        }
        if self.rules.stop_time_s.is_some_and(|stop_s| time_s >= stop_s) {
            return self.stop(StopReason::Time);
        }
        let Self { world, state, .. } = self;
        world.forget_before(time_s);
        let survey = &mut state.survey;
        (survey.time_s, survey.elapsed_s) = (time_s, time_s - survey.time_s);
        world.hear_beacons(time_s, &mut survey.vehicles);
        let station = |(&uav, post): (&Uav, &Post)| Station {
            uav,
            battery: post.battery.map_or(1.0, |battery| battery.share_left()),
            on_duty: time_s >= post.vacant_until_s,
        };
        survey.stations.clear();
        survey.stations.extend(world.uavs.iter().zip(&state.posts).map(station));
        state.asked = Some(Question::Fly);
    }

    /// Takes each UAV's waypoints, and flies them for the time since the last look.
    pub fn fly(&mut self, waypoints: &[Vec<Point>]) -> Result<(), Error> {
        let Self { world, state, .. } = self;
        state.answering(Question::Fly);
        let (round, uavs) = (state.rounds_started + 1, state.survey.uavs().count());
        if waypoints.len() > uavs {
            let cause = format!("the placement gave {} routes for {uavs} UAVs", waypoints.len());
            return Err(refusal(round, cause));
        }
        let is_nowhere = |point: &&Point| !point.distance_m(Point::default()).is_finite();
        if let Some(point) = waypoints.iter().flatten().find(is_nowhere) {
            return Err(refusal(round, format!("the placement gave the waypoint {point:?}")));
        }
        for (uav, extra_j) in world.fly(waypoints, state.survey.elapsed_s).into_iter().enumerate() {
            state.posts[uav].flight_energy_j += extra_j;
            state.survey.stations[uav].uav = world.uavs[uav];
        }
        state.asked = Some(Question::Associate);
        Ok(())
    }

    /// Takes the station of each vehicle surveyed. Opens a round if any has one, and otherwise lets
    /// time pass.
    pub fn associate(&mut self, stations: &[Option<UavId>]) -> Result<(), Error> {
        self.state.answering(Question::Associate);
        let (round, time_s) = (self.state.rounds_started + 1, self.state.survey.time_s);
        let mut members = self.members(stations).map_err(|cause| refusal(round, cause))?;
        let flights = self.state.posts.iter().flat_map(|post| &post.flights);
        let busy: BTreeSet<_> = flights.map(Flight::vehicle).collect();
        members
            .retain(|(_, vehicle)| self.budget_left(vehicle) > 0.0 && !busy.contains(&vehicle.id));
        members.sort_by_key(|&(uav, _)| uav);
        for &(uav, vehicle) in &members {
            let last = self.state.last_stations[vehicle.id.index()].replace(uav);
            self.state.open.handovers += u32::from(last.is_some_and(|last| last != uav));
        }
        let mut groups = members.chunk_by(|a, b| a.0 == b.0).peekable();
        for uav in (0..self.state.posts.len() as u32).map(UavId) {
            let own = groups.next_if(|own| own[0].0 == uav).unwrap_or_default();
            if !(own.is_empty() && self.state.posts[uav.index()].flights.is_empty()) {
                self.open_cell(uav, own);
            }
        }
        if self.state.open.cells.is_empty() {
            let goes_on = self.world.traffic.next_presence_s(time_s).is_some();
            if !(goes_on && self.rules.period_s.is_some()) {
                self.look_again(time_s);
                return Ok(());
            }
            self.open_cell(UavId(0), &[]);
        }
        let state = &mut self.state;
        (state.rounds_started, state.empty_looks) = (round, 0);
        (state.asked, state.turn) = (Some(Question::Select), 0);
        Ok(())
    }

    fn members(&self, stations: &[Option<UavId>]) -> Result<Vec<(UavId, Beacon)>, String> {
        let survey = &self.state.survey;
        if stations.len() != survey.vehicles.len() {
            let (given, due) = (stations.len(), survey.vehicles.len());
            return Err(format!("the placement gave {given} stations for {due} vehicles"));
        }
        let mut members = Vec::with_capacity(stations.len());
        for (&vehicle, &uav) in survey.vehicles.iter().zip(stations) {
            let Some(uav) = uav else { continue };
            let serves =
                |station: &Station| station.on_duty && station.uav.covers(vehicle.position);
            if !survey.stations.get(uav.index()).is_some_and(serves) {
                return Err(format!(
                    "the placement gave vehicle {} to station {}, which does not cover it",
                    vehicle.id.0, uav.0
                ));
            }
            members.push((uav, vehicle));
        }
        Ok(members)
    }

    fn budget_left(&self, vehicle: &Beacon) -> f64 {
        let spent_j = self.state.histories[vehicle.id.index()].spent_j;
        self.world.devices[vehicle.id.index()]
            .energy_budget_j
            .map_or(1.0, |budget_j| 1.0 - spent_j / budget_j)
    }

    fn look_again(&mut self, time_s: f64) {
        let traffic = &self.world.traffic;
        self.state.asked = None;
        self.state.empty_looks += 1;
        if self.state.empty_looks > traffic.end_s().map_or(MOST_LOOKS, |_| MOST_LOOKS_AT_A_TRACE) {
            return self.stop(StopReason::NoVehicles);
        }
        match traffic.next_presence_s(time_s + LOOK_AGAIN_S) {
            Some(next_s) => self.state.queue.push(next_s, Event::Look),
            None => self.stop(StopReason::TraceEnded),
        }
    }

    fn open_cell(&mut self, uav: UavId, members: &[(UavId, Beacon)]) {
        let (round, time_s) = (self.state.rounds_started + 1, self.state.survey.time_s);
        let (terms, model_bits) = (self.rules.terms, self.rules.model_bits);
        let mut vehicles = Vec::with_capacity(members.len());
        for (_, beacon) in members {
            let Beacon { id, position, velocity } = *beacon;
            let Some(estimate) = self.world.estimate(uav, id, round, time_s) else { continue };
            vehicles.push(Candidate {
                id,
                position,
                velocity,
                device: self.world.devices[id.index()],
                task: self.rules.workload.task(round, id),
                estimate,
                download_s: self.world.download_s(model_bits, estimate.gain, terms.noise_w_per_hz),
                downlink_noise_w_per_hz: terms.noise_w_per_hz,
                battery: self.budget_left(beacon),
                history: self.state.histories[id.index()],
            });
        }
        let (station, loss) = (self.world.uavs[uav.index()], self.state.loss);
        let in_range = vehicles.iter().map(|v| (v.id, v.estimate.mean_gain)).collect();
        let mut observation =
            Observation { round, time_s, uav: station, terms, loss, vacancies: None, vehicles };
        if let Some(buffering) = self.rules.buffering {
            let flights = &self.state.posts[uav.index()].flights;
            buffering.offer(&mut observation, usize::MAX, terms.bandwidth_hz, flights);
        }
        self.state.open.cells.push(Round {
            start: RoundStart {
                uav,
                round,
                time_s,
                deadline_s: terms.deadline_s,
                model_bits,
                max_upload_bps: terms.max_rate_bps,
            },
            in_range,
            observation,
            allocations: Vec::new(),
            played: Vec::new(),
            head_starts: Vec::new(),
            broadcast_energy_j: 0.0,
        });
    }
}
