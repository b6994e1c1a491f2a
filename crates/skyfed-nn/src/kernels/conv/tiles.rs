//! The register tiles of direct convolution.
//!
//! A tile keeps 24 running sums where there are 32 vector registers and 12 where there are 16. It
//! spans 6 channels if they divide evenly, and 4 otherwise. A tile that overhangs the last channel
//! or tap repeats it, and discards the repeats.
#![allow(unsafe_code, reason = "bounds checks in these inner loops would crowd out the arithmetic")]
#![allow(clippy::needless_range_loop, reason = "a tile's indices are its registers")]

use std::array::from_fn;

use pulp::Simd;

use crate::kernels::simd::{last_lanes, simd_fn};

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
    /// Panics unless every tap can read every run.
    #[inline(always)]
    fn check_reach(self, runs: Runs) {
        let last_tap = self.taps.iter().max().expect("a kernel has taps") * self.tap_unit;
        let last_run = (runs.count - 1) * runs.source_step;
        assert!(last_tap + last_run + runs.len <= self.values.len());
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
    /// Zero, if there are none.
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
    /// `target[channel, i] = start + sum over taps of weight[channel, tap] * source[i + tap]`.
    pub fn combine<'a>(
        simd within runs.len,
        runs: Runs,
        source: Source<'a>,
        weights: Weights<'a>,
        start: Start<'a>,
        target: &'a mut [f32],
        channel_len: usize,
    ) {
        with_tile!(
            weights.channels,
            combine_tiles(simd, runs, source, weights, start, target, channel_len)
        );
    }
}

simd_fn! {
    /// `sums[channel, tap] += factor * sum over i of packed[channel, i] * source[i + tap]`, where
    /// `packed` has no gaps between its runs.
    pub fn correlate<'a>(
        simd within runs.len,
        runs: Runs,
        source: Source<'a>,
        packed: &'a [f32],
        factor: f32,
        sums: &'a mut [f32],
    ) {
        let channels = sums.len() / source.taps.len();
        with_tile!(channels, correlate_tiles(simd, runs, source, packed, factor, sums));
    }
}

