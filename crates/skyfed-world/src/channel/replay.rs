//! Measured signals in place of some vehicles' modelled ones.

use std::collections::HashMap;
use std::sync::Arc;

use skyfed_core::{Signal, VehicleId};

#[derive(Clone, Debug, Default)]
pub struct Replay {
    signals: Arc<[Signal]>,
    /// Each vehicle's signal, and the share of it that has passed at time 0.
    parts: Vec<Option<(usize, f64)>>,
}

impl Replay {
    /// A vehicle takes the signal that has one of its `names`. If none does, all take them in turn.
    /// Those that share a signal start evenly spread over it.
    pub fn new(signals: Arc<[Signal]>, names: &[[Option<&str>; 2]]) -> Self {
        let by_name: HashMap<&str, usize> =
            signals.iter().map(|signal| signal.name.as_str()).zip(0..).collect();
        let namesake = |names: &[Option<&str>; 2]| {
            names.iter().flatten().find_map(|name| by_name.get(name).copied())
        };
        let mut taken: Vec<Option<usize>> = names.iter().map(namesake).collect();
        if taken.iter().all(Option::is_none) {
            taken = (0..names.len()).map(|vehicle| Some(vehicle % signals.len())).collect();
        }
        let (mut takers, mut started) = (vec![0.0; signals.len()], vec![0.0; signals.len()]);
        taken.iter().flatten().for_each(|&signal| takers[signal] += 1.0);
        let mut part = |signal: usize| {
            started[signal] += 1.0;
            (signal, (started[signal] - 1.0) / takers[signal])
        };
        Self { parts: taken.into_iter().map(|signal| signal.map(&mut part)).collect(), signals }
    }

    pub fn vehicle_count(&self) -> usize {
        self.parts.iter().flatten().count()
    }

    /// The best gain that any vehicle ever has.
    pub fn best_gain(&self) -> f64 {
        self.signals
            .iter()
            .flat_map(|signal| &signal.gains)
            .map(|&(_, gain)| gain)
            .fold(0.0, f64::max)
    }

    /// A signal starts again when it ends.
    #[inline]
    pub(super) fn gain(&self, vehicle: VehicleId, time_s: f64) -> Option<f64> {
        let (signal, passed) = (*self.parts.get(vehicle.index())?)?;
        let gains = &self.signals[signal].gains;
        let length_s = gains.last()?.0;
        let time_s = (passed * length_s + time_s.max(0.0)) % length_s;
        Some(gains[gains.partition_point(|&(until_s, _)| until_s <= time_s)].1)
    }
}
