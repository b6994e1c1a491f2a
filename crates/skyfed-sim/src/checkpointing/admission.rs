//! Deciding whether earlier work in a folder may be continued with today's settings and inputs.

use std::path::Path;

use serde_json::{Value, json};
use skyfed_io::InputError;
use skyfed_io::results::Outset;

use crate::Registry;
use crate::scenario::{Comments, Scenario, to_toml};

/// The one setting that may grow.
#[derive(Clone, Copy)]
pub(crate) enum Budget {
    Rounds,
    Steps,
}

impl Budget {
    fn key(self) -> &'static str {
        match self {
            Self::Rounds => "rounds",
            Self::Steps => "agent.steps",
        }
    }
}

/// Where work on this scenario starts in `folder`. It changes nothing there.
pub(crate) fn admit(
    folder: &Path,
    scenario: &Scenario,
    registry: &Registry,
    fingerprint: u32,
    budget: Budget,
) -> Result<Outset, InputError> {
    let scenario_toml = to_toml(scenario, registry, Comments::Without);
    let earlier = Outset::read(folder)?;
    if let Some(earlier) = &earlier {
        if earlier.scenario_toml != scenario_toml {
            check_settings(folder, &earlier.scenario_toml, scenario, budget)?;
        }
        if earlier.fingerprint.is_some_and(|earlier| earlier != fingerprint) {
            let cause = "an input file, such as the data, the trace or the policy, has changed \
                         since this was started, or only one of the two runs has real clients";
            let remedy = "put the earlier file back, or give --out a new folder";
            return Err(InputError::new(folder, cause, remedy));
        }
    }
    let checkpoint = earlier.and_then(|earlier| earlier.checkpoint);
    Ok(Outset { scenario_toml, fingerprint: Some(fingerprint), checkpoint })
}

/// Compares values and not text, so that a key which a later version adds has its default.
fn check_settings(
    folder: &Path,
    earlier_toml: &str,
    now: &Scenario,
    budget: Budget,
) -> Result<(), InputError> {
    let earlier: Scenario = toml::from_str(earlier_toml).map_err(|error| {
        let cause =
            format!("cannot read the settings that it was started with: {}", error.message());
        InputError::new(folder, cause, "use the skyfed that started it, or give --out a new folder")
    })?;
    let (earlier, now) = (json!(earlier), json!(now));
    let is_allowed =
        |change: &Change| change.key == budget.key() && change.now.as_u64() > change.was.as_u64();
    let Some(Change { key, was, now }) =
        changes("", &earlier, &now).into_iter().find(|change| !is_allowed(change))
    else {
        return Ok(());
    };
    let [was, now] = [was, now].map(|v| if v.is_null() { "unset".into() } else { v.to_string() });
    let cause = format!("it was started with other settings: {key} was {was}, and is now {now}");
    let remedy = format!(
        "resume with the same settings (only {} may grow), or give --out a new folder",
        budget.key()
    );
    Err(InputError::new(folder, cause, remedy))
}

struct Change<'a> {
    key: String,
    was: &'a Value,
    now: &'a Value,
}

fn changes<'a>(key: &str, was: &'a Value, now: &'a Value) -> Vec<Change<'a>> {
    let (Some(before), Some(after)) = (was.as_object(), now.as_object()) else {
        return (was != now).then(|| Change { key: key.into(), was, now }).into_iter().collect();
    };
    let dropped = before.keys().filter(|name| !after.contains_key(*name));
    let within = |name: &String| {
        changes(format!("{key}.{name}").trim_start_matches('.'), &was[name], &now[name])
    };
    after.keys().chain(dropped).flat_map(within).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::{PRESETS, load};

    #[test]
    fn every_preset_reads_back_as_itself() {
        let registry = Registry::default();
        for (name, _) in PRESETS {
            let scenario = load(Path::new(name), &[], &registry).unwrap().scenario;
            let text = to_toml(&scenario, &registry, Comments::Without);
            check_settings(Path::new(name), &text, &scenario, Budget::Rounds).unwrap();
        }
    }

    #[test]
    fn keys_that_an_earlier_version_lacked_have_their_defaults() {
        let check = |text| {
            check_settings(Path::new("d"), text, &Scenario::default(), Budget::Rounds)
                .map_err(|error| error.cause)
        };
        assert_eq!(check("rounds = 3"), Ok(()));
        assert!(
            check("stop.time_s = 9").unwrap_err().ends_with("time_s was 9.0, and is now unset")
        );
        assert!(check("agent.steps = 3").unwrap_err().contains("agent.steps was 3"));
        assert!(check("of_a_later_version = 1").unwrap_err().contains("of_a_later_version"));
    }
}
