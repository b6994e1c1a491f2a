//! Q-learning on a caller's own parameters.

use approx::assert_abs_diff_eq;
use rand::RngExt;
use skyfed_core::Seed;
use skyfed_nn::{Adam, AdamSettings, Optimiser, Stepper};
use skyfed_rl::{QLearner, QSettings};

use crate::counting::ALLOCATIONS;

fn small() -> QSettings {
    QSettings { hidden: vec![7, 5], batch: 16, replay_rows: 30, ..QSettings::default() }
}

fn variants() -> impl Iterator<Item = QSettings> {
    (0..16).map(|bits| QSettings {
        dueling: bits & 1 > 0,
        heads: if bits & 2 > 0 { 3 } else { 1 },
        dropout: if bits & 4 > 0 { 0.3 } else { 0.0 },
        discount: if bits & 8 > 0 { 0.9 } else { 0.0 },
        ..small()
    })
}

/// Three features and four actions, with more random steps than its replay holds.
fn experienced(settings: &QSettings) -> (QLearner, Vec<f32>, Vec<f32>) {
    let mut learner = QLearner::new(3, 4, settings, Seed::new(0));
    let mut stream = Seed::new(1).stream();
    for step in 0..50 {
        let draws: [f32; 7] = std::array::from_fn(|_| stream.random_range(-1.0..1.0));
        learner.remember(&draws[..3], step % 4, draws[3], &draws[4..], step % 5 == 0);
    }
    let [parameters, target] = [4, 5].map(|seed| learner.initial_parameters(Seed::new(seed)));
    (learner, parameters, target)
}

fn fit(learner: &mut QLearner, updates: usize) -> Vec<f32> {
    let mut parameters = learner.initial_parameters(Seed::new(0));
    let (mut target, mut gradient) = (parameters.clone(), parameters.clone());
    let mut adam = Adam::new(parameters.len(), AdamSettings::default());
    for update in 0..updates {
        learner.gradient(&parameters, &target, &mut gradient);
        adam.set_lr(0.02 * (1.0 - update as f32 / updates as f32));
        adam.step(&mut parameters, &gradient);
        if update % 10 == 0 {
            target.copy_from_slice(&parameters);
        }
    }
    parameters
}

#[test]
fn a_dueling_row_alone_loses_its_mean_advantage() {
    let settings = QSettings { hidden: vec![], dueling: true, ..small() };
    let mut learner = QLearner::new(2, 2, &settings, Seed::new(0));
    // The advantages are the observation, and the value is the last bias.
    let mut parameters = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    assert_eq!(learner.values(&parameters, &[1.0, 2.0]), [-0.5, 0.5]);
    assert_eq!(learner.values(&parameters, &[-2.0, 3.0]), [-2.5, 2.5]);
    parameters[8] = 10.0;
    assert_eq!(learner.values(&parameters, &[3.0, -2.0]), [12.5, 7.5]);
    assert_eq!([[3.0, -2.0], [0.0, 1.0]].map(|row| learner.greedy(&parameters, &row)), [0, 1]);
}

#[test]
fn the_gradient_is_the_slope_of_the_loss() {
    const STEP: f32 = 1e-3;
    for settings in variants() {
        let (learner, parameters, target) = experienced(&settings);
        let (mut gradient, mut unused) = (target.clone(), target.clone());
        // A copy draws the same rows and drops the same units.
        let loss = learner.clone().gradient(&parameters, &target, &mut gradient);
        for (place, &slope) in gradient.iter().enumerate() {
            let [ahead, behind] = [STEP, -STEP].map(|step| {
                let mut moved = parameters.clone();
                moved[place] += step;
                (learner.clone().gradient(&moved, &target, &mut unused) - loss) / step
            });
            // One side is enough where a ReLU's corner lies on the other.
            let estimates = [ahead, behind, (ahead + behind) / 2.0];
            let agrees = estimates.iter().any(|estimate| (estimate - slope).abs() < 2e-4);
            assert!(agrees, "{settings:?} at {place}: {slope} against {estimates:?}");
        }
    }
}

#[test]
fn the_loss_is_the_squared_td_error() {
    for dueling in [false, true] {
        let settings = QSettings { dueling, ..small() };
        let (_, parameters, target) = experienced(&settings);
        let (now, next) = ([0.3, -0.8, 0.5], [0.9, 0.1, -0.4]);
        let mut learner = QLearner::new(3, 4, &settings, Seed::new(0));
        let mut gradient = target.clone();
        assert_eq!(learner.gradient(&parameters, &target, &mut gradient), 0.0);
        assert!(gradient.iter().all(|&slope| slope == 0.0));
        learner.remember(&now, 2, 1.5, &next, false);
        let best = learner.values(&target, &next).iter().copied().fold(f32::MIN, f32::max);
        let error = learner.values(&parameters, &now)[2] - 1.5 - 0.9 * best;
        let loss = learner.gradient(&parameters, &target, &mut gradient);
        assert_abs_diff_eq!(loss, error * error, epsilon = 1e-5);
    }
}

