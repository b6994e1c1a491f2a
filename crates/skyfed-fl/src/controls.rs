//! SCAFFOLD's control variates (Karimireddy et al., 2020, Algorithm 1, option II).

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skyfed_core::VehicleId;
use skyfed_nn::vector::{add_scaled, scale, subtract};

/// Estimates of each vehicle's gradient, and their mean.
#[derive(Serialize, Deserialize)]
pub(crate) struct Controls {
    own: BTreeMap<VehicleId, Vec<f32>>,
    /// The changes to those that are on their way to a UAV.
    proposed: BTreeMap<VehicleId, Vec<f32>>,
    mean: Vec<f32>,
    /// The mean as the vehicles hear it: as of the UAVs' last merge.
    broadcast: Vec<f32>,
}

impl Controls {
    pub fn new(len: usize) -> Self {
        let (own, proposed) = Default::default();
        Self { own, proposed, mean: vec![0.0; len], broadcast: vec![0.0; len] }
    }

    pub fn correction(&self, vehicle: VehicleId) -> Vec<f32> {
        let mut correction = self.broadcast.clone();
        if let Some(own) = self.own.get(&vehicle) {
            subtract(&mut correction, own);
        }
        correction
    }

    /// `travel` is the vehicle's steps times the learning rate.
    pub fn propose(&mut self, vehicle: VehicleId, delta: &[f32], travel: f64) {
        if travel > 0.0 {
            let mut change = delta.to_vec();
            scale(&mut change, -travel.recip() as f32);
            subtract(&mut change, &self.broadcast);
            self.proposed.insert(vehicle, change);
        }
    }

    /// `share` is the vehicle's part of all the samples. A change that the UAV rejects is dropped
    /// on both sides, so that the mean stays the mean.
    pub fn settle(&mut self, vehicle: VehicleId, accepted: bool, share: f64) {
        let Some(change) = self.proposed.remove(&vehicle).filter(|_| accepted) else { return };
        add_scaled(&mut self.mean, share as f32, &change);
        add_scaled(
            self.own.entry(vehicle).or_insert_with(|| vec![0.0; change.len()]),
            1.0,
            &change,
        );
    }

    pub fn publish(&mut self) {
        self.broadcast.copy_from_slice(&self.mean);
    }
}
