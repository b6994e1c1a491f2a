//! The vehicles' hardware.

use rand::RngExt;
use rand::seq::SliceRandom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::{Dbm, Device, Point, Seed};

use crate::traffic::Traffic;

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
    /// Your own hardware, as rows with the keys below or as the path of a CSV file with such columns.
    #[schemars(length(min = 0, max = 10_000), extend("type" = ["array", "string"]))]
    pub devices: Vec<DeviceSettings>,
}

/// A kind of device, or a single one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DeviceSettings {
    /// Its name in the results. If a vehicle of the trace has this id, the row is that vehicle's.
    pub name: Option<String>,
    /// How many there are.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub count: Option<usize>,
    /// Without a count, its part of the vehicles that are left, in proportion; if unset, 1.
    #[schemars(range(min = 1e-6, max = 1e6))]
    pub share: Option<f64>,
    /// How long it trains on one sample, flat out.
    #[schemars(range(min = 1e-9, max = 1e4))]
    pub seconds_per_sample: Option<f64>,
    /// All that it draws while it trains flat out, the idle power included.
    #[schemars(range(min = 1e-6, max = 1e5))]
    pub compute_w: Option<f64>,
    /// What it draws throughout a round in which it takes part.
    #[schemars(range(min = 0, max = 1e5))]
    pub idle_w: Option<f64>,
    /// Its top transmit power.
    #[schemars(range(min = -60, max = 60))]
    pub tx_power_dbm: Option<Dbm>,
    /// Once it has spent this much, it takes no further part.
    #[schemars(range(min = 1e-6, max = 1e12))]
    pub energy_budget_j: Option<f64>,
    /// With y_m, makes it a static node at this place.
    #[schemars(range(min = -1e8, max = 1e8))]
    pub x_m: Option<f64>,
    /// With x_m, makes it a static node at this place.
    #[schemars(range(min = -1e8, max = 1e8))]
    pub y_m: Option<f64>,
}

impl DeviceSettings {
    /// `None` for a kind, which shares the vehicles that are left.
    pub fn fixed_count(&self) -> Option<usize> {
        self.count.or(self.position().map(|_| 1))
    }

    pub fn position(&self) -> Option<Point> {
        Some(Point::new(self.x_m?, self.y_m?))
    }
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
            devices: Vec::new(),
        }
    }
}

impl FleetSettings {
    /// The size of the fleet that the table gives by itself, if every row says how many it is.
    pub fn counted_devices(&self) -> Option<usize> {
        self.devices
            .iter()
            .map(DeviceSettings::fixed_count)
            .sum::<Option<usize>>()
            .filter(|&count| count > 0)
    }

    /// The row of each static node. They come last in the fleet, in this order.
    fn node_rows(&self) -> impl Iterator<Item = usize> {
        let rows = self.devices.iter().enumerate().filter(|(_, row)| row.position().is_some());
        rows.flat_map(|(index, row)| std::iter::repeat_n(index, row.count.unwrap_or(1)))
    }

    pub fn nodes(&self) -> impl Iterator<Item = Point> {
        self.node_rows().filter_map(|row| self.devices[row].position())
    }

    /// Each vehicle's row of `devices`, if it has one. Vehicles that no row names are dealt out at
    /// random: first to the counts, and the rest by the shares.
    pub fn deal_rows(&self, traffic: &Traffic, seed: Seed) -> Vec<Option<usize>> {
        if self.devices.is_empty() {
            return Vec::new();
        }
        let by_name = traffic.ids_by_name();
        let mut rows = vec![None; traffic.vehicle_count() - self.node_rows().count()];
        let (mut dealt, mut kinds) = (Vec::new(), Vec::new());
        for (index, row) in
            self.devices.iter().enumerate().filter(|(_, row)| row.position().is_none())
        {
            let namesake = row.name.as_deref().and_then(|name| by_name.get(name));
            match (row.count, row.share, namesake) {
                (None | Some(1), None, Some(vehicle)) => rows[vehicle.index()] = Some(index),
                (Some(count), ..) => dealt.extend(std::iter::repeat_n(index, count)),
                (None, share, _) => kinds.push((index, share.unwrap_or(1.0))),
            }
        }
        let mut free: Vec<_> = rows.iter_mut().filter(|row| row.is_none()).collect();
        let (counted, all_shares) = (dealt.len(), kinds.iter().map(|kind| kind.1).sum::<f64>());
        let mut shares = 0.0;
        for (index, share) in kinds {
            shares += share;
            let shared = (free.len().saturating_sub(counted) as f64 * shares / all_shares).round();
            dealt.resize(counted + shared as usize, index);
        }
        free.shuffle(&mut seed.purpose("device rows").stream());
        free.into_iter().zip(dealt).for_each(|(row, index)| *row = Some(index));
        rows.extend(self.node_rows().map(Some));
        rows
    }

    /// What a vehicle's row leaves out is drawn as for the rest of the fleet.
    pub fn draw_devices(&self, vehicles: usize, rows: &[Option<usize>], seed: Seed) -> Vec<Device> {
        let (seed, unlisted) = (seed.purpose("devices"), DeviceSettings::default());
        let draw = |vehicle: usize| {
            let mut stream = seed.of(vehicle as u64).stream();
            let mut between = |[a, b]: [f64; 2]| a + (b - a) * stream.random::<f64>();
            let (max_cpu_hz, tx_power) =
                (between(self.cpu_hz), Dbm(between(self.tx_power_dbm.map(|power| power.0))));
            let row =
                rows.get(vehicle).copied().flatten().map_or(&unlisted, |row| &self.devices[row]);
            let idle_power_w = row.idle_w.unwrap_or(0.0);
            Device {
                max_cpu_hz,
                max_power_w: row.tx_power_dbm.unwrap_or(tx_power).watts(),
                capacitance: row
                    .compute_w
                    .map_or(self.capacitance, |watts| (watts - idle_power_w) / max_cpu_hz.powi(3)),
                idle_power_w,
                energy_budget_j: row.energy_budget_j.or(self.energy_budget_j),
            }
        };
        (0..vehicles).map(draw).collect()
    }
}
