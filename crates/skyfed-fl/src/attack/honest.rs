//! What colluders know of the honest updates.

use skyfed_core::plugin::Update;
use skyfed_nn::vector;

pub(super) struct Honest<'a>(pub Vec<&'a [f32]>);

impl<'a> Honest<'a> {
    /// With under two honest updates in the round, the colluders' own uncorrupted ones stand in.
    pub fn among(honest: &'a [Update], attackers: &'a [Update]) -> Self {
        let stand_ins = if honest.len() < 2 { attackers } else { &[] };
        Self(honest.iter().chain(stand_ins).map(|update| &update.delta[..]).collect())
    }

    pub fn mean(&self) -> Vec<f32> {
        let mut mean = vec![0.0; self.0[0].len()];
        let share = (self.0.len() as f32).recip();
        self.0.iter().for_each(|delta| vector::add_scaled(&mut mean, share, delta));
        mean
    }

    /// Each coordinate's sample deviation; zero for a single update.
    pub fn deviation(&self, mean: &[f32]) -> Vec<f32> {
        let mut squares = vec![0.0; mean.len()];
        for delta in &self.0 {
            for ((sum, value), mean) in squares.iter_mut().zip(*delta).zip(mean) {
                *sum += (value - mean) * (value - mean);
            }
        }
        let freedom = (self.0.len() - 1).max(1) as f32;
        squares.into_iter().map(|sum: f32| (sum / freedom).sqrt()).collect()
    }
}

pub(super) fn all_send(attackers: &mut [Update], delta: &[f32]) {
    attackers.iter_mut().for_each(|update| update.delta.copy_from_slice(delta));
}
