use std::collections::BTreeMap;

use approx::assert_abs_diff_eq;
use rand::RngExt;
use serde::Deserialize;
use skyfed_core::plugin::{Aggregated, Aggregator, Update};
use skyfed_core::{Dataset, Samples, Seed, SettingError, Shape, UavId, VehicleId};
use skyfed_fl::aggregation::*;
use skyfed_fl::model::{NativeModel, TrainingSettings};
use skyfed_fl::{Equipment, Federation, Review};
use skyfed_nn::Layer;

type Rule = Box<dyn Aggregator>;

const NAMES: [&str; 8] = [
    "fedavg",
    "krum",
    "multi-krum",
    "median",
    "trimmed-mean",
    "geometric-median",
    "centred-clipping",
    "fltrust",
];

/// Two close pairs and an outlier. By default f is 1.
const LINE: [[f32; 1]; 5] = [[0.0], [1.0], [3.0], [7.0], [100.0]];

fn training() -> TrainingSettings {
    TrainingSettings { epochs: 1, batch: 2, lr: 0.5, ..Default::default() }
}

fn rule_with(name: &str, settings: &AggregationSettings) -> Rule {
    settings.with_mixing(match name {
        "fedavg" => Box::new(FedAvg),
        "krum" => Box::new(Krum::new(settings)),
        "multi-krum" => Box::new(MultiKrum::new(settings)),
        "median" => Box::new(Median),
        "trimmed-mean" => Box::new(TrimmedMean::new(settings)),
        "geometric-median" => Box::new(GeometricMedian::new(settings)),
        "centred-clipping" => Box::new(CentredClipping::new(settings)),
        "fltrust" => Box::new(FlTrust::new(&training(), Seed::new(0))),
        _ => panic!("{name} is no rule"),
    })
}

fn rule(name: &str) -> Rule {
    rule_with(name, &AggregationSettings::default())
}

fn mixed(name: &str) -> Rule {
    let mixing = Mixing::NearestNeighbours;
    rule_with(name, &AggregationSettings { mixing, ..Default::default() })
}

fn every_rule() -> impl Iterator<Item = (&'static str, fn(&str) -> Rule)> {
    NAMES.into_iter().flat_map(|name| [rule, mixed].map(|make: fn(&str) -> Rule| (name, make)))
}

fn sent(deltas: &[impl AsRef<[f32]>]) -> Vec<Update> {
    let deltas = deltas.iter().map(|delta| delta.as_ref().to_vec()).zip(0..);
    deltas.map(|(delta, id)| Update { vehicle: VehicleId(id), weight: 1.0, delta }).collect()
}

fn random(count: usize, len: usize) -> Vec<Update> {
    let mut stream = Seed::new(count as u64).stream();
    let mut delta = |_| (0..len).map(|_| stream.random_range(-1.0..2.0)).collect::<Vec<f32>>();
    sent(&(0..count).map(&mut delta).collect::<Vec<_>>())
}

/// The change to a model of zeros, when the UAV's own update is `reference`.
fn step_with(rule: &mut Rule, updates: &[Update], reference: &[f32]) -> Option<Vec<f32>> {
    let mut model = vec![0.0; reference.len()];
    rule.prepare(1, updates, &|_, _| Ok(reference.to_vec())).unwrap();
    let applied = rule.aggregate(&mut model, updates).unwrap() == Aggregated::Applied;
    assert!(applied || model.iter().all(|&value| value == 0.0));
    applied.then_some(model)
}

fn step(rule: &mut Rule, updates: &[Update]) -> Vec<f32> {
    step_with(rule, updates, &vec![1.0; updates[0].delta.len()]).unwrap()
}

#[track_caller]
fn assert_near(got: &[f32], expected: &[f32]) {
    assert_abs_diff_eq!(got, expected, epsilon = 2e-6);
}

#[test]
fn krum_scores_by_the_nearest_n_minus_f_minus_2() {
    // The scores are 10, 5, 13, 52 and 18058. With a third neighbour, [3] would win.
    let (mut krum, mut multi, mut updates) = (rule("krum"), rule("multi-krum"), sent(&LINE));
    updates[3].weight = 5.0;
    assert_eq!(step(&mut krum, &updates), [1.0]);
    assert_eq!(krum.left_out(), [0, 2, 3, 4].map(VehicleId));
    assert_eq!(step(&mut multi, &updates), [(1.0 + 3.0 + 5.0 * 7.0) / 8.0]);
    assert_eq!(multi.left_out(), [VehicleId(4)]);
}

#[test]
fn krum_needs_2f_plus_3_of_what_arrived() {
    for name in ["krum", "multi-krum"] {
        let works = |count| step_with(&mut rule(name), &sent(&LINE[..count]), &[1.0]).is_some();
        // f is 0 up to three updates, and then 1.
        assert_eq!([1, 2, 3, 4, 5].map(works), [false, false, true, false, true]);
    }
}

