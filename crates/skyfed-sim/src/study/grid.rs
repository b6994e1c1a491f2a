//! From `--vary` to the arms of a study, and their names.

use std::collections::BTreeMap;

use skyfed_core::SettingError;
use skyfed_io::study_folder::ArmName;

/// A key and the values that it takes, as they were typed.
#[derive(Clone, Debug)]
pub(super) struct Varied {
    pub key: String,
    pub values: Vec<String>,
}

impl Varied {
    pub fn parse(flag: &str) -> Result<Self, SettingError> {
        let refuse =
            |cause: &str, remedy| SettingError::new(&format!("--vary {flag}"), cause, remedy);
        let (key, list) = flag.split_once('=').unwrap_or((flag, ""));
        let (key, values) = (key.trim(), split(list));
        if key == "seed" {
            return Err(refuse("every arm meets the same seeds", "use --seeds and --seed"));
        }
        if values.contains(&"") {
            return Err(refuse("a value is missing", "write KEY=a,b"));
        }
        Ok(Self { key: key.into(), values: values.into_iter().map(String::from).collect() })
    }
}

/// Cuts at the commas outside brackets and quotes. A quote inside a word is only a character.
fn split(list: &str) -> Vec<&str> {
    let (mut depth, mut quote, mut before) = (0u32, None, ',');
    let is_cut = |c: char| {
        match (quote, c) {
            (Some(open), _) => quote = (c != open).then_some(open),
            (None, '"' | '\'') if ",[{=".contains(before) => quote = Some(c),
            (None, '[' | '{') => depth += 1,
            (None, ']' | '}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        if !c.is_whitespace() {
            before = c;
        }
        c == ',' && depth == 0 && quote.is_none()
    };
    list.split(is_cut).map(str::trim).collect()
}

fn unquoted(value: &str) -> String {
    match value.parse() {
        Ok(toml::Value::String(text)) => text,
        _ => value.to_owned(),
    }
}

/// Every choice of one value for each key; the last key changes fastest.
pub(super) fn choices(varied: &[Varied]) -> Vec<Vec<&str>> {
    varied.iter().fold(vec![Vec::new()], |so_far, Varied { values, .. }| {
        let longer =
            |start: Vec<_>| values.iter().map(move |v| [&start[..], &[v.as_str()]].concat());
        so_far.into_iter().flat_map(longer).collect()
    })
}

/// Names an arm as briefly as is clear: a word such as `full` needs no key, but a number does.
pub(super) fn name(scenario: &str, is_only: bool, varied: &[Varied], choice: &[&str]) -> ArmName {
    let mut parts = Vec::from_iter((!is_only || varied.is_empty()).then(|| scenario.to_owned()));
    let mut settings = BTreeMap::new();
    for (Varied { key, .. }, &typed) in varied.iter().zip(choice) {
        let value = unquoted(typed);
        let is_word = value.starts_with(char::is_alphabetic) && value.parse::<bool>().is_err();
        let takers = varied.iter().filter(|other| other.values.iter().any(|v| v == typed));
        let is_clear = is_word && takers.count() == 1;
        parts.push(if is_clear { value.clone() } else { format!("{key}={value}") });
        settings.insert(key.clone(), value);
    }
    ArmName { name: parts.join(", "), scenario: scenario.to_owned(), settings }
}

/// The arm of this name, or else the only one that has every part of it.
pub(super) fn find(arms: &[&ArmName], wanted: &str) -> Result<usize, SettingError> {
    if let Some(index) = arms.iter().position(|arm| arm.name == wanted) {
        return Ok(index);
    }
    let parts: Vec<String> = split(wanted).into_iter().map(unquoted).collect();
    let has = |arm: &ArmName, part: &String| {
        let is_setting = |(key, value)| value == part || format!("{key}={value}") == *part;
        arm.scenario == *part || arm.settings.iter().any(is_setting)
    };
    let fits = |&index: &usize| parts.iter().all(|part| has(arms[index], part));
    let (cause, listed): (_, Vec<usize>) = match (0..arms.len()).filter(fits).collect::<Vec<_>>() {
        found if found.len() == 1 => return Ok(found[0]),
        found if found.is_empty() => ("names no arm", (0..arms.len()).collect()),
        found => ("fits several arms", found),
    };
    let names: Vec<String> = listed.iter().map(|&i| format!("{:?}", arms[i].name)).collect();
    let remedy = format!("give one of {}", names.join(", "));
    Err(SettingError::new("--baseline", format!("{wanted:?} {cause}"), remedy))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_inside_lists_and_quotes_do_not_cut() {
        assert_eq!(split("a, b"), ["a", "b"]);
        assert_eq!(split("[1,2], [[3, 4],[5]]"), ["[1,2]", "[[3, 4],[5]]"]);
        assert_eq!(split("'a,b.xml', \"c],d\",['e,]']"), ["'a,b.xml'", "\"c],d\"", "['e,]']"]);
        assert_eq!(split("ann's.xml,bob's.xml"), ["ann's.xml", "bob's.xml"]);
    }
}
