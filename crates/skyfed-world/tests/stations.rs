//! Interference, hand-overs, relays, the ground channel and flight, against hand calculation.

use std::sync::Arc;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use rand::RngExt;
use skyfed_core::placement::{Station, Survey};
use skyfed_core::{Allocation, Db, Dbm, Fix, Point, Seed, Task, Trace, Track, UavId, VehicleId};
use skyfed_world::channel::{Blockage, Downlink, Fading, Spectrum};
use skyfed_world::traffic::{MobilitySettings, Traffic};
use skyfed_world::{
    Battery, Coordinates, Outcome, Played, RoundStart, Sender, UavSettings, World, WorldSettings,
};

const START: RoundStart = RoundStart {
    uav: UavId(0),
    round: 1,
    time_s: 0.0,
    deadline_s: 50.0,
    model_bits: 1e7,
    max_upload_bps: f64::INFINITY,
};
/// What 0.1 W gives over 10 MHz at 100 m in line of sight: 35.14 dB, which is exact to 0.12%.
const SNR_AT_100_M: f64 = 3266.0;

/// UAVs 100 m above these points of the x axis, a clear channel, and vehicles of 1 GHz and 0.1 W.
fn settings(uavs_x_m: &[f64]) -> WorldSettings {
    let mut settings = WorldSettings::default();
    let WorldSettings { fleet, uav, channel, .. } = &mut settings;
    (fleet.cpu_hz, fleet.tx_power_dbm) = ([1e9; 2], [Dbm(20.0); 2]);
    uav.count = uavs_x_m.len();
    uav.positions_m = Some(uavs_x_m.iter().map(|&x_m| Coordinates([x_m, 0.0])).collect());
    (channel.carrier_hz, channel.fading, channel.downlink) = (5.9e9, Fading::None, Downlink::Ideal);
    (channel.antenna_gain_db, channel.noise_figure_db) = (Db(0.0), Db(0.0));
    (channel.shadowing_db, channel.ground_shadowing_db) = (Db(0.0), Db(0.0));
    channel.blockage = Blockage::None;
    settings
}

/// Each vehicle drives along the x axis for 100 s, from a place and at a speed.
fn world(settings: &WorldSettings, vehicles: &[(f64, f64)]) -> World {
    let track = |&(x_m, speed_mps): &(f64, f64)| {
        let fix = |time_s: f64| Fix { time_s, position: Point::new(x_m + speed_mps * time_s, 0.0) };
        Track { name: x_m.to_string(), spells: vec![vec![fix(0.0), fix(100.0)]] }
    };
    let trace = Trace { start_s: 0.0, end_s: 100.0, tracks: vehicles.iter().map(track).collect() };
    World::new(Traffic::replay(Arc::new(trace)), settings, Seed::new(0)).unwrap()
}

/// Vehicle 0 at station 0, flat out on 10 MHz, while vehicle 1 sends to station 1 with this power.
fn play(world: &mut World, task: Task, rival_w: Option<f64>, idle: &mut Vec<VehicleId>) -> Played {
    let stations = world.uavs.iter().map(|&uav| Station { uav, battery: 1.0, on_duty: true });
    let survey = Survey { stations: stations.collect(), ..Survey::default() };
    let sender = |(power_w, id)| Sender { uav: UavId(id), vehicle: VehicleId(id), power_w };
    let air = world.air(&survey, [0.1].into_iter().chain(rival_w).zip(0..).map(sender), 0.0);
    world.play(&START, &air, (VehicleId(0), task), &Allocation::flat_out(10e6), idle)
}

fn rate_bps(sinr: f64) -> f64 {
    10e6 * (1.0 + sinr).log2()
}

fn snr(ground_m: f64) -> f64 {
    SNR_AT_100_M / (1.0 + (ground_m / 100.0).powi(2))
}

