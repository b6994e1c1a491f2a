//! One vehicle's round on the true channel: download, training and upload (Eq. 9 to 14).

mod journey;
mod relaying;

use serde::{Deserialize, Serialize};
use skyfed_core::{Allocation, Effort, Task, UavId, VehicleId};

use self::journey::Journey;
use crate::channel::Downlink;
use crate::queue::Queue;
use crate::{Air, World};

/// An update crosses the queue in packets of 1,500 bytes.
const PACKET_BITS: f64 = 12_000.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Delivered,
    Deadline,
    LeftCoverage,
    QueueFull,
    StoodDown,
}

impl Outcome {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Delivered => "delivered",
            Self::Deadline => "deadline",
            Self::LeftCoverage => "left-coverage",
            Self::QueueFull => "queue-full",
            Self::StoodDown => "stood-down",
        }
    }
}

/// What the vehicles of one round have in common.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RoundStart {
    pub uav: UavId,
    pub round: u32,
    pub time_s: f64,
    pub deadline_s: f64,
    pub model_bits: f64,
    /// Infinite if uploads have no cap.
    pub max_upload_bps: f64,
}

/// An update whose vehicle changed station on the way.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handover {
    /// The last station, other than its own, that took it on.
    pub via: UavId,
    /// How long the interruptions held up the upload.
    pub silent_s: f64,
    /// How long it took from there to its own station.
    pub backhaul_s: f64,
}

/// The vehicle that forwarded an update, and what that cost it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relayed {
    pub vehicle: VehicleId,
    pub energy_j: f64,
}

/// The time and energy spent until the update arrived or was lost.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Played {
    pub download_s: f64,
    /// With a relay, the upload's time is that of both hops, and its energy that of the first.
    pub effort: Effort,
    /// From its last packet's arrival until that left the UAV's queue.
    pub queue_s: f64,
    pub handover: Option<Handover>,
    pub relay: Option<Relayed>,
    pub outcome: Outcome,
}

impl Played {
    pub fn duration_s(&self) -> f64 {
        self.download_s
            + self.effort.compute_s
            + self.effort.upload_s
            + self.queue_s
            + self.handover_s()
    }

    /// How long its station waits for it, if at all. It cannot tell a lost update from a slow one.
    pub fn wait_s(&self, deadline_s: f64) -> Option<f64> {
        match self.outcome {
            Outcome::Delivered => Some(self.duration_s()),
            Outcome::StoodDown => None,
            _ => Some(deadline_s),
        }
    }

    pub fn handover_s(&self) -> f64 {
        self.handover.map_or(0.0, |handover| handover.silent_s + handover.backhaul_s)
    }

    /// The vehicle's and its relay's together.
    pub fn energy_j(&self) -> f64 {
        self.effort.energy_j() + self.relay.map_or(0.0, |relay| relay.energy_j)
    }
}

impl World {
    /// Sends the delivered updates of these sizes through the UAV's queue, their packets evenly
    /// spread over each upload. One dropped packet loses an update.
    pub fn queue_updates(
        &self,
        start: &RoundStart,
        bits: impl Iterator<Item = f64>,
        played: &mut [Played],
    ) {
        let Some((settings, seed)) = &self.queue else { return };
        let mut arrivals: Vec<(f64, usize)> = Vec::new();
        for (index, (played, bits)) in played.iter().zip(bits).enumerate() {
            let packets = if played.outcome == Outcome::Delivered {
                (bits / PACKET_BITS).ceil()
            } else {
                0.0
            };
            let arrival_s =
                |later| played.duration_s() - played.effort.upload_s * f64::from(later) / packets;
            arrivals.extend((0..packets as u32).map(|later| (arrival_s(later), index)));
        }
        arrivals.sort_by(|a, b| a.0.total_cmp(&b.0));
        // The updates are one burst, which meets a queue that holds only its background.
        let mut queue = Queue::new(settings, seed.of(start.uav).of(start.round), 0.0, 0.0);
        for (arrival_s, index) in arrivals {
            match queue.offer(arrival_s) {
                None => played[index].outcome = Outcome::QueueFull,
                Some(left_s) if left_s > start.deadline_s => {
                    played[index].outcome = Outcome::Deadline
                }
                Some(left_s) => played[index].queue_s = left_s - arrival_s,
            }
        }
    }

    /// Changes nothing that a later call could notice, so a round may be played more than one way.
    /// `idle` holds the vehicles that could relay, and loses the one that does.
    pub fn play(
        &mut self,
        start: &RoundStart,
        air: &Air,
        (vehicle, task): (VehicleId, Task),
        allocation: &Allocation,
        idle: &mut Vec<VehicleId>,
    ) -> Played {
        let (device, downlink) = (self.devices[vehicle.index()], self.channel.settings.downlink);
        let mut journey = Journey::new(self, air, start, vehicle, allocation.stands_down());
        let download_s = match downlink {
            Downlink::Ideal => 0.0,
            Downlink::Broadcast => journey.download(),
        };
        let compute_s = match journey.clock.lost {
            None => journey.wait(device.compute_s(task.cycles, allocation.cpu_share)),
            Some(_) => 0.0,
        };
        let (power_w, hz) = (allocation.power_share * device.max_power_w, allocation.bandwidth_hz);
        let radio = journey.uplink(power_w, hz);
        let (sent_s, relayed_s, relay) = match journey.choose_relay(idle, radio) {
            None => (journey.upload(task.bits, power_w, hz), 0.0, None),
            Some(index) => {
                let vehicle = idle.remove(index);
                let power_w = journey.relay_power_w(vehicle, radio);
                let sent_s = journey.hop(vehicle, task.bits, radio);
                let relayed_s = journey.upload(task.bits, power_w, hz);
                (sent_s, relayed_s, Some(Relayed { vehicle, energy_j: power_w * relayed_s }))
            }
        };
        let effort = Effort {
            compute_s,
            upload_s: sent_s + relayed_s,
            compute_j: device.compute_power_w(allocation.cpu_share) * compute_s,
            upload_j: power_w * sent_s,
            idle_j: 0.0,
        };
        let outcome = journey.clock.lost.unwrap_or(Outcome::Delivered);
        Played { download_s, effort, queue_s: 0.0, handover: journey.handover, relay, outcome }
    }
}
