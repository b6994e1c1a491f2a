//! The names of a network's modules in PyTorch.

use crate::Layer;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Naming {
    /// Each layer's index in an `nn.Sequential`. A normed convolution is a `Sequential` of two, and
    /// a residual block has a `body` and a `skip` of those.
    #[default]
    Sequential,
    /// For a ResNet only: `conv1`, `layer2.0.downsample.1`, `fc`, as in torchvision and timm.
    Torchvision,
}

pub(crate) struct Namer {
    naming: Naming,
    index: usize,
    /// Torchvision's group of blocks, and the next block within it.
    group: usize,
    block: usize,
}

impl Namer {
    pub fn new(naming: Naming) -> Self {
        Self { naming, index: 0, group: 1, block: 0 }
    }

    /// The names of the next layer's modules that have parameters, in the order that they run.
    pub fn names(&mut self, layer: Layer) -> Vec<String> {
        let (mut prefix, is_module) = (self.index.to_string(), layer.is_module());
        self.index += usize::from(is_module);
        let parts: &[&str] = match (self.naming, layer) {
            (Naming::Sequential, Layer::NormedConv { .. }) => &[".0", ".1"],
            (Naming::Sequential, Layer::Residual { .. }) => {
                &[".skip.0", ".skip.1", ".body.0.0", ".body.0.1", ".body.2.0", ".body.2.1"]
            }
            (Naming::Torchvision, Layer::NormedConv { .. }) => {
                return vec!["conv1".into(), "bn1".into()];
            }
            (Naming::Torchvision, Layer::Residual { stride, .. }) => {
                if stride > 1 {
                    (self.group, self.block) = (self.group + 1, 0);
                }
                prefix = format!("layer{}.{}", self.group, self.block);
                self.block += 1;
                &[".downsample.0", ".downsample.1", ".conv1", ".bn1", ".conv2", ".bn2"]
            }
            (Naming::Torchvision, Layer::Dense { .. }) => return vec!["fc".into()],
            _ => &[""],
        };
        parts.iter().map(|part| format!("{prefix}{part}")).collect()
    }
}
