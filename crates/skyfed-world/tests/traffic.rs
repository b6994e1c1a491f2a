//! Generated and replayed traffic, seen only through legs.

use std::collections::BTreeMap;
use std::sync::Arc;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use rand::RngExt;
use skyfed_core::{Fix, Point, Seed, Trace, Track, VehicleId};
use skyfed_world::traffic::{Leg, MobilitySettings, Roads, Traffic};

const BOTH: [Roads; 2] = [Roads::Grid, Roads::Highway];
const A: VehicleId = VehicleId(0);

fn settings(roads: Roads, speed_kmh: f64, density_per_m: f64) -> MobilitySettings {
    MobilitySettings { roads, speed_kmh, density_per_m, ..Default::default() }
}

fn generate(roads: Roads, speed_kmh: f64, density_per_m: f64, vehicles: usize) -> Traffic {
    Traffic::generate(&settings(roads, speed_kmh, density_per_m), vehicles, Seed::new(0)).unwrap()
}

fn present(traffic: &mut Traffic, time_s: f64) -> Vec<(VehicleId, Leg)> {
    let mut legs = Vec::new();
    traffic.present(time_s, |vehicle, leg| legs.push((vehicle, leg)));
    legs
}

/// Follows one vehicle from leg to leg, until `until_s` or until it is gone.
fn path(traffic: &mut Traffic, vehicle: VehicleId, mut time_s: f64, until_s: f64) -> Vec<Leg> {
    let mut legs = Vec::new();
    while let Some(leg) = traffic.leg(vehicle, time_s).filter(|_| time_s < until_s) {
        assert!(leg.start_s <= time_s && time_s < leg.end_s, "{time_s} {leg:?}");
        time_s = leg.end_s;
        legs.push(leg);
    }
    legs
}

fn mean_speed_kmh(traffic: &mut Traffic, time_s: f64) -> f64 {
    let legs = present(traffic, time_s);
    3.6 * legs.iter().map(|(_, leg)| leg.velocity.speed_mps()).sum::<f64>() / legs.len() as f64
}

fn road_m(traffic: &Traffic) -> f64 {
    let roads = traffic.roads();
    roads.iter().flat_map(|line| line.windows(2)).map(|ends| ends[0].distance_m(ends[1])).sum()
}

/// The straight line that a point lies on, and how far along it; `None` while turning.
fn lane_line(roads: Roads, point: Point) -> Option<((bool, i64), f64)> {
    let is_lane = |across_m: f64, block_m: f64| {
        let offset_m = (across_m - (across_m / block_m).round() * block_m).abs();
        offset_m == 1.75 || offset_m == 5.25
    };
    let near_street = |m: f64, block_m: f64| (m + 7.0).rem_euclid(block_m) < 14.0;
    if roads == Roads::Highway || is_lane(point.y_m, 250.0) && !near_street(point.x_m, 433.0) {
        Some(((true, (point.y_m * 4.0) as i64), point.x_m))
    } else if is_lane(point.x_m, 433.0) && !near_street(point.y_m, 250.0) {
        Some(((false, (point.x_m * 4.0) as i64), point.y_m))
    } else {
        assert!(near_street(point.x_m, 433.0) && near_street(point.y_m, 250.0), "{point:?}");
        None
    }
}

#[test]
fn forty_vehicles_get_the_3gpp_grid_and_the_map_grows_with_the_fleet() {
    let city = Traffic::generate(&MobilitySettings::default(), 40, Seed::new(0)).unwrap();
    assert_eq!(city.busiest_point(300.0), Point::new(1299.0 / 2.0, 750.0 / 2.0));
    assert_eq!(road_m(&city), 4.0 * (1299.0 + 750.0));
    assert_eq!((city.vehicle_count(), city.end_s()), (40, None));
    assert_relative_eq!(
        road_m(&generate(Roads::Grid, 50.0, 0.005, 4000)),
        8e5,
        max_relative = 0.02
    );
    assert_eq!(road_m(&generate(Roads::Highway, 50.0, 0.02, 40)), 2000.0);
}

