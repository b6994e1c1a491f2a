//! Every layer against its definition in `f64`, and against finite differences of that definition.

use approx::assert_abs_diff_eq;
use rand::RngExt;
use skyfed_core::{Seed, Shape};

use crate::Layer::{
    self, AveragePool, Conv, Dense, Dropout, Flatten, MaxPool, NormedConv, OverlappingMaxPool, Pad,
    Relu, Residual, Tanh,
};
use crate::kernels::on_every_instruction_set;
use crate::{Gradients, Network, Norm, Workspace, vector};

/// Below, between and beyond every vector width.
const BATCHES: [usize; 7] = [1, 2, 5, 10, 16, 37, 130];

/// Each sample's `[channel, row, column]` values.
type Batch = Vec<Vec<f64>>;

/// Each layer takes its own parameters from the front, in PyTorch's layout.
struct Definition<'a> {
    parameters: &'a [f64],
    /// If not, batch norm has the statistics of a new network.
    training: bool,
}

impl<'a> Definition<'a> {
    fn take(&mut self, count: usize) -> &'a [f64] {
        self.parameters.split_off(..count).unwrap()
    }

    fn apply(&mut self, layer: Layer, shape: Shape, x: &Batch) -> Batch {
        let out = layer.output_shape(shape).unwrap();
        match layer {
            NormedConv { channels, kernel, stride, norm } => {
                let conv = Conv { channels, kernel, stride, padding: kernel / 2, bias: false };
                let y = self.apply(conv, shape, x);
                self.normalise(norm, out, y)
            }
            Residual { channels, stride, norm } => {
                let conv = |kernel, stride| NormedConv { channels, kernel, stride, norm };
                let is_plain = stride == 1 && channels == shape.channels;
                let skip = if is_plain { x.clone() } else { self.apply(conv(1, stride), shape, x) };
                let mut y = self.apply(conv(3, stride), shape, x);
                for layer in [Relu, conv(3, 1)] {
                    y = self.apply(layer, out, &y);
                }
                y.iter_mut().flatten().zip(skip.iter().flatten()).for_each(|(y, x)| *y += x);
                self.apply(Relu, out, &y)
            }
            _ => {
                let (fan_in, bias) = match layer {
                    Dense { .. } => (shape.size(), true),
                    Conv { kernel, bias, .. } => (shape.channels * kernel * kernel, bias),
                    _ => (0, false),
                };
                let weights = self.take(fan_in * out.channels);
                let biases = self.take(usize::from(bias) * out.channels);
                x.iter().map(|x| define(layer, shape, x, weights, biases)).collect()
            }
        }
    }

    fn normalise(&mut self, norm: Norm, shape: Shape, mut x: Batch) -> Batch {
        let (gains, biases) = (self.take(shape.channels), self.take(shape.channels));
        let pixels = shape.height * shape.width;
        let (len, together) = match norm {
            Norm::Batch => (pixels, x.len()),
            Norm::Group { groups } => (shape.size() / groups, 1),
        };
        let measures = norm != Norm::Batch || (self.training && len * together > 1);
        for samples in x.chunks_mut(together) {
            for group in (0..shape.size()).step_by(len).map(|first| first..first + len) {
                let values = samples.iter().flat_map(|sample| &sample[group.clone()]);
                let count = (len * together) as f64;
                let mean = values.clone().sum::<f64>() / count;
                let variance = values.map(|x| (x - mean).powi(2)).sum::<f64>() / count;
                let (mean, variance) = if measures { (mean, variance) } else { (0.0, 1.0) };
                for sample in &mut *samples {
                    for index in group.clone() {
                        let standard = (sample[index] - mean) / (variance + 1e-5).sqrt();
                        sample[index] = gains[index / pixels] * standard + biases[index / pixels];
                    }
                }
            }
        }
        x
    }
}

fn define(layer: Layer, shape: Shape, x: &[f64], weights: &[f64], biases: &[f64]) -> Vec<f64> {
    let out = layer.output_shape(shape).unwrap();
    let padded = |border, channel, row: usize, column: usize| {
        let (row, column) = (row.checked_sub(border)?, column.checked_sub(border)?);
        (row < shape.height && column < shape.width)
            .then(|| x[(channel * shape.height + row) * shape.width + column])
    };
    let value = |index: usize| {
        let (channel, row, column) =
            (index / out.width / out.height, index / out.width % out.height, index % out.width);
        let own = &weights[channel * weights.len() / out.channels..];
        let mut sum = biases.get(channel).copied().unwrap_or(0.0);
        let greatest = |side: usize, border| {
            let rival = |i| padded(border, channel, 2 * row + i / side, 2 * column + i % side);
            (0..side * side).filter_map(rival).fold(f64::MIN, f64::max)
        };
        match layer {
            Dense { .. } => sum + own.iter().zip(x).map(|(w, x)| w * x).sum::<f64>(),
            Conv { kernel: k, stride, padding, .. } => {
                for tap in 0..k * k {
                    let (row, column) = (stride * row + tap / k, stride * column + tap % k);
                    for input in 0..shape.channels {
                        let pixel = padded(padding, input, row, column).unwrap_or(0.0);
                        sum += own[input * k * k + tap] * pixel;
                    }
                }
                sum
            }
            Pad { border } => padded(border, channel, row, column).unwrap_or(0.0),
            MaxPool => greatest(2, 0),
            OverlappingMaxPool => greatest(3, 1),
            AveragePool => {
                let pixels = shape.height * shape.width;
                x[channel * pixels..][..pixels].iter().sum::<f64>() / pixels as f64
            }
            Flatten => x[index],
            Relu => x[index].max(0.0),
            Tanh => x[index].tanh(),
            _ => unreachable!("{layer:?} has no definition here"),
        }
    };
    (0..out.size()).map(value).collect()
}

