//! From a scenario to the parts of a run, refusing one that cannot work.

use std::sync::Arc;

use skyfed_control::allocation::{Job, widest_share_hz};
use skyfed_core::{Dataset, Point, Seed, SettingError, Task, Trace, VehicleId};
use skyfed_fl::model::Model;
use skyfed_fl::partition::Deal;
use skyfed_world::World;
use skyfed_world::channel::Blockage;
use skyfed_world::traffic::Traffic;

use crate::engine::{Engine, Rules, Workload};
use crate::scenario::{Kind, Scenario};

pub(crate) const BITS_PER_PARAMETER: f64 = 32.0;
const MOST_UPDATE_GIB: f64 = 16.0;

pub(crate) fn build_world(
    scenario: &Scenario,
    trace: Option<&Arc<Trace>>,
    seed: Seed,
) -> Result<World, SettingError> {
    let Scenario { fleet, mobility, uav, channel, .. } = scenario;
    let traffic = match trace {
        Some(trace) => Traffic::replay(Arc::clone(trace)),
        None => Traffic::generate(mobility, fleet.vehicles, seed)?,
    };
    let mut world = World::new(traffic, fleet, uav, channel, seed);
    world.queue = (scenario.kind == Kind::Frl)
        .then(|| (scenario.queue.clone(), seed.purpose("update queue")));
    Ok(world)
}

/// Each vehicle's rows of the training set.
pub(crate) fn deal_samples(
    scenario: &Scenario,
    world: &World,
    data: &Dataset,
) -> Result<Vec<Vec<u32>>, SettingError> {
    let fleet = (0..world.devices.len() as u32).map(VehicleId);
    let homes: Vec<Point> = fleet.map(|vehicle| world.traffic.home(vehicle)).collect();
    let deal = Deal {
        partition: scenario.data.partition,
        alpha: scenario.data.alpha,
        samples_per_vehicle: scenario.data.samples_per_vehicle,
        seed: scenario.root_seed(),
    };
    deal.deal(&data.train.labels, &homes).map_err(|error| match scenario.mobility.trace {
        Some(_) if error.key == "fleet.vehicles" => {
            SettingError { key: "mobility.trace".into(), ..error }
        }
        _ => error,
    })
}

/// The work of vehicles that train this model on these rows, and the model's size.
pub(crate) fn workload(
    scenario: &Scenario,
    rows: &[Vec<u32>],
    model: &dyn Model,
) -> (Workload, f64) {
    let Scenario { training, fleet, task, .. } = scenario;
    let bits = BITS_PER_PARAMETER * model.parameter_count() as f64;
    let cycles_per_sample =
        training.epochs as f64 * model.training_flops_per_sample() * fleet.cycles_per_flop;
    let own_task = |rows: &Vec<u32>| Task { cycles: cycles_per_sample * rows.len() as f64, bits };
    let seed = scenario.root_seed().purpose("tasks");
    let workload = match task.bits {
        Some(bits) => Workload::Drawn { bits, cycles_per_bit: task.cycles_per_bit, seed },
        None => Workload::Fixed(rows.iter().map(own_task).collect()),
    };
    (workload, bits)
}

pub(crate) fn build_engine(
    scenario: &Scenario,
    world: World,
    (workload, model_bits): (Workload, f64),
) -> Result<Engine, SettingError> {
    let rules = Rules {
        terms: scenario.terms(),
        model_bits,
        workload,
        energy_budget_j: scenario.fleet.energy_budget_j,
        period_s: (scenario.kind != Kind::Supervised).then(|| scenario.episode_s()),
        rounds: scenario.rounds,
        stop_time_s: scenario.stop.time_s,
    };
    if let Some(period_s) = rules
        .period_s
        .filter(|&period_s| rules.stop_time_s.is_some_and(|stop_s| stop_s <= period_s))
    {
        return Err(SettingError::new(
            "stop.time_s",
            format!("the first episode lasts {period_s} s"),
            "give a later time",
        ));
    }
    if scenario.uses_uplink() {
        check_link_budget(scenario, &world, &rules)?;
        check_memory(scenario, world.devices.len(), model_bits)?;
    }
    Ok(Engine::new(world, rules))
}

