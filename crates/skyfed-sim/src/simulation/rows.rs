//! A finished round as rows of the run folder.

use skyfed_core::{Candidate, VehicleId};
use skyfed_fl::model::Evaluation;
use skyfed_io::run_folder::{RoundRow, StationRow, UploadRow};
use skyfed_world::Played;

use super::{Finished, Simulation};
use crate::engine::{FleetRound, Round, Shift};
use crate::scenario::{Kind, Scenario};

impl Simulation {
    pub(super) fn round_row(&mut self, finished: &Finished, test: Option<Evaluation>) -> RoundRow {
        let Finished { round, findings, validation } = finished;
        let count = |of: fn(&Round) -> usize| round.cells.iter().map(of).sum::<usize>() as u32;
        // The yardstick is of a round that waits for all of its uploads.
        let Scenario { kind, training, .. } = &self.scenario;
        let has_hindsight = *kind != Kind::Supervised || training.method.is_synchronous();
        RoundRow {
            round: round.number(),
            time_s: round.end_s(),
            latency_s: round.latency_s(),
            vehicle_energy_j: round.vehicle_energy_j(),
            uav_energy_j: round.shifts.iter().map(|shift| shift.energy_j).sum(),
            loss: test.map(|test| test.loss),
            accuracy: test.map(|test| test.accuracy).filter(|share| !share.is_nan()),
            selected: count(|cell| cell.played.len()),
            delivered: count(|cell| cell.delivered().count()),
            resource_cost: round.resource_cost(),
            hindsight_cost: has_hindsight.then(|| self.hindsight_cost(round)),
            in_range: count(|cell| cell.in_range.len()),
            accepted: findings.accepted.len() as u32,
            non_finite: findings.non_finite,
            skipped: !findings.applied,
            validation_loss: validation.map(|validation| validation.loss),
            validation_accuracy: validation
                .map(|validation| validation.accuracy)
                .filter(|share| !share.is_nan()),
            backdoor_success: None,
            handovers: round.handovers,
            merge_s: round.merge_s,
            backhaul_energy_j: round.shifts.iter().map(|shift| shift.backhaul_j).sum(),
            replacements: (round.shifts.iter())
                .fold(0, |sum, shift| shift.replacements.saturating_add(sum)),
        }
    }

    pub(super) fn upload_rows(&self, finished: &Finished) -> Vec<UploadRow> {
        let mut rows = Vec::new();
        for cell in &finished.round.cells {
            for (index, outcome) in cell.outcomes().enumerate() {
                let accepted = finished.findings.accepted.contains_key(&outcome.0.id);
                rows.push(self.upload_row(cell, index, outcome, accepted));
            }
        }
        rows
    }

    /// Its row's name in `fleet.devices`, or that row's number from 1.
    pub(super) fn device_name(&self, vehicle: VehicleId) -> Option<String> {
        let row = self.engine.world().device_row(vehicle)?;
        Some(self.scenario.fleet.devices[row].name.clone().unwrap_or((row + 1).to_string()))
    }

    fn upload_row(
        &self,
        cell @ Round { start, .. }: &Round,
        index: usize,
        (vehicle, played): (&Candidate, &Played),
        accepted: bool,
    ) -> UploadRow {
        let (allocation, staleness) = (cell.allocations[index], cell.head_start(index).rounds);
        UploadRow {
            round: start.round,
            uav: start.uav.0,
            vehicle: self.inputs.vehicle_name(&self.scenario, vehicle.id),
            cpu_share: allocation.cpu_share,
            power_share: allocation.power_share,
            bandwidth_hz: allocation.bandwidth_hz,
            bits: vehicle.task.bits,
            compute_s: played.effort.compute_s,
            upload_s: played.effort.upload_s,
            energy_j: played.energy_j(),
            outcome: played.outcome.name().into(),
            at_risk: allocation.at_risk,
            attacker: self.learning.is_attacker(vehicle.id),
            reputation: self.learning.reputation(start.uav, vehicle.id),
            accepted,
            download_s: played.download_s,
            x_m: vehicle.position.x_m,
            y_m: vehicle.position.y_m,
            poisoned: self.learning.attacks_in(start.round - staleness, vehicle.id),
            via_uav: played.handover.map(|handover| handover.via.0),
            handover_s: played.handover_s(),
            relay: played
                .relay
                .map(|relay| self.inputs.vehicle_name(&self.scenario, relay.vehicle)),
            relay_energy_j: played.relay.map_or(0.0, |relay| relay.energy_j),
            staleness,
            upload_j: played.effort.upload_j,
            device: self.device_name(vehicle.id),
            idle_j: played.effort.idle_j,
        }
    }
}

pub(super) fn station_rows(round: &FleetRound) -> Vec<StationRow> {
    let row = |&Shift { station, in_range, energy_j, .. }: &Shift| StationRow {
        round: round.number(),
        uav: station.uav.id.0,
        x_m: station.uav.position.x_m,
        y_m: station.uav.position.y_m,
        on_duty: station.on_duty,
        in_range,
        energy_j,
        battery: (!station.uav.roadside).then_some(station.battery),
    };
    round.shifts.iter().map(row).collect()
}
