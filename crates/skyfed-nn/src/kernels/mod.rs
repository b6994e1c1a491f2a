//! The arithmetic of each layer, on `[channel, row, column, sample]` activations.
//!
//! An input may run on past the batch's values. An output or a gradient is exact.

pub mod activation;
pub mod conv;
pub mod dense;
pub mod dropout;
pub mod images;
pub mod norm;
pub mod pad;
pub mod pool;
mod product;
pub mod resize;
mod simd;
pub mod wide_pool;

use skyfed_core::Stream;

#[cfg(test)]
pub(crate) use simd::on_every_instruction_set;
pub(crate) use simd::{MAX_LANES, dispatch, vectorised};

/// What a kernel is lent for one call.
pub struct Pass<'a> {
    pub batch: usize,
    /// Kept from the forward pass to the backward pass.
    pub memo: &'a mut [f32],
    pub scratch: &'a mut [f32],
    /// Batch norm measures the batch, and dropout drops.
    pub training: bool,
    /// The stage's running statistics, in a forward pass.
    pub statistics: &'a [f32],
    pub noise: &'a mut Stream,
}

/// How a parameter gradient reaches its target.
#[derive(Clone, Copy, PartialEq)]
pub enum Write {
    Replace,
    AddScaled(f32),
}

impl Write {
    /// Readies `target` to be added to, and returns the factor to add with.
    fn begin(self, target: &mut [f32]) -> f32 {
        match self {
            Self::Replace => {
                target.fill(0.0);
                1.0
            }
            Self::AddScaled(factor) => factor,
        }
    }
}

pub trait Kernel {
    /// Values of [`Pass::memo`] needed for each sample.
    fn memo_size(&self) -> usize {
        0
    }

    /// Values of [`Pass::scratch`] needed for any batch up to this one.
    fn scratch_len(&self, _max_batch: usize) -> usize {
        0
    }

    fn forward(&self, pass: Pass<'_>, parameters: &[f32], input: &[f32], output: &mut [f32]);

    /// Turns the gradient `dy` of the output into the gradient `dx` of the input `x`.
    fn backward(&self, pass: Pass<'_>, parameters: &[f32], x: &[f32], dy: &[f32], dx: &mut [f32]);
}

/// A kernel with parameters: its weights, then perhaps a bias for each output channel.
pub trait Trainable {
    /// As PyTorch has it, output channels first.
    fn weight_shape(&self) -> Vec<usize>;

    fn has_bias(&self) -> bool {
        true
    }

    /// Whether the weights are kept with the input channel last, where PyTorch has it second.
    fn is_channels_last(&self) -> bool {
        false
    }

    /// In one sample's forward pass.
    fn multiply_adds(&self) -> f64;

    fn parameter_gradient(
        &self,
        pass: Pass<'_>,
        input: &[f32],
        dy: &[f32],
        target: &mut [f32],
        write: Write,
    );

    fn fan_in(&self) -> usize {
        self.weight_shape()[1..].iter().product()
    }

    fn parameter_count(&self) -> usize {
        self.weight_shape()[0] * (self.fan_in() + usize::from(self.has_bias()))
    }
}
