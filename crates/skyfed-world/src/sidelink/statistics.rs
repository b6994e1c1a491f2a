//! Counts of what happened on the sidelink. A share or mean of nothing is 0.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::queue::ratio;

pub(super) const DISTANCE_STEP_M: f64 = 25.0;
pub(super) const DISTANCES: usize = 21;

/// How one attempt at reception ended. A loss has the first of these causes that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reception {
    HalfDuplex,
    BelowThreshold,
    Noise,
    Collision,
    Delivered,
}

/// The attempts whose distance is nearest to `distance_m`, and the shares of how they ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DistanceRow {
    pub distance_m: f64,
    pub attempts: u64,
    pub pdr: f64,
    pub half_duplex: f64,
    pub below_threshold: f64,
    pub noise: f64,
    pub collision: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    /// For each 25 m from 0 to 500 m, indexed by [`Reception`].
    pub receptions: [[u64; 5]; DISTANCES],
    pub generated: u64,
    pub sent: u64,
    /// In the vehicle: its queue was full, the packet was too late, or the vehicle left.
    pub dropped: u64,
    /// By sender: the neighbours in range of its packets, whether sent or dropped.
    pub due_by_vehicle: Vec<u64>,
    /// By sender: those that decoded them.
    pub delivered_by_vehicle: Vec<u64>,
    /// Over all receptions in range, so a packet counts once for each neighbour.
    pub delivered_bits: u64,
    /// From generation to reception, summed over those receptions.
    pub total_delay_ms: u64,
    /// Over all vehicles, the subchannels listened to for a subframe.
    pub sensed_subchannels: u64,
    pub busy_subchannels: u64,
    /// Reservations whose counter ran out.
    pub expiries: u64,
    /// Those of them that were kept.
    pub kept: u64,
    /// Packets sent within the UAV's coverage.
    pub uav_offered: u64,
    pub uav_decoded: u64,
    /// Decoded, but the UAV's queue was full.
    pub uav_dropped: u64,
    /// Left the UAV's queue after their delay budget.
    pub uav_late: u64,
    /// From generation to leaving the UAV's queue, summed over all that left it.
    pub uav_total_delay_s: f64,
}

impl Statistics {
    pub(super) fn for_fleet(vehicles: usize) -> Self {
        let zeros = vec![0; vehicles];
        Self { due_by_vehicle: zeros.clone(), delivered_by_vehicle: zeros, ..Self::default() }
    }

    pub fn by_distance(&self) -> Vec<DistanceRow> {
        let row = |(step, counts): (usize, &[u64; 5])| {
            let attempts = counts.iter().sum();
            let share = |end: Reception| ratio(counts[end as usize] as f64, attempts as f64);
            DistanceRow {
                distance_m: step as f64 * DISTANCE_STEP_M,
                attempts,
                pdr: share(Reception::Delivered),
                half_duplex: share(Reception::HalfDuplex),
                below_threshold: share(Reception::BelowThreshold),
                noise: share(Reception::Noise),
                collision: share(Reception::Collision),
            }
        };
        self.receptions.iter().enumerate().map(row).collect()
    }

    pub fn due(&self) -> u64 {
        self.due_by_vehicle.iter().sum()
    }

    pub fn delivered(&self) -> u64 {
        self.delivered_by_vehicle.iter().sum()
    }

    /// Receptions within range over all that were due, dropped packets included.
    pub fn delivery_ratio(&self) -> f64 {
        ratio(self.delivered() as f64, self.due() as f64)
    }

    pub fn mean_delay_s(&self) -> f64 {
        ratio(self.total_delay_ms as f64, self.delivered() as f64) / 1000.0
    }

    /// The channel busy ratio (CBR), as a mean over vehicles and time.
    pub fn busy_ratio(&self) -> f64 {
        ratio(self.busy_subchannels as f64, self.sensed_subchannels as f64)
    }

    pub fn uav_mean_delay_s(&self) -> f64 {
        ratio(self.uav_total_delay_s, (self.uav_decoded - self.uav_dropped) as f64)
    }
}

impl AddAssign<&Self> for Statistics {
    fn add_assign(&mut self, other: &Self) {
        fn add(sums: &mut [u64], counts: &[u64]) {
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
        add(self.receptions.as_flattened_mut(), other.receptions.as_flattened());
        for (sums, counts) in [
            (&mut self.due_by_vehicle, &other.due_by_vehicle),
            (&mut self.delivered_by_vehicle, &other.delivered_by_vehicle),
        ] {
            sums.resize(sums.len().max(counts.len()), 0);
            add(sums, counts);
        }
        self.generated += other.generated;
        self.sent += other.sent;
        self.dropped += other.dropped;
        self.delivered_bits += other.delivered_bits;
        self.total_delay_ms += other.total_delay_ms;
        self.sensed_subchannels += other.sensed_subchannels;
        self.busy_subchannels += other.busy_subchannels;
        self.expiries += other.expiries;
        self.kept += other.kept;
        self.uav_offered += other.uav_offered;
        self.uav_decoded += other.uav_decoded;
        self.uav_dropped += other.uav_dropped;
        self.uav_late += other.uav_late;
        self.uav_total_delay_s += other.uav_total_delay_s;
    }
}

impl AddAssign for Statistics {
    fn add_assign(&mut self, other: Self) {
        *self += &other;
    }
}
