//! What `inspect` and `calibrate` find in a user's file.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};
use skyfed_core::{Bounds, Building, Dataset, Samples};

use crate::Account;
use crate::data::Legend;
use crate::radio_log::{Measure, RadioLog};
use crate::trace::{Reading, time_in_words};

/// A file as it was read.
#[derive(Clone, Debug)]
pub enum Inspection {
    Trace(Reading),
    Radio(RadioLog),
    Buildings(Vec<Building>, Account),
    Data(Dataset, Legend, Account),
}

impl Inspection {
    pub fn account(&self) -> &Account {
        match self {
            Self::Trace(Reading { account, .. })
            | Self::Radio(RadioLog { account, .. })
            | Self::Buildings(_, account)
            | Self::Data(.., account) => account,
        }
    }

    /// Counts and extents, as a JSON object. What the file does not give is null.
    pub fn facts(&self) -> Value {
        match self {
            Self::Trace(Reading { trace, plane, .. }) => {
                let fixes = || trace.spells().flatten();
                let legs = || trace.spells().flat_map(|spell| spell.windows(2));
                let ends_s =
                    || trace.spells().map(|spell| [spell[0].time_s, spell[spell.len() - 1].time_s]);
                let (first_s, last_s) = span(ends_s().flatten()).unzip();
                let present_s: f64 = ends_s().map(|[from_s, to_s]| to_s - from_s).sum();
                let driven_m: f64 =
                    legs().map(|leg| leg[0].position.distance_m(leg[1].position)).sum();
                let bounds = Bounds::around(fixes().map(|fix| fix.position));
                json!({
                    "kind": "trace",
                    "vehicles": trace.tracks.len(),
                    "positions": fixes().count(),
                    "first_time": first_s.map(time_in_words),
                    "last_time": last_s.map(time_in_words),
                    "duration_s": first_s.zip(last_s).map(|(first_s, last_s)| last_s - first_s),
                    "width_m": bounds.size_m()[0],
                    "height_m": bounds.size_m()[1],
                    "bounds_m": corners(bounds),
                    "origin": plane,
                    "driven_m": driven_m,
                    "mean_speed_kmh": 3.6 * driven_m / present_s,
                })
            }
            Self::Radio(log) => {
                let size_m =
                    Bounds::around(log.samples().filter_map(|sample| sample.position)).size_m();
                let [width_m, height_m] = size_m.map(|size_m| size_m.is_finite().then_some(size_m));
                json!({
                    "kind": "radio log",
                    "measure": log.measure,
                    "samples": log.samples().count(),
                    "vehicles": log.drives.len(),
                    "cells": log.cells,
                    "values_db": span(log.samples().map(|sample| sample.value_db)),
                    "distances_m": span(log.samples().filter_map(|sample| sample.distance_m.or(sample.ground_m))),
                    "duration_s": span(log.samples().filter_map(|sample| sample.time_s)).map(|(first_s, last_s)| last_s - first_s),
                    "width_m": width_m,
                    "height_m": height_m,
                    "origin": log.plane,
                })
            }
            Self::Buildings(buildings, _) => {
                let bounds = Bounds::around(
                    buildings.iter().flat_map(|building| building.footprint.iter().copied()),
                );
                json!({
                    "kind": "buildings",
                    "buildings": buildings.len(),
                    "heights_m": span(buildings.iter().map(|building| building.height_m)),
                    "width_m": bounds.size_m()[0],
                    "height_m": bounds.size_m()[1],
                    "bounds_m": corners(bounds),
                })
            }
            Self::Data(Dataset { train, test, .. }, legend, _) => json!({
                "kind": "data set",
                "train_samples": train.len(),
                "test_samples": test.len(),
                "shape": [train.shape.channels, train.shape.height, train.shape.width],
                "classes": legend.classes.iter().zip(class_counts(train, legend)).collect::<BTreeMap<_, _>>(),
                "owners": legend.owners.as_ref().map(|owners| owners.names.len()),
            }),
        }
    }

    /// The facts and the account together.
    pub fn to_json(&self) -> Value {
        let [facts, account] =
            [self.facts(), json!(self.account())].map(|part| part.as_object().cloned());
        facts.into_iter().chain(account).flatten().collect()
    }
}

pub fn class_counts(samples: &Samples, legend: &Legend) -> Vec<u64> {
    let mut counts = vec![0; legend.classes.len()];
    samples.labels.iter().for_each(|&label| counts[usize::from(label)] += 1);
    counts
}

/// The least and the most.
pub fn span(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values.map(|value| (value, value)).reduce(|(a, b), (c, d)| (a.min(c), b.max(d)))
}

fn corners(Bounds { least, most }: Bounds) -> [f64; 4] {
    [least.x_m, least.y_m, most.x_m, most.y_m]
}

/// An estimate with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Fitted {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

/// Root mean square errors on stretches that each predictor was not fitted to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct HeldOut {
    pub stretches: usize,
    pub fitted_rmse_db: f64,
    /// Of the scenario's own channel. Unknown where the log's level is.
    pub default_rmse_db: Option<f64>,
    /// Of that channel, moved up or down to fit.
    pub shifted_default_rmse_db: f64,
    /// Of the mean loss, whatever the distance.
    pub constant_rmse_db: f64,
}

/// A sample as the fit saw it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measured {
    pub distance_m: f64,
    pub loss_db: f64,
    pub fitted_db: f64,
    pub default_db: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Calibration {
    pub measure: Measure,
    pub samples: usize,
    pub distances_m: (f64, f64),
    pub path_loss_exponent: Fitted,
    /// The loss at 1 m. Unknown without the power that was sent.
    pub intercept_db: Option<Fitted>,
    pub shadowing_db: Fitted,
    /// Unknown where the samples are too far apart to show it.
    pub shadowing_length_m: Option<Fitted>,
    /// The deviation of what changes from one sample to the next, and so is no shadowing.
    pub noise_db: f64,
    pub held_out: HeldOut,
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub account: Account,
    #[serde(skip)]
    pub points: Vec<Measured>,
    /// The correlation of what the line leaves, at each distance apart.
    #[serde(skip)]
    pub correlations: Vec<(f64, f64)>,
}

impl Calibration {
    /// A scenario that holds only a `[channel]` section.
    pub fn to_toml(&self) -> String {
        let line = |key: &str, fitted: Option<Fitted>, most: f64, unknown: &str| match fitted {
            Some(Fitted { value, low, high }) => {
                format!("{key} = {:.3}  # 95%: {low:.3} to {high:.3}\n", value.min(most))
            }
            None => format!("# {key} is left as it is: {unknown}.\n"),
        };
        let (nearest_m, farthest_m) = self.distances_m;
        let head = format!(
            "# Fitted to {} samples from {nearest_m:.0} to {farthest_m:.0} m.\n",
            self.samples
        );
        let length_m = self.shadowing_length_m.map(|it| Fitted { value: it.value.max(1.0), ..it });
        [
            head.as_str(),
            "[channel]\nmodel = \"log-distance\"\n",
            &line("path_loss_exponent", Some(self.path_loss_exponent), 8.0, ""),
            &line("intercept_db", self.intercept_db, 200.0, "the power that was sent is not known"),
            &line("shadowing_db", Some(self.shadowing_db), 20.0, ""),
            &line("shadowing_length_m", length_m, 1e6, "the samples do not show it"),
            "# What was measured already holds the obstacles and the antennas.\n",
            "blockage = \"none\"\nlos_loss_db = 0\nnlos_loss_db = 0\n",
            if self.intercept_db.is_some() { "antenna_gain_db = 0\n" } else { "" },
        ]
        .concat()
    }
}
