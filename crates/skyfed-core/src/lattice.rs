//! Finding what is near a point without looking at everything.

use crate::{Point, Uav};

/// Up to so many items, looking at all of them is quicker.
const FEW: usize = 8;

/// The column and row of a square, in a lattice that has a corner at the origin.
pub type Square = (i64, i64);

pub fn square_at(point: Point, side_m: f64) -> Square {
    // Saturating at 32 bits leaves room to step to the neighbours.
    let index = |coordinate_m: f64| i64::from((coordinate_m / side_m).floor() as i32);
    (index(point.x_m), index(point.y_m))
}

/// Items filed by the square that they stand in.
#[derive(Clone, Debug, Default)]
pub struct Lattice<Item> {
    reach_m: f64,
    filed: Vec<(Square, Item)>,
}

impl<Item> Lattice<Item> {
    pub fn new(reach_m: f64, items: impl IntoIterator<Item = (Point, Item)>) -> Self {
        let file = |(point, item)| (square_at(point, reach_m), item);
        let mut filed: Vec<_> = items.into_iter().map(file).collect();
        filed.sort_by_key(|&(square, _)| square);
        Self { reach_m, filed }
    }

    pub fn insert(&mut self, point: Point, item: Item) {
        let square = square_at(point, self.reach_m);
        self.filed.insert(self.filed.partition_point(|(at, _)| *at <= square), (square, item));
    }

    /// Every item within `reach_m` of the point, and some that are farther.
    #[inline]
    pub fn near(&self, point: Point) -> impl Iterator<Item = &Item> {
        let strips: [&[_]; 3] = if self.filed.len() <= FEW {
            [&self.filed, &[], &[]]
        } else {
            let (column, row) = square_at(point, self.reach_m);
            let before = |square: Square| self.filed.partition_point(|(at, _)| *at < square);
            [column - 1, column, column + 1]
                .map(|column| &self.filed[before((column, row - 1))..before((column, row + 2))])
        };
        strips.into_iter().flatten().map(|(_, item)| item)
    }
}

/// Which stations cover a point.
#[derive(Clone, Debug)]
pub struct Coverage(Lattice<Uav>);

impl Coverage {
    pub fn new(stations: impl Iterator<Item = Uav> + Clone) -> Self {
        let widest_m = stations.clone().map(|station| station.radius_m).fold(1.0, f64::max);
        Self(Lattice::new(widest_m, stations.map(|station| (station.position, station))))
    }

    /// The nearest of the suitable stations that cover it.
    #[inline]
    pub fn nearest(&self, point: Point, suits: impl Fn(&Uav) -> bool) -> Option<&Uav> {
        let distance_m = |station: &Uav| station.position.distance_m(point);
        (self.0.near(point).filter(|station| station.covers(point) && suits(station)))
            .min_by(|a, b| distance_m(a).total_cmp(&distance_m(b)).then(a.id.cmp(&b.id)))
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::{Seed, UavId};

    #[test]
    fn the_nearest_station_is_the_one_that_a_full_search_finds() {
        let mut stream = Seed::new(1).stream();
        let mut point =
            || Point::new(stream.random_range(-3e3..3e3), stream.random_range(-3e3..3e3));
        let station = |id: u32| Uav {
            id: UavId(id),
            position: point(),
            altitude_m: 100.0,
            radius_m: 100.0 + 4.0 * f64::from(id),
            roadside: false,
        };
        let stations: Vec<Uav> = (0..100).map(station).collect();
        let coverage = Coverage::new(stations.iter().copied());
        let mut covered = 0;
        for at in (0..2000).map(|_| point()) {
            let expected = (stations.iter().filter(|station| station.covers(at)))
                .min_by(|a, b| a.position.distance_m(at).total_cmp(&b.position.distance_m(at)));
            assert_eq!(coverage.nearest(at, |_| true), expected);
            assert!(coverage.0.near(at).count() < 25);
            covered += usize::from(expected.is_some());
        }
        assert!((500..1500).contains(&covered), "{covered}");
    }
}
