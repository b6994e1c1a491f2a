//! Where each sample was taken, and how far that is from the station.

use skyfed_core::reading::Unit;
use skyfed_core::{Bounds, Point, Velocity};

use super::{Drive, RadioLog, Sample, SignalSettings, cells_in_words};
use crate::earth::is_on_earth;
use crate::{Account, InputError, Plane};

/// A time, a position and any altitude.
pub(super) type Waypoint = (f64, Point, Option<f64>);

/// A sample takes its place from rows at most this long before and after it.
const NEAR_S: f64 = 5.0;

/// Of x and y that have no stated unit. No drive stays within a metre.
pub(super) fn unit_of(bounds: Bounds) -> Unit {
    let is_tiny = bounds.size_m().iter().all(|&size| size < 1.0);
    if is_tiny && is_on_earth(bounds.most) { Unit::Degrees } else { Unit::Metres }
}

/// Puts positions in metres, and gives one to the samples whose rows have none.
pub(super) fn settle(drives: &mut [Drive], unit: Unit, account: &mut Account) -> Option<Plane> {
    let mut borrowed = 0;
    for Drive { samples, waypoints, .. } in &mut *drives {
        waypoints.sort_by(|a, b| a.0.total_cmp(&b.0));
        for sample in samples.iter_mut().filter(|sample| sample.position.is_none()) {
            let Some((position, altitude_m)) =
                sample.time_s.and_then(|time_s| between(waypoints, time_s))
            else {
                continue;
            };
            (sample.position, sample.altitude_m) =
                (Some(position), sample.altitude_m.or(altitude_m));
            borrowed += 1;
        }
        *waypoints = Vec::new();
    }
    if borrowed > 0 {
        account.note(format!("samples whose position comes from the rows around them: {borrowed}"));
    }
    let positions =
        || drives.iter().flat_map(|drive| &drive.samples).filter_map(|sample| sample.position);
    positions().next()?;
    if unit != Unit::Degrees {
        return None;
    }
    let plane = Plane::amid(positions());
    let place = plane.projection();
    for sample in
        drives.iter_mut().flat_map(|drive| &mut drive.samples).filter(|it| it.position.is_some())
    {
        sample.position = sample.position.and_then(&place);
        account.leave_out(
            sample.position.is_none().into(),
            "positions off the Earth, or over 300 km from the rest",
        );
    }
    Some(plane)
}

fn between(waypoints: &[Waypoint], time_s: f64) -> Option<(Point, Option<f64>)> {
    let next = waypoints.partition_point(|waypoint| waypoint.0 < time_s);
    let &(to_s, to, altitude_m) = waypoints.get(next).filter(|next| next.0 - time_s <= NEAR_S)?;
    if to_s == time_s {
        return Some((to, altitude_m));
    }
    let &(from_s, from, _) = waypoints[..next].last().filter(|last| time_s - last.0 <= NEAR_S)?;
    Some((from.moved(Velocity::between(from, to, to_s - from_s), time_s - from_s), altitude_m))
}

impl RadioLog {
    /// `signal.station` in the log's metres.
    pub fn station(&self, settings: &SignalSettings) -> Result<Option<Point>, InputError> {
        let Some([x, y]) = settings.station else { return Ok(None) };
        let Some(first) = self.samples().find_map(|sample| sample.position) else {
            return Err(self.refuse(
                "it has no positions to go with signal.station",
                "set signal.columns, or remove the station",
            ));
        };
        let station =
            self.plane.map_or(Some(Point::new(x, y)), |plane| plane.projection()(Point::new(x, y)));
        station
            .filter(|station| station.distance_m(first) < Plane::REACH_KM * 1e3)
            .map(Some)
            .ok_or_else(|| {
                let (order, x, y) = match self.plane {
                    Some(Plane { longitude, latitude }) => {
                        ("longitude, then latitude", longitude, latitude)
                    }
                    None => ("x, then y, in the log's metres", first.x_m, first.y_m),
                };
                let cause = format!(
                    "signal.station is over {} km from the log, which is near [{x}, {y}]",
                    Plane::REACH_KM
                );
                self.refuse(cause, format!("give {order}"))
            })
    }

    /// Gives every sample its straight distance from the station, and drops those that have none.
    /// A station outranks the log's own distances.
    pub fn measure_distances(&mut self, settings: &SignalSettings) -> Result<(), InputError> {
        let station = self.station(settings)?;
        if station.is_some() && self.cells.len() > 1 && settings.cell.is_none() {
            let cause =
                format!("its samples are of {} cells, and a station is of one", self.cells.len());
            return Err(self.refuse(
                cause,
                format!("set signal.cell to one of {}", cells_in_words(&self.cells)),
            ));
        }
        let is_straight =
            station.is_none() && self.samples().any(|sample| sample.distance_m.is_some());
        if !is_straight
            && station.is_none()
            && self.samples().all(|sample| sample.ground_m.is_none())
        {
            return Err(match self.samples().any(|sample| sample.position.is_some()) {
                true => self.refuse(
                    "it has positions, but no distances and no station's position",
                    "give --station X,Y,HEIGHT",
                ),
                false => self.refuse(
                    "it has neither distances nor positions",
                    "set signal.columns.distance",
                ),
            });
        }
        let has_altitudes = self.samples().any(|sample| sample.altitude_m.is_some());
        if !is_straight && settings.station_height_m.is_none() {
            if has_altitudes {
                let remedy = "set signal.station_height_m, measured from the same level";
                return Err(
                    self.refuse("it has altitudes, and the station's height is not known", remedy)
                );
            }
            self.account
                .note("distances are along the ground, as signal.station_height_m is not set");
        }
        let distance_m = |sample: &Sample| {
            if is_straight {
                return Some(sample.distance_m?.max(sample.ground_m.unwrap_or(0.0)));
            }
            let altitude_m = if has_altitudes { sample.altitude_m? } else { settings.altitude_m };
            Some(
                sample
                    .ground_m?
                    .hypot(settings.station_height_m.map_or(0.0, |height_m| altitude_m - height_m)),
            )
        };
        let is_short = |sample: &&Sample| {
            sample.distance_m.zip(sample.ground_m).is_some_and(|(own, ground)| own < ground)
        };
        let short = self.samples().filter(is_short).count();
        if is_straight && short > 0 {
            self.account
                .note(format!("distances below that along the ground, and raised to it: {short}"));
        }
        for Drive { samples, .. } in &mut self.drives {
            let count = samples.len();
            samples.retain_mut(|sample| {
                sample.ground_m = station
                    .map_or(sample.ground_m, |station| Some(station.distance_m(sample.position?)));
                sample.distance_m = distance_m(sample).filter(|&distance_m| distance_m > 0.0);
                sample.distance_m.is_some()
            });
            self.account.leave_out(count - samples.len(), "samples without a distance above 0");
        }
        self.drives.retain(|drive| !drive.samples.is_empty());
        Ok(())
    }
}
