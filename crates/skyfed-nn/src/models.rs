//! The built-in classifiers.

use skyfed_core::Shape;

use crate::Layer::{self, Conv, Dense, Flatten, MaxPool, Pad, Relu};

/// Two hidden layers of 200 units: the "2NN" of McMahan et al. (2017).
pub fn mlp(_input: Shape, classes: usize) -> Vec<Layer> {
    [vec![Flatten], dense(&[200, 200], classes)].concat()
}

/// LeNet-5 with ReLU and max pooling. An image with a side under 16 pixels would shrink to
/// nothing, so its convolutions are padded to keep their size.
pub fn lenet(input: Shape, classes: usize) -> Vec<Layer> {
    let padded = input.height.min(input.width) < 16;
    let mut layers = Vec::new();
    for channels in [6, 16] {
        layers.extend(padded.then_some(Pad { border: 2 }));
        layers.extend([Conv { channels, kernel: 5 }, Relu, MaxPool]);
    }
    [layers, vec![Flatten], dense(&[120, 84], classes)].concat()
}

/// Dense layers of the given widths with ReLU after each, then a linear output layer.
pub fn dense(hidden: &[usize], outputs: usize) -> Vec<Layer> {
    let hidden = hidden.iter().flat_map(|&outputs| [Dense { outputs }, Relu]);
    hidden.chain([Dense { outputs }]).collect()
}
