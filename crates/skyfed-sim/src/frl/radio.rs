//! A vehicle's decision for each packet: what it observes, what it may do, and what that earns.

use serde::{Deserialize, Serialize};
use skyfed_core::{Db, Dbm};
use skyfed_world::sidelink::{Choice, Decision, Fate, Sensed};

use crate::scenario::Scenario;

pub(super) const FEATURES: usize = 12;
pub(super) const ACTIONS: usize = CHOICES.len() * BACK_OFFS_DB.len();

/// Keep the reservation, or move: to the quietest resource, or to one of the quietest fifth.
const CHOICES: [Choice; 3] =
    [Choice::Keep, Choice::Quietest { share: 0.0 }, Choice::Quietest { share: 0.2 }];
const BACK_OFFS_DB: [f64; 3] = [0.0, 5.0, 10.0];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Transition {
    pub observation: [f32; FEATURES],
    pub action: usize,
    pub reward: f32,
    pub next: [f32; FEATURES],
}

impl Transition {
    /// Each of its numbers is sent as 32 bits.
    pub const BITS: f64 = 32.0 * (2 * FEATURES + 2) as f64;
}

/// Each input lies within about -2 to 2.
pub(super) fn observe(sensed: &Sensed) -> [f32; FEATURES] {
    let [quietest, low, fifth, median] =
        sensed.quiet_dbm.map(|dbm| ((dbm + 85.0) / 15.0).clamp(-2.0, 2.0));
    let signed = |share: f32| 2.0 * share - 1.0;
    [
        quietest,
        low,
        fifth,
        median,
        signed(sensed.busy_ratio),
        signed(f32::from(sensed.has_reservation)),
        (sensed.reservation_packets as f32).ln_1p().min(4.0) / 2.0 - 1.0,
        sensed.queue_share,
        sensed.delay_budget_share,
        sensed.uav_sinr_db.map_or(0.0, |db| ((db - 10.0) / 10.0).clamp(-2.0, 2.0)),
        signed(f32::from(sensed.uav_heard)),
        signed(sensed.uav_heard_share),
    ]
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Radio {
    full_power: Dbm,
    power_cost: f64,
}

impl Radio {
    pub fn of(scenario: &Scenario) -> Self {
        Self { full_power: scenario.sidelink.tx_power_dbm, power_cost: scenario.frl.power_cost }
    }

    pub fn decision(&self, action: usize) -> Decision {
        let power_dbm = Dbm(self.full_power.0 - BACK_OFFS_DB[action / CHOICES.len()]);
        Decision { resource: CHOICES[action % CHOICES.len()], power_dbm }
    }

    /// The share of its receivers, the UAV among them, that got the packet in time, less its power.
    pub fn reward(&self, fate: &Fate) -> f64 {
        let due = fate.due + u32::from(fate.uav_due);
        let delivered = fate.delivered + u32::from(fate.uav_delivered);
        let share = if due == 0 { 1.0 } else { f64::from(delivered) / f64::from(due) };
        share - self.power_cost * Db(fate.power_dbm.0 - self.full_power.0).ratio()
    }
}
