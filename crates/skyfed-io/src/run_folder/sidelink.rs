//! What runs on the sidelink add to a run folder. Fields are in the order of the columns.

use serde::{Deserialize, Serialize};

/// A row of `pdr.csv`. The shares sum to 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PdrRow {
    pub distance_m: f64,
    pub pdr: f64,
    pub half_duplex: f64,
    pub below_threshold: f64,
    pub noise: f64,
    pub collision: f64,
    pub attempts: u64,
}

/// A row of `episodes.csv`. A return is the mean reward of a packet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EpisodeRow {
    pub round: u32,
    pub time_s: f64,
    /// Without exploration, on a world that no agent learns in; `None` in a round without evaluation.
    pub greedy_return: Option<f64>,
    pub training_return: Option<f64>,
    pub epsilon: f64,
    /// The mean squared TD error.
    pub loss: Option<f64>,
    /// These three are of the episode itself, exploration and all.
    pub delivery_ratio: Option<f64>,
    pub delay_s: Option<f64>,
    pub dropped_packets: u64,
    /// Since the start of the run.
    pub uplink_bytes: f64,
    /// What it would take to reach every vehicle in range.
    pub uav_power_dbm: Option<f64>,
    pub uav_x_m: f64,
    pub uav_y_m: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SidelinkSummary {
    pub delivery_ratio: Option<f64>,
    pub delivered_bits_per_s: Option<f64>,
    pub delay_s: Option<f64>,
    pub busy_ratio: Option<f64>,
    /// Jain's index over the vehicles' delivery ratios.
    pub fairness: Option<f64>,
    pub packets: u64,
    pub dropped_packets: u64,
    pub uav_packets: u64,
    pub uav_dropped_packets: u64,
    pub uav_delay_s: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FrlSummary {
    pub final_return: Option<f64>,
    pub random_return: Option<f64>,
    pub target_return: Option<f64>,
    /// These three are `None` if the target was never reached.
    pub rounds_to_target: Option<u32>,
    pub bytes_to_target: Option<f64>,
    pub time_to_target_s: Option<f64>,
    pub uplink_bytes: f64,
    pub samples_per_s: Option<f64>,
    pub uav_power_dbm: Option<f64>,
    pub longest_wait_rounds: u32,
    /// Of standard scheduling in the same final test.
    pub standard_delivery_ratio: Option<f64>,
    pub standard_busy_ratio: Option<f64>,
}