#[test]
fn the_median_and_the_trimmed_mean_ignore_weights() {
    let mut updates = sent(&[[0.0, 9.0], [1.0, -50.0], [3.0, 2.0], [7.0, 4.0], [100.0, 6.0]]);
    updates[4].weight = 1000.0;
    assert_eq!(step(&mut rule("median"), &updates), [3.0, 4.0]);
    assert_eq!(step(&mut rule("median"), &updates[..4]), [2.0, 3.0]);
    assert_near(&step(&mut rule("trimmed-mean"), &updates), &[11.0 / 3.0, 4.0]);
}

#[test]
fn ranks_agree_with_a_plain_sort_for_any_number_of_updates() {
    for count in 1..=130 {
        let updates = random(count, if count == 9 { 9000 } else { 150 });
        for (name, cut) in [("median", (count - 1) / 2), ("trimmed-mean", 3 * count / 10)] {
            for (index, got) in step(&mut rule(name), &updates).into_iter().enumerate() {
                let mut values: Vec<f64> = updates.iter().map(|u| u.delta[index].into()).collect();
                values.sort_by(f64::total_cmp);
                let kept = &values[cut..count - cut];
                assert_near(&[got], &[(kept.iter().sum::<f64>() / kept.len() as f64) as f32]);
            }
        }
    }
}

#[test]
fn the_geometric_median_takes_weiszfeld_steps_to_the_fermat_point() {
    let after = |weiszfeld_steps, updates: &[Update]| {
        let settings = AggregationSettings { weiszfeld_steps, ..Default::default() };
        step(&mut rule_with("geometric-median", &settings), updates)
    };
    // From (0, 0) the distances are 2, 4 and 5, and so the weights 0.5, 0.25 and 0.2.
    let triangle = sent(&[[-2.0, 0.0], [0.0, 4.0], [3.0, -4.0]]);
    assert_near(&after(1, &triangle), &[-0.4 / 0.95, 0.2 / 0.95]);

    let mut corner = sent(&[[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]]);
    assert_near(&after(200, &corner), &[(3.0 - 3f32.sqrt()) / 6.0; 2]);
    // An update with most of the weight is the median.
    corner[1].weight = 5.0;
    assert_near(&after(200, &corner), &[1.0, 0.0]);
}

#[test]
fn centred_clipping_starts_from_its_last_result_even_when_restored() {
    for mixing in [Mixing::None, Mixing::NearestNeighbours] {
        let settings =
            AggregationSettings { clipping_radius: Some(5.0), mixing, ..Default::default() };
        let [mut first, mut second] = [(); 2].map(|()| rule_with("centred-clipping", &settings));
        // The mean of (3, 4) and (0, -5); or, mixed, (1.5, -3), which is within the radius.
        let centre = step(&mut first, &sent(&[[3.0, 4.0], [0.0, -10.0]]));
        assert_near(&centre, &[1.5, if mixing == Mixing::None { -0.5 } else { -3.0 }]);
        second.restore(&first.save()).unwrap();
        for rule in [&mut first, &mut second] {
            assert_near(&step(rule, &sent(&[[1.5, 9.5]])), &[1.5, centre[1] + 5.0]);
        }
    }
}

#[test]
fn without_a_radius_clipping_takes_the_median_distance() {
    let updates = sent(&[[3.0, 4.0], [0.0, -10.0], [1.0, 0.0]]);
    assert_near(&step(&mut rule("centred-clipping"), &updates), &[4.0 / 3.0, -1.0 / 3.0]);
}

#[test]
fn distances_take_in_every_coordinate_of_a_long_update() {
    let updates = random(1, 50_001);
    let settings = AggregationSettings { clipping_radius: Some(1.0), ..Default::default() };
    let clipped = step(&mut rule_with("centred-clipping", &settings), &updates);
    assert_abs_diff_eq!(skyfed_nn::vector::norm(&clipped), 1.0, epsilon = 1e-6);
}

#[test]
fn fltrust_rescales_and_weighs_by_the_cosine() {
    // The trusts are 0.6, 1, 0 and 0, and the first two become (1.2, 1.6) and (2, 0).
    let updates = sent(&[[3.0, 4.0], [10.0, 0.0], [-1.0, 0.0], [0.0, 0.0], [1e-44, 0.0]]);
    let mut fltrust = rule("fltrust");
    assert_near(&step_with(&mut fltrust, &updates, &[2.0, 0.0]).unwrap(), &[1.7, 0.6]);
    assert_eq!(fltrust.left_out(), [2, 3, 4].map(VehicleId));
    for useless in [[0.0, -1.0], [0.0, 0.0], [f32::NAN, 0.0], [f32::INFINITY, 0.0]] {
        assert_eq!(step_with(&mut fltrust, &updates, &useless), None);
    }
    let unprepared = fltrust.aggregate(&mut [0.0; 2], &updates).unwrap_err();
    assert_eq!(unprepared.downcast_ref::<SettingError>(), Some(&FlTrust::refusal()));
}