/// `values` is the parameters and then the `[feature, batch]` inputs.
fn reference(
    mut shape: Shape,
    layers: &[Layer],
    batch: usize,
    training: bool,
    values: &[f64],
) -> Vec<f64> {
    let (parameters, inputs) = values.split_at(values.len() - shape.size() * batch);
    let mut definition = Definition { parameters, training };
    let sample = |sample: usize| inputs[sample..].iter().step_by(batch).copied().collect();
    let mut x: Batch = (0..batch).map(sample).collect();
    for &layer in layers {
        x = definition.apply(layer, shape, &x);
        shape = layer.output_shape(shape).unwrap();
    }
    (0..shape.size() * batch).map(|index| x[index % batch][index / batch]).collect()
}

fn check(sides: [usize; 3], layers: &[Layer]) {
    check_in_mode(sides, layers, true);
}

fn check_in_mode([channels, height, width]: [usize; 3], layers: &[Layer], training: bool) {
    let input = Shape { channels, height, width };
    let network = Network::new(input, layers).unwrap();
    let mut rng = Seed::new(1).stream();
    let mut parameters = network.initialise(&mut rng);
    let mut random = |len| (0..len).map(|_| rng.random_range(-1.0..1.0)).collect::<Vec<f32>>();
    for stage in network.stages.iter().filter(|stage| stage.norm().is_some()) {
        parameters[stage.parameters.clone()].copy_from_slice(&random(stage.parameters.len()));
    }
    let as_in_pytorch = |parameters: &[f32]| -> Vec<f32> {
        let tensors = network.export(parameters).into_iter();
        tensors.filter(|tensor| !tensor.name.contains("running")).flat_map(|t| t.values).collect()
    };
    let weights = as_in_pytorch(&parameters);
    let mut workspace = Workspace::new(&network, 130);
    for batch in BATCHES {
        let (inputs, slopes) = (random(input.size() * batch), random(network.outputs() * batch));
        let point: Vec<f64> = weights.iter().chain(&inputs).map(|&value| value.into()).collect();
        let outputs = reference(input, layers, batch, training, &point);
        let loss = |direction: &[f32], step: f64| {
            let moved = point.iter().zip(direction).map(|(x, &d)| x + step * f64::from(d));
            let outputs = reference(input, layers, batch, training, &moved.collect::<Vec<_>>());
            outputs.iter().zip(&slopes).map(|(y, &slope)| y * f64::from(slope)).sum::<f64>()
        };
        // An error in any one entry of a gradient shows along a random direction.
        let differences = [0..weights.len(), weights.len()..point.len()].map(|part| {
            let mut direction = vec![0.0; point.len()];
            direction[part.clone()].copy_from_slice(&random(part.len()));
            ((loss(&direction, 1e-8) - loss(&direction, -1e-8)) / 2e-8, direction, part)
        });

        on_every_instruction_set(|| {
            println!("{layers:?} at batch {batch}");
            let mut pass = |inputs: &[f32], slopes: &[f32]| {
                workspace.load_inputs(inputs);
                let outputs = match training {
                    true => network.forward_training(&mut parameters.clone(), &mut workspace),
                    false => network.forward(&parameters, &mut workspace),
                };
                let outputs = outputs.to_vec();
                let [mut to_parameters, mut to_input] =
                    [parameters.len(), inputs.len()].map(|len| vec![f32::NAN; len]);
                for wanted in [
                    Gradients { parameters: Some(&mut to_parameters), input: None },
                    Gradients { parameters: None, input: Some(&mut to_input) },
                ] {
                    network.backward(&parameters, &mut workspace, slopes, wanted);
                }
                (outputs, [as_in_pytorch(&to_parameters), to_input].concat())
            };
            // What a diverged model leaves in a workspace must not reach the next one.
            pass(&vec![f32::NAN; inputs.len()], &vec![f32::NAN; slopes.len()]);
            let (found, gradient) = pass(&inputs, &slopes);
            assert_eq!(found.len(), outputs.len());
            for (&found, &expected) in found.iter().zip(&outputs) {
                assert_abs_diff_eq!(f64::from(found), expected, epsilon = 1e-5);
            }
            for (difference, direction, part) in &differences {
                let epsilon = 2e-5 * vector::norm(&gradient[part.clone()]);
                assert_abs_diff_eq!(
                    vector::dot(&gradient, direction),
                    difference,
                    epsilon = epsilon
                );
            }
        });
    }
}

