//! The exact solution of the VECN paper's Eq. 21 for known gains.
//!
//! The cost is convex in each vehicle's compute time, upload time and bandwidth, and in the round's
//! length. So at the optimum a second has one price: each vehicle divides its time so that a second
//! more saves as much energy in computing as in sending, and the round lasts until those savings
//! sum to `λt / λE`. With joint bandwidth a hertz has a price too, at which the band is just used up.

mod pacing;
mod problem;
mod uplink;

use serde::Serialize;
use skyfed_core::{Allocation, BandwidthSplit, Candidate, Device, RoundTerms, Task};

use self::pacing::Pacing;
pub use self::problem::{Problem, ProblemVehicle};
use self::uplink::{FixedBand, PricedBand};
use crate::root::{Elastic, falls_to_one};

/// One vehicle's part of a problem. Cycles, bits and the device's figures are positive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Job {
    pub device: Device,
    pub task: Task,
    pub gain: f64,
    /// When it has the model and can start.
    pub start_s: f64,
    pub min_cpu_hz: f64,
    /// Must be zero with joint bandwidth, where a floor would make the problem non-convex.
    pub min_power_w: f64,
}

impl Job {
    pub fn new(device: Device, task: Task, gain: f64, start_s: f64) -> Self {
        Self { device, task, gain, start_s, min_cpu_hz: 0.0, min_power_w: 0.0 }
    }

    /// The job as it would be if the UAV's estimate were true.
    pub fn estimated(vehicle: &Candidate) -> Self {
        Self::new(vehicle.device, vehicle.task, vehicle.estimate.gain, vehicle.download_s)
    }

    /// Eq. 11.
    pub fn upload_s(&self, power_w: f64, bandwidth_hz: f64, terms: &RoundTerms) -> f64 {
        self.task.bits / terms.rate_bps(bandwidth_hz, power_w, self.gain)
    }

    /// When its update arrives if it runs flat out.
    pub fn soonest_s(&self, bandwidth_hz: f64, terms: &RoundTerms) -> f64 {
        self.soonest_computed_s() + self.upload_s(self.device.max_power_w, bandwidth_hz, terms)
    }

