//! A step allocates nothing.

mod counting;

use counting::ALLOCATIONS;
use skyfed_core::{Seed, Shape};
use skyfed_nn::{
    Adam, AdamSettings, Gradients, Layer, Network, Norm, Optimiser, Sgd, SgdSettings, Workspace,
    loss, models,
};

/// Every kind of layer and convolution that the large models have.
fn small_resnet(_input: Shape, classes: usize) -> Vec<Layer> {
    vec![
        Layer::ImageNetInput { side: 16 },
        Layer::NormedConv { channels: 16, kernel: 7, stride: 2, norm: Norm::Batch },
        Layer::OverlappingMaxPool,
        Layer::Residual { channels: 32, stride: 1, norm: Norm::Group { groups: 2 } },
        Layer::AveragePool,
        Layer::Dropout { rate: 0.5 },
        Layer::Dense { outputs: classes },
    ]
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "faer may allocate its packing buffers elsewhere")]
fn passes_and_steps_allocate_nothing_at_any_batch() {
    let input = Shape { channels: 1, height: 28, width: 28 };
    for model in [models::mlp, models::lenet, small_resnet] {
        let network = Network::new(input, &model(input, 10)).unwrap();
        let mut parameters = network.initialise(&mut Seed::new(0).stream());
        let count = network.trained().len();
        let mut optimisers: [&mut dyn Optimiser; 3] = [
            &mut Sgd::new(count, SgdSettings { lr: 0.01, ..Default::default() }),
            &mut Sgd::new(count, SgdSettings { lr: 0.01, momentum: 0.9, ..Default::default() }),
            &mut Adam::new(count, AdamSettings::default()),
        ];
        let mut workspace = Workspace::new(&network, 50);
        let mut input_gradient = vec![0.0; 784 * 50];
        let mut allocations_at = |batch: usize| {
            let (before, labels) = (ALLOCATIONS.get(), &[3; 50][..batch]);
            workspace.load_images(&[&[7; 784]; 50][..batch], u8::MAX);
            for optimiser in &mut optimisers {
                network.train_step(&mut parameters, &mut workspace, labels, *optimiser);
            }
            loss::cross_entropy(network.forward(&parameters, &mut workspace), labels);
            let input = Some(&mut input_gradient[..784 * batch]);
            let wanted = Gradients { parameters: None, input };
            network.backward(&parameters, &mut workspace, &[1.0; 500][..10 * batch], wanted);
            ALLOCATIONS.get() - before
        };
        assert!(ALLOCATIONS.get() > 0, "the allocator is not counting");
        // faer sets up one buffer for each thread, on its first product.
        allocations_at(32);
        assert_eq!([1, 4, 10, 32, 50].map(allocations_at), [0; 5]);
    }
}
