//! An update on its way through a round, from station to station if need be.

use skyfed_core::{Uav, VehicleId, shannon_rate_bps};

use super::{Handover, Outcome, RoundStart};
use crate::channel::{Fading, Place};
use crate::traffic::{Leg, Traffic};
use crate::{Air, World};

/// Path loss, blockage and shadowing are held over this much road.
const SLICE_M: f64 = 2.0;
/// A replayed signal changes even while its vehicle stands.
const REPLAYED_SLICE_S: f64 = 0.02;
/// Twice the Nyquist rate of the fading's power.
const SAMPLES_PER_WAVELENGTH: f64 = 8.0;
/// An upload planned to end on the deadline must not be lost to rounding.
const DEADLINE_GRACE: f64 = 1.0 + 1e-9;
/// Where two edges meet, this keeps a vehicle from being handed to and fro for ever.
const LEAST_STAY_S: f64 = 1e-3;

/// The terms of one transfer.
#[derive(Clone, Copy)]
pub(super) struct Radio {
    pub power_w: f64,
    pub bandwidth_hz: f64,
    pub noise_w_per_hz: f64,
    pub max_rate_bps: f64,
}

impl Radio {
    #[inline]
    pub fn rate_bps(&self, gain: f64) -> f64 {
        shannon_rate_bps(self.bandwidth_hz, self.power_w, gain, self.noise_w_per_hz)
            .min(self.max_rate_bps)
    }
}

/// Once the update is lost, nothing more takes any time.
pub(super) struct Journey<'a> {
    pub world: &'a mut World,
    air: &'a Air,
    pub start: &'a RoundStart,
    /// The vehicle that holds the update, and the station that serves it.
    pub vehicle: VehicleId,
    pub uav: Uav,
    pub clock: Clock,
    pub handover: Option<Handover>,
    /// When the interruption of the last hand-over ends.
    attaches_s: Option<f64>,
}

pub(super) struct Clock {
    pub now_s: f64,
    pub left_s: f64,
    pub lost: Option<Outcome>,
}

impl Clock {
    pub fn pass(&mut self, duration_s: f64) {
        (self.now_s, self.left_s) = (self.now_s + duration_s, self.left_s - duration_s);
    }

    /// Drives on until `work` is done, the deadline comes or the vehicle leaves `uav`, and returns
    /// how long that took. `work` gets each straight piece of the path as its leg, start and
    /// duration; it returns the time that it needed if it finished there.
    fn drive(
        &mut self,
        traffic: &mut Traffic,
        (uav, vehicle): (Uav, VehicleId),
        mut work: impl FnMut(&Leg, f64, f64) -> Option<f64>,
    ) -> f64 {
        let mut taken_s = 0.0;
        while self.lost.is_none() {
            let Some(leg) = traffic.leg(vehicle, self.now_s) else {
                self.lost = Some(Outcome::LeftCoverage);
                break;
            };
            let dwell_s = uav.dwell_s(leg.position(self.now_s), leg.velocity);
            let piece_s = (leg.end_s - self.now_s).min(dwell_s).min(self.left_s);
            if let Some(needed_s) = work(&leg, self.now_s, piece_s) {
                self.pass(needed_s);
                return taken_s + needed_s;
            }
            if piece_s >= self.left_s {
                self.lost = Some(Outcome::Deadline);
            } else if piece_s >= dwell_s {
                self.lost = Some(Outcome::LeftCoverage);
            }
            self.pass(piece_s);
            if self.lost.is_none() {
                self.now_s = leg.end_s;
            }
            taken_s += piece_s;
        }
        taken_s
    }
}

impl<'a> Journey<'a> {
    pub fn new(
        world: &'a mut World,
        air: &'a Air,
        start: &'a RoundStart,
        vehicle: VehicleId,
        stood_down: bool,
    ) -> Self {
        let clock = Clock {
            now_s: start.time_s,
            left_s: start.deadline_s * DEADLINE_GRACE,
            lost: stood_down.then_some(Outcome::StoodDown),
        };
        let uav = world.uavs[start.uav.index()];
        Self { world, air, start, vehicle, uav, clock, handover: None, attaches_s: None }
    }

    /// Only its own station has its model, so a vehicle that leaves now is not handed over.
    pub fn download(&mut self) -> f64 {
        let radio = Radio {
            power_w: self.world.broadcast_power_w,
            bandwidth_hz: self.world.band_hz,
            noise_w_per_hz: self.world.noise_w_per_hz + self.air.downlink_w_per_hz(self.vehicle),
            max_rate_bps: self.world.channel.settings.rate_cap_bps(),
        };
        self.transfer(self.start.model_bits, radio).0
    }

    pub fn wait(&mut self, duration_s: f64) -> f64 {
        let mut waited_s = self.wait_here(duration_s);
        while self.hand_over() {
            waited_s += self.wait_here((duration_s - waited_s).max(0.0));
        }
        waited_s
    }

    pub fn uplink(&self, power_w: f64, bandwidth_hz: f64) -> Radio {
        let interference = self.air.uplink_w_per_hz(self.uav.id, self.start.uav);
        let noise_w_per_hz = self.world.noise_w_per_hz + interference;
        Radio { power_w, bandwidth_hz, noise_w_per_hz, max_rate_bps: self.start.max_upload_bps }
    }

