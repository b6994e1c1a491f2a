use skyfed_core::plugin::{Plugin, PluginError, Selector};
use skyfed_core::{Observation, VehicleId};

use super::durations_s;

/// As many vehicles as can make the deadline by their estimates (Nishio and Yonetani, 2019).
///
/// The paper's clients upload in turn, and it packs them greedily. Ours upload at once on equal
/// shares of the band, so the largest cohort can be found exactly.
pub struct FedCs {
    most: usize,
}

impl FedCs {
    pub fn new(most: usize) -> Self {
        Self { most }
    }
}

/// The quickest cohort of this size, with each one's duration, the slowest last.
fn quickest(in_range: &Observation, size: usize) -> Vec<(f64, VehicleId)> {
    let ids = in_range.vehicles.iter().map(|vehicle| vehicle.id);
    let mut ranked: Vec<_> = durations_s(in_range, size).into_iter().zip(ids).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    ranked.truncate(size);
    ranked
}

impl Plugin for FedCs {}

impl Selector for FedCs {
    fn select(&mut self, in_range: &Observation) -> Result<Vec<VehicleId>, PluginError> {
        let fits =
            |&size: &usize| quickest(in_range, size)[size - 1].0 <= in_range.terms.deadline_s;
        // A larger cohort slows everyone, so the sizes that fit come first.
        let sizes: Vec<usize> =
            (1..=in_range.places(self.most).min(in_range.vehicles.len())).collect();
        // A round needs a vehicle, even if none seems able to finish.
        let size = sizes.partition_point(fits).max(1);
        Ok(quickest(in_range, size).into_iter().map(|(_, id)| id).collect())
    }
}
