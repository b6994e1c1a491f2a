//! The UAV's settings and the power that keeps it aloft.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::Dbm;

/// The UAV that selects vehicles and aggregates their updates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UavSettings {
    /// Its height above the vehicles.
    #[schemars(range(min = 1, max = 20_000))]
    pub altitude_m: f64,
    /// It covers the vehicles within this distance of the point below it.
    #[schemars(range(min = 1, max = 1e7))]
    pub radius_m: f64,
    /// Where it hovers, as [x, y]; if unset, over the densest traffic.
    #[schemars(inner(range(min = -1e8, max = 1e8)))]
    pub position_m: Option<[f64; 2]>,
    /// The top speed at which it follows the vehicles between rounds; at 0 it hovers in one place.
    #[schemars(range(min = 0, max = 150))]
    pub speed_kmh: f64,
    /// The power with which it broadcasts the model.
    #[schemars(range(min = -60, max = 60))]
    pub tx_power_dbm: Dbm,
}

impl Default for UavSettings {
    fn default() -> Self {
        Self {
            altitude_m: 100.0,
            radius_m: 500.0,
            position_m: None,
            speed_kmh: 0.0,
            tx_power_dbm: Dbm(33.0),
        }
    }
}

/// A 2 kg rotary-wing UAV in steady level flight (Zeng, Xu and Zhang, IEEE TWC 18(4), 2019).
pub fn propulsion_power_w(speed_mps: f64) -> f64 {
    const BLADE_PROFILE_W: f64 = 79.86;
    const INDUCED_W: f64 = 88.63;
    const TIP_SPEED_MPS: f64 = 120.0;
    const HOVER_INFLOW_MPS: f64 = 4.03;
    /// Half of drag ratio × air density × rotor solidity × disc area.
    const DRAG_KG_PER_M: f64 = 0.5 * 0.6 * 1.225 * 0.05 * 0.503;

    let inflow = 0.5 * (speed_mps / HOVER_INFLOW_MPS).powi(2);
    BLADE_PROFILE_W * (1.0 + 3.0 * (speed_mps / TIP_SPEED_MPS).powi(2))
        + INDUCED_W * (inflow.hypot(1.0) - inflow).sqrt()
        + DRAG_KG_PER_M * speed_mps.powi(3)
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn propulsion_power_matches_the_published_curve() {
        let curve = [(0.0, 168.49), (5.0, 143.61), (10.0, 126.03), (20.0, 178.30), (30.0, 356.29)];
        for (speed_mps, power_w) in curve {
            assert_abs_diff_eq!(propulsion_power_w(speed_mps), power_w, epsilon = 0.01);
        }
    }
}
