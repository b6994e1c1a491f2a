use std::collections::BTreeSet;

use approx::assert_abs_diff_eq;
use rand::RngExt;
use skyfed_core::plugin::Compressor;
use skyfed_core::{Seed, VehicleId};
use skyfed_fl::compression::{CompressionSettings, Qsgd, TopK};
use skyfed_nn::vector::{add_scaled, norm, subtract};

use crate::learning::{clients, linear};

fn qsgd(levels: u32, bucket: usize, feeds_back: bool) -> Qsgd {
    let (method, error_feedback) = ("qsgd".into(), Some(feeds_back));
    Qsgd::new(&CompressionSettings { method, levels, bucket, error_feedback, ..Default::default() })
}

fn top(share: f64) -> TopK {
    TopK::new(&CompressionSettings { share, ..Default::default() })
}

fn decoded(compressor: &dyn Compressor, values: &[f32], seed: u64) -> Vec<f32> {
    let mut values = values.to_vec();
    compressor.compress(&mut values, Seed::new(seed)).unwrap();
    values
}

fn drawn(len: usize, seed: u64) -> Vec<f32> {
    let mut stream = Seed::new(seed).purpose("values").stream();
    (0..len).map(|_| stream.random_range(-1.0..1.0f32).powi(3)).collect()
}

fn distance(a: &[f32], b: &[f32]) -> f64 {
    let mut gap = a.to_vec();
    subtract(&mut gap, b);
    norm(&gap)
}

#[test]
fn sizes_are_those_of_fixed_width_codes() {
    assert_eq!(qsgd(15, 1000, false).bits(1000), 32.0 + 1000.0 * 5.0);
    assert_eq!(qsgd(16, 512, false).bits(1025), 3.0 * 32.0 + 1025.0 * 6.0);
    assert_eq!([1024, 1025].map(|len| top(0.01).bits(len)), [10.0 * 42.0, 10.0 * 43.0]);
    assert_eq!(top(1e-9).bits(2), 33.0);
}

#[test]
fn qsgd_sends_whole_levels_of_each_buckets_norm() {
    let values = [drawn(70, 0), vec![0.0; 35], drawn(9, 1)].concat();
    for (own, sent) in values.chunks(35).zip(decoded(&qsgd(7, 35, false), &values, 0).chunks(35)) {
        for (&value, &sent) in own.iter().zip(sent) {
            let unit = (norm(own) as f32 / 7.0).max(f32::MIN_POSITIVE);
            assert_abs_diff_eq!(sent / unit, (sent / unit).round(), epsilon = 1e-5);
            assert!((sent - value).abs() < unit && sent * value >= 0.0);
        }
    }
}

/// Alistarh et al. (2017), Lemma 3.1.
#[test]
fn qsgd_is_unbiased_within_its_variance_bound() {
    let (values, draws) = (drawn(64, 2), 4000);
    for levels in [1, 3, 15] {
        let (mut mean, mut variance) = (vec![0.0; 64], 0.0);
        for seed in 0..draws {
            let sent = decoded(&qsgd(levels, 64, false), &values, seed);
            add_scaled(&mut mean, 1.0 / draws as f32, &sent);
            variance += distance(&sent, &values).powi(2) / draws as f64;
        }
        let s = f64::from(levels);
        assert!(variance < (64.0 / (s * s)).min(8.0 / s) * norm(&values).powi(2));
        assert!(distance(&mean, &values) < 1.5 * (variance / draws as f64).sqrt());
    }
}

#[test]
fn for_error_feedback_qsgd_leaves_less_than_it_was_given() {
    for seed in 0..50 {
        let values = drawn(500, seed);
        let error =
            |feeds_back| distance(&decoded(&qsgd(1, 128, feeds_back), &values, seed), &values);
        assert!(error(true) < norm(&values) && norm(&values) < error(false));
    }
}

#[test]
fn top_k_keeps_what_a_stable_sort_puts_first() {
    for seed in 0..200 {
        let len = 1 + seed as usize % 50;
        let values: Vec<f32> = drawn(len, seed).iter().map(|value| (4.0 * value).round()).collect();
        let mut order: Vec<usize> = (0..len).collect();
        order.sort_by(|&a, &b| values[b].abs().total_cmp(&values[a].abs()));
        let count = 1 + seed as usize * 7 % len;
        let kept: BTreeSet<_> = order[..count].iter().collect();
        let due: Vec<f32> =
            (0..len).map(|at| if kept.contains(&at) { values[at] } else { 0.0 }).collect();
        assert_eq!(decoded(&top(count as f64 / len as f64), &values, 0), due);
    }
}

#[test]
fn with_error_feedback_each_vehicle_sends_later_what_it_left_out() {
    let first_weights = |feeds_back| {
        let mut clients = clients(1);
        clients.compress_with(Box::new(top(0.25)), feeds_back);
        // Every update is [-0.25, 0.25, 0, 0], except the third.
        [(1, 0, 0.0), (2, 1, 0.0), (3, 0, f32::NAN), (4, 0, 0.0), (5, 0, 0.0)].map(
            |(round, id, start)| {
                let sent = clients.train(&linear(1), &[start; 4], round, &[VehicleId(id)]).unwrap();
                sent[0]
                    .delta
                    .iter()
                    .all(|value| value.is_finite())
                    .then(|| [sent[0].delta[0], sent[0].delta[1]])
            },
        )
    };
    let first = Some([-0.25, 0.0]);
    assert_eq!(first_weights(false), [first, first, None, first, first]);
    assert_eq!(first_weights(true), [first, first, None, Some([0.0, 0.5]), Some([-0.5, 0.0])]);
}
