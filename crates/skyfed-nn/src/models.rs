//! The built-in classifiers.

use skyfed_core::Shape;

use crate::Layer::{
    self, AveragePool, Dense, Dropout, Flatten, MaxPool, NormedConv, OverlappingMaxPool, Relu,
    Residual,
};
use crate::Norm;

/// Two hidden layers of 200 units: the "2NN" of McMahan et al. (2017).
pub fn mlp(_input: Shape, classes: usize) -> Vec<Layer> {
    [vec![Flatten], dense(&[200, 200], classes)].concat()
}

/// LeNet-5 with ReLU and max pooling. An image with a side under 16 pixels would shrink to
/// nothing, so its convolutions are padded to keep their size.
pub fn lenet(input: Shape, classes: usize) -> Vec<Layer> {
    let padding = if input.height.min(input.width) < 16 { 2 } else { 0 };
    let layers =
        [6, 16].map(|channels| [Layer::conv(channels, 5, padding), Relu, MaxPool]).concat();
    [layers, vec![Flatten], dense(&[120, 84], classes)].concat()
}

/// AlexNet (Krizhevsky et al. 2012) for small images: every convolution is 3x3 and keeps the size.
pub fn alexnet(_input: Shape, classes: usize) -> Vec<Layer> {
    let mut layers = Vec::new();
    for widths in [&[64][..], &[192], &[384, 256, 256]] {
        layers.extend(widths.iter().flat_map(|&channels| [Layer::conv(channels, 3, 1), Relu]));
        layers.push(MaxPool);
    }
    [layers, vec![Flatten], dense(&[1024, 512], classes)].concat()
}

/// ResNet-18 (He et al. 2016) for small images: a 3x3 stem and no first pooling.
pub fn resnet18(classes: usize, norm: Norm) -> Vec<Layer> {
    let stem = vec![NormedConv { channels: 64, kernel: 3, stride: 1, norm }, Relu];
    [stem, residual_blocks(classes, norm)].concat()
}

/// ResNet-18 as He et al. (2016, Table 1) have it for ImageNet. Its stem quarters each side.
pub fn resnet18_imagenet(classes: usize, norm: Norm) -> Vec<Layer> {
    let conv = NormedConv { channels: 64, kernel: 7, stride: 2, norm };
    [vec![conv, Relu, OverlappingMaxPool], residual_blocks(classes, norm)].concat()
}

fn residual_blocks(classes: usize, norm: Norm) -> Vec<Layer> {
    let pairs = [(64, 1), (128, 2), (256, 2), (512, 2)]
        .map(|(channels, first)| [first, 1].map(|stride| Residual { channels, stride, norm }));
    [pairs.concat(), vec![AveragePool, Flatten, Dense { outputs: classes }]].concat()
}

/// Adds dropout to the input of every dense layer but one that reads the image itself.
pub fn with_dropout(layers: &[Layer], rate: f32) -> Vec<Layer> {
    let mut thinned = Vec::new();
    for &layer in layers {
        let is_hidden = thinned.iter().any(|&earlier| earlier != Flatten);
        if rate > 0.0 && is_hidden && matches!(layer, Dense { .. }) {
            thinned.push(Dropout { rate });
        }
        thinned.push(layer);
    }
    thinned
}

/// Dense layers of the given widths with ReLU after each, then a linear output layer.
pub fn dense(hidden: &[usize], outputs: usize) -> Vec<Layer> {
    let hidden = hidden.iter().flat_map(|&outputs| [Dense { outputs }, Relu]);
    hidden.chain([Dense { outputs }]).collect()
}
