//! What each reader promises of any file that it accepts. The fuzzer checks the same.

use std::path::Path;

use skyfed_core::reading::Entry;
use skyfed_core::{Dbm, Point};
use skyfed_io::buildings::{self, Frame};
use skyfed_io::findings::Inspection;
use skyfed_io::radio_log::{self, SignalSettings};
use skyfed_io::{Plane, devices, trace};

fn is_finite(point: Point) -> bool {
    point.x_m.is_finite() && point.y_m.is_finite()
}

/// Returns whether the file was accepted. With `varied`, settings other than the defaults are used.
pub fn check(reader: &str, path: &Path, varied: bool) -> bool {
    let inspection = match reader {
        "fcd" | "ns2" | "table" => check_trace(path, varied),
        "buildings" => check_buildings(path, varied),
        "radio" => check_radio(path, varied),
        "devices" => {
            return devices::read(path, &["name", "count", "idle_w"])
                .is_ok_and(|rows| !rows.is_empty());
        }
        _ => panic!("there is no reader {reader}"),
    };
    inspection.inspect(|inspection| assert!(inspection.to_json().is_object())).is_some()
}

fn check_trace(path: &Path, varied: bool) -> Option<Inspection> {
    let window = varied.then_some([Entry::Number(1.0), Entry::Number(2e9)]);
    let options = trace::Options {
        window,
        area: varied.then_some([-9.0, -9.0, 99.0, 99.0]),
        ..Default::default()
    };
    let reading = trace::read(path, &options).ok()?;
    let trace = &reading.trace;
    assert!(
        trace.spells().any(|spell| spell.len() > 1)
            && trace.spells().all(|spell| !spell.is_empty())
    );
    for track in &trace.tracks {
        let fixes = || track.spells.iter().flatten();
        assert!(
            !track.spells.is_empty() && fixes().is_sorted_by(|a, b| a.time_s < b.time_s),
            "{track:?}"
        );
        assert!(
            fixes().all(|fix| is_finite(fix.position)
                && (trace.start_s..=trace.end_s).contains(&fix.time_s))
        );
    }
    Some(Inspection::Trace(reading))
}

fn check_buildings(path: &Path, varied: bool) -> Option<Inspection> {
    let frame = if varied {
        Frame::Plane(Plane { longitude: 9.6, latitude: 50.8 })
    } else {
        Frame::Network
    };
    let (buildings, account) = buildings::read(path, frame, 12.0).ok()?;
    for building in &buildings {
        assert!(building.footprint.len() > 2 && building.footprint.iter().copied().all(is_finite));
        assert!(building.height_m > 0.0 && building.height_m.is_finite());
    }
    Some(Inspection::Buildings(buildings, account))
}

fn check_radio(path: &Path, varied: bool) -> Option<Inspection> {
    let settings = SignalSettings {
        station: varied.then_some([13.0, 52.0]),
        station_height_m: Some(30.0),
        ..Default::default()
    };
    let mut log = radio_log::read(path, &settings, varied).ok()?;
    for signal in log.signals(Dbm(20.0), Dbm(-95.0)).unwrap_or_default() {
        assert!(signal.gains.is_sorted_by(|a, b| a.0 <= b.0) && signal.gains[0].0 > 0.0);
        assert!(
            signal.gains.iter().all(|&(until_s, gain)| until_s.is_finite() && gain.is_normal())
        );
    }
    assert!(log.samples().filter_map(|sample| sample.position).all(is_finite));
    if log.measure_distances(&settings).is_ok() {
        assert!(
            log.samples()
                .all(|sample| sample.distance_m.is_some_and(|it| it > 0.0 && it.is_finite()))
        );
    }
    Some(Inspection::Radio(log))
}
