//! Weighted sums of updates.

use rayon::prelude::*;
use skyfed_core::plugin::{Aggregated, Update};
use skyfed_nn::vector;

/// A piece of the model that stays in the first-level cache while every update is added to it.
const PIECE: usize = 4096;

/// Adds each vector, times its factor, to `sum`.
pub(super) fn add_terms<'a>(sum: &mut [f32], terms: impl Iterator<Item = (f64, &'a [f32])>) {
    let terms: Vec<_> = terms.collect();
    sum.par_chunks_mut(PIECE).enumerate().with_min_len(16).for_each(|(index, piece)| {
        for &(factor, values) in &terms {
            vector::add_scaled(piece, factor as f32, &values[index * PIECE..][..piece.len()]);
        }
    });
}

/// Adds the weighted mean of the updates to `sum`, unless they weigh nothing.
pub(super) fn add_mean<'a>(
    sum: &mut [f32],
    weighted: impl Iterator<Item = (f64, &'a Update)> + Clone,
) -> Aggregated {
    let total: f64 = weighted.clone().map(|(weight, _)| weight).sum();
    if total <= 0.0 {
        return Aggregated::TooFewUpdates;
    }
    add_terms(sum, weighted.map(|(weight, update)| (weight / total, &update.delta[..])));
    Aggregated::Applied
}
