//! Choosing a relay as an upload is about to start, and the hop to it.

use skyfed_core::VehicleId;

use super::Outcome;
use super::journey::{Journey, Radio, carry};
use crate::channel::{Fading, Place};

/// The gain between two vehicles is held this long (TR 36.885 A.1.2).
const HOP_STEP_S: f64 = 0.1;

impl Journey<'_> {
    /// Under block fading every gain stays as it was at the round's start.
    fn gains_time_s(&self) -> f64 {
        let is_fixed = self.world.channel.settings.fading == Fading::Block;
        if is_fixed { self.start.time_s } else { self.clock.now_s }
    }

    /// A relay sends with the power that the update was given, if it has that much.
    pub fn relay_power_w(&self, relay: VehicleId, radio: Radio) -> f64 {
        radio.power_w.min(self.world.devices[relay.index()].max_power_w)
    }

    /// If the vehicle's own link is blocked, the index of the idle vehicle through which the update
    /// would arrive soonest, and sooner than directly. It goes by mean gains `csi_age_ms` old.
    pub fn choose_relay(&mut self, idle: &[VehicleId], radio: Radio) -> Option<usize> {
        let range_m = self.world.hops.as_ref()?.range_m;
        if self.clock.lost.is_some() || self.handover.is_some() {
            return None;
        }
        let (time_s, age_s) = (self.gains_time_s(), self.world.csi_age_s());
        let (own, _) = self.world.measured_at(self.vehicle, time_s, age_s)?;
        let direct = self.world.channel.link(self.uav, self.vehicle).local_mean(own);
        if direct.line_of_sight {
            return None;
        }
        let (mut best, mut least_s_per_bit) = (None, radio.rate_bps(direct.gain).recip());
        for (index, &relay) in idle.iter().enumerate() {
            let Some((place, _)) = self.world.measured_at(relay, time_s, age_s) else { continue };
            if own.position.distance_m(place.position) > range_m || !self.uav.covers(place.position)
            {
                continue;
            }
            let hop_gain = self.world.hops.as_ref()?.gain([(self.vehicle, own), (relay, place)]);
            let onward_gain = self.world.channel.link(self.uav, relay).local_mean(place).gain;
            let onward = Radio { power_w: self.relay_power_w(relay, radio), ..radio };
            let s_per_bit = radio.rate_bps(hop_gain).recip() + onward.rate_bps(onward_gain).recip();
            if s_per_bit < least_s_per_bit {
                (best, least_s_per_bit) = (Some(index), s_per_bit);
            }
        }
        best
    }

    /// Passes the update to the relay, which holds it from then on, and returns the time taken.
    pub fn hop(&mut self, relay: VehicleId, mut bits: f64, radio: Radio) -> f64 {
        let sender = std::mem::replace(&mut self.vehicle, relay);
        let from_s = self.clock.now_s;
        while self.clock.lost.is_none() {
            let Some(gain) = self.hop_gain([sender, relay]) else {
                self.clock.lost = Some(Outcome::LeftCoverage);
                break;
            };
            let step_s = HOP_STEP_S.min(self.clock.left_s);
            if let Some(needed_s) = carry(&mut bits, radio.rate_bps(gain), step_s) {
                self.clock.pass(needed_s);
                break;
            }
            self.clock.lost = (step_s >= self.clock.left_s).then_some(Outcome::Deadline);
            self.clock.pass(step_s);
        }
        self.clock.now_s - from_s
    }

    /// `None` if either vehicle has left the road.
    fn hop_gain(&mut self, ends: [VehicleId; 2]) -> Option<f64> {
        let (now_s, time_s) = (self.clock.now_s, self.gains_time_s());
        let traffic = &mut self.world.traffic;
        let [from, to] = ends.map(|vehicle| {
            traffic.leg(vehicle, now_s)?;
            Some((vehicle, Place::on(&traffic.leg(vehicle, time_s)?, time_s)))
        });
        Some(self.world.hops.as_ref()?.gain([from?, to?]))
    }
}