    /// Returns the time on the air. The vehicle keeps its own share of the band at any station.
    pub fn upload(&mut self, mut bits: f64, power_w: f64, bandwidth_hz: f64) -> f64 {
        let (mut sent_s, mut astray_bits) = (0.0, 0.0);
        loop {
            while let Some(attaches_s) = self.attaches_s.take() {
                let silent_s = self.wait((attaches_s - self.clock.now_s).max(0.0));
                self.handover.iter_mut().for_each(|handover| handover.silent_s += silent_s);
            }
            if self.clock.lost.is_some() {
                return sent_s;
            }
            let (taken_s, left_bits) = self.transfer(bits, self.uplink(power_w, bandwidth_hz));
            if self.uav.id != self.start.uav {
                astray_bits += bits - left_bits;
            }
            (sent_s, bits) = (sent_s + taken_s, left_bits);
            if !self.hand_over() {
                self.forward(astray_bits);
                return sent_s;
            }
        }
    }

    /// Once the update is whole, what other stations received crosses the backhaul.
    fn forward(&mut self, bits: f64) {
        let (Some(handover), None) = (&mut self.handover, self.clock.lost) else { return };
        let needed_s = bits / self.world.backhaul.rate_bps;
        handover.backhaul_s = needed_s.min(self.clock.left_s);
        self.clock.lost = (needed_s > self.clock.left_s).then_some(Outcome::Deadline);
    }

    /// If the vehicle has just left its station, gives it to the nearest other that covers it.
    fn hand_over(&mut self) -> bool {
        let (Some(Outcome::LeftCoverage), Some(hosts)) = (self.clock.lost, &self.air.hosts) else {
            return false;
        };
        let now_s = self.clock.now_s;
        let Some(leg) = self.world.traffic.leg(self.vehicle, now_s) else { return false };
        let at = leg.position(now_s);
        let keeps_it = |host: &Uav| host.dwell_s(at, leg.velocity) > LEAST_STAY_S;
        let Some(&host) = hosts.nearest(at, keeps_it) else { return false };
        if host.id != self.start.uav {
            let first = Handover { via: host.id, silent_s: 0.0, backhaul_s: 0.0 };
            self.handover.get_or_insert(first).via = host.id;
        }
        self.attaches_s = Some(now_s + self.world.backhaul.handover_ms / 1e3);
        (self.uav, self.clock.lost) = (host, None);
        true
    }

    fn wait_here(&mut self, mut duration_s: f64) -> f64 {
        self.clock.drive(&mut self.world.traffic, (self.uav, self.vehicle), |_, _, piece_s| {
            let needed_s = (duration_s <= piece_s).then_some(duration_s);
            duration_s -= piece_s;
            needed_s
        })
    }

    /// Integrates the rate of Eq. 6 along the path. Returns the time taken and the bits left.
    fn transfer(&mut self, mut bits: f64, radio: Radio) -> (f64, f64) {
        let World { traffic, channel, .. } = &mut *self.world;
        let (link, settings) = (channel.link(self.uav, self.vehicle), &channel.settings);
        let RoundStart { round, time_s, .. } = *self.start;
        if settings.fading == Fading::Block
            && let Some(leg) = traffic.leg(self.vehicle, time_s)
        {
            let rate_bps = radio.rate_bps(link.block_gain(round, Place::on(&leg, time_s)));
            let taken_s = self.wait_here(bits / rate_bps);
            return (taken_s, (bits - rate_bps * taken_s).max(0.0));
        }
        let doppler_step_m = (settings.fading == Fading::Doppler)
            .then(|| settings.wavelength_m() / SAMPLES_PER_WAVELENGTH);
        let replayed_hz = if link.is_replayed() { REPLAYED_SLICE_S.recip() } else { 0.0 };
        let mut send = |gain, duration_s| carry(&mut bits, radio.rate_bps(gain), duration_s);
        let taken_s =
            self.clock.drive(traffic, (self.uav, self.vehicle), |leg, from_s, piece_s| {
                let speed_mps = leg.velocity.speed_mps();
                even_steps(piece_s, (speed_mps / SLICE_M).max(replayed_hz), |offset_s, slice_s| {
                    let place = Place::on(leg, from_s + offset_s);
                    let Some(step_m) = doppler_step_m else {
                        return send(link.local_mean(place).gain, slice_s);
                    };
                    let mut gains = None;
                    even_steps(slice_s, speed_mps / step_m, |_, step_s| {
                        let gains = gains
                            .get_or_insert_with(|| link.doppler_gains(place, speed_mps * step_s));
                        send(gains.next()?, step_s)
                    })
                })
            });
        (taken_s, bits.max(0.0))
    }
}

/// Sends at a steady rate for a while, and returns the time needed if that was the last of the bits.
#[inline]
pub(super) fn carry(bits: &mut f64, rate_bps: f64, duration_s: f64) -> Option<f64> {
    let needed_s = (*bits <= rate_bps * duration_s).then(|| *bits / rate_bps);
    *bits -= rate_bps * duration_s;
    needed_s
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
