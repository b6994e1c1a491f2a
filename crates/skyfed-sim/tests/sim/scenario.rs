use std::path::Path;

use serde_json::Value;
use skyfed_sim::scenario::{Comments, PRESETS, Scenario, scenario_schema, to_markdown, to_toml};
use skyfed_sim::{Progress, Registry};

use crate::{loaded, refusal, simulation_with};

fn in_file<T>(text: &str, then: impl FnOnce(&str) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.toml");
    std::fs::write(&path, text).unwrap();
    then(path.to_str().unwrap())
}

#[test]
fn a_written_scenario_loads_as_itself() {
    let awkward =
        r#"stop.time_s=1e-3 uav.position_m=[-0.1,1e8] seed=9e15 mobility.trace=a'b"c\d#.xml"#;
    for (preset, _) in PRESETS {
        let scenario = loaded(&format!("{preset} {awkward}")).unwrap().scenario;
        for comments in [Comments::With, Comments::Without] {
            let text = to_toml(&scenario, &Registry::default(), comments);
            assert_eq!(in_file(&text, |path| loaded(path).unwrap().scenario), scenario);
        }
    }
    assert_eq!(loaded("city").unwrap().scenario, Scenario::default());
}

#[test]
fn flags_beat_the_file_which_beats_its_preset() {
    let text = "\u{feff}preset = 'plain'\r\nrounds = 1e1\r\nseed = 4\r\n[training]\r\nlr = 1\r\n[data]\r\npath = 'd'";
    in_file(text, |path| {
        let scenario = loaded(&format!("{path} seed=5 selection.method=all")).unwrap().scenario;
        assert_eq!((scenario.rounds, scenario.seed, scenario.training.lr), (10, 5, 1.0));
        assert_eq!((scenario.training.batch, scenario.scheduler.method.as_str()), (32, "full"));
        assert_eq!(scenario.selection.method, "all");
        assert_eq!(scenario.data.path.unwrap(), Path::new(path).with_file_name("d"));
    });
}

#[test]
fn a_fault_in_a_file_is_named_with_its_line() {
    let cases = [
        (
            "seed = 1\n[uav]\naltitud_m = 5",
            ":3: uav.altitud_m: there is no such key (did you mean altitude_m?)",
        ),
        ("\nvehicles = 5", ":2: vehicles: there is no such key (did you mean fleet.vehicles?)"),
        ("[chanel]\nfading = 'none'", ":1: chanel: there is no such key (did you mean channel?)"),
        (
            "[attack]\n\nfraction = 30",
            ":3: attack.fraction: 30 is out of range; give a number from 0 to 1",
        ),
        ("\nmobility.trace = 'absent.xml'", ":2: mobility.trace: "),
        ("stop.time_s = nan", ":1: stop.time_s: it is empty or not finite"),
        ("fleet.cpu_hz = [1e9, -1]", ":1: fleet.cpu_hz[1]: -1 is out of range"),
        ("rounds = '5'", ":1: rounds: it cannot be \"5\"; give a whole number"),
        ("preset = 'cty'", ":1: preset: \"cty\" is unknown (did you mean city?)"),
        ("\n\nmodel.name = lenet", ":3: \"model.name = lenet\" is not valid TOML"),
        (
            "[scheduler]\ndeadline_s = 0.002",
            ":2: scheduler.deadline_s: no upload could ever succeed",
        ),
    ];
    for (text, expected) in cases {
        let message = in_file(text, refusal);
        assert!(message.contains(&format!("mine.toml{expected}")), "{message}");
    }
}

#[test]
fn a_fault_in_a_flag_or_between_settings_is_named() {
    let cases = [
        ("citty", "no such file or preset (did you mean city?)"),
        ("city rounds", "--set rounds: rounds: it has no value"),
        ("city rounds=2.5", "--set rounds=2.5: rounds: 2.5 is not whole"),
        ("city rounds.x=1", "rounds.x: there is no such key"),
        ("city scheduler.method=nomnal", "(did you mean nominal?); give one of"),
        ("city mobility.trace=absent.xml", "absent.xml: cannot read it"),
        ("city data.path=somewhere", "the digits are built in"),
        ("city data.set=mnist data.path=absent", "absent"),
        ("city fleet.vehicles=2000", "--set fleet.vehicles=2000: fleet.vehicles: 1442 training"),
        ("city scheduler.deadline_s=0.05", "with 1250000 Hz"),
        ("city channel.blockage=none channel.los_loss_db=120", "no upload could ever succeed"),
        ("city fleet.rounds=3", "(did you mean rounds before any section?)"),
        ("city channel.bandwidth_hz=100", "no upload could ever succeed"),
        ("city fleet.cycles_per_flop=1e6", "raise the deadline or fleet.cpu_hz"),
        ("city uav.position_m=[9000,0]", "uav.position_m: no upload could ever succeed"),
    ];
    for (words, expected) in cases {
        assert!(refusal(words).contains(expected), "{}", refusal(words));
    }
}

