//! One vehicle's queue and reservation (TS 36.321 5.14.1.1, TS 38.321 5.22.1).
//!
//! Once a period it has a turn: new packets join its queue, and the oldest is given a resource
//! that comes no later than its next turn.

use std::collections::VecDeque;

use rand::RngExt;
use serde::{Deserialize, Serialize};
use skyfed_core::{Dbm, Seed, Stream, VehicleId};

use super::propagation::shadow_key;
use super::rules::Rules;
use super::sensing::{Clock, Resource, Sensing, Window};
use super::uav::Report;
use super::{Access, Choice, Sensed, Statistics};

const LONGEST_WINDOW_MS: u32 = 100;
const LONGEST_SILENCE_MS: u32 = 1000;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Reservation {
    resource: Resource,
    counter: u32,
    packets: u32,
    skips: u32,
}

/// A packet that has its resource.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Transmission {
    pub generated_ms: u64,
    pub at_ms: u64,
    pub subchannel: usize,
    pub power_dbm: Dbm,
    /// Whether its control message reserves the resource for the next period.
    pub reserves: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Radio {
    pub vehicle: VehicleId,
    pub shadow_key: u64,
    /// The subframe of each period at whose end it has its turn.
    pub phase: usize,
    pub sensing: Sensing,
    pub report: Report,
    pub pending: Option<Transmission>,
    /// When each waiting packet was generated.
    pub queue_ms: VecDeque<u64>,
    reservation: Option<Reservation>,
    /// Apart from `choices`, so that every rule of access meets the same packets.
    arrivals: Stream,
    choices: Stream,
}

impl Radio {
    pub fn new(vehicle: VehicleId, rules: &Rules, seed: Seed, now_ms: u64) -> Self {
        let seed = seed.of(vehicle);
        let mut arrivals = seed.purpose("arrivals").of(now_ms).stream();
        Self {
            vehicle,
            shadow_key: shadow_key(seed),
            phase: arrivals.random_range(0..rules.period_ms as usize),
            sensing: Sensing::new(rules),
            report: Report::default(),
            pending: None,
            queue_ms: VecDeque::new(),
            reservation: None,
            arrivals,
            choices: seed.purpose("choices").of(now_ms).stream(),
        }
    }

    pub fn fits(&self, rules: &Rules, now_ms: u64) -> bool {
        self.sensing.fits(rules)
            && self.queue_ms.iter().all(|generated_ms| *generated_ms < now_ms)
            && self
                .reservation
                .is_none_or(|held| held.counter > 0 && held.resource.subchannel < rules.starts())
            && self
                .pending
                .is_none_or(|sent| sent.generated_ms < now_ms && sent.subchannel < rules.starts())
    }

    /// Queues this period's packets. Returns how many came, and how many, old or new, were dropped.
    pub fn generate(&mut self, rules: &Rules, now_ms: u64, load: f64) -> (u64, u64) {
        let before = self.queue_ms.len() as u64;
        let budget_ms = u64::from(rules.settings.delay_budget_ms);
        while self
            .queue_ms
            .pop_front_if(|generated_ms| *generated_ms + budget_ms <= now_ms)
            .is_some()
        {}
        let new = (load + self.arrivals.random::<f64>()) as u32 as usize;
        let room = rules.settings.queue_packets.saturating_sub(self.queue_ms.len());
        self.queue_ms.extend(std::iter::repeat_n(now_ms, new.min(room)));
        (new as u64, before + new as u64 - self.queue_ms.len() as u64)
    }

    /// Gives the oldest packet a resource and a power.
    pub fn schedule<A: Access>(
        &mut self,
        rules: &Rules,
        clock: Clock,
        ranks: &mut Vec<u64>,
        statistics: &mut Statistics,
        access: &mut A,
    ) {
        let settings = &rules.settings;
        let Some(generated_ms) = self.queue_ms.pop_front() else { return self.skip(rules) };
        let left_ms = settings.delay_budget_ms - (clock.now_ms - generated_ms) as u32;
        let last_ms = left_ms.min(rules.period_ms).min(LONGEST_WINDOW_MS);
        let held = self.reservation.filter(|held| held.resource.wait_ms <= last_ms);
        let mut window = Window { sensing: &self.sensing, rules, clock, last_ms, ranks };

        let mut sensed = Sensed { standard_power_dbm: settings.tx_power_dbm, ..Sensed::default() };
        if A::SENSES {
            sensed = Sensed {
                quiet_dbm: window.quiet_dbm(),
                busy_ratio: self.sensing.busy_ratio(),
                has_reservation: held.is_some(),
                reservation_packets: held.map_or(0, |held| held.packets),
                queue_share: (self.queue_ms.len() + 1) as f32 / settings.queue_packets as f32,
                delay_budget_share: left_ms as f32 / settings.delay_budget_ms as f32,
                uav_sinr_db: self.report.sinr.map(|sinr| 10.0 * sinr.log10()),
                uav_heard: self.report.heard,
                uav_heard_share: self.report.heard_share,
                ..sensed
            };
        }
        let decision = access.decide(self.vehicle, &sensed);

        let stream = &mut self.choices;
        let mut reservation = match (decision.resource, held) {
            (Choice::Standard | Choice::Keep, Some(held)) => held,
            (choice, _) => {
                let resource = match choice {
                    Choice::Standard => window.pick_standard(stream),
                    Choice::Keep => window.pick_quietest(1.0, stream),
                    Choice::Quietest { share } => window.pick_quietest(share, stream),
                };
                Reservation { resource, counter: draw_counter(rules, stream), packets: 0, skips: 0 }
            }
        };
        reservation.packets = reservation.packets.saturating_add(1);
        reservation.skips = 0;
        reservation.counter -= u32::from(decision.resource == Choice::Standard);
        if reservation.counter == 0 {
            statistics.expiries += 1;
            if stream.random::<f64>() < settings.keep_probability {
                statistics.kept += 1;
                reservation.counter = draw_counter(rules, stream);
            }
        }
        self.reservation = (reservation.counter > 0).then_some(reservation);
        self.pending = Some(Transmission {
            generated_ms,
            at_ms: clock.now_ms + u64::from(reservation.resource.wait_ms),
            subchannel: reservation.resource.subchannel,
            power_dbm: decision.power_dbm,
            reserves: self.reservation.is_some(),
        });
    }

    fn skip(&mut self, rules: &Rules) {
        let most = LONGEST_SILENCE_MS.div_ceil(rules.period_ms);
        let most = rules.settings.reselect_after_skips.map_or(most, |skips| skips.min(most));
        self.reservation.take_if(|held| {
            held.skips += 1;
            held.skips >= most
        });
    }
}

fn draw_counter(rules: &Rules, stream: &mut Stream) -> u32 {
    let scale = 100_u32.div_ceil(rules.period_ms.max(20));
    stream.random_range(5 * scale..=15 * scale)
}
