//! What `calibrate` shows of a fit.

use std::path::{Path, PathBuf};

use skyfed_io::findings::{Calibration, Fitted, HeldOut, Measured};
use skyfed_io::run_folder::Mechanism;
use skyfed_io::{OutputError, write_atomically};

use crate::figure::{Axis, Datum, Figure, Kind, Style};
use crate::inspection::{MOST_POINTS, account_lines, file_name, in_columns};
use crate::numbers::{grouped, rounded};
use crate::page::{Page, Panel, Section};

pub const CHANNEL_FILE: &str = "channel.toml";
const CURVE_POINTS: usize = 40;

/// Writes the `[channel]` section, the fit as JSON, figures and a page, and returns the page's path.
pub fn write_calibration_report(
    fit: &Calibration,
    file: &Path,
    folder: &Path,
) -> Result<PathBuf, OutputError> {
    write_atomically(&folder.join(CHANNEL_FILE), fit.to_toml())?;
    write_atomically(&folder.join("calibration.json"), format!("{:#}\n", serde_json::json!(fit)))?;
    let [exponent, shadowing] =
        [fit.path_loss_exponent, fit.shadowing_db].map(|fitted| rounded(fitted.value));
    let warnings = fit
        .warnings
        .iter()
        .map(|warning| Mechanism { name: "warning".into(), setting: warning.clone() });
    let page = Page {
        command: "calibrate",
        answer: format!(
            "In {}, the path-loss exponent is {exponent} and the shadowing is {shadowing} dB.",
            file_name(file)
        ),
        context: format!(
            "On held-out stretches the root mean square error is {}.",
            errors(fit.held_out)
        ),
        tiles: Vec::new(),
        sections: vec![
            Section::Figures(
                "",
                [Some(loss_panel(fit)), correlation_panel(fit)].into_iter().flatten().collect(),
            ),
            Section::Mechanisms("The fit", warnings.chain(lines(fit)).collect()),
            Section::Listing(CHANNEL_FILE, fit.to_toml()),
        ],
        footer: String::new(),
    };
    page.write(folder)
}

pub fn calibration_in_words(fit: &Calibration) -> String {
    in_columns(&lines(fit))
}

fn errors(held_out: HeldOut) -> String {
    let HeldOut {
        fitted_rmse_db: fitted,
        shifted_default_rmse_db: shifted,
        constant_rmse_db: constant,
        ..
    } = held_out;
    let default = held_out
        .default_rmse_db
        .map_or(String::new(), |default| format!("{default:.2} for the default channel, "));
    format!(
        "{fitted:.2} dB, against {default}{shifted:.2} for the default shifted to fit, and {constant:.2} for a constant"
    )
}

fn lines(fit: &Calibration) -> Vec<Mechanism> {
    let within = |fitted: Option<Fitted>, unit: &str| match fitted {
        Some(Fitted { value, low, high }) => {
            format!("{value:.2}{unit} (95%: {low:.2} to {high:.2})")
        }
        None => "not known".into(),
    };
    let (nearest_m, farthest_m) = fit.distances_m;
    let samples = grouped(fit.samples as u64);
    let lines = [
        (
            "samples",
            format!(
                "{samples} of {}, from {nearest_m:.0} to {farthest_m:.0} m",
                fit.measure.in_words().0
            ),
        ),
        ("exponent", within(Some(fit.path_loss_exponent), "")),
        ("intercept", within(fit.intercept_db, " dB at 1 m")),
        ("shadowing", within(Some(fit.shadowing_db), " dB")),
        ("decorrelation", within(fit.shadowing_length_m, " m")),
        ("held-out error", errors(fit.held_out)),
    ];
    let noise = (fit.noise_db > 0.0)
        .then(|| ("set aside", format!("{:.2} dB of fast fading or noise", fit.noise_db)));
    let lines = lines
        .into_iter()
        .chain(noise)
        .map(|(name, setting)| Mechanism { name: name.into(), setting });
    lines.chain(account_lines(&fit.account)).collect()
}

fn loss_panel(fit: &Calibration) -> Panel {
    let mut points = fit.points.clone();
    points.sort_unstable_by(|a, b| a.distance_m.total_cmp(&b.distance_m));
    let curve = |of: fn(&Measured) -> f64| {
        points.chunks(points.len().div_ceil(CURVE_POINTS)).map(move |near| {
            let mean =
                |of: fn(&Measured) -> f64| near.iter().map(of).sum::<f64>() / near.len() as f64;
            Datum::new(mean(|point| point.distance_m.ln()).exp(), mean(of))
        })
    };
    let samples = points.iter().step_by(points.len().div_ceil(MOST_POINTS));
    let spread =
        |mean: Datum| mean.within(mean.y - fit.shadowing_db.value, mean.y + fit.shadowing_db.value);
    let loss =
        if fit.intercept_db.is_some() { "Path loss" } else { "Path loss, less an unknown level" };
    let mut figure =
        Figure::new("Loss against distance", Axis::new("Distance", "m"), Axis::new(loss, "dB"))
            .with(
                "Samples",
                Kind::Points,
                Style::FAINT,
                samples.map(|point| Datum::new(point.distance_m, point.loss_db)),
            )
            .with("Fit", Kind::Line, Style::nth(0), curve(|point| point.fitted_db).map(spread));
    if fit.intercept_db.is_some() {
        figure = figure.with("Default", Kind::Line, Style::nth(1), curve(|point| point.default_db));
    }
    Panel::new("path-loss", &figure, "The band is one deviation of the shadowing.")
}

fn correlation_panel(fit: &Calibration) -> Option<Panel> {
    let (length_m, variance) = (fit.shadowing_length_m?.value, fit.shadowing_db.value.powi(2));
    let share = variance / (variance + fit.noise_db.powi(2));
    let shown_m = 5.0 * length_m;
    let seen = fit.correlations.iter().filter(|(apart_m, _)| *apart_m <= shown_m);
    let places_m = (0..=CURVE_POINTS).map(|point| shown_m * point as f64 / CURVE_POINTS as f64);
    let figure = Figure::new(
        "Shadowing's correlation",
        Axis::new("Distance apart", "m"),
        Axis::new("Correlation", "").including(0.0),
    )
    .line("Fit", places_m.map(|apart_m| Datum::new(apart_m, share * (-apart_m / length_m).exp())))
    .points("Samples", seen.map(|&(apart_m, correlation)| Datum::new(apart_m, correlation)));
    Some(Panel::new("correlation", &figure, ""))
}
