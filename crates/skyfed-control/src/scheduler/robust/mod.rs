//! The least expected cost for which each upload is lost with at most a given probability.
//!
//! Only the latency ties the vehicles together, and for any pace `L` it is at most
//! `L + Σ (arrival − L)⁺`, with equality at the best `L` when arrivals are certain. So for a given
//! pace each vehicle is optimised on its own, over its forecast futures, and one search finds the pace.

mod kernels;
mod outlook;
mod search;

use skyfed_core::plugin::{Plugin, PluginError, Scheduler};
use skyfed_core::{Allocation, BandwidthSplit, Observation, RoundTerms};
use skyfed_world::channel::ChannelSettings;
use skyfed_world::channel::forecast::Forecaster;
use skyfed_world::traffic::MobilitySettings;

use self::outlook::{Choice, Duty, Outlook};
use self::search::Search;
use crate::allocation::{Job, best_effort, idle_power_w};

/// The searches stop when they could save at most this share of the cost.
const TOLERANCE: f64 = 4e-3;
const PACE_STEP: f64 = 0.08;
/// A forecast serves for an upload that starts within this distance of where it was expected to.
const FORECAST_HOLDS_M: f64 = 2.0;
/// How far from the equal split to try going, towards the best split for steady gains.
const SPLIT_BLENDS: [f64; 2] = [1.0, 0.6];

/// Allows for the estimates being wrong, and for vehicles leaving.
pub struct Robust {
    forecaster: Forecaster,
    broadcast_power_w: f64,
    miss_probability: f64,
}

/// One vehicle's allocation, and what the scheduler expects of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Promise {
    pub allocation: Allocation,
    pub loss_probability: f64,
    /// Without the bound it would have run a greater risk than the bound allows.
    pub binds: bool,
}

/// A vehicle's part in a plan.
#[derive(Clone, Copy)]
struct Part {
    duty: Duty,
    choice: Choice,
    /// The chance that it is lost even flat out.
    least_loss: f64,
}

impl Part {
    fn at_risk(&self) -> bool {
        self.least_loss > self.duty.miss_probability
    }

    fn allocation(&self, outlook: &Outlook) -> Allocation {
        Allocation {
            cpu_share: (outlook.fastest_compute_s / self.choice.compute_s).min(1.0),
            power_share: self.choice.power_share,
            at_risk: self.at_risk(),
            ..Allocation::flat_out(self.duty.bandwidth_hz)
        }
    }
}

impl Robust {
    /// Of `mobility` it learns only whether the fleet is parked.
    pub fn new(
        channel: &ChannelSettings,
        mobility: &MobilitySettings,
        broadcast_power_w: f64,
        miss_probability: f64,
    ) -> Self {
        Self { forecaster: Forecaster::new(channel, mobility), broadcast_power_w, miss_probability }
    }

    /// The allocations of [`Scheduler::schedule`], with the risk of each.
    pub fn plan(&self, selected: &Observation) -> Vec<Promise> {
        let promise = |(outlook, part): &(Outlook, Part)| {
            let unbound = Duty { miss_probability: 1.0, ..part.duty };
            let unbound_loss = outlook.respond(&unbound, &part.choice).loss_probability;
            Promise {
                allocation: part.allocation(outlook),
                loss_probability: part.choice.loss_probability,
                binds: !part.at_risk() && unbound_loss > self.miss_probability,
            }
        };
        self.optimise(selected).iter().map(promise).collect()
    }