pub(crate) fn check_coverage(
    scenario: &Scenario,
    world: &World,
    trace: Option<&Trace>,
) -> Result<(), SettingError> {
    let uav = world.uavs[0];
    let paths: Vec<Vec<Point>> = match trace {
        Some(trace) if scenario.uav.position_m.is_some() => (trace.tracks.iter())
            .flat_map(|track| &track.spells)
            .map(|spell| spell.iter().map(|fix| fix.position).collect())
            .collect(),
        Some(_) => return Ok(()),
        None if scenario.mobility.speed_kmh > 0.0 => world.traffic.roads(),
        None => (0..world.devices.len() as u32)
            .map(|vehicle| vec![world.traffic.home(VehicleId(vehicle)); 2])
            .collect(),
    };
    let pieces = paths.iter().flat_map(|path| path.windows(2));
    let distances_m = pieces.map(|piece| uav.position.distance_to_segment_m(piece[0], piece[1]));
    let nearest_m = distances_m.fold(f64::INFINITY, f64::min);
    if nearest_m <= uav.radius_m {
        return Ok(());
    }
    let Point { x_m, y_m } = world.traffic.busiest_point(uav.radius_m);
    let (key, remedy) = match scenario.uav.position_m {
        Some(_) => {
            ("uav.position_m", format!("move it towards the traffic at [{x_m:.0}, {y_m:.0}]"))
        }
        None => ("uav.radius_m", "widen it".into()),
    };
    let cause = format!(
        "no upload could ever succeed: the UAV covers {} m, and no vehicle comes within {nearest_m:.0} m",
        uav.radius_m
    );
    Err(SettingError::new(key, cause, remedy))
}

/// Refuses a scenario in which the best-placed vehicle would be late with its widest share.
fn check_link_budget(
    scenario: &Scenario,
    world: &World,
    rules: &Rules,
) -> Result<(), SettingError> {
    // A trace may leave one vehicle alone; steady traffic hardly falls to half its usual count.
    let fleet = (0..world.devices.len() as u32).map(VehicleId);
    let usual = fleet.filter(|&id| world.uavs[0].covers(world.traffic.home(id))).count();
    let fewest = if world.traffic.end_s().is_some() { 1 } else { (usual / 2).max(1) };
    let hz = widest_share_hz(&rules.terms, fewest.min(scenario.largest_cohort()));
    let (terms, channel) = (&rules.terms, &world.channel.settings);
    let overhead = |line_of_sight| channel.path_gain(world.uavs[0].altitude_m, line_of_sight);
    let gain = overhead(true).max(overhead(channel.blockage == Blockage::None));
    let download_s = world.download_s(rules.model_bits, gain);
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
    let remedy = if compute_s > download_s + upload_s {
        "raise the deadline or fleet.cpu_hz, or lower training.epochs or fleet.cycles_per_flop"
    } else {
        "raise the deadline, channel.bandwidth_hz or the transmit powers, or lower uav.altitude_m"
    };
    Err(SettingError::new("scheduler.deadline_s", cause, remedy))
}

fn check_memory(scenario: &Scenario, vehicles: usize, model_bits: f64) -> Result<(), SettingError> {
    let cohort = scenario.largest_cohort().min(vehicles);
    let gib = cohort as f64 * model_bits / 8.0 / f64::from(1 << 30);
    if gib <= MOST_UPDATE_GIB {
        return Ok(());
    }
    let cause =
        format!("{cohort} updates take {gib:.0} GiB, and the limit is {MOST_UPDATE_GIB} GiB");
    let key =
        if scenario.selection.method == "all" { "selection.method" } else { "selection.count" };
    Err(SettingError::new(key, cause, "select fewer vehicles in a round"))
}
