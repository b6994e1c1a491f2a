//! Sorting each coordinate across the updates, many coordinates at a time.

use pulp::Arch;
use rayon::prelude::*;
use skyfed_core::plugin::{Aggregated, Update};

/// Coordinates sorted side by side. With a hundred updates they fit in the first-level cache.
const LANES: usize = 64;
const PIECE: usize = 64 * LANES;

/// One update's values at those coordinates, on whole cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Row([f32; LANES]);

/// Adds to each coordinate of `sum` the mean of its values but the `cut` least and `cut` greatest.
pub(super) fn add_middle_mean(sum: &mut [f32], updates: &[Update], cut: usize) -> Aggregated {
    if updates.len() <= 2 * cut {
        return Aggregated::TooFewUpdates;
    }
    let network = sorting_network(updates.len());
    sum.par_chunks_mut(PIECE).enumerate().for_each(|(index, piece)| {
        let mut rows = vec![Row([0.0; LANES]); updates.len()];
        for (tile, start) in piece.chunks_mut(LANES).zip((index * PIECE..).step_by(LANES)) {
            let (rows, network) = (&mut rows[..], &network[..]);
            Arch::new().dispatch(
                #[inline(always)]
                move || {
                    for (Row(row), update) in rows.iter_mut().zip(updates) {
                        let values = &update.delta[start..];
                        match values.first_chunk() {
                            Some(whole) => *row = *whole,
                            None => row[..values.len()].copy_from_slice(values),
                        }
                    }
                    sort(rows, network);
                    let mean = mean(&rows[cut..rows.len() - cut]);
                    tile.iter_mut().zip(&mean).for_each(|(sum, mean)| *sum += mean);
                },
            );
        }
    });
    Aggregated::Applied
}

#[inline(always)]
fn sort(rows: &mut [Row], network: &[[usize; 2]]) {
    for &[low, high] in network {
        let (before, after) = rows.split_at_mut(high);
        order(&mut before[low], &mut after[0]);
    }
}

#[inline(always)]
fn order(Row(least): &mut Row, Row(greatest): &mut Row) {
    for lane in 0..LANES {
        let (a, b) = (least[lane], greatest[lane]);
        // Unlike `f32::min`, which minds NaN, each of these is one instruction.
        least[lane] = if a < b { a } else { b };
        greatest[lane] = if a > b { a } else { b };
    }
}

#[inline(always)]
fn mean(rows: &[Row]) -> [f32; LANES] {
    let (share, mut mean) = (1.0 / rows.len() as f32, [0.0; LANES]);
    for Row(row) in rows {
        for lane in 0..LANES {
            mean[lane] += share * row[lane];
        }
    }
    mean
}

/// The pairs to put in order, one after another, to sort `count` values: Batcher's merge exchange
/// (Knuth, The Art of Computer Programming, Algorithm 5.2.2M, with its symbols).
fn sorting_network(count: usize) -> Vec<[usize; 2]> {
    let (half, mut network) = (count.next_power_of_two() / 2, Vec::new());
    let mut p = half;
    while p > 0 {
        let (mut q, mut r, mut d) = (half, 0, p);
        while d > 0 {
            network.extend((0..count - d).filter(|i| i & p == r).map(|i| [i, i + d]));
            (d, q, r) = (q - p, q / 2, p);
        }
        p /= 2;
    }
    network
}
