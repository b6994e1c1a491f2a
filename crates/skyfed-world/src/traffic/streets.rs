//! The geometry of the urban grid of TR 36.885 A.1.2, with its south-west junction at the origin.

use serde::{Deserialize, Serialize};
use skyfed_core::{Point, SettingError};

use super::car::TIGHTEST_SPACING_M;
use super::settings::DENSITY_KEY;

const BLOCK_WIDTH_M: f64 = 433.0;
const BLOCK_HEIGHT_M: f64 = 250.0;
const LANE_WIDTH_M: f64 = 3.5;
const LANES_EACH_WAY: usize = 2;
/// From a junction's centre to its stop lines.
const JUNCTION_REACH_M: f64 = LANE_WIDTH_M * LANES_EACH_WAY as f64;
/// East, north, west and south, so that the next one is a left turn.
const HEADINGS: [(i32, i32); 4] = [(1, 0), (0, 1), (-1, 0), (0, -1)];
const LANES_PER_JUNCTION: usize = HEADINGS.len() * LANES_EACH_WAY;
/// Keeps the table of lanes under 400 MB.
const LONGEST_ROAD_M: f64 = 1e9;

/// One lane from one junction to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Lane {
    /// Of the junction that it leaves.
    column: i32,
    row: i32,
    heading: u8,
    /// Counted from the street's centre line.
    rank: u8,
}

impl Lane {
    #[inline]
    fn step(self) -> (i32, i32) {
        HEADINGS[usize::from(self.heading) % HEADINGS.len()]
    }

    #[inline]
    pub fn length_m(self) -> f64 {
        let block_m = if self.heading.is_multiple_of(2) { BLOCK_WIDTH_M } else { BLOCK_HEIGHT_M };
        block_m - 2.0 * JUNCTION_REACH_M
    }

    /// How many cars may start on it.
    pub fn starting_room(self) -> u32 {
        (self.length_m() / TIGHTEST_SPACING_M) as u32
    }

    #[inline]
    pub fn point(self, along_m: f64) -> Point {
        let (east, north) = self.step();
        let (east, north) = (f64::from(east), f64::from(north));
        let ahead_m = JUNCTION_REACH_M + along_m;
        let right_m = (f64::from(self.rank) + 0.5) * LANE_WIDTH_M;
        Point::new(
            f64::from(self.column) * BLOCK_WIDTH_M + east * ahead_m + north * right_m,
            f64::from(self.row) * BLOCK_HEIGHT_M + north * ahead_m - east * right_m,
        )
    }

    pub fn stop_line(self) -> Point {
        self.point(self.length_m())
    }

    /// The lanes straight on, to the left and to the right, whether or not the map has them.
    pub fn exits(self) -> [Self; 3] {
        let (east, north) = self.step();
        let (column, row) = (self.column + east, self.row + north);
        [0, 1, 3].map(|turn| Self { column, row, heading: (self.heading + turn) % 4, ..self })
    }
}

/// The map's size in blocks.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Streets {
    columns: u16,
    rows: u16,
}

impl Streets {
    /// The map that comes nearest to the density and has room for the fleet.
    pub fn sized_for(vehicles: usize, density_per_m: f64) -> Result<Self, SettingError> {
        let short_lane = Lane { heading: 1, ..Lane::default() };
        let lanes = 2.0 * LANES_EACH_WAY as f64;
        let most_per_m = lanes * f64::from(short_lane.starting_room()) / BLOCK_HEIGHT_M;
        if density_per_m > most_per_m {
            return Err(SettingError::new(
                DENSITY_KEY,
                format!("{density_per_m} vehicles a metre do not fit on the grid's {lanes} lanes"),
                format!("lower it to {most_per_m} or less"),
            ));
        }
        let wanted_m = vehicles as f64 / density_per_m;
        if wanted_m > LONGEST_ROAD_M {
            return Err(SettingError::new(
                DENSITY_KEY,
                format!(
                    "{vehicles} vehicles at {density_per_m} a metre need more than the {} km of \
                     streets that a grid can have",
                    LONGEST_ROAD_M / 1000.0
                ),
                "raise it, or lower fleet.vehicles",
            ));
        }
        let mut streets = Self { columns: 1, rows: 1 };
        while streets.road_m() * streets.grown().road_m() < wanted_m * wanted_m
            || streets.road_m() * most_per_m < vehicles as f64
        {
            streets = streets.grown();
        }
        Ok(streets)
    }

