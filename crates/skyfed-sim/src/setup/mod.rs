//! From a scenario to the parts of a run, refusing one that cannot work.

mod checks;
mod owners;

use std::sync::Arc;

use skyfed_core::{Point, Seed, SettingError, Task, Trace, VehicleId};
use skyfed_fl::model::Model;
use skyfed_fl::partition::{Deal, Partition};
use skyfed_world::traffic::Traffic;
use skyfed_world::{Battery, World, WorldSettings};

pub(crate) use self::checks::{check_coverage, check_lone_uav, check_stations};
use self::checks::{check_link_budget, check_memory};
pub(crate) use self::owners::settled;
use crate::Inputs;
use crate::engine::{Engine, Rules, Workload};
use crate::scenario::{Kind, Scenario};

pub(crate) const BITS_PER_PARAMETER: f64 = 32.0;

pub(crate) fn build_world(
    scenario: &Scenario,
    trace: Option<&Arc<Trace>>,
    seed: Seed,
) -> Result<World, SettingError> {
    let Scenario { fleet, mobility, uav, roadside, channel, backhaul, relay, .. } = scenario;
    let traffic = match trace {
        Some(trace) => Traffic::replay(Arc::clone(trace)),
        None => Traffic::generate(mobility, fleet.vehicles, seed)?,
    };
    let settings = WorldSettings {
        fleet: fleet.clone(),
        uav: uav.clone(),
        roadside: roadside.clone(),
        channel: channel.clone(),
        backhaul: *backhaul,
        relay: relay.clone(),
    };
    let mut world = World::new(traffic, &settings, seed)?;
    world.queue = (scenario.kind == Kind::Frl)
        .then(|| (scenario.queue.clone(), seed.purpose("update queue")));
    Ok(world)
}

/// Each vehicle's rows of the training set.
pub(crate) fn deal_samples(
    scenario: &Scenario,
    world: &World,
    inputs: &Inputs,
) -> Result<Vec<Vec<u32>>, SettingError> {
    let fleet = (0..world.devices.len() as u32).map(VehicleId);
    let homes: Vec<Point> = fleet.map(|vehicle| world.traffic.home(vehicle)).collect();
    let deal = Deal {
        partition: scenario.data.partition.unwrap_or(Partition::Dirichlet),
        alpha: scenario.data.alpha,
        samples_per_vehicle: scenario.data.samples_per_vehicle,
        seed: scenario.root_seed(),
    };
    let owners = owners::vehicle_of_each_row(inputs);
    deal.deal(&inputs.data.train.labels, &owners, &homes).map_err(|error| {
        match scenario.mobility.trace {
            Some(_) if error.key == "fleet.vehicles" => {
                SettingError { key: "mobility.trace".into(), ..error }
            }
            _ => error,
        }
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
        merge_every: scenario.aggregation.merge_every,
        battery: Battery::full(&scenario.uav),
        replacement_s: scenario.uav.replacement_s,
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
