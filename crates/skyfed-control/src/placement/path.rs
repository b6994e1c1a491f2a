use skyfed_core::placement::{Placement, Survey};
use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::{Point, SettingError};
use skyfed_world::{Circuit, UavSettings};

/// Bounds the work after a long wait on a short path.
const MOST_CORNERS: usize = 100_000;

/// The UAVs fly round `uav.path` at top speed, evenly spaced. Each keeps to a timetable, so one
/// that has had to give way makes up for it at the corners.
pub struct Patrol {
    circuit: Circuit,
    speed_mps: f64,
}

impl Patrol {
    pub fn new(settings: &UavSettings) -> Result<Self, SettingError> {
        let missing = || {
            let remedy = "set uav.path to [[x, y], ...], or choose another";
            SettingError::new("uav.placement", "there is no path to fly", remedy)
        };
        let circuit = settings.circuit()?.ok_or_else(missing)?;
        Ok(Self { circuit, speed_mps: settings.top_speed_mps() })
    }
}

impl Plugin for Patrol {}

impl Placement for Patrol {
    fn waypoints(&mut self, survey: &Survey) -> Result<Vec<Vec<Point>>, PluginError> {
        let (uavs, to_fly_m) = (survey.uavs().count(), self.speed_mps * survey.elapsed_s);
        let flown_m = self.speed_mps * (survey.time_s - survey.elapsed_s);
        let route = |uav: usize| {
            let from_m = self.circuit.start_m(uav, uavs) + flown_m;
            let corners = self.circuit.corners_within(from_m, to_fly_m).take(MOST_CORNERS);
            corners.chain([self.circuit.point(from_m + to_fly_m)]).collect()
        };
        Ok((0..uavs).map(route).collect())
    }
}