#[test]
fn one_interferer_gives_the_sinr_worked_by_hand() {
    let mut settings = settings(&[0.0, 700.0]);
    (settings.channel.downlink, settings.uav.tx_power_dbm) = (Downlink::Broadcast, Dbm(30.0));
    let times_s = |settings: &WorldSettings, rival_w| {
        let mut world = world(settings, &[(0.0, 0.0), (400.0, 0.0)]);
        let played = play(&mut world, Task { cycles: 1e9, bits: 1e7 }, rival_w, &mut Vec::new());
        [played.download_s, played.effort.upload_s]
    };
    let check = |times_s: [f64; 2], rates_bps: [f64; 2]| {
        for (time_s, rate_bps) in times_s.into_iter().zip(rates_bps) {
            assert_relative_eq!(time_s, 1e7 / rate_bps, max_relative = 2e-4);
        }
    };
    let quiet = [rate_bps(10.0 * snr(0.0)), rate_bps(snr(0.0))];
    // Half the band doubles the broadcast's SNR.
    check(times_s(&settings, Some(0.05)), [rate_bps(20.0 * snr(0.0)) / 2.0, quiet[1]]);

    settings.channel.spectrum = Spectrum::Shared;
    let (down, up) =
        (10.0 * snr(0.0) / (1.0 + 10.0 * snr(700.0)), snr(0.0) / (1.0 + 0.5 * snr(400.0)));
    check(times_s(&settings, Some(0.05)), [rate_bps(down), rate_bps(up)]);
    check(times_s(&settings, None), quiet);
    settings.channel.interference_range_m = 500.0;
    check(times_s(&settings, Some(0.05)), [quiet[0], rate_bps(up)]);
}

/// The bits that a vehicle sends in driving at 10 m/s between two distances from a UAV.
fn bits_between(from_m: f64, to_m: f64) -> f64 {
    let at_m = |step: u32| from_m + (to_m - from_m) * (f64::from(step) + 0.5) / 1000.0;
    (0..1000).map(|step| rate_bps(snr(at_m(step))) * (to_m - from_m).abs() / 1e4).sum()
}

#[test]
fn an_upload_goes_on_through_the_next_station() {
    // It trains for 1 s, sends for 2 s until it leaves at 500 m, is silent for 0.5 s, and sends for 3 s.
    let mut settings = settings(&[0.0, 800.0]);
    (settings.backhaul.handover_ms, settings.backhaul.rate_bps) = (500.0, 1e8);
    let astray_bits = bits_between(295.0, 265.0);
    let task = Task { cycles: 1e9, bits: bits_between(480.0, 500.0) + astray_bits };
    let play = |settings: &WorldSettings, task| {
        play(&mut world(settings, &[(470.0, 10.0)]), task, None, &mut Vec::new())
    };
    let played = play(&settings, task);
    let handover = played.handover.unwrap();
    assert_eq!((played.outcome, handover.via), (Outcome::Delivered, UavId(1)));
    assert_relative_eq!(handover.silent_s, 0.5, max_relative = 1e-9);
    assert_relative_eq!(handover.backhaul_s, astray_bits / 1e8, max_relative = 2e-3);
    assert_relative_eq!(played.energy_j(), 1.0 + 0.1 * 5.0, max_relative = 2e-3);
    assert_relative_eq!(played.duration_s(), 6.5 + astray_bits / 1e8, max_relative = 2e-3);

    // Training goes on through the interruption, and then the whole update crosses the backhaul.
    let trained_on = play(&settings, Task { cycles: 5e9, bits: 1e7 });
    assert_relative_eq!(trained_on.effort.compute_s, 5.0, max_relative = 1e-9);
    assert_relative_eq!(trained_on.handover_s(), 0.1, max_relative = 1e-9);

    settings.backhaul.rate_bps = 1e6;
    assert_eq!(play(&settings, task).outcome, Outcome::Deadline);
    assert_eq!(play(&self::settings(&[0.0, 1010.0]), task).outcome, Outcome::LeftCoverage);
}

#[test]
fn a_vehicle_that_leaves_before_it_has_the_model_is_lost() {
    let mut settings = settings(&[0.0, 800.0]);
    settings.channel.downlink = Downlink::Broadcast;
    let mut world = world(&settings, &[(499.9, 10.0)]);
    let played = play(&mut world, Task { cycles: 1e9, bits: 1e6 }, None, &mut Vec::new());
    assert_eq!((played.outcome, played.handover), (Outcome::LeftCoverage, None));
}

