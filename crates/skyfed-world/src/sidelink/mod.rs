//! The C-V2X sidelink, subframe by subframe: LTE mode 4, or NR mode 2.

mod access;
mod air;
pub(crate) mod corners;
mod format;
mod layout;
pub(crate) mod propagation;
mod radio;
mod rules;
mod sensing;
mod settings;
mod statistics;
mod uav;

use serde::{Deserialize, Serialize};
use skyfed_core::state::{self, Saved, StateError};
use skyfed_core::{Seed, SettingError, Stream, Uav, VehicleId};

pub use self::access::{Access, Choice, Decision, Fate, Sensed, Standard};
use self::air::{Air, Packet};
pub use self::format::Format;
use self::layout::Layout;
use self::radio::Radio;
use self::rules::Rules;
use self::sensing::Clock;
pub use self::settings::{Modulation, SidelinkSettings, Technology};
pub use self::statistics::{DistanceRow, Reception, Statistics};
use self::uav::{Listener, Station};
use crate::channel::{Channel, Place};
use crate::queue::Queue;
use crate::traffic::Traffic;

/// Positions are updated this often (TR 36.885 A.1.2).
const POSITION_STEP_MS: u64 = 100;

#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    #[error(transparent)]
    Damaged(#[from] StateError),
    #[error("the saved sidelink had other settings, traffic or UAV; restore it with its own")]
    Different,
}

/// All that `save` keeps besides the traffic and the UAV.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct State {
    seed: Seed,
    /// The next subframe.
    now_ms: u64,
    /// Of the vehicles present, in order of id.
    radios: Vec<Radio>,
    loads: Vec<f64>,
    receptions: Stream,
    statistics: Statistics,
}

#[derive(Clone, Debug)]
pub struct Sidelink {
    rules: Rules,
    traffic: Traffic,
    state: State,
    layout: Layout,
    listener: Option<Listener>,
    air: Air,
    packets: Vec<Packet>,
    ranks: Vec<u64>,
}

impl Sidelink {
    /// At time 0 nobody has sensed or reserved anything; a steady state takes about 3 s.
    pub fn new(
        settings: &SidelinkSettings,
        traffic: Traffic,
        seed: Seed,
    ) -> Result<Self, SettingError> {
        let rules = Rules::new(settings)?;
        let seed = seed.purpose("sidelink");
        let state = State {
            seed,
            now_ms: 0,
            radios: Vec::new(),
            loads: vec![1.0; traffic.vehicle_count()],
            receptions: seed.purpose("receptions").stream(),
            statistics: Statistics::for_fleet(traffic.vehicle_count()),
        };
        Ok(Self {
            layout: Layout::new(&rules, &traffic),
            rules,
            traffic,
            state,
            listener: None,
            air: Air::default(),
            packets: Vec::new(),
            ranks: Vec::new(),
        })
    }

    /// Makes a UAV a receiver, in place of any other. The channel is taken at the sidelink's
    /// carrier, whatever its own is.
    pub fn listen_from(&mut self, channel: Channel, uav: Uav, queue: Queue) {
        let stream = self.state.seed.purpose("uav").of(self.state.now_ms).stream();
        self.listener = Some(Listener::new(&self.rules, channel, Station { uav, queue, stream }));
        self.move_uav(uav);
    }

    /// Does nothing before [`Self::listen_from`].
    pub fn move_uav(&mut self, uav: Uav) {
        if let Some(listener) = &mut self.listener {
            listener.station.uav = uav;
            listener.survey(&self.layout, &self.state.radios);
        }
    }

    /// Each vehicle's mean packets a period, by id. Vehicles beyond the slice keep theirs.
    pub fn set_loads(&mut self, loads: &[f64]) {
        self.state.loads.iter_mut().zip(loads).for_each(|(load, new)| *load = *new);
    }

    pub fn time_s(&self) -> f64 {
        self.state.now_ms as f64 / 1000.0
    }

    pub fn format(&self) -> Format {
        self.rules.format
    }

