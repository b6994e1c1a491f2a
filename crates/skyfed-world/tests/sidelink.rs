#[expect(dead_code, reason = "the example's main is not run")]
#[path = "../examples/mode4_curves.rs"]
mod curves;

use std::path::Path;
use std::sync::Arc;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use curves::{highway, listen};
use skyfed_core::{Db, Dbm, Fix, Point, Seed, Trace, Track, Uav, VehicleId};
use skyfed_world::channel::{Blockage, ChannelSettings};
use skyfed_world::queue::QueueSettings;
use skyfed_world::sidelink::{
    Access, Choice, Decision, Fate, Format, Modulation, RestoreError, Sensed, Sidelink,
    SidelinkSettings, Standard, Statistics, Technology,
};
use skyfed_world::traffic::{MobilitySettings, Traffic};
use statrs::distribution::{ContinuousCDF, Normal};

const BLIND: Choice = Choice::Quietest { share: 1.0 };

/// Always makes one choice, keeps what it is told, and checks that decisions and fates alternate.
struct Log {
    choice: Choice,
    undecided: Vec<VehicleId>,
    sensed: Vec<Sensed>,
    fates: Vec<(VehicleId, Fate)>,
}

fn always(choice: Choice) -> Log {
    Log { choice, undecided: Vec::new(), sensed: Vec::new(), fates: Vec::new() }
}

impl Access for Log {
    fn decide(&mut self, vehicle: VehicleId, sensed: &Sensed) -> Decision {
        assert!(!self.undecided.contains(&vehicle));
        self.undecided.push(vehicle);
        self.sensed.push(*sensed);
        Decision { resource: self.choice, power_dbm: sensed.standard_power_dbm }
    }

    fn outcome(&mut self, vehicle: VehicleId, fate: &Fate) {
        self.undecided.swap_remove(self.undecided.iter().position(|id| *id == vehicle).unwrap());
        self.fates.push((vehicle, *fate));
    }
}

/// Each packet takes a whole subframe, of which there are 20 in a period.
fn whole_band() -> SidelinkSettings {
    SidelinkSettings {
        rate_hz: 50.0,
        packet_bytes: 1000,
        modulation: Modulation::Qam16,
        ..Default::default()
    }
}

/// Vehicles that drive east together, each from its x and between its two times.
fn convoy(settings: &SidelinkSettings, speed_mps: f64, vehicles: &[(f64, [f64; 2])]) -> Sidelink {
    let track = |(x_m, times_s): &(f64, [f64; 2])| {
        let fix = |time_s: f64| Fix { time_s, position: Point::new(x_m + speed_mps * time_s, 0.0) };
        Track { name: x_m.to_string(), spells: vec![times_s.map(fix).into()] }
    };
    let trace = Trace { start_s: 0.0, end_s: 1e4, tracks: vehicles.iter().map(track).collect() };
    Sidelink::new(settings, Traffic::replay(Arc::new(trace)), Seed::new(1)).unwrap()
}

const ALWAYS: [f64; 2] = [0.0, 1e4];

fn measure(sidelink: &mut Sidelink, seconds: f64, access: &mut impl Access) -> Statistics {
    sidelink.run(sidelink.time_s() + seconds, access);
    sidelink.take_statistics()
}

#[test]
#[ignore = "needs SKYFED_TEST_DATA"]
fn agrees_with_the_published_curves() {
    let data = std::env::var("SKYFED_TEST_DATA").unwrap();
    let csv = Path::new(&data).join("sidelink/cv2x_mode4_pdr_vs_distance.csv");
    let errors = curves::compare(&csv, 3000.0, 2.0).unwrap();
    assert_eq!(errors.len(), 12);
    for curves::Errors { setting, mean, .. } in errors {
        // The aim is 3 in all but the one at 20 Hz. That with 2 subchannels misses it: see the docs.
        let crowded = setting.density_veh_per_m == 0.3
            && (setting.rate_hz == 20.0 || setting.subchannels == 2);
        assert!(mean <= if crowded { 7.0 } else { 3.0 }, "{mean} in {setting:?}");
    }
}

