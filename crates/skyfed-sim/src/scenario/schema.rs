//! The JSON Schema of the settings types, and checking a document against it.
//!
//! Keys, ranges and choices are declared once, on the types. Checking them here, before serde sees
//! the document, lets every error name its key and say what would be accepted.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};
use skyfed_core::SettingError;
use skyfed_core::plugin::is_class_name;

use super::{PRESETS, Scenario};
use crate::Registry;

const DATE_KEY: &str = "$__toml_private_datetime";

pub(crate) fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The schema of a scenario file, with the names of the registry's plug-ins as choices.
pub fn scenario_schema(registry: &Registry) -> Value {
    let mut schema = schema_of::<Scenario>();
    let presets = ("preset", PRESETS.iter().map(|(name, _)| *name).collect());
    for (key, names) in registry.choices().into_iter().chain([presets]) {
        let node = key.split('.').fold(&mut schema, |node, part| &mut node["properties"][part]);
        match key {
            "preset" => node["enum"] = names.into(),
            _ => node["anyOf"] = json!([{ "enum": names }, { "pattern": "^[^:]+:.+$" }]),
        }
    }
    schema
}

/// The schema of one value.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a>(pub &'a Value);

impl<'a> Node<'a> {
    pub fn fields(self) -> impl Iterator<Item = (&'a str, Self)> {
        let fields = self.0["properties"].as_object().into_iter().flatten();
        fields.map(|(name, node)| (name.as_str(), Self(node)))
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.0["properties"].get(name).map(Self)
    }

    pub fn at(self, dotted_key: &str) -> Option<Self> {
        dotted_key.split('.').try_fold(self, Self::field)
    }

    /// That of a list's items.
    pub fn item(self) -> Self {
        Self(&self.0["items"])
    }

    /// Whether it is a table of any keys.
    pub fn is_free(self) -> bool {
        self.0["additionalProperties"] == true
    }

    fn takes_classes(self) -> bool {
        self.0["anyOf"][1]["pattern"].is_string()
    }

    fn also_takes(self, kind: &str) -> bool {
        self.0["type"][1] == kind
    }

    pub fn description(self) -> String {
        self.0["description"].as_str().unwrap_or_default().replace('\n', " ")
    }

