//! Fitting the log-distance channel to a radio log. See `docs/calibration.md`.

mod route;
mod shadowing;
mod stretches;

use std::path::Path;

use skyfed_core::{Db, Dbm, Point, Uav, UavId};
use skyfed_io::InputError;
use skyfed_io::findings::{Calibration, Fitted, HeldOut, Measured, span};
use skyfed_io::radio_log::{self, Measure, Sample};

use self::stretches::{Jackknife, STRETCHES, Sums, stretch_of};
use crate::Error;
use crate::scenario::Scenario;

const FEWEST_SAMPLES: usize = 50;
/// Of the farthest twentieth over the nearest.
const LEAST_DISTANCE_RATIO: f64 = 1.5;
const NEAREST_FAR_M: f64 = 10.0;
/// A greater share of samples without signal shows in the fit.
const MOST_UNHEARD: f64 = 0.02;
const WIDEST_EXPONENT_MARGIN: f64 = 1.5;
const EXPONENTS: [f64; 2] = [0.0, 8.0];
/// In a stretch of fewer decorrelation distances, the jackknife takes too much for independent.
const FEWEST_LENGTHS_IN_A_STRETCH: f64 = 5.0;

/// Loss against ten times the logarithm of the distance.
#[derive(Clone, Copy)]
struct Line {
    intercept_db: f64,
    exponent: f64,
}

impl Line {
    /// By least squares.
    fn through(points: &[Measured]) -> Jackknife<Self> {
        let terms = |point: &Measured| {
            let (x, y) = (decibels(point.distance_m), point.loss_db);
            [1.0, x, y, x * x, x * y]
        };
        Jackknife::summing(points.iter().map(terms)).map(|Sums([count, x, y, xx, xy])| {
            let exponent = (count * xy - x * y) / (count * xx - x * x);
            Self { intercept_db: (y - exponent * x) / count, exponent }
        })
    }

    fn at(self, distance_m: f64) -> f64 {
        self.intercept_db + self.exponent * decibels(distance_m)
    }
}

fn decibels(distance_m: f64) -> f64 {
    Db::from_ratio(distance_m).0
}

/// The scenario says how to read the log, and gives the channel that the fit is held against.
pub fn calibrate(path: &Path, scenario: &Scenario) -> Result<Calibration, Error> {
    let settings = &scenario.signal;
    let mut log = radio_log::read(path, settings, false)?;
    log.measure_distances(settings)?;
    let (route, sent) = (route::travel(&log), settings.tx_power_dbm);
    let point = |(_, sample): &(f64, Sample)| Measured {
        distance_m: sample.distance_m.expect("distances were measured"),
        loss_db: log.measure.loss(sample.value_db, sent.unwrap_or(Dbm(0.0)), scenario.noise()).0,
        fitted_db: 0.0,
        default_db: modelled_loss_db(scenario, sample),
    };
    let mut points: Vec<Measured> = route.iter().map(point).collect();
    let refuse = |(cause, remedy)| {
        InputError::new(path, format!("the data cannot support a fit: {cause}"), remedy)
    };
    check_samples(&points).map_err(refuse)?;
    let line = Line::through(&points);
    let exponent = line.map(|line| line.exponent).fitted();
    check_exponent(exponent).map_err(refuse)?;
    points.iter_mut().for_each(|point| point.fitted_db = line.whole.at(point.distance_m));

    let count = points.len() as f64;
    let absorbed = points
        .iter()
        .map(|point| line.map(|line| line.at(point.distance_m)).variance())
        .sum::<f64>()
        / count;
    let residuals: Vec<(f64, f64)> = route
        .iter()
        .zip(&points)
        .map(|((along_m, _), it)| (*along_m, it.loss_db - it.fitted_db))
        .collect();
    let shadowing = shadowing::fit(&residuals, absorbed);

    let knows_level = log.measure == Measure::PathLoss || sent.is_some();
    let unheard = log.unheard as f64 / (log.unheard + log.samples().count()) as f64;
    let standing = log.samples().count() - points.len();
    log.account.leave_out(standing, "samples taken again in the same place");
    let mut calibration = Calibration {
        measure: log.measure,
        samples: points.len(),
        distances_m: span(points.iter().map(|point| point.distance_m)).expect("there are samples"),
        path_loss_exponent: exponent,
        intercept_db: knows_level.then(|| line.map(|line| line.intercept_db).fitted()),
        shadowing_db: shadowing.deviation_db,
        shadowing_length_m: shadowing.length_m,
        noise_db: shadowing.noise_db,
        held_out: held_out(&points, line, knows_level),
        warnings: Vec::new(),
        account: log.account,
        points,
        correlations: shadowing.correlations,
    };
    calibration.warnings = warnings(&calibration, &route, unheard);
    Ok(calibration)
}

