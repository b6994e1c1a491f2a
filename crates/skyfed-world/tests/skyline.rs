//! Line of sight among buildings.

use rand::RngExt;
use skyfed_core::{Building, Point, Seed, Uav, UavId};
use skyfed_world::channel::Skyline;

fn uav(x_m: f64, y_m: f64, altitude_m: f64) -> Uav {
    Uav { id: UavId(0), position: Point::new(x_m, y_m), altitude_m, radius_m: 1e3, roadside: false }
}

fn building(corners: &[(f64, f64)], height_m: f64) -> Building {
    Building { footprint: corners.iter().map(|&(x, y)| Point::new(x, y)).collect(), height_m }
}

#[test]
fn a_roof_casts_the_shadow_of_similar_triangles() {
    let skyline =
        Skyline::new(vec![building(&[(80.0, -5.0), (90.0, -5.0), (90.0, 5.0), (80.0, 5.0)], 11.5)]);
    let is_clear =
        |x_m, altitude_m| skyline.is_clear(Point::new(x_m, 0.0), &uav(0.0, 0.0, altitude_m));
    assert_eq!(
        [79.9, 85.0, 99.9, 100.1].map(|x_m| is_clear(x_m, 101.5)),
        [true, false, false, true]
    );
    assert_eq!([79.9, 500.0].map(|x_m| is_clear(x_m, 1.0)), [true, false]);
}

/// Each building is an L of two boxes, which a march along the line can test directly.
#[test]
fn agrees_with_a_march_along_the_line() {
    let mut stream = Seed::new(0).stream();
    let mut draw = |most: f64| stream.random_range(0.0..most);
    let sites: Vec<[f64; 3]> =
        (0..40).map(|_| [draw(300.0), draw(300.0), 2.0 + draw(40.0)]).collect();
    let shape = [(0.0, 0.0), (30.0, 0.0), (30.0, 10.0), (10.0, 10.0), (10.0, 30.0), (0.0, 30.0)];
    let skyline = Skyline::new(
        sites
            .iter()
            .map(|&[x, y, height_m]| building(&shape.map(|(a, b)| (x + a, y + b)), height_m))
            .collect(),
    );
    let (mut blocked, mut differing) = (0, 0);
    for _ in 0..1000 {
        let (from, to) =
            ([draw(300.0), draw(300.0), 1.5], [draw(300.0), draw(300.0), 5.0 + draw(100.0)]);
        let is_inside = |step: u32| {
            let at = [0, 1, 2]
                .map(|axis| from[axis] + (to[axis] - from[axis]) * f64::from(step) / 4000.0);
            sites.iter().any(|site| {
                let (x, y) = (at[0] - site[0], at[1] - site[1]);
                at[2] < site[2] && x.min(y) > 0.0 && x.min(y) < 10.0 && x.max(y) < 30.0
            })
        };
        let is_blocked = (0..=4000).any(is_inside);
        blocked += u32::from(is_blocked);
        differing += u32::from(
            is_blocked == skyline.is_clear(Point::new(from[0], from[1]), &uav(to[0], to[1], to[2])),
        );
    }
    // The march can step over a corner.
    assert!(
        (300..800).contains(&blocked) && differing <= 2,
        "{blocked} blocked, {differing} differing"
    );
}