    fn soonest_computed_s(&self) -> f64 {
        self.start_s + self.device.compute_s(self.task.cycles, 1.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Assignment {
    pub cpu_share: f64,
    pub power_share: f64,
    pub bandwidth_hz: f64,
    pub compute_s: f64,
    pub upload_s: f64,
    pub energy_j: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Solution {
    pub cost: f64,
    pub energy_j: f64,
    pub latency_s: f64,
    pub vehicles: Vec<Assignment>,
}

/// No allocation meets the deadline. `vehicle` indexes the jobs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Infeasible {
    TooSlow { vehicle: usize, needs_s: f64 },
    BandTooNarrow { vehicle: usize, needs_hz: f64 },
}

/// The least `λE·energy + λt·latency` with which every job meets the deadline.
pub fn solve(terms: &RoundTerms, jobs: &[Job]) -> Result<Solution, Infeasible> {
    let widest_hz = widest_share_hz(terms, jobs.len());
    for (vehicle, job) in jobs.iter().enumerate() {
        let needs_s = job.soonest_s(widest_hz, terms);
        if needs_s > terms.deadline_s {
            return Err(Infeasible::TooSlow { vehicle, needs_s });
        }
    }
    let bandwidths_hz = match terms.bandwidth_split {
        BandwidthSplit::Joint if jobs.len() > 1 => share_band(terms, jobs)?,
        _ => vec![widest_hz; jobs.len()],
    };
    let links = jobs.iter().zip(bandwidths_hz).map(|(job, hz)| FixedBand::new(job, hz, terms));
    Ok(solve_on(terms, jobs, links))
}

/// The optimum for bandwidths that are settled, and with which every job can meet the deadline.
fn solve_on(terms: &RoundTerms, jobs: &[Job], links: impl Iterator<Item = FixedBand>) -> Solution {
    let mut pacing = Pacing::new(terms, jobs, links);
    pacing.optimise();

    let mut solution = Solution { cost: 0.0, energy_j: 0.0, latency_s: 0.0, vehicles: Vec::new() };
    for (job, vehicle) in jobs.iter().zip(&pacing.vehicles) {
        let (compute_s, upload_s) = (vehicle.compute_s, vehicle.upload_s);
        let cpu_share = (job.device.compute_s(job.task.cycles, 1.0) / compute_s).min(1.0);
        let power_w = vehicle.link.power_w(upload_s).clamp(job.min_power_w, job.device.max_power_w);
        let energy_j = job.device.compute_energy_j(job.task.cycles, cpu_share) + power_w * upload_s;
        solution.energy_j += energy_j;
        solution.latency_s = solution.latency_s.max(job.start_s + compute_s + upload_s);
        solution.vehicles.push(Assignment {
            cpu_share,
            power_share: power_w / job.device.max_power_w,
            bandwidth_hz: vehicle.link.bandwidth_hz,
            compute_s,
            upload_s,
            energy_j,
        });
    }
    for (job, assignment) in jobs.iter().zip(&mut solution.vehicles) {
        assignment.energy_j += job.device.idle_power_w * solution.latency_s;
    }
    solution.energy_j += idle_power_w(jobs) * solution.latency_s;
    solution.cost = terms.weights.cost(solution.energy_j, solution.latency_s);
    solution
}

/// What each second of the round costs these vehicles, whatever they do in it.
pub(crate) fn idle_power_w(jobs: &[Job]) -> f64 {
    jobs.iter().map(|job| job.device.idle_power_w).sum()
}

/// The most bandwidth that one of so many vehicles may get.
pub fn widest_share_hz(terms: &RoundTerms, vehicles: usize) -> f64 {
    match terms.bandwidth_split {
        BandwidthSplit::Equal => terms.bandwidth_hz / vehicles as f64,
        BandwidthSplit::Joint => terms.bandwidth_hz,
    }
}

/// The optimal bandwidths, for jobs that could each make the deadline with the whole band.
fn share_band(terms: &RoundTerms, jobs: &[Job]) -> Result<Vec<f64>, Infeasible> {
    let links = || jobs.iter().map(|job| PricedBand::new(job, terms));
    let least_hz: Vec<f64> = (jobs.iter().zip(links()))
        .map(|(job, link)| link.least_bandwidth_hz(terms.deadline_s - job.soonest_computed_s()))
        .collect();
    let needs_hz: f64 = least_hz.iter().sum();
    if needs_hz > terms.bandwidth_hz {
        let neediest = (0..jobs.len()).max_by(|&a, &b| least_hz[a].total_cmp(&least_hz[b]));
        return Err(Infeasible::BandTooNarrow { vehicle: neediest.unwrap_or(0), needs_hz });
    }

    let mut pacing = Pacing::new(terms, jobs, links());
    let flat_out_j: f64 = (jobs.iter().zip(&pacing.vehicles))
        .map(|(job, vehicle)| job.device.max_power_w * vehicle.upload_s)
        .sum();
    let guess = flat_out_j / terms.bandwidth_hz;
    let mut bandwidths_hz = Vec::new();
    let mut last: Option<(f64, f64)> = None;
    falls_to_one((guess * 1e-30, guess * 1e30), guess, |j_per_hz| {
        pacing.vehicles.iter_mut().for_each(|vehicle| vehicle.link.j_per_hz = j_per_hz);
        pacing.optimise();
        bandwidths_hz = pacing.vehicles.iter().map(|v| v.link.bandwidth_hz(v.upload_s)).collect();
        let value = bandwidths_hz.iter().sum::<f64>() / terms.bandwidth_hz;
        let secant = |(price, used): (f64, f64)| (value / used).ln() / (j_per_hz / price).ln();
        Elastic { value, elasticity: last.replace((j_per_hz, value)).map_or(-0.5, secant) }
    });

    // Rounding is taken from the spare bandwidth alone, so that the deadline stays within reach.
    let spare_hz = bandwidths_hz.iter().zip(&least_hz).map(|(hz, least)| (hz - least).max(0.0));
    let spare_hz: Vec<f64> = spare_hz.map(|hz| hz + f64::EPSILON * terms.bandwidth_hz).collect();
    let scale = (terms.bandwidth_hz - needs_hz) / spare_hz.iter().sum::<f64>();
    Ok(least_hz.iter().zip(spare_hz).map(|(least, spare)| least + scale * spare).collect())
}

/// An allocation for every job, and what it costs if the gains hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub allocations: Vec<Allocation>,
    pub cost: f64,
}

/// Like [`solve`], but stands down the jobs that cannot make the deadline, and charges for them.
pub fn best_effort(terms: &RoundTerms, jobs: &[Job]) -> Plan {
    let widest_hz = widest_share_hz(terms, jobs.len());
    let in_time = |&index: &usize| jobs[index].soonest_s(widest_hz, terms) <= terms.deadline_s;
    let mut served: Vec<usize> = (0..jobs.len()).filter(in_time).collect();
    let solution = loop {
        // Under an equal split nobody inherits the share of a vehicle that stands down.
        let bandwidth_hz = (widest_hz * served.len() as f64).min(terms.bandwidth_hz);
        let rest: Vec<Job> = served.iter().map(|&index| jobs[index]).collect();
        match solve(&RoundTerms { bandwidth_hz, ..*terms }, &rest) {
            Ok(solution) => break solution,
            Err(
                Infeasible::TooSlow { vehicle, .. } | Infeasible::BandTooNarrow { vehicle, .. },
            ) => {
                served.remove(vehicle);
            }
        }
    };

    let stood_down =
        Allocation { cpu_share: 0.0, power_share: 0.0, at_risk: true, ..Allocation::flat_out(0.0) };
    let mut allocations = vec![stood_down; jobs.len()];
    for (index, assignment) in served.into_iter().zip(solution.vehicles) {
        let Assignment { cpu_share, power_share, bandwidth_hz, .. } = assignment;
        allocations[index] =
            Allocation { cpu_share, power_share, ..Allocation::flat_out(bandwidth_hz) };
    }
    Plan { cost: solution.cost + loss_charges(terms, jobs, &allocations), allocations }
}

fn loss_charges(terms: &RoundTerms, jobs: &[Job], allocations: &[Allocation]) -> f64 {
    (jobs.iter().zip(allocations))
        .filter(|(_, allocation)| allocation.at_risk)
        .map(|(job, _)| terms.weights.loss_charge(&job.device, &job.task, terms.deadline_s))
        .sum()
}

/// The cost of [`best_effort`] for several stations whose rounds end together, with the same weights
/// and deadline. It is exact for an equal split; a joint split stays as each would choose it alone.
pub fn least_cost_together(stations: &[(RoundTerms, Vec<Job>)]) -> f64 {
    let shared = match stations {
        [] => return 0.0,
        [(terms, jobs)] => return best_effort(terms, jobs).cost,
        [(terms, _), ..] => terms,
    };
    let (mut served, mut links, mut charges) = (Vec::new(), Vec::new(), 0.0);
    for (terms, jobs) in stations {
        let allocations = best_effort(terms, jobs).allocations;
        charges += loss_charges(terms, jobs, &allocations);
        for (job, allocation) in jobs.iter().zip(allocations).filter(|(_, own)| !own.at_risk) {
            served.push(*job);
            links.push(FixedBand::new(job, allocation.bandwidth_hz, terms));
        }
    }
    solve_on(shared, &served, links.into_iter()).cost + charges
}