#[test]
fn dropout_keeps_the_mean_and_adds_the_known_variance() {
    let settings = QSettings { hidden: vec![1], dropout: 0.2, batch: 8000, ..small() };
    let mut learner = QLearner::new(1, 1, &settings, Seed::new(0));
    let parameters = [1.0, 0.0, 1.0, 0.0];
    learner.remember(&[1.0], 0, 1.0, &[1.0], true);
    let mut gradient = [0.0; 4];
    let loss = learner.gradient(&parameters, &parameters, &mut gradient);
    assert_abs_diff_eq!(loss, 0.2 / 0.8, epsilon = 0.015);
    assert_abs_diff_eq!(gradient[3], 0.0, epsilon = 0.04);
    assert_eq!(learner.values(&parameters, &[1.0]), [1.0]);
}

#[test]
fn each_head_keeps_its_own_half_of_the_rows() {
    let settings = QSettings { hidden: vec![], heads: 64, ..small() };
    let mut learner = QLearner::new(1, 1, &settings, Seed::new(0));
    learner.remember(&[0.0], 0, 1.0, &[0.0], true);
    let [first, second] = [(); 2].map(|()| {
        let mut gradient = [0.0; 128];
        assert_eq!(learner.gradient(&[0.0; 128], &[0.0; 128], &mut gradient), 1.0);
        gradient
    });
    assert_eq!(first, second);
    assert!((20..45).contains(&first.iter().filter(|&&slope| slope != 0.0).count()));
}

#[test]
fn every_kind_of_head_finds_the_values_of_a_chain() {
    // Action 1 moves on, and pays 1 from the last of three states. Action 0 stays.
    let state = |place: usize| [0, 1, 2].map(|own| f32::from(own == place));
    for settings in variants().filter(|it| it.dropout == 0.0 && it.discount > 0.0) {
        let settings = QSettings { hidden: vec![16], replay_rows: 600, ..settings };
        let mut learner = QLearner::new(3, 2, &settings, Seed::new(0));
        for (place, action) in (0..600).map(|step| (step % 3, step % 2)) {
            let ends = place + action == 3;
            learner.remember(&state(place), action, f32::from(ends), &state(place + action), ends);
        }
        let parameters = fit(&mut learner, 1500);
        for (place, best) in [0.81, 0.9, 1.0].into_iter().enumerate() {
            let values = learner.values(&parameters, &state(place));
            assert_abs_diff_eq!(values, &[0.9 * best, best][..], epsilon = 0.01);
        }
    }
}

#[test]
fn the_export_is_a_plain_network_with_the_same_values() {
    for settings in variants() {
        let (mut learner, parameters, _) = experienced(&settings);
        let tensors = learner.export(&parameters);
        let row = [0.3, -0.8, 0.5];
        let mut values = row.to_vec();
        for (layer, [weights, biases]) in tensors.as_chunks().0.iter().enumerate() {
            assert_eq!(weights.name, format!("{}.weight", 2 * layer));
            let floor = if layer < 2 { 0.0 } else { f32::MIN };
            let unit = |(weights, bias): (&[f32], &f32)| {
                (bias + weights.iter().zip(&values).map(|(w, x)| w * x).sum::<f32>()).max(floor)
            };
            values = weights.values.chunks(values.len()).zip(&biases.values).map(unit).collect();
        }
        assert_abs_diff_eq!(learner.values(&parameters, &row), &values[..], epsilon = 1e-6);
    }
}

#[test]
fn a_restored_learner_carries_on_alike_and_a_misfit_is_refused() {
    for settings in variants() {
        let (mut learner, ..) = experienced(&settings);
        fit(&mut learner, 3);
        let (saved, mut restored) = (learner.save(), QLearner::new(3, 4, &settings, Seed::new(9)));
        restored.restore(&saved).unwrap();
        assert_eq!((restored.rows(), fit(&mut restored, 5)), (30, fit(&mut learner, 5)));
        assert!(restored.restore(&saved[..saved.len() - 1]).is_err());
        assert!(QLearner::new(2, 4, &settings, Seed::new(0)).restore(&saved).is_err());
    }
}

#[test]
fn the_operations_of_an_update_are_counted() {
    // The weights number 21, 35 and 20. Two passes go forwards, one finds their gradient, and one
    // carries it back through all but the first layer.
    let learner = QLearner::new(3, 4, &small(), Seed::new(0));
    assert_eq!(learner.parameter_count(), 76 + 16);
    assert_eq!(learner.flops_per_update(), f64::from(16 * 2 * (3 * 76 + 55)));
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "faer may allocate its packing buffers elsewhere")]
fn only_the_first_update_allocates() {
    for settings in variants() {
        let (mut learner, parameters, target) = experienced(&settings);
        let mut gradient = target.clone();
        let [first, second] = [(); 2].map(|()| {
            let before = ALLOCATIONS.get();
            let action = learner.greedy(&parameters, &[0.5; 3]);
            learner.remember(&[0.5; 3], action, 1.0, &[0.0; 3], false);
            learner.gradient(&parameters, &target, &mut gradient);
            ALLOCATIONS.get() - before
        });
        assert!(first > 0 && second == 0, "{settings:?}: {first}, {second}");
    }
}
