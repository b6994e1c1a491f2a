use skyfed_core::Point;
use skyfed_core::placement::{Placement, Station, Survey};
use skyfed_core::plugin::{Plugin, PluginError};

/// Each UAV heads for the middle of its own vehicles, which is a step of Lloyd's algorithm. One
/// that has none heads for the nearest vehicle that nobody covers.
pub struct Follow;

impl Plugin for Follow {}

impl Placement for Follow {
    fn waypoints(&mut self, survey: &Survey) -> Result<Vec<Vec<Point>>, PluginError> {
        let mut totals = vec![(0.0, Point::default()); survey.stations.len()];
        let mut uncovered = Vec::new();
        for (vehicle, station) in survey.vehicles.iter().zip(survey.nearest_stations()) {
            let at = vehicle.position;
            match station.map(|station| &mut totals[station.index()]) {
                Some((count, sum)) => {
                    (*count, *sum) = (*count + 1.0, Point::new(sum.x_m + at.x_m, sum.y_m + at.y_m));
                }
                None => uncovered.push(at),
            }
        }
        let goal = |Station { uav, on_duty, .. }: &Station| {
            let (count, sum) = totals[uav.id.index()];
            if count > 0.0 {
                return Some(Point::new(sum.x_m / count, sum.y_m / count));
            }
            let distance_m = |at: &Point| uav.position.distance_m(*at);
            let sought = uncovered.iter().copied().filter(|_| *on_duty);
            sought.min_by(|a, b| distance_m(a).total_cmp(&distance_m(b)))
        };
        Ok(survey.uavs().map(|station| Vec::from_iter(goal(station))).collect())
    }
}
