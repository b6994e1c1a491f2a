use skyfed_core::{Dataset, Seed};
use skyfed_fl::model::{Model, NativeModel, TrainingSettings};
use skyfed_nn::Layer::{Dense, Dropout, NormedConv};
use skyfed_nn::{Init, Norm};

use crate::learning::{data, linear, training};

pub fn normed(classes: usize, training: &TrainingSettings) -> NativeModel {
    let conv = NormedConv { channels: 1, kernel: 1, stride: 1, norm: Norm::Batch };
    let data = Dataset { classes, ..(*data()).clone() };
    NativeModel::new(&[conv, Dense { outputs: classes }], &data, training).unwrap()
}

#[test]
fn hes_weights_keep_the_size_of_a_signal_that_pytorchs_lose() {
    let layers = skyfed_nn::models::dense(&[400; 6], 400);
    let gain = |init| {
        let model = NativeModel::new(&layers, &data(), &training(1)).unwrap().drawn_as(init);
        let logits =
            model.logits(&model.initial_parameters(Seed::new(0)), &data().train, 2).unwrap();
        logits.0.iter().map(|logit| logit * logit).sum::<f32>() / 800.0
    };
    // Each layer doubles the mean square, and each ReLU halves it.
    assert!((1.0..4.0).contains(&gain(Init::He)) && gain(Init::PyTorch) < 0.01);
}

#[test]
fn at_a_rate_of_zero_only_the_running_statistics_move() {
    let training = TrainingSettings { batch: 40, momentum: 0.9, weight_decay: 0.5, ..training(1) };
    let mut model = normed(2, &training);
    let (seed, samples) = (Seed::new(0), &data().train);
    let start = model.initial_parameters(seed);
    assert_ne!(model.train_on(&start, samples, 1, seed).unwrap()[0], 0.0);
    model.set_lr(0.0);
    let delta = model.train_on(&start, samples, 1, seed).unwrap();
    let (weights, statistics) = delta.split_at(model.statistics().start);
    assert!(weights.iter().all(|&change| change == 0.0));
    // The convolution gives 20 each of ±w, and a tenth of their unbiased variance comes in.
    let due = 0.1 * (start[0].powi(2) * 40.0 / 39.0 - 1.0);
    approx::assert_abs_diff_eq!(statistics, &[0.0, due][..], epsilon = 1e-6);
}

#[test]
fn dropout_and_crops_depend_on_the_lessons_seed_alone() {
    let (start, samples) = ([0.5, -0.5, 0.0, 0.0], &data().train);
    let train = |model: &NativeModel| model.train_on(&start, samples, 9, Seed::new(1)).unwrap();
    let cropping = TrainingSettings { crop_padding: 1, ..training(1) };
    for (layers, training) in [
        (&[Dropout { rate: 0.5 }, Dense { outputs: 2 }][..], training(1)),
        (&[Dense { outputs: 2 }], cropping),
    ] {
        let model = NativeModel::new(layers, &data(), &training).unwrap();
        assert_eq!(train(&model), train(&model));
        assert_ne!(train(&model), train(&linear(1)));
    }
}

#[test]
fn weights_for_other_classes_get_a_new_last_layer() {
    let donor = normed(5, &training(1));
    let given = donor.export(&vec![0.25; donor.parameter_count()]);
    let start = |model: NativeModel| model.export(&model.initial_parameters(Seed::new(0)));
    let resumed =
        |classes| start(normed(classes, &training(1)).starting_from(given.clone()).unwrap());
    assert_eq!(resumed(5), given);
    assert_eq!(resumed(2), [&given[..5], &start(normed(2, &training(1)))[5..]].concat());
}