    fn optimise<'a>(&self, selected: &'a Observation) -> Vec<(Outlook<'a>, Part)> {
        let (terms, equal_hz) = (&selected.terms, selected.equal_bandwidth_hz());
        let outlooks: Vec<Outlook> = (selected.vehicles.iter())
            .map(|v| Outlook::new(self, selected, v, v.device.compute_s(v.task.cycles, 1.0)))
            .collect();
        let jobs: Vec<Job> = outlooks.iter().map(|outlook| outlook.steady_job(equal_hz)).collect();
        let equal = RoundTerms { bandwidth_split: BandwidthSplit::Equal, ..*terms };
        let start = best_effort(&equal, &jobs).allocations;
        let (mut cost, mut parts) = self.pace(terms, &outlooks, &jobs, &start, |_| equal_hz);

        if terms.bandwidth_split == BandwidthSplit::Joint {
            // A vehicle that the solver stands down runs all the same, on its equal share.
            let start = best_effort(terms, &jobs).allocations;
            let served = start.iter().filter(|allocation| !allocation.at_risk).count() as f64;
            let steady_hz = |allocation: &Allocation| match allocation.at_risk {
                true => equal_hz,
                false => allocation.bandwidth_hz * served / start.len() as f64,
            };
            let at_risk = |parts: &[Part]| parts.iter().filter(|part| part.at_risk()).count();
            let most_at_risk = at_risk(&parts);
            for blend in SPLIT_BLENDS {
                let hz = |start: &Allocation| blend * steady_hz(start) + (1.0 - blend) * equal_hz;
                let other = self.pace(terms, &outlooks, &jobs, &start, hz);
                if other.0 < cost && at_risk(&other.1) <= most_at_risk {
                    (cost, parts) = other;
                }
            }
        }
        outlooks
            .into_iter()
            .zip(parts)
            .map(|(o, part)| self.look_again(selected, o, part))
            .collect()
    }

    /// The best plan for one split of the band, and its cost. `start` is the optimum for `jobs`.
    fn pace(
        &self,
        terms: &RoundTerms,
        outlooks: &[Outlook],
        jobs: &[Job],
        start: &[Allocation],
        bandwidth_hz: impl Fn(&Allocation) -> f64,
    ) -> (f64, Vec<Part>) {
        let (latency, deadline_s) = (terms.weights.cost(idle_power_w(jobs), 1.0), terms.deadline_s);
        let (mut steady_j, mut steady_s, mut soonest_s) = (0.0, 0.0_f64, 0.0_f64);
        let mut parts = Vec::with_capacity(outlooks.len());
        for ((outlook, job), start) in outlooks.iter().zip(jobs).zip(start) {
            let duty = Duty {
                bandwidth_hz: bandwidth_hz(start),
                pace_s: deadline_s,
                cost_per_s: 0.0,
                miss_probability: self.miss_probability,
                tolerance: 0.0,
            };
            let mut choice = outlook.flat_out(&duty);
            if !start.at_risk {
                let power_w = start.power_share * job.device.max_power_w;
                let upload_s = job.upload_s(power_w, start.bandwidth_hz, terms);
                let compute_s = job.device.compute_s(job.task.cycles, start.cpu_share);
                steady_j +=
                    job.device.compute_power_w(start.cpu_share) * compute_s + power_w * upload_s;
                steady_s = steady_s.max(job.start_s + compute_s + upload_s);
                choice.power_share = start.power_share;
            }
            soonest_s = soonest_s.max(outlook.fastest_compute_s.min(deadline_s));
            parts.push(Part { duty, choice, least_loss: choice.loss_probability });
        }

        // Arriving sooner is worth nothing when another update is lost, which the bound would miss.
        let arrives = |part: &Part| (1.0 - part.least_loss).max(f64::EPSILON);
        let all_arrive: f64 = parts.iter().map(arrives).product();
        let waiting_s = |pace_s: f64| deadline_s - all_arrive * (deadline_s - pace_s);
        let tolerance = TOLERANCE * terms.weights.cost(steady_j, waiting_s(steady_s));
        for part in &mut parts {
            part.duty.cost_per_s = latency * all_arrive / arrives(part);
            part.duty.tolerance = tolerance / outlooks.len() as f64;
        }
        let range = (soonest_s.min(steady_s).max(1e-6 * deadline_s), deadline_s);
        Search { range, guess: steady_s, step: PACE_STEP, tolerance }.least(|pace_s| {
            let waited_s = deadline_s - pace_s;
            let mut cost = latency * waiting_s(pace_s);
            for (part, outlook) in parts.iter_mut().zip(outlooks) {
                part.duty.pace_s = pace_s;
                part.choice = match part.at_risk() {
                    true => outlook.flat_out(&part.duty),
                    false => outlook.respond(&part.duty, &part.choice),
                };
                // `all_arrive` has already counted the wait for the losses that nothing can avoid.
                cost += part.choice.cost - part.duty.cost_per_s * part.least_loss * waited_s;
            }
            (cost, (cost, parts.clone()))
        })
    }

    /// A vehicle that trains more slowly uploads farther along its path, so its link is forecast
    /// again from there. If no choice keeps the promise there, it stays where it was forecast first.
    fn look_again<'a>(
        &self,
        selected: &'a Observation,
        mut outlook: Outlook<'a>,
        part: Part,
    ) -> (Outlook<'a>, Part) {
        let holds_s = FORECAST_HOLDS_M / self.forecaster.most_drift_mps(outlook.vehicle);
        outlook.slowest_compute_s = outlook.fastest_compute_s + holds_s;
        if part.choice.compute_s <= outlook.slowest_compute_s {
            return (outlook, part);
        }
        let mut later = Outlook::new(self, selected, outlook.vehicle, part.choice.compute_s);
        later.slowest_compute_s = part.choice.compute_s + holds_s;
        let choice = later.respond(&part.duty, &part.choice);
        if choice.cost.is_finite() {
            return (later, Part { choice, ..part });
        }
        let choice = outlook.respond(&part.duty, &part.choice);
        (outlook, Part { choice, ..part })
    }
}

impl Plugin for Robust {}

impl Scheduler for Robust {
    fn schedule(&mut self, selected: &Observation) -> Result<Vec<Allocation>, PluginError> {
        Ok(self.optimise(selected).iter().map(|(outlook, part)| part.allocation(outlook)).collect())
    }
}