    /// For asking where the vehicles are, from [`Self::time_s`] on.
    pub fn traffic(&mut self) -> &mut Traffic {
        &mut self.traffic
    }

    pub fn uav_queue(&self) -> Option<&Queue> {
        self.listener.as_ref().map(|listener| &listener.station.queue)
    }

    /// Everything since the last call.
    pub fn take_statistics(&mut self) -> Statistics {
        let fresh = Statistics::for_fleet(self.traffic.vehicle_count());
        std::mem::replace(&mut self.state.statistics, fresh)
    }

    /// Runs to the nearest millisecond. A packet decided in one call may meet its fate in the next.
    pub fn run(&mut self, until_s: f64, access: &mut impl Access) {
        let until_ms = (until_s * 1000.0).round() as u64;
        while self.state.now_ms < until_ms {
            if self.state.now_ms.is_multiple_of(POSITION_STEP_MS) {
                self.move_vehicles(access);
            }
            self.transmit(access);
            self.take_turns(access);
            self.state.now_ms += 1;
        }
    }

    fn move_vehicles(&mut self, access: &mut impl Access) {
        let State { seed, now_ms, radios, statistics, .. } = &mut self.state;
        let present = present_at(&mut self.traffic, *now_ms);
        let mut before = std::mem::take(radios).into_iter().peekable();
        for (vehicle, _) in &present {
            while let Some(gone) = before.next_if(|radio| radio.vehicle < *vehicle) {
                leave(&gone, statistics, access);
            }
            let staying = before.next_if(|radio| radio.vehicle == *vehicle);
            radios
                .push(staying.unwrap_or_else(|| Radio::new(*vehicle, &self.rules, *seed, *now_ms)));
        }
        before.for_each(|gone| leave(&gone, statistics, access));
        self.survey(&present);
    }

    fn survey(&mut self, present: &[(VehicleId, Place)]) {
        let radios = &self.state.radios;
        self.layout.survey(
            present.iter().zip(radios).map(|((_, place), radio)| (*place, radio.shadow_key)),
        );
        if let Some(listener) = &mut self.listener {
            listener.survey(&self.layout, radios);
        }
    }

    fn transmit(&mut self, access: &mut impl Access) {
        let Self { rules, layout, listener, air, packets, .. } = self;
        let State { now_ms, radios, receptions, statistics, .. } = &mut self.state;
        packets.clear();
        for (sender, radio) in radios.iter_mut().enumerate() {
            if let Some(sent) = radio.pending.take_if(|sent| sent.at_ms == *now_ms) {
                packets.push(Packet { sender, power_w: sent.power_dbm.watts() as f32, sent });
            }
        }
        air.fill(rules, layout, radios.len(), packets);
        if let Some(listener) = listener {
            listener.hear(rules, packets);
        }
        for packet in packets.iter() {
            let links = layout.links(packet.sender);
            let (due, delivered) = air.receive(rules, packet, links, receptions, statistics);
            let Radio { vehicle, report, .. } = &mut radios[packet.sender];
            let at_uav =
                listener.as_mut().and_then(|uav| uav.receive(rules, packet, report, statistics));
            statistics.sent += 1;
            statistics.due_by_vehicle[vehicle.index()] += u64::from(due);
            statistics.delivered_by_vehicle[vehicle.index()] += u64::from(delivered);
            statistics.delivered_bits +=
                u64::from(delivered) * 8 * u64::from(rules.settings.packet_bytes);
            statistics.total_delay_ms += u64::from(delivered) * packet.delay_ms();
            let fate = Fate {
                due,
                delivered,
                uav_due: at_uav.is_some(),
                uav_delivered: at_uav == Some(true),
                power_dbm: packet.sent.power_dbm,
                delay_s: packet.delay_ms() as f64 / 1000.0,
            };
            access.outcome(*vehicle, &fate);
        }
    }

