//! The roads, the stations with their coverage and paths, and where uploads succeeded and failed.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use skyfed_core::Uav;
use skyfed_io::run_folder::Run;

use crate::figure::{Datum, Figure, Kind, Style, map};
use crate::numbers::grouped;
use crate::page::Panel;

const MOST_UPLOADS_DRAWN: usize = 2000;
const MOST_PATH_POINTS: usize = 4000;
/// The circles share so many sides, within these limits for each.
const ALL_CIRCLE_SIDES: usize = 6000;
const CIRCLE_SIDES: [usize; 2] = [12, 120];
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

    let roads = map::paths(run.map.roads.iter().map(|road| road.iter().copied()));
    let mut figure = Figure::map("Uploads by outcome").with("", Kind::Line, Style::FAINT, roads);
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
                figure.with(label, Kind::Points, style, own.iter().map(|it| it.position.into()));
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
