//! The SUMO FCD reader.

use std::path::Path;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use skyfed_core::reading::{Entry, Unit};
use skyfed_core::{Fix, Point};
use skyfed_io::trace::Options;

use crate::{
    assert_refused, driven_m, gzip, read, read_named, read_path, read_with, spell_times, test_data,
};

const GEO: &str =
    r#"<!-- by SUMO <configuration><fcd-output.geo value="true"/></configuration> -->"#;
const NOT_GEO: &str = "<!-- by SUMO <configuration><output/></configuration> -->";

type Step<'a> = (f64, &'a [(&'a str, f64, f64)]);

/// The header and the root take line 1, and every other tag a line of its own.
fn fcd(header: &str, steps: &[Step]) -> String {
    let mut text = format!("{header}<fcd-export>\n");
    for (time_s, vehicles) in steps {
        text += &format!("<timestep time=\"{time_s}\">\n");
        for (id, x, y) in *vehicles {
            text += &format!("<vehicle id=\"{id}\" x=\"{x}\" y=\"{y}\" lane=\"a_0\"/>\n");
        }
        text += "</timestep>\n";
    }
    text + "</fcd-export>\n"
}

fn one_move(header: &str, from: (f64, f64), to: (f64, f64)) -> String {
    fcd(header, &[(0.0, &[("a", from.0, from.1)]), (1.0, &[("a", to.0, to.1)])])
}

fn plain() -> String {
    one_move("", (-500.5, 20.0), (-490.5, 20.0))
}

#[test]
fn persons_are_not_vehicles_degrees_are_not_metres_and_empty_steps_advance_time() {
    let trace = read(
        r#"<fcd-export>
        <timestep time="10.00"/>
        <timestep time="11.00">
            <person id="walker" x="13.331" y="52.501"/>
            <vehicle id="car" x="13.33" y="52.50"><person id="rider" x="13.33" y="52.50"/></vehicle>
            <container id="box" x="13.332" y="52.502"/>
        </timestep>
        <timestep time="12.00"><vehicle id="car" x="13.3302" y="52.50"/></timestep>
        <timestep time="13.00"><vehicle id="car" x="13.33" y="52.5001"/></timestep>
        <timestep time="14.00"></timestep>
        </fcd-export>"#,
    )
    .unwrap();
    assert_eq!((trace.start_s, trace.end_s, trace.tracks.len()), (10.0, 14.0, 1));
    assert_eq!(trace.tracks[0].name, "car");
    assert_eq!(spell_times(&trace, 0), [[11.0, 12.0, 13.0]]);
    // Geodesic lengths from pyproj.
    for (fix, expected) in
        trace.tracks[0].spells[0].iter().zip([(0.0, 0.0), (13.582, 0.0), (0.0, 11.128)])
    {
        assert_abs_diff_eq!(fix.position.x_m, expected.0, epsilon = 1e-3);
        assert_abs_diff_eq!(fix.position.y_m, expected.1, epsilon = 1e-3);
    }
}

#[test]
fn a_missed_step_or_a_teleport_ends_a_spell() {
    let trace = read(fcd(
        "",
        &[
            (0.0, &[("gap", 0.0, 0.0), ("jump", 0.0, 9.0)]),
            (5.0, &[("gap", 50.0, 0.0), ("jump", 50.0, 9.0)]),
            (10.0, &[("jump", 2000.0, 9.0)]),
            (15.0, &[("jump", 2050.0, 9.0), ("gap", 150.0, 0.0)]),
            (25.0, &[("gap", 250.0, 0.0)]),
        ],
    ))
    .unwrap();
    assert_eq!(spell_times(&trace, 0), [[0.0, 5.0], [15.0, 25.0]]);
    assert_eq!(spell_times(&trace, 1), [[0.0, 5.0], [10.0, 15.0]]);
}

#[test]
fn a_step_that_sumo_left_out_as_empty_ends_a_spell() {
    let steps: &[Step] = &[
        (2.0, &[("a", 0.0, 0.0)]),
        (3.0, &[("a", 9.0, 0.0)]),
        (15.0, &[("a", 70.0, 0.0)]),
        (16.0, &[("a", 79.0, 0.0)]),
    ];
    let option = r#"<sumoConfiguration><fcd-output.skip-empty value="true"/></sumoConfiguration>"#;
    let in_comment = fcd(&format!("<!-- {option} -->"), steps);
    let in_metadata = fcd("", steps)
        .replace("<fcd-export>", &format!("<fcd-export><metadata>{option}</metadata>"));
    for text in [in_comment, in_metadata] {
        assert_eq!(spell_times(&read(text).unwrap(), 0), [[2.0, 3.0], [15.0, 16.0]]);
    }
}

#[test]
fn clock_times_are_seconds() {
    let text = plain().replace("\"0\"", "\"23:59:59.50\"").replace("\"1\"", "\"1:00:00:01\"");
    assert_eq!(spell_times(&read(text).unwrap(), 0), [[86_399.5, 86_401.0]]);
}

#[test]
fn other_spellings_of_the_same_xml_give_the_same_trace() {
    let expected = read(plain()).unwrap();
    assert_eq!(expected.tracks[0].spells[0][1].position, Point::new(-490.5, 20.0));
    assert_eq!(read_named("trace.xml.gz", gzip(&plain())).unwrap(), expected);
    for text in [
        format!("\u{feff}{}", plain()),
        plain().replace('\n', "\r\n"),
        plain().replace('\n', ""),
        plain().replace('"', "'"),
        plain().replace("id=\"a\"", "id=\"&#97;\""),
        plain().replace("id=\"a\" ", "").replace("/>", " id=\"a\"></vehicle>"),
        format!("<!-- <timestep time=\"9\"> 1 < 2 -->{}", plain()),
    ] {
        assert_eq!(read(&text).unwrap(), expected, "{text}");
    }
}

#[test]
fn motion_settles_the_unit_whatever_the_header_says() {
    for header in ["", GEO, NOT_GEO] {
        let degrees = read(one_move(header, (13.33, 52.5), (13.3302, 52.5))).unwrap();
        assert_abs_diff_eq!(driven_m(&degrees), 13.582, epsilon = 1e-3);
        let metres = read(one_move(header, (13.33, 52.5), (23.33, 52.5))).unwrap();
        assert_abs_diff_eq!(driven_m(&metres), 10.0, epsilon = 1e-9);
    }
}

#[test]
fn without_motion_the_header_settles_the_unit() {
    let parked: &[_] = &[("a", 13.33, 52.5), ("b", 13.43, 52.55)];
    let read_with = |header| read(fcd(header, &[(0.0, parked), (1.0, parked)]));
    let apart_m = |header| {
        let tracks = read_with(header).unwrap().tracks;
        tracks[0].spells[0][0].position.distance_m(tracks[1].spells[0][0].position)
    };
    assert_abs_diff_eq!(apart_m(GEO), 8776.2, epsilon = 0.1);
    assert_abs_diff_eq!(apart_m(NOT_GEO), 0.1118, epsilon = 1e-4);
    assert_refused(read_with(""), None, "could be degrees or metres");
    assert_eq!(apart_m(r#"<!-- <fcd-output.geo value="true"/> -->"#), apart_m(GEO));
    assert_eq!(apart_m(r#"<!-- <fcd-output.geo value="false"/> -->"#), apart_m(NOT_GEO));
}

#[test]
fn a_trace_may_cross_the_180th_meridian() {
    let car = |x| [("a", x, -16.8)];
    let steps: &[Step] = &[
        (0.0, &car(179.9997)),
        (1.0, &car(179.9999)),
        (2.0, &car(-179.9999)),
        (3.0, &car(-179.9997)),
    ];
    assert_abs_diff_eq!(driven_m(&read(fcd("", steps)).unwrap()), 3.0 * 21.32, epsilon = 0.01);
}

#[test]
fn unusable_degrees_are_refused() {
    assert_refused(read(one_move("", (14.5, 120.9), (14.5001, 120.9))), None, "not on Earth");
    assert_refused(read(one_move(GEO, (13.33, 52.5), (13.34, 52.5))), None, "faster than");
    assert_refused(read(one_move("", (13.33, 52.5), (13.34, 52.5))), None, "degrees or metres");
    let stray: &[_] = &[("a", 13.3301, 52.5), ("b", 13.4, 52.5), ("lost", 0.0, 0.0)];
    let text = fcd("", &[(0.0, &[("a", 13.33, 52.5)]), (1.0, stray)]);
    assert_refused(read(text), None, "\"lost\" at 1 s has longitude 0, latitude 0, over 300 km");
}

#[test]
fn a_bad_line_is_named() {
    for (old, new, line, cause) in [
        ("-490.5", "NaN", 6, "x=NaN"),
        ("-490.5", "-inf", 6, "x=-inf"),
        ("-490.5", "1e300", 6, "on no map"),
        ("-490.5", "-490,5", 6, "x=\"-490,5\" is not a number"),
        ("x=\"-490.5\" ", "", 6, "has no x"),
        ("y=\"20\" ", "", 3, "has no y"),
        ("id=\"a\" ", "", 3, "has no id"),
        ("x=\"-490.5\"", "x=-490.5", 6, "malformed"),
        ("time=\"1\"", "time=\"-1\"", 5, "backwards, from 0 to -1 s"),
        ("time=\"1\"", "time=\"0\"", 5, "0 s is listed twice"),
        ("time=\"1\"", "time=\"nan\"", 5, "time NaN"),
        ("time=\"1\"", "time=\"1e300\"", 5, "time 1e300"),
        ("time=\"1\"", "time=\"01:30\"", 5, "not a time"),
        ("time=\"1\"", "time=\"-00:00:01\"", 5, "not a time"),
        (" time=\"1\"", "", 5, "has no time"),
        ("</timestep>\n<timestep time=\"1\">\n", "", 4, "\"a\" is listed twice at 0 s"),
        ("<timestep time=\"1\">\n", "", 5, "not directly in a <timestep>"),
        ("</timestep>\n<timestep", "<timestep", 4, "not directly in <fcd-export>"),
        ("<vehicle id=\"a\" x=\"-490.5\"", "vehicle x=\"1\"", 7, "outside any element"),
        ("</fcd-export>", "</fcd-export>\n<fcd-export/>", 9, "second document"),
        ("</fcd-export>\n", "", 8, "cut short"),
    ] {
        assert_refused(read(plain().replace(old, new)), Some(line), cause);
    }
}

#[test]
fn lines_are_counted_across_buffers() {
    let car = [("a", 1000.0, 0.0)];
    let steps: Vec<Step> = (0..5000).chain([7]).map(|step| (f64::from(step), &car[..])).collect();
    assert_refused(read_named("t.gz", gzip(&fcd("", &steps))), Some(2 + 3 * 5000), "backwards");
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let utf16: Vec<u8> = plain().encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_refused(read(utf16), None, "not UTF-8");
    assert_refused(read(gzip(&plain())), None, "gzipped");
    assert_refused(read_named("t.xml.gz", plain()), None, "cannot read");
    assert_refused(read_path(Path::new("no/such/trace.xml")), None, "cannot read");
    for (text, line, cause) in [
        ("", None, "empty"),
        ("hello", None, "no header"),
        ("timestep_time;vehicle_id;vehicle_x\n0;a;1", None, "mobility.columns.y"),
        ("$node_(0) set X_ 10.3", None, "no starting position"),
        ("PAR1\0", None, "Parquet"),
        ("\n<net version=\"1.9\"/>", Some(2), "road network"),
        ("<routes><vehicle id=\"a\"/></routes>", Some(1), "route file"),
        ("<fcd-export/>", None, "no time steps"),
        (&plain().replace("vehicle", "person"), None, "no vehicles"),
        (&fcd("", &[(0.0, &[("a", 900.0, 0.0)]), (1.0, &[])]), None, "two time steps in a row"),
    ] {
        assert_refused(read(text), line, cause);
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let text = one_move(GEO, (13.33, 52.5), (13.3302, 52.5));
    for length in 1..text.trim_end().len() {
        let error = read(&text[..length]).unwrap_err();
        // A lone "<!" is bad markup wherever it stands.
        let cause = if text[..length].ends_with("<!") { "malformed" } else { "cut short" };
        assert!(error.cause.contains(cause), "{length}: {error}");
    }
    let packed = gzip(&text);
    for length in 0..packed.len() {
        assert!(read_named("t.gz", &packed[..length]).is_err(), "{length}");
    }
}

#[test]
fn the_csv_form_gives_the_same_trace() {
    let xml = read(fcd(
        NOT_GEO,
        &[
            (0.0, &[]),
            (1.0, &[("0", 500.0, 7.0), ("1", 900.0, 7.0)]),
            (2.0, &[("0", 510.0, 7.0), ("1", 910.0, 7.0)]),
            (3.0, &[("0", 520.0, 7.0)]),
            (4.0, &[("0", 530.0, 7.0), ("1", 930.0, 7.0)]),
        ],
    ))
    .unwrap();
    // A person may have a vehicle's id.
    let rows = "0.00;;;;;;;\n1.00;0;500;7;car;1;a_0;\n1.00;1;900;7;car;1;a_0;\n1.00;0;5;5;walker;1;;a\n\
                2.00;0;510;7;car;1;a_0;\n2.00;1;910;7;car;1;a_0;\n3.00;0;520;7;car;1;a_0;\n\
                4.00;0;530;7;car;1;a_0;\n4.00;1;930;7;car;1;a_0;\n";
    let plain = "time;id;x;y;type;pos;lane;edge\n";
    let tagged = plain.replace(';', ";vehicle_").replace("time", "timestep_time");
    let mesoscopic = rows.replace("a_0;", ";a").replace("walker", "DEFAULT_PEDTYPE");
    for text in
        [format!("{plain}{rows}"), format!("{tagged}{rows}"), format!("{tagged}{mesoscopic}")]
    {
        assert_eq!(read(&text).unwrap(), xml, "{text}");
    }
}

#[test]
fn a_window_and_an_area_are_cut_out() {
    let cars: Vec<_> =
        [400.0, 410.0, 460.0, 420.0, 430.0, 440.0, 445.0].map(|x| [("a", x, 9.0)]).into();
    let text = fcd(
        "",
        &cars.iter().zip(10..).map(|(cars, time)| (f64::from(time), &cars[..])).collect::<Vec<_>>(),
    );
    let window = |from, to| Some([Entry::Number(from), Entry::Number(to)]);
    let options = Options {
        window: window(10.0, 15.0),
        area: Some([0.0, 0.0, 450.0, 10.0]),
        ..Options::default()
    };
    let reading = read_with(&text, &options).unwrap();
    assert_eq!(spell_times(&reading.trace, 0), [vec![10.0, 11.0], vec![13.0, 14.0, 15.0]]);
    assert_eq!(reading.account.left_out.values().collect::<Vec<_>>(), [&1, &1]);

    let late = Options { window: window(20.0, 30.0), ..Options::default() };
    assert_refused(read_with(&text, &late), None, "runs from 10 s to 16 s");
    let aside = Options { area: Some([0.0, 0.0, 1.0, 1.0]), ..Options::default() };
    assert_refused(read_with(&text, &aside), None, "within [400, 9, 460, 9]");
}

#[test]
fn a_setting_settles_the_unit() {
    let text = one_move("", (13.33, 52.5), (13.34, 52.5));
    assert_refused(read(&text), None, "mobility.coordinates");
    let options = Options { coordinates: Some(Unit::Metres), ..Options::default() };
    assert_abs_diff_eq!(driven_m(&read_with(&text, &options).unwrap().trace), 0.01, epsilon = 1e-9);
}

/// Expected values are from Python's ElementTree, with pyproj's geodesics for traces in degrees.
#[test]
#[ignore = "needs SKYFED_TEST_DATA"]
fn real_traces_match_an_independent_count() {
    for (name, vehicles, fixes, end_s, [width_m, height_m, length_m]) in [
        ("hersfeld.fcd.xml.gz", 250, 43_114, 599.0, [1935.71, 1980.97, 356_603.18]),
        ("hersfeld-persons-geo.fcd.xml.gz", 50, 3040, 119.0, [1692.43, 1575.08, 25_357.32]),
        ("others/friction.fcd.xml", 26, 943, 59.0, [6.60, 722.35, 9282.53]),
        ("others/manila-geo.fcd.xml", 2, 93, 49.0, [246.46, 542.38, 991.64]),
        ("others/ns3-project.fcd.xml.gz", 97, 10_843, 999.0, [3862.89, 5739.27, 151_793.80]),
        ("others/sumo-0.25.fcd.xml.gz", 1, 1215, 1215.0, [30_641.78, 7648.97, 31_711.48]),
    ] {
        let trace = read_path(&test_data("sumo").join(name)).unwrap();
        assert_eq!((trace.start_s, trace.end_s), (0.0, end_s), "{name}");
        assert_eq!((trace.tracks.len(), trace.spells().count()), (vehicles, vehicles), "{name}");
        assert_eq!(trace.spells().flatten().count(), fixes, "{name}");
        let extent_m = |coordinate: fn(&Fix) -> f64| {
            let values = || trace.spells().flatten().map(coordinate);
            values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min)
        };
        let measured =
            [extent_m(|fix| fix.position.x_m), extent_m(|fix| fix.position.y_m), driven_m(&trace)];
        for (ours, theirs) in measured.into_iter().zip([width_m, height_m, length_m]) {
            assert_relative_eq!(ours, theirs, epsilon = 0.01, max_relative = 1e-5);
        }
    }
}

#[test]
#[ignore = "needs SKYFED_TEST_DATA"]
fn real_files_without_a_trace_are_refused_with_the_true_cause() {
    for (name, cause) in [
        ("others/no-timesteps.fcd.xml", "no time steps"),
        ("hersfeld.net.xml.gz", "road network"),
        ("hersfeld.buildings.poly.xml.gz", "polygon file"),
    ] {
        let error = read_path(&test_data("sumo").join(name)).unwrap_err();
        assert!(error.cause.contains(cause), "{error}");
    }
}
