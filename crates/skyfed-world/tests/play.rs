//! A vehicle's round against hand calculation.

use std::sync::Arc;

use approx::assert_relative_eq;
use skyfed_core::{Allocation, Db, Dbm, Fix, Point, Seed, Task, Trace, Track, UavId, VehicleId};
use skyfed_world::channel::{Blockage, ChannelSettings, Downlink, Fading};
use skyfed_world::traffic::Traffic;
use skyfed_world::{
    Air, FleetSettings, Outcome, Played, RoundStart, UavSettings, World, WorldSettings,
};

fn clear_channel() -> ChannelSettings {
    ChannelSettings {
        carrier_hz: 5.9e9,
        antenna_gain_db: Db(0.0),
        noise_figure_db: Db(0.0),
        fading: Fading::None,
        downlink: Downlink::Ideal,
        blockage: Blockage::None,
        shadowing_db: Db(0.0),
        ..Default::default()
    }
}

/// One vehicle of 1 GHz and 0.1 W, driving along the x axis under a UAV at the origin.
fn world(path: [(f64, f64); 2], altitude_m: f64, channel: &ChannelSettings, seed: u64) -> World {
    let fixes = path.map(|(time_s, x_m)| Fix { time_s, position: Point::new(x_m, 0.0) });
    let tracks = vec![Track { name: "A".into(), spells: vec![fixes.to_vec()] }];
    let traffic = Traffic::replay(Arc::new(Trace { start_s: 0.0, end_s: 1000.0, tracks }));
    let fleet =
        FleetSettings { cpu_hz: [1e9; 2], tx_power_dbm: [Dbm(20.0); 2], ..Default::default() };
    let uav = UavSettings { altitude_m, position_m: Some([0.0; 2]), ..Default::default() };
    let settings = WorldSettings { fleet, uav, channel: channel.clone(), ..Default::default() };
    World::new(traffic, &settings, Seed::new(seed)).unwrap()
}

fn play(world: &mut World, task: Task, allocation: Allocation) -> Played {
    let start = RoundStart {
        uav: UavId(0),
        round: 1,
        time_s: 0.0,
        deadline_s: 50.0,
        model_bits: 1e8,
        max_upload_bps: f64::INFINITY,
    };
    world.play(&start, &Air::default(), (VehicleId(0), task), &allocation, &mut Vec::new())
}

const PARKED: [(f64, f64); 2] = [(0.0, 0.0), (100.0, 0.0)];
const FLAT_OUT: Allocation = Allocation::flat_out(10e6);

fn rate_bps(snr_db: f64) -> f64 {
    10e6 * (1.0 + 10f64.powf(snr_db / 10.0)).log2()
}

#[test]
fn times_and_energy_follow_the_papers_equations() {
    let channel = ChannelSettings { downlink: Downlink::Broadcast, ..clear_channel() };
    let slowed = Allocation { cpu_share: 0.5, power_share: 0.1, ..FLAT_OUT };
    let task = Task { cycles: 2e9, bits: 2e8 };
    let played = play(&mut world(PARKED, 100.0, &channel, 0), task, slowed);
    assert_eq!(played.outcome, Outcome::Delivered);
    assert_relative_eq!(played.download_s, 1e8 / rate_bps(48.14), max_relative = 2e-4);
    assert_relative_eq!(played.effort.compute_s, 4.0);
    assert_relative_eq!(played.effort.upload_s, 2e8 / rate_bps(25.14), max_relative = 2e-4);
    assert_relative_eq!(
        played.effort.energy_j(),
        0.5 + 0.01 * played.effort.upload_s,
        max_relative = 1e-9
    );
}

#[test]
fn a_lost_update_has_cost_its_energy_so_far() {
    let long_upload = Task { cycles: 1e9, bits: 1e12 };
    let cases = [
        (PARKED, long_upload, Outcome::Deadline, 1.0 + 0.1 * 49.0),
        (PARKED, Task { cycles: 1e11, bits: 1.0 }, Outcome::Deadline, 50.0),
        ([(0.0, 400.0), (100.0, 1400.0)], long_upload, Outcome::LeftCoverage, 1.0 + 0.1 * 9.0),
        ([(0.0, 0.0), (2.0, 20.0)], long_upload, Outcome::LeftCoverage, 1.0 + 0.1),
    ];
    for (path, task, outcome, energy_j) in cases {
        let played = play(&mut world(path, 100.0, &clear_channel(), 0), task, FLAT_OUT);
        assert_eq!(played.outcome, outcome);
        assert_relative_eq!(played.effort.energy_j(), energy_j, max_relative = 1e-6);
    }
    let idle = Allocation { cpu_share: 0.0, ..FLAT_OUT };
    let played = play(&mut world(PARKED, 100.0, &clear_channel(), 0), long_upload, idle);
    assert_eq!(
        (played.outcome, played.effort.energy_j(), played.duration_s()),
        (Outcome::StoodDown, 0.0, 0.0)
    );
}

#[test]
fn an_upload_is_integrated_along_the_path() {
    // From 100 m to 400 m out at 10 m/s, by the midpoint rule in steps of 10 ms.
    let snr_db = |x_m: f64| 35.14 - 20.0 * (x_m.hypot(100.0) / 100.0).log10();
    let bits = (0..3000).map(|k| 0.01 * rate_bps(snr_db(100.05 + 0.1 * f64::from(k)))).sum();
    let mut world = world([(0.0, 100.0), (100.0, 1100.0)], 100.0, &clear_channel(), 0);
    let played = play(&mut world, Task { cycles: 1.0, bits }, FLAT_OUT);
    assert_relative_eq!(played.effort.upload_s, 30.0, max_relative = 2e-3);
}

#[test]
fn a_long_doppler_upload_runs_at_the_ergodic_capacity() {
    let channel =
        ChannelSettings { fading: Fading::Doppler, rician_factor: 0.0, ..clear_channel() };
    for (snr_db, bits_per_hz) in [(0.0, 0.86035), (10.0, 2.90651), (20.0, 5.88405)] {
        // So high above a short path, the mean SNR stays put.
        let altitude_m = 100.0 * 10f64.powf((35.14 - snr_db) / 20.0);
        let task = Task { cycles: 1.0, bits: 5.0 * 10e6 * bits_per_hz };
        let upload_s = |seed| {
            let mut world = world([(0.0, -25.0), (100.0, 975.0)], altitude_m, &channel, seed);
            play(&mut world, task, FLAT_OUT).effort.upload_s
        };
        assert_relative_eq!((0..20).map(upload_s).sum::<f64>() / 20.0, 5.0, max_relative = 0.012);
    }
}

#[test]
fn a_fresh_estimate_is_the_block_gain_and_an_old_one_is_not() {
    let error = |csi_age_ms| {
        let channel = ChannelSettings { fading: Fading::Block, csi_age_ms, ..clear_channel() };
        let mut world = world([(-1.0, 0.0), (99.0, 1000.0)], 100.0, &channel, 4);
        let gain = world.estimate(UavId(0), VehicleId(0), 1, 0.0).unwrap().gain;
        let expected_s =
            1e7 / (10e6 * (1.0 + 0.1 * gain / (channel.noise_w_per_hz() * 10e6)).log2());
        (play(&mut world, Task { cycles: 1e9, bits: 1e7 }, FLAT_OUT).effort.upload_s / expected_s
            - 1.0)
            .abs()
    };
    assert!(error(0.0) < 1e-12);
    assert!(error(2.0) > 1e-3);
}
