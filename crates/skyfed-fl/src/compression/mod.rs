//! Making updates smaller on the air.

mod qsgd;
mod top_k;

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::plugin::{Compressor, Parameters, Plugin, PluginError, Update};
use skyfed_core::state::Saved;
use skyfed_core::{Seed, VehicleId, state};
use skyfed_nn::vector;

pub use self::qsgd::Qsgd;
pub use self::top_k::TopK;

pub const BITS_PER_FLOAT: f64 = 32.0;

/// How vehicles shrink their updates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CompressionSettings {
    /// The compressor.
    pub method: String,
    /// The keyword arguments of a compressor that is named as `module:Class`.
    pub parameters: Option<Parameters>,
    /// For qsgd: the levels above zero; one less than a power of two fills its bits.
    #[schemars(range(min = 1, max = 65_535))]
    pub levels: u32,
    /// For qsgd: how many values share one norm.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub bucket: usize,
    /// For top-k: the share of the values that is sent.
    #[schemars(range(min = 1e-9, max = 1))]
    pub share: f64,
    /// Whether a vehicle adds what it left out to its next update; if unset, only under top-k.
    pub error_feedback: Option<bool>,
}

impl Default for CompressionSettings {
    fn default() -> Self {
        Self {
            method: "none".into(),
            parameters: None,
            levels: 15,
            bucket: 512,
            share: 0.05,
            error_feedback: None,
        }
    }
}

impl CompressionSettings {
    pub fn feeds_back(&self) -> bool {
        self.method != "none" && self.error_feedback.unwrap_or(self.method == "top-k")
    }
}

/// The bits that tell so many things apart.
fn bits_for(things: usize) -> f64 {
    things.next_power_of_two().ilog2().into()
}

/// A compressor, with what each vehicle has yet to send.
pub(crate) struct Compression {
    compressor: Box<dyn Compressor>,
    feeds_back: bool,
    residuals: BTreeMap<VehicleId, Vec<f32>>,
}

impl Compression {
    pub fn new(compressor: Box<dyn Compressor>, feeds_back: bool) -> Self {
        Self { compressor, feeds_back, residuals: BTreeMap::new() }
    }

    /// Compresses this part of each update, with the error feedback of Stich et al. (2018).
    pub fn apply(
        &mut self,
        updates: &mut [Update],
        part: Range<usize>,
        seed: Seed,
    ) -> Result<(), PluginError> {
        let mut residuals: Vec<_> =
            updates.iter().map(|update| self.residuals.remove(&update.vehicle)).collect();
        let compress = |(update, residual): (&mut Update, &mut Option<Vec<f32>>)| {
            let (values, seed) = (&mut update.delta[part.clone()], seed.of(update.vehicle));
            // The UAV must see that it is broken, and it must not spoil later updates.
            if !vector::all_finite(values) {
                return Ok(());
            }
            if !self.feeds_back {
                return self.compressor.compress(values, seed);
            }
            let residual = residual.get_or_insert_with(|| vec![0.0; values.len()]);
            vector::add_scaled(residual, 1.0, values);
            values.copy_from_slice(residual);
            self.compressor.compress(values, seed)?;
            vector::subtract(residual, values);
            Ok(())
        };
        updates.par_iter_mut().zip(&mut residuals).try_for_each(compress)?;
        let kept =
            updates.iter().zip(residuals).filter_map(|(sent, rest)| Some((sent.vehicle, rest?)));
        self.residuals.extend(kept);
        Ok(())
    }
}

impl Plugin for Compression {
    fn save(&self) -> Saved {
        state::encode(&(self.compressor.save(), &self.residuals))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), PluginError> {
        let compressor: Saved;
        (compressor, self.residuals) = state::decode(saved)?;
        self.compressor.restore(&compressor)
    }
}
