//! What a learned scheduler sees of each selected vehicle (the VECN paper's Eq. 22).

use skyfed_core::{Candidate, Observation};

use crate::allocation::Job;

/// An input in physical units. The network sees the logarithm of the value plus the offset.
#[derive(Clone, Copy, Debug)]
pub struct Feature {
    pub name: &'static str,
    pub offset: f32,
}

const fn feature(name: &'static str, offset: f32) -> Feature {
    Feature { name, offset }
}

pub const FEATURES: [Feature; 17] = [
    feature("flat_out_finish_s", 1e-6),
    feature("flat_out_compute_s", 1e-6),
    feature("flat_out_upload_s", 1e-6),
    feature("flat_out_compute_j", 1e-6),
    feature("mean_snr", 1e-3),
    feature("estimated_snr", 1e-3),
    feature("line_of_sight", 1.0),
    feature("dwell_share_of_deadline", 1e-2),
    feature("max_cpu_hz", 0.0),
    feature("max_power_w", 0.0),
    feature("battery", 1.0),
    feature("last_compute_s", 1.0),
    feature("last_upload_s", 1.0),
    feature("last_compute_j", 1.0),
    feature("last_upload_j", 1.0),
    feature("loss", 1.0),
    feature("selected", 0.0),
];

/// The first so many features are also pooled over the selected vehicles.
pub const POOLED: usize = 4;

/// A diverged model's loss would otherwise make every action NaN.
const MOST_LOSS: f64 = 10.0;
const MOST_DEADLINES: f64 = 10.0;

/// The values of [`FEATURES`]. Flat-out times assume an equal share of the band and the mean gain.
pub fn features(selected: &Observation, vehicle: &Candidate) -> [f32; FEATURES.len()] {
    let Candidate { device, task, estimate, history, .. } = vehicle;
    let (terms, hz) = (&selected.terms, selected.equal_bandwidth_hz());
    let capped = |time_s: f64| time_s.min(MOST_DEADLINES * terms.deadline_s);
    let job = Job { gain: estimate.mean_gain, ..Job::estimated(vehicle) };
    let compute_s = device.compute_s(task.cycles, 1.0);
    let upload_s = job.upload_s(device.max_power_w, hz, terms);
    let snr_per_gain = device.max_power_w / (terms.noise_w_per_hz * hz);
    let dwell_s = selected.uav.dwell_s(vehicle.position, vehicle.velocity);
    [
        capped(job.start_s + compute_s + upload_s),
        capped(compute_s),
        capped(upload_s),
        device.compute_energy_j(task.cycles, 1.0),
        snr_per_gain * estimate.mean_gain,
        snr_per_gain * estimate.gain,
        f64::from(estimate.line_of_sight),
        (dwell_s / terms.deadline_s).min(1.0),
        device.max_cpu_hz,
        device.max_power_w,
        vehicle.battery,
        history.last.compute_s,
        history.last.upload_s,
        history.last.compute_j,
        history.last.upload_j,
        selected.loss.min(MOST_LOSS),
        selected.vehicles.len() as f64,
    ]
    .map(|value| value as f32)
}
