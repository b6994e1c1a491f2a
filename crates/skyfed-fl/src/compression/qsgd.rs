use rand::Rng;
use skyfed_core::Seed;
use skyfed_core::plugin::{Compressor, Plugin, PluginError};
use skyfed_nn::vector;

use super::{BITS_PER_FLOAT, CompressionSettings, bits_for};

/// Each bucket's norm, and for each value a sign and a level of that norm, rounded at random so
/// that its mean is right (Alistarh et al., 2017, §3.1). Levels have a fixed width, not Elias's code.
pub struct Qsgd {
    levels: u32,
    bucket: usize,
    /// Error feedback diverges unless the error is shorter than the update. So each norm is then
    /// scaled to leave the least error.
    contracts: bool,
}

impl Qsgd {
    pub fn new(settings: &CompressionSettings) -> Self {
        Self { levels: settings.levels, bucket: settings.bucket, contracts: settings.feeds_back() }
    }
}

impl Plugin for Qsgd {}

impl Compressor for Qsgd {
    fn bits(&self, len: usize) -> f64 {
        let each = 1.0 + bits_for(self.levels as usize + 1);
        BITS_PER_FLOAT * len.div_ceil(self.bucket) as f64 + each * len as f64
    }

    fn compress(&self, values: &mut [f32], seed: Seed) -> Result<(), PluginError> {
        let (mut stream, size) = (seed.stream(), self.bucket.min(values.len()));
        let (mut draws, mut levels) = (vec![[0; 2]; size], vec![0.0; size]);
        for bucket in values.chunks_mut(size) {
            let mut unit = vector::norm(bucket) / f64::from(self.levels);
            if unit == 0.0 {
                continue;
            }
            stream.fill_bytes(draws.as_flattened_mut());
            let (levels, per_unit) = (&mut levels[..bucket.len()], unit.recip());
            for ((level, value), &draw) in levels.iter_mut().zip(&*bucket).zip(&draws) {
                let chance = (f64::from(u16::from_le_bytes(draw)) + 0.5) / f64::from(1 << 16);
                let rounded = (f64::from(value.abs()) * per_unit + chance) as i32;
                *level = (rounded as f32).copysign(*value);
            }
            if self.contracts {
                unit = vector::dot(levels, bucket) / vector::dot(levels, levels).max(1.0);
            }
            bucket.copy_from_slice(levels);
            vector::scale(bucket, unit as f32);
        }
        Ok(())
    }
}
