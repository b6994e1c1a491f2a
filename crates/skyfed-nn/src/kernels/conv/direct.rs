//! Direct convolution, with the pooling that follows it.
//!
//! With the batch innermost, a row of outputs is one run of `width * batch` values, and each tap
//! of the kernel reads a run just like it. So vectors are full whatever the batch. A pooled
//! convolution works in bands of rows, and its unpooled outputs never leave the cache.

use skyfed_core::Shape;

use super::tiles::{self, Runs, Start, Weights};
use super::{Algorithm, Geometry};
use crate::kernels::pool::{Plane, pool, unpool};
use crate::kernels::{Kernel, Pass};

/// The most values in a band, unless two rows are more: an eighth of a typical L2 cache.
const BAND_LEN: usize = 32 * 1024;

#[derive(Clone, Debug)]
pub struct Direct {
    input: Shape,
    /// Before pooling.
    output: Shape,
    kernel: usize,
    /// For each weight of an output channel, the input pixel that it meets at the first position.
    taps: Vec<usize>,
    /// The numbers of the output channels.
    channels: Vec<usize>,
    pub pooled: bool,
}

/// Output rows that are computed together, in every channel.
struct Band {
    plane: Plane,
    /// Where it starts within a channel of the input.
    input_start: usize,
    /// Where it starts within a channel of the pooled output.
    pooled_start: usize,
}

impl Direct {
    pub fn new(Geometry { input, output, kernel, .. }: Geometry) -> Self {
        let taps = (0..input.channels * kernel * kernel).map(|tap| {
            let (channel, row, column) =
                (tap / kernel / kernel, tap / kernel % kernel, tap % kernel);
            (channel * input.height + row) * input.width + column
        });
        let channels = (0..output.channels).collect();
        Self { input, output, kernel, taps: taps.collect(), channels, pooled: false }
    }

    fn bands(&self, batch: usize) -> impl Iterator<Item = Band> {
        let Shape { channels, height, width } = self.output;
        let (height, step) = if self.pooled {
            (height / 2 * 2, 2 * (BAND_LEN / (2 * channels * width * batch)).max(1))
        } else {
            (height, height)
        };
        (0..height).step_by(step).map(move |first| Band {
            plane: Plane { rows: step.min(height - first), width, batch },
            input_start: first * self.input.width * batch,
            pooled_start: Plane { rows: first, width, batch }.pooled_len(),
        })
    }

    /// Where each channel of a band lies before pooling and after.
    fn pooled_channels(&self, band: &Band) -> impl Iterator<Item = (usize, usize)> {
        let stride = Plane { rows: self.output.height, ..band.plane }.pooled_len();
        let channels = 0..self.output.channels;
        channels
            .map(move |channel| (channel * band.plane.len(), channel * stride + band.pooled_start))
    }

    /// The gradient of a band's outputs before pooling.
    fn band_gradient<'a>(&self, pass: &'a mut Pass<'_>, band: &Band, dy: &'a [f32]) -> &'a [f32] {
        if !self.pooled {
            return dy;
        }
        for (to, from) in self.pooled_channels(band) {
            unpool(band.plane, &dy[from..], &pass.memo[from..], &mut pass.scratch[to..]);
        }
        pass.scratch
    }

    /// How a band's rows lie in the input (the source) and in the band (the target).
    fn runs(&self, band: &Band) -> Runs {
        let Plane { rows, width, batch } = band.plane;
        let len = width * batch;
        Runs { count: rows, len, source_step: self.input.width * batch, target_step: len }
    }
}

impl Kernel for Direct {
    fn memo_size(&self) -> usize {
        usize::from(self.pooled) * self.output.size() / 4
    }

    fn scratch_len(&self, max_batch: usize) -> usize {
        usize::from(self.pooled) * self.output.size() * max_batch
    }

    fn forward(&self, pass: Pass<'_>, parameters: &[f32], input: &[f32], output: &mut [f32]) {
        let (values, biases) = parameters.split_at(self.output.channels * self.taps.len());
        let weights = Weights {
            values,
            channels: self.output.channels,
            channel_step: self.taps.len(),
            tap_step: 1,
        };
        for band in self.bands(pass.batch) {
            let source = tiles::Source {
                values: &input[band.input_start..],
                taps: &self.taps,
                tap_unit: pass.batch,
            };
            let target = if self.pooled { &mut *pass.scratch } else { &mut *output };
            tiles::combine(
                self.runs(&band),
                source,
                weights,
                Start::Biases(biases),
                target,
                band.plane.len(),
            );
            if self.pooled {
                for (from, to) in self.pooled_channels(&band) {
                    pool(
                        band.plane,
                        &pass.scratch[from..],
                        &mut output[to..],
                        &mut pass.memo[to..],
                    );
                }
            }
        }
    }

    /// Scatters `dy` through one position of the kernel at a time. Gathering instead would spend
    /// much of its work on a border of zeros.
    fn backward(
        &self,
        mut pass: Pass<'_>,
        parameters: &[f32],
        _: &[f32],
        dy: &[f32],
        dx: &mut [f32],
    ) {
        let (batch, area) = (pass.batch, self.kernel * self.kernel);
        let channel_len = dx.len() / self.input.channels;
        dx.fill(0.0);
        for band in self.bands(batch) {
            let values = self.band_gradient(&mut pass, &band, dy);
            let source = tiles::Source { values, taps: &self.channels, tap_unit: band.plane.len() };
            let runs = self.runs(&band).reversed();
            for (position, pixel) in self.taps[..area].iter().enumerate() {
                let weights = Weights {
                    values: &parameters[position..],
                    channels: self.input.channels,
                    channel_step: area,
                    tap_step: self.taps.len(),
                };
                let target = &mut dx[band.input_start + pixel * batch..];
                tiles::combine(runs, source, weights, Start::Target, target, channel_len);
            }
        }
    }
}

impl Algorithm for Direct {
    fn add_weight_gradient(
        &self,
        mut pass: Pass<'_>,
        input: &[f32],
        dy: &[f32],
        factor: f32,
        weights: &mut [f32],
    ) {
        for band in self.bands(pass.batch) {
            let source = tiles::Source {
                values: &input[band.input_start..],
                taps: &self.taps,
                tap_unit: pass.batch,
            };
            let dy = self.band_gradient(&mut pass, &band, dy);
            tiles::correlate(self.runs(&band), source, dy, factor, weights);
        }
    }
}