#[test]
fn a_density_that_cannot_fit_is_refused_with_one_that_can() {
    for (roads, density_per_m, vehicles, most) in [
        (Roads::Grid, 0.5, 40, 0.368),
        (Roads::Highway, 0.6, 40, 0.571),
        (Roads::Highway, 0.3, 1, 0.1),
    ] {
        let settings = settings(roads, 50.0, density_per_m);
        let error = Traffic::generate(&settings, vehicles, Seed::new(0)).unwrap_err();
        assert_eq!(error.key, "mobility.density_per_m");
        assert_eq!(error.remedy, format!("lower it to {most} or less"));
        assert_eq!(generate(roads, 50.0, most, vehicles).vehicle_count(), vehicles);
    }
    let sparse = settings(Roads::Grid, 50.0, 0.0001);
    assert!(Traffic::generate(&sparse, 1_000_000, Seed::new(0)).is_err());
}

#[test]
fn half_go_straight_and_a_quarter_turn_each_way() {
    let mut traffic = generate(Roads::Grid, 50.0, 0.005, 200);
    let corner = *traffic.roads().concat().last().unwrap();
    let centre = Point::new(corner.x_m / 2.0, corner.y_m / 2.0);
    let mut counts = [0.0; 3];
    for vehicle in (0..200).map(VehicleId) {
        let junction = |leg: &Leg| {
            let near = Point::new(
                (leg.from.x_m / 433.0).round() * 433.0,
                (leg.from.y_m / 250.0).round() * 250.0,
            );
            (near.distance_m(leg.from) < 15.0).then_some(near)
        };
        let mut visited: Vec<Point> =
            path(&mut traffic, vehicle, 0.0, 4000.0).iter().filter_map(junction).collect();
        visited.dedup();
        for &[from, at, to] in visited.array_windows() {
            let cross =
                (at.x_m - from.x_m) * (to.y_m - at.y_m) - (at.y_m - from.y_m) * (to.x_m - at.x_m);
            assert_ne!(from, to, "no U-turns");
            if (at.x_m - centre.x_m).abs() < centre.x_m && (at.y_m - centre.y_m).abs() < centre.y_m
            {
                counts[if cross == 0.0 { 0 } else { 1 + usize::from(cross < 0.0) }] += 1.0;
            }
        }
    }
    // Over 20,000 turns, so 0.012 is more than three standard errors.
    let turns: f64 = counts.iter().sum();
    assert!(turns > 20_000.0, "{turns}");
    for (count, share) in counts.into_iter().zip([0.5, 0.25, 0.25]) {
        assert_abs_diff_eq!(count / turns, share, epsilon = 0.012);
    }
}

#[test]
fn vehicles_in_a_lane_keep_apart_and_in_order_and_never_lock_up() {
    for (roads, speed_kmh, density_per_m, vehicles) in [
        (Roads::Grid, 50.0, 0.02, 160),
        (Roads::Grid, 250.0, 0.1, 300),
        (Roads::Grid, 50.0, 0.368, 500),
        (Roads::Grid, 50.0, 0.368, 1500),
        (Roads::Grid, 5.0, 0.2, 400),
        (Roads::Highway, 250.0, 0.1, 200),
        (Roads::Highway, 70.0, 0.6, 300),
    ] {
        let case = format!("{roads:?} {speed_kmh} {density_per_m} {vehicles}");
        let mut traffic = generate(roads, speed_kmh, density_per_m, vehicles);
        let mut before = vec![None; vehicles];
        for tick in 0..2400 {
            let now: Vec<_> = present(&mut traffic, f64::from(tick) / 2.0)
                .iter()
                .map(|(_, leg)| lane_line(roads, leg.from))
                .collect();
            let mut lanes: BTreeMap<_, Vec<(f64, usize)>> = BTreeMap::new();
            for (car, (lane, along_m)) in
                now.iter().enumerate().filter_map(|(car, it)| Some((car, (*it)?)))
            {
                lanes.entry(lane).or_default().push((along_m, car));
            }
            for (lane, mut cars) in lanes {
                cars.sort_by(|a, b| a.0.total_cmp(&b.0));
                for &[(low_m, low), (high_m, high)] in cars.array_windows() {
                    assert!(high_m - low_m > 5.0, "{case}: overlap at tick {tick}");
                    let was = |car: usize, now_m: f64| {
                        before[car].filter(|&(was_on, was_m): &(_, f64)| {
                            was_on == lane && (was_m - now_m).abs() < 50.0
                        })
                    };
                    if let (Some(low), Some(high)) = (was(low, low_m), was(high, high_m)) {
                        assert!(low.1 < high.1, "{case}: passed through at tick {tick}");
                    }
                }
            }
            before = now;
        }
        for ((_, early), (_, late)) in
            present(&mut traffic, 600.0).iter().zip(present(&mut traffic, 1200.0))
        {
            assert!(late.odometer_m > early.odometer_m + 10.0, "{case}: stuck at {:?}", late.from);
        }
    }
}

