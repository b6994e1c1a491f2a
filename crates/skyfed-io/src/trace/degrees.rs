//! Tells longitude and latitude from metres, and turns them into metres.

use skyfed_core::reading::Unit;
use skyfed_core::{Fix, Point, Track};

use super::spells::legs;
use crate::earth::is_on_earth;
use crate::input::{Fault, quoted};
use crate::log::FOOT_M;
use crate::{Account, Plane};

/// About 220 m/s if the unit is degrees, and 2 mm/s if it is metres.
const FASTEST_DEGREES_PER_S: f64 = 0.002;
/// As degrees, this would be about 50 km in one step.
const SHORTEST_STRIDE_M: f64 = 0.5;
/// Wider than this in degrees, a map is no city's; narrower in metres, it holds one car.
const WIDEST_DEGREES: f64 = 5.0;
/// More measured positions than this far from the rest are no errors of the receiver.
const MOST_STRAYS: f64 = 0.05;

/// What a file says that its positions are in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Claim {
    Nothing,
    Likely(Unit),
    Certain(Unit),
}

pub(super) fn convert_to_metres(
    tracks: &mut Vec<Track>,
    claim: Claim,
    is_measured: bool,
    account: &mut Account,
) -> Result<Option<Plane>, Fault> {
    let unit = match claim {
        Claim::Certain(unit) => unit,
        Claim::Likely(unit) => unit_of(tracks, Some(unit))?,
        Claim::Nothing => unit_of(tracks, None)?,
    };
    if unit == Unit::Feet {
        for Fix { position, .. } in tracks.iter_mut().flat_map(|track| &mut track.spells).flatten()
        {
            *position = Point::new(FOOT_M * position.x_m, FOOT_M * position.y_m);
        }
    }
    if unit != Unit::Degrees {
        return Ok(None);
    }
    if is_measured {
        drop_strays(tracks, account);
    }
    project(tracks).map(Some)
}

fn fixes(tracks: &[Track]) -> impl Iterator<Item = &Fix> {
    tracks.iter().flat_map(|track| &track.spells).flatten()
}

/// The values outrank the file's claim: headers get stripped, and on a network with no projection
/// SUMO answers `--fcd-output.geo` with metres. Majorities decide, so one wild value cannot.
fn unit_of(tracks: &[Track], stated: Option<Unit>) -> Result<Unit, Fault> {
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
        let Point { x_m: x, y_m: y } = first;
        Fault::new(
            format!("x={x}, y={y} could be degrees or metres, and neither the motion nor a header says which"),
            "set mobility.coordinates to degrees or metres",
        )
    })
}

fn drop_strays(tracks: &mut Vec<Track>, account: &mut Account) {
    const SAMPLES: usize = 10_000;
    let count = fixes(tracks).count();
    let place = Plane::amid(fixes(tracks).step_by(count.div_ceil(SAMPLES)).map(|fix| fix.position))
        .projection();
    let strays = fixes(tracks).filter(|fix| place(fix.position).is_none()).count();
    if strays == 0 || strays as f64 > (MOST_STRAYS * count as f64).max(1.0) || count < 4 {
        return;
    }
    account.leave_out(strays, "positions over 300 km from the rest");
    tracks.retain_mut(|track| {
        track.spells.retain_mut(|spell| {
            spell.retain(|fix| place(fix.position).is_some());
            !spell.is_empty()
        });
        !track.spells.is_empty()
    });
}

/// The plane's origin is amid the vehicles' first positions.
fn project(tracks: &mut [Track]) -> Result<Plane, Fault> {
    let plane = Plane::amid(tracks.iter().map(|track| track.spells[0][0].position));
    let place = plane.projection();
    for Track { name, spells } in tracks {
        for fix in spells.iter_mut().flatten() {
            fix.position = place(fix.position).ok_or_else(|| {
                let Point { x_m: longitude, y_m: latitude } = fix.position;
                let (problem, remedy) = match is_on_earth(fix.position) {
                    true => (format!("over {} km from the rest", Plane::REACH_KM), "cut a part out with mobility.area"),
                    false => ("which is not on Earth".into(), "put longitude in x and latitude in y, or set mobility.columns"),
                };
                let (name, time_s) = (quoted(name), fix.time_s);
                let cause = format!(
                    "it is in degrees, but vehicle {name} at {time_s} s has longitude {longitude}, latitude {latitude}, {problem}"
                );
                Fault::new(cause, remedy)
            })?;
        }
    }
    Ok(plane)
}
