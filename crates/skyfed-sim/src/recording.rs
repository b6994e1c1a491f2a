//! Running a simulation to its end, into a run folder.

use std::collections::VecDeque;
use std::path::Path;
use std::time::Instant;

use skyfed_fl::model::Method;
use skyfed_io::run_folder::{FORMAT_VERSION, RoundRow, RunWriter, Summary};

use crate::scenario::{Comments, Kind, to_toml};
use crate::statistics::median;
use crate::{Error, Progress, Registry, Simulation};

/// Writes each round to `folder` as it ends, and tells `on_round`. `started` is when the caller
/// began to load the scenario.
pub fn record(
    simulation: &mut Simulation,
    registry: &Registry,
    folder: &Path,
    started: Instant,
    on_round: &mut dyn FnMut(&RoundRow),
) -> Result<Summary, Error> {
    let scenario = to_toml(simulation.scenario(), registry, Comments::Without);
    let mut writer = RunWriter::create(folder, &scenario, &simulation.map())?;
    if simulation.scenario().kind == Kind::Supervised {
        writer.write_data(&simulation.inputs().data, &simulation.inputs().legend)?;
    }
    let mut summary = Summary {
        format_version: FORMAT_VERSION,
        skyfed_version: env!("CARGO_PKG_VERSION").into(),
        training_mode: simulation.scenario().training_mode().into(),
        keeps_reputations: simulation.scenario().can_distrust(),
        mechanisms: simulation.mechanisms(),
        ..Summary::default()
    };
    let (mut resource_cost, mut hindsight_cost, mut round_walls_s) = (0.0, Some(0.0), Vec::new());
    let (last, mut evaluated) = (simulation.scenario().evaluation.last as usize, VecDeque::new());
    let stop_reason = loop {
        let round_started = Instant::now();
        let (row, uploads) = match simulation.next_round()? {
            Progress::Round(row, uploads) => (row, uploads),
            Progress::Stopped(reason) => break reason,
        };
        writer.write_stations(simulation.station_rows())?;
        writer.write_round(&row, &uploads)?;
        simulation.episodes().last().map_or(Ok(()), |episode| writer.write_episode(episode))?;
        on_round(&row);
        round_walls_s.push(round_started.elapsed().as_secs_f64());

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
        summary.fleet.count(&row, &uploads);
        resource_cost += row.resource_cost;
        hindsight_cost = hindsight_cost.zip(row.hindsight_cost).map(|(sum, cost)| sum + cost);
        evaluated.extend(row.accuracy.is_some().then_some(row));
        evaluated.drain(..evaluated.len().saturating_sub(last));
    };

    let ended_evaluated = summary.accuracy.is_some();
    if !ended_evaluated {
        let evaluation = simulation.evaluate()?;
        (summary.accuracy, summary.loss) = (Some(evaluation.accuracy), Some(evaluation.loss));
    }
    let per_round = |total: f64| (summary.rounds > 0).then(|| total / f64::from(summary.rounds));
    let is_central = simulation.scenario().trains_by(Method::Central);
    [summary.resource_cost, summary.hindsight_cost] =
        [(!is_central).then_some(resource_cost), hindsight_cost]
            .map(|total| total.and_then(per_round));
    summary.vehicles = simulation.vehicle_count() as u64;
    summary.contributors = simulation.contributor_count() as u64;
    summary.fleet.uavs = simulation.scenario().uav.count as u32;
    summary.fleet.roadside_units = simulation.scenario().roadside.units() as u32;
    summary.fleet.rounds_per_battery = simulation.rounds_per_battery(summary.rounds);
    summary.stop_reason = stop_reason.name().into();
    let pdr = simulation.learning.conclude(&mut summary)?;
    if summary.sidelink.is_none() {
        if !ended_evaluated {
            let (accuracy, loss) = (summary.accuracy, summary.loss);
            let backdoor_success = summary.backdoor_success();
            evaluated.push_back(RoundRow {
                accuracy,
                loss,
                backdoor_success,
                ..RoundRow::default()
            });
        }
        let surplus = evaluated.len().saturating_sub(last);
        average(&mut summary, &evaluated.make_contiguous()[surplus..]);
    }
    if summary.sidelink.is_some() {
        writer.write_pdr(&pdr)?;
    }
    summary.wall_s_per_round = median(&mut round_walls_s);
    summary.wall_s = started.elapsed().as_secs_f64();
    writer.finish(&summary, simulation.weights().as_deref())?;
    Ok(summary)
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
