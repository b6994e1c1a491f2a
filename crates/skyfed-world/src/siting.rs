//! Where the stations are as a run starts.

use skyfed_core::lattice::Lattice;
use skyfed_core::{Point, SettingError, Uav, UavId};

use crate::traffic::Traffic;
use crate::{Coordinates, RoadsideSettings, UavSettings};

/// The UAVs, then the roadside units. Those that have no place given share the traffic out.
pub(crate) fn site(
    traffic: &Traffic,
    uav: &UavSettings,
    roadside: &RoadsideSettings,
) -> Result<Vec<Uav>, SettingError> {
    if uav.count + roadside.units() == 0 {
        let remedy = "raise it, or set roadside.count";
        return Err(SettingError::new("uav.count", "there is no station to aggregate", remedy));
    }
    let aloft = uav_starts(uav)?;
    let grounded = listed(roadside.positions_m.as_deref(), roadside.units(), "roadside")?;
    let mut radii_m = vec![uav.radius_m; uav.count - aloft.len()];
    radii_m.extend(vec![roadside.radius_m; roadside.units() - grounded.len()]);
    let mut free = traffic.spread(&radii_m).into_iter();

    let aloft = aloft.into_iter().chain(&mut free).take(uav.count);
    let aloft = parted(aloft, uav.separation_m).into_iter();
    let aloft = aloft.map(|at| (at, uav.altitude_m, uav.radius_m, false));
    let grounded = grounded.into_iter().chain(free);
    let grounded = grounded.map(|at| (at, roadside.height_m, roadside.radius_m, true));
    let station = |((position, altitude_m, radius_m, roadside), id)| Uav {
        id: UavId(id),
        position,
        altitude_m,
        radius_m,
        roadside,
    };
    Ok(aloft.chain(grounded).zip(0..).map(station).collect())
}

/// One for each UAV, or none if the settings leave it open.
fn uav_starts(uav: &UavSettings) -> Result<Vec<Point>, SettingError> {
    let given = [
        ("uav.position_m", uav.position_m.is_some()),
        ("uav.positions_m", uav.positions_m.is_some()),
        ("uav.path", uav.path.is_some()),
    ];
    let mut keys = given.into_iter().filter(|(_, is_given)| *is_given).map(|(key, _)| key);
    if let Some((first, second)) = keys.next().zip(keys.next()) {
        let cause = format!("{first} also says where the UAVs start");
        return Err(SettingError::new(second, cause, "remove one of them"));
    }
    if let Some(circuit) = uav.circuit()? {
        let start = |index| circuit.point(circuit.start_m(index, uav.count));
        return Ok((0..uav.count).map(start).collect());
    }
    if let Some(position) = uav.position_m {
        if uav.count != 1 {
            let cause = format!("it places one UAV, and uav.count is {}", uav.count);
            let remedy = "remove it, or list a place for each in uav.positions_m";
            return Err(SettingError::new("uav.position_m", cause, remedy));
        }
        return Ok(vec![Coordinates(position).point()]);
    }
    let starts = listed(uav.positions_m.as_deref(), uav.count, "uav")?;
    let apart = parted(starts.iter().copied(), uav.separation_m);
    if let Some(index) = starts.iter().zip(apart).position(|(start, apart)| *start != apart) {
        let cause = format!("UAV {index} is within {} m of an earlier one", uav.separation_m);
        let remedy = "move it, or lower uav.separation_m";
        return Err(SettingError::new("uav.positions_m", cause, remedy));
    }
    Ok(starts)
}

fn listed(
    positions: Option<&[Coordinates]>,
    count: usize,
    section: &str,
) -> Result<Vec<Point>, SettingError> {
    match positions {
        Some(positions) if positions.len() != count => Err(SettingError::new(
            &format!("{section}.positions_m"),
            format!("the list has a length of {}, and {section}.count is {count}", positions.len()),
            "make them agree",
        )),
        _ => Ok(positions.unwrap_or_default().iter().map(Coordinates::point).collect()),
    }
}

/// Moves each point east until it is far enough from those before it.
fn parted(points: impl Iterator<Item = Point>, separation_m: f64) -> Vec<Point> {
    let step_m = separation_m.max(1.0);
    let mut taken: Lattice<Point> = Lattice::new(step_m, []);
    let part = |mut point: Point| {
        while taken.near(point).any(|other| other.distance_m(point) < separation_m) {
            point.x_m += step_m;
        }
        taken.insert(point, point);
        point
    };
    points.map(part).collect()
}
