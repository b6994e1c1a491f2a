//! The UAV's settings and the power that keeps it aloft.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::plugin::Parameters;
use skyfed_core::{Dbm, Point, SettingError, Uav};

use crate::Circuit;

/// About the speed that takes the least power.
const CRUISE_KMH: f64 = 36.0;

/// A place on the map, as [x, y].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Coordinates(#[schemars(inner(range(min = -1e8, max = 1e8)))] pub [f64; 2]);

impl Coordinates {
    pub fn point(&self) -> Point {
        Point::new(self.0[0], self.0[1])
    }
}

/// The UAVs that select vehicles and aggregate their updates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UavSettings {
    /// How many there are; 0 leaves the work to roadside units.
    #[schemars(range(min = 0, max = 10_000))]
    pub count: usize,
    /// Their height above the vehicles.
    #[schemars(range(min = 1, max = 20_000))]
    pub altitude_m: f64,
    /// Each covers the vehicles within this distance of the point below it.
    #[schemars(range(min = 1, max = 1e7))]
    pub radius_m: f64,
    /// Where a lone UAV starts, as [x, y]; if unset, over the densest traffic.
    #[schemars(inner(range(min = -1e8, max = 1e8)))]
    pub position_m: Option<[f64; 2]>,
    /// Where each of several starts, as [[x, y], ...]; if unset, they are spread over the traffic.
    #[schemars(length(min = 1, max = 10_000))]
    pub positions_m: Option<Vec<Coordinates>>,
    /// Where they fly; auto is path if a path is set, follow if a speed is, and otherwise hover.
    pub placement: String,
    /// The keyword arguments of a placement that is named as `module:Class`.
    pub parameters: Option<Parameters>,
    /// Waypoints in metres, as [[x, y], ...], that they fly round and round, evenly spaced.
    #[schemars(length(min = 2, max = 100_000))]
    pub path: Option<Vec<Coordinates>>,
    /// Their top speed; if unset, 36 for a placement that moves them.
    #[schemars(range(min = 0, max = 150))]
    pub speed_kmh: Option<f64>,
    /// The least distance between two of them.
    #[schemars(range(min = 0, max = 1e4))]
    pub separation_m: f64,
    /// The power with which a station broadcasts the model.
    #[schemars(range(min = -60, max = 60))]
    pub tx_power_dbm: Dbm,
    /// The energy that a UAV may use before it must be replaced.
    #[schemars(range(min = 0.01, max = 1e9))]
    pub battery_wh: f64,
    /// The steady power of its solar panel.
    #[schemars(range(min = 0, max = 1e4))]
    pub solar_w: f64,
    /// How long a spent UAV's post stays empty; at 0 its replacement is already there.
    #[schemars(range(min = 0, max = 1800))]
    pub replacement_s: f64,
}

impl Default for UavSettings {
    fn default() -> Self {
        Self {
            count: 1,
            altitude_m: 100.0,
            radius_m: 500.0,
            position_m: None,
            positions_m: None,
            placement: "auto".into(),
            parameters: None,
            path: None,
            speed_kmh: None,
            separation_m: 20.0,
            tx_power_dbm: Dbm(33.0),
            battery_wh: 80.0,
            solar_w: 0.0,
            replacement_s: 0.0,
        }
    }
}

impl UavSettings {
    pub fn top_speed_mps(&self) -> f64 {
        self.speed_kmh.unwrap_or(CRUISE_KMH) / 3.6
    }

    pub fn battery_j(&self) -> f64 {
        self.battery_wh * 3600.0
    }

    /// The placement, with `auto` resolved.
    pub fn placement_name(&self) -> &str {
        match self.placement.as_str() {
            "auto" if self.path.is_some() => "path",
            "auto" if self.speed_kmh.is_some_and(|speed_kmh| speed_kmh > 0.0) => "follow",
            "auto" => "hover",
            named => named,
        }
    }

    pub fn circuit(&self) -> Result<Option<Circuit>, SettingError> {
        let nowhere = || {
            let remedy = "give two places or more, or hover at uav.position_m";
            SettingError::new("uav.path", "its waypoints are all in one place", remedy)
        };
        self.path.as_deref().map(|path| Circuit::new(path).ok_or_else(nowhere)).transpose()
    }
}

/// What it takes to keep a station where it is.
pub fn hovering_power_w(station: &Uav) -> f64 {
    if station.roadside { 0.0 } else { propulsion_power_w(0.0) }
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
