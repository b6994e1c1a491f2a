//! Building networks, and moving their weights in and out.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use skyfed_core::{Seed, Shape, state};
use skyfed_nn::Layer::{self, Conv, Dense, MaxPool, Pad, Relu};
use skyfed_nn::{Gradients, Network, Tensor, Workspace, models, vector};

fn grey(side: usize) -> Shape {
    Shape { channels: 1, height: side, width: side }
}

fn lenet() -> (Network, Vec<f32>) {
    let network = Network::new(grey(28), &models::lenet(grey(28), 10)).unwrap();
    let parameters = network.initialise(&mut Seed::new(0).stream());
    (network, parameters)
}

#[test]
fn sizes_and_work_match_a_count_from_the_layer_shapes() {
    let mlp = Network::new(grey(28), &models::mlp(grey(28), 10)).unwrap();
    // The count that McMahan et al. (2017) give for their 2NN.
    assert_eq!((mlp.parameter_count(), mlp.outputs()), (199_210, 10));
    assert_eq!(mlp.training_flops_per_sample(), f64::from(4 * 784 * 200 + 6 * 200 * 210));
    assert_eq!(lenet().1.len(), 44_426);
    let later = 16 * 8 * 8 * 150 + 256 * 120 + 120 * 84 + 84 * 10;
    assert_eq!(lenet().0.training_flops_per_sample(), f64::from(4 * 6 * 24 * 24 * 25 + 6 * later));
}

#[test]
fn lenet_fits_every_image_of_four_pixels_a_side_or_more() {
    for side in 0..40 {
        assert_eq!(Network::new(grey(side), &models::lenet(grey(side), 3)).is_ok(), side >= 4);
    }
}

#[test]
fn layers_survive_serialisation() {
    let layers = models::lenet(grey(8), 10);
    assert_eq!(state::decode::<Vec<Layer>>(&state::encode(&layers)).unwrap(), layers);
}

#[test]
fn a_layer_that_does_not_fit_is_named_with_the_cause() {
    for (layers, cause) in [
        ([Relu, Conv { channels: 2, kernel: 4 }], "larger than the image"),
        ([Relu, Conv { channels: 2, kernel: 0 }], "kernel is empty"),
        ([Relu, Conv { channels: 0, kernel: 1 }], "no outputs"),
        ([Relu, Dense { outputs: 0 }], "no outputs"),
        ([Relu, Dense { outputs: usize::MAX }], "smaller layer"),
        ([Relu, Pad { border: usize::MAX }], "smaller layer"),
        ([MaxPool, MaxPool], "input of 1x1x1: pooling needs"),
    ] {
        let message = Network::new(grey(3), &layers).unwrap_err().to_string();
        assert!(message.starts_with("layer 1 (") && message.contains(cause), "{message}");
    }
}

#[test]
fn fresh_weights_are_uniform_within_the_bound_of_pytorch() {
    let (network, parameters) = lenet();
    for layer in network.export(&parameters).chunks(2) {
        let bound = (layer[0].shape[1..].iter().product::<usize>() as f64).sqrt().recip();
        let values = [&layer[0].values[..], &layer[1].values].concat();
        assert!(values.iter().all(|value| f64::from(value.abs()) <= bound));
        let root_count = (values.len() as f64).sqrt();
        // The sample's deviation has a relative standard error of 0.45 / sqrt(count).
        let deviation = vector::norm(&values) / root_count;
        assert_relative_eq!(deviation, bound / 3f64.sqrt(), max_relative = 2.0 / root_count);
    }
}

#[test]
fn import_undoes_export_in_any_order() {
    let (network, parameters) = lenet();
    let mut tensors = network.export(&parameters);
    tensors.reverse();
    assert_eq!(network.import(&tensors).unwrap(), parameters);
}

#[test]
fn wrong_tensors_are_refused_by_name() {
    let (network, parameters) = lenet();
    let refuses = |expected: &str, damage: fn(&mut Vec<Tensor>)| {
        let mut tensors = network.export(&parameters);
        damage(&mut tensors);
        let message = network.import(&tensors).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    };
    refuses("11.bias is missing", |tensors| tensors.truncate(9));
    refuses("0.bias is repeated", |tensors| tensors.push(tensors[1].clone()));
    refuses("7.weight has shape [256, 120]", |tensors| tensors[4].shape.reverse());
    refuses("0.bias needs 6 finite values and has 2", |tensors| tensors[1].values.truncate(2));
    refuses("0.bias needs 6 finite values and has 5", |tensors| tensors[1].values[3] = f32::NAN);
}

#[test]
fn a_short_input_gradient_is_the_end_of_the_whole_one() {
    let layers = [Layer::Dense { outputs: 70 }, Layer::Relu, Layer::Dense { outputs: 1 }];
    let network = Network::new(Shape::flat(80), &layers).unwrap();
    let parameters = network.initialise(&mut Seed::new(0).stream());
    let mut workspace = Workspace::new(&network, 33);
    for batch in [1, 5, 33] {
        workspace.load_inputs(&(0..80 * batch).map(|i| (i as f32).sin()).collect::<Vec<_>>());
        network.forward(&parameters, &mut workspace);
        let [whole, parts @ ..] = [80, 1, 2, 16, 70].map(|features| {
            let mut input = vec![f32::NAN; features * batch];
            let wanted = Gradients { parameters: None, input: Some(&mut input) };
            network.backward(&parameters, &mut workspace, &vec![1.0; batch], wanted);
            input
        });
        for part in parts {
            assert_abs_diff_eq!(part[..], whole[whole.len() - part.len()..], epsilon = 1e-6);
        }
    }
}
