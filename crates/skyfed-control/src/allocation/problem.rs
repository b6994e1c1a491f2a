//! An allocation problem as users write it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::{BandwidthSplit, CostWeights, Db, Dbm, Device, RoundTerms, SettingError, Task};

use super::{Infeasible, Job};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Problem {
    /// The uplink band that the vehicles share.
    #[schemars(range(min = 1, max = 1e12))]
    pub bandwidth_hz: f64,
    /// The noise density at the receiver.
    #[schemars(range(min = -250, max = -30))]
    pub noise_dbm_per_hz: Dbm,
    /// Whether the band is split equally or optimised too.
    #[serde(default)]
    pub bandwidth_split: BandwidthSplit,
    /// The cost of a joule.
    #[schemars(range(min = 0, max = 1e9))]
    pub energy_weight: f64,
    /// The cost of a second.
    #[schemars(range(min = 0, max = 1e9))]
    pub latency_weight: f64,
    /// The time by which every update must arrive.
    #[schemars(range(min = 1e-9, max = 1e9))]
    pub deadline_s: f64,
    /// The vehicles to serve.
    #[schemars(length(min = 1, max = 100_000))]
    pub vehicles: Vec<ProblemVehicle>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProblemVehicle {
    /// The processor cycles that its training takes.
    #[schemars(range(min = 1, max = 1e18))]
    pub cycles: f64,
    /// The size of its upload.
    #[schemars(range(min = 1, max = 1e15))]
    pub bits: f64,
    /// Its top clock rate.
    #[schemars(range(min = 1e3, max = 1e15))]
    pub max_cpu_hz: f64,
    /// Its top transmit power.
    #[schemars(range(min = 1e-9, max = 1e4))]
    pub max_power_w: f64,
    /// Its effective switched capacitance: the processor draws this times the clock rate cubed.
    #[schemars(range(min = 1e-45, max = 1e-15))]
    pub capacitance: f64,
    /// Its channel gain: received over transmitted power, so minus the path loss.
    #[schemars(range(min = -300, max = 0))]
    pub gain_db: Db,
    /// When it can start.
    #[serde(default)]
    #[schemars(range(min = 0, max = 1e9))]
    pub start_s: f64,
    /// Its lowest clock rate.
    #[serde(default)]
    #[schemars(range(min = 0, max = 1e15))]
    pub min_cpu_hz: f64,
    /// Its lowest transmit power; only with an equal split.
    #[serde(default)]
    #[schemars(range(min = 0, max = 1e4))]
    pub min_power_w: f64,
}

impl Problem {
    pub fn terms(&self) -> RoundTerms {
        RoundTerms {
            bandwidth_hz: self.bandwidth_hz,
            noise_w_per_hz: self.noise_dbm_per_hz.watts(),
            bandwidth_split: self.bandwidth_split,
            deadline_s: self.deadline_s,
            max_rate_bps: f64::INFINITY,
            weights: CostWeights { energy: self.energy_weight, latency: self.latency_weight },
        }
    }

    /// The jobs of a problem whose values are each within the ranges of its schema.
    pub fn jobs(&self) -> Result<Vec<Job>, SettingError> {
        let job = |(index, vehicle): (usize, &ProblemVehicle)| {
            let ProblemVehicle { max_cpu_hz, max_power_w, capacitance, .. } = *vehicle;
            let ProblemVehicle { cycles, bits, start_s, min_cpu_hz, min_power_w, .. } = *vehicle;
            let refuse = |key: &str, cause: &str, remedy: &str| {
                Err(SettingError::new(&format!("vehicles[{index}].{key}"), cause, remedy))
            };
            if min_cpu_hz > max_cpu_hz {
                return refuse("min_cpu_hz", "it is above max_cpu_hz", "lower it");
            }
            if min_power_w > max_power_w {
                return refuse("min_power_w", "it is above max_power_w", "lower it");
            }
            if min_power_w > 0.0 && self.bandwidth_split == BandwidthSplit::Joint {
                let cause = "a power floor has no exact solution with joint bandwidth";
                return refuse("min_power_w", cause, "remove it, or split the band equally");
            }
            Ok(Job {
                device: Device::new(max_cpu_hz, max_power_w, capacitance),
                task: Task { cycles, bits },
                gain: vehicle.gain_db.ratio(),
                start_s,
                min_cpu_hz: min_cpu_hz.abs(),
                min_power_w: min_power_w.abs(),
            })
        };
        self.vehicles.iter().enumerate().map(job).collect()
    }
}

impl From<Infeasible> for SettingError {
    fn from(infeasible: Infeasible) -> Self {
        let (vehicle, why, remedy) = match infeasible {
            Infeasible::TooSlow { vehicle, needs_s } => {
                (vehicle, format!("flat out, it needs {needs_s:.4} s"), "raise deadline_s")
            }
            Infeasible::BandTooNarrow { vehicle, needs_hz } => (
                vehicle,
                format!("the vehicles need {needs_hz:.0} Hz together, and it needs the most"),
                "raise bandwidth_hz or deadline_s",
            ),
        };
        Self::new(
            &format!("vehicles[{vehicle}]"),
            format!("this vehicle (counting from 0) cannot make the deadline: {why}"),
            format!("{remedy}, or leave it out"),
        )
    }
}
