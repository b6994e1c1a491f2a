//! The selectors that learn, and those that follow a published rule.

use std::ops::Range;

use approx::assert_abs_diff_eq;
use rand::RngExt;
use skyfed_control::selector::{BestChannel, Fair, FedCs, Oort, RoundRobin, SelectionSettings};
use skyfed_core::plugin::{Plugin, Selector};
use skyfed_core::{Observation, Seed, TrainingReport, VehicleId};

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

fn picked(selector: &mut impl Selector, in_range: &Observation) -> Vec<u32> {
    let mut ids: Vec<u32> = selector.select(in_range).unwrap().iter().map(|id| id.0).collect();
    ids.sort_unstable();
    ids
}

/// Vehicles that compute for so long, and have next to nothing to send.
fn computing(times_s: &[f64]) -> Observation {
    observe(&times_s.iter().map(|time_s| job(time_s * 5e8, 1e-3, -90.0)).collect::<Vec<_>>())
}

fn only(ids: &[u32], mut in_range: Observation) -> Observation {
    in_range.vehicles.retain(|vehicle| ids.contains(&vehicle.id.0));
    in_range
}

#[test]
fn round_robin_wraps_and_passes_over_the_absent() {
    let mut selector = RoundRobin::new(2);
    for due in [[0, 1], [2, 3], [0, 4]] {
        assert_eq!(picked(&mut selector, &fleet(5)), due);
    }
    let mut restored = RoundRobin::new(2);
    restored.restore(&selector.save()).unwrap();
    assert_eq!(picked(&mut restored, &only(&[0, 2, 4], fleet(5))), [2, 4]);
    assert_eq!(picked(&mut restored, &only(&[1], fleet(5))), [1]);
    assert_eq!(picked(&mut restored, &fleet(5)), [2, 3]);
}

#[test]
fn best_channel_goes_by_the_measured_gain() {
    let mut in_range = observe(&[-100.0, -90.0, -80.0, -90.0].map(|db| job(1e9, 1e6, db)));
    in_range.vehicles[0].estimate.mean_gain = 1.0;
    assert_eq!(picked(&mut BestChannel::new(2), &in_range), [1, 2]);
    assert_eq!(picked(&mut BestChannel::new(9), &in_range), [0, 1, 2, 3]);
}

#[test]
fn fedcs_takes_as_many_as_the_band_lets_finish() {
    // Among k vehicles the SNR is k, so 8 Mbit take 8k / (6 log₂(1 + k)) seconds:
    // 1.33, 1.68, 2.00, 2.30 and 2.58.
    let mut in_range = computing(&[3.2, 1.0, 9.0, 2.9, 2.0]);
    in_range.vehicles.iter_mut().for_each(|vehicle| vehicle.task.bits = 8e6);
    (in_range.terms.bandwidth_hz, in_range.terms.noise_w_per_hz) = (6e6, 1e-10 / 6e6);
    let cases: [(usize, f64, &[u32]); 7] = [
        (8, 11.6, &[0, 1, 2, 3, 4]),
        (8, 5.5, &[0, 1, 3, 4]),
        (8, 5.49, &[1, 3, 4]),
        (8, 4.89, &[1, 4]),
        (8, 3.68, &[1]),
        (8, 0.1, &[1]),
        (2, 11.6, &[1, 4]),
    ];
    for (most, deadline_s, due) in cases {
        in_range.terms.deadline_s = deadline_s;
        assert_eq!(picked(&mut FedCs::new(most), &in_range), due, "{deadline_s}");
    }
    in_range.vehicles[1].download_s = 10.0;
    assert_eq!(picked(&mut FedCs::new(2), &in_range), [3, 4]);
}

/// An Oort that picked each of these vehicles last in the given round.
fn oort_after(count: usize, seed: u64, rounds: impl IntoIterator<Item = u32>) -> Oort {
    let mut oort = Oort::new(count, Seed::new(seed));
    for (round, id) in rounds.into_iter().zip(0..) {
        oort.select(&Observation { round, ..only(&[id], fleet(id as usize + 1)) }).unwrap();
    }
    oort
}

