//! The end of a round: aggregation, any merge, and what it all cost the stations.

use skyfed_world::{Outcome, hovering_power_w};

use super::{Engine, Event, FleetRound, Question, Shift};

impl Engine {
    pub fn aggregated(&mut self) {
        let Self { rules, state, .. } = self;
        state.answering(Question::Aggregate);
        for (vehicle, played) in state.open.cells[state.turn].outcomes() {
            let history = &mut state.histories[vehicle.id.index()];
            history.selected += 1;
            history.spent_j += played.effort.energy_j();
            history.last = played.effort;
            history.delivered += u32::from(played.outcome == Outcome::Delivered);
            if let Some(relay) = played.relay {
                state.histories[relay.vehicle.index()].spent_j += relay.energy_j;
            }
        }
        (state.unaggregated, state.unmerged) = (state.unaggregated - 1, true);
        state.asked = (state.unaggregated == 0).then(|| {
            let is_due = state.rounds_started.is_multiple_of(rules.merge_every)
                || rules.is_last(&state.open);
            if is_due { Question::Merge } else { Question::Close }
        });
    }

    pub fn merged(&mut self) {
        let Self { world, rules, state } = self;
        state.answering(Question::Merge);
        state.open.merge_s = world.backhaul.merge_s(rules.model_bits, world.uavs.len());
        state.asked = (!state.open.cells.is_empty()).then_some(Question::Close);
        state.unmerged = false;
    }

    /// Returns the round's record.
    pub fn close(&mut self) -> FleetRound {
        self.state.answering(Question::Close);
        let mut round = std::mem::take(&mut self.state.open);
        round.is_last = self.rules.is_last(&round);
        round.shifts = self.radio_use(&round);
        let Self { rules, state, .. } = self;
        let (start_s, latency_s, end_s) = (round.start_s(), round.latency_s(), round.end_s());
        for (shift, post) in round.shifts.iter_mut().zip(&mut state.posts) {
            let hovering_w = hovering_power_w(&shift.station.uav);
            let waiting_j = hovering_w * (start_s - state.last_round_end_s)
                + std::mem::take(&mut post.flight_energy_j);
            shift.energy_j =
                waiting_j + (hovering_w * latency_s + shift.broadcast_j) + shift.backhaul_j;
            if let Some(battery) = &mut post.battery {
                shift.replacements = battery.supply(shift.energy_j, end_s - state.last_round_end_s);
                shift.station.battery = battery.share_left();
            }
            if shift.replacements > 0 {
                post.vacant_until_s = end_s + rules.replacement_s;
            }
        }
        state.queue.push(end_s.max(start_s + rules.period_s.unwrap_or(0.0)), Event::Look);
        (state.last_round_end_s, state.asked) = (end_s, None);
        round
    }

    /// Each station's shift, with only what its radios did.
    fn radio_use(&self, round: &FleetRound) -> Vec<Shift> {
        let backhaul_w = self.world.backhaul.power_w;
        let shift = |&station| Shift {
            station,
            in_range: 0,
            energy_j: 0.0,
            broadcast_j: 0.0,
            backhaul_j: backhaul_w * round.merge_s,
            replacements: 0,
        };
        let mut shifts: Vec<Shift> = self.state.survey.stations.iter().map(shift).collect();
        for cell in &round.cells {
            let own = &mut shifts[cell.start.uav.index()];
            (own.in_range, own.broadcast_j) = (cell.in_range.len() as u32, cell.broadcast_energy_j);
            for handover in cell.played.iter().filter_map(|played| played.handover) {
                for end in [handover.via, cell.start.uav] {
                    shifts[end.index()].backhaul_j += backhaul_w * handover.backhaul_s;
                }
            }
        }
        shifts
    }
}
