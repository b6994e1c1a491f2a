//! The roads, the stations with their coverage and paths, and where uploads succeeded and failed.

use std::collections::{BTreeMap, HashSet};
use std::f64::consts::TAU;

use skyfed_core::{Point, Uav};
use skyfed_io::run_folder::Run;

use crate::figure::{Axis, Datum, Figure, Kind, Style};
use crate::numbers::grouped;
use crate::page::Panel;

const MOST_UPLOADS_DRAWN: usize = 2000;
const MOST_PATH_POINTS: usize = 4000;
/// The circles share so many sides, within these limits for each.
const ALL_CIRCLE_SIDES: usize = 6000;
const CIRCLE_SIDES: [usize; 2] = [12, 120];
/// About one for each pixel across the map.
const ROAD_CELLS: f64 = 300.0;
/// In the order of their styles, so that an outcome looks the same in every report.
const OUTCOMES: [(&str, &str); 5] = [
    ("delivered", "Delivered"),
    ("deadline", "Past deadline"),
    ("left-coverage", "Left coverage"),
    ("stood-down", "Stood down"),
    ("queue-full", "Queue full"),
];

pub(super) fn panel(run: &Run) -> Panel {
    let mut by_outcome: BTreeMap<usize, Vec<Datum>> = BTreeMap::new();
    for upload in &run.uploads {
        let known = OUTCOMES.iter().position(|(name, _)| *name == upload.outcome);
        let spots = by_outcome.entry(known.unwrap_or(OUTCOMES.len())).or_default();
        spots.push(Datum::new(upload.x_m, upload.y_m));
    }
    // One stride for all outcomes keeps their proportions.
    let stride = run.uploads.len().div_ceil(MOST_UPLOADS_DRAWN).max(1);

    let plain = Figure::new("Uploads by outcome", Axis::new("x", "m"), Axis::new("y", "m"));
    let mut figure = Figure { equal_axes: true, ..plain };
    figure = figure.with("", Kind::Line, Style::FAINT, roads(&run.map.roads));
    for (outcome, spots) in by_outcome {
        let name = OUTCOMES.get(outcome).map_or("Other", |(_, name)| name);
        let label = format!("{name} ({})", grouped(spots.len() as u64));
        let drawn = spots.into_iter().step_by(stride);
        figure = figure.with(&label, Kind::Points, Style::nth(outcome), drawn);
    }
    let stations = &run.map.uavs;
    let paths = paths(run);
    let some_moved = !paths.is_empty();
    if some_moved {
        figure = figure.with("Flight path", Kind::Line, Style::PATH, paths);
    }
    for (label, roadside, style) in
        [("UAV", false, Style::BLACK), ("Roadside unit", true, Style::MAST)]
    {
        let own: Vec<_> = stations.iter().filter(|station| station.roadside == roadside).collect();
        if !own.is_empty() {
            figure =
                figure.with(label, Kind::Points, style, own.iter().map(|it| datum(it.position)));
        }
    }
    let sides = (ALL_CIRCLE_SIDES / stations.len().max(1)).clamp(CIRCLE_SIDES[0], CIRCLE_SIDES[1]);
    let circles = stations.iter().flat_map(|station| coverage(station, sides));
    figure = figure.with("Coverage", Kind::Line, Style::BLACK, circles);

    let mut note = "Each mark is where a selected vehicle was when its round began.".to_owned();
    if stride > 1 {
        note += &format!(" One in {stride} is drawn.");
    }
    if some_moved {
        note += " UAVs are shown where they started.";
    }
    Panel::new("map", &figure, &note)
}

fn datum(point: Point) -> Datum {
    Datum::new(point.x_m, point.y_m)
}

/// A line for each station that moved, through its places in the rounds.
fn paths(run: &Run) -> Vec<Datum> {
    let mut paths: BTreeMap<u32, Vec<Datum>> = BTreeMap::new();
    for row in &run.stations {
        paths.entry(row.uav).or_default().push(Datum::new(row.x_m, row.y_m));
    }
    paths.values_mut().for_each(Vec::dedup);
    paths.retain(|_, path| path.len() > 1);
    let stride = paths.values().map(Vec::len).sum::<usize>().div_ceil(MOST_PATH_POINTS).max(1);
    let thinned = |path: Vec<Datum>| path.into_iter().step_by(stride).chain([Datum::GAP]);
    paths.into_values().flat_map(thinned).collect()
}

fn coverage(uav: &Uav, sides: usize) -> impl Iterator<Item = Datum> {
    let corner = move |side: usize| {
        let (sin, cos) = (TAU * side as f64 / sides as f64).sin_cos();
        Datum::new(uav.position.x_m + uav.radius_m * cos, uav.position.y_m + uav.radius_m * sin)
    };
    (0..=sides).map(corner).chain([Datum::GAP])
}

/// Draws each stretch once: roads taken from a trace repeat for every vehicle that drove them.
fn roads(roads: &[Vec<Point>]) -> Vec<Datum> {
    let extent_m = |coordinate: fn(&Point) -> f64| {
        let values = roads.iter().flatten().map(coordinate);
        values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
    };
    let cell_m = extent_m(|point| point.x_m).max(extent_m(|point| point.y_m)) / ROAD_CELLS;
    let cell = |point: Point| [point.x_m, point.y_m].map(|m| (m / cell_m).floor() as i64);

    let mut drawn = HashSet::new();
    let mut line = Vec::new();
    for road in roads {
        let mut corners = road.clone();
        corners.dedup_by_key(|point| cell(*point));
        for &[from, to] in corners.array_windows() {
            if drawn.insert((cell(from).min(cell(to)), cell(from).max(cell(to)))) {
                if line.last() != Some(&datum(from)) {
                    line.extend([Datum::GAP, datum(from)]);
                }
                line.push(datum(to));
            }
        }
    }
    line
}
