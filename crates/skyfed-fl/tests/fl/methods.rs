//! The federated methods, against their formulas worked by hand.

use std::sync::Arc;

use approx::assert_abs_diff_eq;
use skyfed_core::{Dataset, Samples, Seed, Shape, UavId, VehicleId};
use skyfed_fl::aggregation::{AggregationSettings, FedAvg};
use skyfed_fl::model::{Method, Model, NativeModel, TrainingSettings};
use skyfed_fl::{Clients, Equipment, Federation, Senders};
use skyfed_nn::Layer;

use crate::learning::{data, linear, training, updates};
use crate::models::normed;

fn logistic(data: &Dataset, training: &TrainingSettings) -> NativeModel {
    NativeModel::new(&[Layer::Dense { outputs: 2 }], data, training).unwrap()
}

fn uav(method: Method, server_lr: Option<f64>, start: &[f32]) -> Federation {
    let training = TrainingSettings { method, ..training(1) };
    let equipment = Equipment { validation: data().train.clone(), training, seed: Seed::new(0) };
    let settings = AggregationSettings { server_lr, ..Default::default() };
    Federation::new(equipment, start, vec![Box::new(FedAvg)]).with_optimisers(&settings)
}

/// The moves of a weight that is sent these updates, one in each round; `None` is an empty round.
fn moves(method: Method, server_lr: f64, sent: &[Option<f32>]) -> Vec<f32> {
    let mut uav = uav(method, Some(server_lr), &[0.0; 4]);
    let step = |(change, round): (&Option<f32>, u32)| {
        let before = uav.parameters(UavId(0))[0];
        let sent = change.map_or(Vec::new(), |change| updates(&[(1.0, &[change; 4])]));
        uav.aggregate(&linear(1), UavId(0), round, sent, &()).unwrap();
        uav.parameters(UavId(0))[0] - before
    };
    sent.iter().zip(1..).map(step).collect()
}

#[test]
fn server_optimisers_follow_their_papers() {
    // The second update is small enough that Yogi's second moment falls.
    let sent = [Some(1.0), None, Some(0.05)];
    let adaptive = |square: f32| 0.1 * 0.095 / (square.sqrt() + 0.001);
    for (method, due) in [
        (Method::FedAvg, [0.1, 0.0, 0.005]),
        (Method::FedAvgM, [0.1, 0.0, 0.095]),
        (Method::FedAdam, [0.099_01, 0.0, adaptive(0.0099 + 0.000_025)]),
        (Method::FedYogi, [0.099_01, 0.0, adaptive(0.01 - 0.000_025)]),
    ] {
        assert_abs_diff_eq!(moves(method, 0.1, &sent)[..], due[..], epsilon = 2e-6);
    }
}

#[test]
fn a_discount_shortens_the_step_but_not_the_statistics() {
    struct Stale;
    impl Senders for Stale {
        fn discount(&self, _: VehicleId) -> f64 {
            0.25
        }
    }
    let (model, mut uav) = (normed(2, &training(1)), uav(Method::FedBuff, None, &[0.0; 9]));
    uav.aggregate(&model, UavId(0), 1, updates(&[(1.0, &[4.0; 9])]), &Stale).unwrap();
    assert_eq!(uav.parameters(UavId(0)), [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 4.0, 4.0]);
}

#[test]
fn running_statistics_are_averaged_under_every_server_optimiser() {
    let model = normed(2, &training(1));
    for method in [Method::FedAvg, Method::FedAvgM, Method::FedAdam, Method::FedYogi] {
        let mut uav = uav(method, Some(2.0), &model.initial_parameters(Seed::new(0)));
        for round in 1..5 {
            // The vehicles measure means of 0 and 4, and variances near zero.
            let now = uav.parameters(UavId(0))[model.statistics()].to_vec();
            let [first, second] = [0.0, 4.0].map(|mean| {
                [vec![0.0; model.trained().len()], vec![mean - now[0], 0.001 - now[1]]].concat()
            });
            uav.aggregate(&model, UavId(0), round, updates(&[(1.0, &first), (3.0, &second)]), &())
                .unwrap();
            let statistics = &uav.parameters(UavId(0))[model.statistics()];
            assert_abs_diff_eq!(statistics, &[3.0, 0.001][..], epsilon = 1e-6);
        }
    }
}

#[test]
fn fedprox_pulls_each_step_back() {
    let training = TrainingSettings { method: Method::FedProx, mu: 0.7, ..training(1) };
    let (model, pair) = (logistic(&data(), &training), data().train.subset([0, 1]));
    let delta = model.train_on(&[0.2, -0.2, 0.0, 0.0], &pair, 3, Seed::new(0)).unwrap();
    let step = |w: f32| w - 0.5 * (1.0 / (1.0 + (-2.0 * w).exp()) + 0.7 * (w - 0.2));
    assert_abs_diff_eq!(delta[0], step(step(step(0.2))) - 0.2, epsilon = 1e-6);
}

#[test]
fn fedsgd_is_one_step_on_all_samples_however_they_are_batched() {
    let sent = |training: TrainingSettings| {
        let mut clients = Clients::new(data(), vec![vec![0, 1, 2, 4, 5]], &training, Seed::new(0));
        let model = logistic(&data(), &training);
        clients.train(&model, &[0.3, 0.1, -0.4, 0.2], 1, &[VehicleId(0)]).unwrap().remove(0).delta
    };
    let in_pairs = sent(TrainingSettings { method: Method::FedSgd, ..training(7) });
    let at_once = sent(TrainingSettings { batch: 5, ..training(1) });
    assert_abs_diff_eq!(in_pairs[..], at_once[..], epsilon = 1e-6);
}

#[test]
fn scaffold_reaches_the_optimum_that_drift_keeps_fedavg_from() {
    // All images are alike, so the best model gives class 1 its share of the labels: 3 in 8.
    let train =
        Samples { shape: Shape::flat(1), pixels: vec![0; 8], labels: vec![0, 0, 0, 0, 0, 1, 1, 1] };
    let data = Arc::new(Dataset { classes: 2, white: 1, test: train.clone(), train });
    let chance = |method| {
        let training = TrainingSettings { method, batch: 8, lr: 0.1, ..training(20) };
        let rows = vec![vec![0, 1], vec![2, 3], vec![4, 5, 6, 7]];
        let mut clients = Clients::new(data.clone(), rows, &training, Seed::new(0));
        let (model, mut uav) = (logistic(&data, &training), uav(method, None, &[0.0; 4]));
        for round in 1..=90 {
            let cohort: Vec<_> = (0..3).filter(|id| round % 5 != *id).map(VehicleId).collect();
            let mut sent = clients.train(&model, uav.parameters(UavId(0)), round, &cohort).unwrap();
            if round == 4 {
                sent[0].delta[0] = f32::NAN;
            }
            clients.hear(&uav.aggregate(&model, UavId(0), round, sent, &()).unwrap().verdicts);
            clients.hear_merge();
        }
        let logits = model.logits(uav.parameters(UavId(0)), &data.test, 1).unwrap().0;
        1.0 / (1.0 + (logits[0] - logits[1]).exp())
    };
    assert_abs_diff_eq!(chance(Method::Scaffold), 0.375, epsilon = 1e-4);
    assert!((chance(Method::FedAvg) - 0.375).abs() > 0.02);
}
