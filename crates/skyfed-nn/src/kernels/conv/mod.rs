//! Convolution, by whichever of three algorithms suits its shape.

mod direct;
mod patches;
mod tiles;
mod transforms;
mod winograd;

use std::ops::Range;

use skyfed_core::Shape;

use self::direct::Direct;
use self::patches::Patches;
use self::winograd::Winograd;
use super::simd::add_row_sums;
use super::{Kernel, MAX_LANES, Pass, Trainable, Write, vectorised};

/// The most columns in a matrix product, unless one place of the image has more samples.
const MOST_COLUMNS: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub input: Shape,
    pub output: Shape,
    pub kernel: usize,
    pub stride: usize,
    pub padding: usize,
}

impl Geometry {
    /// With few channels a matrix product does not repay the copying that it needs. The direct
    /// algorithm has no padding of its own.
    pub fn is_direct(self) -> bool {
        self.stride == 1 && self.input.channels.min(self.output.channels) < MAX_LANES
    }

    fn fan_in(self) -> usize {
        self.input.channels * self.kernel * self.kernel
    }

    fn weight_count(self) -> usize {
        self.output.channels * self.fan_in()
    }
}

trait Algorithm: Kernel {
    fn add_weight_gradient(
        &self,
        pass: Pass<'_>,
        input: &[f32],
        dy: &[f32],
        factor: f32,
        weights: &mut [f32],
    );
}

#[derive(Clone, Debug)]
enum Choice {
    Direct(Direct),
    Winograd(Winograd),
    Patches(Patches),
}

#[derive(Clone, Debug)]
pub struct Conv {
    geometry: Geometry,
    bias: bool,
    choice: Choice,
}

impl Conv {
    pub fn new(geometry: Geometry, bias: bool) -> Self {
        let choice = if geometry.is_direct() {
            Choice::Direct(Direct::new(geometry))
        } else {
            Winograd::new(geometry).map_or(Choice::Patches(Patches(geometry)), Choice::Winograd)
        };
        Self { geometry, bias, choice }
    }

    /// Takes on a 2x2 pooling of its output, if it can.
    pub fn fuse_pooling(&mut self) -> bool {
        match &mut self.choice {
            Choice::Direct(direct) => !std::mem::replace(&mut direct.pooled, true),
            Choice::Winograd(_) | Choice::Patches(_) => false,
        }
    }

    fn algorithm(&self) -> &dyn Algorithm {
        match &self.choice {
            Choice::Direct(direct) => direct,
            Choice::Winograd(winograd) => winograd,
            Choice::Patches(patches) => patches,
        }
    }
}

impl Kernel for Conv {
    fn memo_size(&self) -> usize {
        self.algorithm().memo_size()
    }

    fn scratch_len(&self, max_batch: usize) -> usize {
        self.algorithm().scratch_len(max_batch)
    }

    fn forward(&self, pass: Pass<'_>, parameters: &[f32], input: &[f32], output: &mut [f32]) {
        self.algorithm().forward(pass, parameters, input, output);
        // The direct algorithm starts its sums from the biases.
        if !self.geometry.is_direct() {
            let biases = &parameters[self.geometry.weight_count()..];
            let channels = output.chunks_exact_mut(output.len() / self.geometry.output.channels);
            vectorised!({
                for (channel, bias) in channels.zip(biases) {
                    for value in channel {
                        *value += bias;
                    }
                }
            });
        }
    }

    fn backward(&self, pass: Pass<'_>, parameters: &[f32], x: &[f32], dy: &[f32], dx: &mut [f32]) {
        self.algorithm().backward(pass, parameters, x, dy, dx);
    }
}

impl Trainable for Conv {
    fn weight_shape(&self) -> Vec<usize> {
        let Geometry { input, output, kernel, .. } = self.geometry;
        vec![output.channels, input.channels, kernel, kernel]
    }

    fn has_bias(&self) -> bool {
        self.bias
    }

    fn is_channels_last(&self) -> bool {
        !self.geometry.is_direct()
    }

    fn multiply_adds(&self) -> f64 {
        self.geometry.output.size() as f64 * self.geometry.fan_in() as f64
    }

    fn parameter_gradient(
        &self,
        pass: Pass<'_>,
        input: &[f32],
        dy: &[f32],
        target: &mut [f32],
        write: Write,
    ) {
        let factor = write.begin(target);
        let (weights, biases) = target.split_at_mut(self.geometry.weight_count());
        // Fused pooling only moves gradients about, so their sum can be taken on the smaller side.
        add_row_sums(biases, factor, dy, dy.len() / self.geometry.output.channels);
        self.algorithm().add_weight_gradient(pass, input, dy, factor, weights);
    }
}

/// Splits `0..count` into nearly equal parts of at most `most`.
fn parts(count: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    let step = count.div_ceil(count.div_ceil(most));
    (0..count).step_by(step).map(move |first| first..count.min(first + step))
}

/// The places (pixels or tiles) that share a product, in which each has a column for each sample.
fn strips(places: usize, batch: usize) -> impl Iterator<Item = Range<usize>> {
    parts(places, (MOST_COLUMNS / batch).max(1))
}

/// A bound on the columns of those products, at any batch up to `max_batch`.
fn most_columns(places: usize, max_batch: usize) -> usize {
    (places * max_batch).min(MOST_COLUMNS.max(max_batch))
}
