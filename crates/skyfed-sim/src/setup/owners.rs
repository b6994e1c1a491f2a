//! Making the fleet agree with the owners that the data names.

use std::collections::BTreeMap;

use skyfed_core::SettingError;
use skyfed_fl::partition::Partition;
use skyfed_world::FleetSettings;

use crate::Inputs;
use crate::scenario::{Kind, Scenario};

const MOST_OWNERS: usize = 1_000_000;

/// Sets the partition and the fleet's size that the data decides.
pub(super) fn settle(scenario: &mut Scenario, inputs: &Inputs) -> Result<(), SettingError> {
    if scenario.kind != Kind::Supervised {
        return Ok(());
    }
    let owners = inputs.legend.owners.as_ref().map(|owners| owners.names.len());
    let usual = if owners.is_some() { Partition::Owner } else { Partition::Dirichlet };
    if *scenario.data.partition.get_or_insert(usual) != Partition::Owner {
        return Ok(());
    }
    let owners = owners.filter(|&owners| owners <= MOST_OWNERS).ok_or_else(|| {
        let cause = format!("owner needs data that names 1 to {MOST_OWNERS} owners");
        let remedy = "choose another partition, or set data.owner_column with data.set=files";
        SettingError::new("data.partition", cause, remedy)
    })?;
    let (key, vehicles, remedy) = match &inputs.trace {
        Some(trace) => (
            "mobility.trace",
            trace.tracks.len() + scenario.fleet.nodes().count(),
            "give a vehicle for each owner",
        ),
        None if scenario.fleet.vehicles == FleetSettings::default().vehicles => {
            scenario.fleet.vehicles = owners;
            return Ok(());
        }
        None => ("fleet.vehicles", scenario.fleet.vehicles, "remove it"),
    };
    if vehicles == owners {
        return Ok(());
    }
    let cause =
        format!("it gives a fleet of {vehicles}, and the training data has {owners} owners");
    Err(SettingError::new(key, cause, format!("{remedy}, or set another data.partition")))
}

/// Owners meet a trace's vehicles by name if it has all of their names, and otherwise in order.
pub(super) fn vehicle_of_each_row(inputs: &Inputs) -> Vec<u32> {
    let Some(owners) = &inputs.legend.owners else { return Vec::new() };
    let tracks = inputs.trace.iter().flat_map(|trace| &trace.tracks);
    let by_name: BTreeMap<&String, u32> = tracks.map(|track| &track.name).zip(0..).collect();
    let namesakes: Option<Vec<u32>> =
        owners.names.iter().map(|name| by_name.get(name).copied()).collect();
    let vehicle = |&owner: &u32| namesakes.as_ref().map_or(owner, |named| named[owner as usize]);
    owners.of_rows.iter().map(vehicle).collect()
}
