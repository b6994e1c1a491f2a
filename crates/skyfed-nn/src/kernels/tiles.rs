//! The register tiles of direct convolution.
//!
//! A tile keeps 24 running sums where there are 32 vector registers and 12 where there are 16. It
//! spans 6 channels if they divide evenly, and 4 otherwise. A tile that overhangs the last channel
//! or tap repeats it, and discards the repeats.
#![allow(unsafe_code, reason = "bounds checks in these inner loops would crowd out the arithmetic")]
#![allow(clippy::needless_range_loop, reason = "a tile's indices are its registers")]

use std::array::from_fn;

use pulp::Simd;

use super::simd::{load, simd_fn, store};

/// Equal runs of values, evenly spaced in the source and in each channel of the target.
#[derive(Clone, Copy)]
pub struct Runs {
    pub count: usize,
    pub len: usize,
    pub source_step: usize,
    pub target_step: usize,
}

impl Runs {
    pub fn reversed(self) -> Self {
        Self { source_step: self.target_step, target_step: self.source_step, ..self }
    }
}

/// Values that are read at an offset of `tap * tap_unit` for each of the `taps`.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub values: &'a [f32],
    pub taps: &'a [usize],
    pub tap_unit: usize,
}

impl Source<'_> {
    /// Panics unless every tap can read every run in whole vectors.
    #[inline(always)]
    fn check_reach(self, runs: Runs, lanes: usize) {
        let last_tap = self.taps.iter().max().expect("a kernel has taps") * self.tap_unit;
        let last_run = (runs.count - 1) * runs.source_step;
        assert!(last_tap + last_run + runs.len.next_multiple_of(lanes) <= self.values.len());
    }
}

/// A weight for each target channel and tap.
#[derive(Clone, Copy)]
pub struct Weights<'a> {
    pub values: &'a [f32],
    pub channels: usize,
    pub channel_step: usize,
    pub tap_step: usize,
}

/// What a sum starts from.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    Biases(&'a [f32]),
    Target,
}

macro_rules! with_tile {
    ($channels:expr, $function:ident $arguments:tt) => {
        match (S::REGISTER_COUNT >= 32, $channels.is_multiple_of(6)) {
            (true, true) => $function::<S, 6, 4> $arguments,
            (true, false) => $function::<S, 4, 6> $arguments,
            (false, true) => $function::<S, 6, 2> $arguments,
            (false, false) => $function::<S, 4, 3> $arguments,
        }
    };
}

simd_fn! {
    /// `target[channel, place] = start + sum over taps of weight[channel, tap] * source[place + tap]`.
    pub fn combine<'a>(
        simd,
        runs: Runs,
        source: Source<'a>,
        weights: Weights<'a>,
        start: Start<'a>,
        target: &'a mut [f32],
        channel_len: usize,
    ) {
        with_tile!(weights.channels, combine_tiles(simd, runs, source, weights, start, target, channel_len));
    }
}

simd_fn! {
    /// `sums[channel, tap] += factor * sum over places of dy[channel, place] * source[place + tap]`,
    /// where `dy` is densely packed.
    pub fn correlate<'a>(simd, runs: Runs, source: Source<'a>, dy: &'a [f32], factor: f32, sums: &'a mut [f32]) {
        with_tile!(sums.len() / source.taps.len(), correlate_tiles(simd, runs, source, dy, factor, sums));
    }
}

/// # Safety
/// A whole vector from `start` must lie within `values`.
#[inline(always)]
unsafe fn read<S: Simd>(values: *const f32, start: usize) -> S::f32s {
    // SAFETY: the caller vouches for the bounds, and a vector is plain floats.
    unsafe { values.add(start).cast::<S::f32s>().read_unaligned() }
}

