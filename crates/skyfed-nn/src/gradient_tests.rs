//! Every layer against its definition in `f64`, and against finite differences of that definition.

use approx::assert_abs_diff_eq;
use rand::RngExt;
use skyfed_core::{Seed, Shape};

use crate::Layer::{self, Conv, Dense, Flatten, MaxPool, Pad, Relu, Tanh};
use crate::kernels::on_every_instruction_set;
use crate::{Gradients, Network, Workspace};

/// Below, between and beyond every vector width.
const BATCHES: [usize; 7] = [1, 2, 5, 10, 16, 37, 130];

/// Takes the layer's own parameters from the front of `parameters`.
fn define(layer: Layer, shape: Shape, x: &[f64], parameters: &mut &[f64]) -> Vec<f64> {
    let out = layer.output_shape(shape).unwrap();
    let at = |channel, row, column| x[(channel * shape.height + row) * shape.width + column];
    let fan_in = match layer {
        Dense { .. } => Some(x.len()),
        Conv { kernel, .. } => Some(shape.channels * kernel * kernel),
        _ => None,
    };
    let own =
        parameters.split_off(..fan_in.map_or(0, |fan_in| (fan_in + 1) * out.channels)).unwrap();
    let affine = |channel: usize, input: &dyn Fn(usize) -> f64| {
        let fan_in = fan_in.unwrap();
        let products = (0..fan_in).map(|tap| own[channel * fan_in + tap] * input(tap));
        products.sum::<f64>() + own[out.channels * fan_in + channel]
    };
    let value = |index: usize| {
        let (channel, row, column) =
            (index / out.width / out.height, index / out.width % out.height, index % out.width);
        match layer {
            Dense { .. } => affine(channel, &|tap| x[tap]),
            Conv { kernel: k, .. } => {
                affine(channel, &|tap| at(tap / k / k, row + tap / k % k, column + tap % k))
            }
            Pad { border } => {
                let (row, column) = (row.wrapping_sub(border), column.wrapping_sub(border));
                if row < shape.height && column < shape.width {
                    at(channel, row, column)
                } else {
                    0.0
                }
            }
            MaxPool => (0..4)
                .map(|i| at(channel, 2 * row + i / 2, 2 * column + i % 2))
                .fold(f64::MIN, f64::max),
            Flatten => x[index],
            Relu => x[index].max(0.0),
            Tanh => x[index].tanh(),
        }
    };
    (0..out.size()).map(value).collect()
}

/// `values` is the parameters and then the `[feature, batch]` inputs.
fn reference(input: Shape, layers: &[Layer], batch: usize, values: &[f64]) -> Vec<f64> {
    let (parameters, inputs) = values.split_at(values.len() - input.size() * batch);
    let samples = (0..batch).map(|sample| {
        let (mut shape, mut parameters) = (input, parameters);
        let mut x: Vec<f64> = inputs[sample..].iter().step_by(batch).copied().collect();
        for &layer in layers {
            x = define(layer, shape, &x, &mut parameters);
            shape = layer.output_shape(shape).unwrap();
        }
        x
    });
    let samples: Vec<_> = samples.collect();
    (0..samples[0].len() * batch).map(|index| samples[index % batch][index / batch]).collect()
}

fn check([channels, height, width]: [usize; 3], layers: &[Layer]) {
    let input = Shape { channels, height, width };
    let network = Network::new(input, layers).unwrap();
    let mut rng = Seed::new(1).stream();
    let parameters = network.initialise(&mut rng);
    let mut random = |len| (0..len).map(|_| rng.random_range(-1.0..1.0)).collect::<Vec<f32>>();
    let mut workspace = Workspace::new(&network, 130);
    for batch in BATCHES {
        let (inputs, slopes) = (random(input.size() * batch), random(network.outputs() * batch));
        let point: Vec<f64> = parameters.iter().chain(&inputs).map(|&value| value.into()).collect();
        let outputs = reference(input, layers, batch, &point);
        let loss = |direction: &[f32], step: f64| {
            let moved = point.iter().zip(direction).map(|(x, &d)| x + step * f64::from(d));
            let outputs = reference(input, layers, batch, &moved.collect::<Vec<_>>());
            outputs.iter().zip(&slopes).map(|(y, &slope)| y * f64::from(slope)).sum::<f64>()
        };
        // An error in any one entry of a gradient shows along a random direction.
        let differences = [0..parameters.len(), parameters.len()..point.len()].map(|part| {
            let mut direction = vec![0.0; point.len()];
            direction[part.clone()].copy_from_slice(&random(part.len()));
            ((loss(&direction, 1e-8) - loss(&direction, -1e-8)) / 2e-8, direction, part)
        });

        on_every_instruction_set(|| {
            println!("{layers:?} at batch {batch}");
            let mut pass = |inputs: &[f32], slopes: &[f32]| {
                workspace.load_inputs(inputs);
                let outputs = network.forward(&parameters, &mut workspace).to_vec();
                let mut gradient = vec![f32::NAN; point.len()];
                let (to_parameters, to_input) = gradient.split_at_mut(parameters.len());
                for wanted in [
                    Gradients { parameters: Some(to_parameters), input: None },
                    Gradients { parameters: None, input: Some(to_input) },
                ] {
                    network.backward(&parameters, &mut workspace, slopes, wanted);
                }
                (outputs, gradient)
            };
            // What a diverged model leaves in a workspace must not reach the next one.
            pass(&vec![f32::NAN; inputs.len()], &vec![f32::NAN; slopes.len()]);
            let (found, gradient) = pass(&inputs, &slopes);
            assert_eq!(found.len(), outputs.len());
            for (&found, &expected) in found.iter().zip(&outputs) {
                assert_abs_diff_eq!(f64::from(found), expected, epsilon = 1e-5);
            }
            for (difference, direction, part) in &differences {
                let epsilon = 2e-5 * crate::vector::norm(&gradient[part.clone()]);
                assert_abs_diff_eq!(
                    crate::vector::dot(&gradient, direction),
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
    check([1, 3, 3], &[Conv { channels: 1, kernel: 3 }]);
    check([5, 2, 3], &[Conv { channels: 7, kernel: 1 }]);
    check([6, 6, 9], &[Conv { channels: 12, kernel: 3 }]);
}

#[test]
fn pooling() {
    check([2, 4, 6], &[MaxPool]);
    check([3, 5, 7], &[Relu, MaxPool]);
}

#[test]
fn padding() {
    check([2, 3, 4], &[Pad { border: 2 }]);
}

#[test]
fn pooled_convolution_in_one_band_and_in_several() {
    check([2, 13, 12], &[Conv { channels: 6, kernel: 2 }, Relu, MaxPool]);
    check([1, 11, 10], &[Conv { channels: 5, kernel: 3 }, MaxPool, Tanh, MaxPool]);
}

#[test]
fn layers_in_a_chain() {
    let conv = |channels| Conv { channels, kernel: 3 };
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
