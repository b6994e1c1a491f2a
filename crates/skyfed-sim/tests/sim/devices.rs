//! The user's own hardware, a cap on the rate, and a model that stands in for another.

use approx::assert_relative_eq;
use skyfed_io::run_folder::UploadRow;
use skyfed_sim::Registry;
use skyfed_sim::engine::StopReason;
use skyfed_sim::scenario::{Comments, to_toml};

use crate::engine::QUICK;
use crate::{loaded, refusal, run, simulation};

const ALL: &str = "selection.method=all uav.radius_m=2000 channel.blockage=none training.epochs=2";

fn of<'a>(uploads: &'a [UploadRow], device: &'a str) -> impl Iterator<Item = &'a UploadRow> {
    uploads.iter().filter(move |upload| upload.device.as_deref() == Some(device))
}

#[test]
fn a_device_takes_the_time_and_energy_that_were_measured() {
    let devices = "[{name='pi',count=2,seconds_per_sample=0.05,compute_w=6,idle_w=2,tx_power_dbm=10},\
                   {name='cam',x_m=30,y_m=40,seconds_per_sample=0.1}]";
    let run = run(&format!("{QUICK} {ALL} rounds=1 fleet.devices={devices}"));
    assert_eq!(run.uploads.len(), 3);
    for pi in of(&run.uploads, "pi") {
        assert_relative_eq!(pi.compute_s, 0.05 * 4.0 * 2.0, max_relative = 1e-12);
        let expected_j = 4.0 * pi.compute_s + 0.01 * pi.upload_s + 2.0 * run.rounds[0].latency_s;
        assert_relative_eq!(pi.energy_j, expected_j, max_relative = 1e-9);
    }
    let cam = of(&run.uploads, "cam").next().unwrap();
    assert_eq!((cam.x_m, cam.y_m, cam.idle_j), (30.0, 40.0, 0.0));
    assert_relative_eq!(cam.compute_s, 0.8, max_relative = 1e-12);
}

#[test]
fn counts_come_first_and_shares_divide_the_rest_and_a_file_says_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("devices.csv");
    std::fs::write(&file, "Lab\r\nName;Count;Share;Idle (W)\r\na;4;;\r\nb;;3;0,5\r\n7;;;\r\n")
        .unwrap();
    let words = format!("{QUICK} {ALL} rounds=1 fleet.vehicles=20 fleet.devices=");
    let listed =
        format!("{words}[{{name='a',count=4}},{{name='b',share=3,idle_w=0.5}},{{name='7'}}]");
    let uploads = run(&listed).uploads;
    assert_eq!(["a", "b", "7"].map(|name| of(&uploads, name).count()), [4, 12, 4]);
    let scenario = loaded(&format!("{words}{}", file.display())).unwrap().scenario;
    assert_eq!(scenario, loaded(&listed).unwrap().scenario);

    let saved = folder.path().join("saved.toml");
    std::fs::write(&saved, to_toml(&scenario, &Registry::default(), Comments::Without)).unwrap();
    assert_eq!(loaded(saved.to_str().unwrap()).unwrap().scenario, scenario);
    std::fs::write(&file, "name,idle_w\na,1\nb,-1\n").unwrap();
    assert!(
        refusal(&format!("{words}{}", file.display()))
            .contains("devices.csv:3: idle_w: -1 is out of range")
    );
}

#[test]
fn a_trace_keeps_its_named_vehicles_and_gains_static_nodes_until_it_ends() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("trace.csv");
    std::fs::write(
        &file,
        "id,t,x,y\nbus,0,500,0\nbus,1,510,0\ncar,0,600,0\ncar,1,610,0\ncar,2,620,0\n",
    )
    .unwrap();
    let devices = "[{name='bus',idle_w=1},{name='pole',x_m=550,y_m=9}]";
    let run = run(&format!(
        "{QUICK} {ALL} rounds=1000 mobility.trace={} fleet.devices={devices}",
        file.display()
    ));
    let first: Vec<_> =
        run.uploads[..3].iter().map(|it| (it.vehicle.as_str(), it.device.as_deref())).collect();
    assert_eq!(first, [("bus", Some("bus")), ("car", None), ("static-0", Some("pole"))]);
    assert_eq!(run.reason, StopReason::TraceEnded);
    let mistyped = format!("city mobility.trace={} fleet.devices=[{{name='Bus'}}]", file.display());
    assert!(refusal(&mistyped).contains("no vehicle of the trace has this id"));
}

