//! UAVs with logistic regression on black and white samples, sent updates that are written out here.

use approx::assert_abs_diff_eq;
use skyfed_core::plugin::{Aggregator, Plugin};
use skyfed_core::{Seed, UavId, VehicleId};
use skyfed_fl::aggregation::{FedAvg, Screen};
use skyfed_fl::attack::{AttackSettings, Lie, LyingUavs};
use skyfed_fl::partition::validation_samples;
use skyfed_fl::reputation::Form;
use skyfed_fl::{Equipment, Federation, ReputationSettings, Review};

use crate::learning::{data, linear, training, updates};

/// One step from zero down the true gradient. The yardstick is about as long.
const HONEST: [f32; 4] = [-0.25, 0.25, 0.0, 0.0];
const FIRST: UavId = UavId(0);

fn open(uavs: usize, parameters: usize) -> Federation {
    let validation = validation_samples(&data().train, 10, Seed::new(0));
    let equipment = Equipment { validation, training: training(1), seed: Seed::new(0) };
    let rules = (0..uavs).map(|_| Box::new(FedAvg) as Box<dyn Aggregator>).collect();
    Federation::new(equipment, &vec![0.0; parameters], rules)
}

fn screened(uavs: usize, form: Form) -> Federation {
    let settings = ReputationSettings { form, decay: 0.5, report_decay: 0.9, indirect: true };
    open(uavs, 4).with_reputations(settings, Screen::Reputation)
}

fn send(to: &mut Federation, uav: u32, round: u32, sent: &[(f64, &[f32])]) -> Review {
    to.aggregate(&linear(1), UavId(uav), round, updates(sent), &()).unwrap()
}

/// Whether each multiple of the honest update is accepted. They come from vehicles 0, 1 and so on.
fn accepted(to: &mut Federation, uav: u32, round: u32, multiples: &[f32]) -> Vec<bool> {
    let deltas: Vec<_> = multiples.iter().map(|by| HONEST.map(|value| by * value)).collect();
    let sent: Vec<_> = deltas.iter().map(|delta| (2.0, &delta[..])).collect();
    let mut verdicts = send(to, uav, round, &sent).verdicts;
    verdicts.sort_by_key(|verdict| verdict.vehicle);
    verdicts.iter().map(|verdict| verdict.accepted).collect()
}

fn reputation(of: &Federation, uav: u32, vehicle: u32) -> f64 {
    of.reputation(UavId(uav), VehicleId(vehicle)).unwrap()
}

#[test]
fn a_merge_weighs_each_uav_by_its_samples_as_one_fedavg_would() {
    let mut fleet = open(3, 2);
    send(&mut fleet, 0, 1, &[(1.0, &[1.0, 2.0]), (3.0, &[3.0, 6.0])]);
    send(&mut fleet, 2, 1, &[(4.0, &[0.5, -1.0])]);
    assert_eq!(fleet.parameters(FIRST), [2.5, 5.0]);
    assert_eq!(fleet.parameters(UavId(1)), [0.0, 0.0]);
    assert_eq!(*fleet.merged(), [1.5, 2.0]);
    fleet.merge(1, |_, _| {});
    assert!((0..3).all(|uav| fleet.parameters(UavId(uav)) == [1.5, 2.0]));
    // A UAV that has learnt nothing since then has no say in the next.
    send(&mut fleet, 1, 2, &[(1.0, &[1.0, 1.0])]);
    assert_eq!(*fleet.merged(), [2.5, 3.0]);
}

#[test]
fn with_no_weight_or_no_update_the_model_is_kept() {
    for mut uav in [open(1, 4), screened(1, Form::Mean)] {
        for sent in [&[(0.0, &HONEST[..]); 2][..], &[]] {
            let review = send(&mut uav, 0, 1, sent);
            assert!(review.skipped && review.verdicts.iter().all(|verdict| !verdict.accepted));
            assert_eq!(uav.parameters(FIRST), [0.0; 4]);
        }
    }
}

#[test]
fn a_non_finite_update_is_dropped_and_counted() {
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        let mut plain = open(1, 2);
        let review =
            send(&mut plain, 0, 1, &[(1.0, &[1.0, 2.0]), (1.0, &[3.0, 4.0]), (1.0, &[bad, 0.0])]);
        assert_eq!((review.non_finite, review.skipped), (1, false));
        assert_eq!(plain.parameters(FIRST), [2.0, 3.0]);

        let mut uav = screened(1, Form::Mean);
        send(&mut uav, 0, 1, &[(2.0, &HONEST), (2.0, &[bad; 4]), (2.0, &[f32::MAX; 4])]);
        // The prior is four scores of a half, and a sure zero weighs one and a half.
        for (vehicle, expected) in [(0, 3.0 / 5.0), (1, 2.0 / 5.5), (2, 2.0 / 5.5)] {
            assert_abs_diff_eq!(reputation(&uav, 0, vehicle), expected, epsilon = 3e-3);
        }
        assert_eq!(uav.parameters(FIRST), HONEST);
    }
}

#[test]
fn updates_of_nothing_do_not_clear_a_bad_name() {
    let mut uav = screened(1, Form::Mean);
    assert_eq!(accepted(&mut uav, 0, 1, &[0.1, -1.0]), [true, false]);
    for round in 2..20 {
        assert_eq!(accepted(&mut uav, 0, round, &[0.1, 0.0]), [true, false]);
    }
    assert_eq!(accepted(&mut uav, 0, 20, &[0.1, 0.1]), [true, true]);
}

