//! Weighted sums of updates.

use pulp::Arch;
use rayon::prelude::*;
use skyfed_core::plugin::{Aggregated, Update};
use skyfed_nn::vector;

/// A piece of the model that stays in the first-level cache while every update is added to it.
const PIECE: usize = 4096;
/// Vectors read side by side, which keeps more requests to memory in flight.
const STREAMS: usize = 5;

/// Adds each vector, times its factor, to `sum`.
pub(crate) fn add_terms<'a>(sum: &mut [f32], terms: impl Iterator<Item = (f64, &'a [f32])>) {
    let terms: Vec<_> = terms.collect();
    let (groups, rest) = terms.as_chunks::<STREAMS>();
    sum.par_chunks_mut(PIECE).enumerate().with_min_len(16).for_each(|(index, piece)| {
        for group in groups {
            add_group(
                piece,
                group.map(|(factor, values)| (factor as f32, &values[index * PIECE..])),
            );
        }
        for &(factor, values) in rest {
            vector::add_scaled(piece, factor as f32, &values[index * PIECE..][..piece.len()]);
        }
    });
}

/// The same bits as adding the terms one after another.
fn add_group(sum: &mut [f32], terms: [(f32, &[f32]); STREAMS]) {
    Arch::new().dispatch(
        #[inline(always)]
        move || {
            let terms = terms.map(|(factor, values)| (factor, &values[..sum.len()]));
            for (index, sum) in sum.iter_mut().enumerate() {
                *sum =
                    terms.iter().fold(*sum, |sum, (factor, values)| sum + factor * values[index]);
            }
        },
    );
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