    /// The JSON type. An optional value lists "null" after it.
    pub fn kind(self) -> &'a str {
        let kind = &self.0["type"];
        kind.as_str().or(kind[0].as_str()).unwrap_or("string")
    }

    fn choices(self) -> Vec<&'a str> {
        let lists = [&self.0["enum"], &self.0["anyOf"][0]["enum"]];
        let listed = lists.into_iter().filter_map(Value::as_array).flatten();
        let described = self.0["oneOf"].as_array().into_iter().flatten().map(|one| &one["const"]);
        listed.chain(described).filter_map(Value::as_str).collect()
    }

    fn bounds(self, least: &str, most: &str) -> (f64, f64) {
        (self.0[least].as_f64().unwrap_or(0.0), self.0[most].as_f64().unwrap_or(f64::MAX))
    }

    /// What it accepts, in words.
    pub fn accepts(self) -> String {
        let span = |least, most| match self.bounds(least, most) {
            (least, most) if least == most => short(least),
            (least, most) => format!("{} to {}", short(least), short(most)),
        };
        match self.kind() {
            "number" => format!("a number from {}", span("minimum", "maximum")),
            "integer" => format!("a whole number from {}", span("minimum", "maximum")),
            "boolean" => "true or false".into(),
            "object" if self.is_free() => "a table".into(),
            "object" => {
                format!(
                    "a table of keys such as {}",
                    self.fields().map(|(key, _)| key).collect::<Vec<_>>().join(", ")
                )
            }
            "array" if self.also_takes("string") => "a list of tables, or a path".into(),
            "array" => {
                let each = self.item().accepts();
                format!("a list of {} in [ ], each {each}", span("minItems", "maxItems"))
            }
            _ if self.also_takes("number") => "text or a number".into(),
            _ if self.choices().is_empty() => "text".into(),
            _ if self.takes_classes() => {
                format!("one of {}, or module:Class", self.choices().join(", "))
            }
            _ => format!("one of {}", self.choices().join(", ")),
        }
    }

    /// Finds the first thing wrong with the value at `key`. Turns a count such as 1e3 into 1000.
    pub fn check(self, root: Self, key: &str, value: &mut Value) -> Result<(), SettingError> {
        let refuse =
            |cause: String| Err(SettingError::new(key, cause, format!("give {}", self.accepts())));
        match (self.kind(), &mut *value) {
            ("object", value @ Value::Object(_)) if self.is_free() => match is_plain(value) {
                true => Ok(()),
                false => refuse("a value in it is a date, or is not finite".into()),
            },
            ("string", Value::String(name)) if self.takes_classes() && is_class_name(name) => {
                Ok(())
            }
            ("object", Value::Object(table)) => self.check_table(root, key, table),
            ("array", Value::Array(items)) => {
                let (least, most) = self.bounds("minItems", "maxItems");
                if !(least..=most).contains(&(items.len() as f64)) {
                    return refuse(format!("the list has a length of {}", items.len()));
                }
                let check =
                    |(index, item)| self.item().check(root, &format!("{key}[{index}]"), item);
                items.iter_mut().enumerate().try_for_each(check)
            }
            (kind @ ("number" | "integer"), Value::Number(number)) => {
                let (least, most) = self.bounds("minimum", "maximum");
                let number = number.as_f64().unwrap_or(f64::NAN);
                if !(least..=most).contains(&number) {
                    return refuse(format!("{} is out of range", short(number)));
                }
                if kind == "integer" && number.fract() != 0.0 {
                    return refuse(format!("{number} is not whole"));
                }
                if kind == "integer" {
                    *value = (number as i64).into();
                }
                Ok(())
            }
            ("string", Value::String(text)) => match self.choices() {
                choices if choices.is_empty() || choices.contains(&text.as_str()) => Ok(()),
                choices => {
                    let hint = root.home_of(text).unwrap_or_else(|| hint(text, choices));
                    refuse(format!("{text:?} is unknown{hint}"))
                }
            },
            ("boolean", Value::Bool(_)) => Ok(()),
            ("string", Value::Number(_)) if self.also_takes("number") => Ok(()),
            // TOML's own dates arrive as tables of one text.
            ("string", Value::Object(date))
                if self.also_takes("number") && date.keys().eq([DATE_KEY]) =>
            {
                *value = date.values().next().cloned().unwrap_or_default();
                Ok(())
            }
            (_, Value::Null) => refuse("it is empty or not finite".into()),
            (_, Value::Object(_)) => refuse("it cannot be a table or a date".into()),
            (_, Value::Array(_)) => refuse("it cannot be a list".into()),
            (_, other) => refuse(format!("it cannot be {other}")),
        }
    }

    /// Suggests the other section's `method` that this word belongs to, if there is just one.
    fn home_of(self, word: &str) -> Option<String> {
        let takes_it = |section: Self| {
            section.field("method").is_some_and(|key| key.choices().contains(&word))
        };
        let mut homes = self.fields().filter(|&(name, section)| name != "frl" && takes_it(section));
        let (section, _) = homes.next().filter(|_| homes.next().is_none())?;
        Some(format!(" (did you mean {section}.method={word}?)"))
    }

    fn check_table(
        self,
        root: Self,
        key: &str,
        table: &mut Map<String, Value>,
    ) -> Result<(), SettingError> {
        let inside =
            |name: &str| if key.is_empty() { name.into() } else { format!("{key}.{name}") };
        for (name, value) in table.iter_mut() {
            let field = self.field(name).ok_or_else(|| self.unknown(root, &inside(name), name))?;
            field.check(root, &inside(name), value)?;
        }
        let required =
            self.0["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        for name in required.filter(|name| !table.contains_key(*name)) {
            if let Some(field) = self.field(name) {
                let remedy = format!("give {}", field.accepts());
                return Err(SettingError::new(&inside(name), "it is missing", remedy));
            }
        }
        Ok(())
    }

    /// The error for a name that this table does not have.
    pub fn unknown(self, root: Self, key: &str, name: &str) -> SettingError {
        let names: Vec<&str> = self.fields().map(|(name, _)| name).collect();
        let homes = root.fields().filter(|(_, section)| section.field(name).is_some());
        let at_top = root.field(name).map(|_| format!("{name} before any section"));
        let homes: Vec<String> =
            homes.map(|(section, _)| format!("{section}.{name}")).chain(at_top).collect();
        let hint = match homes.is_empty() {
            true => hint(name, names.clone()),
            false => format!(" (did you mean {}?)", homes.join(" or ")),
        };
        let remedy = match names.is_empty() {
            true => format!("what it is under takes {}", self.accepts()),
            false => format!("the keys here are {}", names.join(", ")),
        };
        SettingError::new(key, format!("there is no such key{hint}"), remedy)
    }
}

fn is_plain(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Array(items) => items.iter().all(is_plain),
        Value::Object(table) => !table.contains_key(DATE_KEY) && table.values().all(is_plain),
        _ => true,
    }
}

/// Suggests the choice most like a wrong word, if any is close.
pub(crate) fn hint(wrong: &str, choices: Vec<&str>) -> String {
    const CLOSE: f64 = 0.8;
    let wrong: String = wrong.to_lowercase().chars().take(100).collect();
    let scored = choices.into_iter().map(|choice| (strsim::jaro_winkler(&wrong, choice), choice));
    let best = scored.filter(|(likeness, _)| *likeness >= CLOSE).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(String::new(), |(_, choice)| format!(" (did you mean {choice}?)"))
}

/// A number as a person would type it, exactly.
pub(crate) fn short(number: f64) -> String {
    let (plain, scientific) = (number.to_string(), format!("{number:e}"));
    if plain.len() > scientific.len() + 3 { scientific } else { plain }
}
