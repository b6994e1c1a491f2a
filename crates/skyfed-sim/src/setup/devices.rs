//! Refusing a table of devices that cannot be, or does not fit the fleet.

use std::collections::HashSet;

use skyfed_core::SettingError;
use skyfed_world::DeviceSettings;

use crate::Inputs;
use crate::scenario::{Kind, Scenario};

const MOST_DEVICES: usize = 1_000_000;

pub(super) fn check(scenario: &Scenario, inputs: &Inputs) -> Result<(), SettingError> {
    let (devices, mut names) = (&scenario.fleet.devices, HashSet::new());
    let has_samples = scenario.kind == Kind::Supervised && scenario.task.bits.is_none();
    let ids: HashSet<&String> =
        inputs.trace.iter().flat_map(|trace| &trace.tracks).map(|track| &track.name).collect();
    let lower_ids: HashSet<String> =
        ids.iter().filter(|_| !devices.is_empty()).map(|id| id.to_lowercase()).collect();
    let is_id = |row: &DeviceSettings| row.name.as_ref().is_some_and(|name| ids.contains(name));
    let names_vehicles = devices.iter().any(is_id);
    for (index, row) in devices.iter().enumerate() {
        let is_bare = row.share.is_none() && row.fixed_count().is_none() && !is_id(row);
        let is_nearly_id =
            row.name.as_ref().is_some_and(|name| lower_ids.contains(&name.to_lowercase()));
        let faults = [
            (
                is_bare && (names_vehicles || is_nearly_id),
                "name",
                "no vehicle of the trace has this id",
                "correct it, or give the row a share or a count",
            ),
            (
                row.name.as_ref().is_some_and(|name| !names.insert(name)),
                "name",
                "an earlier row has it",
                "give each row its own",
            ),
            (
                row.x_m.is_some() != row.y_m.is_some(),
                "x_m",
                "a position needs both x_m and y_m",
                "give both, or neither",
            ),
            (
                row.share.is_some() && row.fixed_count().is_some(),
                "share",
                "a count or a position already says how many there are",
                "remove it",
            ),
            (
                row.compute_w.is_some_and(|watts| watts <= row.idle_w.unwrap_or(0.0)),
                "compute_w",
                "it is not above idle_w",
                "give all that the device draws while it trains",
            ),
            (
                row.seconds_per_sample.is_some() && !has_samples,
                "seconds_per_sample",
                "with task.bits or on the sidelink, work is not counted in samples",
                "remove it, and use fleet.cpu_hz",
            ),
            (
                row.position().is_some() && scenario.kind != Kind::Supervised,
                "x_m",
                "the sidelink is between moving vehicles",
                "remove the position",
            ),
        ];
        if let Some((_, key, cause, remedy)) = faults.into_iter().find(|(is_so, ..)| *is_so) {
            let named = row.name.as_ref().map_or(String::new(), |name| format!("for {name:?}, "));
            return Err(SettingError::new(
                &format!("fleet.devices[{index}].{key}"),
                named + cause,
                remedy,
            ));
        }
    }
    let counted = |rows: &dyn Fn(&&DeviceSettings) -> bool| {
        devices.iter().filter(rows).filter_map(DeviceSettings::fixed_count).sum::<usize>()
    };
    let (wanted, room, remedy) = match &inputs.trace {
        _ if counted(&|_| true) > MOST_DEVICES => {
            (counted(&|_| true), MOST_DEVICES, "lower the counts")
        }
        Some(trace) => (
            counted(&|row| row.position().is_none()),
            trace.tracks.len(),
            "lower the counts, or give shares",
        ),
        None => (
            counted(&|_| true),
            scenario.fleet.vehicles,
            "lower the counts, or raise fleet.vehicles",
        ),
    };
    if wanted > room {
        return Err(SettingError::new(
            "fleet.devices",
            format!("it counts {wanted} devices, in a fleet of {room}"),
            remedy,
        ));
    }
    Ok(())
}
