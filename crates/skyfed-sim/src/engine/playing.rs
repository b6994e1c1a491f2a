//! Within a round: every station selects, every station schedules, and then all play at once.

use skyfed_control::allocation::least_cost_together;
use skyfed_core::placement::Survey;
use skyfed_core::{Allocation, Candidate, UavId, VehicleId};
use skyfed_world::{Air, Played, Sender, World};

use super::{Engine, Event, FleetRound, Question, Round, State, refusal};
use crate::Error;

impl Engine {
    /// Gives the station that is about to select its own view of each vehicle.
    pub fn report_reputations(&mut self, view: impl Fn(UavId, VehicleId) -> Option<f64>) {
        let round = self.state.answering_cell(Question::Select);
        for vehicle in &mut round.observation.vehicles {
            vehicle.history.reputation = view(round.start.uav, vehicle.id);
        }
    }

    pub fn select(&mut self, selected: Vec<VehicleId>) -> Result<(), Error> {
        self.state.answering(Question::Select);
        let Self { rules, state: State { open, turn, posts, .. }, .. } = self;
        let round = &mut open.cells[*turn];
        let (number, count) = (round.start.round, selected.len());
        let flights = &posts[round.start.uav.index()].flights;
        if count == 0 && rules.period_s.is_none() && flights.is_empty() {
            return Err(refusal(number, "the selector picked no vehicle".into()));
        }
        round.keep_selected(selected).map_err(|cause| refusal(number, cause))?;
        if let Some(buffering) = rules.buffering {
            buffering.offer(&mut round.observation, count, rules.terms.bandwidth_hz, flights);
        }
        if self.state.pass_turn(Some(Question::Schedule)) && self.state.open.cells.len() > 1 {
            self.foresee_interference();
        }
        Ok(())
    }

    /// The stations tell each other whom they selected, and each has measured those vehicles. None
    /// knows the others' schedules, so each allows for full power.
    fn foresee_interference(&mut self) {
        let Self { world, rules, state: State { survey, open, .. } } = self;
        let air = air_flat_out(world, survey, &open.cells, world.csi_age_s());
        for Round { start, observation, .. } in &mut open.cells {
            observation.terms.noise_w_per_hz += air.uplink_w_per_hz(start.uav, start.uav);
            for vehicle in &mut observation.vehicles {
                vehicle.downlink_noise_w_per_hz += air.downlink_w_per_hz(vehicle.id);
                let (gain, noise) = (vehicle.estimate.gain, vehicle.downlink_noise_w_per_hz);
                vehicle.download_s = world.download_s(rules.model_bits, gain, noise);
            }
        }
    }

    /// How the round that awaits its schedule would go, with any other station's vehicles at full
    /// power. No plug-in may be shown this.
    pub fn try_out(&mut self, allocations: &[Allocation]) -> Result<Round, Error> {
        let mut round = self.state.answering_cell(Question::Schedule).clone();
        round.allocate(allocations.to_vec()).map_err(|cause| refusal(round.start.round, cause))?;
        let air = air_flat_out(&mut self.world, &self.state.survey, &self.state.open.cells, 0.0);
        round.play(&mut self.world, &air);
        round.charge_idling(Some(round.latency_s()));
        Ok(round)
    }

    /// After the last station's answer, plays the round on the true channel.
    pub fn schedule(&mut self, allocations: Vec<Allocation>) -> Result<(), Error> {
        let round = self.state.answering_cell(Question::Schedule);
        round.allocate(allocations).map_err(|cause| refusal(round.start.round, cause))?;
        if !self.state.pass_turn(Some(Question::Train)) {
            return Ok(());
        }
        let Self { world, rules, state } = self;
        let senders = state.open.cells.iter().flat_map(|round| {
            (round.observation.vehicles.iter().zip(&round.allocations))
                .filter(|(_, allocation)| !allocation.stands_down())
                .map(|(vehicle, allocation)| sender(round, vehicle, allocation.power_share))
        });
        let air = world.air(&state.survey, senders, 0.0);
        state.open.cells.iter_mut().for_each(|round| round.play(world, &air));
        let latency_s = rules.buffering.is_none().then(|| state.open.latency_s());
        state.open.cells.iter_mut().for_each(|round| round.charge_idling(latency_s));
        Ok(())
    }

    /// Puts what a testbed measured in place of what was played, for a lone station that trains.
    pub fn measured(&mut self, played: Vec<Played>) {
        let round = self.state.answering_cell(Question::Train);
        round.played = played;
        round.charge_idling(Some(round.latency_s()));
    }

    /// After the last station's cohort, queues the arrivals.
    pub fn trained(&mut self) {
        let Self { rules, state, .. } = self;
        state.answering(Question::Train);
        if !state.pass_turn(None) {
            return;
        }
        state.unsettled.clear();
        for (cell, round) in state.open.cells.iter_mut().enumerate() {
            if let Some(buffering) = rules.buffering {
                buffering.regroup(round, &mut state.posts[round.start.uav.index()].flights);
            }
            let waits_s = round.waits_s().chain(round.played.is_empty().then_some(0.0));
            state.unsettled.push(0);
            for wait_s in waits_s {
                state.queue.push(round.start.time_s + wait_s, Event::Settle(cell));
                state.unsettled[cell] += 1;
            }
        }
        state.unaggregated = state.open.cells.len();
    }

    /// The yardstick for the round that has just closed: the optimum, had the stations known the
    /// constant gain that matches each upload with everyone flat out. The allocations play no part.
    pub fn hindsight_cost(&mut self, round: &FleetRound) -> f64 {
        let air = air_flat_out(&mut self.world, &self.state.survey, &round.cells, 0.0);
        let problem =
            |cell: &Round| (cell.observation.terms, cell.hindsight_jobs(&mut self.world, &air));
        let problems: Vec<_> = round.cells.iter().map(problem).collect();
        least_cost_together(&problems) + self.rules.terms.weights.cost(0.0, round.merge_s)
    }
}

fn sender(round: &Round, vehicle: &Candidate, power_share: f64) -> Sender {
    let power_w = power_share * vehicle.device.max_power_w;
    Sender { uav: round.start.uav, vehicle: vehicle.id, power_w }
}

fn air_flat_out(world: &mut World, survey: &Survey, cells: &[Round], age_s: f64) -> Air {
    let senders = cells.iter().flat_map(|round| {
        round.observation.vehicles.iter().map(move |vehicle| sender(round, vehicle, 1.0))
    });
    world.air(survey, senders, age_s)
}