#[test]
fn light_traffic_keeps_the_set_speed_from_the_start_and_drivers_differ() {
    for roads in BOTH {
        let mut traffic = generate(roads, 50.0, 0.005, 1000);
        let at_start = mean_speed_kmh(&mut traffic, -2.0);
        assert!((48.5..50.5).contains(&at_start), "{roads:?} {at_start}");
        let speeds: Vec<f64> = present(&mut traffic, 0.0)
            .iter()
            .map(|(_, leg)| 3.6 * leg.velocity.speed_mps())
            .collect();
        assert!(speeds.iter().any(|&kmh| kmh < 44.0) && speeds.iter().any(|&kmh| kmh > 56.0));
        traffic.forget_before(3600.0);
        assert_relative_eq!(mean_speed_kmh(&mut traffic, 3600.0), at_start, max_relative = 0.015);
    }
}

#[test]
fn a_crowded_highway_runs_a_little_below_the_speed_of_even_gaps() {
    // 20 m of lane each: (2 + 1.5 v) / √(1 − (v / 19.44)⁴) = 15 at v = 8.48 m/s. Speed is concave
    // in the gap, so the model's stop-and-go waves lower the mean.
    let share = mean_speed_kmh(&mut generate(Roads::Highway, 70.0, 0.3, 1500), 0.0) / (3.6 * 8.48);
    assert!((0.85..1.0).contains(&share), "{share}");
}

#[test]
fn crowded_traffic_has_settled_by_the_start() {
    for (roads, speed_kmh, density_per_m) in
        [(Roads::Grid, 50.0, 0.1), (Roads::Highway, 140.0, 0.06)]
    {
        let mut traffic = generate(roads, speed_kmh, density_per_m, 2000);
        let at_start = mean_speed_kmh(&mut traffic, 0.0);
        traffic.forget_before(1800.0);
        assert_relative_eq!(mean_speed_kmh(&mut traffic, 1800.0), at_start, max_relative = 0.06);
    }
}

#[test]
fn the_edge_of_the_grid_is_no_busier_than_the_rest() {
    let mut traffic = generate(Roads::Grid, 50.0, 0.005, 40);
    let on_edge = |at: Point| !((7.0..1292.0).contains(&at.x_m) && (7.0..743.0).contains(&at.y_m));
    let legs = (0..1000).flat_map(|minute| present(&mut traffic, 60.0 * f64::from(minute)));
    let share = legs.filter(|(_, leg)| on_edge(leg.from)).count() as f64 / 40_000.0;
    assert_abs_diff_eq!(share, 0.5, epsilon = 0.02);
}

#[test]
fn parked_vehicles_stay_at_home() {
    for roads in BOTH {
        let mut traffic = generate(roads, 0.0, 0.05, 40);
        for (vehicle, leg) in present(&mut traffic, 100.2) {
            assert_eq!((leg.position(100.2), leg.odometer_at(100.2)), (traffic.home(vehicle), 0.0));
        }
    }
}

#[test]
fn legs_join_up_except_where_the_highway_wraps() {
    for (roads, vehicles) in
        [(Roads::Grid, 1), (Roads::Grid, 40), (Roads::Highway, 1), (Roads::Highway, 40)]
    {
        let mut traffic = generate(roads, 120.0, 0.02, vehicles);
        let length_m = road_m(&traffic);
        for vehicle in (0..vehicles as u32).map(VehicleId) {
            assert_eq!(traffic.leg(vehicle, -2.01), None);
            let mut wraps = 0;
            for [leg, next] in path(&mut traffic, vehicle, -2.0, 300.0).array_windows() {
                assert_eq!(leg.end_s, next.start_s);
                assert!(leg.velocity.speed_mps() <= 1.15 * 120.0 / 3.6);
                assert_abs_diff_eq!(leg.odometer_at(leg.end_s), next.odometer_m, epsilon = 1e-6);
                let jump_m = leg.position(leg.end_s).distance_m(next.from);
                if jump_m > 1e-6 {
                    assert_abs_diff_eq!(jump_m, length_m, epsilon = 1e-6);
                    wraps += 1;
                }
                assert!(roads == Roads::Grid || (0.0..=length_m).contains(&next.from.x_m));
            }
            assert_eq!(wraps > 0, roads == Roads::Highway);
        }
    }
}

