//! A stage is what runs: one operation and the activation fused onto it.

use std::ops::Range;

use skyfed_core::Shape;

use crate::kernels::activation::Activation;
use crate::kernels::conv::Conv;
use crate::kernels::dense::Dense;
use crate::kernels::pad::Pad;
use crate::kernels::pool::Pool;
use crate::kernels::{Kernel, Trainable};
use crate::{Layer, ShapeError};

#[derive(Clone, Debug)]
enum Operation {
    Dense(Dense),
    Conv(Conv),
    Pad(Pad),
    Pool(Pool),
}

#[derive(Clone, Debug)]
pub(crate) struct Stage {
    operation: Operation,
    pub activation: Option<Activation>,
    pub input: Shape,
    pub output: Shape,
    /// Its weights and then its biases, within the network's flat parameters.
    pub parameters: Range<usize>,
    /// Its place in the equivalent `nn.Sequential`.
    pub module_index: usize,
}

impl Stage {
    pub fn kernel(&self) -> &dyn Kernel {
        match &self.operation {
            Operation::Dense(dense) => dense,
            Operation::Conv(conv) => conv,
            Operation::Pad(pad) => pad,
            Operation::Pool(pool) => pool,
        }
    }

    pub fn trainable(&self) -> Option<&dyn Trainable> {
        match &self.operation {
            Operation::Dense(dense) => Some(dense),
            Operation::Conv(conv) => Some(conv),
            Operation::Pad(_) | Operation::Pool(_) => None,
        }
    }

    pub fn is_dense(&self) -> bool {
        matches!(self.operation, Operation::Dense(_))
    }

    pub fn ends_in_relu(&self) -> bool {
        matches!(self.activation, Some(Activation::Relu))
    }

    /// Takes on the next layer if it can do so without another buffer.
    fn absorb(&mut self, layer: Layer) -> bool {
        match (layer, &mut self.operation) {
            // Every activation rises, so it may follow the pooling, on a quarter of the values.
            (Layer::MaxPool, Operation::Conv(conv)) if !conv.pooled => conv.pooled = true,
            (Layer::Relu | Layer::Tanh, _) if self.activation.is_none() => {
                self.activation = activation(layer);
            }
            (Layer::Flatten, _) => {}
            _ => return false,
        }
        true
    }
}

fn activation(layer: Layer) -> Option<Activation> {
    match layer {
        Layer::Relu => Some(Activation::Relu),
        Layer::Tanh => Some(Activation::Tanh),
        _ => None,
    }
}

pub(crate) fn plan(mut shape: Shape, layers: &[Layer]) -> Result<Vec<Stage>, ShapeError> {
    let mut stages: Vec<Stage> = Vec::new();
    let (mut module_index, mut parameter_count) = (0, 0);
    for (index, &layer) in layers.iter().enumerate() {
        let input = shape;
        shape =
            layer.output_shape(input).map_err(|cause| ShapeError { index, layer, input, cause })?;
        if let Some(last) = stages.last_mut()
            && last.absorb(layer)
        {
            last.output = shape;
        } else if layer != Layer::Flatten {
            let operation = match layer {
                Layer::Dense { outputs } => {
                    Operation::Dense(Dense { inputs: input.size(), outputs })
                }
                Layer::Conv { kernel, .. } => Operation::Conv(Conv::new(input, shape, kernel)),
                Layer::Pad { border } => Operation::Pad(Pad { input, border }),
                Layer::MaxPool => Operation::Pool(Pool { input }),
                // An activation with nothing to fuse onto works on a plain copy.
                Layer::Relu | Layer::Tanh | Layer::Flatten => {
                    Operation::Pad(Pad { input, border: 0 })
                }
            };
            let mut stage = Stage {
                operation,
                activation: activation(layer),
                input,
                output: shape,
                parameters: parameter_count..parameter_count,
                module_index,
            };
            parameter_count += stage.trainable().map_or(0, Trainable::parameter_count);
            stage.parameters.end = parameter_count;
            stages.push(stage);
        }
        module_index += usize::from(!matches!(layer, Layer::Pad { .. }));
    }
    Ok(stages)
}