#[test]
fn a_good_name_does_not_carry_a_plain_attack() {
    let mut uav = screened(1, Form::Mean);
    let mut sent = [0.1; 8];
    (1..20).for_each(|round| assert_eq!(accepted(&mut uav, 0, round, &sent), [true; 8]));
    sent[0] = -0.15;
    assert_eq!(accepted(&mut uav, 0, 20, &sent)[..2], [false, true]);
    assert!(reputation(&uav, 0, 0) > 0.4);
}

#[test]
fn a_long_update_is_clipped_and_a_scaled_one_fails() {
    let moved_by = |multiples: &[f32]| {
        let mut uav = screened(1, Form::Mean);
        let verdicts = accepted(&mut uav, 0, 1, multiples);
        (verdicts, uav.parameters(FIRST)[0] / HONEST[0])
    };
    let (long, longer) = (moved_by(&[3.0]), moved_by(&[4.0]));
    assert!(long.0 == [true] && long.1 > 1.0 && long.1 < 3.0, "{long:?}");
    assert_abs_diff_eq!(long.1, longer.1, epsilon = 1e-6);
    assert_eq!(moved_by(&[10.0]), (vec![false], 0.0));
    assert_eq!(moved_by(&[1.0, 1.0, 1.0, 3.0]), (vec![true, true, true, false], 1.0));
}

#[test]
fn weight_shifts_away_from_an_update_that_skews_the_classes() {
    let skewed = [-0.25, 0.25, 0.2, -0.2];
    let mut uav = screened(1, Form::Mean);
    send(&mut uav, 0, 1, &[(2.0, &HONEST), (2.0, &skewed)]);
    // With the skewed share q, the loss is the mean of ln(1 + exp(-0.5 ∓ 0.4 q)). The tilt balances
    // five times its slope against ln(q / (1 - q)), which gives q = 0.478.
    assert_abs_diff_eq!(uav.parameters(FIRST)[2] / 0.2, 0.478, epsilon = 0.003);
}

/// Two UAVs agree on vehicle 0. The second alone has met vehicle 1, which attacked.
fn after_one_merge(form: Form, lie: Option<Lie>) -> Federation {
    let mut fleet = screened(2, form);
    accepted(&mut fleet, 0, 1, &[0.2]);
    accepted(&mut fleet, 1, 1, &[0.2, -1.0]);
    assert_eq!(fleet.reputation(FIRST, VehicleId(1)), None);
    let plan = AttackSettings {
        lying_uavs: lie.iter().len(),
        lie: lie.unwrap_or(Lie::Praise),
        ..Default::default()
    };
    // Whichever seed makes the second UAV the liar.
    let makes_second_lie = |liars: &LyingUavs| {
        let mut told = Default::default();
        liars.falsify(1, UavId(1), &mut told, [VehicleId(1)].into_iter());
        lie.is_none() || !told.is_empty()
    };
    let liars = (0..)
        .map(|seed| LyingUavs::new(&plan, 2, Seed::new(seed)).unwrap())
        .find(makes_second_lie)
        .unwrap();
    fleet.merge(3, |uav, told| liars.falsify(3, uav, told, [VehicleId(1)].into_iter()));
    fleet
}

#[test]
fn a_warning_reaches_a_uav_that_has_not_met_the_vehicle() {
    // It is two rounds old, from a UAV of similarity 1, and weighs 1 against 0.05 of silence.
    let expected = 0.5 + 0.81 * (2.0 / 5.5 - 0.5) / 1.05;
    let fleet = after_one_merge(Form::Mean, None);
    assert_abs_diff_eq!(reputation(&fleet, 0, 1), expected, epsilon = 1e-3);
}

#[test]
fn a_liar_can_raise_nobody_and_is_not_believed_once_it_contradicts_a_uav() {
    assert_eq!(reputation(&after_one_merge(Form::Mean, Some(Lie::Praise)), 0, 1), 0.5);
    // It puts vehicle 0 at -0.5 from neutral, where the first UAV has +0.1: a negative cosine.
    let slandered = reputation(&after_one_merge(Form::Mean, Some(Lie::Invert)), 0, 0);
    assert_abs_diff_eq!(slandered, 0.6, epsilon = 1e-3);
}

#[test]
fn the_printed_form_follows_equations_17_to_19() {
    let mut fleet = screened(2, Form::Printed);
    accepted(&mut fleet, 1, 1, &[0.1, 0.1]);
    accepted(&mut fleet, 0, 2, &[0.1]);
    accepted(&mut fleet, 1, 3, &[0.1]);
    // Scores of 1, halved for each round since.
    assert_abs_diff_eq!(reputation(&fleet, 1, 0), 1.0 + 0.25, epsilon = 1e-2);
    fleet.merge(3, |_, _| {});
    // The other UAV's direct reputation, times η to the power of the round, is added to its own.
    assert_abs_diff_eq!(reputation(&fleet, 0, 0), 0.5 + 0.729 * 1.25, epsilon = 1e-2);
    assert_abs_diff_eq!(reputation(&fleet, 0, 1), 0.729 * 0.25, epsilon = 1e-2);
}

#[test]
fn a_restored_fleet_goes_on_as_the_first_does() {
    let (mut first, mut second) = (after_one_merge(Form::Mean, None), screened(2, Form::Mean));
    second.restore(&first.save()).unwrap();
    assert_eq!(accepted(&mut first, 0, 4, &[0.5, 0.1]), accepted(&mut second, 0, 4, &[0.5, 0.1]));
    assert_eq!(first.save(), second.save());
}
