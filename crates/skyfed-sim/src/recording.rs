//! Running a simulation to its end, into a run folder.

use std::collections::VecDeque;
use std::path::Path;
use std::time::Instant;

use serde_json::json;
use skyfed_core::{Dataset, Shape};
use skyfed_fl::model::Method;
use skyfed_fl::partition::Partition;
use skyfed_io::data::some_of;
use skyfed_io::run_folder::{FORMAT_VERSION, Mechanism, RoundRow, RunWriter, Summary};

use crate::scenario::{Comments, DataSet, Kind, Scenario, to_toml};
use crate::statistics::median;
use crate::{Error, Inputs, Progress, Registry, Simulation};

impl Simulation {
    /// What is switched on, in the words of the settings.
    pub fn mechanisms(&self) -> Vec<Mechanism> {
        let scenario = self.scenario();
        let settings = json!(scenario);
        let word = |section: &str, key: &str| settings[section][key].as_str().unwrap_or_default();
        let trace = scenario
            .mobility
            .trace
            .as_deref()
            .or(scenario.frl.scenes.as_deref())
            .and_then(Path::file_name);
        let roads = trace.map_or(word("mobility", "roads").into(), |name| name.to_string_lossy());
        let attack = match word("attack", "kind") {
            "none" => "none".into(),
            kind => format!("{kind} by {} of the vehicles", self.attacker_count()),
        };
        let sidelink = &scenario.sidelink;
        let radio = format!(
            "{}, {} Hz, {} B, {}",
            word("sidelink", "standard"),
            sidelink.rate_hz,
            sidelink.packet_bytes,
            word("sidelink", "modulation")
        );
        let mut mechanisms =
            vec![("traffic", format!("{roads}, {} vehicles", self.vehicle_count()))];
        mechanisms.extend(fleet_mechanisms(scenario, word("channel", "spectrum")));
        let keys: &[(&str, &str, &str)] = match scenario.kind {
            Kind::Supervised => {
                mechanisms.push((
                    "data",
                    format!("{}, {}", word("data", "set"), word("data", "partition")),
                ));
                if matches!(scenario.data.set, DataSet::Kitti | DataSet::Files) {
                    mechanisms.extend(data_in_words(scenario, self.inputs()));
                }
                mechanisms.push(("training", scenario.training_mode().into()));
                mechanisms.push(("attack", attack));
                if !scenario.uses_uplink() {
                    &[("model", "model", "name"), ("method", "training", "method")]
                } else {
                    &[
                        ("model", "model", "name"),
                        ("method", "training", "method"),
                        ("compression", "compression", "method"),
                        ("screen", "aggregation", "screen"),
                    ]
                }
            }
            Kind::Frl => &[
                ("mode", "frl", "mode"),
                ("agent", "frl", "agent"),
                ("method", "frl", "method"),
                ("weights", "frl", "weights"),
            ],
            Kind::Sidelink => &[],
        };
        let uplink = [
            ("fading", "channel", "fading"),
            ("blockage", "channel", "blockage"),
            ("selection", "selection", "method"),
            ("scheduler", "scheduler", "method"),
            ("mixing", "aggregation", "mixing"),
            ("aggregation", "aggregation", "method"),
        ];
        mechanisms.extend((scenario.kind != Kind::Supervised).then_some(("sidelink", radio)));
        let keys = keys.iter().chain(uplink.iter().filter(|_| scenario.uses_uplink()));
        mechanisms.extend(keys.map(|&(name, section, key)| (name, word(section, key).into())));
        mechanisms
            .into_iter()
            .map(|(name, setting)| Mechanism { name: name.into(), setting })
            .collect()
    }
}

/// What was made of the user's files, so that a misreading shows before any training.
fn data_in_words(scenario: &Scenario, inputs: &Inputs) -> Vec<(&'static str, String)> {
    let (Dataset { train, test, .. }, legend) = (&*inputs.data, &inputs.legend);
    let each = match train.shape {
        Shape { channels, height: 1, width: 1 } => format!("{channels} features"),
        Shape { channels, height, width } => format!("{channels} x {height} x {width} values"),
    };
    let mut lines = vec![
        ("samples", format!("{} to train and {} to test, of {each}", train.len(), test.len())),
        ("classes", some_of(&legend.classes)),
    ];
    let owners_are_unused =
        legend.owners.is_some() && scenario.data.partition != Some(Partition::Owner);
    let unused =
        owners_are_unused.then(|| "the owners are unused: data.partition is set".to_owned());
    lines.extend(legend.notes.iter().cloned().chain(unused).map(|note| ("note", note)));
    lines
}

/// What goes beyond one hovering UAV.
fn fleet_mechanisms(scenario: &Scenario, spectrum: &str) -> Vec<(&'static str, String)> {
    let (uavs, units) = (scenario.uav.count, scenario.roadside.units());
    let (placement, every) = (scenario.uav.placement_name(), scenario.aggregation.merge_every);
    let merging = if every == 1 { "every round".into() } else { format!("every {every} rounds") };
    let all = [
        (uavs > 1 || units > 0, "stations", format!("{uavs} in the air, {units} at the roadside")),
        (uavs + units > 1, "spectrum", spectrum.into()),
        (uavs + units > 1, "merge", merging),
        (uavs > 0 && placement != "hover", "placement", placement.into()),
        (scenario.relay.enabled, "relaying", "one hop".into()),
    ];
    all.into_iter().filter(|(is_on, ..)| *is_on).map(|(_, name, setting)| (name, setting)).collect()
}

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
