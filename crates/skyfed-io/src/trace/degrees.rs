//! Tells longitude and latitude from metres, and projects them onto a local plane.

use skyfed_core::{Fix, Point, Track};

use super::tracks::legs;
use super::{Fault, quoted};

/// About 220 m/s if the unit is degrees, and 2 mm/s if it is metres.
const FASTEST_DEGREES_PER_S: f64 = 0.002;
/// As degrees, this would be about 50 km in one step.
const SHORTEST_STRIDE_M: f64 = 0.5;
/// Wider than this in degrees, a map is no city's; narrower in metres, it holds one car.
const WIDEST_DEGREES: f64 = 5.0;
/// The plane shortens distances by 0.1% this far from its origin.
const FARTHEST_PROJECTED_M: f64 = 300e3;

const WGS84_RADIUS_M: f64 = 6_378_137.0;
const WGS84_ECCENTRICITY_SQUARED: f64 = 6.694_379_990_14e-3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Metres,
    /// Longitude in x and latitude in y.
    Degrees,
}

pub(super) fn convert_to_metres(tracks: &mut [Track], stated: Option<Unit>) -> Result<(), Fault> {
    match unit(tracks, stated)? {
        Unit::Metres => Ok(()),
        Unit::Degrees => project(tracks),
    }
}

fn fixes(tracks: &[Track]) -> impl Iterator<Item = &Fix> {
    tracks.iter().flat_map(|track| &track.spells).flatten()
}

/// The values outrank the file's claim: headers get stripped, and on a network with no projection
/// SUMO answers `--fcd-output.geo` with metres. Majorities decide, so one wild value cannot.
fn unit(tracks: &[Track], stated: Option<Unit>) -> Result<Unit, Fault> {
    let is_angle = |fix: &&Fix| fix.position.x_m.abs().max(fix.position.y_m.abs()) <= 360.0;
    if 2 * fixes(tracks).filter(is_angle).count() < fixes(tracks).count() {
        return Ok(Unit::Metres);
    }
    let (mut moves, mut crawls, mut strides) = (0usize, 0usize, 0usize);
    for (from, to) in legs(tracks).filter(|(from, to)| from.position != to.position) {
        let length = from.position.distance_m(to.position);
        moves += 1;
        crawls += usize::from(length <= FASTEST_DEGREES_PER_S * (to.time_s - from.time_s));
        strides += usize::from(length >= SHORTEST_STRIDE_M);
    }
    if 2 * crawls > moves {
        return Ok(Unit::Degrees);
    }
    let first = tracks[0].spells[0][0].position;
    let is_wide = fixes(tracks).any(|fix| fix.position.distance_m(first) > WIDEST_DEGREES);
    if 2 * strides > moves && (is_wide || stated.is_none()) {
        return Ok(Unit::Metres);
    }
    stated.or(is_wide.then_some(Unit::Metres)).ok_or_else(|| {
        Fault::new(
            format!(
                "x={}, y={} could be degrees or metres, and neither the motion nor a SUMO header \
                 says which",
                first.x_m, first.y_m
            ),
            "add <!-- <fcd-output.geo value=\"true\"/> --> before <fcd-export> for degrees, or the \
             same with \"false\" for metres",
        )
    })
}

/// To east and north on the plane that touches the WGS 84 ellipsoid at the median position.
fn project(tracks: &mut [Track]) -> Result<(), Fault> {
    let origin = Point::new(median(tracks, |it| it.x_m), median(tracks, |it| it.y_m));
    let [origin_out_m, _, origin_up_m] = earth_centred(0.0, origin.y_m);
    let (sin_latitude, cos_latitude) = origin.y_m.to_radians().sin_cos();
    for Track { name, spells } in tracks {
        for fix in spells.iter_mut().flatten() {
            let Point { x_m: longitude, y_m: latitude } = fix.position;
            let fault = |problem: &str, remedy| {
                let place = format!("vehicle {} at {} s", quoted(name), fix.time_s);
                let degrees = format!("longitude {longitude}, latitude {latitude}");
                Fault::new(
                    format!("it is in degrees, but {place} has {degrees}, {problem}"),
                    remedy,
                )
            };
            if latitude.abs() > 90.0 || longitude.abs() > 360.0 {
                return Err(fault("which is not on Earth", "put longitude in x and latitude in y"));
            }
            let [out_m, east_m, up_m] = earth_centred(longitude - origin.x_m, latitude);
            let (out_m, up_m) = (out_m - origin_out_m, up_m - origin_up_m);
            if (out_m * out_m + east_m * east_m + up_m * up_m).sqrt() > FARTHEST_PROJECTED_M {
                let problem = format!("over {} km from the rest", FARTHEST_PROJECTED_M / 1e3);
                return Err(fault(&problem, "remove that position, or export the trace in metres"));
            }
            fix.position = Point::new(east_m, up_m * cos_latitude - out_m * sin_latitude);
        }
    }
    Ok(())
}

/// Over the vehicles' first positions. Unlike a mean, it is sound across the 180th meridian.
fn median(tracks: &[Track], coordinate: impl Fn(Point) -> f64) -> f64 {
    let mut values: Vec<f64> =
        tracks.iter().map(|track| coordinate(track.spells[0][0].position)).collect();
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// Metres from the Earth's centre: towards longitude 0, towards 90° east, and towards the pole.
fn earth_centred(longitude: f64, latitude: f64) -> [f64; 3] {
    let (sin_longitude, cos_longitude) = longitude.to_radians().sin_cos();
    let (sin_latitude, cos_latitude) = latitude.to_radians().sin_cos();
    let normal_m =
        WGS84_RADIUS_M / (1.0 - WGS84_ECCENTRICITY_SQUARED * sin_latitude.powi(2)).sqrt();
    [
        normal_m * cos_latitude * cos_longitude,
        normal_m * cos_latitude * sin_longitude,
        normal_m * (1.0 - WGS84_ECCENTRICITY_SQUARED) * sin_latitude,
    ]
}
