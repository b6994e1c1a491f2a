//! What a UAV may know and what it decides.
//!
//! Nothing here leads to the true channel, a vehicle's future path, who attacks, or test data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CostWeights, Device, Point, Task, Velocity, shannon_rate_bps};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<$name> for u64 {
            #[inline]
            fn from(id: $name) -> Self {
                id.0.into()
            }
        }
    };
}

id! {
    /// A vehicle's place in the fleet, from 0.
    VehicleId
}
id! {
    /// A station's number, from 0. The UAVs come before the roadside units.
    UavId
}

/// A station: a UAV, or a roadside unit in its role.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Uav {
    pub id: UavId,
    pub position: Point,
    pub altitude_m: f64,
    /// It covers the vehicles within this distance of the point below it.
    pub radius_m: f64,
    /// It stands on a mast, so it has a ground channel and no battery.
    pub roadside: bool,
}

impl Uav {
    #[inline]
    pub fn covers(&self, point: Point) -> bool {
        self.position.distance_m(point) <= self.radius_m
    }

    /// How long a vehicle that keeps its velocity stays covered. Zero if it is outside.
    #[inline]
    pub fn dwell_s(&self, position: Point, velocity: Velocity) -> f64 {
        let (x, y) = (position.x_m - self.position.x_m, position.y_m - self.position.y_m);
        let room = self.radius_m.powi(2) - x * x - y * y;
        let speed_squared = velocity.x_mps.powi(2) + velocity.y_mps.powi(2);
        if room < 0.0 {
            return 0.0;
        }
        if speed_squared == 0.0 {
            return f64::INFINITY;
        }
        let outward = x * velocity.x_mps + y * velocity.y_mps;
        ((outward * outward + speed_squared * room).sqrt() - outward) / speed_squared
    }
}

/// What the UAV last measured of a link. Gains are linear.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChannelEstimate {
    /// The gain at that instant, fading included.
    pub gain: f64,
    /// The gain with the fading averaged out.
    pub mean_gain: f64,
    pub line_of_sight: bool,
    pub age_s: f64,
}

/// The time and energy that a vehicle spent in one round.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Effort {
    pub compute_s: f64,
    pub upload_s: f64,
    pub compute_j: f64,
    pub upload_j: f64,
    pub idle_j: f64,
}

impl Effort {
    pub fn energy_j(&self) -> f64 {
        self.compute_j + self.upload_j + self.idle_j
    }
}

/// What a vehicle says of its samples, along with its update.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrainingReport {
    pub samples: u32,
    /// The root mean square of their losses, under the model that it was sent.
    pub rms_loss: f64,
}

/// What the stations remember of a vehicle. Only the reputation differs from one to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    pub selected: u32,
    pub delivered: u32,
    pub spent_j: f64,
    /// In the last round for which it was selected.
    pub last: Effort,
    /// How honest its updates have looked, from 0 to 1; `None` until one has been scored.
    pub reputation: Option<f64>,
    /// From its last delivered update, if the selection method asks for reports.
    pub training: Option<TrainingReport>,
}

impl History {
    /// The least reputation with which a vehicle counts as honest.
    pub const TRUSTED: f64 = 0.4;
}

/// A vehicle in range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub id: VehicleId,
    pub position: Point,
    pub velocity: Velocity,
    pub device: Device,
    pub task: Task,
    pub estimate: ChannelEstimate,
    /// How long it would take to receive the model if the estimate held.
    pub download_s: f64,
    /// The noise at its receiver, with the interference expected from other stations.
    pub downlink_noise_w_per_hz: f64,
    /// The share of its energy budget that is left; 1 if it has no budget.
    pub battery: f64,
    pub history: History,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BandwidthSplit {
    #[default]
    Equal,
    Joint,
}

/// The rules under which a round is played and scored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RoundTerms {
    pub bandwidth_hz: f64,
    /// At the station. A scheduler's includes the most interference that it can expect.
    pub noise_w_per_hz: f64,
    pub bandwidth_split: BandwidthSplit,
    /// Counted from the start of the round.
    pub deadline_s: f64,
    pub weights: CostWeights,
    /// No link carries more, however good it is. Infinite if there is no cap.
    pub max_rate_bps: f64,
}

impl RoundTerms {
    /// Eq. 6 against the station's noise, up to the cap.
    #[inline]
    pub fn rate_bps(&self, bandwidth_hz: f64, power_w: f64, gain: f64) -> f64 {
        shannon_rate_bps(bandwidth_hz, power_w, gain, self.noise_w_per_hz).min(self.max_rate_bps)
    }
}

/// A selector sees every vehicle in range; a scheduler sees the selected ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// Counted from 1.
    pub round: u32,
    pub time_s: f64,
    pub uav: Uav,
    pub terms: RoundTerms,
    /// The global model's loss on the UAV's own samples, when last measured.
    pub loss: f64,
    /// Where aggregation is asynchronous: how many more vehicles may be at work.
    pub vacancies: Option<usize>,
    /// In order of id.
    pub vehicles: Vec<Candidate>,
}

impl Observation {
    /// How many of the `wanted` vehicles a selector may pick.
    pub fn places(&self, wanted: usize) -> usize {
        wanted.min(self.vacancies.unwrap_or(wanted))
    }

    pub fn equal_bandwidth_hz(&self) -> f64 {
        self.terms.bandwidth_hz / self.vehicles.len() as f64
    }
}

/// One selected vehicle's resources (Eq. 23). A zero in any of them stands the vehicle down.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allocation {
    pub cpu_share: f64,
    pub power_share: f64,
    pub bandwidth_hz: f64,
    /// The scheduler does not expect this upload to arrive, even flat out.
    pub at_risk: bool,
    #[serde(default)]
    pub trim: Trim,
}

/// How much of its task a vehicle does. Each share is above 0, and at most 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trim {
    /// Of its local steps.
    pub steps_share: f64,
    /// Of its upload's bits, which it fills with its greatest values.
    pub bits_share: f64,
}

impl Trim {
    pub const NONE: Self = Self { steps_share: 1.0, bits_share: 1.0 };
}

impl Default for Trim {
    fn default() -> Self {
        Self::NONE
    }
}

impl Allocation {
    pub const fn flat_out(bandwidth_hz: f64) -> Self {
        Self { cpu_share: 1.0, power_share: 1.0, bandwidth_hz, at_risk: false, trim: Trim::NONE }
    }

    pub fn stands_down(&self) -> bool {
        self.cpu_share == 0.0 || self.power_share == 0.0 || self.bandwidth_hz == 0.0
    }
}
