//! What a selector that learns sees of a vehicle.

use serde::{Deserialize, Serialize};
use skyfed_core::{Candidate, Observation};

pub const FEATURES: usize = 10;

/// Values from -1 to 1. The first is the mean worth.
pub type Profile = [f32; FEATURES];

/// A spectral efficiency, in bit/s/Hz, that counts as middling.
const MIDDLING_EFFICIENCY: f64 = 6.0;

/// What a vehicle's updates have been worth.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Record {
    total: f64,
    count: u32,
}

impl Record {
    pub fn add(&mut self, worth: f64) {
        self.total += worth;
        self.count += 1;
    }

    /// `Q_t(a)` of Eq. 20. It starts at its greatest, so that a newcomer is tried.
    fn mean(self) -> f64 {
        if self.count == 0 { 1.0 } else { self.total / f64::from(self.count) }
    }
}

/// Times are flat out, on the mean gain and one of `count` equal shares of the band.
pub fn profile(
    in_range: &Observation,
    vehicle: &Candidate,
    record: Record,
    count: usize,
) -> Profile {
    let Candidate { device, task, estimate, history, .. } = vehicle;
    let (terms, hz) = (&in_range.terms, in_range.terms.bandwidth_hz / count as f64);
    let rate_bps = terms.rate_bps(hz, device.max_power_w, estimate.mean_gain);
    let against = |value: f64, middling: f64| (1.0 + middling / value).recip();
    [
        record.mean(),
        f64::from(record.count + 1).sqrt().recip(),
        (f64::from(history.delivered) + 1.0) / (f64::from(history.selected) + 1.0),
        history.reputation.unwrap_or(0.5),
        against(rate_bps / hz, MIDDLING_EFFICIENCY),
        f64::from(estimate.line_of_sight),
        against(device.compute_s(task.cycles, 1.0), terms.deadline_s),
        against(vehicle.download_s + task.bits / rate_bps, terms.deadline_s),
        against(in_range.uav.dwell_s(vehicle.position, vehicle.velocity), terms.deadline_s),
        vehicle.battery,
    ]
    // An endless stay against no deadline has no ratio.
    .map(|share| if share.is_nan() { 0.0 } else { (2.0 * share - 1.0) as f32 })
}