#[test]
fn dense() {
    check([3, 1, 1], &[Dense { outputs: 1 }]);
    check([3, 10, 10], &[Dense { outputs: 270 }]);
}

#[test]
fn relu_and_tanh() {
    check([9, 1, 1], &[Relu]);
    check([9, 1, 1], &[Tanh]);
    check([9, 1, 1], &[Dense { outputs: 7 }, Relu, Dense { outputs: 5 }, Tanh, Tanh]);
}

#[test]
fn convolution() {
    check([1, 3, 3], &[Layer::conv(1, 3, 0)]);
    check([5, 2, 3], &[Layer::conv(7, 1, 0)]);
    check([6, 6, 9], &[Layer::conv(12, 3, 0)]);
}

#[test]
fn direct_convolution_with_padding_and_no_bias() {
    check([3, 4, 5], &[Conv { channels: 17, kernel: 3, stride: 1, padding: 1, bias: false }]);
}

#[test]
fn winograd_convolution_on_whole_and_ragged_tiles() {
    check([17, 5, 6], &[Layer::conv(16, 3, 1), Tanh, MaxPool]);
    // These are wide enough for two blocks, of outputs and then of inputs.
    check([16, 3, 2], &[Layer::conv(67, 3, 1)]);
    check([67, 2, 4], &[Conv { channels: 16, kernel: 3, stride: 1, padding: 1, bias: false }]);
}

#[test]
fn convolution_by_patches() {
    let strided = |kernel, padding| Conv { channels: 5, kernel, stride: 2, padding, bias: true };
    check([3, 9, 6], &[strided(7, 3)]);
    check([4, 5, 8], &[strided(3, 0)]);
    check([17, 4, 3], &[strided(1, 0)]);
    check([16, 1, 2], &[Layer::conv(18, 3, 1)]);
}

#[test]
fn batch_and_group_norm_in_training_and_out_of_it() {
    for norm in [Norm::Batch, Norm::Group { groups: 2 }] {
        for training in [true, false] {
            let layer = NormedConv { channels: 6, kernel: 3, stride: 1, norm };
            check_in_mode([2, 3, 4], &[layer], training);
        }
    }
}

#[test]
fn residual_blocks_with_and_without_a_projection() {
    let block = |channels, stride| Residual { channels, stride, norm: Norm::Batch };
    check([2, 5, 6], &[block(2, 1), block(3, 2), block(4, 1), block(4, 1), AveragePool]);
}

#[test]
fn dropout_keeps_the_mean_and_sends_gradients_through_the_same_units() {
    let network = Network::new(Shape::flat(1000), &[Dropout { rate: 0.75 }]).unwrap();
    let (mut workspace, ones) = (Workspace::new(&network, 10), vec![1.0; 10_000]);
    workspace.load_inputs(&ones);
    assert_eq!(network.forward(&[], &mut workspace), ones);
    let outputs = network.forward_training(&mut [], &mut workspace).to_vec();
    assert!(outputs.iter().all(|output| [0.0, 4.0].contains(output)));
    // The mean has a standard error of 0.017.
    assert_abs_diff_eq!(outputs.iter().sum::<f32>() / 1e4, 1.0, epsilon = 0.06);
    let mut input = vec![f32::NAN; ones.len()];
    let wanted = Gradients { parameters: None, input: Some(&mut input) };
    network.backward(&[], &mut workspace, &ones, wanted);
    assert_eq!(input, outputs);
    assert_ne!(network.forward_training(&mut [], &mut workspace), outputs);
}

#[test]
fn pooling() {
    check([2, 5, 6], &[OverlappingMaxPool]);
    check([3, 2, 3], &[AveragePool]);
    check([2, 4, 6], &[MaxPool]);
    check([3, 5, 7], &[Relu, MaxPool]);
}

#[test]
fn padding() {
    check([2, 3, 4], &[Pad { border: 2 }]);
}

#[test]
fn pooled_convolution_in_one_band_and_in_several() {
    check([2, 13, 12], &[Layer::conv(6, 2, 0), Relu, MaxPool]);
    check([1, 11, 10], &[Layer::conv(5, 3, 0), MaxPool, Tanh, MaxPool]);
}

#[test]
fn layers_in_a_chain() {
    let conv = |channels| Layer::conv(channels, 3, 0);
    let layers =
        [Pad { border: 1 }, conv(3), Tanh, MaxPool, conv(4), Flatten, Relu, Dense { outputs: 2 }];
    check([2, 8, 7], &layers);
}

#[test]
fn a_tie_in_pooling_sends_the_gradient_to_the_first_corner_only() {
    let network = Network::new(Shape { channels: 1, height: 2, width: 2 }, &[MaxPool]).unwrap();
    let mut workspace = Workspace::new(&network, 1);
    workspace.load_inputs(&[0.0, 1.0, 1.0, 1.0]);
    network.forward(&[], &mut workspace);
    let mut input = [f32::NAN; 4];
    network.backward(
        &[],
        &mut workspace,
        &[3.0],
        Gradients { parameters: None, input: Some(&mut input) },
    );
    assert_eq!(input, [0.0, 3.0, 0.0, 0.0]);
}
