use std::sync::Arc;

use approx::assert_abs_diff_eq;
use skyfed_core::plugin::{Attack, Plugin, Update};
use skyfed_core::{Dataset, Samples, Seed, Shape, VehicleId};
use skyfed_fl::aggregation::{FedAvg, Screen};
use skyfed_fl::attack::{LabelFlip, SignFlip};
use skyfed_fl::model::{Model, NativeModel, TrainingSettings};
use skyfed_fl::partition::validation_samples;
use skyfed_fl::{Clients, Reputation, Server};
use skyfed_nn::Layer;

/// Two classes: black pixels are 0, and white ones are 1.
fn data() -> Arc<Dataset> {
    let labels: Vec<u16> = (0..40).map(|row| row % 2).collect();
    let pixels = labels.iter().map(|&label| label as u8).collect();
    let train = Samples { shape: Shape::flat(1), pixels, labels };
    Arc::new(Dataset { classes: 2, white: 1, test: train.clone(), train })
}

fn training(epochs: usize) -> TrainingSettings {
    TrainingSettings { epochs, batch: 2, lr: 0.5, ..Default::default() }
}

/// Logistic regression: two weights, then two biases.
fn linear(epochs: usize) -> NativeModel {
    NativeModel::new(&[Layer::Dense { outputs: 2 }], &data(), &training(epochs)).unwrap()
}

fn server(screen: Screen, parameters: usize) -> Server {
    let book = Reputation::new(&training(1), Seed::new(0));
    Server {
        parameters: vec![0.0; parameters],
        validation: validation_samples(&data().train, 10, Seed::new(0)),
        aggregator: Box::new(FedAvg),
        reputation: (screen == Screen::Reputation).then_some(book),
        screen,
    }
}

fn updates(sent: &[(f64, &[f32])]) -> Vec<Update> {
    let update = |(&(weight, delta), id): (&(f64, &[f32]), u32)| Update {
        vehicle: VehicleId(id),
        weight,
        delta: delta.to_vec(),
    };
    sent.iter().zip(0..).map(update).collect()
}

fn clients(epochs: usize) -> Clients {
    Clients::new(data(), vec![vec![0, 1]; 40], &training(epochs), Seed::new(0))
}

fn first_weight_sent(mut clients: Clients, epochs: usize) -> f32 {
    let model = linear(epochs);
    let sent = clients.train(&model, &[0.0; 4], 1, &[VehicleId(7)]).unwrap();
    model.export(&sent[0].delta)[0].values[0]
}

#[test]
fn local_training_is_gradient_descent() {
    // With inputs ∓1 and weights ±w, a step adds lr·σ(2w) to the first weight, which is negative.
    let step = |w: f32| w - 0.5 / (1.0 + (-2.0 * w).exp());
    assert_abs_diff_eq!(first_weight_sent(clients(1), 1), -0.25, epsilon = 1e-6);
    assert_abs_diff_eq!(first_weight_sent(clients(3), 3), step(step(step(0.0))), epsilon = 1e-6);
}

#[test]
fn both_flips_reverse_this_update() {
    for attack in [Box::new(LabelFlip) as Box<dyn Attack>, Box::new(SignFlip)] {
        let mut clients = clients(1);
        clients.recruit(attack, 1.0);
        assert_abs_diff_eq!(first_weight_sent(clients, 1), 0.25, epsilon = 1e-6);
    }
}

#[test]
fn attackers_are_a_fixed_pool() {
    let mut clients = clients(1);
    clients.recruit(Box::new(SignFlip), 0.3);
    let fleet: Vec<VehicleId> = (0..40).map(VehicleId).collect();
    assert_eq!(fleet.iter().filter(|&&id| clients.is_attacker(id)).count(), 12);
    for round in [1, 2] {
        for sent in clients.train(&linear(1), &[0.0; 4], round, &fleet).unwrap() {
            assert_eq!(sent.delta[0] > 0.0, clients.is_attacker(sent.vehicle));
        }
    }
}

#[test]
fn fedavg_weighs_by_samples() {
    let mut server = server(Screen::None, 2);
    server.aggregate(&linear(1), 1, updates(&[(1.0, &[1.0, 2.0]), (3.0, &[3.0, 6.0])])).unwrap();
    assert_eq!(server.parameters, [2.5, 5.0]);
}

#[test]
fn with_no_weight_or_no_update_the_model_is_kept() {
    for sent in [updates(&[(0.0, &[1.0, 2.0]), (0.0, &[3.0, 4.0])]), Vec::new()] {
        let mut server = server(Screen::None, 2);
        let review = server.aggregate(&linear(1), 1, sent).unwrap();
        assert!(review.skipped && review.verdicts.iter().all(|verdict| !verdict.accepted));
        assert_eq!(server.parameters, [0.0, 0.0]);
    }
}

