//! One vehicle's futures, and the choice that costs it least when the round has a given pace.

use std::f64::consts::LN_2;

use skyfed_core::{Candidate, Observation, RoundTerms, gain_for_rate};
use skyfed_world::channel::forecast::{FUTURES, Forecast, PerFuture, Spell, Timing, per_future};

use super::Robust;
use super::kernels::{self, sum, vectorised};
use super::search::Search;
use crate::allocation::Job;

/// Futures are in single precision, whose rounding must not make a punctual upload late.
const PUNCTUAL: f32 = 1.0 - 1e-5;
const LEAST_POWER_SHARE: f64 = 1e-12;
const POWER_STEP: f64 = 0.3;
const COMPUTE_STEP: f64 = 0.08;

/// What the rest of the round asks of one vehicle.
#[derive(Clone, Copy, Debug)]
pub(super) struct Duty {
    pub bandwidth_hz: f64,
    /// It pays for each second by which it arrives later than this.
    pub pace_s: f64,
    pub cost_per_s: f64,
    pub miss_probability: f64,
    /// The cost that is not worth searching for.
    pub tolerance: f64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    pub compute_s: f64,
    pub power_share: f64,
    /// From its mean arrival to the pace. It changes little from one search to the next.
    pub margin_s: f64,
    pub loss_probability: f64,
    /// Its energy, its lateness and its charge; infinite if it is lost too often.
    pub cost: f64,
}

/// An upload at one power and bandwidth.
struct Upload {
    power_share: f64,
    duration_s: PerFuture,
    /// The longest training after which it still arrives.
    slack_s: PerFuture,
}

pub(super) struct Outlook<'a> {
    pub vehicle: &'a Candidate,
    pub fastest_compute_s: f64,
    pub slowest_compute_s: f64,
    terms: &'a RoundTerms,
    forecast: Forecast,
    download_s: PerFuture,
    mean_download_s: f64,
}

impl<'a> Outlook<'a> {
    /// For an upload that starts after about `compute_s` of training.
    pub fn new(
        robust: &Robust,
        seen: &'a Observation,
        vehicle: &'a Candidate,
        compute_s: f64,
    ) -> Self {
        let (terms, Candidate { device, task, estimate, .. }) = (&seen.terms, vehicle);
        // The power that gives the download its own SINR against the uplink's noise.
        let broadcast_w =
            robust.broadcast_power_w * (terms.noise_w_per_hz / vehicle.downlink_noise_w_per_hz);
        let band_hz = terms.bandwidth_hz;
        let broadcast_bps = |gain| terms.rate_bps(band_hz, broadcast_w, gain);
        let model_bits = vehicle.download_s * broadcast_bps(estimate.gain);
        let typical = Job::new(*device, *task, estimate.mean_gain, 0.0);
        let timing = Timing {
            download_s: model_bits / broadcast_bps(estimate.mean_gain),
            compute_s,
            upload_s: typical.upload_s(device.max_power_w, seen.equal_bandwidth_hz(), terms),
        };
        let forecast = robust.forecaster.forecast(seen, vehicle, timing);
        let mut outlook = Self {
            vehicle,
            fastest_compute_s: device.compute_s(task.cycles, 1.0),
            slowest_compute_s: terms.deadline_s,
            terms,
            forecast,
            download_s: [0.0; FUTURES],
            mean_download_s: 0.0,
        };
        let download = std::slice::from_ref(&outlook.forecast.download);
        outlook.download_s = outlook.transfer(download, model_bits, broadcast_w, band_hz).0;
        outlook.mean_download_s = outlook.mean(&outlook.download_s);
        outlook
    }

    fn transfer(
        &self,
        spells: &[Spell],
        bits: f64,
        power_w: f64,
        hz: f64,
    ) -> (PerFuture, PerFuture) {
        let snr_per_gain = (power_w / (self.terms.noise_w_per_hz * hz)) as f32;
        let [nats, most_per_s] =
            [bits, self.terms.max_rate_bps].map(|bits| (bits * LN_2 / hz) as f32);
        vectorised(
            #[inline(always)]
            || kernels::transfer(spells, snr_per_gain, nats, most_per_s),
        )
    }

    fn mean(&self, values: &PerFuture) -> f64 {
        sum(|at| self.forecast.weight[at] * values[at])
    }

    /// The job with a steady gain that has this vehicle's mean rate flat out.
    pub fn steady_job(&self, hz: f64) -> Job {
        let Candidate { device, task, .. } = *self.vehicle;
        let (taken_s, left) =
            self.transfer(&self.forecast.upload, task.bits, device.max_power_w, hz);
        let rate_bps = (task.bits - self.mean(&left) * hz / LN_2).max(0.0) / self.mean(&taken_s);
        let gain = gain_for_rate(rate_bps, hz, device.max_power_w, self.terms.noise_w_per_hz);
        Job::new(device, task, gain, self.mean_download_s)
    }