#[test]
fn reservations_last_and_are_kept_as_the_standard_says() {
    for (keep_probability, rate_hz, mean_counter) in
        [(0.0, 10.0, 10.0), (0.8, 10.0, 10.0), (0.0, 20.0, 20.0), (0.8, 50.0, 50.0)]
    {
        let settings = SidelinkSettings { keep_probability, rate_hz, ..Default::default() };
        let mut log = always(Choice::Standard);
        let counts = measure(&mut highway(&settings, 10, 0.05).unwrap(), 110.0, &mut log);
        let expiries = counts.expiries as f64;
        assert!(expiries > 1000.0);
        assert_relative_eq!(counts.sent as f64 / expiries, mean_counter, max_relative = 0.04);
        // Seen from outside: a new resource almost always shows as a new delay.
        log.fates.sort_by_key(|(vehicle, _)| *vehicle);
        let moves =
            log.fates.windows(2).filter(|w| w[0].0 == w[1].0 && w[0].1.delay_s != w[1].1.delay_s);
        assert_abs_diff_eq!(
            moves.count() as f64 / expiries,
            1.0 - keep_probability,
            epsilon = 0.035
        );
        assert_abs_diff_eq!(
            counts.kept as f64 / expiries,
            keep_probability,
            epsilon = 0.035 * keep_probability
        );
    }
}

#[test]
fn half_duplex_loses_the_rate_times_a_subframe() {
    for rate_hz in [10.0, 20.0, 50.0] {
        let settings = SidelinkSettings { rate_hz, ..Default::default() };
        let mut sidelink = highway(&settings, 40, 0.1).unwrap();
        let rows = measure(&mut sidelink, 30.0, &mut always(BLIND)).by_distance();
        let attempts: u64 = rows.iter().map(|row| row.attempts).sum();
        let lost: f64 = rows.iter().map(|row| row.half_duplex * row.attempts as f64).sum();
        assert_relative_eq!(lost / attempts as f64, rate_hz * 1e-3, max_relative = 0.06);
    }
}

#[test]
fn the_sensing_loss_has_its_closed_form() {
    for (distance_m, loss_db) in [(300.0, 102.64), (400.0, 107.64), (500.0, 111.51)] {
        // So fast that each packet has a new shadow.
        let mut pair =
            convoy(&SidelinkSettings::default(), 500.0, &[(0.0, ALWAYS), (distance_m, ALWAYS)]);
        let row = measure(&mut pair, 1000.0, &mut Standard).by_distance()[distance_m as usize / 25];
        let expected = Normal::standard().cdf((loss_db - 110.5) / 3.0);
        let deviation = (expected * (1.0 - expected) / 1e4).sqrt();
        assert_abs_diff_eq!(
            row.below_threshold / (1.0 - row.half_duplex),
            expected,
            epsilon = 3.5 * deviation
        );
    }
}

#[test]
fn noise_alone_follows_the_block_error_curves() {
    // Data blocks, and a point of each scheme's curve.
    for (modulation, subchannels, blocks, snr_db, errors) in [
        (Modulation::Qpsk, 4, 10.0, 6.0, 0.4),
        (Modulation::Qpsk, 2, 15.0, 3.0, 0.5),
        (Modulation::Qam16, 4, 9.0, 6.0, 0.307),
    ] {
        let settings = SidelinkSettings {
            modulation,
            subchannels,
            rate_hz: 50.0,
            tx_power_dbm: Dbm(-95.0 + Db::from_ratio(blocks / 50.0).0 + snr_db + 102.64),
            sensing_threshold_dbm: Dbm(-120.0),
            shadowing_db: Db(0.0),
            ..Default::default()
        };
        let mut pair = convoy(&settings, 0.0, &[(0.0, ALWAYS), (300.0, ALWAYS)]);
        let row = measure(&mut pair, 200.0, &mut Standard).by_distance()[12];
        assert_abs_diff_eq!(row.noise / (1.0 - row.half_duplex), errors, epsilon = 0.015);
        assert_eq!(row.collision, 0.0);
    }
}