#[test]
fn paths_depend_on_the_seed_but_not_on_the_questions() {
    for roads in BOTH {
        let (mut tidy, mut erratic) =
            (generate(roads, 50.0, 0.02, 40), generate(roads, 50.0, 0.02, 40));
        tidy.leg(A, 200.0);
        let mut stream = Seed::new(1).stream();
        for _ in 0..200 {
            let vehicle = VehicleId(stream.random_range(0..40));
            let time_s = stream.random_range(-2.0..200.0);
            erratic.forget_before(stream.random_range(-10.0..250.0));
            assert_eq!(erratic.leg(vehicle, time_s).unwrap(), tidy.leg(vehicle, time_s).unwrap());
        }
        let other = Traffic::generate(&settings(roads, 50.0, 0.02), 40, Seed::new(1)).unwrap();
        assert_ne!(other.home(A), tidy.home(A));
    }
}

#[test]
fn restored_traffic_carries_on_alike_from_a_state_that_does_not_grow() {
    for roads in BOTH {
        let mut traffic = generate(roads, 50.0, 0.05, 200);
        let mut save_at = |time_s: f64| {
            traffic.forget_before(time_s - 2.0);
            traffic.leg(A, time_s);
            traffic.save()
        };
        let (early, late) = (save_at(100.0), save_at(2000.0));
        assert!(late.len() < early.len() * 21 / 20);
        let mut restored = generate(roads, 50.0, 0.05, 200);
        restored.restore(&late).unwrap();
        for time_s in [1998.0, 2000.0, 2345.6] {
            assert_eq!(present(&mut restored, time_s), present(&mut traffic, time_s));
        }
    }
}

#[test]
fn a_state_that_does_not_fit_is_refused() {
    let mut traffic = generate(Roads::Grid, 50.0, 0.005, 10);
    let mut saved = traffic.save();
    assert!(traffic.restore(&saved[..saved.len() / 2]).is_err());
    assert!(traffic.restore(&comings_and_goings().save()).is_err());
    assert!(comings_and_goings().restore(&saved).is_err());
    let newest = saved.windows(6).position(|key| key == b"newest").unwrap() + 6;
    saved[newest] += 1;
    assert!(traffic.restore(&saved).unwrap_err().to_string().contains("do not fit"));
}

/// Each vehicle is a list of spells, and each spell a list of `(time_s, x_m, y_m)`.
fn replay(start_s: f64, end_s: f64, vehicles: Vec<Vec<Vec<(f64, f64, f64)>>>) -> Traffic {
    let fix = |(time_s, x_m, y_m)| Fix { time_s, position: Point::new(x_m, y_m) };
    let track = |spells: Vec<Vec<_>>| Track {
        name: String::new(),
        spells: spells.into_iter().map(|spell| spell.into_iter().map(fix).collect()).collect(),
    };
    let tracks = vehicles.into_iter().map(track).collect();
    Traffic::replay(Arc::new(Trace { start_s, end_s, tracks }))
}

/// A exists at 0..2 s, B at 2..5 s, and C at 0..1 s and 4..5 s, all at 10 m/s.
fn comings_and_goings() -> Traffic {
    let spell = |from: i32, to: i32| {
        (from..=to).map(f64::from).map(|at_s| (100.0 + at_s, 10.0 * at_s, 0.0)).collect()
    };
    replay(100.0, 109.0, vec![vec![spell(0, 2)], vec![spell(2, 5)], vec![spell(0, 1), spell(4, 5)]])
}

#[test]
fn no_motion_is_invented_across_a_gap() {
    let mut traffic = comings_and_goings();
    for (time_s, expected) in [
        (-0.5, &[][..]),
        (0.0, &[0, 2]),
        (1.0, &[0]),
        (2.0, &[1]),
        (3.9, &[1]),
        (4.0, &[1, 2]),
        (5.0, &[]),
    ] {
        let ids: Vec<u32> = present(&mut traffic, time_s).iter().map(|(id, _)| id.0).collect();
        assert_eq!(ids, expected, "{time_s}");
    }
    assert_eq!(path(&mut traffic, A, 0.5, 9.0).last().unwrap().end_s, 2.0);
    assert_eq!(traffic.leg(VehicleId(2), 2.5), None);
    let back = traffic.leg(VehicleId(2), 4.5).unwrap();
    assert_eq!((back.position(4.5), back.odometer_at(4.5)), (Point::new(45.0, 0.0), 15.0));
    assert_eq!((traffic.end_s(), traffic.home(VehicleId(1))), (Some(9.0), Point::new(20.0, 0.0)));
    assert_eq!(
        [-1.0, 2.0, 5.0].map(|it| traffic.next_presence_s(it)),
        [Some(0.0), Some(2.0), None]
    );
}

