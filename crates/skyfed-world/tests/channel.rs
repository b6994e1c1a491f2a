//! The channel's statistics against closed forms. Tolerances are about four standard errors.

use approx::assert_abs_diff_eq;
use skyfed_core::{Db, Point, Seed, Uav, UavId, VehicleId};
use skyfed_world::channel::fading::{self, Rays, Rician};
use skyfed_world::channel::{Blockage, Channel, ChannelSettings, Place};

const DRAWS: u32 = 100_000;
const UAV: Uav = Uav {
    id: UavId(0),
    position: Point::new(0.0, 0.0),
    altitude_m: 100.0,
    radius_m: 500.0,
    roadside: false,
};

fn mean(sample: impl Fn(Seed) -> f64) -> f64 {
    (0..DRAWS).map(|draw| sample(Seed::new(1).of(draw))).sum::<f64>() / f64::from(DRAWS)
}

fn doppler_field(seed: Seed) -> fading::Scatter {
    Rays::default().along(seed, 12_345.6, 0.125).nth(40).unwrap()
}

/// The Kolmogorov-Smirnov distance from the unit exponential.
fn distance_from_exponential(field: impl Fn(Seed) -> fading::Scatter) -> f64 {
    let power = |draw| Rician::new(0.0).power(field(Seed::new(2).of(draw)));
    let mut powers: Vec<f64> = (0..DRAWS).map(power).collect();
    powers.sort_by(f64::total_cmp);
    let gap = |(power, rank): (&f64, u32)| f64::from(rank) / f64::from(DRAWS) + (-power).exp_m1();
    powers.iter().zip(1..).map(gap).fold(0.0, |most, gap| gap.abs().max(most))
}

#[test]
fn rayleigh_power_is_exponential() {
    assert!(distance_from_exponential(|seed| fading::block(seed, 0.2).0) < 0.006);
    assert!(distance_from_exponential(|seed| fading::block(seed, 0.2).1) < 0.006);
    assert!(distance_from_exponential(doppler_field) < 0.01);
}

#[test]
fn rician_outage_matches_marcums_function() {
    for field in [|seed| fading::block(seed, 0.0).0, doppler_field] {
        let power = |seed| Rician::new(10.0).power(field(seed));
        assert_abs_diff_eq!(mean(power), 1.0, epsilon = 0.006);
        assert_abs_diff_eq!(mean(|seed| f64::from(power(seed) < 0.5)), 0.0991, epsilon = 0.004);
    }
}

#[test]
fn the_field_decorrelates_as_bessels_j0() {
    let channel = ChannelSettings { carrier_hz: 5.9e9, ..Default::default() };
    let wavelengths_per_s = 60.0 / 3.6 / channel.wavelength_m();
    assert_abs_diff_eq!(wavelengths_per_s, 328.0, epsilon = 0.05);
    let product = |(a, b): (fading::Scatter, fading::Scatter)| a[0] * b[0] + a[1] * b[1];
    for (lag_s, rho) in [(0.5e-3, 0.7516), (1e-3, 0.1889), (2e-3, -0.3863)] {
        let lag = wavelengths_per_s * lag_s;
        assert_abs_diff_eq!(fading::correlation(lag), rho, epsilon = 1e-4);
        assert_abs_diff_eq!(mean(|seed| product(fading::block(seed, lag))), rho, epsilon = 0.012);
        // One sample is reached by steps and the other directly, as happens between two slices.
        let doppler = |seed| {
            let stepped = Rays::default().along(seed, 1e6, lag / 4.0).nth(8).unwrap();
            product((stepped, Rays::default().along(seed, 1e6 + lag, 0.0).next().unwrap()))
        };
        assert_abs_diff_eq!(mean(doppler), rho, epsilon = 0.012);
    }
}

#[test]
fn an_aged_estimate_leaves_a_non_central_chi_square_gain() {
    // J0(0.6406) = 0.9.
    let pairs = (0..2_000_000u32).map(|draw| fading::block(Seed::new(3).of(draw), 0.101_96));
    let power = |field| Rician::new(0.0).power(field);
    let near_one = pairs.filter(|&(_, old)| (power(old) - 1.0).abs() < 0.03);
    let gains: Vec<f64> = near_one.map(|(now, _)| power(now)).collect();
    let average =
        |of: &dyn Fn(f64) -> f64| gains.iter().map(|&g| of(g)).sum::<f64>() / gains.len() as f64;
    assert_abs_diff_eq!(average(&|gain| gain), 1.0, epsilon = 0.012);
    assert_abs_diff_eq!(average(&|gain| (gain - 1.0).powi(2)), 0.3439, epsilon = 0.012);
    assert_abs_diff_eq!(average(&|gain| f64::from(gain < 0.5)), 0.2050, epsilon = 0.008);
    assert_abs_diff_eq!(average(&|gain| f64::from(gain < 0.07876)), 0.01, epsilon = 0.002);
}

fn place(odometer_m: f64) -> Place {
    Place { time_s: 0.0, position: Point::new(300.0, 0.0), odometer_m, speed_mps: 10.0 }
}

#[test]
fn shadowing_is_log_normal_with_exponential_correlation() {
    let settings = ChannelSettings { blockage: Blockage::None, ..Default::default() };
    let path_gain = settings.path_gain(300.0_f64.hypot(100.0), true);
    let shadow = |seed, odometer_m| {
        let mean =
            Channel::new(&settings, seed).link(UAV, VehicleId(3)).local_mean(place(odometer_m));
        Db::from_ratio(mean.gain / path_gain).0 / 4.0
    };
    for start_m in [-20.0, 0.0, 380.0] {
        assert_abs_diff_eq!(
            mean(|s| f64::from(shadow(s, start_m) < -1.0)),
            0.1587,
            epsilon = 0.005
        );
        for lag_m in [0.0_f64, 12.5, 50.0, 150.0] {
            let covariance = mean(|seed| shadow(seed, start_m) * shadow(seed, start_m + lag_m));
            assert_abs_diff_eq!(covariance, (-lag_m / 50.0).exp(), epsilon = 0.018);
        }
    }
}

#[test]
fn blockage_has_the_right_odds_and_persists() {
    let settings = ChannelSettings::default();
    let clear = |seed, odometer_m| {
        let channel = Channel::new(&settings, seed);
        channel.link(UAV, VehicleId(3)).local_mean(place(odometer_m)).line_of_sight
    };
    let odds = Blockage::Urban.line_of_sight_probability(100.0, 300.0);
    for (lag_m, same_obstacle) in [(0.0, 1.0), (10.0, 0.8), (25.0, 0.5), (60.0, 0.0)] {
        let both = mean(|seed| f64::from(clear(seed, 7.0) && clear(seed, 7.0 + lag_m)));
        let expected = odds * (same_obstacle + (1.0 - same_obstacle) * odds);
        assert_abs_diff_eq!(both, expected, epsilon = 0.006);
    }
}