#[test]
fn mixing_averages_the_nearest_n_minus_f() {
    // The first four become 11/4, and the outlier 111/4.
    assert_near(&step(&mut mixed("fedavg"), &sent(&LINE)), &[7.75]);
    let mut krum = mixed("krum");
    assert_eq!(step(&mut krum, &sent(&LINE)), [2.75]);
    assert_eq!(krum.left_out(), [VehicleId(4)]);
}

#[test]
fn the_rules_that_flower_has_agree_with_it() {
    #[derive(Deserialize)]
    struct Case {
        share: f64,
        weights: Vec<f64>,
        deltas: Vec<Vec<f32>>,
        out: BTreeMap<String, Vec<f32>>,
    }
    let cases: [Case; 3] = serde_json::from_str(include_str!("flower_fixture.json")).unwrap();
    for Case { share, weights, deltas, out } in cases {
        let settings = AggregationSettings { assumed_attacker_share: share, ..Default::default() };
        let mut updates = sent(&deltas);
        updates.iter_mut().zip(weights).for_each(|(update, weight)| update.weight = weight);
        for name in &NAMES[..5] {
            assert_near(&step(&mut rule_with(name, &settings), &updates), &out[*name]);
        }
    }
}

#[test]
fn fedavg_has_the_bits_of_adding_one_update_after_another() {
    for count in 1..=12 {
        let (updates, share) = (random(count, 9001), (1.0 / count as f64) as f32);
        let sum = |index| updates.iter().fold(0.0, |sum, update| sum + share * update.delta[index]);
        assert!(step(&mut rule("fedavg"), &updates).into_iter().eq((0..9001usize).map(sum)));
    }
}

#[test]
fn threads_change_no_bit() {
    let updates = random(8, 140_001);
    for (name, make) in every_rule() {
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| step(&mut make(name), &updates))
        };
        assert!(on(1) == on(5), "{name}");
    }
}

#[test]
fn the_greatest_finite_values_do_not_move_a_robust_rule_far() {
    let mut updates = random(10, 200);
    updates[0].delta.fill(f32::MAX);
    updates[1].delta.fill(f32::MIN);
    updates[2].delta.fill(f32::MAX);
    for (name, make) in every_rule().filter(|&(name, _)| name != "fedavg") {
        let change = step(&mut make(name), &updates);
        assert!(change.iter().all(|value| value.abs() < 3.0), "{name}: {change:?}");
    }
}

/// One round of logistic regression from zeros, at a UAV with a black sample and a white one.
fn served(aggregator: Rule, updates: Vec<Update>) -> (Vec<f32>, Review) {
    let validation = Samples { shape: Shape::flat(1), pixels: vec![0, 1], labels: vec![0, 1] };
    let data =
        Dataset { classes: 2, white: 1, train: validation.clone(), test: validation.clone() };
    let model = NativeModel::new(&[Layer::Dense { outputs: 2 }], &data, &training()).unwrap();
    let equipment = Equipment { validation, training: training(), seed: Seed::new(0) };
    let mut alone = Federation::new(equipment, &[0.0; 4], vec![aggregator]);
    let review = alone.aggregate(&model, UavId(0), 1, updates, &()).unwrap();
    (alone.merged().into_owned(), review)
}

#[test]
fn fltrust_takes_its_reference_from_the_uavs_samples() {
    // One step on those samples moves the weights by ∓lr/2.
    let updates = sent(&[[-8.0, 8.0, 0.0, 0.0], [8.0, -8.0, 0.0, 0.0]]);
    let (parameters, review) = served(rule("fltrust"), updates);
    assert_near(&parameters, &[-0.25, 0.25, 0.0, 0.0]);
    assert_eq!(review.verdicts.iter().map(|v| v.accepted).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn every_rule_drops_a_non_finite_update_and_skips_an_empty_round() {
    let good = [[-1.0, 2.0, 0.0, 0.0], [-3.0, 4.0, 0.0, 1.0], [-2.0, 9.0, 1.0, 0.0]];
    for (name, make) in every_rule() {
        let (expected, review) = served(make(name), sent(&good));
        assert!(!review.skipped && expected[1] > 0.0, "{name}");
        for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
            let updates = sent(&[good[0], good[1], good[2], [bad, 0.0, 0.0, 0.0]]);
            let (parameters, review) = served(make(name), updates);
            assert_eq!((&parameters, review.non_finite), (&expected, 1), "{name}");
        }
        let (parameters, review) = served(make(name), Vec::new());
        assert!(review.skipped && parameters == [0.0; 4], "{name}");
    }
}