    fn grown(self) -> Self {
        if self.rows > self.columns {
            Self { columns: self.columns + 1, ..self }
        } else {
            Self { rows: self.rows + 1, ..self }
        }
    }

    fn far_corner(self) -> Point {
        Point::new(f64::from(self.columns) * BLOCK_WIDTH_M, f64::from(self.rows) * BLOCK_HEIGHT_M)
    }

    fn road_m(self) -> f64 {
        let corner = self.far_corner();
        corner.x_m * (f64::from(self.rows) + 1.0) + corner.y_m * (f64::from(self.columns) + 1.0)
    }

    /// The map's centre or the junction nearest to it, whichever has more road within the radius.
    pub fn busiest_point(self, radius_m: f64) -> Point {
        let (corner, lines) = (self.far_corner(), self.centre_lines());
        let covered_m = |at: Point| -> f64 {
            let along = |centre: f64, across: f64, end: f64| {
                let half_chord = (radius_m.powi(2) - across.powi(2)).max(0.0).sqrt();
                (centre + half_chord).min(end) - (centre - half_chord).max(0.0)
            };
            let chord_m = |line: &Vec<Point>| match line[0].y_m == line[1].y_m {
                true => along(at.x_m, at.y_m - line[0].y_m, corner.x_m),
                false => along(at.y_m, at.x_m - line[0].x_m, corner.y_m),
            };
            lines.iter().map(chord_m).sum()
        };
        let centre = Point::new(corner.x_m / 2.0, corner.y_m / 2.0);
        let (column, row) = (f64::from(self.columns / 2), f64::from(self.rows / 2));
        let junction = Point::new(column * BLOCK_WIDTH_M, row * BLOCK_HEIGHT_M);
        if covered_m(junction) > covered_m(centre) { junction } else { centre }
    }

    pub fn centre_lines(self) -> Vec<Vec<Point>> {
        let corner = self.far_corner();
        let across = (0..=self.rows).map(|row| f64::from(row) * BLOCK_HEIGHT_M);
        let up = (0..=self.columns).map(|column| f64::from(column) * BLOCK_WIDTH_M);
        across
            .map(|y_m| vec![Point::new(0.0, y_m), Point::new(corner.x_m, y_m)])
            .chain(up.map(|x_m| vec![Point::new(x_m, 0.0), Point::new(x_m, corner.y_m)]))
            .collect()
    }

    pub fn has(self, lane: Lane) -> bool {
        let inside = |column: i32, row: i32| {
            (0..=self.columns.into()).contains(&column) && (0..=self.rows.into()).contains(&row)
        };
        let (east, north) = lane.step();
        usize::from(lane.heading) < HEADINGS.len()
            && usize::from(lane.rank) < LANES_EACH_WAY
            && inside(lane.column, lane.row)
            && inside(lane.column + east, lane.row + north)
    }

    /// The size of a table of lanes. It has unused slots for those that would leave the map.
    pub fn slots(self) -> usize {
        (usize::from(self.columns) + 1) * (usize::from(self.rows) + 1) * LANES_PER_JUNCTION
    }

    pub fn slot(self, lane: Lane) -> usize {
        let junction = lane.row as usize * (usize::from(self.columns) + 1) + lane.column as usize;
        junction * LANES_PER_JUNCTION
            + usize::from(lane.heading) * LANES_EACH_WAY
            + usize::from(lane.rank)
    }

    pub fn lane(self, slot: usize) -> Lane {
        let (junction, per_row) = (slot / LANES_PER_JUNCTION, usize::from(self.columns) + 1);
        Lane {
            column: (junction % per_row) as i32,
            row: (junction / per_row) as i32,
            heading: (slot % LANES_PER_JUNCTION / LANES_EACH_WAY) as u8,
            rank: (slot % LANES_EACH_WAY) as u8,
        }
    }

    /// A lane's chance of being kept when slots are drawn alike, so that every metre is as likely.
    pub fn weight(self, lane: Lane) -> f64 {
        if self.has(lane) {
            (lane.length_m() + 2.0 * JUNCTION_REACH_M) / BLOCK_WIDTH_M
        } else {
            0.0
        }
    }
}
