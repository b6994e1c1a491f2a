//! What stays fixed during a run.

use rand::RngExt;
use skyfed_core::{RoundTerms, Seed, Task, VehicleId};
use skyfed_world::Battery;

use super::{Buffering, FleetRound};

#[derive(Clone, Debug)]
pub struct Rules {
    pub terms: RoundTerms,
    /// What a station broadcasts, and sends to a merge.
    pub model_bits: f64,
    pub workload: Workload,
    /// Rounds start no closer together than this, and the first after it. They may then be empty.
    pub period_s: Option<f64>,
    pub buffering: Option<Buffering>,
    pub rounds: u32,
    pub stop_time_s: Option<f64>,
    pub merge_every: u32,
    /// What each UAV starts with.
    pub battery: Battery,
    pub replacement_s: f64,
}

impl Rules {
    pub(super) fn is_last(&self, round: &FleetRound) -> bool {
        round.number() == self.rounds
            || self.stop_time_s.is_some_and(|stop_s| round.end_s() >= stop_s)
    }
}

/// The vehicles' work in a round.
#[derive(Clone, Debug)]
pub enum Workload {
    /// Each vehicle's own, the same in every round.
    Fixed(Vec<Task>),
    /// The VECN paper's: a size drawn afresh, which is both computed on and sent (Eq. 8, 11).
    /// Compression and the federated method scale what is sent.
    Drawn { bits: [f64; 2], cycles_per_bit: f64, upload_factor: f64, seed: Seed },
}

impl Workload {
    pub fn task(&self, round: u32, vehicle: VehicleId) -> Task {
        self.sized(vehicle, |[from, to], seed| {
            from + (to - from) * seed.of(round).of(vehicle).stream().random::<f64>()
        })
    }

    pub fn lightest_task(&self, vehicle: VehicleId) -> Task {
        self.sized(vehicle, |[from, to], _| from.min(to))
    }

    fn sized(&self, vehicle: VehicleId, pick_bits: impl Fn([f64; 2], Seed) -> f64) -> Task {
        match *self {
            Self::Fixed(ref tasks) => tasks[vehicle.index()],
            Self::Drawn { bits, cycles_per_bit, upload_factor, seed } => {
                let bits = pick_bits(bits, seed);
                Task { cycles: cycles_per_bit * bits, bits: upload_factor * bits }
            }
        }
    }
}
