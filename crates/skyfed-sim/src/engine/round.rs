//! One station's round: its record, the rules for the answers that fill it, and its costs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skyfed_control::allocation::{Job, widest_share_hz};
use skyfed_core::{Allocation, Candidate, Observation, Trim, VehicleId, gain_for_rate};
use skyfed_world::{Air, Outcome, Played, RoundStart, World, hovering_power_w};

/// Shares of the band may add up to this much more than it, for rounding.
const BAND_GRACE: f64 = 1.0 + 1e-9;

/// How long before a round a vehicle began the work that ends in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HeadStart {
    pub rounds: u32,
    pub time_s: f64,
}

/// The truth about a round. Plug-ins see only its `observation`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub start: RoundStart,
    /// The vehicles in range until some are selected; from then on, those. Under buffering, once
    /// they have trained, the vehicles whose work ends in this round.
    pub observation: Observation,
    /// Every vehicle that was in range, with its estimated mean gain.
    pub in_range: Vec<(VehicleId, f64)>,
    /// These two follow the order of the selected vehicles.
    pub allocations: Vec<Allocation>,
    pub played: Vec<Played>,
    /// Empty without buffering.
    pub(super) head_starts: Vec<HeadStart>,
    pub broadcast_energy_j: f64,
}

impl Round {
    pub(super) fn keep_selected(&mut self, mut selected: Vec<VehicleId>) -> Result<(), String> {
        selected.sort_unstable();
        let vehicles = &mut self.observation.vehicles;
        let is_absent = |id: &&VehicleId| vehicles.binary_search_by_key(*id, |v| v.id).is_err();
        if let Some(id) = selected.iter().find(is_absent) {
            return Err(format!("the selector picked vehicle {}, which is not in range", id.0));
        }
        if let Some(pair) = selected.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(format!("the selector picked vehicle {} twice", pair[0].0));
        }
        if let Some(most) = self.observation.vacancies.filter(|&most| selected.len() > most) {
            return Err(format!(
                "the selector picked {} vehicles for {most} vacancies",
                selected.len()
            ));
        }
        vehicles.retain(|vehicle| selected.binary_search(&vehicle.id).is_ok());
        Ok(())
    }

    pub(super) fn allocate(&mut self, allocations: Vec<Allocation>) -> Result<(), String> {
        self.check(&allocations)?;
        for (vehicle, Allocation { trim, .. }) in
            self.observation.vehicles.iter_mut().zip(&allocations)
        {
            vehicle.task.cycles *= trim.steps_share;
            vehicle.task.bits *= trim.bits_share;
        }
        self.allocations = allocations;
        Ok(())
    }

    pub(super) fn play(&mut self, world: &mut World, air: &Air) {
        self.played = self.played_with(world, air, &self.start, self.allocations.iter().copied());
        let bits = self.observation.vehicles.iter().map(|vehicle| vehicle.task.bits);
        world.queue_updates(&self.start, bits, &mut self.played);
        let broadcast_s = self.played.iter().map(|played| played.download_s).fold(0.0, f64::max);
        self.broadcast_energy_j = world.broadcast_power_w * broadcast_s;
    }

    /// Charges the vehicles that take part for being on: until `latency_s`, or else each until its
    /// station knows how its work ended.
    pub(super) fn charge_idling(&mut self, latency_s: Option<f64>) {
        for (vehicle, played) in self.observation.vehicles.iter().zip(&mut self.played) {
            let on_s = played
                .wait_s(self.start.deadline_s)
                .map_or(0.0, |own_s| latency_s.unwrap_or(own_s));
            played.effort.idle_j = vehicle.device.idle_power_w * on_s;
        }
    }

    fn played_with(
        &self,
        world: &mut World,
        air: &Air,
        start: &RoundStart,
        allocations: impl Iterator<Item = Allocation>,
    ) -> Vec<Played> {
        let selected = &self.observation.vehicles;
        let mut idle = Vec::new();
        if world.relays() {
            let is_idle = |id: &VehicleId| selected.binary_search_by_key(id, |v| v.id).is_err();
            idle.extend(self.in_range.iter().map(|&(id, _)| id).filter(is_idle));
        }
        let play = |(vehicle, allocation): (&Candidate, Allocation)| {
            world.play(start, air, (vehicle.id, vehicle.task), &allocation, &mut idle)
        };
        selected.iter().zip(allocations).map(play).collect()
    }

    fn check(&self, allocations: &[Allocation]) -> Result<(), String> {
        let Observation { vehicles, terms, .. } = &self.observation;
        if allocations.len() != vehicles.len() {
            let (given, due) = (allocations.len(), vehicles.len());
            return Err(format!("the scheduler gave {given} allocations for {due} vehicles"));
        }
        let widest_hz = widest_share_hz(terms, vehicles.len());
        for (vehicle, allocation) in vehicles.iter().zip(allocations) {
            let Allocation { cpu_share, power_share, bandwidth_hz, .. } = *allocation;
            let shares = [cpu_share, power_share, bandwidth_hz / (widest_hz * BAND_GRACE)];
            if !shares.iter().all(|share| (0.0..=1.0).contains(share)) {
                return Err(format!(
                    "the scheduler gave vehicle {} {allocation:?}; shares run from 0 to 1, and \
                     bandwidth up to {widest_hz} Hz under this scheduler.bandwidth_split",
                    vehicle.id.0
                ));
            }
            let Trim { steps_share, bits_share } = allocation.trim;
            if ![steps_share, bits_share].iter().all(|&share| share > 0.0 && share <= 1.0) {
                return Err(format!(
                    "the scheduler gave vehicle {} {:?}; each is above 0, and at most 1",
                    vehicle.id.0, allocation.trim
                ));
            }
        }
        let used_hz: f64 = allocations.iter().map(|allocation| allocation.bandwidth_hz).sum();
        if used_hz > terms.bandwidth_hz * BAND_GRACE {
            return Err(format!("the scheduler gave out {used_hz} Hz of {}", terms.bandwidth_hz));
        }
        Ok(())
    }

    /// Each selected vehicle with what became of its update.
    pub fn outcomes(&self) -> impl Iterator<Item = (&Candidate, &Played)> {
        self.observation.vehicles.iter().zip(&self.played)
    }

    /// Of the vehicle at this place in [`Round::outcomes`].
    pub fn head_start(&self, index: usize) -> HeadStart {
        self.head_starts.get(index).copied().unwrap_or_default()
    }

    pub fn delivered(&self) -> impl Iterator<Item = VehicleId> {
        let arrived = self.outcomes().filter(|(_, played)| played.outcome == Outcome::Delivered);
        arrived.map(|(vehicle, _)| vehicle.id)
    }

    pub fn is_trimmed(&self) -> bool {
        self.allocations.iter().any(|allocation| allocation.trim != Trim::NONE)
    }

    pub fn delivered_trims(&self) -> BTreeMap<VehicleId, Trim> {
        (self.outcomes().zip(&self.allocations))
            .filter(|((_, played), _)| played.outcome == Outcome::Delivered)
            .map(|((vehicle, _), allocation)| (vehicle.id, allocation.trim))
            .collect()
    }

    /// How long the UAV waits for each update. With everyone stood down it waits too, or
    /// such rounds would follow each other in no time at all.
    pub fn waits_s(&self) -> impl Iterator<Item = f64> {
        let idle = self.played.iter().all(|played| played.outcome == Outcome::StoodDown);
        self.played.iter().enumerate().filter_map(move |(index, played)| {
            let deadline_s = self.start.deadline_s;
            let whole_s = played.wait_s(deadline_s).or(idle.then_some(deadline_s))?;
            Some((whole_s - self.head_start(index).time_s).max(0.0))
        })
    }

    /// Eq. 15.
    pub fn latency_s(&self) -> f64 {
        self.waits_s().fold(0.0, f64::max)
    }

    pub fn end_s(&self) -> f64 {
        self.start.time_s + self.latency_s()
    }

    /// Eq. 16, relays included.
    pub fn vehicle_energy_j(&self) -> f64 {
        self.played.iter().fold(0.0, |sum, played| sum + played.energy_j())
    }

    /// The station's hovering and broadcast, for as long as its own vehicles took.
    pub fn uav_energy_j(&self) -> f64 {
        hovering_power_w(&self.observation.uav) * self.latency_s() + self.broadcast_energy_j
    }

    /// The energy and latency terms of Eq. 21, and a charge for each update that did not arrive.
    pub fn resource_cost(&self) -> f64 {
        self.observation.terms.weights.cost(self.vehicle_energy_j(), self.latency_s())
            + self.loss_charges()
    }

    pub(super) fn loss_charges(&self) -> f64 {
        let terms = &self.observation.terms;
        (self.outcomes().filter(|(_, played)| played.outcome != Outcome::Delivered))
            .map(|(lost, _)| terms.weights.loss_charge(&lost.device, &lost.task, terms.deadline_s))
            .sum()
    }

    /// Each vehicle's job, with the constant gain that matches the upload it would make flat out.
    pub(super) fn hindsight_jobs(&self, world: &mut World, air: &Air) -> Vec<Job> {
        let Observation { vehicles, terms, .. } = &self.observation;
        let hz = widest_share_hz(terms, vehicles.len());
        let job = |(&Candidate { device, task, .. }, played): (&Candidate, Played)| {
            let gain = match played.outcome {
                Outcome::Delivered => {
                    let rate_bps = task.bits / played.effort.upload_s;
                    gain_for_rate(rate_bps, hz, device.max_power_w, terms.noise_w_per_hz)
                }
                _ => 0.0,
            };
            Job::new(device, task, gain, played.download_s + played.handover_s())
        };
        // Under a cap, the rate would hide how good the link is.
        let uncapped = RoundStart { max_upload_bps: f64::INFINITY, ..self.start };
        let flat_out =
            self.played_with(world, air, &uncapped, std::iter::repeat(Allocation::flat_out(hz)));
        vehicles.iter().zip(flat_out).map(job).collect()
    }
}
