//! One vehicle's round on the true channel: download, training and upload (Eq. 9 to 14).

use serde::{Deserialize, Serialize};
use skyfed_core::{Allocation, Effort, Task, Uav, UavId, VehicleId, shannon_rate_bps};

use crate::World;
use crate::channel::{Downlink, Fading, Link, Place};
use crate::queue::Queue;
use crate::traffic::{Leg, Traffic};

/// Path loss, blockage and shadowing are held over this much road.
const SLICE_M: f64 = 2.0;
/// Twice the Nyquist rate of the fading's power.
const SAMPLES_PER_WAVELENGTH: f64 = 8.0;
/// An update crosses the queue in packets of 1,500 bytes.
const PACKET_BITS: f64 = 12_000.0;
/// An upload planned to end on the deadline must not be lost to rounding.
const DEADLINE_GRACE: f64 = 1.0 + 1e-9;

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
}

/// The time and energy spent until the update arrived or was lost.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Played {
    pub download_s: f64,
    pub effort: Effort,
    /// From its last packet's arrival until that left the UAV's queue.
    pub queue_s: f64,
    pub outcome: Outcome,
}

impl Played {
    pub fn duration_s(&self) -> f64 {
        self.download_s + self.effort.compute_s + self.effort.upload_s + self.queue_s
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
    pub fn play(
        &mut self,
        start: &RoundStart,
        vehicle: VehicleId,
        task: Task,
        allocation: &Allocation,
    ) -> Played {
        let (uav, device) = (self.uavs[start.uav.index()], self.devices[vehicle.index()]);
        let settings = &self.channel.settings;
        let link = self.channel.link(uav, vehicle);
        let block_gain = (settings.fading == Fading::Block)
            .then(|| self.traffic.leg(vehicle, start.time_s))
            .flatten()
            .map(|leg| link.block_gain(start.round, Place::on(&leg, start.time_s)));
        let mut journey = Journey {
            traffic: &mut self.traffic,
            uav,
            vehicle,
            link,
            block_gain,
            doppler_step_m: (settings.fading == Fading::Doppler)
                .then(|| settings.wavelength_m() / SAMPLES_PER_WAVELENGTH),
            noise_w_per_hz: settings.noise_w_per_hz(),
            now_s: start.time_s,
            left_s: start.deadline_s * DEADLINE_GRACE,
            lost: allocation.stands_down().then_some(Outcome::StoodDown),
        };

        let download_s = match settings.downlink {
            Downlink::Ideal => 0.0,
            Downlink::Broadcast => {
                journey.transfer(start.model_bits, self.broadcast_power_w, settings.bandwidth_hz)
            }
        };
        let compute_s = journey.wait(device.compute_s(task.cycles, allocation.cpu_share));
        let power_w = allocation.power_share * device.max_power_w;
        let upload_s = journey.transfer(task.bits, power_w, allocation.bandwidth_hz);
        let compute_j = device.compute_power_w(allocation.cpu_share) * compute_s;
        let effort = Effort { compute_s, upload_s, compute_j, upload_j: power_w * upload_s };
        Played {
            download_s,
            effort,
            queue_s: 0.0,
            outcome: journey.lost.unwrap_or(Outcome::Delivered),
        }
    }
}

/// A vehicle on its way through a round. Once its update is lost, nothing more takes any time.
struct Journey<'a> {
    traffic: &'a mut Traffic,
    uav: Uav,
    vehicle: VehicleId,
    link: Link<'a>,
    block_gain: Option<f64>,
    doppler_step_m: Option<f64>,
    noise_w_per_hz: f64,
    now_s: f64,
    left_s: f64,
    lost: Option<Outcome>,
}

impl Journey<'_> {
    /// Drives on until `work` is done or the update is lost, and returns how long that took.
    /// `work` gets each straight, covered piece of the path as its leg, start and duration; it
    /// returns the time that it needed if it finished there.
    fn drive(&mut self, mut work: impl FnMut(&Leg, f64, f64) -> Option<f64>) -> f64 {
        let mut taken_s = 0.0;
        while self.lost.is_none() {
            let Some(leg) = self.traffic.leg(self.vehicle, self.now_s) else {
                self.lost = Some(Outcome::LeftCoverage);
                break;
            };
            let dwell_s = self.uav.dwell_s(leg.position(self.now_s), leg.velocity);
            let piece_s = (leg.end_s - self.now_s).min(dwell_s).min(self.left_s);
            if let Some(needed_s) = work(&leg, self.now_s, piece_s) {
                (self.now_s, self.left_s) = (self.now_s + needed_s, self.left_s - needed_s);
                return taken_s + needed_s;
            }
            if piece_s >= self.left_s {
                self.lost = Some(Outcome::Deadline);
            } else if piece_s >= dwell_s {
                self.lost = Some(Outcome::LeftCoverage);
            }
            (self.now_s, self.left_s) = (leg.end_s, self.left_s - piece_s);
            taken_s += piece_s;
        }
        taken_s
    }

    fn wait(&mut self, mut duration_s: f64) -> f64 {
        self.drive(|_, _, piece_s| {
            let needed_s = (duration_s <= piece_s).then_some(duration_s);
            duration_s -= piece_s;
            needed_s
        })
    }

    /// Integrates the rate of Eq. 6 along the path until it has carried `bits`.
    fn transfer(&mut self, mut bits: f64, power_w: f64, bandwidth_hz: f64) -> f64 {
        let Self { link, doppler_step_m, noise_w_per_hz, .. } = *self;
        let rate_bps = |gain| shannon_rate_bps(bandwidth_hz, power_w, gain, noise_w_per_hz);
        if let Some(gain) = self.block_gain {
            return self.wait(bits / rate_bps(gain));
        }
        let mut send = |gain: f64, duration_s: f64| {
            let rate_bps = rate_bps(gain);
            let needed_s = (bits <= rate_bps * duration_s).then(|| bits / rate_bps);
            bits -= rate_bps * duration_s;
            needed_s
        };
        self.drive(|leg, from_s, piece_s| {
            let speed_mps = leg.velocity.speed_mps();
            even_steps(piece_s, speed_mps / SLICE_M, |offset_s, slice_s| {
                let place = Place::on(leg, from_s + offset_s);
                let Some(step_m) = doppler_step_m else {
                    return send(link.local_mean(place).gain, slice_s);
                };
                let mut gains = None;
                even_steps(slice_s, speed_mps / step_m, |_, step_s| {
                    let gains =
                        gains.get_or_insert_with(|| link.doppler_gains(place, speed_mps * step_s));
                    send(gains.next()?, step_s)
                })
            })
        })
    }
}

/// Cuts a duration into equal steps, at least so many a second, and offers each to `work` as its
/// offset and length. Returns the time into the whole at which `work` finished, if it did.
#[inline]
fn even_steps(
    duration_s: f64,
    steps_per_s: f64,
    mut work: impl FnMut(f64, f64) -> Option<f64>,
) -> Option<f64> {
    let steps = (duration_s * steps_per_s).ceil().max(1.0);
    let step_s = duration_s / steps;
    (0..steps as u64).find_map(|step| {
        let offset_s = step as f64 * step_s;
        Some(offset_s + work(offset_s, step_s)?)
    })
}
