//! Building a scenario from layers: its preset, its file, and overrides from the command line.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use skyfed_core::SettingError;
use skyfed_io::devices::{self, DeviceRow};
use skyfed_io::{InputError, line_at, read_text, weights};
use toml::de::{DeTable, DeValue};

use super::schema::{Node, hint};
use super::{Scenario, scenario_schema};
use crate::{Error, Registry};

/// Names and TOML text.
pub const PRESETS: [(&str, &str); 6] = [
    ("city", include_str!("../../presets/city.toml")),
    ("baseline", include_str!("../../presets/baseline.toml")),
    ("plain", include_str!("../../presets/plain.toml")),
    ("vecn", include_str!("../../presets/vecn.toml")),
    ("frl", include_str!("../../presets/frl.toml")),
    ("highway", include_str!("../../presets/highway.toml")),
];

const MOST_BYTES: usize = 4 << 20;
/// Parsing takes up to a kilobyte for each.
const MOST_VALUES: usize = 400_000;

/// It may name a model on Hugging Face instead, and that name is kept.
const WEIGHTS_KEY: &str = "model.weights";
/// These are stored as absolute paths, so that a saved scenario runs from anywhere.
pub(crate) const PATH_KEYS: [&str; 8] = [
    WEIGHTS_KEY,
    "mobility.buildings",
    "signal.replay",
    "mobility.trace",
    "data.path",
    "training.curve_from",
    "scheduler.policy",
    "frl.scenes",
];

#[derive(Clone, Debug)]
enum Origin {
    File { path: PathBuf, text: String },
    Flag(String),
}

#[derive(Clone, Debug)]
struct Layer {
    origin: Origin,
    settings: Value,
}

/// A checked scenario that remembers where each setting came from.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub scenario: Scenario,
    /// The preset's name or the file's stem.
    pub label: String,
    layers: Vec<Layer>,
}

impl Loaded {
    /// A sentence for each setting that differs from the preset and will have no effect.
    /// `training` is true for `skyfed train`.
    pub fn idle_settings(&self, training: bool) -> Vec<String> {
        Self::idle_in_all(&[self], training)
    }

    /// The same for the settings that any of these changes, and that have an effect in none.
    pub(crate) fn idle_in_all(all: &[&Self], training: bool) -> Vec<String> {
        let (mut seen, mut sentences) = (BTreeSet::new(), Vec::new());
        for loaded in all {
            for key in loaded.changed_keys().into_iter().filter(|key| seen.insert(key.clone())) {
                let why_idle = |loaded: &&Self| loaded.scenario.why_idle(&key, training);
                let why = why_idle(loaded).filter(|_| all.iter().all(|it| why_idle(it).is_some()));
                sentences.extend(why.map(|why| format!("{key} has no effect: {why}")));
            }
        }
        sentences
    }

    /// The dotted keys whose values differ from the preset's.
    fn changed_keys(&self) -> Vec<String> {
        let usual: Scenario = preset(&self.scenario.preset)
            .and_then(|own| serde_json::from_value(own).ok())
            .unwrap_or_default();
        let (given, usual) = (json!(self.scenario), json!(usual));
        let mut changed = Vec::new();
        for (section, keys) in given.as_object().into_iter().flatten() {
            let keys = keys.as_object().into_iter().flatten();
            for (name, _) in keys.filter(|&(name, value)| usual[section][name] != *value) {
                changed.push(format!("{section}.{name}"));
            }
        }
        changed
    }

    /// Adds to an error about a setting the place where the user gave that setting.
    pub fn locate(&self, error: Error) -> Error {
        let error = match error {
            Error::Setting { place: None, error } => error,
            Error::Input(input) if !input.path.exists() => {
                let settings = json!(self.scenario);
                let names_it = |key: &&str| {
                    settings.pointer(&pointer(key)) == Some(&json!(input.path.to_str()))
                };
                let Some(key) = PATH_KEYS.into_iter().find(names_it) else { return input.into() };
                SettingError::new(
                    key,
                    format!("{}: {}", input.path.display(), input.cause),
                    input.remedy,
                )
            }
            other => return other,
        };
        let gave_it = |layer: &&Layer| {
            layer
                .settings
                .pointer(&pointer(error.key.split('[').next().unwrap_or_default()))
                .is_some()
        };
        let place = self.layers.iter().rfind(gave_it).map(|layer| layer.origin.place(&error.key));
        Error::Setting { place, error }
    }
}

