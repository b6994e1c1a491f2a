use skyfed_core::Seed;
use skyfed_core::plugin::{Compressor, Plugin, PluginError};

use super::{BITS_PER_FLOAT, CompressionSettings, bits_for};

/// The values of the greatest magnitude, each with its index. Ties go to the lower index.
pub struct TopK {
    share: f64,
}

impl TopK {
    pub fn new(settings: &CompressionSettings) -> Self {
        Self { share: settings.share }
    }

    /// Keeps as many values as fit, with their indices, in this share of the bits of them all.
    pub(crate) fn within(bits_share: f64, len: usize) -> Self {
        Self { share: bits_share * BITS_PER_FLOAT / (BITS_PER_FLOAT + bits_for(len)) }
    }

    fn kept(&self, len: usize) -> usize {
        ((self.share * len as f64).round() as usize).max(1).min(len)
    }
}

impl Plugin for TopK {}

impl Compressor for TopK {
    fn bits(&self, len: usize) -> f64 {
        self.kept(len) as f64 * (BITS_PER_FLOAT + bits_for(len))
    }

    fn compress(&self, values: &mut [f32], _: Seed) -> Result<(), PluginError> {
        // Magnitudes sort as their bits do, which is quicker.
        let magnitude = |value: &f32| value.abs().to_bits();
        let mut magnitudes: Vec<u32> = values.iter().map(magnitude).collect();
        let (_, &mut least, greater) =
            magnitudes.select_nth_unstable(values.len() - self.kept(values.len()));
        let mut ties = 1 + greater.iter().filter(|&&other| other == least).count();
        for value in values {
            let is_kept_tie = magnitude(value) == least && ties > 0;
            ties -= usize::from(is_kept_tie);
            *value = if magnitude(value) > least || is_kept_tie { *value } else { 0.0 };
        }
        Ok(())
    }
}