    fn upload(&self, power_share: f64, hz: f64) -> Upload {
        let Candidate { device, task, .. } = *self.vehicle;
        let power_w = power_share * device.max_power_w;
        let (duration_s, _) = self.transfer(&self.forecast.upload, task.bits, power_w, hz);
        let limit_s = &self.forecast.limit_s;
        let slack_s =
            per_future(|at| PUNCTUAL * limit_s[at] - self.download_s[at] - duration_s[at]);
        Upload { power_share, duration_s, slack_s }
    }

    fn score(&self, upload: &Upload, compute_s: f64, duty: &Duty) -> Choice {
        let (Candidate { device, task, .. }, terms) = (self.vehicle, self.terms);
        let charge = terms.weights.loss_charge(device, task, terms.deadline_s);
        let lost = (charge + duty.cost_per_s * (terms.deadline_s - duty.pace_s)) as f32;
        let sending = (terms.weights.energy * upload.power_share * device.max_power_w) as f32;
        let (training_s, allowed_s) = (compute_s as f32, (duty.pace_s - compute_s) as f32);
        let (weight, per_s) = (self.forecast.weight, duty.cost_per_s as f32);
        let (download_s, Upload { duration_s, slack_s, .. }) = (&self.download_s, upload);
        let (cost, loss_probability) = vectorised(
            #[inline(always)]
            move || {
                let cost = sum(
                    #[inline(always)]
                    move |at| {
                        let late_s = (download_s[at] + duration_s[at] - allowed_s).max(0.0);
                        let on_air_s =
                            (duration_s[at] + (slack_s[at] - training_s).min(0.0)).max(0.0);
                        let penalty = if training_s <= slack_s[at] { per_s * late_s } else { lost };
                        weight[at] * (sending * on_air_s + penalty)
                    },
                );
                (cost, sum(move |at| weight[at] * f32::from(training_s > slack_s[at])))
            },
        );
        let training_j = device.compute_energy_j(task.cycles, self.fastest_compute_s / compute_s);
        Choice {
            compute_s,
            power_share: upload.power_share,
            margin_s: 0.0,
            loss_probability: loss_probability.min(1.0),
            cost: cost + terms.weights.energy * training_j,
        }
    }

    /// Its cost is finite however often it is lost.
    pub fn flat_out(&self, duty: &Duty) -> Choice {
        self.score(&self.upload(1.0, duty.bandwidth_hz), self.fastest_compute_s, duty)
    }

    /// The cheapest choice that keeps the promise, searched for from one that is like it.
    pub fn respond(&self, duty: &Duty, like: &Choice) -> Choice {
        let (range, guess) = ((LEAST_POWER_SHARE, 1.0), like.power_share);
        let mut like = *like;
        Search { range, guess, step: POWER_STEP, tolerance: duty.tolerance }.least(|power_share| {
            let choice = self.train_for(&self.upload(power_share, duty.bandwidth_hz), duty, &like);
            if choice.cost.is_finite() && choice.compute_s > self.fastest_compute_s {
                like = choice;
            }
            (choice.cost, choice)
        })
    }

    fn train_for(&self, upload: &Upload, duty: &Duty, like: &Choice) -> Choice {
        let spare_s = duty.pace_s - self.mean_download_s - self.mean(&upload.duration_s);
        // The luckiest future leaves about the most time; beyond that, training only loses more.
        let hopeless_s = upload.slack_s[FUTURES - 16..].iter().copied().fold(0.0, f32::max);
        let search = Search {
            range: (self.fastest_compute_s, self.slowest_compute_s.min(hopeless_s.into())),
            guess: spare_s - like.margin_s,
            step: COMPUTE_STEP,
            tolerance: 0.5 * duty.tolerance,
        };
        let mut choice = search.least(|compute_s| {
            let choice = self.score(upload, compute_s, duty);
            (choice.cost, choice)
        });
        if choice.loss_probability > duty.miss_probability {
            let compute_s =
                self.longest_promised_s(upload, choice.compute_s, duty.miss_probability);
            choice = self.score(upload, compute_s.max(self.fastest_compute_s), duty);
        }
        if choice.loss_probability > duty.miss_probability {
            choice.cost = f64::INFINITY;
        }
        Choice { margin_s: spare_s - choice.compute_s, ..choice }
    }

    /// The longest training with which the upload is lost seldom enough, given one that is too long.
    ///
    /// A future's probability is spread over the gap before it. Stopping just short of each future
    /// would be fitting them, and would on average lose more than was promised.
    fn longest_promised_s(&self, upload: &Upload, too_long_s: f64, miss_probability: f64) -> f64 {
        let futures = upload.slack_s.iter().copied().zip(self.forecast.weight.iter().copied());
        let mut lost: Vec<(f32, f32)> =
            futures.filter(|&(slack_s, _)| slack_s < too_long_s as f32).collect();
        lost.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let (mut allowed, mut last_s) = (miss_probability as f32, None);
        for (slack_s, weight) in lost {
            let from_s = last_s.unwrap_or(slack_s);
            if weight >= allowed {
                return (from_s + (slack_s - from_s) * (allowed / weight)).min(slack_s).into();
            }
            (allowed, last_s) = (allowed - weight, Some(slack_s));
        }
        last_s.unwrap_or(0.0).into()
    }
}
