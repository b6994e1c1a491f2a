//! The selectors that learn.

use std::ops::Range;

use rand::RngExt;
use skyfed_control::selector::{Fair, SelectionSettings};
use skyfed_core::plugin::{Plugin, Selector};
use skyfed_core::{Observation, Seed, VehicleId};

use crate::allocation::job;
use crate::plugins::observe;

type Make = fn(&SelectionSettings, Seed) -> Fair;

const SELECTORS: [(&str, Make); 4] = [
    ("epsilon-greedy", Fair::epsilon_greedy),
    ("dqn", Fair::dqn),
    ("dueling", Fair::dueling),
    ("actor-critic", Fair::actor_critic),
];

fn settings(count: usize, most_wait_rounds: Option<usize>) -> SelectionSettings {
    SelectionSettings { count, most_wait_rounds, ..SelectionSettings::default() }
}

/// Vehicles that look alike.
fn fleet(size: usize) -> Observation {
    observe(&vec![job(1e9, 1e6, -90.0); size])
}

fn is_good(id: VehicleId) -> bool {
    id.0 % 4 == 3
}

/// A good vehicle's updates are worth 0.7 and the others' 0.3, give or take 0.3.
fn worth(picks: &[VehicleId], round: u32) -> Vec<(VehicleId, f64)> {
    let noise = |id| Seed::new(7).of(round).of(id).stream().random_range(0.0..0.6);
    picks.iter().map(|&id| (id, 0.4 * f64::from(is_good(id)) + noise(id))).collect()
}

fn play(
    selector: &mut Fair,
    rounds: Range<u32>,
    in_range: impl Fn(u32) -> Observation,
) -> Vec<Vec<VehicleId>> {
    let one = |round| {
        let picks = selector.select(&Observation { round, ..in_range(round) }).unwrap();
        selector.learn(&worth(&picks, round)).unwrap();
        picks
    };
    rounds.map(one).collect()
}

fn good_share(rounds: &[Vec<VehicleId>]) -> f64 {
    let picks = rounds.concat();
    picks.iter().filter(|&&id| is_good(id)).count() as f64 / picks.len() as f64
}

/// The most rounds running for which a vehicle in range was passed over.
fn longest_wait(rounds: &[Vec<VehicleId>], in_range: impl Fn(u32) -> Observation) -> usize {
    let (mut waits, mut longest) = (std::collections::BTreeMap::new(), 0);
    for (picks, round) in rounds.iter().zip(1..) {
        let ids = in_range(round).vehicles.into_iter().map(|vehicle| vehicle.id);
        let passed = ids.filter(|id| !picks.contains(id));
        waits = passed.map(|id| (id, waits.get(&id).unwrap_or(&0) + 1)).collect();
        longest = waits.values().copied().fold(longest, usize::max);
    }
    longest
}

#[test]
fn each_learns_to_prefer_the_vehicles_that_are_worth_more() {
    for (name, make) in SELECTORS {
        for (seed, count) in [(0, 4), (1, 4), (2, 1)] {
            let mut selector = make(&settings(count, None), Seed::new(seed));
            let share = good_share(&play(&mut selector, 1..401, |_| fleet(20))[220..]);
            // Chance gives 0.25. Fairness keeps a quarter of the places for the others.
            assert!(share > 0.65, "{name}, seed {seed}: {share}");
        }
    }
}

#[test]
fn a_network_judges_a_newcomer_by_its_link() {
    let newcomers = |round: u32| {
        let mut in_range = fleet(20);
        for vehicle in &mut in_range.vehicles {
            vehicle.id.0 += 20 * round;
            vehicle.estimate.mean_gain *= if is_good(vehicle.id) { 1.0 } else { 0.01 };
        }
        in_range
    };
    for (name, make) in &SELECTORS[1..] {
        let rounds = play(&mut make(&settings(4, None), Seed::new(0)), 1..301, newcomers);
        let share = good_share(&rounds[250..]);
        assert!(share > 0.9, "{name}: {share}");
    }
}

#[test]
fn epsilon_falls_linearly_and_then_stays() {
    let settings = SelectionSettings { exploration_rounds: 4000, ..settings(1, Some(1_000_000)) };
    let rounds = play(&mut Fair::epsilon_greedy(&settings, Seed::new(0)), 1..6001, |_| fleet(4));
    for (rounds, epsilon) in rounds.chunks(2000).zip([0.6, 0.2, 0.002]) {
        let share = good_share(rounds);
        assert!((share - (1.0 - 0.75 * epsilon)).abs() < 0.03, "{share} at {epsilon}");
    }
}

#[test]
fn nobody_waits_past_the_bound_or_past_the_least_that_can_be_met() {
    let cases = [(20, 4, None, 15), (21, 4, Some(6), 6), (21, 4, Some(9), 9), (21, 4, Some(2), 6)];
    for (name, make) in SELECTORS {
        for (size, count, bound, within) in cases.into_iter().chain([(3, 8, None, 1)]) {
            let mut selector = make(&settings(count, bound), Seed::new(0));
            let mut rounds = play(&mut selector, 1..151, |_| fleet(size));
            assert_eq!(longest_wait(&rounds, |_| fleet(size)) + 1, within, "{name}, {bound:?}");
            for picks in &mut rounds {
                picks.sort();
                picks.dedup();
                assert_eq!(picks.len(), count.min(size));
            }
        }
    }
}

#[test]
fn the_bound_holds_as_vehicles_come_and_go() {
    let passing = |round: u32| {
        let mut in_range = fleet(24);
        let stays =
            |id: VehicleId| Seed::new(0).of(id).of((round + id.0) / 9).stream().random_bool(0.8);
        in_range.vehicles.retain(|vehicle| stays(vehicle.id));
        in_range
    };
    for (name, make) in SELECTORS {
        let rounds = play(&mut make(&settings(3, Some(8)), Seed::new(0)), 1..201, passing);
        assert_eq!(longest_wait(&rounds, passing), 7, "{name}");
    }
}

#[test]
fn a_selector_restored_in_the_middle_of_a_round_carries_on_alike() {
    for (name, make) in SELECTORS {
        let [mut first, mut second] = [(); 2].map(|()| make(&settings(4, None), Seed::new(0)));
        play(&mut first, 1..40, |_| fleet(20));
        let picks = first.select(&Observation { round: 40, ..fleet(20) }).unwrap();
        let saved = first.save();
        assert!(second.restore(&saved[..saved.len() / 2]).is_err());
        second.restore(&saved).unwrap();
        let [first, second] = [first, second].map(|mut selector| {
            selector.learn(&worth(&picks, 40)).unwrap();
            (play(&mut selector, 41..80, |_| fleet(20)), selector.save())
        });
        assert!(first == second, "{name}");
    }
}

#[test]
fn a_dead_link_is_judged_and_a_worth_out_of_range_is_refused() {
    let cut_off = |_| {
        let mut in_range = fleet(20);
        in_range.terms.deadline_s = f64::INFINITY;
        in_range.vehicles[0].estimate.mean_gain = 0.0;
        in_range.vehicles[0].download_s = f64::INFINITY;
        in_range
    };
    for (name, make) in SELECTORS {
        let mut selector = make(&settings(4, None), Seed::new(0));
        let share = good_share(&play(&mut selector, 1..301, cut_off)[210..]);
        assert!(share > 0.6, "{name}: {share}");
        for bad in [f64::NAN, -0.1, 1.5] {
            let error = selector.learn(&[(VehicleId(2), bad)]).unwrap_err().to_string();
            assert_eq!(error, format!("vehicle 2's update is worth {bad}; give 0 to 1"));
        }
    }
}
