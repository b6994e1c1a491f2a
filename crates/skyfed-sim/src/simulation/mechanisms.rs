//! What is switched on in a run, in words.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;
use skyfed_core::{Dataset, Shape, VehicleId};
use skyfed_fl::partition::Partition;
use skyfed_io::data::some_of;
use skyfed_io::run_folder::Mechanism;

use crate::scenario::{DataSet, Kind, Scenario};
use crate::{Inputs, Simulation};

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
        mechanisms.extend(self.inputs().remarks.iter().cloned());
        mechanisms.extend(self.devices_in_words());
        mechanisms.extend(fleet_mechanisms(scenario, word("channel", "spectrum")));
        let keys: &[(&str, &str, &str)] = match scenario.kind {
            Kind::Supervised => {
                let partition =
                    if scenario.has_task_data() { "its own" } else { word("data", "partition") };
                mechanisms.push(("data", format!("{}, {partition}", word("data", "set"))));
                let device = word("training", "device");
                mechanisms.extend((device != "cpu").then(|| ("device", device.into())));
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
            ("selection", "selection", "method"),
            ("scheduler", "scheduler", "method"),
            ("mixing", "aggregation", "mixing"),
            ("aggregation", "aggregation", "method"),
        ];
        mechanisms.extend((scenario.kind != Kind::Supervised).then_some(("sidelink", radio)));
        let keys = keys.iter().chain(uplink.iter().filter(|_| scenario.uses_uplink()));
        mechanisms
            .extend(self.channel_in_words(word("channel", "model"), word("channel", "blockage")));
        mechanisms.extend(keys.map(|&(name, section, key)| (name, word(section, key).into())));
        mechanisms
            .into_iter()
            .map(|(name, setting)| Mechanism { name: name.into(), setting })
            .collect()
    }

    fn devices_in_words(&self) -> Option<(&'static str, String)> {
        let mut counts = BTreeMap::new();
        for vehicle in (0..self.vehicle_count() as u32).map(VehicleId) {
            *counts.entry(self.device_name(vehicle)).or_insert(0) += 1;
        }
        let in_words = |(name, count): (&Option<String>, _)| {
            format!("{count} x {}", name.as_deref().unwrap_or("unlisted"))
        };
        let kinds: Vec<String> = counts.iter().map(in_words).collect();
        (!self.scenario().fleet.devices.is_empty()).then(|| ("devices", some_of(&kinds)))
    }

    fn channel_in_words(&self, model: &str, blockage: &str) -> Vec<(&'static str, String)> {
        let channel = &self.engine.world().channel;
        let (is_3gpp, replayed) = (model.starts_with("tr36777"), channel.replay.vehicle_count());
        let blockage = match &channel.buildings {
            Some(skyline) => format!("{} buildings", skyline.buildings.len()),
            None => if is_3gpp { model } else { blockage }.into(),
        };
        let remark = if is_3gpp { ", with a vehicle in place of the mast" } else { "" };
        let all = [
            (model != "log-distance", "path loss", format!("{model}{remark}")),
            (replayed < self.vehicle_count(), "blockage", blockage),
            (replayed > 0, "replay", format!("{replayed} of the vehicles have a measured signal")),
        ];
        let is_on = |(is_on, ..): &(bool, _, _)| *is_on && self.scenario().uses_uplink();
        all.into_iter().filter(is_on).map(|(_, name, setting)| (name, setting)).collect()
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