#[test]
fn a_table_sizes_the_fleet_only_if_nothing_else_does() {
    let size =
        |words| simulation(&format!("{QUICK} fleet.devices=[{{count=5}}] {words}")).vehicle_count();
    assert_eq!(["", "fleet.vehicles=40"].map(size), [5, 40]);
}

#[test]
fn a_budget_is_seen_and_ends_a_devices_part() {
    let devices =
        "[{name='cell',x_m=0,y_m=0,idle_w=1,energy_budget_j=9},{name='mains',x_m=9,y_m=0}]";
    let words = format!("{QUICK} {ALL} rounds=50 fleet.devices={devices}");
    let mut simulation = simulation(&words);
    simulation.next_round().unwrap();
    let seen = simulation.until_schedule().unwrap().unwrap().vehicles[0];
    assert_relative_eq!(
        seen.battery,
        1.0 - seen.history.spent_j / seen.device.energy_budget_j.unwrap()
    );
    let uploads = run(&words).uploads;
    let spent_j: Vec<f64> = of(&uploads, "cell").map(|upload| upload.energy_j).collect();
    assert!(spent_j.iter().sum::<f64>() >= 9.0 && spent_j.iter().rev().skip(1).sum::<f64>() < 9.0);
    assert_eq!(of(&uploads, "mains").count(), 50);
}

#[test]
fn a_cap_sets_the_time_of_a_stand_in_models_transfers() {
    let words = "rounds=2 fleet.vehicles=3 channel.fading=none channel.max_rate_bps=1e6 model.upload_bits=5e5";
    for upload in run(&format!("{QUICK} {ALL} {words}")).uploads {
        assert_relative_eq!(upload.bits, 5e5, max_relative = 1e-12);
        assert_relative_eq!(upload.upload_s, 0.5, max_relative = 1e-9);
        assert_relative_eq!(upload.download_s, 0.5, max_relative = 1e-9);
    }
}

#[test]
fn with_idle_power_and_a_cap_the_planners_still_reach_the_hindsight_cost() {
    let words = format!(
        "{QUICK} {ALL} rounds=5 fleet.vehicles=6 mobility.speed_kmh=0 channel.fading=none channel.max_rate_bps=2e6 \
         fleet.devices=[{{idle_w=30}},{{}}]"
    );
    let excess = |method| {
        run(&format!("{words} scheduler.method={method}"))
            .mean(|it| it.resource_cost / it.hindsight_cost.unwrap() - 1.0)
    };
    assert!(excess("nominal").abs() < 1e-6, "{}", excess("nominal"));
    assert!((-1e-9..0.01).contains(&excess("robust")), "{}", excess("robust"));
    assert!(excess("full") > 1e-3);
}

#[test]
fn a_table_that_cannot_be_is_refused() {
    for (words, cause) in [
        ("fleet.devices=[{x_m=1}]", "fleet.devices[0].x_m: a position needs both"),
        ("fleet.devices=[{name='a'},{name='a'}]", "fleet.devices[1].name"),
        ("fleet.devices=[{compute_w=1,idle_w=2}]", "not above idle_w"),
        ("fleet.devices=[{count=2,share=1}]", "fleet.devices[0].share"),
        ("fleet.devices=[{count=9}] fleet.vehicles=5", "9 devices, in a fleet of 5"),
        ("fleet.devices=[{idle_watts=1}]", "did you mean idle_w?"),
        ("fleet.devices=absent.csv", "absent.csv: cannot read it"),
        ("channel.max_rate_bps=1000", "channel.max_rate_bps"),
    ] {
        let refusal = refusal(&format!("city {words}"));
        assert!(refusal.contains(cause), "{refusal}");
    }
}