#[test]
fn a_packet_takes_the_room_that_its_size_needs() {
    let format = |settings: SidelinkSettings| highway(&settings, 2, 0.01).map(|link| link.format());
    assert_eq!(format(Default::default()), Ok(Format { mcs: 9, data_blocks: 10, subchannels: 1 }));
    assert_eq!(format(whole_band()), Ok(Format { mcs: 13, data_blocks: 36, subchannels: 4 }));
    let error = format(SidelinkSettings { packet_bytes: 1000, ..Default::default() }).unwrap_err();
    assert_eq!(error.key, "sidelink.packet_bytes");
    assert_eq!(error.remedy, "lower it to 871 or less, or use 16qam");
    assert!(format(SidelinkSettings { packet_bytes: 871, ..Default::default() }).is_ok());
    let at =
        |standard, rate_hz| format(SidelinkSettings { standard, rate_hz, ..Default::default() });
    assert_eq!(at(Technology::Lte, 25.0).unwrap_err().key, "sidelink.rate_hz");
    assert!(at(Technology::Nr, 25.0).is_ok() && at(Technology::Lte, 3.33).is_ok());
}

#[test]
fn blind_picks_load_the_band_as_balls_fill_bins_and_sensing_does_better() {
    let run = |standard, choice| {
        let mut sidelink =
            highway(&SidelinkSettings { standard, ..whole_band() }, 12, 0.1).unwrap();
        measure(&mut sidelink, 40.0, &mut always(choice))
    };
    let blind = run(Technology::Lte, BLIND);
    assert_abs_diff_eq!(blind.busy_ratio(), 1.0 - 0.95_f64.powi(11), epsilon = 0.005);
    assert_abs_diff_eq!(blind.mean_delay_s(), 0.0105, epsilon = 2e-4);
    assert!(blind.delivery_ratio() < 0.75);
    for standard in [Technology::Lte, Technology::Nr] {
        let ratio = run(standard, Choice::Standard).delivery_ratio();
        assert!(ratio > 0.9, "{standard:?}: {ratio}");
    }
}

#[test]
fn a_vehicle_senses_its_neighbour_and_never_itself() {
    let settings = SidelinkSettings { delay_budget_ms: 20, shadowing_db: Db(0.0), ..whole_band() };
    let noise_dbm = -95.0 + 10.0 * (36.0_f32 / 50.0).log10();
    let mut log = always(Choice::Keep);
    measure(&mut convoy(&settings, 0.0, &[(0.0, ALWAYS)]), 1.0, &mut log);
    let alone = log.sensed.last().unwrap();
    assert_abs_diff_eq!(alone.quiet_dbm[..], [noise_dbm; 4], epsilon = 1e-3);
    assert_eq!((alone.busy_ratio, alone.reservation_packets, alone.uav_sinr_db), (0.0, 49, None));

    let mut log = always(Choice::Keep);
    measure(&mut convoy(&settings, 0.0, &[(0.0, ALWAYS), (100.0, ALWAYS)]), 1.0, &mut log);
    assert_relative_eq!(log.sensed.last().unwrap().busy_ratio, 1.0 / 19.0);
}

