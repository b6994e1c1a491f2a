//! Compares the sidelink with the simulated curves of Gonzalez-Martin et al. (IEEE TVT 68(2), 2019).
//!
//! `mode4_curves CSV` prints the error in each published setting; `mode4_curves` alone, the speed.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use serde::Deserialize;
use skyfed_core::{Dbm, Seed, SettingError, VehicleId};
use skyfed_world::channel::{Channel, ChannelSettings};
use skyfed_world::queue::{Queue, QueueSettings};
use skyfed_world::sidelink::{
    Access, Choice, Decision, Modulation, Sensed, Sidelink, SidelinkSettings, Standard,
};
use skyfed_world::traffic::{MobilitySettings, Roads, Traffic};

const WARM_UP_S: f64 = 3.0;

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Published {
    pub density_veh_per_m: f64,
    pub rate_hz: f64,
    pub tx_power_dbm: f64,
    pub subchannels: usize,
    distance_m: f64,
    pdr_sim: f64,
}

/// Over a curve's distances, in percentage points.
pub struct Errors {
    pub setting: Published,
    pub mean: f64,
    pub worst: f64,
    pub bias: f64,
}

pub fn highway(
    settings: &SidelinkSettings,
    vehicles: usize,
    density_per_m: f64,
) -> Result<Sidelink, SettingError> {
    let mobility = MobilitySettings {
        roads: Roads::Highway,
        speed_kmh: 70.0,
        density_per_m,
        ..Default::default()
    };
    Sidelink::new(settings, Traffic::generate(&mobility, vehicles, Seed::new(1))?, Seed::new(1))
}

/// Adds a UAV 100 m above the busiest point.
pub fn listen(
    sidelink: &mut Sidelink,
    channel: &ChannelSettings,
    queue: &QueueSettings,
) -> skyfed_core::Uav {
    let uav = skyfed_core::Uav {
        id: skyfed_core::UavId(0),
        position: sidelink.traffic().busiest_point(500.0),
        altitude_m: 100.0,
        radius_m: 500.0,
        roadside: false,
    };
    let seed = Seed::new(1);
    sidelink.listen_from(Channel::new(channel, seed), uav, Queue::new(queue, seed, 0.0, 1000.0));
    uav
}

pub fn compare(csv: &Path, road_m: f64, measured_s: f64) -> Result<Vec<Errors>, Box<dyn Error>> {
    let rows: Vec<Published> =
        csv::Reader::from_path(csv)?.deserialize().collect::<Result<_, _>>()?;
    let mut errors = Vec::new();
    for curve in rows.chunk_by(|a, b| a.distance_m < b.distance_m) {
        let setting = curve[0];
        let settings = SidelinkSettings {
            rate_hz: setting.rate_hz,
            tx_power_dbm: Dbm(setting.tx_power_dbm),
            subchannels: setting.subchannels,
            ..Default::default()
        };
        let vehicles = (road_m * setting.density_veh_per_m).round() as usize;
        let mut sidelink = highway(&settings, vehicles, setting.density_veh_per_m)?;
        sidelink.run(WARM_UP_S, &mut Standard);
        sidelink.take_statistics();
        sidelink.run(WARM_UP_S + measured_s, &mut Standard);
        let ours = sidelink.take_statistics().by_distance();
        if !ours.iter().map(|row| row.distance_m).eq(curve.iter().map(|row| row.distance_m)) {
            return Err("each curve must have every 25 m from 0 to 500 m, in order".into());
        }
        let gaps =
            || ours.iter().zip(curve).map(|(ours, theirs)| 100.0 * (ours.pdr - theirs.pdr_sim));
        errors.push(Errors {
            setting,
            mean: gaps().map(f64::abs).sum::<f64>() / curve.len() as f64,
            worst: gaps().map(f64::abs).fold(0.0, f64::max),
            bias: gaps().sum::<f64>() / curve.len() as f64,
        });
    }
    Ok(errors)
}

/// Costs what a learning agent's access does: it senses for every packet.
struct Sensing;

impl Access for Sensing {
    fn decide(&mut self, _: VehicleId, sensed: &Sensed) -> Decision {
        let stays = std::hint::black_box(sensed).uav_heard;
        let resource = if stays { Choice::Keep } else { Choice::Quietest { share: 0.05 } };
        Decision { resource, power_dbm: sensed.standard_power_dbm }
    }
}

fn time(name: &str, mut sidelink: Sidelink, simulated_s: f64, access: &mut impl Access) {
    let start = Instant::now();
    sidelink.run(simulated_s, access);
    let taken_s = start.elapsed().as_secs_f64();
    let statistics = sidelink.take_statistics();
    println!(
        "{name}: {:.1} times real time, {:.2} µs a packet, busy ratio {:.2}, delivery ratio {:.3}",
        simulated_s / taken_s,
        1e6 * taken_s / statistics.sent as f64,
        statistics.busy_ratio(),
        statistics.delivery_ratio(),
    );
}

fn print_speed() -> Result<(), SettingError> {
    for (vehicles, density_per_m) in [(1500, 0.1), (1500, 0.3), (3000, 0.3)] {
        let sidelink = highway(&SidelinkSettings::default(), vehicles, density_per_m)?;
        time(
            &format!("{vehicles} vehicles at {density_per_m} per m"),
            sidelink,
            2.0,
            &mut Standard,
        );
    }
    let crowded = SidelinkSettings {
        rate_hz: 50.0,
        packet_bytes: 1000,
        modulation: Modulation::Qam16,
        ..Default::default()
    };
    let mut sidelink = highway(&crowded, 20, 0.05)?;
    listen(&mut sidelink, &ChannelSettings::default(), &QueueSettings::default());
    time("20 vehicles at 50 Hz and a UAV, standard", sidelink.clone(), 200.0, &mut Standard);
    time("20 vehicles at 50 Hz and a UAV, sensing", sidelink, 200.0, &mut Sensing);
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let Some(csv) = std::env::args_os().nth(1) else { return Ok(print_speed()?) };
    println!("| Vehicles per m | Hz | dBm | Subchannels | Mean error | Worst | Bias |");
    println!("|---|---|---|---|---|---|---|");
    for Errors { setting, mean, worst, bias } in compare(csv.as_ref(), 5000.0, 4.0)? {
        let Published { density_veh_per_m, rate_hz, tx_power_dbm, subchannels, .. } = setting;
        println!(
            "| {density_veh_per_m} | {rate_hz} | {tx_power_dbm} | {subchannels} \
             | {mean:.1} | {worst:.1} | {bias:+.1} |"
        );
    }
    Ok(())
}