#[inline(always)]
fn combine_tiles<S: Simd, const CHANNELS: usize, const VECTORS: usize>(
    simd: S,
    runs: Runs,
    source: Source<'_>,
    weights: Weights<'_>,
    start: Start<'_>,
    target: &mut [f32],
    channel_len: usize,
) {
    source.check_reach(runs, S::F32_LANES);
    let filter_len = (source.taps.len() - 1) * weights.tap_step + 1;
    let zero = simd.splat_f32s(0.0);
    let (mut run, mut along) = (0, 0);
    while run < runs.count {
        // The next few vectors, across runs. Those past the last run have length 0.
        let (mut from, mut to, mut lens) =
            ([source.values.as_ptr(); VECTORS], [0; VECTORS], [0; VECTORS]);
        for v in 0..VECTORS {
            if run < runs.count {
                from[v] = source.values[run * runs.source_step + along..].as_ptr();
                (to[v], lens[v]) = (run * runs.target_step + along, runs.len - along);
                along += S::F32_LANES;
                if along >= runs.len {
                    (run, along) = (run + 1, 0);
                }
            }
        }
        for first in (0..weights.channels).step_by(CHANNELS) {
            let channels: [usize; CHANNELS] = from_fn(|c| (first + c).min(weights.channels - 1));
            let filters: [&[f32]; CHANNELS] =
                from_fn(|c| &weights.values[channels[c] * weights.channel_step..][..filter_len]);
            let mut sums = [[zero; VECTORS]; CHANNELS];
            for (index, tap) in source.taps.iter().enumerate() {
                let mut inputs = [zero; VECTORS];
                for v in 0..VECTORS {
                    // SAFETY: `check_reach` covered every vector of every run at every tap.
                    inputs[v] = unsafe { read::<S>(from[v], tap * source.tap_unit) };
                }
                for c in 0..CHANNELS {
                    // SAFETY: `filter_len` reaches the last tap's weight.
                    let weight = unsafe { *filters[c].get_unchecked(index * weights.tap_step) };
                    let weight = simd.splat_f32s(weight);
                    for v in 0..VECTORS {
                        sums[c][v] = simd.mul_add_e_f32s(weight, inputs[v], sums[c][v]);
                    }
                }
            }
            for c in 0..CHANNELS {
                if first + c < weights.channels {
                    let target = &mut target[(first + c) * channel_len..];
                    for v in 0..VECTORS {
                        let base = match start {
                            Start::Biases(biases) => simd.splat_f32s(biases[first + c]),
                            Start::Target => load(simd, target, to[v], lens[v]),
                        };
                        store(simd, target, to[v], lens[v], simd.add_f32s(base, sums[c][v]));
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn correlate_tiles<S: Simd, const CHANNELS: usize, const TAPS: usize>(
    simd: S,
    runs: Runs,
    source: Source<'_>,
    dy: &[f32],
    factor: f32,
    target: &mut [f32],
) {
    source.check_reach(runs, S::F32_LANES);
    let (tap_count, channel_len) = (source.taps.len(), runs.count * runs.len);
    let channel_count = target.len() / tap_count;
    let rest = runs.len % S::F32_LANES;
    let zero = simd.splat_f32s(0.0);
    for first_channel in (0..channel_count).step_by(CHANNELS) {
        let gradients: [&[f32]; CHANNELS] = from_fn(|c| {
            &dy[(first_channel + c).min(channel_count - 1) * channel_len..][..channel_len]
        });
        for first_tap in (0..tap_count).step_by(TAPS) {
            let inputs: [&[f32]; TAPS] = from_fn(|t| {
                &source.values[source.taps[(first_tap + t).min(tap_count - 1)] * source.tap_unit..]
            });
            let mut sums = [[zero; TAPS]; CHANNELS];
            let (mut x, mut dy) = ([zero; TAPS], [zero; CHANNELS]);
            for run in 0..runs.count {
                let (from, to, whole) = (run * runs.source_step, run * runs.len, runs.len - rest);
                for along in (0..whole).step_by(S::F32_LANES) {
                    for t in 0..TAPS {
                        // SAFETY: `check_reach` covered every vector of every run at every tap.
                        x[t] = unsafe { read::<S>(inputs[t].as_ptr(), from + along) };
                    }
                    for c in 0..CHANNELS {
                        // SAFETY: the vector lies within a run, and the channel holds every run.
                        dy[c] = unsafe { read::<S>(gradients[c].as_ptr(), to + along) };
                    }
                    add_outer_product(simd, &mut sums, dy, x);
                }
                if rest > 0 {
                    for t in 0..TAPS {
                        x[t] = load(simd, inputs[t], from + whole, rest);
                    }
                    for c in 0..CHANNELS {
                        dy[c] = load(simd, gradients[c], to + whole, rest);
                    }
                    add_outer_product(simd, &mut sums, dy, x);
                }
            }
            for c in 0..CHANNELS {
                for t in 0..TAPS {
                    let (channel, tap) = (first_channel + c, first_tap + t);
                    if channel < channel_count && tap < tap_count {
                        target[channel * tap_count + tap] +=
                            factor * simd.reduce_sum_f32s(sums[c][t]);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn add_outer_product<S: Simd, const ROWS: usize, const COLUMNS: usize>(
    simd: S,
    sums: &mut [[S::f32s; COLUMNS]; ROWS],
    left: [S::f32s; ROWS],
    right: [S::f32s; COLUMNS],
) {
    for row in 0..ROWS {
        for column in 0..COLUMNS {
            sums[row][column] = simd.mul_add_e_f32s(left[row], right[column], sums[row][column]);
        }
    }
}
