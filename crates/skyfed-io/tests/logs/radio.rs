//! Radio logs.

use approx::assert_abs_diff_eq;
use skyfed_core::reading::Entry;
use skyfed_core::{Db, Dbm};
use skyfed_io::InputError;
use skyfed_io::radio_log::{self, Measure, RadioLog, SignalSettings};

use crate::{assert_refused, with_file};

const SPARSE: &str = "Time,x,y,alt,RSRP (dBm),SINR,cell id\n0,30,0,50,,,\n1,,,,-80,10,a\n2,30,80,50,,,\n\
                          2,30,80,50,-90,5,b\n3,30,90,50,0,0,\n40,,,,-70,20,a\n";

fn read(text: &str, settings: &SignalSettings) -> Result<RadioLog, InputError> {
    with_file("drive.csv", text, |path| radio_log::read(path, settings, false))
}

fn distances_m(text: &str, settings: &SignalSettings) -> Result<Vec<f64>, InputError> {
    let mut log = read(text, settings)?;
    log.measure_distances(settings)?;
    Ok(log.samples().filter_map(|sample| sample.distance_m).collect())
}

#[test]
fn a_sample_takes_its_place_from_the_rows_around_it_and_needs_its_station() {
    let mut settings = SignalSettings::default();
    assert_refused(distances_m(SPARSE, &settings), None, "--station");
    settings.station = Some([0.0, 0.0]);
    assert_refused(distances_m(SPARSE, &settings), None, "signal.cell to one of \"a\" (2 samples)");
    settings.cell = Some(Entry::Text("A".into()));
    assert_refused(distances_m(SPARSE, &settings), None, "signal.station_height_m");
    settings.station_height_m = Some(170.0);
    assert_eq!(distances_m(SPARSE, &settings).unwrap(), [130.0]);
}

#[test]
fn a_station_in_degrees_is_projected_with_the_log() {
    let text = "lat;lon;Path loss [dB]\n52,5;13,3302;80\n52,5001;13,33;81\n";
    let at = |station| {
        distances_m(text, &SignalSettings { station: Some(station), ..SignalSettings::default() })
    };
    // Geodesic lengths from pyproj.
    assert_abs_diff_eq!(&at([13.33, 52.5]).unwrap()[..], &[13.582, 11.128][..], epsilon = 1e-3);
    assert_refused(at([52.5, 13.33]), None, "longitude, then latitude");
}

#[test]
fn a_log_without_a_usable_signal_is_refused() {
    let settings = SignalSettings::default();
    assert_refused(read("distance,loss\n1,2\n", &settings), None, "signal.columns.path_loss");
    assert_refused(read("distance,path_loss\n10,-80\n20,-90\n", &settings), None, "sign and unit");
    assert_refused(
        read("distance,rsrp (dBW)\n10,-80\n", &settings),
        None,
        "the unit of the column",
    );
    assert_eq!(distances_m("distance_km,snr\n0.5,3\n0,4\n", &settings).unwrap(), [500.0]);
}

#[test]
fn a_replay_keeps_outages_and_closes_up_silences() {
    let log = read(SPARSE, &SignalSettings::default()).unwrap();
    assert_eq!(log.measure, Measure::Rsrp);
    let gains = log.signals(Dbm(15.0), Dbm(-95.0)).unwrap().remove(0).gains;
    let steps: Vec<f64> =
        gains.into_iter().flat_map(|(until_s, gain)| [until_s, -Db::from_ratio(gain).0]).collect();
    assert_abs_diff_eq!(
        &steps[..],
        &[1.0, 95.0, 2.0, 105.0, 3.0, 250.0, 4.0, 85.0][..],
        epsilon = 1e-9
    );
    assert_eq!(Measure::Snr.loss(10.0, Dbm(30.0), Dbm(-95.0)), Db(115.0));
}
