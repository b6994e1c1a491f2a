//! Euclidean distances, with the same bits on any number of threads and any instruction set.

use pulp::Arch;
use rayon::prelude::*;
use skyfed_core::plugin::Update;

/// Independent running sums: enough to hide the latency of an addition in the widest registers.
const SUMS: usize = 64;
/// A piece of each of a hundred updates fits in the second-level cache.
const PIECE: usize = 2048;
/// The coordinates that one task sums. It is fixed, so the order of the additions is too.
const STRETCH: usize = 8 * PIECE;

/// Each update's distance from `centre`.
pub(super) fn from_centre(centre: &[f32], updates: &[Update]) -> Vec<f64> {
    let pairs: Vec<_> = updates.iter().map(|update| [centre, &update.delta]).collect();
    squared(&pairs).into_iter().map(f64::sqrt).collect()
}

/// For each update, the index and squared distance of every update, nearest first. It heads its own list.
pub(super) fn neighbours(updates: &[Update]) -> Vec<Vec<(usize, f64)>> {
    let indices = (0..updates.len()).flat_map(|a| (0..a).map(move |b| [a, b]));
    let pairs: Vec<_> = indices.clone().map(|pair| pair.map(|i| &updates[i].delta[..])).collect();
    let mut lists: Vec<_> = (0..updates.len()).map(|own| vec![(own, 0.0)]).collect();
    for ([a, b], distance) in indices.zip(squared(&pairs)) {
        lists[a].push((b, distance));
        lists[b].push((a, distance));
    }
    lists.iter_mut().for_each(|list| list.sort_by(|a, b| a.1.total_cmp(&b.1)));
    lists
}

fn squared(pairs: &[[&[f32]; 2]]) -> Vec<f64> {
    let len = pairs.first().map_or(0, |[a, _]| a.len());
    let sum_stretch = |first: usize| {
        let mut sums = vec![0.0; pairs.len()];
        for start in (first..len.min(first + STRETCH)).step_by(PIECE) {
            let end = len.min(start + PIECE);
            for (sum, [a, b]) in sums.iter_mut().zip(pairs) {
                *sum += squared_in_piece(&a[start..end], &b[start..end]);
            }
        }
        sums
    };
    let stretches: Vec<_> = (0..len).into_par_iter().step_by(STRETCH).map(sum_stretch).collect();
    (0..pairs.len()).map(|pair| stretches.iter().map(|sums| sums[pair]).sum()).collect()
}

/// From the differences themselves: |a|² + |b|² - 2a·b would cancel between near updates.
fn squared_in_piece(a: &[f32], b: &[f32]) -> f64 {
    let in_double = |a: &[f32], b: &[f32]| -> f64 {
        a.iter().zip(b).map(|(&a, &b)| f64::from(a) - f64::from(b)).map(|gap| gap * gap).sum()
    };
    let ((a_whole, a_rest), (b_whole, b_rest)) = (a.as_chunks::<SUMS>(), b.as_chunks::<SUMS>());
    let sums = Arch::new().dispatch(
        #[inline(always)]
        move || {
            let mut sums = [0.0f32; SUMS];
            for (a, b) in a_whole.iter().zip(b_whole) {
                for lane in 0..SUMS {
                    let gap = a[lane] - b[lane];
                    sums[lane] += gap * gap;
                }
            }
            sums
        },
    );
    let (eighths, mut folded) = (sums.as_chunks::<8>().0, [0.0f32; 8]);
    for eighth in eighths {
        folded = std::array::from_fn(|lane| folded[lane] + eighth[lane]);
    }
    let sum: f32 = folded.iter().sum();
    // An attacker's values may overflow single precision when squared.
    if sum.is_finite() { f64::from(sum) + in_double(a_rest, b_rest) } else { in_double(a, b) }
}