/// The mean over line of sight and blockage. A log that gives no height has the scenario's UAV.
fn modelled_loss_db(Scenario { channel, uav, .. }: &Scenario, sample: &Sample) -> f64 {
    let distance_m = sample.distance_m.unwrap_or_default();
    let other_side_m = |side_m: f64| (distance_m.powi(2) - side_m.powi(2)).max(1.0).sqrt();
    let altitude_m = sample
        .ground_m
        .filter(|&ground_m| ground_m != distance_m)
        .map_or(uav.altitude_m, other_side_m);
    let uav = Uav {
        id: UavId(0),
        position: Point::default(),
        altitude_m,
        radius_m: distance_m,
        roadside: false,
    };
    let clear = channel.clear_probability(&uav, other_side_m(altitude_m));
    let loss_db =
        |line_of_sight| -Db::from_ratio(channel.station_gain(&uav, distance_m, line_of_sight)).0;
    clear * loss_db(true) + (1.0 - clear) * loss_db(false)
}

type Refusal = (String, &'static str);

fn check_samples(points: &[Measured]) -> Result<(), Refusal> {
    if points.len() < FEWEST_SAMPLES {
        let cause = format!(
            "it has {} samples from different places, and needs {FEWEST_SAMPLES}",
            points.len()
        );
        return Err((cause, "log a longer drive"));
    }
    let mut distances_m: Vec<f64> = points.iter().map(|point| point.distance_m).collect();
    distances_m.sort_unstable_by(f64::total_cmp);
    let [near_m, far_m] = [1, 19].map(|twentieths| distances_m[twentieths * points.len() / 20]);
    if far_m < LEAST_DISTANCE_RATIO * near_m {
        let cause = format!(
            "nine samples in ten are from {near_m:.0} to {far_m:.0} m, too narrow a range to show a slope"
        );
        return Err((cause, "measure both near the station and far from it"));
    }
    if far_m < NEAREST_FAR_M {
        let cause = format!("nineteen distances in twenty are under {NEAREST_FAR_M} m");
        return Err((cause, "if they are kilometres, name the column distance_km"));
    }
    if points.iter().all(|point| point.loss_db == points[0].loss_db) {
        return Err(("the signal never changes".into(), "check signal.columns"));
    }
    // A receiver reports its floor for all that is weaker, which would flatten the line.
    let worst_db = points.iter().map(|point| point.loss_db).fold(f64::MIN, f64::max);
    let next_db = points
        .iter()
        .map(|point| point.loss_db)
        .filter(|&loss_db| loss_db < worst_db)
        .fold(f64::MIN, f64::max);
    let [worst, next] = [worst_db, next_db]
        .map(|loss_db| points.iter().filter(|point| point.loss_db == loss_db).count());
    if worst > (points.len() / 50).max(2 * next).max(5) {
        let cause = format!(
            "{worst} of its {} samples have the very weakest value, as at a receiver's floor",
            points.len()
        );
        return Err((
            cause,
            "keep only the part of the drive that is near enough to stay above it",
        ));
    }
    Ok(())
}

fn check_exponent(Fitted { value, low, high }: Fitted) -> Result<(), Refusal> {
    let found = format!("the exponent comes out as {value:.2} (95%: {low:.2} to {high:.2})");
    if !(low > EXPONENTS[0] && value <= EXPONENTS[1]) {
        let cause = format!("{found}, so the loss does not grow with distance as a path loss does");
        return Err((
            cause,
            "check the station's position, the cell and the columns, or log a longer drive",
        ));
    }
    if high - value > WIDEST_EXPONENT_MARGIN {
        return Err((
            format!("{found}, which says too little"),
            "log a longer drive, over a wider range of distances",
        ));
    }
    Ok(())
}

fn held_out(points: &[Measured], line: Jackknife<Line>, knows_level: bool) -> HeldOut {
    let means = Jackknife::summing(
        points.iter().map(|point| [1.0, point.loss_db, point.loss_db - point.default_db]),
    )
    .map(|Sums([count, loss_db, excess_db])| (loss_db / count, excess_db / count));
    let rmse_db = |predict: &dyn Fn(&Measured, usize) -> f64| {
        let error = |(index, point): (usize, &Measured)| {
            (predict(point, stretch_of(index, points.len())) - point.loss_db).powi(2)
        };
        (points.iter().enumerate().map(error).sum::<f64>() / points.len() as f64).sqrt()
    };
    HeldOut {
        stretches: STRETCHES,
        fitted_rmse_db: rmse_db(&|point, stretch| line.without[stretch].at(point.distance_m)),
        default_rmse_db: knows_level.then(|| rmse_db(&|point, _| point.default_db)),
        shifted_default_rmse_db: rmse_db(&|point, stretch| {
            point.default_db + means.without[stretch].1
        }),
        constant_rmse_db: rmse_db(&|_, stretch| means.without[stretch].0),
    }
}

fn warnings(fit: &Calibration, route: &[(f64, Sample)], unheard: f64) -> Vec<String> {
    let length_m = fit.shadowing_length_m.map(|length_m| length_m.value);
    // A jump to another drive counts as one length.
    let lengths = |length_m: f64| {
        route.windows(2).map(|pair| ((pair[1].0 - pair[0].0) / length_m).min(1.0)).sum::<f64>()
    };
    let is_short = length_m
        .is_some_and(|length_m| lengths(length_m) < FEWEST_LENGTHS_IN_A_STRETCH * STRETCHES as f64);
    let HeldOut { fitted_rmse_db, default_rmse_db, .. } = fit.held_out;
    let all = [
        (
            unheard > MOST_UNHEARD,
            "many rows have no signal; if it was too weak there, the exponent is underestimated",
        ),
        (
            fit.intercept_db.is_none(),
            "the intercept cannot be fitted without the power that was sent; give --tx-power-dbm",
        ),
        (
            length_m.is_none(),
            "the decorrelation distance cannot be fitted: even neighbouring samples are unrelated, so any fast fading counts as shadowing too",
        ),
        (
            length_m.is_some() && route.iter().any(|(_, sample)| sample.position.is_none()),
            "without positions, travel is measured by the change in distance, so the decorrelation distance is right only for a drive straight to or from the station",
        ),
        (
            is_short,
            "the log spans under 50 decorrelation distances, so the intervals are too narrow and the shadowing is underestimated",
        ),
        (
            fit.path_loss_exponent.high < 2.0,
            "the loss grows more slowly than in free space, as it does in an antenna's side lobes or a street canyon; do not use the fit beyond the distances measured",
        ),
        (
            fit.shadowing_db.value > 20.0,
            "the shadowing is past the 20 dB that a scenario may have, and was cut to that; check for outliers",
        ),
        (
            default_rmse_db.is_some_and(|default_db| default_db < fitted_rmse_db),
            "the scenario's own channel predicts the held-out stretches better than the fit does",
        ),
    ];
    all.into_iter().filter(|(is_so, _)| *is_so).map(|(_, warning)| warning.into()).collect()
}