/// Every choice and both ends of every range, as `KEY=VALUE`.
fn extremes(key: &str, node: &Value) -> Vec<String> {
    if let Some(fields) = node["properties"].as_object() {
        let inside = |name| format!("{key}.{name}").trim_start_matches('.').to_owned();
        return fields.iter().flat_map(|(name, node)| extremes(&inside(name), node)).collect();
    }
    let ends = |node: &Value| [node["minimum"].clone(), node["maximum"].clone()];
    let lists =
        ends(&node["items"]).map(|end| if end.is_null() { end } else { vec![end; 2].into() });
    let choices = node["enum"]
        .as_array()
        .or(node["anyOf"][0]["enum"].as_array())
        .cloned()
        .unwrap_or_default();
    let described = node["oneOf"].as_array().into_iter().flatten().map(|one| one["const"].clone());
    let values = ends(node).into_iter().chain(lists).chain(choices).chain(described);
    values.filter(|value| !value.is_null()).map(|value| format!("{key}={value}")).collect()
}

#[test]
fn every_extreme_setting_is_refused_or_gives_finite_results() {
    // These are valid, but would download a data set or take long.
    let slow =
        ["mnist", "cifar", "epochs=1000", "vehicles=1000000", "vehicle=1000000", "samples=10000"];
    let mut settings = extremes("", &scenario_schema(&Registry::default()));
    settings.retain(|setting| !slow.iter().any(|word| setting.contains(word)));
    assert!(settings.len() > 100);
    for (index, setting) in settings.iter().enumerate() {
        let partner = &settings[(index * 37 + 11) % settings.len()];
        for words in [format!("city {setting}"), format!("city {setting} {partner}")] {
            match simulation_with(&words, &Registry::default()) {
                Err(error) => assert!(error.is_bad_input(), "{words}: {error}"),
                Ok(mut simulation) => {
                    if let Progress::Round(row, _) = simulation.next_round().expect(&words) {
                        let sum = row.resource_cost
                            + row.hindsight_cost.unwrap_or(0.0)
                            + row.uav_energy_j;
                        assert!(sum.is_finite() && row.time_s > 0.0, "{words}: {row:?}");
                    }
                }
            }
        }
    }
}

#[test]
fn the_generated_docs_are_current() {
    let registry = Registry::default();
    let intro = "# Settings\n\nGenerated from the settings types. [Scenarios](scenarios.md) says how \
                 to give them.\n\n";
    let schema = serde_json::to_string_pretty(&scenario_schema(&registry)).unwrap() + "\n";
    let pages = [
        ("settings.md", intro.to_owned() + &to_markdown(&registry)),
        ("scenario.schema.json", schema),
    ];
    for (name, text) in pages {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name);
        if std::env::var_os("SKYFED_UPDATE_DOCS").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        let stale = std::fs::read_to_string(&path).unwrap() != text;
        assert!(!stale, "docs/{name} is stale: run this test with SKYFED_UPDATE_DOCS=1");
    }
}

#[test]
fn a_changed_setting_that_has_no_effect_is_pointed_out() {
    let idle = |words: &str, training| loaded(words).unwrap().idle_settings(training).join("; ");
    assert!(idle("vecn scheduler.policy=p", false).contains("it needs scheduler.method=policy"));
    assert!(idle("frl agent.name=dqn training.lr=1", false).contains("; agent.name has no effect"));
    assert_eq!(idle("vecn agent.name=td3 training.curve_from=run", true), "");
    let share = "city aggregation.assumed_attacker_share=0.1";
    assert!(idle(share, false).contains("it needs krum"));
    assert_eq!(idle(&format!("{share} aggregation.mixing=nearest-neighbours"), false), "");
    for (preset, _) in PRESETS {
        assert_eq!(idle(preset, false), "");
    }
}
