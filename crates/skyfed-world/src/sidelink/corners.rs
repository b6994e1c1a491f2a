//! Whether buildings stand between two vehicles. Only a generated grid has any.

use skyfed_core::Point;

use crate::traffic::{Roads, Traffic};

/// Two lanes and a pavement (TR 36.885 A.1.2).
const HALF_STREET_M: f64 = 10.0;

/// The street of each axis on which a vehicle stands; at a junction it has both.
pub(crate) type Streets = [Option<u32>; 2];

/// On a grid, the x of each north-south street and the y of each east-west one, rising.
#[derive(Clone, Debug)]
pub(crate) struct Corners(Option<[Vec<f64>; 2]>);

impl Corners {
    pub fn of(traffic: &Traffic) -> Self {
        let roads = (traffic.kind() == Some(Roads::Grid)).then(|| traffic.roads());
        Self(roads.map(|roads| {
            let streets_m = |axis: fn(&Point) -> f64| {
                let across = roads.iter().filter(|road| axis(&road[0]) == axis(&road[1]));
                let mut streets_m: Vec<f64> = across.map(|road| axis(&road[0])).collect();
                streets_m.sort_by(f64::total_cmp);
                streets_m
            };
            [streets_m(|at| at.x_m), streets_m(|at| at.y_m)]
        }))
    }

    pub fn streets_at(&self, Point { x_m, y_m }: Point) -> Streets {
        (self.0.as_ref())
            .map_or([None; 2], |[xs_m, ys_m]| [street_at(xs_m, x_m), street_at(ys_m, y_m)])
    }

    /// Whether a corner lies between vehicles on these streets.
    #[inline]
    pub fn part(&self, from: Streets, to: Streets) -> bool {
        let share = |axis: usize| from[axis].is_some_and(|street| to[axis] == Some(street));
        self.0.is_some() && !share(0) && !share(1)
    }
}

fn street_at(streets_m: &[f64], at_m: f64) -> Option<u32> {
    let next = streets_m.partition_point(|street_m| *street_m < at_m - HALF_STREET_M);
    streets_m
        .get(next)
        .is_some_and(|street_m| *street_m <= at_m + HALF_STREET_M)
        .then_some(next as u32)
}
