//! The energy that a slower upload saves.
//!
//! Sending `S` nats in `t` seconds over `w` hertz takes the efficiency `x = S / (w t)` and, by
//! Eq. 6, the power `(N0 / g) w (eˣ - 1)`.

use std::f64::consts::LN_2;

use skyfed_core::RoundTerms;

use super::Job;
use crate::root::{Elastic, falls_to_one};

/// Wider than any efficiency that a link can have, and narrow enough for `eˣ` to stay finite.
const EFFICIENCIES: (f64, f64) = (1e-40, 600.0);

pub(super) trait Uplink {
    fn fastest_s(&self) -> f64;

    fn slowest_s(&self) -> f64;

    /// The joules saved by one more second, for an upload of this length.
    fn saving_w(&self, upload_s: f64) -> Elastic;
}

/// `φ(x) = eˣ (x - 1) + 1`, which is minus the slope of `t (eˣ - 1)` in `t`.
struct Phi {
    value: f64,
    elasticity: f64,
    exp_m1: f64,
}

impl Phi {
    fn at(x: f64) -> Self {
        let exp_m1 = x.exp_m1();
        // The closed form cancels near zero.
        let series = x * x * (1.0 / 2.0 + x * (1.0 / 3.0 + x * (1.0 / 8.0 + x / 30.0)));
        let value = if x < 1e-3 { series } else { exp_m1 * (x - 1.0) + x };
        Self { value, elasticity: x * x * (exp_m1 + 1.0) / value, exp_m1 }
    }
}

/// A link whose bandwidth is settled.
pub(super) struct FixedBand {
    pub bandwidth_hz: f64,
    nats_per_hz: f64,
    /// The transmit power that gives an SNR of 1.
    unit_power_w: f64,
    fastest_s: f64,
    slowest_s: f64,
}

impl FixedBand {
    pub fn new(job: &Job, bandwidth_hz: f64, terms: &RoundTerms) -> Self {
        Self {
            bandwidth_hz,
            nats_per_hz: job.task.bits * LN_2 / bandwidth_hz,
            unit_power_w: terms.noise_w_per_hz * bandwidth_hz / job.gain,
            fastest_s: job.upload_s(job.device.max_power_w, bandwidth_hz, terms),
            slowest_s: job.upload_s(job.min_power_w, bandwidth_hz, terms),
        }
    }

    pub fn power_w(&self, upload_s: f64) -> f64 {
        self.unit_power_w * (self.nats_per_hz / upload_s).exp_m1()
    }
}

impl Uplink for FixedBand {
    fn fastest_s(&self) -> f64 {
        self.fastest_s
    }

    fn slowest_s(&self) -> f64 {
        self.slowest_s
    }

    fn saving_w(&self, upload_s: f64) -> Elastic {
        let phi = Phi::at(self.nats_per_hz / upload_s);
        Elastic { value: self.unit_power_w * phi.value, elasticity: -phi.elasticity }
    }
}

/// A link that buys the bandwidth that suits it at a given price.
pub(super) struct PricedBand {
    pub j_per_hz: f64,
    nats: f64,
    /// `N0 / g`.
    unit_power_w_per_hz: f64,
    max_power_w: f64,
    fastest_s: f64,
}

impl PricedBand {
    pub fn new(job: &Job, terms: &RoundTerms) -> Self {
        Self {
            j_per_hz: 0.0,
            nats: job.task.bits * LN_2,
            unit_power_w_per_hz: terms.noise_w_per_hz / job.gain,
            max_power_w: job.device.max_power_w,
            fastest_s: job.upload_s(job.device.max_power_w, terms.bandwidth_hz, terms),
        }
    }

    pub fn bandwidth_hz(&self, upload_s: f64) -> f64 {
        self.nats / (self.efficiency(upload_s).0 * upload_s)
    }

    pub fn least_bandwidth_hz(&self, upload_s: f64) -> f64 {
        self.nats / (self.full_power_efficiency(upload_s) * upload_s)
    }

    /// The bound that the power limit puts on `(eˣ - 1) / x`.
    fn headroom(&self, upload_s: f64) -> f64 {
        self.max_power_w * upload_s / (self.unit_power_w_per_hz * self.nats)
    }

    fn full_power_efficiency(&self, upload_s: f64) -> f64 {
        let headroom = self.headroom(upload_s);
        falls_to_one(EFFICIENCIES, 1.4 * headroom.ln(), |x| {
            let phi = Phi::at(x);
            Elastic { value: headroom * x / phi.exp_m1, elasticity: -phi.value / phi.exp_m1 }
        })
    }

    /// The best efficiency, and whether the power limit holds it down. Without that limit, a hertz
    /// saves its price where `φ(x) = price / (t N0 / g)`.
    fn efficiency(&self, upload_s: f64) -> (f64, bool) {
        let target = self.j_per_hz / (self.unit_power_w_per_hz * upload_s);
        let free = falls_to_one(EFFICIENCIES, 1.3 * (1.1 * target.sqrt()).ln_1p(), |x| {
            let phi = Phi::at(x);
            Elastic { value: target / phi.value, elasticity: -phi.elasticity }
        });
        if free.exp_m1() <= free * self.headroom(upload_s) {
            (free, false)
        } else {
            (self.full_power_efficiency(upload_s), true)
        }
    }
}

impl Uplink for PricedBand {
    fn fastest_s(&self) -> f64 {
        self.fastest_s
    }

    fn slowest_s(&self) -> f64 {
        f64::INFINITY
    }

    fn saving_w(&self, upload_s: f64) -> Elastic {
        let (x, at_full_power) = self.efficiency(upload_s);
        let phi = Phi::at(x);
        let scale_w = self.j_per_hz * self.nats / (upload_s * upload_s);
        if !at_full_power {
            return Elastic { value: scale_w / x, elasticity: 1.0 / phi.elasticity - 2.0 };
        }
        // A longer upload at full power saves on bandwidth, and spends that power for longer.
        let gross_w = scale_w * (phi.exp_m1 + 1.0) / phi.value;
        let gross_elasticity = (x - phi.elasticity) * phi.exp_m1 / phi.value - 2.0;
        let value = (gross_w - self.max_power_w).max(f64::MIN_POSITIVE);
        Elastic { value, elasticity: gross_elasticity * gross_w / value }
    }
}