#[test]
fn a_handed_over_upload_competes_with_its_hosts_vehicles_on_a_shared_band() {
    let mut settings = settings(&[0.0, 800.0]);
    settings.channel.spectrum = Spectrum::Shared;
    let mut world = world(&settings, &[(490.0, 10.0), (800.0, 0.0)]);
    let played = play(&mut world, Task { cycles: 2e9, bits: 1e4 }, Some(0.1), &mut Vec::new());
    let expected_s = 1e4 / rate_bps(snr(290.0) / (1.0 + snr(0.0)));
    assert_relative_eq!(played.effort.upload_s, expected_s, max_relative = 1e-3);
}

#[test]
fn a_blocked_vehicle_sends_through_the_quickest_relay() {
    let mut settings = settings(&[0.0]);
    (settings.channel.blockage, settings.channel.nlos_loss_db) = (Blockage::Urban, Db(40.0));
    (settings.channel.los_loss_db, settings.relay.enabled) = (Db(1.0), true);
    let task = Task { cycles: 1e9, bits: 1e7 };
    let is_clear = |world: &mut World, id| {
        world.estimate(UavId(0), VehicleId(id), 1, 0.0).unwrap().line_of_sight
    };
    let vehicles = [(400.0, 0.0), (490.0, 0.0), (100.0, 0.0), (0.0, 0.0)];
    let mut world = self::world(&settings, &vehicles);
    assert_eq!([0, 1, 2, 3].map(|id| is_clear(&mut world, id)), [false, false, true, true]);

    // WINNER+ B1 loses 102.64 dB over 300 m, and the noise is -104 dBm.
    let (hop_s, onward_s) = (1e7 / rate_bps(Db(21.36).ratio()), 1e7 / rate_bps(snr(100.0)));
    let mut idle = [1, 2, 3].map(VehicleId).to_vec();
    let played = play(&mut world, task, None, &mut idle);
    let relay = played.relay.unwrap();
    assert_eq!((played.outcome, relay.vehicle), (Outcome::Delivered, VehicleId(2)));
    assert_relative_eq!(played.effort.upload_s, hop_s + onward_s, max_relative = 1e-3);
    assert_relative_eq!(relay.energy_j, 0.1 * onward_s, max_relative = 1e-3);
    assert_relative_eq!(played.energy_j(), 1.0 + 0.1 * (hop_s + onward_s), max_relative = 1e-4);

    // Of those left, one is worse off than the sender and the other is out of range.
    let direct = play(&mut world, task, None, &mut idle);
    assert_eq!((direct.relay, idle.len()), (None, 2));
    assert_relative_eq!(
        direct.effort.upload_s,
        1e7 / rate_bps(snr(400.0) * Db(-39.0).ratio()),
        max_relative = 2e-3
    );
}

#[test]
fn a_roadside_unit_has_the_ground_channel() {
    let mut settings = settings(&[]);
    (settings.uav.positions_m, settings.channel.carrier_hz) = (None, 2e9);
    (settings.roadside.positions_m, settings.roadside.height_m) =
        (Some(vec![Coordinates([0.0; 2])]), 28.0);
    // 96 m along and 28 m up is 100 m, where 128.1 + 37.6 lg(0.1) is 90.5.
    let estimate =
        world(&settings, &[(96.0, 0.0)]).estimate(UavId(0), VehicleId(0), 1, 0.0).unwrap();
    assert_abs_diff_eq!(Db::from_ratio(estimate.gain).0, -90.5, epsilon = 1e-9);
    assert!(!estimate.line_of_sight);
}

