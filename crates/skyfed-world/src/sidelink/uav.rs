//! The UAV as one more receiver of the vehicles' packets.

use rand::RngExt;
use serde::{Deserialize, Serialize};
use skyfed_core::{Stream, Uav};

use super::Statistics;
use super::air::{Packet, interference_w, spread};
use super::layout::Layout;
use super::propagation::CARRIER_GHZ;
use super::radio::Radio;
use super::rules::Rules;
use crate::channel::Channel;
use crate::queue::Queue;

const BLOCK_HZ: f64 = 180e3;
const NEWEST_WEIGHT: f32 = 0.1;

/// What the UAV has told a vehicle.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Report {
    pub sinr: Option<f32>,
    pub heard: bool,
    pub heard_share: f32,
}

/// The part of a listener that changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Station {
    pub uav: Uav,
    pub queue: Queue,
    pub stream: Stream,
}

#[derive(Clone, Copy, Debug)]
struct View {
    gain: f32,
    covered: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Listener {
    pub station: Station,
    channel: Channel,
    noise_w: f32,
    threshold_w: f32,
    /// For each vehicle present.
    views: Vec<View>,
    /// In each subchannel of this subframe.
    power_w: Vec<f32>,
}

impl Listener {
    pub fn new(rules: &Rules, mut channel: Channel, station: Station) -> Self {
        channel.settings.carrier_hz = CARRIER_GHZ * 1e9;
        let band_hz = rules.format.data_blocks as f64 * BLOCK_HZ;
        Self {
            station,
            noise_w: (channel.settings.noise_w_per_hz() * band_hz) as f32,
            channel,
            threshold_w: rules.settings.uav_threshold_dbm.watts() as f32,
            views: Vec::new(),
            power_w: vec![0.0; rules.settings.subchannels],
        }
    }

    pub fn survey(&mut self, layout: &Layout, radios: &[Radio]) {
        let uav = self.station.uav;
        self.views.clear();
        self.views.extend(radios.iter().enumerate().map(|(index, radio)| {
            let place = layout.place_from(index, uav.position);
            View {
                gain: self.channel.link(uav, radio.vehicle).local_mean(place).gain as f32,
                covered: uav.position.distance_m(place.position) <= uav.radius_m,
            }
        }));
    }

    /// Takes in a subframe's packets, from within coverage or not.
    pub fn hear(&mut self, rules: &Rules, packets: &[Packet]) {
        self.power_w.fill(0.0);
        for packet in packets {
            let power_w = packet.power_w * self.views[packet.sender].gain;
            spread(&mut self.power_w[packet.subchannels(rules)], power_w);
        }
    }

    /// Whether the packet was delivered in time, or `None` if it came from outside coverage.
    pub fn receive(
        &mut self,
        rules: &Rules,
        packet: &Packet,
        report: &mut Report,
        statistics: &mut Statistics,
    ) -> Option<bool> {
        let view = self.views[packet.sender];
        let power_w = packet.power_w * view.gain;
        let others_w = interference_w(&self.power_w[packet.subchannels(rules)], power_w);
        let sinr = power_w / (self.noise_w + others_w);
        report.sinr = view.covered.then_some(sinr);
        report.heard = view.covered
            && power_w >= self.threshold_w
            && self.station.stream.random::<f32>() >= rules.errors.at(sinr);
        report.heard_share += NEWEST_WEIGHT * (f32::from(report.heard) - report.heard_share);
        statistics.uav_offered += u64::from(view.covered);
        view.covered.then(|| report.heard && self.enqueue(rules, packet, statistics))
    }

    fn enqueue(&mut self, rules: &Rules, packet: &Packet, statistics: &mut Statistics) -> bool {
        statistics.uav_decoded += 1;
        let arrival_s = (packet.sent.at_ms + 1) as f64 / 1000.0;
        let Some(departure_s) = self.station.queue.offer(arrival_s) else {
            statistics.uav_dropped += 1;
            return false;
        };
        let delay_s = packet.delay_ms() as f64 / 1000.0 + (departure_s - arrival_s);
        let late = delay_s > f64::from(rules.settings.delay_budget_ms) / 1000.0;
        statistics.uav_total_delay_s += delay_s;
        statistics.uav_late += u64::from(late);
        !late
    }
}
