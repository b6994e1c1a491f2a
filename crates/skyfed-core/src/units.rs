//! Decibels have types of their own, so that they cannot be mixed with linear SI values.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A power ratio in decibels.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Db(pub f64);

impl Db {
    pub fn from_ratio(ratio: f64) -> Self {
        Self(10.0 * ratio.log10())
    }

    pub fn ratio(self) -> f64 {
        (self.0 * (std::f64::consts::LN_10 / 10.0)).exp()
    }
}

/// A power in decibels above one milliwatt.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Dbm(pub f64);

impl Dbm {
    pub fn watts(self) -> f64 {
        Db(self.0 - 30.0).ratio()
    }
}
