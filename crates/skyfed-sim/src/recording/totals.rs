//! Adding a run's rounds up into its summary.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use skyfed_fl::model::Method;
use skyfed_io::run_folder::{FORMAT_VERSION, PdrRow, RoundRow, Summary, UploadRow};

use crate::engine::StopReason;
use crate::scenario::Scenario;
use crate::statistics::median;
use crate::{Error, Simulation};

/// Checkpoints hold it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Totals {
    /// Only its sums and the last round's figures are filled in.
    summary: Summary,
    resource_cost: f64,
    hindsight_cost: f64,
    lacks_hindsight: bool,
    /// The latest, as many as the summary averages.
    evaluated: VecDeque<RoundRow>,
    round_walls_s: Vec<f64>,
    /// Over all the processes that have worked on the run.
    pub wall_s: f64,
}

impl Totals {
    pub fn rounds(&self) -> u32 {
        self.summary.rounds
    }

    pub fn add(
        &mut self,
        scenario: &Scenario,
        row: RoundRow,
        uploads: &[UploadRow],
        wall: Duration,
    ) {
        let summary = &mut self.summary;
        summary.rounds += 1;
        (summary.time_s, summary.accuracy, summary.loss) = (row.time_s, row.accuracy, row.loss);
        summary.vehicle_energy_j += row.vehicle_energy_j;
        summary.upload_energy_j +=
            uploads.iter().map(|u| u.upload_j + u.relay_energy_j).sum::<f64>();
        summary.uav_energy_j += row.uav_energy_j;
        summary.uploads += u64::from(row.selected);
        summary.lost_uploads += u64::from(row.selected - row.delivered);
        summary.rejected_uploads += u64::from(row.delivered - row.accepted);
        summary.skipped_rounds += u32::from(row.skipped);
        summary.fleet.count(&row, uploads);
        self.resource_cost += row.resource_cost;
        self.hindsight_cost += row.hindsight_cost.unwrap_or(0.0);
        self.lacks_hindsight |= row.hindsight_cost.is_none();
        self.round_walls_s.push(wall.as_secs_f64());
        if row.accuracy.is_some() {
            keep_latest(&mut self.evaluated, row, scenario);
        }
    }

    /// The summary but for its mechanisms and `wall_s`, and any delivery curve.
    pub fn conclude(
        self,
        simulation: &mut Simulation,
        stop_reason: StopReason,
    ) -> Result<(Summary, Vec<PdrRow>), Error> {
        let Self { mut summary, mut evaluated, mut round_walls_s, .. } = self;
        let ended_evaluated = summary.accuracy.is_some();
        if !ended_evaluated {
            let evaluation = simulation.evaluate()?;
            summary.accuracy = Some(evaluation.accuracy).filter(|share| !share.is_nan());
            summary.loss = Some(evaluation.loss);
        }
        let metrics = simulation.learning.metrics().into_iter();
        summary.metrics = metrics.map(|(name, value)| (name, Some(value))).collect();
        let (scenario, rounds) = (simulation.scenario(), summary.rounds);
        let per_round =
            |total: f64, is_known| (is_known && rounds > 0).then(|| total / f64::from(rounds));
        summary.format_version = FORMAT_VERSION;
        summary.skyfed_version = env!("CARGO_PKG_VERSION").into();
        summary.training_mode = scenario.training_mode().into();
        summary.keeps_reputations = scenario.can_distrust();
        summary.resource_cost = per_round(self.resource_cost, !scenario.trains_by(Method::Central));
        summary.hindsight_cost = per_round(self.hindsight_cost, !self.lacks_hindsight);
        summary.vehicles = simulation.vehicle_count() as u64;
        summary.contributors = simulation.contributor_count() as u64;
        summary.fleet.uavs = scenario.uav.count as u32;
        summary.fleet.roadside_units = scenario.roadside.units() as u32;
        summary.fleet.rounds_per_battery = simulation.rounds_per_battery(rounds);
        summary.stop_reason = stop_reason.name().into();
        summary.wall_s_per_round = median(&mut round_walls_s);
        let pdr = simulation.learning.conclude(&mut summary)?;
        if summary.sidelink.is_none() {
            if !ended_evaluated {
                let (accuracy, loss) = (summary.accuracy, summary.loss);
                let backdoor_success = summary.backdoor_success();
                let last = RoundRow { accuracy, loss, backdoor_success, ..RoundRow::default() };
                keep_latest(&mut evaluated, last, simulation.scenario());
            }
            average(&mut summary, evaluated.make_contiguous());
        }
        Ok((summary, pdr))
    }
}

fn keep_latest(evaluated: &mut VecDeque<RoundRow>, row: RoundRow, scenario: &Scenario) {
    evaluated.push_back(row);
    evaluated.drain(..evaluated.len().saturating_sub(scenario.evaluation.last as usize));
}

/// Puts the means of several evaluations in place of the final model's figures.
fn average(summary: &mut Summary, evaluated: &[RoundRow]) {
    if evaluated.len() < 2 {
        return;
    }
    let mean = |of: fn(&RoundRow) -> Option<f64>| {
        Some(evaluated.iter().map(of).sum::<Option<f64>>()? / evaluated.len() as f64)
    };
    (summary.accuracy, summary.loss) = (mean(|row| row.accuracy), mean(|row| row.loss));
    if let Some(trust) = &mut summary.trust {
        trust.backdoor_success = mean(|row| row.backdoor_success);
    }
    summary.averaged_evaluations = Some(evaluated.len() as u32);
}
