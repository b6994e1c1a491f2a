//! What every map has.

use std::collections::HashSet;

use skyfed_core::{Bounds, Point};

use super::{Axis, Datum, Figure};

/// About one for each pixel across the map.
const CELLS: f64 = 300.0;
/// More would only blacken it.
const MOST_STRETCHES: usize = 50_000;

impl Figure {
    pub fn map(title: &str) -> Self {
        Self { equal_axes: true, ..Self::new(title, Axis::new("x", "m"), Axis::new("y", "m")) }
    }
}

impl From<Point> for Datum {
    fn from(point: Point) -> Self {
        Self::new(point.x_m, point.y_m)
    }
}

/// One broken line that draws each stretch once, however many paths share it.
pub(crate) fn paths<Path: Iterator<Item = Point>>(
    paths: impl Iterator<Item = Path> + Clone,
) -> Vec<Datum> {
    let [width_m, height_m] = Bounds::around(paths.clone().flatten()).size_m();
    let cell_m = width_m.max(height_m) / CELLS;
    let cell = |point: Point| [point.x_m, point.y_m].map(|m| (m / cell_m).floor() as i64);

    let (mut drawn, mut line) = (HashSet::new(), Vec::new());
    for mut path in paths {
        let Some(mut from) = path.next() else { continue };
        for to in path {
            let ends = [cell(from), cell(to)];
            if ends[0] == ends[1] {
                continue;
            }
            if drawn.len() == MOST_STRETCHES {
                return line;
            }
            if drawn.insert((ends[0].min(ends[1]), ends[0].max(ends[1]))) {
                if line.last() != Some(&from.into()) {
                    line.extend([Datum::GAP, from.into()]);
                }
                line.push(to.into());
            }
            from = to;
        }
    }
    line
}
