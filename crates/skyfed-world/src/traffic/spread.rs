//! Sharing traffic out among several stations.

use skyfed_core::{Point, Velocity};

/// Enough for the middle of a share to be within a few metres.
pub(super) const SAMPLES_PER_SHARE: usize = 256;

/// So many points at even steps along the roads.
pub(super) fn along(roads: &[Vec<Point>], count: usize) -> Vec<Point> {
    let pieces = || roads.iter().flat_map(|road| road.windows(2));
    let pieces = || pieces().map(|piece| (piece[0], piece[1], piece[0].distance_m(piece[1])));
    evenly(pieces(), pieces().map(|(.., length_m)| length_m).sum::<f64>() / count as f64)
}

/// A point for each `step` of the pieces' weights, which are lengths or durations.
pub(super) fn evenly(pieces: impl Iterator<Item = (Point, Point, f64)>, step: f64) -> Vec<Point> {
    let (mut points, mut due) = (Vec::new(), step / 2.0);
    for (from, to, weight) in pieces {
        while due < weight {
            points.push(from.moved(Velocity::between(from, to, weight), due));
            due += step;
        }
        due -= weight;
    }
    points
}

/// Cuts the samples into compact shares of equal size, each time across their longer side.
pub(super) fn shares(samples: &mut [Point], count: usize) -> Vec<&[Point]> {
    if count <= 1 {
        return vec![&*samples; count];
    }
    let extent_m = |axis: fn(&Point) -> f64| {
        let values = samples.iter().map(axis);
        values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
    };
    let axes: [fn(&Point) -> f64; 2] = [|at| at.x_m, |at| at.y_m];
    let axis = axes[usize::from(extent_m(axes[1]) > extent_m(axes[0]))];
    samples.sort_by(|a, b| axis(a).total_cmp(&axis(b)));
    let (first, second) = samples.split_at_mut(samples.len() * (count / 2) / count);
    [shares(first, count / 2), shares(second, count - count / 2)].concat()
}
