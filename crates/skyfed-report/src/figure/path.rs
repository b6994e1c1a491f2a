//! SVG path data.

use std::fmt::{self, Write};

use super::Marker;

/// Fine enough for print at the figure's own size.
const COLUMNS_PER_PX: f64 = 2.0;
const ERROR_BAR_CAP_PX: f64 = 6.0;

/// A length or position on the page, written to a tenth of a pixel.
#[derive(Clone, Copy)]
pub(super) struct Px(pub(super) f64);

impl fmt::Display for Px {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", (self.0 * 10.0).round() / 10.0)
    }
}

/// `[x, y]` in pixels from the top left.
pub(super) type Spot = [f64; 2];

#[derive(Default)]
pub(super) struct PathData(String);

impl PathData {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn line(&mut self, spots: &[Spot]) {
        for (index, spot) in thinned(spots).into_iter().enumerate() {
            self.push(if index == 0 { 'M' } else { 'L' }, spot);
        }
    }

    pub(super) fn marker(&mut self, marker: Marker, centre: Spot) {
        self.push('M', centre);
        self.0.push_str(marker.outline());
    }

    pub(super) fn error_bar(&mut self, ends: [Spot; 2]) {
        self.line(&ends);
        for [x, y] in ends {
            self.line(&[[x - ERROR_BAR_CAP_PX / 2.0, y], [x + ERROR_BAR_CAP_PX / 2.0, y]]);
        }
    }

    pub(super) fn level_error_bar(&mut self, ends: [Spot; 2]) {
        self.line(&ends);
        for [x, y] in ends {
            self.line(&[[x, y - ERROR_BAR_CAP_PX / 2.0], [x, y + ERROR_BAR_CAP_PX / 2.0]]);
        }
    }

    fn push(&mut self, command: char, [x, y]: Spot) {
        write!(self.0, "{command}{} {}", Px(x), Px(y)).expect("a string takes any text");
    }
}

impl fmt::Display for PathData {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// Keeps the first, lowest, highest and last spot of each run within one column, which looks the
/// same as the whole line (M4 aggregation: Jugel et al., VLDB 2014).
fn thinned(spots: &[Spot]) -> Vec<Spot> {
    let column = |spot: &Spot| (spot[0] * COLUMNS_PER_PX).floor();
    let mut kept = Vec::new();
    for run in spots.chunk_by(|a, b| column(a) == column(b)) {
        let by_height = |a: &usize, b: &usize| run[*a][1].total_cmp(&run[*b][1]);
        let extremes = [(0..run.len()).min_by(by_height), (0..run.len()).max_by(by_height)];
        let is_kept = |&index: &usize| {
            index == 0 || index == run.len() - 1 || extremes.contains(&Some(index))
        };
        kept.extend((0..run.len()).filter(is_kept).map(|index| run[index]));
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_the_ends_and_the_peaks() {
        let mut spots: Vec<Spot> = (0..100_000).map(|i| [f64::from(i) / 1000.0, 50.0]).collect();
        spots[12_345][1] = 1.0;
        spots[12_346][1] = 99.0;
        let kept = thinned(&spots);
        assert!(kept.len() <= 4 * 200, "{}", kept.len());
        for index in [0, 12_345, 12_346, 99_999] {
            assert!(kept.contains(&spots[index]), "{index}");
        }
        assert!(kept.is_sorted_by_key(|spot| spot[0]));
    }
}
