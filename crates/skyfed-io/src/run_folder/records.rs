//! What the files hold. Fields are in the order of the columns.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use skyfed_core::{Point, Uav};

use super::{FleetSummary, FrlSummary, SidelinkSummary, TrustSummary};

#[derive(Serialize, Deserialize)]
pub(crate) struct Format {
    pub format_version: u32,
    pub inputs_fingerprint: Option<u32>,
}

/// A row of `rounds.csv`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RoundRow {
    pub round: u32,
    /// The simulated clock at the round's end.
    pub time_s: f64,
    pub latency_s: f64,
    /// In this round alone.
    pub vehicle_energy_j: f64,
    /// Of all stations, in this round and any wait before it.
    pub uav_energy_j: f64,
    /// On test data, like `accuracy`; `None` in a round without evaluation.
    pub loss: Option<f64>,
    pub accuracy: Option<f64>,
    pub selected: u32,
    pub delivered: u32,
    pub resource_cost: f64,
    /// `None` under fedbuff and central training.
    pub hindsight_cost: Option<f64>,
    pub in_range: u32,
    pub accepted: u32,
    pub non_finite: u32,
    /// Every station's model stayed as it was.
    pub skipped: bool,
    /// On the UAV's own samples, like `validation_accuracy`; `None` where `loss` is.
    pub validation_loss: Option<f64>,
    pub validation_accuracy: Option<f64>,
    /// The share of other classes' test images that the trigger turns into the target class.
    pub backdoor_success: Option<f64>,
    /// The vehicles that began it with another station than their last.
    pub handovers: u32,
    /// Part of `latency_s`.
    pub merge_s: f64,
    /// Part of `uav_energy_j`.
    pub backhaul_energy_j: f64,
    pub replacements: u32,
}

/// A row of `uploads.csv`: one selected vehicle in one round.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UploadRow {
    pub round: u32,
    pub uav: u32,
    /// The user's own text, if it comes from a trace.
    pub vehicle: String,
    pub cpu_share: f64,
    pub power_share: f64,
    pub bandwidth_hz: f64,
    pub bits: f64,
    pub compute_s: f64,
    pub upload_s: f64,
    pub energy_j: f64,
    /// `delivered`, `deadline`, `left-coverage`, `queue-full` or `stood-down`.
    pub outcome: String,
    pub at_risk: bool,
    pub attacker: bool,
    pub reputation: Option<f64>,
    /// It went into the model.
    pub accepted: bool,
    pub download_s: f64,
    /// With `y_m`, the position at the round's start.
    pub x_m: f64,
    pub y_m: f64,
    /// An attacker that was attacking in this round.
    pub poisoned: bool,
    /// The station that took the vehicle on when it left its own.
    pub via_uav: Option<u32>,
    /// The interruption and the backhaul that this cost.
    pub handover_s: f64,
    /// The vehicle that forwarded the update.
    pub relay: Option<String>,
    /// Part of `energy_j`.
    pub relay_energy_j: f64,
    /// How many rounds before this one the vehicle was selected.
    #[serde(default)]
    pub staleness: u32,
    /// The part of `energy_j` that its own radio spent.
    #[serde(default)]
    pub upload_j: f64,
    /// Its row in `fleet.devices`.
    #[serde(default)]
    pub device: Option<String>,
    #[serde(default)]
    pub idle_j: f64,
}

impl UploadRow {
    /// The text that came from the user's files.
    pub(super) fn names_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.relay.iter_mut().chain(&mut self.device).chain([&mut self.vehicle])
    }
}

impl UploadRow {
    pub fn is_delivered(&self) -> bool {
        self.outcome == "delivered"
    }
}

/// `summary.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub format_version: u32,
    pub skyfed_version: String,
    /// `real`, or `curve` if loss and accuracy were read off a fitted learning curve; `frl` or
    /// `sidelink` if accuracy is the share of packets delivered.
    pub training_mode: String,
    pub rounds: u32,
    /// `rounds`, `time`, `accuracy`, `trace-ended` or `no-vehicles`.
    pub stop_reason: String,
    pub accuracy: Option<f64>,
    pub loss: Option<f64>,
    /// Accuracy, loss and backdoor success are means over so many evaluations, the last of the
    /// run. `None` if they are of the final model alone.
    pub averaged_evaluations: Option<u32>,
    /// The final model's own, if it has any.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, Option<f64>>,
    #[serde(deserialize_with = "null_as_nan")]
    pub vehicle_energy_j: f64,
    /// The part of that which their radios spent, relaying included.
    #[serde(default, deserialize_with = "null_as_nan")]
    pub upload_energy_j: f64,
    #[serde(deserialize_with = "null_as_nan")]
    pub uav_energy_j: f64,
    #[serde(deserialize_with = "null_as_nan")]
    pub time_s: f64,
    /// The mean per round, like `hindsight_cost`. Central training has neither.
    pub resource_cost: Option<f64>,
    pub hindsight_cost: Option<f64>,
    pub uploads: u64,
    pub lost_uploads: u64,
    /// Delivered, but kept out of the model.
    pub rejected_uploads: u64,
    pub skipped_rounds: u32,
    pub vehicles: u64,
    /// The vehicles that delivered an update.
    pub contributors: u64,
    pub wall_s: f64,
    /// The median.
    pub wall_s_per_round: Option<f64>,
    #[serde(flatten)]
    pub fleet: FleetSummary,
    /// If not, no vehicle can be caught or shut out.
    #[serde(default)]
    pub keeps_reputations: bool,
    #[serde(flatten)]
    pub trust: Option<TrustSummary>,
    #[serde(flatten)]
    pub sidelink: Option<SidelinkSummary>,
    #[serde(flatten)]
    pub frl: Option<FrlSummary>,
    pub mechanisms: Vec<Mechanism>,
}

impl Summary {
    /// Whether the run would have gone on, had it been given so many rounds.
    pub fn falls_short_of(&self, rounds: u32) -> bool {
        self.stop_reason == "rounds" && self.rounds < rounds
    }

    pub fn backdoor_success(&self) -> Option<f64> {
        self.trust.as_ref()?.backdoor_success
    }
}

/// JSON has no infinity or NaN, so they are written as `null`.
fn null_as_nan<'de, D: Deserializer<'de>>(value: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(value)?.unwrap_or(f64::NAN))
}

/// A mechanism and how it was set, such as "scheduler" and "nominal".
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mechanism {
    pub name: String,
    pub setting: String,
}

/// `map.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Map {
    /// Each is a line through its points.
    pub roads: Vec<Vec<Point>>,
    pub uavs: Vec<Uav>,
}
