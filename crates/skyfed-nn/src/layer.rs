//! The layers that a network is described with.

use serde::{Deserialize, Serialize};
use skyfed_core::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Layer {
    /// Fully connected, with a bias. It reads an input of any shape as one vector.
    Dense {
        outputs: usize,
    },
    /// A square convolution.
    Conv {
        channels: usize,
        kernel: usize,
        #[serde(default = "unit_stride")]
        stride: usize,
        #[serde(default)]
        padding: usize,
        #[serde(default = "with_bias")]
        bias: bool,
    },
    /// A convolution that is padded by half its kernel and has no bias, and then a norm.
    NormedConv {
        channels: usize,
        kernel: usize,
        stride: usize,
        norm: Norm,
    },
    /// The basic block of He et al. (2016): two normed 3x3 convolutions, added to the input. That
    /// goes through a normed 1x1 convolution if the shape changes. ReLU follows the first and the sum.
    Residual {
        channels: usize,
        stride: usize,
        norm: Norm,
    },
    /// Zeros around each channel. In PyTorch this is the `padding` of the convolution that
    /// follows, so it takes no index in tensor names.
    Pad {
        border: usize,
    },
    /// The greatest of each 2x2 square. An odd last row or column is dropped.
    MaxPool,
    /// The greatest of each 3x3 square, at stride 2 and padded by 1.
    OverlappingMaxPool,
    /// The mean of each channel.
    AveragePool,
    /// In training, zeroes each value with this chance. It takes no index in tensor names, so
    /// weights fit a network with or without it.
    Dropout {
        rate: f32,
    },
    /// Resizes grey or colour images to a square of three channels, standardised as ImageNet's.
    /// It takes no index in tensor names.
    ImageNetInput {
        side: usize,
    },
    /// Moves no data, but takes an index in tensor names as it does in PyTorch.
    Flatten,
    Relu,
    Tanh,
}

fn unit_stride() -> usize {
    1
}

fn with_bias() -> bool {
    true
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Norm {
    /// Each channel over the batch in training, and by its running statistics otherwise.
    Batch,
    /// Each sample by itself, over each of so many groups of channels.
    Group { groups: usize },
}

/// A layer that cannot be applied to what reaches it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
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
    /// A convolution of stride 1 with a bias.
    pub fn conv(channels: usize, kernel: usize, padding: usize) -> Self {
        Self::Conv { channels, kernel, stride: 1, padding, bias: true }
    }

    /// Whether it takes an index in an `nn.Sequential`.
    pub(crate) fn is_module(self) -> bool {
        !matches!(self, Self::Pad { .. } | Self::Dropout { .. } | Self::ImageNetInput { .. })
    }

    pub(crate) fn output_shape(self, input: Shape) -> Result<Shape, &'static str> {
        let Shape { channels, height, width } = input;
        if count(&[channels, height, width])? == 0 {
            return Err("the input is empty; give it at least one value");
        }
        let (output, fan_in) = match self {
            Self::Dense { outputs } => (Shape::flat(outputs), input.size()),
            Self::Conv { kernel: 0, .. } => return Err("its kernel is empty; use 1 or more"),
            Self::Conv { stride: 0, .. } => return Err("its stride is 0; use 1 or more"),
            Self::Conv { channels: outputs, kernel, stride, padding, .. } => {
                let Shape { height, width, .. } =
                    Self::Pad { border: padding }.output_shape(input)?;
                if kernel > height.min(width) {
                    return Err("its kernel is larger than the image; pad it or use larger images");
                }
                let [height, width] = [height, width].map(|side| (side - kernel) / stride + 1);
                (Shape { channels: outputs, height, width }, channels * kernel * kernel)
            }
            Self::NormedConv { channels, norm: Norm::Group { groups }, .. }
                if !channels.is_multiple_of(groups) =>
            {
                return Err("its channels do not divide into its groups; use a divisor");
            }
            Self::NormedConv { channels, kernel, stride, .. } => {
                let conv =
                    Self::Conv { channels, kernel, stride, padding: kernel / 2, bias: false };
                return conv.output_shape(input);
            }
            Self::Residual { channels, stride, norm } => {
                let conv = |stride| Self::NormedConv { channels, kernel: 3, stride, norm };
                return conv(1).output_shape(conv(stride).output_shape(input)?);
            }
            Self::Pad { border } => {
                let added = count(&[2, border])?;
                (Shape { channels, height: height + added, width: width + added }, 0)
            }
            Self::MaxPool if height.min(width) < 2 => {
                return Err("pooling needs 2x2 pixels; use larger images or a dense model");
            }
            Self::MaxPool => (Shape { channels, height: height / 2, width: width / 2 }, 0),
            Self::OverlappingMaxPool => {
                (Shape { channels, height: height.div_ceil(2), width: width.div_ceil(2) }, 0)
            }
            Self::AveragePool => (Shape { channels, height: 1, width: 1 }, 0),
            Self::Dropout { rate } if !(0.0..1.0).contains(&rate) => {
                return Err("its rate is no chance under 1; use one from 0 to 0.99");
            }
            Self::ImageNetInput { .. } if channels != 1 && channels != 3 => {
                return Err("it takes grey or colour images; give it 1 channel or 3");
            }
            Self::ImageNetInput { side } => (Shape { channels: 3, height: side, width: side }, 0),
            Self::Flatten => (Shape::flat(input.size()), 0),
            Self::Relu | Self::Tanh | Self::Dropout { .. } => (input, 0),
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
