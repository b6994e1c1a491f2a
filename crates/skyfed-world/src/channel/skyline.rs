//! Line of sight among buildings.

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};
use skyfed_core::{Bounds, Building, Point, Uav, Velocity};

/// A vehicle's antenna in TR 36.885.
const ANTENNA_M: f64 = 1.5;

#[derive(Debug)]
pub struct Skyline {
    pub buildings: Vec<Building>,
    /// Each building's rectangle, with its place in `buildings`.
    index: RTree<GeomWithData<Rectangle<[f64; 2]>, usize>>,
    tallest_m: f64,
}

fn corners(Bounds { least, most }: Bounds) -> ([f64; 2], [f64; 2]) {
    ([least.x_m, least.y_m], [most.x_m, most.y_m])
}

impl Skyline {
    pub fn new(buildings: Vec<Building>) -> Self {
        let entry = |(place, building): (usize, &Building)| {
            let (least, most) = corners(Bounds::around(building.footprint.iter().copied()));
            GeomWithData::new(Rectangle::from_corners(least, most), place)
        };
        Self {
            index: RTree::bulk_load(buildings.iter().enumerate().map(entry).collect()),
            tallest_m: buildings.iter().map(|building| building.height_m).fold(0.0, f64::max),
            buildings,
        }
    }

    /// Whether any building's rectangle meets these bounds.
    pub fn reaches(&self, bounds: Bounds) -> bool {
        self.within(bounds).next().is_some()
    }

    fn within(&self, bounds: Bounds) -> impl Iterator<Item = &Building> {
        let (least, most) = corners(bounds);
        let found = self.index.locate_in_envelope_intersecting(AABB::from_corners(least, most));
        found.map(|entry| &self.buildings[entry.data])
    }

    /// Whether the straight line from a vehicle's antenna to the UAV passes through no building.
    pub fn is_clear(&self, vehicle: Point, uav: &Uav) -> bool {
        // Only the part of the line that is below a roof can meet its building.
        let below = |height_m: f64| {
            let share = ((height_m - ANTENNA_M) / (uav.altitude_m - ANTENNA_M).max(0.0)).min(1.0);
            vehicle.moved(Velocity::between(vehicle, uav.position, 1.0), share)
        };
        let blocks = |building: &Building| {
            building.height_m > ANTENNA_M
                && meets(&building.footprint, vehicle, below(building.height_m))
        };
        !self.within(Bounds::around([vehicle, below(self.tallest_m)])).any(blocks)
    }
}

/// Whether a segment crosses a wall or, by the even-odd rule, starts inside.
fn meets(footprint: &[Point], from: Point, to: Point) -> bool {
    let is_left = |a: Point, b: Point, of: Point| {
        (b.x_m - a.x_m) * (of.y_m - a.y_m) > (b.y_m - a.y_m) * (of.x_m - a.x_m)
    };
    let (mut is_inside, mut a) = (false, footprint[footprint.len() - 1]);
    for &b in footprint {
        if is_left(from, to, a) != is_left(from, to, b) && is_left(a, b, from) != is_left(a, b, to)
        {
            return true;
        }
        is_inside ^=
            (a.y_m > from.y_m) != (b.y_m > from.y_m) && is_left(a, b, from) == (b.y_m > a.y_m);
        a = b;
    }
    is_inside
}
