//! Writing a study's tables, and reading them back.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value, json};

use super::{
    ArmName, COMPARISON_CSV_FILE, COMPARISON_JSON_FILE, CURVES_FILE, CellResult, Comparison,
    CurvePoint, Metric, RESULTS_FILE, cell_folder,
};
use crate::results::ResultsFolder;
use crate::run_folder::read::{read_json, read_table};
use crate::run_folder::{FORMAT_VERSION, spreadsheet};
use crate::{InputError, OutputError, write_atomically};

/// The keys of a run's summary that `results.csv` has beside the metrics. None is of the wall clock.
const SUMMARY_COLUMNS: [&str; 16] = [
    "training_mode",
    "stop_reason",
    "rounds",
    "skipped_rounds",
    "uploads",
    "lost_uploads",
    "rejected_uploads",
    "contributors",
    "loss",
    "hindsight_cost",
    "upload_energy_j",
    "averaged_evaluations",
    "attackers",
    "attackers_heard",
    "honest_heard",
    "poisoned_delivered",
];

/// Empty unless the cell ran on the sidelink.
const SIDELINK_COLUMNS: [&str; 5] = [
    "target_return",
    "uplink_bytes",
    "uav_power_dbm",
    "longest_wait_rounds",
    "standard_delivery_ratio",
];

/// Gathers the rows, and replaces the tables once it has them all.
pub struct TableWriter<'a> {
    varied: &'a [String],
    target_accuracy: Option<f64>,
    results: Sheet,
    curves: Sheet,
}

impl<'a> TableWriter<'a> {
    pub fn new(varied: &'a [String], target_accuracy: Option<f64>) -> Self {
        Self { varied, target_accuracy, results: Sheet::new(), curves: Sheet::new() }
    }

    pub fn add_cell(&mut self, arm: &ArmName, seed: u64, result: &Result<CellResult, String>) {
        let cell = result.as_ref().ok();
        let summary = json!(cell.map(|cell| &cell.summary));
        let value = |metric| cell.and_then(|cell| cell.metrics.get(&metric));
        let metrics = Metric::every().map(|metric| (metric, value(metric)));
        self.results.push([
            self.arm_columns(arm),
            json!({ "seed": seed, "status": if cell.is_some() { "finished" } else { "failed" } }),
            SUMMARY_COLUMNS.map(|key| (key, summary[key].clone())).into_iter().collect(),
            json!(BTreeMap::from_iter(metrics)),
            SIDELINK_COLUMNS.map(|key| (key, summary[key].clone())).into_iter().collect(),
            json!({
                "target_accuracy": self.target_accuracy,
                "reached_target": self.target_accuracy.and(cell).map(CellResult::reached_target),
                "folder": cell_folder(arm, seed),
                "error": result.as_ref().err(),
            }),
        ]);
    }

    pub fn add_point(&mut self, point: &CurvePoint) {
        self.curves.push([json!(point)]);
    }

    /// `comparison.json` is written last: it marks the tables as whole.
    pub fn finish(
        self,
        folder: &ResultsFolder,
        comparison: &Comparison,
    ) -> Result<(), OutputError> {
        let path = |name| folder.path().join(name);
        self.means(comparison).write(&path(COMPARISON_CSV_FILE))?;
        self.results.write(&path(RESULTS_FILE))?;
        self.curves.write(&path(CURVES_FILE))?;
        write_atomically(&path(COMPARISON_JSON_FILE), format!("{:#}\n", json!(comparison)))
    }

    fn means(&self, comparison: &Comparison) -> Sheet {
        let mut sheet = Sheet::new();
        for arm in &comparison.arms {
            for (metric, result) in &arm.metrics {
                let target = self.target_accuracy.filter(|_| metric.is_to_target());
                let difference = json!(result.difference);
                sheet.push([
                    self.arm_columns(&arm.id),
                    json!({ "training_mode": arm.training_mode, "metric": metric }),
                    json!(result.value),
                    json!({
                        "failed": arm.failed.len(),
                        "target_accuracy": target,
                        "never_reached": target.and(Some(arm.never_reached)),
                        "baseline": comparison.baseline,
                        "pairs": difference["seeds"],
                        "difference": difference["mean"],
                        "difference_low": difference["low"],
                        "difference_high": difference["high"],
                    }),
                ]);
            }
        }
        sheet
    }

    fn arm_columns(&self, arm: &ArmName) -> Value {
        let mut columns = json!({ "arm": arm.name, "scenario": arm.scenario });
        for key in self.varied {
            // The setting `rounds` is not the rounds that were completed.
            let is_taken = SUMMARY_COLUMNS.contains(&key.as_str());
            let column = if is_taken { format!("scenario.{key}") } else { key.clone() };
            columns[column] = json!(arm.settings.get(key));
        }
        columns
    }
}

/// A CSV file whose columns are the keys of its first row.
struct Sheet {
    writer: csv::Writer<Vec<u8>>,
    has_header: bool,
}

impl Sheet {
    fn new() -> Self {
        Self { writer: csv::Writer::from_writer(Vec::new()), has_header: false }
    }

    /// A row is some JSON objects, side by side.
    fn push(&mut self, parts: impl AsRef<[Value]>) {
        let fields = || parts.as_ref().iter().filter_map(Value::as_object).flat_map(Map::iter);
        if !std::mem::replace(&mut self.has_header, true) {
            self.writer.write_record(fields().map(|(key, _)| key)).expect("memory takes any text");
        }
        let text = |(_, value): (_, &Value)| match value {
            Value::Null => String::new(),
            Value::String(text) => spreadsheet::guard(text).unwrap_or_else(|| text.clone()),
            other => other.to_string(),
        };
        self.writer.write_record(fields().map(text)).expect("rows have the same columns");
    }

    fn write(self, path: &Path) -> Result<(), OutputError> {
        write_atomically(path, self.writer.into_inner().expect("memory takes any text"))
    }
}

/// All that a study's report is drawn from.
#[derive(Clone, Debug, PartialEq)]
pub struct Tables {
    pub comparison: Comparison,
    pub curves: Vec<CurvePoint>,
}

impl Tables {
    pub fn read(folder: &Path) -> Result<Self, InputError> {
        let path = folder.join(COMPARISON_JSON_FILE);
        if !path.exists() {
            let cause = "this study was interrupted or is still going, and has no tables yet";
            return Err(InputError::new(folder, cause, "repeat its command with --resume"));
        }
        let comparison: Comparison = read_json(&path)?;
        crate::input::check_format(
            &path,
            "study",
            comparison.format_version.into(),
            FORMAT_VERSION,
        )?;
        let mut curves: Vec<CurvePoint> = read_table(&folder.join(CURVES_FILE), false)?;
        curves.iter_mut().for_each(|point| spreadsheet::unguard(&mut point.arm));
        Ok(Self { comparison, curves })
    }
}
