//! The traffic, the fleet's hardware, the UAVs and the channel together, and what a UAV sees of them.

use skyfed_core::state::StateError;
use skyfed_core::{
    ChannelEstimate, Device, Point, Seed, Uav, UavId, VehicleId, Velocity, shannon_rate_bps,
};

use crate::channel::{Channel, ChannelSettings, Downlink, Place};
use crate::traffic::{Leg, Traffic};
use crate::{FleetSettings, UavSettings};

/// A vehicle in range, as its beacons and pilots show it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sighting {
    pub id: VehicleId,
    pub position: Point,
    pub velocity: Velocity,
    pub estimate: ChannelEstimate,
}

#[derive(Clone)]
pub struct World {
    pub traffic: Traffic,
    pub channel: Channel,
    pub devices: Vec<Device>,
    pub uavs: Vec<Uav>,
    pub broadcast_power_w: f64,
}

impl World {
    pub fn new(
        traffic: Traffic,
        fleet: &FleetSettings,
        uav: &UavSettings,
        channel: &ChannelSettings,
        seed: Seed,
    ) -> Self {
        let position = match uav.position_m {
            Some([x_m, y_m]) => Point::new(x_m, y_m),
            None => traffic.busiest_point(uav.radius_m),
        };
        let UavSettings { altitude_m, radius_m, .. } = *uav;
        Self {
            channel: Channel::new(channel, seed),
            devices: fleet.draw_devices(traffic.vehicle_count(), seed),
            uavs: vec![Uav { id: UavId(0), position, altitude_m, radius_m }],
            broadcast_power_w: uav.tx_power_dbm.watts(),
            traffic,
        }
    }

    /// The vehicles that `uav` covers as a round starts, in order of id.
    pub fn sight(&mut self, uav: UavId, round: u32, time_s: f64) -> Vec<Sighting> {
        let uav = self.uavs[uav.index()];
        let mut covered = Vec::new();
        self.traffic.present(time_s, |id, leg| {
            if uav.covers(leg.position(time_s)) {
                covered.push((id, leg));
            }
        });
        let age_s = self.channel.settings.csi_age_ms / 1e3;
        let sighting = |(id, leg): (VehicleId, Leg)| {
            // A vehicle that has only just appeared was first measured as its leg began.
            let (then, age_s) = match self.traffic.leg(id, time_s - age_s) {
                Some(earlier) => (Place::on(&earlier, time_s - age_s), age_s),
                None => (Place::on(&leg, leg.start_s), time_s - leg.start_s),
            };
            let estimate = self.channel.link(uav, id).estimate(round, then, age_s);
            Sighting { id, position: leg.position(time_s), velocity: leg.velocity, estimate }
        };
        covered.into_iter().map(sighting).collect()
    }

    /// How long the model's broadcast takes to reach a vehicle whose gain is constant.
    pub fn download_s(&self, model_bits: f64, gain: f64) -> f64 {
        let settings = &self.channel.settings;
        match settings.downlink {
            Downlink::Ideal => 0.0,
            Downlink::Broadcast => {
                let (hz, noise) = (settings.bandwidth_hz, settings.noise_w_per_hz());
                model_bits / shannon_rate_bps(hz, self.broadcast_power_w, gain, noise)
            }
        }
    }

    /// Frees the traffic that no round starting at or after `time_s` needs.
    pub fn forget_before(&mut self, time_s: f64) {
        self.traffic.forget_before(time_s - self.channel.settings.csi_age_ms / 1e3);
    }

    pub fn save(&self) -> Vec<u8> {
        self.traffic.save()
    }

    pub fn restore(&mut self, saved: &[u8]) -> Result<(), StateError> {
        self.traffic.restore(saved)
    }
}
