//! A step allocates nothing.

mod counting;

use counting::ALLOCATIONS;
use skyfed_core::{Seed, Shape};
use skyfed_nn::{
    Adam, AdamSettings, Gradients, Network, Optimiser, Sgd, SgdSettings, Workspace, loss, models,
};

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "faer may allocate its packing buffers elsewhere")]
fn passes_and_steps_allocate_nothing_at_any_batch() {
    let input = Shape { channels: 1, height: 28, width: 28 };
    for model in [models::mlp, models::lenet] {
        let network = Network::new(input, &model(input, 10)).unwrap();
        let mut parameters = network.initialise(&mut Seed::new(0).stream());
        let count = parameters.len();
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
