//! The formulas that the world and the UAV's planners share. Equations are the VECN paper's.

use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};

/// Eq. 5 and 6. `gain` is received over transmitted power.
#[inline]
pub fn shannon_rate_bps(bandwidth_hz: f64, power_w: f64, gain: f64, noise_w_per_hz: f64) -> f64 {
    bandwidth_hz * (power_w * gain / (noise_w_per_hz * bandwidth_hz)).ln_1p() / LN_2
}

/// The constant gain at which [`shannon_rate_bps`] gives `rate_bps`.
pub fn gain_for_rate(rate_bps: f64, bandwidth_hz: f64, power_w: f64, noise_w_per_hz: f64) -> f64 {
    (rate_bps * LN_2 / bandwidth_hz).exp_m1() * noise_w_per_hz * bandwidth_hz / power_w
}

/// A vehicle's processor and radio.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub max_cpu_hz: f64,
    pub max_power_w: f64,
    /// Effective switched capacitance κ: the processor draws `κ f³` watts (Eq. 12).
    pub capacitance: f64,
    /// What it draws besides, for the whole of a round in which it takes part.
    pub idle_power_w: f64,
    /// Once it has spent this much, it takes no further part.
    pub energy_budget_j: Option<f64>,
}

impl Device {
    /// The VECN paper's: it draws nothing while idle, and has no budget.
    pub const fn new(max_cpu_hz: f64, max_power_w: f64, capacitance: f64) -> Self {
        Self { max_cpu_hz, max_power_w, capacitance, idle_power_w: 0.0, energy_budget_j: None }
    }

    /// Eq. 9 and 10.
    pub fn compute_s(&self, cycles: f64, cpu_share: f64) -> f64 {
        cycles / (cpu_share * self.max_cpu_hz)
    }

    /// Eq. 12.
    pub fn compute_power_w(&self, cpu_share: f64) -> f64 {
        self.capacitance * (cpu_share * self.max_cpu_hz).powi(3)
    }

    /// Eq. 13.
    pub fn compute_energy_j(&self, cycles: f64, cpu_share: f64) -> f64 {
        self.capacitance * (cpu_share * self.max_cpu_hz).powi(2) * cycles
    }
}

/// One vehicle's work in one round (Eq. 7 and 8).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub cycles: f64,
    pub bits: f64,
}

/// λE and λt of Eq. 21.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CostWeights {
    pub energy: f64,
    pub latency: f64,
}

impl CostWeights {
    pub fn cost(&self, energy_j: f64, latency_s: f64) -> f64 {
        self.energy * energy_j + self.latency * latency_s
    }

    /// What an update that never arrives adds to a round's cost. It is at least what delivering it
    /// could have cost, so that no scheduler wins by shedding work.
    pub fn loss_charge(&self, device: &Device, task: &Task, deadline_s: f64) -> f64 {
        let most_j = device.compute_energy_j(task.cycles, 1.0)
            + (device.max_power_w + device.idle_power_w) * deadline_s;
        self.cost(most_j, deadline_s)
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;
    use crate::{Db, Dbm};

    #[test]
    fn a_megabyte_at_37_db_takes_651_ms() {
        let (power_w, noise) = (Dbm(23.0).watts(), Dbm(-174.0).watts());
        let gain = Db(-100.0).ratio();
        assert_abs_diff_eq!(Db::from_ratio(power_w * gain / (noise * 1e6)).0, 37.0, epsilon = 1e-9);
        let rate_bps = shannon_rate_bps(1e6, power_w, gain, noise);
        assert_abs_diff_eq!(rate_bps / 1e6, 12.29, epsilon = 0.005);
        assert_abs_diff_eq!(8e6 / rate_bps, 0.651, epsilon = 0.0005);
        assert_abs_diff_eq!(gain_for_rate(rate_bps, 1e6, power_w, noise), gain, epsilon = 1e-20);
    }

    #[test]
    fn half_the_clock_takes_twice_the_time_and_a_quarter_of_the_energy() {
        let device = Device::new(5e8, 0.1, 1e-27);
        assert_abs_diff_eq!(device.compute_s(15e9, 1.0), 30.0, epsilon = 1e-12);
        assert_abs_diff_eq!(device.compute_energy_j(15e9, 1.0), 3.75, epsilon = 1e-12);
        assert_abs_diff_eq!(device.compute_s(15e9, 0.5), 60.0, epsilon = 1e-12);
        assert_abs_diff_eq!(device.compute_energy_j(15e9, 0.5), 0.9375, epsilon = 1e-12);
        assert_abs_diff_eq!(device.compute_power_w(0.5) * 60.0, 0.9375, epsilon = 1e-12);
    }
}
