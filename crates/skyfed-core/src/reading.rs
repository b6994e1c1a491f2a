//! The words in which a scenario says how to read a user's log.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Id,
    Date,
    Time,
    X,
    Y,
    Lat,
    Lon,
    Altitude,
    Distance,
    GroundDistance,
    PathLoss,
    Rsrp,
    Snr,
    Cell,
}

impl Role {
    pub const OF_TRACES: &[Self] = Self::ALL.split_at(Self::Altitude as usize).0;
    pub const ALL: &[Self] = {
        use Role::*;
        &[
            Id,
            Date,
            Time,
            X,
            Y,
            Lat,
            Lon,
            Altitude,
            Distance,
            GroundDistance,
            PathLoss,
            Rsrp,
            Snr,
            Cell,
        ]
    };

    fn schema(roles: &[Self]) -> Schema {
        let column = |role: &Self| (role.to_string(), Entry::schema());
        let properties: BTreeMap<String, Schema> = roles.iter().map(column).collect();
        json_schema!({ "type": "object", "properties": properties, "additionalProperties": false })
    }

    pub fn trace_schema(_: &mut SchemaGenerator) -> Schema {
        Self::schema(Self::OF_TRACES)
    }

    pub fn signal_schema(_: &mut SchemaGenerator) -> Schema {
        Self::schema(Self::ALL)
    }
}

/// As a scenario spells it.
impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Each role's column, by its name or by its number from 1.
pub type Columns = BTreeMap<Role, Entry>;

/// A setting that may be a number or text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Entry {
    Number(f64),
    Text(String),
}

impl Entry {
    fn schema() -> Schema {
        json_schema!({ "type": ["string", "number"] })
    }
}

impl JsonSchema for Entry {
    fn schema_name() -> Cow<'static, str> {
        "Entry".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        Self::schema()
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Text(text) => text.fmt(formatter),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TimeFormat {
    #[default]
    Auto,
    Seconds,
    Milliseconds,
    Microseconds,
    Minutes,
    Hours,
    Days,
    Hhmmss,
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    Metres,
    Feet,
    // Longitude in x and latitude in y.
    Degrees,
}
