//! The layers that a network is described with.

use serde::{Deserialize, Serialize};
use skyfed_core::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Layer {
    /// Fully connected, with a bias. It reads an input of any shape as one vector.
    Dense {
        outputs: usize,
    },
    /// A square convolution of stride 1, with a bias and no padding.
    Conv {
        channels: usize,
        kernel: usize,
    },
    /// Zeros around each channel. In PyTorch this is the `padding` of the convolution that
    /// follows, so it takes no index in tensor names.
    Pad {
        border: usize,
    },
    /// The greatest of each 2x2 square. An odd last row or column is dropped.
    MaxPool,
    /// Moves no data, but takes an index in tensor names as it does in PyTorch.
    Flatten,
    Relu,
    Tanh,
}

/// A layer that cannot be applied to what reaches it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "layer {index} ({layer:?}) cannot take an input of {}x{}x{}: {cause}",
    input.channels, input.height, input.width
)]
pub struct ShapeError {
    /// The layer's place in the list, from 0.
    pub index: usize,
    pub layer: Layer,
    pub input: Shape,
    pub cause: &'static str,
}

impl Layer {
    pub(crate) fn output_shape(self, input: Shape) -> Result<Shape, &'static str> {
        let Shape { channels, height, width } = input;
        if count(&[channels, height, width])? == 0 {
            return Err("the input is empty; give it at least one value");
        }
        let (output, fan_in) = match self {
            Self::Dense { outputs } => (Shape::flat(outputs), input.size()),
            Self::Conv { kernel: 0, .. } => return Err("its kernel is empty; use 1 or more"),
            Self::Conv { kernel, .. } if kernel > height.min(width) => {
                return Err("its kernel is larger than the image; pad it or use larger images");
            }
            Self::Conv { channels: outputs, kernel } => {
                let (height, width) = (height - kernel + 1, width - kernel + 1);
                (Shape { channels: outputs, height, width }, channels * kernel * kernel)
            }
            Self::Pad { border } => {
                let added = count(&[2, border])?;
                (Shape { channels, height: height + added, width: width + added }, 0)
            }
            Self::MaxPool if height.min(width) < 2 => {
                return Err("pooling needs 2x2 pixels; use larger images or a dense model");
            }
            Self::MaxPool => (Shape { channels, height: height / 2, width: width / 2 }, 0),
            Self::Flatten => (Shape::flat(input.size()), 0),
            Self::Relu | Self::Tanh => (input, 0),
        };
        count(&[output.channels, fan_in])?;
        match count(&[output.channels, output.height, output.width])? {
            0 => Err("it has no outputs; give it at least one"),
            _ => Ok(output),
        }
    }
}

/// The product of a tensor's sides, refused long before sums of such products could overflow.
fn count(sides: &[usize]) -> Result<usize, &'static str> {
    sides
        .iter()
        .try_fold(1, |product: usize, &side| product.checked_mul(side))
        .filter(|&product| i32::try_from(product).is_ok())
        .ok_or("it needs a tensor of 2^31 values or more; use a smaller layer or input")
}
