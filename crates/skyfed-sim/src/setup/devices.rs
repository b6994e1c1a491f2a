//! Making the fleet agree with its table of devices.

use std::collections::HashSet;

use skyfed_core::SettingError;
use skyfed_world::{DeviceSettings, FleetSettings};

use crate::Inputs;
use crate::scenario::{Kind, Scenario};

const MOST_DEVICES: usize = 1_000_000;

/// `None` for a kind, which shares the vehicles that are left.
fn fixed_count(row: &DeviceSettings) -> Option<usize> {
    row.count.or(row.position().map(|_| 1))
}

/// A table that counts all of its devices is the fleet, unless something else gives one.
pub(super) fn size_fleet(scenario: &mut Scenario, inputs: &Inputs) {
    let FleetSettings { devices, vehicles, .. } = &mut scenario.fleet;
    let is_open = inputs.trace.is_none() && *vehicles == FleetSettings::default().vehicles;
    if let Some(count @ 1..=MOST_DEVICES) =
        devices.iter().map(fixed_count).sum::<Option<usize>>().filter(|_| is_open)
    {
        *vehicles = count;
    }
}

pub(super) fn check(scenario: &Scenario, inputs: &Inputs) -> Result<(), SettingError> {
    let (devices, mut names) = (&scenario.fleet.devices, HashSet::new());
    let has_samples = scenario.kind == Kind::Supervised && scenario.task.bits.is_none();
    for (index, row) in devices.iter().enumerate() {
        let faults = [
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
                row.share.is_some() && fixed_count(row).is_some(),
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
        devices.iter().filter(rows).filter_map(fixed_count).sum::<usize>()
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
