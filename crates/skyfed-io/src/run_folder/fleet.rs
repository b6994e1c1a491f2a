//! What a run records of its stations.

use serde::{Deserialize, Serialize};

use super::{RoundRow, UploadRow};

/// A row of `stations.csv`: one UAV or roadside unit in one round.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StationRow {
    pub round: u32,
    pub uav: u32,
    pub x_m: f64,
    pub y_m: f64,
    /// False while a spent UAV awaits its replacement.
    pub on_duty: bool,
    pub in_range: u32,
    /// In this round and any wait before it.
    pub energy_j: f64,
    /// The share that is left at the round's end; `None` for a roadside unit.
    pub battery: Option<f64>,
}

/// The stations' part of `summary.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FleetSummary {
    pub uavs: u32,
    pub roadside_units: u32,
    /// How often a vehicle began a round with another station than its last.
    pub handovers: u64,
    /// The uploads whose vehicle changed station on the way.
    pub handed_over_uploads: u64,
    pub relayed_uploads: u64,
    pub backhaul_energy_j: f64,
    pub replacements: u64,
    /// `None` if no battery was drawn on.
    pub rounds_per_battery: Option<f64>,
}

impl FleetSummary {
    pub fn stations(&self) -> u32 {
        self.uavs.saturating_add(self.roadside_units)
    }

    /// What to call them after "the".
    pub fn stations_noun(&self) -> &'static str {
        match (self.uavs, self.roadside_units) {
            (0 | 1, 0) => "UAV",
            (_, 0) => "UAVs",
            (0, 1) => "roadside unit",
            _ => "stations",
        }
    }

    pub fn count(&mut self, round: &RoundRow, uploads: &[UploadRow]) {
        self.handovers += u64::from(round.handovers);
        self.replacements += u64::from(round.replacements);
        self.backhaul_energy_j += round.backhaul_energy_j;
        for upload in uploads {
            self.handed_over_uploads += u64::from(upload.via_uav.is_some());
            self.relayed_uploads += u64::from(upload.relay.is_some());
        }
    }
}
