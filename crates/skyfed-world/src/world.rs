//! The traffic, the fleet's hardware, the UAVs and the channel together, and what a UAV sees of them.

use std::sync::Arc;

use skyfed_core::placement::Beacon;
use skyfed_core::state::{self, Saved, StateError};
use skyfed_core::{
    ChannelEstimate, Device, Seed, SettingError, Uav, UavId, VehicleId, shannon_rate_bps,
};

use crate::channel::{Channel, ChannelSettings, Downlink, Place};
use crate::queue::QueueSettings;
use crate::relay::HopChannel;
use crate::traffic::Traffic;
use crate::{
    BackhaulSettings, FleetSettings, RelaySettings, RoadsideSettings, UavSettings, siting,
};

/// The sections of a scenario that describe a world, apart from its traffic.
#[derive(Clone, Debug, Default)]
pub struct WorldSettings {
    pub fleet: FleetSettings,
    pub uav: UavSettings,
    pub roadside: RoadsideSettings,
    pub channel: ChannelSettings,
    pub backhaul: BackhaulSettings,
    pub relay: RelaySettings,
}

#[derive(Clone)]
pub struct World {
    pub traffic: Traffic,
    pub channel: Channel,
    pub devices: Vec<Device>,
    /// Each vehicle's row of `fleet.devices`; empty without that table.
    device_rows: Vec<Option<usize>>,
    /// Every station: the UAVs, then the roadside units.
    pub uavs: Vec<Uav>,
    pub broadcast_power_w: f64,
    pub backhaul: BackhaulSettings,
    /// The queue that updates must cross at the UAV, if any, and the key of its draws.
    pub queue: Option<(QueueSettings, Seed)>,
    /// The band of one station.
    pub(crate) band_hz: f64,
    pub(crate) noise_w_per_hz: f64,
    /// The channel between vehicles, if they relay.
    pub(crate) hops: Option<Arc<HopChannel>>,
    pub(crate) top_speed_mps: f64,
    pub(crate) separation_m: f64,
}

impl World {
    pub fn new(
        traffic: Traffic,
        settings: &WorldSettings,
        seed: Seed,
    ) -> Result<Self, SettingError> {
        let WorldSettings { fleet, uav, roadside, channel, backhaul, relay } = settings;
        let uavs = siting::site(&traffic, uav, roadside)?;
        channel.check_range(&uavs)?;
        let device_rows = fleet.deal_rows(&traffic, seed);
        Ok(Self {
            channel: Channel::new(channel, seed),
            devices: fleet.draw_devices(traffic.vehicle_count(), &device_rows, seed),
            device_rows,
            broadcast_power_w: uav.tx_power_dbm.watts(),
            backhaul: *backhaul,
            queue: None,
            band_hz: channel.station_band_hz(uavs.len()),
            noise_w_per_hz: channel.noise_w_per_hz(),
            hops: relay.enabled.then(|| Arc::new(HopChannel::new(relay, channel, &traffic, seed))),
            top_speed_mps: uav.top_speed_mps(),
            separation_m: uav.separation_m,
            uavs,
            traffic,
        })
    }

    pub fn device_row(&self, vehicle: VehicleId) -> Option<usize> {
        *self.device_rows.get(vehicle.index())?
    }

    pub fn relays(&self) -> bool {
        self.hops.is_some()
    }

    pub fn csi_age_s(&self) -> f64 {
        self.channel.settings.csi_age_ms / 1e3
    }

    /// Replaces `beacons` with those of every vehicle on the road, in order of id.
    pub fn hear_beacons(&mut self, time_s: f64, beacons: &mut Vec<Beacon>) {
        beacons.clear();
        self.traffic.present(time_s, |id, leg| {
            beacons.push(Beacon { id, position: leg.position(time_s), velocity: leg.velocity });
        });
    }

    /// Where a vehicle was when it was last measured, and how long ago that is.
    #[inline]
    pub(crate) fn measured_at(
        &mut self,
        vehicle: VehicleId,
        time_s: f64,
        age_s: f64,
    ) -> Option<(Place, f64)> {
        if let Some(earlier) = self.traffic.leg(vehicle, time_s - age_s) {
            return Some((Place::on(&earlier, time_s - age_s), age_s));
        }
        // A vehicle that has only just appeared was first measured as its leg began.
        let leg = self.traffic.leg(vehicle, time_s)?;
        Some((Place::on(&leg, leg.start_s), time_s - leg.start_s))
    }

    /// What a station knows of its link to a vehicle as a round starts.
    pub fn estimate(
        &mut self,
        uav: UavId,
        vehicle: VehicleId,
        round: u32,
        time_s: f64,
    ) -> Option<ChannelEstimate> {
        let (then, age_s) = self.measured_at(vehicle, time_s, self.csi_age_s())?;
        Some(self.channel.link(self.uavs[uav.index()], vehicle).estimate(round, then, age_s))
    }

    /// How long the model's broadcast takes to reach a vehicle whose gain is constant.
    pub fn download_s(&self, model_bits: f64, gain: f64, noise_w_per_hz: f64) -> f64 {
        match self.channel.settings.downlink {
            Downlink::Ideal => 0.0,
            Downlink::Broadcast => {
                let rate_bps =
                    shannon_rate_bps(self.band_hz, self.broadcast_power_w, gain, noise_w_per_hz);
                model_bits / rate_bps.min(self.channel.settings.rate_cap_bps())
            }
        }
    }

    /// Frees the traffic that no round starting at or after `time_s` needs.
    pub fn forget_before(&mut self, time_s: f64) {
        self.traffic.forget_before(time_s - self.csi_age_s());
    }

    pub fn save(&self) -> Saved {
        state::encode(&(self.traffic.save(), &self.uavs))
    }

    pub fn restore(&mut self, saved: &[u8]) -> Result<(), StateError> {
        let traffic: Saved;
        (traffic, self.uavs) = state::decode(saved)?;
        self.traffic.restore(&traffic)
    }
}
