//! Building networks, and moving their weights in and out.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use skyfed_core::{Seed, Shape, state};
use skyfed_nn::Layer::{
    self, Conv, Dense, Dropout, ImageNetInput, MaxPool, NormedConv, Pad, Relu, Residual,
};
use skyfed_nn::{
    Gradients, Naming, Network, Norm, Sgd, SgdSettings, Tensor, Workspace, models, vector,
};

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
fn a_convolution_needs_only_its_channels_and_kernel() {
    let layer: Layer = serde_json::from_str(r#"{"conv": {"channels": 6, "kernel": 5}}"#).unwrap();
    assert_eq!(layer, Layer::conv(6, 5, 0));
}

#[test]
fn the_imagenet_resnet_has_the_size_and_names_of_torchvision() {
    let input = Shape { channels: 3, height: 224, width: 224 };
    let layers = models::resnet18_imagenet(1000, Norm::Batch);
    let network = Network::named(input, &layers, Naming::Torchvision).unwrap();
    assert_eq!((network.trained().len(), network.statistics().len()), (11_689_512, 9600));
    let tensors = network.export(&vec![0.0; network.parameter_count()]);
    for (name, shape) in [
        ("conv1.weight", &[64, 3, 7, 7][..]),
        ("bn1.running_var", &[64]),
        ("layer1.0.conv1.weight", &[64, 64, 3, 3]),
        ("layer2.0.downsample.0.weight", &[128, 64, 1, 1]),
        ("layer3.0.conv1.weight", &[256, 128, 3, 3]),
        ("layer4.1.bn2.bias", &[512]),
        ("fc.weight", &[1000, 512]),
    ] {
        assert_eq!(tensors.iter().find(|tensor| tensor.name == name).expect(name).shape, shape);
    }
}

#[test]
fn alexnet_needs_eight_pixels_a_side_and_resnet_one() {
    for side in 0..20 {
        let fits = |layers: Vec<Layer>| Network::new(grey(side), &layers).is_ok();
        assert_eq!(fits(models::alexnet(grey(side), 3)), side >= 8);
        assert_eq!(fits(models::resnet18(3, Norm::Batch)), side >= 1);
    }
}

#[test]
fn dropout_spares_the_image_and_changes_no_name() {
    let layers = models::mlp(grey(2), 3);
    let thinned = models::with_dropout(&layers, 0.5);
    let is_dropout = |&index: &usize| thinned[index] == Dropout { rate: 0.5 };
    assert_eq!((0..thinned.len()).filter(is_dropout).collect::<Vec<_>>(), [3, 6]);
    let head = |layers| Network::new(grey(2), layers).unwrap().head();
    assert_eq!(head(&thinned), head(&layers));
}

/// A stem and two blocks on 4x4 images, with four of those loaded.
fn small_resnet() -> (Network, Vec<f32>, Workspace) {
    let norm = Norm::Batch;
    let [first, second] = [1, 2].map(|stride| Residual { channels: 16, stride, norm });
    let stem = NormedConv { channels: 16, kernel: 3, stride: 1, norm };
    let network = Network::new(grey(4), &[stem, first, second, Dense { outputs: 2 }]).unwrap();
    let mut workspace = Workspace::new(&network, 4);
    workspace.load_inputs(&(0..64).map(|i| (i as f32).sin()).collect::<Vec<_>>());
    (network.clone(), network.initialise(&mut Seed::new(0).stream()), workspace)
}

#[test]
fn frozen_layers_keep_their_weights_and_statistics() {
    let (network, start, mut workspace) = small_resnet();
    assert!(network.clone().freeze(4).is_none());
    let (whole, network) = (network.training_flops_per_sample(), network.freeze(2).unwrap());
    assert!(network.training_flops_per_sample() < whole / 2.0);
    for weight_decay in [0.0, 0.1] {
        let mut parameters = start.clone();
        let settings = SgdSettings { lr: 0.1, momentum: weight_decay, weight_decay };
        let mut sgd = Sgd::new(network.trained().len(), settings);
        network.train_step(&mut parameters, &mut workspace, &[0, 1, 1, 1], &mut sgd);
        for (after, before) in network.export(&parameters).iter().zip(&network.export(&start)) {
            assert_eq!(after == before, after.name.starts_with(['0', '1']), "{}", after.name);
        }
    }
}

#[test]
fn a_negative_variance_reads_as_zero() {
    let (network, mut parameters, mut workspace) = small_resnet();
    let [negative, zero] = [-3.0, 0.0].map(|variance| {
        parameters[network.variances().next().unwrap()].fill(variance);
        let (outputs, mut after) =
            (network.forward(&parameters, &mut workspace).to_vec(), parameters.clone());
        network.forward_training(&mut after, &mut workspace);
        (outputs, network.export(&parameters), after)
    });
    assert!(negative == zero);
}

#[test]
fn batch_norm_falls_back_on_its_running_statistics_for_a_lone_value() {
    let layer = NormedConv { channels: 2, kernel: 1, stride: 1, norm: Norm::Batch };
    let network = Network::new(grey(1), &[layer]).unwrap();
    let start = network.initialise(&mut Seed::new(0).stream());
    let (mut parameters, mut workspace) = (start.clone(), Workspace::new(&network, 1));
    workspace.load_inputs(&[0.5]);
    let outputs = network.forward_training(&mut parameters, &mut workspace).to_vec();
    assert_eq!((&outputs[..], &parameters), (network.forward(&start, &mut workspace), &start));
}

#[test]
fn a_layer_that_does_not_fit_is_named_with_the_cause() {
    for (layers, cause) in [
        ([Relu, Layer::conv(2, 4, 0)], "larger than the image"),
        ([Relu, Layer::conv(2, 0, 0)], "kernel is empty"),
        ([Relu, Layer::conv(0, 1, 0)], "no outputs"),
        ([Relu, Dense { outputs: 0 }], "no outputs"),
        ([Relu, Dense { outputs: usize::MAX }], "smaller layer"),
        ([Relu, Pad { border: usize::MAX }], "smaller layer"),
        ([Relu, Conv { channels: 1, kernel: 1, stride: 0, padding: 0, bias: true }], "stride is 0"),
        ([Relu, Layer::conv(1, 1, usize::MAX)], "smaller layer"),
        ([Relu, Residual { channels: 6, stride: 1, norm: Norm::Group { groups: 4 } }], "divisor"),
        ([Relu, Residual { channels: 6, stride: 1, norm: Norm::Group { groups: 0 } }], "divisor"),
        ([Relu, Dropout { rate: 1.0 }], "no chance"),
        ([Layer::conv(2, 1, 0), ImageNetInput { side: 8 }], "grey or colour"),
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
