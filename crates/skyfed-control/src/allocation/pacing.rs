//! How long a round should last, and how each vehicle should divide that time.

use skyfed_core::RoundTerms;

use super::uplink::Uplink;
use super::{Job, idle_power_w};
use crate::root::{Elastic, falls_to_one};

/// Compute energy is `κ C³ / t²`, so the saving of one more second falls as `t⁻³`.
const COMPUTE_ELASTICITY: f64 = -3.0;

/// Stands in for an infinite price of time when energy is free, in multiples of what the vehicles
/// draw flat out. The latency is then within about its inverse of the least possible.
const DEAREST_SECOND: f64 = 1e8;

const BALANCED: f64 = 1e-8;

pub(super) struct Paced<Link> {
    pub link: Link,
    pub compute_s: f64,
    pub upload_s: f64,
    start_s: f64,
    fastest_compute_s: f64,
    slowest_compute_s: f64,
    full_compute_power_w: f64,
}

impl<Link: Uplink> Paced<Link> {
    fn new(job: &Job, link: Link) -> Self {
        let fastest_compute_s = job.device.compute_s(job.task.cycles, 1.0);
        Self {
            compute_s: fastest_compute_s,
            upload_s: link.fastest_s(),
            link,
            start_s: job.start_s,
            fastest_compute_s,
            slowest_compute_s: job.task.cycles / job.min_cpu_hz,
            full_compute_power_w: job.device.compute_power_w(1.0),
        }
    }

    fn soonest_s(&self) -> f64 {
        self.start_s + self.fastest_compute_s + self.link.fastest_s()
    }

    /// Spends the least energy that finishes by `end_s`. Returns the joules that one more second
    /// would save, with their elasticity in `end_s`.
    fn finish_by(&mut self, end_s: f64) -> Elastic {
        let (fastest_upload_s, slowest_upload_s) = (self.link.fastest_s(), self.link.slowest_s());
        let slack_s = (end_s - self.soonest_s()).max(0.0);
        let budget_s = self.fastest_compute_s + fastest_upload_s + slack_s;
        if budget_s >= self.slowest_compute_s + slowest_upload_s {
            (self.compute_s, self.upload_s) = (self.slowest_compute_s, slowest_upload_s);
            return Elastic { value: 0.0, elasticity: 0.0 };
        }

        // The unknown is upload time over compute time. At each end of its range, one of the two
        // is pinned at a limit, and any extra time goes to the other.
        let longest_compute_s = self.fastest_compute_s + slack_s;
        let longest_upload_s = fastest_upload_s + slack_s;
        let cpu_floor_binds = longest_compute_s > self.slowest_compute_s;
        let power_floor_binds = longest_upload_s > slowest_upload_s;
        let least = fastest_upload_s.max(budget_s - self.slowest_compute_s)
            / longest_compute_s.min(self.slowest_compute_s);
        let most = longest_upload_s.min(slowest_upload_s)
            / self.fastest_compute_s.max(budget_s - slowest_upload_s);

        let (mut computing_w, mut sending) = (0.0, Elastic { value: 0.0, elasticity: 0.0 });
        falls_to_one((least, most), self.upload_s / self.compute_s, |ratio| {
            self.compute_s = budget_s / (1.0 + ratio);
            self.upload_s = ratio * self.compute_s;
            let cpu_share = self.fastest_compute_s / self.compute_s;
            computing_w = 2.0 * self.full_compute_power_w * cpu_share.powi(3);
            sending = self.link.saving_w(self.upload_s);
            let elasticity = (sending.elasticity + COMPUTE_ELASTICITY * ratio) / (1.0 + ratio);
            Elastic { value: sending.value / computing_w, elasticity }
        });

        // The savings agree unless the ratio ended at a limit.
        let imbalance = sending.value / computing_w - 1.0;
        let (sends_slower, computes_slower) = if imbalance > BALANCED {
            (!power_floor_binds, power_floor_binds)
        } else if imbalance < -BALANCED {
            (cpu_floor_binds, !cpu_floor_binds)
        } else {
            (true, true)
        };
        let stretch_s = f64::from(sends_slower) * self.upload_s / sending.elasticity
            + f64::from(computes_slower) * self.compute_s / COMPUTE_ELASTICITY;
        let value = if computes_slower { computing_w } else { sending.value };
        Elastic { value, elasticity: end_s / stretch_s }
    }
}

pub(super) struct Pacing<Link> {
    pub vehicles: Vec<Paced<Link>>,
    /// `λt / λE` and the idle power: the joules that a second of latency is worth.
    second_j: f64,
    lengths_s: (f64, f64),
    length_s: f64,
}

impl<Link: Uplink> Pacing<Link> {
    pub fn new(terms: &RoundTerms, jobs: &[Job], links: impl Iterator<Item = Link>) -> Self {
        let vehicles: Vec<_> = jobs.iter().zip(links).map(|(job, l)| Paced::new(job, l)).collect();
        let flat_out_w: f64 =
            jobs.iter().map(|job| job.device.compute_power_w(1.0) + job.device.max_power_w).sum();
        let soonest_s = vehicles.iter().map(Paced::soonest_s).fold(0.0, f64::max);
        Self {
            vehicles,
            second_j: (terms.weights.latency / terms.weights.energy + idle_power_w(jobs))
                .min(DEAREST_SECOND * flat_out_w),
            lengths_s: (soonest_s, terms.deadline_s),
            length_s: soonest_s,
        }
    }

    /// Finds the best length of the round, starting from the last answer.
    pub fn optimise(&mut self) {
        self.length_s = falls_to_one(self.lengths_s, self.length_s, |length_s| {
            let (mut saving_w, mut slope_w) = (0.0, 0.0);
            for vehicle in &mut self.vehicles {
                let saving = vehicle.finish_by(length_s);
                saving_w += saving.value;
                slope_w += saving.value * saving.elasticity;
            }
            Elastic { value: saving_w / self.second_j, elasticity: slope_w / saving_w }
        });
    }
}
