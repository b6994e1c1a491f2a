//! Fitting the channel to logs whose truth is known.

use rand::RngExt;
use rand_distr::StandardNormal;
use skyfed_core::Seed;
use skyfed_io::findings::{Calibration, Fitted};
use skyfed_sim::{Error, calibrate};

use crate::{loaded, run};

/// The exponent, the intercept, the shadowing and its decorrelation distance.
const TRUTH: [f64; 4] = [2.8, 35.0, 6.0, 25.0];

/// A drive in steps of 2 m that spirals out from a station at the origin, and in again.
/// `row` gets x, y and the loss.
fn drive(seed: u64, length_m: f64, noise_db: f64, row: impl Fn(f64, f64, f64) -> String) -> String {
    let mut stream = Seed::new(seed).stream();
    let mut normal = || stream.sample::<f64, _>(StandardNormal);
    let (rho, mut shadow, mut angle) = ((-2.0 / length_m).exp(), normal(), 0.0_f64);
    let sample = |step: u32| {
        let distance_m = 20.0 + 1.2 * f64::from((step % 1000).min(1000 - step % 1000));
        angle += 1.6 / distance_m;
        shadow = rho * shadow + (1.0 - rho * rho).sqrt() * normal();
        let loss_db = TRUTH[1]
            + 10.0 * TRUTH[0] * distance_m.log10()
            + TRUTH[2] * shadow
            + noise_db * normal();
        row(distance_m * angle.cos(), distance_m * angle.sin(), loss_db) + "\n"
    };
    (0..4000).map(sample).collect()
}

fn fit(text: &str, words: &str) -> Result<Calibration, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    calibrate(file.path(), &loaded(&format!("city {words}"))?.scenario)
}

fn fit_placed(seed: u64, length_m: f64, noise_db: f64) -> Calibration {
    let rows = drive(seed, length_m, noise_db, |x, y, loss| format!("{x},{y},{loss}"));
    fit(&format!("x,y,path_loss\n{rows}"), "signal.station=[0,0]").unwrap()
}

#[test]
fn the_intervals_hold_the_truth_as_often_as_they_say_and_are_not_wide() {
    for noise_db in [0.0, 3.0] {
        let (mut hits, mut widths) = ([0; 4], [0.0; 4]);
        for seed in 0..100 {
            let fit = fit_placed(seed, TRUTH[3], noise_db);
            let found = [
                fit.path_loss_exponent,
                fit.intercept_db.unwrap(),
                fit.shadowing_db,
                fit.shadowing_length_m.unwrap(),
            ];
            for (index, Fitted { low, high, .. }) in found.into_iter().enumerate() {
                hits[index] += u32::from((low..=high).contains(&TRUTH[index]));
                widths[index] += (high - low) / 100.0;
            }
        }
        // 95 in 100, less three standard errors.
        assert!(hits.iter().all(|&hits| hits >= 88), "{hits:?}");
        assert!(
            widths.iter().zip([0.8, 20.0, 1.3, 14.0]).all(|(width, most)| *width < most),
            "{widths:?}"
        );
    }
}

#[test]
fn rsrp_and_snr_give_the_same_fit_once_the_power_is_known() {
    let log = |name: &str, value: fn(f64) -> f64| {
        format!(
            "distance,{name}\n{}",
            drive(0, 25.0, 0.0, |x, y, loss| format!("{},{}", x.hypot(y), value(loss)))
        )
    };
    let section = fit(&log("path_loss", |loss| loss), "").unwrap().to_toml();
    assert_eq!(
        fit(&log("rsrp", |loss| 15.0 - loss), "signal.tx_power_dbm=15").unwrap().to_toml(),
        section
    );
    assert_eq!(
        fit(&log("snr", |loss| 30.0 - loss + 95.0), "signal.tx_power_dbm=30").unwrap().to_toml(),
        section
    );
    let blind = fit(&log("rsrp", |loss| 15.0 - loss), "").unwrap();
    assert!(blind.intercept_db.is_none() && blind.warnings[0].contains("--tx-power-dbm"));
}

#[test]
fn the_section_is_a_scenario_that_runs_with_the_fitted_channel() {
    let (fit, file) = (fit_placed(1, 25.0, 0.0), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, fit.to_toml()).unwrap();
    let words = format!("{} rounds=2", file.path().display());
    let gain = loaded(&words).unwrap().scenario.channel.path_gain(100.0, true);
    let fitted_db = fit.intercept_db.unwrap().value + 20.0 * fit.path_loss_exponent.value;
    approx::assert_abs_diff_eq!(-10.0 * gain.log10(), fitted_db, epsilon = 0.02);
    assert_eq!(run(&words).rounds.len(), 2);
}

#[test]
fn it_says_when_the_data_cannot_support_a_fit() {
    let log = |row: fn(f64, f64) -> (f64, f64)| {
        let line =
            |x: f64, y, loss| format!("{},{}", row(x.hypot(y), loss).0, row(x.hypot(y), loss).1);
        format!("distance,path_loss\n{}", drive(0, 25.0, 0.0, line))
    };
    for (text, cause) in [
        ("distance,path_loss\n10,60\n100,80\n".into(), "it has 2 samples"),
        (log(|distance, loss| (500.0 + distance / 10.0, loss)), "too narrow a range"),
        (log(|distance, loss| (distance / 1e3, loss)), "kilometres"),
        (log(|distance, loss| (distance, loss.min(115.0))), "floor"),
        (log(|distance, _| (distance, 90.0)), "never changes"),
        (log(|distance, loss| (distance, 200.0 - loss)), "does not grow with distance"),
    ] {
        let error = fit(&text, "").unwrap_err().to_string();
        assert!(error.contains("cannot support a fit") && error.contains(cause), "{error}");
    }
    let sparse = fit_placed(0, 0.01, 0.0);
    assert!(sparse.shadowing_length_m.is_none() && sparse.warnings[0].contains("decorrelation"));
    assert!(
        fit_placed(0, 600.0, 0.0).warnings.iter().any(|warning| warning.contains("too narrow"))
    );
}

#[test]
#[ignore = "needs SKYFED_TEST_DATA"]
fn a_real_flight_is_predicted_better_than_by_the_default() {
    let path = format!("{}/radio/uav-lte-a2g.csv.gz", std::env::var("SKYFED_TEST_DATA").unwrap());
    let fit = calibrate(path.as_ref(), &Default::default()).unwrap();
    // The data set's notes give 0.57 for a plain fit.
    approx::assert_abs_diff_eq!(fit.path_loss_exponent.value, 0.57, epsilon = 0.01);
    let errors = fit.held_out;
    assert!(
        errors.fitted_rmse_db
            < 0.6 * errors.default_rmse_db.unwrap().min(errors.shifted_default_rmse_db)
    );
}
