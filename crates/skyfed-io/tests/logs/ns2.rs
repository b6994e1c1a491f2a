//! ns-2 movement files.

use approx::assert_abs_diff_eq;
use skyfed_core::Trace;
use skyfed_core::reading::Entry;
use skyfed_io::trace::Options;

use crate::{assert_refused, read, read_with, spell_times};

const SCRIPT: &str = r#"# nodes: 2
$node_(0) set X_ 0.0
$node_(0) set Y_ 0.0
$node_(0) set Z_ 0.0
$god_ set-dist 0 1 1
$ns_ at 2.0 "$node_(0) setdest 30 40 10"
$ns_ at 12.0 "$node_(0) setdest 0 0 5"
$ns_ at 10.0 "$node_(0) setdest 130 40 10"
$node_(1) set X_ 7
$node_(1) set Y_ 8
$ns_ at 4.0 "$node_(1) set X_ 9"
"#;

fn assert_path(trace: &Trace, track: usize, expected: &[[f64; 3]]) {
    let fixes = trace.tracks[track].spells.iter().flatten();
    let path: Vec<f64> =
        fixes.flat_map(|fix| [fix.time_s, fix.position.x_m, fix.position.y_m]).collect();
    assert_abs_diff_eq!(&path[..], expected.as_flattened(), epsilon = 2e-3);
}

#[test]
fn a_node_stops_on_arrival_and_a_later_order_overrides() {
    let (trace, end_s) = (read(SCRIPT).unwrap(), 12.0 + 50_f64.hypot(40.0) / 5.0);
    let stops = [
        [0.0, 0.0, 0.0],
        [2.0, 0.0, 0.0],
        [7.0, 30.0, 40.0],
        [10.0, 30.0, 40.0],
        [12.0, 50.0, 40.0],
        [end_s, 0.0, 0.0],
    ];
    assert_path(&trace, 0, &stops);
    assert_path(&trace, 1, &[[0.0, 7.0, 8.0], [4.0, 7.0, 8.0], [4.0, 9.0, 8.0], [end_s, 9.0, 8.0]]);
    assert_eq!(trace.tracks[1].spells.len(), 2);
    assert_eq!(read(format!("\u{feff}{}", SCRIPT.replace('\n', "\r\n"))).unwrap(), trace);
}

#[test]
fn a_window_and_an_area_cut_through_long_legs() {
    let window = Some([Entry::Number(3.0), Entry::Number(9.0)]);
    let options = Options { window, area: Some([-1.0, -1.0, 99.0, 32.0]), ..Options::default() };
    assert_path(
        &read_with(SCRIPT, &options).unwrap().trace,
        1,
        &[[3.0, 6.0, 8.0], [6.0, 24.0, 32.0]],
    );
}

#[test]
fn sumos_export_gives_positions_already_reached() {
    let text = "$node_(4) set X_ 5\n$node_(4) set Y_ 0\n$ns_ at 3.0 \"$node_(4) setdest 5 0 0.00\"\n\
                $ns_ at 4.0 \"$node_(4) setdest 7 0 2.00\"\n$ns_ at 5.0 \"$node_(4) setdest 11 0 4.00\"\n";
    let trace = read(text).unwrap();
    assert_path(&trace, 0, &[[3.0, 5.0, 0.0], [4.0, 7.0, 0.0], [5.0, 11.0, 0.0]]);
    assert_eq!((trace.tracks[0].name.as_str(), spell_times(&trace, 0).len()), ("4", 1));
}

#[test]
fn a_bad_command_is_named() {
    for (old, new) in [
        ("30 40 10\"", "30 40 1"),
        ("30 40 10", "30 40"),
        ("30 40 10", "nan 40 1"),
        ("30 40 10", "30 40 -1"),
    ] {
        assert_refused(read(SCRIPT.replacen(old, new, 1)), Some(6), "no whole movement command");
    }
    assert_refused(
        read(SCRIPT.replace("$node_(1) set Y_ 8", "")),
        None,
        "node 1 has no starting position",
    );
}
