//! The traffic, the fleet's hardware, the UAVs and the channel together, and what a UAV sees of them.

use skyfed_core::state::{self, StateError};
use skyfed_core::{
    ChannelEstimate, Device, Point, Seed, Uav, UavId, VehicleId, Velocity, shannon_rate_bps,
};

use crate::channel::{Channel, ChannelSettings, Downlink, Place};
use crate::queue::QueueSettings;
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
    /// The queue that updates must cross at the UAV, if any, and the key of its draws.
    pub queue: Option<(QueueSettings, Seed)>,
    top_speed_mps: f64,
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
            queue: None,
            top_speed_mps: uav.speed_kmh / 3.6,
            broadcast_power_w: uav.tx_power_dbm.watts(),
            traffic,
        }
    }

    /// Flies for the `elapsed_s` up to `time_s` towards the middle of the vehicles that it covers,
    /// or to the nearest if it covers none, within its top speed. Returns its mean speed.
    pub fn fly(&mut self, uav: UavId, time_s: f64, elapsed_s: f64) -> f64 {
        let (uav, reach_m) = (&mut self.uavs[uav.index()], self.top_speed_mps * elapsed_s);
        if reach_m <= 0.0 {
            return 0.0;
        }
        let (mut covered, mut sum, mut nearest) =
            (0.0, Point::default(), (f64::INFINITY, uav.position));
        self.traffic.present(time_s, |_, leg| {
            let at = leg.position(time_s);
            let distance_m = uav.position.distance_m(at);
            if distance_m <= uav.radius_m {
                (covered, sum) = (covered + 1.0, Point::new(sum.x_m + at.x_m, sum.y_m + at.y_m));
            } else if distance_m < nearest.0 {
                nearest = (distance_m, at);
            }
        });
        let goal = if covered > 0.0 {
            Point::new(sum.x_m / covered, sum.y_m / covered)
        } else {
            nearest.1
        };
        let to_go_m = uav.position.distance_m(goal);
        let heading =
            Velocity::between(uav.position, goal, to_go_m.max(reach_m) / self.top_speed_mps);
        uav.position = uav.position.moved(heading, elapsed_s);
        heading.speed_mps()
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
        state::encode(&(self.traffic.save(), &self.uavs))
    }

    pub fn restore(&mut self, saved: &[u8]) -> Result<(), StateError> {
        let traffic: Vec<u8>;
        (traffic, self.uavs) = state::decode(saved)?;
        self.traffic.restore(&traffic)
    }
}
