//! A stage is what runs: one operation and the activation fused onto it.

use std::ops::Range;

use skyfed_core::Shape;

use crate::kernels::activation::Activation;
use crate::kernels::conv::Conv;
use crate::kernels::dense::Dense;
use crate::kernels::dropout::Dropout;
use crate::kernels::norm::Normaliser;
use crate::kernels::pad::Pad;
use crate::kernels::pool::Pool;
use crate::kernels::resize::Resize;
use crate::kernels::wide_pool::{AveragePool, OverlappingPool};
use crate::kernels::{Kernel, Trainable};

#[derive(Clone, Debug)]
pub(crate) enum Operation {
    Dense(Dense),
    Conv(Conv),
    Norm(Normaliser),
    Pad(Pad),
    Pool(Pool),
    OverlappingPool(OverlappingPool),
    AveragePool(AveragePool),
    Dropout(Dropout),
    Resize(Resize),
}

/// What becomes of the gradient that leaves the first stage of a residual block's branch. While
/// one branch runs backwards, the gradient of the other is held.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Junction {
    /// It is held in turn, and the held one goes through the shortcut's stages.
    Exchange,
    /// The held one is added to it.
    Join,
}

#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub operation: Operation,
    pub activation: Option<Activation>,
    pub input: Shape,
    pub output: Shape,
    /// What it reads: 0 for the network's input, or one more than the index of a stage.
    pub source: usize,
    /// What is added to its output before the activation, numbered likewise.
    pub addend: Option<usize>,
    pub junction: Option<Junction>,
    /// Its weights and then its biases, within the network's flat parameters.
    pub parameters: Range<usize>,
    /// Its running means and then its running variances, likewise.
    pub statistics: Range<usize>,
    /// The index of the layer that it came from.
    pub layer: usize,
    /// Of its module in PyTorch.
    pub name: String,
}

impl Stage {
    pub fn kernel(&self) -> &dyn Kernel {
        match &self.operation {
            Operation::Dense(kernel) => kernel,
            Operation::Conv(kernel) => kernel,
            Operation::Norm(kernel) => kernel,
            Operation::Pad(kernel) => kernel,
            Operation::Pool(kernel) => kernel,
            Operation::OverlappingPool(kernel) => kernel,
            Operation::AveragePool(kernel) => kernel,
            Operation::Dropout(kernel) => kernel,
            Operation::Resize(kernel) => kernel,
        }
    }

    pub fn trainable(&self) -> Option<&dyn Trainable> {
        match &self.operation {
            Operation::Dense(dense) => Some(dense),
            Operation::Conv(conv) => Some(conv),
            Operation::Norm(norm) => Some(norm),
            _ => None,
        }
    }

    pub fn norm(&self) -> Option<&Normaliser> {
        match &self.operation {
            Operation::Norm(norm) => Some(norm),
            _ => None,
        }
    }

    /// Where its running means and its running variances lie.
    pub fn means_and_variances(&self) -> [Range<usize>; 2] {
        let Range { start, end } = self.statistics;
        [start..start.midpoint(end), start.midpoint(end)..end]
    }

    pub fn is_dense(&self) -> bool {
        matches!(self.operation, Operation::Dense(_))
    }

    pub fn ends_in_relu(&self) -> bool {
        matches!(self.activation, Some(Activation::Relu))
    }
}
