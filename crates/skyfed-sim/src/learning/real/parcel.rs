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
