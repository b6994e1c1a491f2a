//! An update between a vehicle's training and its aggregation.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skyfed_core::plugin::Update;
use skyfed_core::{TrainingReport, VehicleId};
use skyfed_fl::model::Model;
use skyfed_fl::{Clients, Senders};
use skyfed_nn::vector;

#[derive(Serialize, Deserialize)]
pub(super) struct Parcel {
    pub update: Update,
    pub round: u32,
    /// The running statistics that the vehicle started from.
    pub statistics: Vec<f32>,
    pub report: Option<TrainingReport>,
}

impl Parcel {
    /// The update to the model as it now is. The vehicle's statistics are to be averaged as values:
    /// a change to older ones would overshoot.
    pub fn open(self, model: &dyn Model, now: &[f32]) -> Update {
        let Self { mut update, mut statistics, .. } = self;
        vector::subtract(&mut statistics, &now[model.statistics()]);
        vector::add_scaled(&mut update.delta[model.statistics()], 1.0, &statistics);
        update
    }
}

/// The senders of one round's parcels.
pub(super) struct Arrivals<'a> {
    pub clients: &'a Clients,
    pub lr: f64,
    /// How many rounds ago each was sent its model.
    pub staleness: BTreeMap<VehicleId, u32>,
    pub staleness_exponent: f64,
}

impl Senders for Arrivals<'_> {
    fn steering(&self, vehicle: VehicleId) -> Option<Vec<f32>> {
        self.clients.steering(vehicle, self.lr)
    }

    /// Nguyen et al. (2022), §5.
    fn discount(&self, vehicle: VehicleId) -> f64 {
        f64::from(1 + self.staleness[&vehicle]).powf(-self.staleness_exponent)
    }
}

#[cfg(test)]
mod tests {
    use skyfed_fl::model::{NativeModel, TrainingSettings};
    use skyfed_nn::{Layer, Norm};

    use super::*;

    #[test]
    fn a_stale_update_leads_to_its_senders_statistics() {
        let conv = Layer::NormedConv { channels: 1, kernel: 1, stride: 1, norm: Norm::Batch };
        let data = skyfed_io::data::digits();
        let model = NativeModel::new(&[conv], &data, &TrainingSettings::default()).unwrap();
        // It measured a mean of 2 and a variance of 0.25. The model has since moved to 3 and 0.5.
        let update =
            Update { vehicle: VehicleId(0), weight: 1.0, delta: vec![8.0, 8.0, 8.0, 2.0, -0.75] };
        let parcel = Parcel { update, round: 2, statistics: vec![0.0, 1.0], report: None };
        let opened = parcel.open(&model, &[9.0, 9.0, 9.0, 3.0, 0.5]);
        assert_eq!(opened.delta, [8.0, 8.0, 8.0, -1.0, -0.25]);
    }
}