#[test]
fn stations_are_spread_over_the_clusters_of_a_trace_and_over_a_grid() {
    let mut settings = settings(&[]);
    settings.uav = UavSettings { count: 3, ..UavSettings::default() };
    let clusters = [(0.0, 0.0), (9000.0, 0.0), (20_000.0, 0.0)];
    for (uav, (x_m, _)) in world(&settings, &clusters).uavs.iter().zip(clusters) {
        assert_abs_diff_eq!(uav.position.x_m, x_m, epsilon = 1.0);
    }
    let crowded = world(&settings, &clusters[..1]).uavs;
    assert_eq!(crowded.iter().map(|uav| uav.position.x_m).collect::<Vec<_>>(), [0.0, 20.0, 40.0]);

    settings.uav.count = 100;
    let traffic = Traffic::generate(&MobilitySettings::default(), 1000, Seed::new(0)).unwrap();
    let world = World::new(traffic, &settings, Seed::new(0)).unwrap();
    let is_covered =
        |id| world.uavs.iter().any(|uav| uav.covers(world.traffic.home(VehicleId(id))));
    assert!((0..1000).filter(|&id| is_covered(id)).count() > 980);
}

#[test]
fn flight_keeps_to_the_top_speed_and_costs_the_published_power() {
    let mut world = world(&settings(&[0.0]), &[(0.0, 0.0)]);
    let route = [vec![Point::new(30.0, 0.0), Point::new(30.0, 1000.0)]];
    let extra_j = world.fly(&route, 7.0)[0];
    assert_abs_diff_eq!(
        world.uavs[0].position.distance_m(Point::new(30.0, 40.0)),
        0.0,
        epsilon = 1e-9
    );
    assert_abs_diff_eq!(extra_j, 7.0 * (126.03 - 168.49), epsilon = 0.05);
    let extra_j = world.fly(&[vec![Point::new(30.0, 50.0)]], 2.0)[0];
    assert_abs_diff_eq!(extra_j, 2.0 * (143.61 - 168.49), epsilon = 0.05);
}

#[test]
fn uavs_that_meet_head_on_pass_each_other() {
    let mut world = world(&settings(&[0.0, 200.0]), &[(0.0, 0.0)]);
    let goals = [Point::new(200.0, 0.0), Point::new(0.0, 0.0)];
    (0..30).for_each(|_| drop(world.fly(&goals.map(|goal| vec![goal]), 1.0)));
    assert!(world.uavs.iter().zip(goals).all(|(uav, goal)| uav.position.distance_m(goal) < 1e-6));
}

#[test]
fn no_waypoints_break_the_limits() {
    let starts: Vec<f64> = (0..12).map(|uav| 25.0 * f64::from(uav)).collect();
    let (mut world, mut stream) = (world(&settings(&starts), &[(0.0, 0.0)]), Seed::new(3).stream());
    let mut closest_m = f64::INFINITY;
    for _ in 0..300 {
        let (before, elapsed_s) = (world.uavs.clone(), stream.random_range(0.1..5.0));
        let mut point =
            || Point::new(stream.random_range(0.0..80.0), stream.random_range(0.0..80.0));
        world.fly(&starts.iter().map(|_| vec![point(), point()]).collect::<Vec<_>>(), elapsed_s);
        for (index, (uav, before)) in world.uavs.iter().zip(before).enumerate() {
            assert!(uav.position.distance_m(before.position) <= 10.0 * elapsed_s + 1e-9);
            let gaps_m = world.uavs[..index].iter().map(|it| it.position.distance_m(uav.position));
            closest_m = gaps_m.fold(closest_m, f64::min);
        }
    }
    assert!((20.0 - 1e-9..20.5).contains(&closest_m), "{closest_m}");
}

#[test]
fn a_battery_lasts_its_capacity_over_the_net_power_and_never_overfills() {
    let mut battery =
        Battery::full(&UavSettings { battery_wh: 1.0, solar_w: 20.0, ..Default::default() });
    assert_eq!((battery.supply(0.0, 100.0), battery.share_left()), (0, 1.0));
    let emptied_at: Vec<u32> = (1..=80).filter(|_| battery.supply(120.0, 1.0) > 0).collect();
    assert_eq!(emptied_at, [36, 72]);
    assert_eq!(battery.supply(3.0 * 3600.0, 0.0), 3);
}
