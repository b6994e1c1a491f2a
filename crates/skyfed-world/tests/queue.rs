use approx::{assert_abs_diff_eq, assert_relative_eq};
use rand::RngExt;
use rand_distr::Exp1;
use skyfed_core::{Seed, state};
use skyfed_world::queue::{Queue, QueueSettings, QueueStatistics};

fn offer_poisson(settings: &QueueSettings, rate_per_s: f64) -> QueueStatistics {
    let mut queue = Queue::new(settings, Seed::new(1), 0.0, rate_per_s);
    let (mut stream, mut time_s) = (Seed::new(2).stream(), 0.0);
    for _ in 0..1_000_000 {
        time_s += stream.sample::<f64, _>(Exp1) / rate_per_s;
        queue.offer(time_s);
    }
    queue.statistics()
}

fn five_places(background_per_s: f64) -> QueueSettings {
    QueueSettings { background_per_s, service_per_s: 1.0, packets: 5, ..Default::default() }
}

/// Load, loss and mean delay of M/M/1/5 (Kleinrock, 1975).
const CHECKS: [(f64, f64, f64); 3] =
    [(0.8, 0.08882, 2.5631), (1.0, 0.16667, 3.0), (1.5, 0.36541, 3.7583)];

#[test]
fn matches_m_m_1_k() {
    // Last, the first load again with most of it in the background.
    let cases = CHECKS.map(|check| (check, 0.0)).into_iter().chain([(CHECKS[0], 0.5)]);
    for ((load, loss, delay_s), background) in cases {
        let measured = offer_poisson(&five_places(background), load - background);
        assert_abs_diff_eq!(
            measured.dropped as f64 / measured.offered as f64,
            loss,
            epsilon = 0.003
        );
        assert_relative_eq!(measured.mean_delay_s, delay_s, max_relative = 0.01);
        assert_abs_diff_eq!(measured.utilisation, load * (1.0 - loss), epsilon = 0.003);
        assert_abs_diff_eq!(measured.queueing_probability, load * (1.0 - loss), epsilon = 0.003);
        assert_eq!(measured.background_admitted_share, 1.0);
    }
}

#[test]
fn the_first_packet_meets_the_steady_state() {
    for (load, loss, delay_s) in CHECKS {
        let first = |seed| Queue::new(&five_places(0.0), Seed::new(seed), 7.0, load).offer(7.0);
        let served: Vec<f64> = (0..100_000).filter_map(first).collect();
        assert_abs_diff_eq!(1.0 - served.len() as f64 / 1e5, loss, epsilon = 0.005);
        let mean_s = served.iter().sum::<f64>() / served.len() as f64 - 7.0;
        assert_relative_eq!(mean_s, delay_s, max_relative = 0.015);
    }
}

#[test]
fn admission_keeps_the_queueing_probability_within_its_bound() {
    let settings = QueueSettings {
        background_per_s: 2000.0,
        service_per_s: 1500.0,
        packets: 1000,
        most_queueing_probability: 0.6,
    };
    let measured = offer_poisson(&settings, 400.0);
    assert_relative_eq!(measured.background_admitted_share, 0.25);
    assert_abs_diff_eq!(measured.queueing_probability, 0.6, epsilon = 0.005);
    assert_relative_eq!(measured.mean_delay_s, 1.0 / (1500.0 - 900.0), max_relative = 0.02);
    assert_eq!(offer_poisson(&settings, 1000.0).background_admitted_share, 0.0);
}

#[test]
fn a_restored_queue_goes_on_the_same() {
    for background_per_s in [0.0, 0.5] {
        let mut queue = Queue::new(&five_places(background_per_s), Seed::new(1), 0.0, 0.3);
        queue.offer(3.0);
        let mut restored: Queue = state::decode(&state::encode(&queue)).unwrap();
        for time_s in (4..100).map(f64::from) {
            assert_eq!(queue.offer(time_s), restored.offer(time_s));
        }
    }
}
