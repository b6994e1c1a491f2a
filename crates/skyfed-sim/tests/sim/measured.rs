//! Channels from standards, from buildings and from measured signals.

use approx::assert_relative_eq;
use skyfed_core::Db;

use crate::engine::QUICK;
use crate::{refusal, run, simulation};

/// Two nodes 100 m either side of the UAV, on a channel without chance.
const PAIR: &str = "selection.method=all channel.fading=none channel.shadowing_db=0 channel.antenna_gain_db=0 \
                    uav.position_m=[0,0] fleet.devices=[{name='east',x_m=100,y_m=0},{name='west',x_m=-100,y_m=0}]";

fn losses_db(words: &str) -> Vec<f64> {
    let mut simulation = simulation(&format!("{QUICK} {PAIR} {words}"));
    let seen = simulation.until_schedule().unwrap().unwrap();
    seen.vehicles.iter().map(|vehicle| -Db::from_ratio(vehicle.estimate.mean_gain).0).collect()
}

fn file(folder: &tempfile::TempDir, name: &str, text: &str) -> String {
    std::fs::write(folder.path().join(name), text).unwrap();
    folder.path().join(name).display().to_string()
}

#[test]
fn a_building_blocks_the_link_behind_it_and_must_be_near_the_traffic() {
    let folder = tempfile::tempdir().unwrap();
    let town = r#"<additional><poly type="building" shape="85,-5 95,-5 95,5 85,5"/></additional>"#;
    let buildings = format!("mobility.buildings={}", file(&folder, "town.xml", town));
    // Free space loses 81.48 dB over this link.
    assert_relative_eq!(&losses_db(&buildings)[..], &[101.48, 82.48][..], epsilon = 0.005);
    let low = losses_db(&format!("{buildings} mobility.building_height_m=6"));
    assert_relative_eq!(&low[..], &[82.48, 82.48][..], epsilon = 0.005);
    let tabled =
        losses_db(&format!("{buildings} channel.model=al-hourani channel.blockage=high-rise"));
    assert_relative_eq!(&tabled[..], &[81.48 + 34.0, 81.48 + 2.3][..], epsilon = 0.005);

    file(&folder, "town.xml", &town.replace("5,", "5000,"));
    assert!(refusal(&format!("city {buildings}")).contains("none is near the traffic"));
}

#[test]
fn tr_36777_gives_its_loss_and_shadowing() {
    let losses: Vec<f64> = (0..100)
        .flat_map(|seed| {
            losses_db(&format!("channel.model=tr36777-uma uav.altitude_m=150 seed={seed}"))
        })
        .collect();
    let mean = losses.iter().sum::<f64>() / 200.0;
    let deviation = (losses.iter().map(|loss| (loss - mean).powi(2)).sum::<f64>() / 199.0).sqrt();
    // Three standard errors.
    assert_relative_eq!(mean, 28.0 + 22.0 * 100_f64.hypot(150.0).log10() + 6.02, epsilon = 0.37);
    assert_relative_eq!(deviation, 4.64 * (-0.99_f64).exp(), epsilon = 0.26);
}

#[test]
fn a_model_refuses_settings_outside_its_range() {
    for (words, key) in [
        ("tr36777-umi uav.altitude_m=20", "uav.altitude_m"),
        ("tr36777-rma uav.altitude_m=301", "uav.altitude_m"),
        ("tr36777-uma uav.radius_m=4001", "uav.radius_m"),
        ("tr36777-rma channel.carrier_hz=28e9", "channel.carrier_hz"),
        ("al-hourani channel.carrier_hz=5.9e9", "channel.carrier_hz"),
        ("al-hourani channel.blockage=none", "channel.blockage"),
    ] {
        let refusal = refusal(&format!("city channel.model={words}"));
        assert!(refusal.starts_with(&format!("--set {key}=")), "{refusal}");
    }
    simulation("city channel.model=tr36777-rma uav.altitude_m=20 uav.radius_m=5000");
}

#[test]
fn a_measured_signal_is_the_channel_of_its_namesake_or_of_all() {
    let folder = tempfile::tempdir().unwrap();
    let replay = |name, text| format!("signal.replay={}", file(&folder, name, text));
    let steps = "time,path_loss\n0,70\n1,90\n";
    let named = losses_db(&format!("channel.blockage=none {}", replay("west.csv", steps)));
    assert_relative_eq!(&named[..], &[82.48, 70.0][..], epsilon = 0.005);
    assert_relative_eq!(
        &losses_db(&replay("drive.csv", steps))[..],
        &[70.0, 90.0][..],
        epsilon = 1e-9
    );
    // The UAV's 33 dBm against -95 dBm of noise.
    assert_relative_eq!(
        losses_db(&replay("drive.csv", "time,snr,rsrp\n0,20,-80\n1,20,-80\n"))[0],
        108.0,
        epsilon = 1e-9
    );
    assert!(
        refusal(&format!("city {}", replay("drive.csv", "time,rsrp\n0,-80\n1,-80\n")))
            .contains("signal.tx_power_dbm")
    );
}

#[test]
fn an_upload_waits_out_a_replayed_outage() {
    let folder = tempfile::tempdir().unwrap();
    let log = file(&folder, "east.csv", "time,path_loss\n0,0\n1,0\n2,70\n3,70\n");
    let run = run(&format!("{QUICK} {PAIR} rounds=1 channel.downlink=ideal signal.replay={log}"));
    let end_s = run.uploads[0].compute_s + run.uploads[0].upload_s;
    assert!((2.0..2.1).contains(&end_s), "{end_s}");
}
