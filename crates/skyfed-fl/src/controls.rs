//! SCAFFOLD's control variates (Karimireddy et al., 2020, Algorithm 1, option II).

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skyfed_core::VehicleId;
use skyfed_nn::vector::{add_scaled, scale, subtract};

use crate::Verdict;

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

    /// `share` is the vehicle's part of all the samples. The mean acts in every later round, so it
    /// takes no more of a change than the model did, and forgets a vehicle that is rejected.
    pub fn settle(&mut self, verdict: &Verdict, share: f64) {
        let Verdict { vehicle, accepted, scale, .. } = *verdict;
        let Some(change) = self.proposed.remove(&vehicle) else { return };
        if accepted {
            let own = self.own.entry(vehicle).or_insert_with(|| vec![0.0; change.len()]);
            add_scaled(own, scale as f32, &change);
            add_scaled(&mut self.mean, (share * scale) as f32, &change);
        } else if let Some(own) = self.own.remove(&vehicle) {
            add_scaled(&mut self.mean, -share as f32, &own);
        }
    }

    pub fn publish(&mut self) {
        self.broadcast.copy_from_slice(&self.mean);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clipped_update_counts_in_part_and_a_rejected_one_undoes_the_last() {
        let (mut controls, sender, other) = (Controls::new(1), VehicleId(0), VehicleId(1));
        for (accepted, due) in [(true, [-1.5, 0.5]), (false, [0.0, 0.0])] {
            // A gradient of 4, of which half is let through, from a quarter of the samples.
            controls.propose(sender, &[-8.0], 2.0);
            controls.settle(&Verdict { vehicle: sender, accepted, worth: 0.0, scale: 0.5 }, 0.25);
            controls.publish();
            assert_eq!([sender, other].map(|id| controls.correction(id)[0]), due);
        }
    }
}
