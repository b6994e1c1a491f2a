//! SUMO polygon files.

use approx::assert_abs_diff_eq;
use skyfed_core::{Building, Point};
use skyfed_io::buildings::{self, Frame};
use skyfed_io::{Account, InputError, Plane};

use crate::{assert_refused, with_file};

const LOCATION: &str = r#"<location netOffset="-543074.33,-5627577.65" projParameter="+proj=utm +zone=32 +ellps=WGS84 +datum=WGS84 +units=m +no_defs"/>"#;
const TOWN: &str = r#"
    <poly type="building" shape="0,0 10,0 10,10 0,0" height="30"/>
    <poly type="building.school" shape="0,0,1 10,0,1 10,10,1"><param key="building:levels" value="2"/></poly>
    <poly type="water" shape="0,0 10,0 10,10"><param key="height" value="99"/></poly>
    <poly type="building" shape="0,0 10,0 10,10"><param key="building:levels" value="2"/><param key="height" value="7.5 m"/></poly>
    <poly type="building" shape="0,0 10,0 0,0"><param key="height" value="99"/></poly>
    <poly type="building" shape="0,0 10,0 10,10"><param key="height" value="tall"/></poly>
    <poi x="1" y="1"/>"#;

fn read(inside: &str, frame: Frame) -> Result<(Vec<Building>, Account), InputError> {
    with_file("town.xml", format!("<additional>{inside}</additional>"), |path| {
        buildings::read(path, frame, 12.0)
    })
}

#[test]
fn only_buildings_are_kept_each_with_its_height() {
    let (buildings, account) = read(TOWN, Frame::Network).unwrap();
    assert_eq!(buildings.iter().map(|it| it.height_m).collect::<Vec<_>>(), [30.0, 6.0, 7.5, 12.0]);
    assert!(
        buildings.iter().all(|it| it.footprint
            == [(0.0, 0.0), (10.0, 0.0), (10.0, 10.0)].map(|(x, y)| Point::new(x, y)))
    );
    assert_eq!(account.left_out.values().collect::<Vec<_>>(), [&1; 4]);
    assert_refused(read(&TOWN.replace("building", "park"), Frame::Network), None, "no buildings");
    assert_refused(read(&TOWN.replacen("10,0", "10;0", 1), Frame::Network), Some(2), "not a point");
}

/// SUMO 1.29 gave one place as both of these.
#[test]
fn the_networks_projection_joins_metres_and_degrees() {
    let (metres, degrees) =
        ("6330.35,7468.94 6400,7500 6300,7500", "9.702044,50.864993 9.703,50.865 9.703,50.866");
    let plane = Frame::Plane(Plane { longitude: 9.702044, latitude: 50.864993 });
    for (shape, geo, frame, expected) in
        [(metres, 0, plane, (0.0, 0.0)), (degrees, 1, Frame::Network, (6330.35, 7468.94))]
    {
        let poly = format!(r#"<poly type="building" geo="{geo}" shape="{shape}"/>"#);
        let corner = read(&format!("{LOCATION}{poly}"), frame).unwrap().0[0].footprint[0];
        assert_abs_diff_eq!(
            corner.distance_m(Point::new(expected.0, expected.1)),
            0.0,
            epsilon = 0.1
        );
        assert_refused(read(&poly, frame), None, "<location>");
    }
}
