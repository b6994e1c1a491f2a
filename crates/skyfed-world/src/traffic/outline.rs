//! Recovers a map's roads from the paths that a trace's vehicles drove.

use std::collections::HashSet;

use skyfed_core::lattice::square_at;
use skyfed_core::{Point, Trace};

const MOST_POINTS: usize = 20_000;
const FINEST_CELL_M: f64 = 5.0;

/// Each stretch of road about once, in as much detail as [`MOST_POINTS`] allows.
pub(super) fn driven_paths(trace: &Trace) -> Vec<Vec<Point>> {
    let mut cell_m = FINEST_CELL_M;
    loop {
        match paths_through_new_cells(trace, cell_m) {
            Some(paths) => return paths,
            None => cell_m *= 1.5,
        }
    }
}

/// The moves into and out of cells that no vehicle had reached; `None` if they are too many.
fn paths_through_new_cells(trace: &Trace, cell_m: f64) -> Option<Vec<Vec<Point>>> {
    let mut reached = HashSet::new();
    let mut paths: Vec<Vec<Point>> = Vec::new();
    let mut points = 0;
    for spell in trace.tracks.iter().flat_map(|track| &track.spells) {
        let mut from = spell[0].position;
        let mut from_cell = square_at(from, cell_m);
        let mut from_is_new = !reached.contains(&from_cell);
        for to in spell.iter().map(|fix| fix.position) {
            let to_cell = square_at(to, cell_m);
            if to_cell == from_cell {
                continue;
            }
            let to_is_new = reached.insert(to_cell);
            if from_is_new {
                reached.insert(from_cell);
            }
            if from_is_new || to_is_new {
                match paths.last_mut().filter(|path| path.last() == Some(&from)) {
                    Some(path) => path.push(to),
                    None => {
                        paths.push(vec![from, to]);
                        points += 1;
                    }
                }
                points += 1;
                if points > MOST_POINTS {
                    return None;
                }
            }
            (from, from_cell, from_is_new) = (to, to_cell, to_is_new);
        }
    }
    Some(paths)
}