/// The vector at `offset` from each of `starts`.
///
/// # Safety
/// Each of those vectors must lie within the slice that its start came from.
#[inline(always)]
unsafe fn read<S: Simd, const N: usize>(starts: [*const f32; N], offset: usize) -> [S::f32s; N] {
    // SAFETY: the caller vouches for the bounds, and a vector is plain floats.
    from_fn(|i| unsafe { starts[i].add(offset).cast::<S::f32s>().read_unaligned() })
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
    source.check_reach(runs);
    let filter_len = (source.taps.len() - 1) * weights.tap_step + 1;
    let target_len = (runs.count - 1) * runs.target_step + runs.len;
    let last_start = runs.len.checked_sub(S::F32_LANES).expect("a run holds a vector");
    let (mut run, mut along) = (0, 0);
    while run < runs.count {
        // The next few vectors, across runs. Past the last run they repeat the very first.
        let (mut from, mut to) = ([source.values.as_ptr(); VECTORS], [0; VECTORS]);
        let mut new_lanes = [0; VECTORS];
        for v in 0..VECTORS {
            if run < runs.count {
                let first = along.min(last_start);
                from[v] = from[v].wrapping_add(run * runs.source_step + first);
                to[v] = run * runs.target_step + first;
                new_lanes[v] = S::F32_LANES - (along - first);
                along += S::F32_LANES;
                if along >= runs.len {
                    (run, along) = (run + 1, 0);
                }
            }
        }
        for first in (0..weights.channels).step_by(CHANNELS) {
            let channels: [_; CHANNELS] = from_fn(|c| (first + c).min(weights.channels - 1));
            let mut filters = [weights.values; CHANNELS];
            let mut sums = [[simd.splat_f32s(0.0); VECTORS]; CHANNELS];
            for c in 0..CHANNELS {
                filters[c] = &filters[c][channels[c] * weights.channel_step..][..filter_len];
                if let Start::Biases(biases @ [_, ..]) = start {
                    sums[c] = [simd.splat_f32s(biases[channels[c]]); VECTORS];
                }
            }
            for (index, tap) in source.taps.iter().enumerate() {
                // SAFETY: `check_reach` covered every run at every tap.
                let inputs = unsafe { read::<S, VECTORS>(from, tap * source.tap_unit) };
                for c in 0..CHANNELS {
                    // SAFETY: `filter_len` reaches the last tap's weight.
                    let weight = unsafe { *filters[c].get_unchecked(index * weights.tap_step) };
                    add_products(simd, &mut sums[c], simd.splat_f32s(weight), inputs);
                }
            }
            for c in 0..CHANNELS {
                if first + c < weights.channels {
                    let target = target[channels[c] * channel_len..][..target_len].as_mut_ptr();
                    for v in 0..VECTORS {
                        // SAFETY: the vector lies in a run, and `target_len` covers every run.
                        unsafe {
                            let place = target.add(to[v]).cast::<S::f32s>();
                            let mut sum = sums[c][v];
                            if let Start::Target = start {
                                let new = simd.and_f32s(last_lanes::<S>(new_lanes[v]), sum);
                                sum = simd.add_f32s(place.read_unaligned(), new);
                            }
                            place.write_unaligned(sum);
                        }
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
    packed: &[f32],
    factor: f32,
    target: &mut [f32],
) {
    source.check_reach(runs);
    let (tap_count, channel_len) = (source.taps.len(), runs.count * runs.len);
    let channel_count = target.len() / tap_count;
    let last_start = runs.len.checked_sub(S::F32_LANES).expect("a run holds a vector");
    let (whole, rest) = (runs.len / S::F32_LANES, runs.len % S::F32_LANES);
    for first_channel in (0..channel_count).step_by(CHANNELS) {
        let channels: [_; CHANNELS] = from_fn(|c| {
            let channel = (first_channel + c).min(channel_count - 1);
            packed[channel * channel_len..][..channel_len].as_ptr()
        });
        for first_tap in (0..tap_count).step_by(TAPS) {
            let taps: [_; TAPS] = from_fn(|t| {
                let tap = source.taps[(first_tap + t).min(tap_count - 1)];
                source.values.as_ptr().wrapping_add(tap * source.tap_unit)
            });
            let mut sums = [[simd.splat_f32s(0.0); TAPS]; CHANNELS];
            for run in 0..runs.count {
                let (packed_run, source_run) = (run * runs.len, run * runs.source_step);
                for along in (0..whole).map(|index| index * S::F32_LANES) {
                    // SAFETY: `along` is at most `last_start`, so each vector lies within a run. The
                    // channels were sliced to hold every run, and `check_reach` covered the taps.
                    let (left, right) = unsafe {
                        (
                            read::<S, CHANNELS>(channels, packed_run + along),
                            read::<S, TAPS>(taps, source_run + along),
                        )
                    };
                    for c in 0..CHANNELS {
                        add_products(simd, &mut sums[c], left[c], right);
                    }
                }
                if rest > 0 {
                    // SAFETY: as above.
                    let (left, right) = unsafe {
                        (
                            read::<S, CHANNELS>(channels, packed_run + last_start),
                            read::<S, TAPS>(taps, source_run + last_start),
                        )
                    };
                    for c in 0..CHANNELS {
                        let new = simd.and_f32s(last_lanes::<S>(rest), left[c]);
                        add_products(simd, &mut sums[c], new, right);
                    }
                }
            }
            // Only constants index `sums`, or it would live in memory throughout.
            let mut totals = [[0.0; TAPS]; CHANNELS];
            for c in 0..CHANNELS {
                for t in 0..TAPS {
                    totals[c][t] = factor * simd.reduce_sum_f32s(sums[c][t]);
                }
            }
            for (channel, totals) in (first_channel..channel_count).zip(totals) {
                let row = &mut target[channel * tap_count..][first_tap..tap_count];
                for (sum, total) in row.iter_mut().zip(totals) {
                    *sum += total;
                }
            }
        }
    }
}

#[inline(always)]
fn add_products<S: Simd, const N: usize>(
    simd: S,
    sums: &mut [S::f32s; N],
    left: S::f32s,
    right: [S::f32s; N],
) {
    for i in 0..N {
        sums[i] = simd.mul_add_e_f32s(left, right[i], sums[i]);
    }
}
