//! One round of all the stations together.

use serde::{Deserialize, Serialize};
use skyfed_core::placement::Station;

use super::Round;

/// What one station did from the end of the last round to the end of this one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shift {
    /// With its battery as the round ends.
    pub station: Station,
    pub in_range: u32,
    /// Flying, hovering and the two below.
    pub energy_j: f64,
    pub broadcast_j: f64,
    pub backhaul_j: f64,
    pub replacements: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FleetRound {
    /// The round of each station that had vehicles, in order of station. There is at least one.
    pub cells: Vec<Round>,
    /// One for every station.
    pub shifts: Vec<Shift>,
    /// The vehicles that began it with another station than their last.
    pub handovers: u32,
    pub merge_s: f64,
    /// The run has reached its last round or its time limit.
    pub is_last: bool,
}

impl FleetRound {
    pub fn number(&self) -> u32 {
        self.cells[0].start.round
    }

    pub fn start_s(&self) -> f64 {
        self.cells[0].start.time_s
    }

    /// The slowest station's, and then any merge.
    pub fn latency_s(&self) -> f64 {
        self.cells.iter().map(Round::latency_s).fold(0.0, f64::max) + self.merge_s
    }

    pub fn end_s(&self) -> f64 {
        self.start_s() + self.latency_s()
    }

    pub fn vehicle_energy_j(&self) -> f64 {
        self.cells.iter().map(Round::vehicle_energy_j).sum()
    }

    /// Eq. 21, with energy summed over the stations, and a charge for each update that was lost.
    pub fn resource_cost(&self) -> f64 {
        let weights = self.cells[0].observation.terms.weights;
        weights.cost(self.vehicle_energy_j(), self.latency_s())
            + self.cells.iter().map(Round::loss_charges).sum::<f64>()
    }
}
