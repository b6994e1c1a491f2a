//! The vehicles' hardware.

use rand::RngExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::{Dbm, Device, Seed};

/// The vehicles and their hardware.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FleetSettings {
    /// The size of the fleet; with a trace, its vehicles are the fleet.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub vehicles: usize,
    /// Each vehicle's top clock rate is drawn uniformly between these two.
    #[schemars(inner(range(min = 1e6, max = 1e12)))]
    pub cpu_hz: [f64; 2],
    /// Each vehicle's top transmit power is drawn uniformly between these two.
    #[schemars(inner(range(min = -60, max = 60)))]
    pub tx_power_dbm: [Dbm; 2],
    /// A processor draws this times its clock rate cubed, in watts.
    #[schemars(range(min = 1e-40, max = 1e-20))]
    pub capacitance: f64,
    /// The cycles that one floating-point operation of training takes.
    #[schemars(range(min = 1e-6, max = 1e6))]
    pub cycles_per_flop: f64,
    /// A vehicle that has spent this much takes no further part; if unset, there is no limit.
    #[schemars(range(min = 1e-6, max = 1e12))]
    pub energy_budget_j: Option<f64>,
}

impl Default for FleetSettings {
    fn default() -> Self {
        Self {
            vehicles: 40,
            cpu_hz: [2e9, 3e9],
            tx_power_dbm: [Dbm(20.0), Dbm(23.0)],
            capacitance: 1e-27,
            cycles_per_flop: 1.0,
            energy_budget_j: None,
        }
    }
}

impl FleetSettings {
    pub fn draw_devices(&self, vehicles: usize, seed: Seed) -> Vec<Device> {
        let seed = seed.purpose("devices");
        let draw = |vehicle| {
            let mut stream = seed.of(vehicle).stream();
            let mut between = |[a, b]: [f64; 2]| a + (b - a) * stream.random::<f64>();
            Device {
                max_cpu_hz: between(self.cpu_hz),
                max_power_w: Dbm(between(self.tx_power_dbm.map(|power| power.0))).watts(),
                capacitance: self.capacitance,
            }
        };
        (0..vehicles as u64).map(draw).collect()
    }
}