    /// Every vehicle records the subframe, and those whose turn it is then schedule a packet.
    fn take_turns(&mut self, access: &mut impl Access) {
        let Self { rules, layout, air, ranks, .. } = self;
        let State { now_ms, radios, loads, statistics, .. } = &mut self.state;
        let clock = Clock::new(*now_ms, rules);
        let count = rules.settings.subchannels;
        let heard = air.power_w.chunks_exact(count).zip(air.reserved_w.chunks_exact(count));
        for (index, (radio, (power_w, reserved_w))) in radios.iter_mut().zip(heard).enumerate() {
            let occupancy = radio.sensing.record(rules, clock, power_w, reserved_w);
            statistics.sensed_subchannels += u64::from(occupancy.sensed);
            statistics.busy_subchannels += u64::from(occupancy.busy);
            if radio.phase != clock.in_period {
                continue;
            }
            let vehicle = radio.vehicle.index();
            let (generated, dropped) = radio.generate(rules, *now_ms, loads[vehicle]);
            statistics.generated += generated;
            if dropped > 0 {
                let neighbours = layout.links(index).iter().filter(|link| link.in_range).count();
                statistics.dropped += dropped;
                statistics.due_by_vehicle[vehicle] += dropped * neighbours as u64;
            }
            radio.schedule(rules, clock, ranks, statistics, access);
        }
    }

    pub fn save(&self) -> Saved {
        let station = self.listener.as_ref().map(|listener| &listener.station);
        state::encode(&(&self.rules.settings, &self.state, station, self.traffic.save()))
    }

    /// Restores into a sidelink made with the same settings and traffic, which already listens
    /// from a UAV over the same channel if the saved one did. After an error it is unchanged.
    pub fn restore(&mut self, saved: &[u8]) -> Result<(), RestoreError> {
        let (settings, state, station, saved_traffic): (
            SidelinkSettings,
            State,
            Option<Station>,
            Saved,
        ) = state::decode(saved)?;
        let mut traffic = self.traffic.clone();
        traffic.restore(&saved_traffic)?;
        let present = match state.now_ms.checked_sub(1) {
            Some(last_ms) => present_at(&mut traffic, last_ms - last_ms % POSITION_STEP_MS),
            None => Vec::new(),
        };
        let Statistics { due_by_vehicle: due, delivered_by_vehicle: delivered, .. } =
            &state.statistics;
        let fleets = [state.loads.len(), due.len(), delivered.len(), traffic.vehicle_count()];
        let same = settings == self.rules.settings
            && station.is_some() == self.listener.is_some()
            && fleets == [self.traffic.vehicle_count(); 4]
            && present.iter().map(|(id, _)| *id).eq(state.radios.iter().map(|radio| radio.vehicle))
            && state.radios.iter().all(|radio| radio.fits(&self.rules, state.now_ms));
        if !same {
            return Err(RestoreError::Different);
        }
        if let Some((listener, station)) = self.listener.as_mut().zip(station) {
            listener.station = station;
        }
        self.layout = Layout::new(&self.rules, &traffic);
        (self.traffic, self.state) = (traffic, state);
        self.survey(&present);
        Ok(())
    }
}

fn present_at(traffic: &mut Traffic, time_ms: u64) -> Vec<(VehicleId, Place)> {
    let time_s = time_ms as f64 / 1000.0;
    let mut present = Vec::new();
    traffic.forget_before(time_s);
    traffic.present(time_s, |vehicle, leg| present.push((vehicle, Place::on(&leg, time_s))));
    present
}

/// A vehicle that has gone has no neighbours, so its last packets are dropped but due to nobody.
fn leave(radio: &Radio, statistics: &mut Statistics, access: &mut impl Access) {
    statistics.dropped += radio.queue_ms.len() as u64;
    if let Some(sent) = radio.pending {
        statistics.dropped += 1;
        let fate = Fate {
            due: 0,
            delivered: 0,
            uav_due: false,
            uav_delivered: false,
            power_dbm: sent.power_dbm,
            delay_s: 0.0,
        };
        access.outcome(radio.vehicle, &fate);
    }
}