/// Loads a preset or a TOML file, then applies `KEY=VALUE` overrides in order.
pub fn load(source: &Path, overrides: &[String], registry: &Registry) -> Result<Loaded, Error> {
    let schema = scenario_schema(registry);
    let schema = Node(&schema);
    let mut layers = Vec::new();
    let mut settings = json!({});
    match source.to_str().filter(|name| preset(name).is_some()) {
        Some(name) => settings["preset"] = name.into(),
        None => layers.push(read_file(source, schema)?),
    }
    for assignment in overrides {
        layers.push(read_override(assignment, schema)?);
    }
    layers.iter().for_each(|layer| merge(&mut settings, layer.settings.clone()));

    let gives_fleet = settings.pointer("/fleet/vehicles").is_some();
    let mut merged = settings["preset"].as_str().and_then(preset).unwrap_or_else(|| json!({}));
    merge(&mut merged, settings);
    let mut scenario: Scenario =
        serde_json::from_value(merged).expect("each layer agrees with the schema");
    if !gives_fleet && scenario.mobility.trace.is_none() {
        scenario.fleet.vehicles =
            scenario.fleet.counted_devices().unwrap_or(scenario.fleet.vehicles);
    }
    let label = source.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Loaded { scenario, label, layers })
}

/// A preset's settings, on top of those of the preset that it starts from.
fn preset(name: &str) -> Option<Value> {
    let (_, text) = PRESETS.iter().find(|(preset, _)| *preset == name)?;
    let own: Value = toml::from_str(text).expect("presets are valid TOML");
    let mut settings = own["preset"].as_str().and_then(preset).unwrap_or_else(|| json!({}));
    merge(&mut settings, own);
    Some(settings)
}

fn merge(below: &mut Value, above: Value) {
    match (below, above) {
        (Value::Object(below), Value::Object(above)) => {
            for (key, value) in above {
                merge(below.entry(key).or_insert(Value::Null), value);
            }
        }
        (below, above) => *below = above,
    }
}

fn read_file(path: &Path, schema: Node) -> Result<Layer, Error> {
    if !path.exists() {
        let names: Vec<&str> = PRESETS.iter().map(|(name, _)| *name).collect();
        let remedy = format!("give a TOML file or one of {}", names.join(", "));
        let cause =
            format!("there is no such file or preset{}", hint(&path.to_string_lossy(), names));
        return Err(InputError::new(path, cause, remedy).into());
    }
    if path.extension().is_some_and(|end| end == "xml" || end == "gz") {
        let remedy = "give a trace as --set mobility.trace=FILE";
        return Err(InputError::new(path, "a scenario is a TOML file", remedy).into());
    }
    let text = read_text(path)?;
    if text.len() > MOST_BYTES || text.matches([',', '[', '=', '.']).count() > 2 * MOST_VALUES {
        let cause = format!(
            "it passes a scenario's limit of {} MiB, or about {MOST_VALUES} values",
            MOST_BYTES >> 20
        );
        return Err(InputError::new(path, cause, "check that this is the file you meant").into());
    }
    let settings = toml::from_str(&text).map_err(|error| {
        let line = line_at(text.as_bytes(), error.span().map_or(0, |span| span.start));
        let shown: String =
            text.lines().nth(line as usize - 1).unwrap_or("").chars().take(80).collect();
        let cause = format!("{:?} is not valid TOML: {}", shown.trim(), error.message());
        let remedy = "write each key once, as `key = value`, and put text in 'single quotes', \
                      which keep backslashes";
        InputError::new(path, cause, remedy).at_line(line as u64)
    })?;
    let layer = Layer { origin: Origin::File { path: path.to_owned(), text }, settings };
    layer.checked(schema, path.parent().unwrap_or(path))
}

