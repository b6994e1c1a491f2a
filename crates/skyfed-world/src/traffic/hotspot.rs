//! Finds where a UAV covers the most of a trace's traffic.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use skyfed_core::lattice::{Square, square_at};
use skyfed_core::{Point, Trace, Velocity};

use super::spread::evenly;

/// Bounds the memory and the search, however long the trace or wide its map.
const MOST_SAMPLES: usize = 1 << 17;
const SAMPLES_PER_LEG: usize = 16;
/// A tile is a square as wide as the disc's radius. It has this many cells each way.
const CELLS_PER_TILE: i64 = 16;

/// Samples of vehicle-time, lumped at their centroid.
#[derive(Clone, Copy, Default)]
struct Lump {
    samples: usize,
    centroid: Point,
}

impl Lump {
    fn joined(self, other: Self) -> Self {
        let samples = self.samples + other.samples;
        let pull = Velocity::between(self.centroid, other.centroid, samples as f64);
        Self { samples, centroid: self.centroid.moved(pull, other.samples as f64) }
    }
}

pub(super) fn middle(samples: &[Point]) -> Point {
    let lumps = samples.iter().map(|&centroid| Lump { samples: 1, centroid });
    lumps.fold(Lump::default(), Lump::joined).centroid
}

/// Tries the centre of every cell, in the tiles whose surroundings could beat the best so far.
pub(super) fn busiest_point(samples: &[Point], radius_m: f64) -> Point {
    let cell_m = radius_m / CELLS_PER_TILE as f64;
    let tiles = lumps_by_tile(samples, cell_m);
    let mut best = (0, Point::default());
    for (tile, most_samples) in tiles_by_promise(&tiles) {
        if most_samples <= best.0 {
            break;
        }
        let near: Vec<Lump> =
            around(tile).filter_map(|tile| tiles.get(&tile)).flatten().copied().collect();
        let covered = |centre: Point| {
            near.iter().filter(move |lump| lump.centroid.distance_m(centre) <= radius_m)
        };
        let held = |centre: Point| covered(centre).map(|lump| lump.samples).sum::<usize>();
        for cell in 0..CELLS_PER_TILE * CELLS_PER_TILE {
            let middle_m =
                |tile: i64, cell: i64| tile as f64 * radius_m + (cell as f64 + 0.5) * cell_m;
            let centre = Point::new(
                middle_m(tile.0, cell / CELLS_PER_TILE),
                middle_m(tile.1, cell % CELLS_PER_TILE),
            );
            let samples = held(centre);
            if samples > best.0 {
                // Many discs hold a small cluster. Prefer the one with it in the middle.
                let centred = covered(centre).copied().fold(Lump::default(), Lump::joined).centroid;
                let centred_samples = held(centred);
                best = if centred_samples < samples {
                    (samples, centre)
                } else {
                    (centred_samples, centred)
                };
            }
        }
    }
    best.1
}

fn around((column, row): Square) -> impl Iterator<Item = Square> {
    (-1..=1).flat_map(move |east| (-1..=1).map(move |north| (column + east, row + north)))
}

/// Each tile with the most samples that a disc centred in it could hold, largest first.
fn tiles_by_promise(tiles: &BTreeMap<Square, Vec<Lump>>) -> Vec<(Square, usize)> {
    let mut promise = BTreeMap::new();
    for (&tile, lumps) in tiles {
        let samples: usize = lumps.iter().map(|lump| lump.samples).sum();
        for neighbour in around(tile) {
            *promise.entry(neighbour).or_default() += samples;
        }
    }
    let mut ranked: Vec<_> = promise.into_iter().collect();
    ranked.sort_by_key(|&(_, samples)| Reverse(samples));
    ranked
}

/// Points at equal steps of vehicle-time along the paths: `least` of them or more.
pub(super) fn samples(trace: &Trace, least: usize) -> Vec<Point> {
    let legs = || trace.tracks.iter().flat_map(|track| &track.spells).flat_map(|it| it.windows(2));
    let legs =
        || legs().map(|leg| (leg[0].position, leg[1].position, leg[1].time_s - leg[0].time_s));
    let total_s: f64 = legs().map(|(.., duration_s)| duration_s).sum();
    evenly(legs(), total_s / (legs().count() * SAMPLES_PER_LEG).min(MOST_SAMPLES).max(least) as f64)
}

/// Lumps the samples of each cell.
fn lumps_by_tile(samples: &[Point], cell_m: f64) -> BTreeMap<Square, Vec<Lump>> {
    let mut cells: BTreeMap<Square, Lump> = BTreeMap::new();
    for &centroid in samples {
        let cell = cells.entry(square_at(centroid, cell_m)).or_default();
        *cell = cell.joined(Lump { samples: 1, centroid });
    }
    let mut tiles: BTreeMap<Square, Vec<Lump>> = BTreeMap::new();
    for ((column, row), lump) in cells {
        let tile = (column.div_euclid(CELLS_PER_TILE), row.div_euclid(CELLS_PER_TILE));
        tiles.entry(tile).or_default().push(lump);
    }
    tiles
}
