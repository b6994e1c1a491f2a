//! What a vehicle knows, what it may decide for each packet, and what becomes of the packet.

use serde::{Deserialize, Serialize};
use skyfed_core::{Dbm, VehicleId};

/// A rule by which vehicles take the channel.
pub trait Access {
    /// If false, `decide` is given a default [`Sensed`] but for its power, which saves time.
    const SENSES: bool = true;

    /// Asked once for each packet that will be sent. One dropped from the queue is never asked for.
    fn decide(&mut self, vehicle: VehicleId, sensed: &Sensed) -> Decision;

    /// Told once for each decision, before the vehicle's next.
    fn outcome(&mut self, _vehicle: VehicleId, _fate: &Fate) {}
}

/// Sensing-based semi-persistent scheduling at the settings' power.
#[derive(Clone, Copy, Debug, Default)]
pub struct Standard;

impl Access for Standard {
    const SENSES: bool = false;

    fn decide(&mut self, _: VehicleId, sensed: &Sensed) -> Decision {
        Decision { resource: Choice::Standard, power_dbm: sensed.standard_power_dbm }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub resource: Choice,
    pub power_dbm: Dbm,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Choice {
    /// Count the reservation down, and select by the standard's procedure when it has run out.
    Standard,
    /// Stay on the reserved resource; with none, pick blindly.
    Keep,
    /// Reserve one of that share of the candidates, at least one, which held the least power a
    /// period ago. Those in a subframe that the vehicle could not hear come last, so 1 is blind.
    Quietest { share: f64 },
}

/// Only what the vehicle itself can know.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sensed {
    /// The candidates' power a period ago, with noise: the least, the 5% and 20% quantiles and the
    /// median. Subframes in which the vehicle sent are left out.
    pub quiet_dbm: [f32; 4],
    /// The share of busy subchannels in the last 100 ms.
    pub busy_ratio: f32,
    /// Whether it holds a resource that comes within this packet's delay budget.
    pub has_reservation: bool,
    /// The packets sent on that resource.
    pub reservation_packets: u32,
    /// How full the queue is, with this packet.
    pub queue_share: f32,
    /// How much of this packet's delay budget is left.
    pub delay_budget_share: f32,
    /// The UAV's report on the last packet; `None` out of coverage or with no UAV.
    pub uav_sinr_db: Option<f32>,
    /// Whether the UAV decoded the last packet.
    pub uav_heard: bool,
    /// A mean of that, in which each packet has a weight of a tenth.
    pub uav_heard_share: f32,
    /// The settings' transmit power.
    pub standard_power_dbm: Dbm,
}

impl Default for Sensed {
    fn default() -> Self {
        Self {
            quiet_dbm: [0.0; 4],
            busy_ratio: 0.0,
            has_reservation: false,
            reservation_packets: 0,
            queue_share: 0.0,
            delay_budget_share: 0.0,
            uav_sinr_db: None,
            uav_heard: false,
            uav_heard_share: 0.0,
            standard_power_dbm: super::SidelinkSettings::default().tx_power_dbm,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fate {
    /// The neighbours within range.
    pub due: u32,
    /// Those of them that decoded the packet. None is sent too late.
    pub delivered: u32,
    /// Whether the UAV covered the vehicle.
    pub uav_due: bool,
    /// Whether the packet left the UAV's queue within its delay budget.
    pub uav_delivered: bool,
    pub power_dbm: Dbm,
    /// From generation to the end of its subframe.
    pub delay_s: f64,
}
