//! An update between a vehicle's training and its aggregation.

use serde::{Deserialize, Serialize};
use skyfed_core::TrainingReport;
use skyfed_core::plugin::Update;
use skyfed_fl::model::Model;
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
    /// The update to the model as it now is. A stale one is discounted (Nguyen et al., 2022, §5).
    pub fn open(self, model: &dyn Model, now: &[f32], round: u32, exponent: f64) -> Update {
        let Self { mut update, round: started, statistics, .. } = self;
        if round > started {
            let discount = f64::from(1 + round - started).powf(-exponent);
            vector::scale(&mut update.delta[model.trained()], discount as f32);
            // The vehicle's statistics are averaged as values: a change to older ones would overshoot.
            let change = &mut update.delta[model.statistics()];
            vector::add_scaled(change, 1.0, &statistics);
            vector::subtract(change, &now[model.statistics()]);
        }
        update
    }
}

#[cfg(test)]
mod tests {
    use skyfed_core::VehicleId;
    use skyfed_fl::model::{NativeModel, TrainingSettings};
    use skyfed_nn::{Layer, Norm};

    use super::*;

    #[test]
    fn a_stale_update_is_discounted_and_leads_to_its_senders_statistics() {
        let conv = Layer::NormedConv { channels: 1, kernel: 1, stride: 1, norm: Norm::Batch };
        let data = skyfed_io::data::digits();
        let model = NativeModel::new(&[conv], &data, &TrainingSettings::default()).unwrap();
        // It measured a mean of 2 and a variance of 0.25. The model has since moved to 3 and 0.5.
        let update =
            Update { vehicle: VehicleId(0), weight: 1.0, delta: vec![8.0, 8.0, 8.0, 2.0, -0.75] };
        let parcel = Parcel { update, round: 2, statistics: vec![0.0, 1.0], report: None };
        let opened = parcel.open(&model, &[9.0, 9.0, 9.0, 3.0, 0.5], 5, 0.5);
        assert_eq!(opened.delta, [4.0, 4.0, 4.0, -1.0, -0.25]);
    }
}
