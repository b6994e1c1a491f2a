use std::sync::Arc;

use approx::assert_abs_diff_eq;
use skyfed_core::plugin::{Attack, Update};
use skyfed_core::{Dataset, Samples, Seed, Shape, VehicleId};
use skyfed_fl::Clients;
use skyfed_fl::attack::{AttackSettings, LabelFlip, SignFlip};
use skyfed_fl::model::{Model, NativeModel, OptimiserKind, TrainingSettings};
use skyfed_nn::Layer;

/// Two classes: black pixels are 0, and white ones are 1.
pub fn data() -> Arc<Dataset> {
    let labels: Vec<u16> = (0..40).map(|row| row % 2).collect();
    let pixels = labels.iter().map(|&label| label as u8).collect();
    let train = Samples { shape: Shape::flat(1), pixels, labels };
    Arc::new(Dataset { classes: 2, white: 1, test: train.clone(), train })
}

pub fn training(epochs: usize) -> TrainingSettings {
    TrainingSettings { epochs, batch: 2, lr: 0.5, ..Default::default() }
}

/// Logistic regression: two weights, then two biases.
pub fn linear(epochs: usize) -> NativeModel {
    NativeModel::new(&[Layer::Dense { outputs: 2 }], &data(), &training(epochs)).unwrap()
}

pub fn updates(sent: &[(f64, &[f32])]) -> Vec<Update> {
    let update = |(&(weight, delta), id): (&(f64, &[f32]), u32)| Update {
        vehicle: VehicleId(id),
        weight,
        delta: delta.to_vec(),
    };
    sent.iter().zip(0..).map(update).collect()
}

pub fn clients(epochs: usize) -> Clients {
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
    let plan = AttackSettings { fraction: 1.0, ..Default::default() };
    for attack in
        [Box::new(LabelFlip { classes: 2 }) as Box<dyn Attack>, Box::new(SignFlip::new(&plan))]
    {
        let mut clients = clients(1);
        clients.recruit(attack, &plan);
        assert_abs_diff_eq!(first_weight_sent(clients, 1), 0.25, epsilon = 1e-6);
    }
}

#[test]
fn attackers_are_a_fixed_pool() {
    let mut clients = clients(1);
    let plan = AttackSettings::default();
    clients.recruit(Box::new(SignFlip::new(&plan)), &plan);
    let fleet: Vec<VehicleId> = (0..40).map(VehicleId).collect();
    assert_eq!(fleet.iter().filter(|&&id| clients.is_attacker(id)).count(), 12);
    for round in [1, 2] {
        for sent in clients.train(&linear(1), &[0.0; 4], round, &fleet).unwrap() {
            assert_eq!(sent.delta[0] > 0.0, clients.is_attacker(sent.vehicle));
        }
    }
}

#[test]
fn weight_decay_joins_the_gradient() {
    // Equal biases add nothing to the loss, so decay alone moves them, by the rate times 0.2 a step.
    let two_steps = |training: TrainingSettings| {
        let training = TrainingSettings { weight_decay: 0.2, ..training };
        let model = NativeModel::new(&[Layer::Dense { outputs: 2 }], &data(), &training).unwrap();
        let pair = data().train.subset([0, 1]);
        model.train_on(&[0.0, 0.0, 1.0, 1.0], &pair, 2, Seed::new(0)).unwrap()[2]
    };
    assert_abs_diff_eq!(two_steps(training(1)), 0.9 * 0.9 - 1.0, epsilon = 1e-6);
    let with_momentum = TrainingSettings { momentum: 0.5, ..training(1) };
    assert_abs_diff_eq!(two_steps(with_momentum), -0.1 - 0.5 * (0.1 + 0.18), epsilon = 1e-6);
    let adam = TrainingSettings { optimiser: OptimiserKind::Adam, lr: 1e-3, ..training(1) };
    assert_abs_diff_eq!(two_steps(adam), -2e-3, epsilon = 1e-6);
}