#[test]
fn loads_thin_the_packets_or_overfill_the_queue() {
    for (queue_packets, delay_budget_ms) in [(2, 1000), (100, 70)] {
        let settings = SidelinkSettings { queue_packets, delay_budget_ms, ..whole_band() };
        let mut pair = convoy(&settings, 0.0, &[(0.0, ALWAYS), (50.0, ALWAYS)]);
        pair.set_loads(&[0.3, 1.5]);
        let mut log = always(Choice::Standard);
        let counts = measure(&mut pair, 200.0, &mut log);
        assert_relative_eq!(counts.due_by_vehicle[0] as f64, 3000.0, max_relative = 0.05);
        assert_relative_eq!(counts.due_by_vehicle[1] as f64, 15_000.0, max_relative = 0.02);
        assert_relative_eq!(counts.dropped as f64, 5000.0, max_relative = 0.05);
        assert_eq!(counts.due(), counts.sent + counts.dropped);
        assert!(counts.generated - counts.due() <= 10);
        let longest_s = log.fates.iter().map(|(_, fate)| fate.delay_s).fold(0.0, f64::max);
        assert_eq!(longest_s, if queue_packets == 2 { 0.04 } else { 0.07 });
    }
}

#[test]
fn vehicles_come_and_go() {
    let vehicles = [(0.0, [0.0, 3.95]), (50.0, [2.0, 5.95]), (1e5, [1.0, 2.95])];
    let mut log = always(Choice::Standard);
    let counts = measure(&mut convoy(&SidelinkSettings::default(), 0.0, &vehicles), 8.0, &mut log);
    assert_eq!((counts.generated, counts.sent + counts.dropped), (100, 100));
    assert!(log.undecided.is_empty());
    for (due, expected) in counts.due_by_vehicle.iter().zip([20, 20, 0]) {
        assert!(due.abs_diff(expected) <= 1, "{:?}", counts.due_by_vehicle);
    }
}

#[test]
fn the_highway_is_a_ring_and_the_grid_has_corners() {
    // No two vehicles on 400 m of ring are farther apart than 200 m and the road's width.
    let settings = SidelinkSettings { range_m: 202.0, ..Default::default() };
    let counts = measure(&mut highway(&settings, 20, 0.05).unwrap(), 5.0, &mut Standard);
    assert_eq!(counts.due(), 19 * counts.sent);

    let traffic = Traffic::generate(&MobilitySettings::default(), 60, Seed::new(1)).unwrap();
    let mut grid = Sidelink::new(&settings, traffic, Seed::new(1)).unwrap();
    let rows = measure(&mut grid, 60.0, &mut Standard).by_distance();
    // In line of sight hardly any would be too weak at 250 m.
    assert!(rows[1].pdr > 0.95 && (0.3..0.95).contains(&rows[10].below_threshold), "{rows:?}");
}

#[test]
fn the_uav_hears_within_its_link_budget_and_its_coverage() {
    let channel =
        ChannelSettings { blockage: Blockage::None, shadowing_db: Db(0.0), ..Default::default() };
    let mut sidelink = convoy(&SidelinkSettings::default(), 0.0, &[(0.0, ALWAYS)]);
    let queue = QueueSettings { background_per_s: 0.0, service_per_s: 500.0, ..Default::default() };
    let above = Uav { position: Point::default(), ..listen(&mut sidelink, &channel, &queue) };
    let mut log = always(Choice::Keep);
    sidelink.run(1.0, &mut log);
    sidelink.take_statistics();
    let mut fly = |uav| {
        sidelink.move_uav(uav);
        (
            measure(&mut sidelink, 200.0, &mut log),
            *log.sensed.last().unwrap(),
            log.fates.last().unwrap().1,
        )
    };
    // 25 dBm with the antennas falls to -80 dBm at 718 m. Noise in 10 blocks is -102.45 dBm.
    let (counts, sensed, fate) = fly(Uav { altitude_m: 710.0, ..above });
    assert!(counts.uav_decoded >= 1997 && counts.uav_offered == 2000 && sensed.uav_heard);
    assert_abs_diff_eq!(sensed.uav_sinr_db.unwrap(), 22.54, epsilon = 0.02);
    assert_abs_diff_eq!(counts.uav_mean_delay_s(), fate.delay_s + 0.002, epsilon = 2e-4);
    let (counts, sensed, fate) = fly(Uav { altitude_m: 725.0, ..above });
    assert!(
        counts.uav_decoded == 0
            && sensed.uav_heard_share < 1e-3
            && fate.uav_due
            && !fate.uav_delivered
    );
    let (counts, sensed, fate) = fly(Uav { position: Point::new(510.0, 0.0), ..above });
    assert!(counts.uav_offered == 0 && sensed.uav_sinr_db.is_none() && !fate.uav_due);
}

