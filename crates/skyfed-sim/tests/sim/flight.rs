//! Placements and batteries in whole runs.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use skyfed_core::placement::{Placement, Survey};
use skyfed_core::plugin::{Plugin, PluginError};
use skyfed_core::{Point, UavId};
use skyfed_io::run_folder::{RoundRow, StationRow};
use skyfed_sim::{Progress, Registry, Simulation};

use crate::engine::QUICK;
use crate::{simulation, simulation_with};

fn rounds(simulation: &mut Simulation) -> Vec<(RoundRow, Vec<StationRow>)> {
    let next = || match simulation.next_round().unwrap() {
        Progress::Round(row, _) => Some((row, simulation.station_rows().to_vec())),
        Progress::Stopped(_) => None,
    };
    std::iter::from_fn(next).collect()
}

#[test]
fn uavs_fly_their_path_evenly_spaced_at_cruising_power() {
    let words = format!(
        "{QUICK} uav.count=2 uav.path=[[600,300],[630,300],[630,340]] channel.downlink=ideal \
         backhaul.power_w=0 fleet.cycles_per_flop=3000 rounds=12"
    );
    // The triangle's sides are 30, 40 and 50 m.
    let place = |flown_m: f64| match flown_m % 120.0 {
        along_m @ ..30.0 => (600.0 + along_m, 300.0),
        along_m @ ..70.0 => (630.0, 270.0 + along_m),
        along_m => (630.0 - 0.6 * (along_m - 70.0), 340.0 - 0.8 * (along_m - 70.0)),
    };
    let rounds = rounds(&mut simulation(&format!("{words} uav.separation_m=0")));
    for (row, stations) in &rounds {
        for (station, ahead_m) in stations.iter().zip([0.0, 60.0]) {
            let (x_m, y_m) = place(ahead_m + 10.0 * (row.time_s - row.latency_s).max(0.0));
            assert_abs_diff_eq!(station.x_m, x_m, epsilon = 1e-6);
            assert_abs_diff_eq!(station.y_m, y_m, epsilon = 1e-6);
        }
    }
    let (last, spent_j) = (&rounds[11].0, rounds.iter().map(|(_, it)| it[0].energy_j).sum::<f64>());
    assert!(last.time_s > 24.0, "{last:?}");
    let expected_j = 126.03 * (last.time_s - last.latency_s) + 168.49 * last.latency_s;
    assert_relative_eq!(spent_j, expected_j, max_relative = 1e-4);
}

#[test]
fn following_uavs_find_traffic_that_hovering_ones_miss() {
    let words = format!(
        "{QUICK} uav.count=2 uav.positions_m=[[-300,0],[-300,700]] stop.time_s=100 rounds=1000"
    );
    let in_range = |placement| {
        let rounds = rounds(&mut simulation(&format!("{words} uav.placement={placement}")));
        rounds.last().unwrap().0.in_range
    };
    let [hovering, following] = ["hover", "follow"].map(in_range);
    assert!(following > 2 * hovering && following > 20, "{hovering} {following}");
}

#[test]
fn a_battery_lasts_its_capacity_over_the_power_drawn() {
    for solar_w in [0.0, 68.49] {
        let words =
            format!("{QUICK} channel.downlink=ideal uav.battery_wh=0.25 uav.solar_w={solar_w}");
        let mut simulation = simulation(&words);
        let (rounds, life_s) = (rounds(&mut simulation), 900.0 / (168.49 - solar_w));
        let mut replacements = 0;
        for (row, stations) in &rounds {
            replacements += row.replacements;
            let used = f64::from(replacements) + 1.0 - stations[0].battery.unwrap();
            assert_relative_eq!(used, row.time_s / life_s, max_relative = 1e-9);
        }
        let per_battery = life_s / (rounds[99].0.time_s / 100.0);
        assert_relative_eq!(
            simulation.rounds_per_battery(100).unwrap(),
            per_battery,
            max_relative = 1e-9
        );
        assert!(replacements > 2);
    }
    let mut sunlit = simulation(&format!("{QUICK} uav.solar_w=200 rounds=3"));
    assert_eq!((rounds(&mut sunlit).len(), sunlit.rounds_per_battery(3)), (3, None));
}

#[test]
fn a_replacement_takes_over_the_model_and_reputations() {
    let (mut lasting, mut relieved) =
        (simulation("city rounds=20"), simulation("city rounds=20 uav.battery_wh=0.2"));
    assert_eq!(crate::finish(&mut lasting).uploads, crate::finish(&mut relieved).uploads);
    assert_eq!(lasting.weights(), relieved.weights());
    assert!(relieved.rounds_per_battery(20).unwrap() < 10.0);
}

#[test]
fn a_post_stays_empty_until_the_replacement_arrives() {
    let words = format!("{QUICK} uav.battery_wh=0.5 uav.replacement_s=4");
    let alone = rounds(&mut simulation(&words));
    for [(row, _), (next, _)] in alone.array_windows() {
        let gap_s = next.time_s - next.latency_s - row.time_s;
        assert!(if row.replacements > 0 { (3.99..5.01).contains(&gap_s) } else { gap_s < 1e-9 });
    }
    assert!(alone.iter().any(|(row, _)| row.replacements > 0));

    let helped =
        rounds(&mut simulation(&format!("{words} roadside.count=1 roadside.radius_m=2000")));
    let vacant: Vec<_> = helped.iter().filter(|(_, stations)| !stations[0].on_duty).collect();
    assert!(
        !vacant.is_empty()
            && vacant.iter().all(|(_, it)| (it[0].in_range, it[1].in_range) == (0, 40))
    );
}

#[derive(Clone)]
struct Fixed(Vec<Vec<Point>>, Vec<Option<UavId>>);

impl Plugin for Fixed {}

impl Placement for Fixed {
    fn waypoints(&mut self, _: &Survey) -> Result<Vec<Vec<Point>>, PluginError> {
        Ok(self.0.clone())
    }

    fn associate(&mut self, _: &Survey) -> Result<Vec<Option<UavId>>, PluginError> {
        Ok(self.1.clone())
    }
}

#[test]
fn a_placement_sets_the_association_but_cannot_break_the_rules() {
    let start = |placement: Fixed, words: &str| {
        let mut registry = Registry::default();
        registry.placements.add("hover", move |_| Ok(Box::new(placement.clone())));
        simulation_with(&format!("{QUICK} uav.count=2 rounds=1 {words}"), &registry)
    };
    let all_to = |uav| vec![Some(UavId(uav)); 40];
    let played = rounds(&mut start(Fixed(vec![], all_to(1)), "uav.radius_m=5000").unwrap());
    assert_eq!([0, 1].map(|uav| played[0].1[uav].in_range), [0, 40]);

    let cases = [
        (Fixed(vec![vec![]; 3], all_to(0)), "3 routes for 2 UAVs"),
        (Fixed(vec![vec![Point::new(f64::NAN, 0.0)]], all_to(0)), "the waypoint"),
        (Fixed(vec![], vec![None]), "1 stations for 40 vehicles"),
        (Fixed(vec![], all_to(0)), "station 0, which does not cover it"),
        (Fixed(vec![], all_to(2)), "station 2, which does not cover it"),
    ];
    for (placement, cause) in cases {
        let error = start(placement, "").err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