fn reporting(mut in_range: Observation, round: u32, reports: &[(u32, f64)]) -> Observation {
    for (vehicle, &(samples, rms_loss)) in in_range.vehicles.iter_mut().zip(reports) {
        vehicle.history.training = Some(TrainingReport { samples, rms_loss });
    }
    Observation { round, ..in_range }
}

#[test]
fn oort_scores_a_case_worked_by_hand() {
    // The utilities 20, 60 and 100 scale to 0, 0.5 and 1. The last two vehicles, one diverged and
    // one never heard, get the mean. The bonus is √(0.1 ln 10 / L), and 2 s is preferred.
    let reports = [(10, 2.0), (120, 0.5), (50, 2.0), (10, f64::NAN)];
    let in_range = reporting(computing(&[1.0, 2.0, 4.0, 2.0, 8.0]), 10, &reports);
    let mut oort = oort_after(2, 0, [1, 4, 9, 9, 1]);
    let due = [0.47985, 0.73993, 1.15995 / 4.0, 0.65995, 0.97985 / 16.0];
    assert_eq!(oort.scores(&in_range).len(), due.len());
    for ((_, score), due) in oort.scores(&in_range).into_iter().zip(due) {
        assert_abs_diff_eq!(score, due, epsilon = 1e-5);
    }
    let mut restored = Oort::new(2, Seed::new(0));
    restored.restore(&oort.save()).unwrap();
    assert_eq!(restored.scores(&in_range), oort.scores(&in_range));
    assert_eq!(picked(&mut oort, &in_range), [1, 3]);
}

#[test]
fn oort_caps_a_wild_loss() {
    let mut reports: Vec<_> = (1..=30).map(|samples| (samples, 1.0)).collect();
    reports[29].1 = 1e6;
    let scores = oort_after(2, 0, [1; 30]).scores(&reporting(fleet(30), 2, &reports));
    assert!(scores[29].1 == scores[28].1 && scores[28].1 > scores[27].1, "{scores:?}");
}

#[test]
fn oort_explores_less_and_less() {
    // ε = 0.9 × 0.98^round is 0.864, 0.601 and 0.328, and then stays at 0.2.
    for (round, due) in [(2, 9), (20, 7), (50, 4), (500, 2)] {
        let picks = picked(&mut oort_after(10, 0, [1; 10]), &reporting(fleet(30), round, &[]));
        assert_eq!((picks.len(), picks.iter().filter(|&&id| id >= 10).count()), (10, due));
    }
}

#[test]
fn oort_draws_near_equals_by_score_and_newcomers_by_speed() {
    // With the bonus of 0.679, the first three score 1.679, 1.629 and 0.679. The bar is 1.595.
    let reports = [(110, 1.0), (105, 1.0), (10, 1.0)];
    let in_range = reporting(computing(&[1.0, 1.0, 1.0, 1.0, 3.0]), 100, &reports);
    let mut rates = [0.0; 5];
    for seed in 0..4000 {
        for id in picked(&mut oort_after(2, seed, [1; 3]), &in_range) {
            rates[id as usize] += 1.0 / 4000.0;
        }
    }
    assert_abs_diff_eq!(rates[..], [0.508, 0.492, 0.0, 0.75, 0.25][..], epsilon = 0.025);
}

#[test]
fn oort_fills_its_places_when_links_are_dead() {
    for dead in 0..=4 {
        let mut in_range = reporting(fleet(4), 9, &[(10, 1.0)]);
        in_range.vehicles[..dead].iter_mut().for_each(|vehicle| vehicle.estimate.gain = 0.0);
        assert_eq!(picked(&mut oort_after(3, 0, [1, 2]), &in_range).len(), 3);
    }
}