#[test]
fn presence_agrees_with_asking_every_vehicle_on_a_clock_that_rounds() {
    let mut stream = Seed::new(2).stream();
    let time_s = |step: u32| 25_200.1 + 0.1 * f64::from(step);
    let mut vehicle = |_| {
        let mut step = 0;
        let spell = |_| {
            let first = step + stream.random_range(2..3000);
            step = first + stream.random_range(0..40);
            (first..=step).map(|step| (time_s(step), f64::from(step), 0.0)).collect()
        };
        (0..3).map(spell).collect()
    };
    let vehicles: Vec<Vec<Vec<_>>> = (0..50).map(&mut vehicle).collect();
    let mut traffic = replay(time_s(0), time_s(9200), vehicles.clone());
    for (id, spells) in (0..).map(VehicleId).zip(&vehicles) {
        for spell in spells {
            assert_eq!(path(&mut traffic, id, spell[0].0 - time_s(0), 1e3).len(), spell.len() - 1);
        }
    }
    let mut next_s = None;
    for now_s in (0..9200).rev().map(|step| time_s(step) - time_s(0)) {
        let asked: Vec<_> =
            (0..50).map(VehicleId).filter_map(|id| Some((id, traffic.leg(id, now_s)?))).collect();
        assert_eq!(present(&mut traffic, now_s), asked);
        next_s = asked.first().map(|_| now_s).or(next_s);
        assert_eq!(traffic.next_presence_s(now_s), next_s);
    }
}

#[test]
fn the_busiest_point_counts_time_and_ignores_outliers() {
    let parked = |x_m, y_m, seconds| vec![vec![(0.0, x_m, y_m), (seconds, x_m, y_m)]];
    let often_seen = vec![(0..1000).map(|step| (f64::from(step) / 100.0, 0.0, 0.0)).collect()];
    let vehicles = vec![
        often_seen,
        parked(-1e8, 1e8, 50.0),
        parked(-5090.0, 700.0, 40.0),
        parked(-4910.0, 700.0, 40.0),
    ];
    let traffic = replay(0.0, 50.0, vehicles);
    assert!(traffic.busiest_point(100.0).distance_m(Point::new(-5000.0, 700.0)) < 1.0);
    assert!(traffic.busiest_point(50.0).distance_m(Point::new(-1e8, 1e8)) < 1e-3);
}

/// Generated traffic, recorded every second.
fn recorded(density_per_m: f64, vehicles: usize, seconds: u32) -> (Traffic, Vec<Point>) {
    let mut traffic = generate(Roads::Grid, 50.0, density_per_m, vehicles);
    let mut tracks = vec![vec![Vec::new()]; vehicles];
    let mut points = Vec::new();
    for time_s in (0..=seconds).map(f64::from) {
        traffic.present(time_s, |id, leg| {
            tracks[id.index()][0].push((time_s, leg.from.x_m, leg.from.y_m));
            points.push(leg.from);
        });
    }
    (replay(0.0, seconds.into(), tracks), points)
}

#[test]
fn no_point_of_a_fine_lattice_is_clearly_busier() {
    let (traffic, points) = recorded(0.005, 40, 100);
    for radius_m in [60.0, 300.0] {
        let held = |at: Point| points.iter().filter(|it| it.distance_m(at) <= radius_m).count();
        let lattice = (0..131)
            .flat_map(|x| (0..76).map(move |y| Point::new(f64::from(10 * x), f64::from(10 * y))));
        let best = lattice.map(held).max().unwrap();
        assert!(held(traffic.busiest_point(radius_m)) * 100 >= best * 97, "{radius_m}");
    }
}

#[test]
fn a_trace_is_drawn_whole_with_few_points() {
    for (density_per_m, vehicles, most_points, within_m) in
        [(0.05, 400, 12_000, 15.0), (0.001, 1000, 20_000, 150.0)]
    {
        let (traffic, points) = recorded(density_per_m, vehicles, 300);
        let drawn = traffic.roads().concat();
        assert!(drawn.len() <= most_points, "{}", drawn.len());
        for point in points.iter().step_by(101) {
            assert!(drawn.iter().any(|it| it.distance_m(*point) < within_m), "{point:?}");
        }
    }
}