fn read_override(assignment: &str, schema: Node) -> Result<Layer, Error> {
    let origin = Origin::Flag(format!("--set {assignment}"));
    let Some((key, text)) = assignment.split_once('=') else {
        return Err(origin.blame(SettingError::new(
            assignment,
            "it has no value",
            "write KEY=VALUE",
        )));
    };
    let (key, text) = (key.trim(), text.trim());
    let mut node = schema;
    for name in key.split('.') {
        if node.is_free() {
            break;
        }
        node = node.field(name).ok_or_else(|| origin.blame(node.unknown(schema, key, name)))?;
    }
    // Text needs no quotes, even where it looks like a number or a date.
    let parsed = text.parse::<toml::Value>().ok().filter(|v| v.is_str() || node.kind() != "string");
    let value = parsed.map_or_else(|| text.into(), |value| json!(value));
    let settings = key.rsplit('.').fold(value, |value, name| json!({ name: value }));
    Layer { origin, settings }.checked(schema, Path::new(""))
}

impl Layer {
    fn checked(mut self, schema: Node, folder: &Path) -> Result<Self, Error> {
        if let Some(devices) = self.settings.pointer_mut("/fleet/devices")
            && let Some(path) = devices.as_str().and_then(|path| absolute(folder, path))
        {
            *devices = read_devices(Path::new(&path), schema)?;
        }
        schema.check(schema, "", &mut self.settings).map_err(|error| self.origin.blame(error))?;
        for key in PATH_KEYS {
            if let Some(Value::String(path)) = self.settings.pointer_mut(&pointer(key))
                && !(key == WEIGHTS_KEY && weights::is_hub_name(path, folder))
            {
                *path = absolute(folder, path).ok_or_else(|| {
                    let cause = "the path is empty, or its folder's name is not Unicode";
                    self.origin.blame(SettingError::new(key, cause, "give another path"))
                })?;
            }
        }
        Ok(self)
    }
}

/// The scenario then holds the rows themselves, so a saved one needs no other file.
fn read_devices(path: &Path, schema: Node) -> Result<Value, InputError> {
    let device = schema.at("fleet.devices").expect("scenarios have this key").item();
    let keys: Vec<&str> = device.fields().map(|(key, _)| key).collect();
    let checked = |(line, cells): DeviceRow| {
        let mut row = Value::Object(cells);
        let refuse = |SettingError { key, cause, remedy }| {
            InputError::new(path, format!("{key}: {cause}"), remedy).at_line(line)
        };
        device.check(schema, "", &mut row).map_err(refuse).map(|()| row)
    };
    devices::read(path, &keys)?.into_iter().map(checked).collect()
}

fn absolute(folder: &Path, path: &str) -> Option<String> {
    let path = match path.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None if path.is_empty() => return None,
        None => folder.join(path),
    };
    std::path::absolute(path).ok()?.into_os_string().into_string().ok()
}

impl Origin {
    fn blame(&self, error: SettingError) -> Error {
        Error::Setting { place: Some(self.place(&error.key)), error }
    }

    fn place(&self, key: &str) -> String {
        match self {
            Self::Flag(flag) => flag.clone(),
            Self::File { path, text } => match offset_of(text, key) {
                Some(offset) => format!("{}:{}", path.display(), line_at(text.as_bytes(), offset)),
                None => path.display().to_string(),
            },
        }
    }
}

/// Where a dotted key, or the list that it indexes, stands in TOML text.
fn offset_of(text: &str, key: &str) -> Option<usize> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (mut value, mut offset) = (&root, None);
    for name in key.split('[').next()?.split('.') {
        let (found, inner) = value.as_table()?.get_key_value(name)?;
        (value, offset) = (inner.get_ref(), Some(found.span().start));
    }
    offset
}

pub(crate) fn pointer(key: &str) -> String {
    format!("/{}", key.replace('.', "/"))
}
