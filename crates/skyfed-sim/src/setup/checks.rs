//! Refusing, before any work, a scenario whose settings cannot work together.

use skyfed_control::allocation::{Job, widest_share_hz};
use skyfed_core::{Bounds, Point, SettingError, Trace, Uav, VehicleId};
use skyfed_fl::model::{Method, Mode, OptimiserKind};
use skyfed_world::channel::{Blockage, Spectrum};
use skyfed_world::{World, propulsion_power_w};

use super::conflicts::refuse_any;
use crate::engine::Rules;
use crate::scenario::{Kind, Scenario};

pub(crate) fn check_stations(scenario: &Scenario) -> Result<(), SettingError> {
    let uav = &scenario.uav;
    if uav.speed_kmh == Some(0.0) && matches!(uav.placement_name(), "path" | "follow") {
        let cause = format!("at 0 the placement {} cannot move a UAV", uav.placement_name());
        return Err(SettingError::new("uav.speed_kmh", cause, "raise it, or remove it"));
    }
    let life_s = uav.battery_j() / propulsion_power_w(0.0);
    if uav.replacement_s >= life_s {
        let cause =
            format!("a replacement would be spent on arrival: a battery lasts {life_s:.0} s");
        return Err(SettingError::new(
            "uav.replacement_s",
            cause,
            "lower it, or raise uav.battery_wh",
        ));
    }
    if scenario.kind == Kind::Supervised {
        return Ok(());
    }
    if uav.replacement_s > 0.0 {
        let cause = "on the sidelink the UAV listens without a break";
        return Err(SettingError::new("uav.replacement_s", cause, "remove it"));
    }
    check_lone_uav(scenario, "the sidelink has one UAV, and no other station")
}

/// Refuses what the federated method has no meaning with.
pub(crate) fn check_method(scenario: &Scenario) -> Result<(), SettingError> {
    let Scenario { training, uav, .. } = scenario;
    let (cause, conflicts): (_, &[(bool, &str, &str)]) = match training.method {
        Method::Scaffold => (
            "scaffold reads each vehicle's gradient off steps of plain SGD, and takes their mean",
            &[
                (training.optimiser != OptimiserKind::Sgd, "training.optimiser", "give sgd"),
                (training.momentum > 0.0, "training.momentum", "give 0"),
                (
                    scenario.aggregation.method != "fedavg",
                    "aggregation.method",
                    "give fedavg: an attack would get round a robust rule through that mean",
                ),
            ],
        ),
        Method::FedBuff => (
            "under fedbuff an upload outlasts its round, and this setting needs it to end there",
            &[
                (uav.placement_name() != "hover", "uav.placement", "give hover"),
                (uav.replacement_s > 0.0, "uav.replacement_s", "remove it"),
                (scenario.selection.learns(), "selection.method", "choose one that does not learn"),
                (scenario.relay.enabled, "relay.enabled", "remove it"),
                (
                    scenario.station_count() > 1 && scenario.channel.spectrum == Spectrum::Shared,
                    "channel.spectrum",
                    "give split",
                ),
            ],
        ),
        Method::Central => (
            "central training has one learner and no updates",
            &[
                (scenario.attack.kind != "none", "attack.kind", "give none"),
                (training.mode == Some(Mode::Curve), "training.mode", "give real"),
            ],
        ),
        _ => return Ok(()),
    };
    refuse_any(cause, conflicts)?;
    let places = scenario.largest_cohort();
    match training.method {
        Method::Central => check_lone_uav(scenario, cause),
        Method::FedBuff if scenario.aggregation.buffer > Some(places) => {
            let cause = format!("at most {places} vehicles work for a UAV at once");
            Err(SettingError::new(
                "aggregation.buffer",
                cause,
                "lower it, or raise selection.count",
            ))
        }
        _ => Ok(()),
    }
}

pub(crate) fn check_lone_uav(scenario: &Scenario, cause: &str) -> Result<(), SettingError> {
    let key = match (scenario.uav.count, scenario.roadside.units()) {
        (1, 0) => return Ok(()),
        (1, _) if scenario.roadside.count.is_some() => "roadside.count",
        (1, _) => "roadside.positions_m",
        _ => "uav.count",
    };
    Err(SettingError::new(key, cause, "remove it"))
}