#[test]
fn a_non_finite_update_is_dropped_and_counted() {
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        let mut plain = server(Screen::None, 2);
        let sent = updates(&[(1.0, &[1.0, 2.0]), (1.0, &[3.0, 4.0]), (1.0, &[bad, 0.0])]);
        let review = plain.aggregate(&linear(1), 1, sent).unwrap();
        assert_eq!((review.non_finite, review.skipped), (1, false));
        assert_eq!(plain.parameters, [2.0, 3.0]);

        let mut screened = server(Screen::Reputation, 4);
        let sent =
            updates(&[(2.0, &HONEST), (2.0, &[bad; 4]), (2.0, &[f32::MAX; 4]), (2.0, &[0.0; 4])]);
        for verdict in screened.aggregate(&linear(1), 1, sent).unwrap().verdicts {
            let reputation = verdict.reputation.unwrap();
            // The prior is four scores of a half, and a failure is three of zero.
            let expected = [0.6, 2.0 / 7.0, 2.0 / 7.0, 0.5][verdict.vehicle.index()];
            assert_abs_diff_eq!(reputation, expected, epsilon = 1e-6);
        }
        assert_eq!(screened.parameters, [-0.125, 0.125, 0.0, 0.0]);
    }
}

/// One step from zero down the true gradient. The yardstick is about as long.
const HONEST: [f32; 4] = [-0.25, 0.25, 0.0, 0.0];

/// Whether each multiple of the honest update is accepted, and the multiple that the model moves by.
fn screen(server: &mut Server, round: u32, multiples: &[f32]) -> (Vec<bool>, f32) {
    let deltas: Vec<_> = multiples.iter().map(|by| HONEST.map(|value| by * value)).collect();
    let sent: Vec<_> = deltas.iter().map(|delta| (2.0, &delta[..])).collect();
    server.parameters.fill(0.0);
    let review = server.aggregate(&linear(1), round, updates(&sent)).unwrap();
    let accepted = review.verdicts.iter().map(|verdict| verdict.accepted).collect();
    (accepted, server.parameters[0] / HONEST[0])
}

#[test]
fn updates_of_nothing_do_not_clear_a_bad_name() {
    let mut server = server(Screen::Reputation, 4);
    assert_eq!(screen(&mut server, 1, &[1.0, -1.0]).0, [true, false]);
    for round in 2..100 {
        assert_eq!(screen(&mut server, round, &[1.0, 0.0]).0, [true, false]);
    }
    assert_eq!(screen(&mut server, 100, &[1.0, 1.0]).0, [true, true]);
}

#[test]
fn updates_are_held_to_their_peers_only_under_attack() {
    let (_, calm) = screen(&mut server(Screen::Reputation, 4), 1, &[0.1, 0.1, 1.0]);
    assert_abs_diff_eq!(calm, 1.2 / 3.0, epsilon = 1e-6);
    // One sure score gives a reputation of 0.6, which is odds of 1.5.
    let (_, alarmed) = screen(&mut server(Screen::Reputation, 4), 1, &[0.1, 0.1, 1.0, -1.0]);
    assert_abs_diff_eq!(alarmed, (0.2 + 1.3 * 1.5f32.sqrt() * 0.1) / 3.0, epsilon = 1e-6);
}

#[test]
fn a_long_update_is_clipped_and_a_huge_one_fails() {
    let alone = |multiple| screen(&mut server(Screen::Reputation, 4), 1, &[multiple]);
    let (long, longer) = (alone(3.0), alone(4.0));
    assert!(long.0 == [true] && long.1 > 1.0 && long.1 < 3.0, "{long:?}");
    assert_abs_diff_eq!(long.1, longer.1, epsilon = 1e-6);
    assert_eq!(alone(10.0), (vec![false], 0.0));
}

#[test]
fn a_restored_server_keeps_its_records_and_its_yardstick() {
    let (mut first, mut second) = (server(Screen::Reputation, 4), server(Screen::Reputation, 4));
    first.parameters = vec![0.0, 0.0, 1.0, -1.0];
    first.aggregate(&linear(1), 1, updates(&[(2.0, &HONEST), (2.0, &[9.0; 4])])).unwrap();
    second.restore(&first.save()).unwrap();
    assert_eq!(screen(&mut first, 2, &[1.5, 0.0]), screen(&mut second, 2, &[1.5, 0.0]));
    assert_eq!(first.save(), second.save());
}
