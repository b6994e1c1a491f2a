//! From a scenario to the parts of a run, refusing one that cannot work.

mod checks;
mod conflicts;
mod devices;
mod memory;
mod owners;
mod work;

use std::sync::Arc;

use skyfed_core::{Point, Seed, SettingError, Trace, VehicleId};
use skyfed_fl::model::Method;
use skyfed_fl::partition::{Deal, Partition};
use skyfed_world::channel::Replay;
use skyfed_world::traffic::Traffic;
use skyfed_world::{Battery, World, WorldSettings};

use self::checks::check_link_budget;
pub(crate) use self::checks::{
    check_buildings, check_coverage, check_lone_uav, check_method, check_stations,
};
pub(crate) use self::conflicts::{check_task_data, check_testbed, check_trims};
pub(crate) use self::memory::Memory;
pub(crate) use self::work::Work;
use crate::Inputs;
use crate::engine::{Buffering, Engine, Rules};
use crate::scenario::{Kind, Scenario};

/// The scenario with what its inputs decide filled in.
pub(crate) fn settled(scenario: &Scenario, inputs: &Inputs) -> Result<Scenario, SettingError> {
    let mut scenario = scenario.clone();
    owners::settle(&mut scenario, inputs)?;
    devices::check(&scenario, inputs)?;
    // Traffic for a great fleet takes long to generate, so this cannot wait for the deal itself.
    if scenario.kind == Kind::Supervised && inputs.trace.is_none() && !scenario.has_task_data() {
        deal_of(&scenario).count(inputs.data.train.len(), scenario.fleet.vehicles)?;
    }
    Ok(scenario)
}

fn deal_of(scenario: &Scenario) -> Deal {
    Deal {
        partition: scenario.data.partition.unwrap_or(Partition::Dirichlet),
        alpha: scenario.data.alpha,
        samples_per_vehicle: scenario.data.samples_per_vehicle,
        seed: scenario.root_seed(),
    }
}

/// On the traffic of `trace`, or else on generated traffic.
pub(crate) fn build_world(
    scenario: &Scenario,
    inputs: &Inputs,
    trace: Option<&Arc<Trace>>,
    seed: Seed,
) -> Result<World, SettingError> {
    let Scenario { fleet, mobility, uav, roadside, channel, backhaul, relay, .. } = scenario;
    let nodes: Vec<Point> = fleet.nodes().collect();
    let traffic = match trace {
        Some(trace) => Traffic::replay(Arc::clone(trace)).with_nodes(&nodes),
        None if nodes.len() == fleet.vehicles => Traffic::standing(&nodes),
        None => Traffic::generate(mobility, fleet.vehicles - nodes.len(), seed)?.with_nodes(&nodes),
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
    world.channel.buildings = inputs.buildings.clone();
    if let Some(signals) = &inputs.signals {
        let vehicles = (0..world.devices.len() as u32).map(VehicleId);
        let own: Vec<String> =
            vehicles.clone().map(|vehicle| inputs.vehicle_name(scenario, vehicle)).collect();
        let of_device = |vehicle| fleet.devices[world.device_row(vehicle)?].name.as_deref();
        let names: Vec<_> = vehicles
            .zip(&own)
            .map(|(vehicle, own)| [Some(own.as_str()), of_device(vehicle)])
            .collect();
        world.channel.replay = Replay::new(Arc::clone(signals), &names);
    }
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
    let owners = owners::vehicle_of_each_row(inputs);
    deal_of(scenario).deal(&inputs.data.train.labels, &owners, &homes).map_err(|error| {
        match scenario.mobility.trace {
            Some(_) if error.key == "fleet.vehicles" => {
                SettingError { key: "mobility.trace".into(), ..error }
            }
            _ => error,
        }
    })
}

pub(crate) fn build_engine(
    scenario: &Scenario,
    world: World,
    Work { workload, model_bits, period_s }: Work,
) -> Result<Engine, SettingError> {
    let places = scenario.largest_cohort().min(world.devices.len());
    let updates = scenario.most_updates(places);
    let is_alone = scenario.station_count() == 1;
    let rules = Rules {
        terms: scenario.terms(),
        model_bits,
        workload,
        period_s,
        buffering: scenario.trains_by(Method::FedBuff).then_some(Buffering { updates, places }),
        rounds: scenario.rounds,
        stop_time_s: scenario.stop.time_s,
        merge_every: if is_alone { 1 } else { scenario.aggregation.merge_every },
        battery: Battery::full(&scenario.uav),
        replacement_s: scenario.uav.replacement_s,
    };
    if let Some(period_s) = rules
        .period_s
        .filter(|&period_s| rules.stop_time_s.is_some_and(|stop_s| stop_s <= period_s))
    {
        return Err(SettingError::new(
            "stop.time_s",
            format!("the first round lasts {period_s} s"),
            "give a later time",
        ));
    }
    if scenario.uses_uplink() {
        check_link_budget(scenario, &world, &rules)?;
    }
    Ok(Engine::new(world, rules))
}