pub(crate) fn check_coverage(
    scenario: &Scenario,
    world: &World,
    trace: Option<&Trace>,
) -> Result<(), SettingError> {
    let (uav, roadside) = (&scenario.uav, &scenario.roadside);
    let is_covered = |node| world.uavs.iter().any(|station| station.covers(node));
    if uav.placement_name() == "path" || scenario.fleet.nodes().any(is_covered) {
        return Ok(());
    }
    let (section, given) = match uav.count {
        0 => ("roadside", roadside.positions_m.as_ref().map(|_| "positions_m")),
        _ if uav.position_m.is_some() => ("uav", Some("position_m")),
        _ => ("uav", uav.positions_m.as_ref().map(|_| "positions_m")),
    };
    let paths: Vec<Vec<Point>> = match trace {
        Some(trace) if given.is_some() => {
            trace.spells().map(|spell| spell.iter().map(|fix| fix.position).collect()).collect()
        }
        Some(_) => return Ok(()),
        None if scenario.mobility.speed_kmh > 0.0 && world.traffic.kind().is_some() => {
            world.traffic.roads()
        }
        None => (0..world.devices.len() as u32)
            .map(|vehicle| vec![world.traffic.home(VehicleId(vehicle)); 2])
            .collect(),
    };
    let nearest_m = |station: &Uav| {
        let pieces = paths.iter().flat_map(|path| path.windows(2));
        let distances_m =
            pieces.map(|piece| station.position.distance_to_segment_m(piece[0], piece[1]));
        distances_m.fold(f64::INFINITY, f64::min)
    };
    if world.uavs.iter().any(|station| nearest_m(station) <= station.radius_m) {
        return Ok(());
    }
    let first = &world.uavs[0];
    let Point { x_m, y_m } = world.traffic.busiest_point(first.radius_m);
    let (key, remedy) = match given {
        Some(key) => (key, format!("move it towards the traffic at [{x_m:.0}, {y_m:.0}]")),
        None => ("radius_m", "widen it".into()),
    };
    let station =
        if scenario.station_count() == uav.count.min(1) { "UAV" } else { "first station" };
    let cause = format!(
        "no upload could ever succeed: the {station} covers {} m, and no vehicle comes within {:.0} m",
        first.radius_m,
        nearest_m(first)
    );
    Err(SettingError::new(&format!("{section}.{key}"), cause, remedy))
}

/// Buildings in another frame than the traffic would silently block nothing.
pub(crate) fn check_buildings(world: &World) -> Result<(), SettingError> {
    let Some(skyline) = &world.channel.buildings else { return Ok(()) };
    let homes =
        (0..world.devices.len() as u32).map(|vehicle| world.traffic.home(VehicleId(vehicle)));
    let stations = world.uavs.iter().flat_map(|Uav { position: at, radius_m, .. }| {
        [-radius_m, *radius_m].map(|by_m| Point::new(at.x_m + by_m, at.y_m + by_m))
    });
    let in_use = Bounds::around(homes.chain(stations));
    if skyline.reaches(in_use) {
        return Ok(());
    }
    let built = Bounds::around(skyline.buildings.iter().map(|building| building.footprint[0]));
    let cause =
        format!("its buildings lie within {built}, and none is near the traffic within {in_use}");
    Err(SettingError::new(
        "mobility.buildings",
        cause,
        "give polygons that were made for the same SUMO network",
    ))
}

/// Refuses a scenario in which the best-placed vehicle would be late with its widest share.
pub(super) fn check_link_budget(
    scenario: &Scenario,
    world: &World,
    rules: &Rules,
) -> Result<(), SettingError> {
    // A trace or a neighbour may leave one vehicle alone;
    // steady traffic hardly falls to half its usual count.
    let fleet = (0..world.devices.len() as u32).map(VehicleId);
    let usual = fleet.filter(|&id| world.uavs[0].covers(world.traffic.home(id))).count();
    let has_neighbours = world.uavs.len() > 1;
    let fewest =
        if world.traffic.end_s().is_some() || has_neighbours { 1 } else { (usual / 2).max(1) };
    let hz = widest_share_hz(&rules.terms, fewest.min(scenario.largest_cohort()));
    let (terms, channel) = (&rules.terms, &world.channel.settings);
    let always_clear = channel.blockage == Blockage::None;
    let overhead = |station: &Uav| {
        let gain = |line_of_sight| channel.station_gain(station, station.altitude_m, line_of_sight);
        gain(true).max(gain(always_clear))
    };
    let gain = world.uavs.iter().map(overhead).fold(world.channel.replay.best_gain(), f64::max);
    let download_s = world.download_s(rules.model_bits, gain, terms.noise_w_per_hz);
    let jobs =
        world.devices.iter().zip((0..).map(VehicleId)).map(|(&device, id)| {
            Job::new(device, rules.workload.lightest_task(id), gain, download_s)
        });
    let soonest_s = |job: &Job| job.soonest_s(hz, terms);
    let best = jobs.min_by(|a, b| soonest_s(a).total_cmp(&soonest_s(b)));
    let Some(job) = best.filter(|job| soonest_s(job) > terms.deadline_s) else { return Ok(()) };

    let compute_s = job.device.compute_s(job.task.cycles, 1.0);
    let upload_s = job.upload_s(job.device.max_power_w, hz, terms);
    let cause = format!(
        "no upload could ever succeed within {} s: right below the UAV, flat out and with \
         {hz:.0} Hz, the quickest vehicle needs {download_s:.3} s to download, {compute_s:.3} s to train \
         and {upload_s:.3} s to upload",
        terms.deadline_s
    );
    let is_measured = scenario.fleet.devices.iter().any(|row| row.seconds_per_sample.is_some());
    let remedy = if compute_s > download_s + upload_s && is_measured {
        "raise the deadline, or lower training.epochs or the devices' seconds_per_sample"
    } else if compute_s > download_s + upload_s {
        "raise the deadline or fleet.cpu_hz, or lower training.epochs or fleet.cycles_per_flop"
    } else if job.task.bits / terms.max_rate_bps >= upload_s {
        "raise the deadline or channel.max_rate_bps, or send less"
    } else if has_neighbours && channel.spectrum == Spectrum::Split {
        "raise the deadline or channel.bandwidth_hz, lower uav.count, or set channel.spectrum=shared"
    } else {
        "raise the deadline, channel.bandwidth_hz or the transmit powers, or lower uav.altitude_m"
    };
    Err(SettingError::new("scheduler.deadline_s", cause, remedy))
}
