//! From the cells' folders to the study's tables, with one run in memory at a time.

use std::collections::BTreeMap;

use skyfed_io::results::ResultsFolder;
use skyfed_io::run_folder::FORMAT_VERSION;
use skyfed_io::study_folder::{
    ArmResult, CellResult, Comparison, CurvePoint, FailedCell, FinishedCell, Metric, MetricResult,
    TableWriter, Target, TargetRule,
};

use super::measure::{MeanCurves, Overlap, metrics};
use super::{Cell, Failures, Study};
use crate::Error;
use crate::statistics::{Tally, estimate};

impl Study {
    /// Writes the tables. A cell that has not finished counts as failed, for the reason in
    /// `failures` if that has one.
    pub fn tabulate(
        &self,
        folder: &ResultsFolder,
        failures: &Failures,
    ) -> Result<Comparison, Error> {
        let cells = Cells { study: self, folder, failures };
        let target = cells.target();
        let measured = |cell: FinishedCell| metrics(&cell, target.accuracy);
        let baseline: Vec<_> =
            cells.of(self.baseline).map(|cell| cell.map(measured).unwrap_or_default()).collect();
        let mut tables = TableWriter::new(&self.varied, target.accuracy);
        let arms =
            (0..self.arms.len()).map(|arm| cells.sum_up(arm, target, &baseline, &mut tables));
        let comparison = Comparison {
            format_version: FORMAT_VERSION,
            skyfed_version: env!("CARGO_PKG_VERSION").into(),
            first_seed: self.seeds.start,
            seeds: self.seeds().count() as u32,
            varied: self.varied.clone(),
            baseline: self.arms[self.baseline].id.name.clone(),
            target,
            arms: arms.collect(),
        };
        tables.finish(folder, &comparison)?;
        Ok(comparison)
    }
}

struct Cells<'a> {
    study: &'a Study,
    folder: &'a ResultsFolder,
    failures: &'a Failures,
}

impl Cells<'_> {
    /// An arm's cells in order of seed, each read when it is asked for.
    fn of(&self, arm: usize) -> impl Iterator<Item = Result<FinishedCell, String>> {
        self.study.seeds().map(move |seed| {
            let cell = Cell { arm, seed };
            if let Some(error) = self.failures.get(&cell) {
                return Err(error.clone());
            }
            let read = FinishedCell::read(&self.study.cell_path(self.folder, cell));
            read.map_err(|error| error.to_string())?.ok_or_else(|| "it did not finish".into())
        })
    }

    fn target(&self) -> Target {
        let stops = self.study.arms.iter().filter_map(|arm| arm.scenario.stop.accuracy);
        match (self.study.target_accuracy, stops.reduce(f64::min)) {
            (accuracy @ Some(_), _) => Target { accuracy, rule: TargetRule::Given },
            (_, accuracy @ Some(_)) => Target { accuracy, rule: TargetRule::StopAccuracy },
            _ => {
                let finals =
                    self.of(self.study.baseline).flatten().flat_map(|c| c.summary.accuracy);
                let near = |mean: f64| (Target::PERCENT_OF_BASELINE * mean).floor() / 100.0;
                Target { accuracy: estimate(finals).mean.map(near), rule: TargetRule::NearBaseline }
            }
        }
    }

    /// `baseline` has the baseline's metrics on each seed.
    fn sum_up(
        &self,
        arm: usize,
        target: Target,
        baseline: &[BTreeMap<Metric, f64>],
        tables: &mut TableWriter,
    ) -> ArmResult {
        let mut result = ArmResult { id: self.study.arms[arm].id.clone(), ..ArmResult::default() };
        let mut tallies = Metric::every()
            .map(|metric| (metric, Tally::default(), Tally::default()))
            .collect::<Vec<_>>();
        let mut overlap = Overlap::EVERYTHING;
        for ((seed, cell), baseline) in self.study.seeds().zip(self.of(arm)).zip(baseline) {
            let cell = cell.map(|cell| {
                overlap.narrow(&cell.rounds);
                CellResult { metrics: metrics(&cell, target.accuracy), summary: cell.summary }
            });
            tables.add_cell(&result.id, seed, &cell);
            let cell = match cell {
                Ok(cell) => cell,
                Err(error) => {
                    result.failed.push(FailedCell { seed, error });
                    continue;
                }
            };
            for (metric, values, differences) in &mut tallies {
                let Some(&value) = cell.metrics.get(metric) else { continue };
                values.add(value);
                if let Some(theirs) = baseline.get(metric) {
                    differences.add(value - theirs);
                }
            }
            result.finished += 1;
            result.never_reached += u32::from(target.accuracy.is_some() && !cell.reached_target());
            result.training_mode = Some(cell.summary.training_mode);
            result.averaged_evaluations =
                result.averaged_evaluations.max(cell.summary.averaged_evaluations);
            result.mechanisms = cell.summary.mechanisms;
        }
        tallies.retain(|(metric, values, _)| {
            Metric::SUPERVISED.contains(metric) || values.estimate().seeds > 0
        });
        for (metric, values, differences) in tallies {
            let difference = (arm != self.study.baseline).then(|| differences.estimate());
            result.metrics.insert(metric, MetricResult { value: values.estimate(), difference });
        }
        self.add_curves(arm, &result, overlap, tables);
        result
    }

    fn add_curves(
        &self,
        arm: usize,
        result: &ArmResult,
        overlap: Overlap,
        tables: &mut TableWriter,
    ) {
        let mut curves = MeanCurves::over(overlap);
        self.of(arm).flatten().for_each(|cell| curves.add(&cell.rounds));
        for (along, at, accuracy) in curves.estimates() {
            tables.add_point(&CurvePoint {
                arm: result.id.name.clone(),
                training_mode: result.training_mode.clone(),
                along,
                at,
                accuracy: accuracy.mean,
                low: accuracy.low,
                high: accuracy.high,
            });
        }
    }
}