#[test]
fn packets_collide_at_the_uav_and_overflow_its_queue() {
    let channel =
        ChannelSettings { blockage: Blockage::None, shadowing_db: Db(0.0), ..Default::default() };
    let mut sidelink = convoy(&whole_band(), 0.0, &[(0.0, ALWAYS); 10]);
    listen(&mut sidelink, &channel, &QueueSettings { service_per_s: 100.0, ..Default::default() });
    let counts = measure(&mut sidelink, 60.0, &mut always(BLIND));
    // Equally strong, so a packet gets through only if it is alone.
    assert_abs_diff_eq!(
        counts.uav_decoded as f64 / counts.uav_offered as f64,
        0.95_f64.powi(9),
        epsilon = 0.012
    );
    let served = (counts.uav_decoded - counts.uav_dropped) as f64;
    assert_relative_eq!(served, 6000.0, max_relative = 0.04);
    assert_eq!(counts.uav_late as f64, served);
}

#[test]
fn pausing_saving_and_restoring_change_nothing() {
    let start = |vehicles| {
        let mut sidelink = highway(&whole_band(), vehicles, 0.05).unwrap();
        listen(&mut sidelink, &ChannelSettings::default(), &QueueSettings::default());
        sidelink
    };
    let (mut first, mut second) = (start(20), start(20));
    first.run(1.234, &mut Standard);
    let saved = first.save();
    second.restore(&saved).unwrap();
    let whole = measure(&mut start(20), 3.0, &mut Standard);
    assert_eq!(measure(&mut second, 1.766, &mut Standard), whole);
    let mut parts = first.take_statistics();
    parts += measure(&mut first, 1.766, &mut Standard);
    assert_relative_eq!(parts.uav_total_delay_s, whole.uav_total_delay_s, max_relative = 1e-12);
    assert_eq!(Statistics { uav_total_delay_s: whole.uav_total_delay_s, ..parts }, whole);

    assert!(matches!(start(21).restore(&saved), Err(RestoreError::Different)));
    assert!(matches!(second.restore(&saved[..100]), Err(RestoreError::Damaged(_))));
}

#[test]
fn every_setting_in_range_runs_and_accounts_for_its_packets() {
    use rand::RngExt;
    for seed in 0..60 {
        let mut stream = Seed::new(seed).stream();
        let settings = SidelinkSettings {
            standard: Technology::Nr,
            rate_hz: [1.0, 5.0, 10.0, 50.0, 500.0][stream.random_range(0..5)],
            subchannels: stream.random_range(1..=10),
            packet_bytes: stream.random_range(1..=775),
            delay_budget_ms: [1, 7, 100, 5000][stream.random_range(0..4)],
            queue_packets: 1,
            candidate_share: stream.random_range(0.01..=1.0),
            reselect_after_skips: Some(1),
            ..Default::default()
        };
        let mut sidelink = highway(&settings, 6, 0.02).unwrap();
        sidelink.set_loads(&[0.0, 0.5, 3.0]);
        let choices = [Choice::Standard, Choice::Keep, Choice::Quietest { share: 0.0 }];
        let mut log = always(choices[seed as usize % 3]);
        let counts = measure(&mut sidelink, 2.5, &mut log);
        assert_eq!(counts.generated, counts.sent + counts.dropped + log.undecided.len() as u64);
        assert!(log.sensed.iter().flat_map(|sensed| sensed.quiet_dbm).all(f32::is_finite));
    }
}
