//! The buffers of one thread's passes through one network.

use crate::kernels::MAX_LANES;
use crate::kernels::images::Stager;
use crate::{Buffer, Network};

/// Serves any batch from 1 to the size that it was made for. Activations are
/// `[channel, row, column, sample]`, densely packed for the batch that is loaded.
#[derive(Clone, Debug)]
pub struct Workspace {
    features: usize,
    max_batch: usize,
    pub(crate) batch: usize,
    /// The input, then each stage's output.
    pub(crate) activations: Vec<Buffer>,
    /// What each stage's forward pass leaves for its backward pass.
    pub(crate) memos: Vec<Buffer>,
    pub(crate) scratch: Buffer,
    /// The gradients that enter and leave the current stage of a backward pass.
    pub(crate) flowing: [Buffer; 2],
    pub(crate) gradient: Buffer,
    /// What dropout multiplied the surviving units by in the last forward pass.
    pub(crate) dropout_gain: f32,
    stager: Stager,
}

impl Workspace {
    pub fn new(network: &Network, max_batch: usize) -> Self {
        // Loading images spills up to a vector past the last value.
        let batched = |size: usize| Buffer::zeros(size * max_batch + MAX_LANES);
        let features = network.input().size();
        let kernels = || network.stages.iter().map(|stage| stage.kernel());
        let outputs = || network.stages.iter().map(|stage| stage.output.size());
        let widest = outputs().fold(features, usize::max);
        let scratch = kernels().map(|kernel| kernel.scratch_size()).max();
        Self {
            features,
            max_batch,
            batch: 0,
            activations: [features].into_iter().chain(outputs()).map(batched).collect(),
            memos: kernels().map(|kernel| batched(kernel.memo_size())).collect(),
            scratch: batched(scratch.unwrap_or(0)),
            flowing: [batched(widest), batched(widest)],
            gradient: Buffer::zeros(network.parameter_count()),
            dropout_gain: 1.0,
            stager: Stager::new(features, max_batch),
        }
    }

    /// The number of samples loaded.
    pub fn batch(&self) -> usize {
        self.batch
    }

    pub fn max_batch(&self) -> usize {
        self.max_batch
    }

    /// Loads images of `[channel, row, column]` bytes, scaling `0..=white` to -1 to 1.
    pub fn load_images<I>(&mut self, images: I, white: u8)
    where
        I: IntoIterator<Item: AsRef<[u8]>, IntoIter: ExactSizeIterator>,
    {
        let images = images.into_iter();
        self.start_batch(images.len());
        for (sample, image) in images.enumerate() {
            self.stager.put(sample, image.as_ref());
        }
        self.stager.unpack(self.batch, white, &mut self.activations[0]);
    }

    /// Loads `[feature, batch]` values.
    pub fn load_inputs(&mut self, inputs: &[f32]) {
        self.inputs_mut(inputs.len() / self.features).copy_from_slice(inputs);
    }

    /// Starts a batch and returns its `[feature, batch]` inputs, all of which must be written.
    pub fn inputs_mut(&mut self, batch: usize) -> &mut [f32] {
        self.start_batch(batch);
        &mut self.activations[0][..self.features * batch]
    }

    fn start_batch(&mut self, batch: usize) {
        let most = self.max_batch;
        assert!((1..=most).contains(&batch), "a batch of {batch} in a workspace for 1 to {most}");
        self.batch = batch;
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use rand::RngExt;
    use skyfed_core::{Seed, Shape};

    use super::*;
    use crate::kernels::on_every_instruction_set;

    #[test]
    fn images_are_scaled_and_transposed_at_every_batch() {
        let mut rng = Seed::new(0).stream();
        on_every_instruction_set(|| {
            for (size, white) in [(1, 1), (7, 255), (64, 16), (135, 255)] {
                let network = Network::new(Shape::flat(size), &[]).unwrap();
                let mut workspace = Workspace::new(&network, 50);
                for batch in (1..=50).rev() {
                    let pixels: Vec<u8> =
                        (0..size * batch).map(|_| rng.random_range(0..=white)).collect();
                    workspace.load_images(pixels.chunks(size), white);
                    let inputs = network.forward(&[], &mut workspace);
                    for (index, &pixel) in pixels.iter().enumerate() {
                        let expected = 2.0 * f32::from(pixel) / f32::from(white) - 1.0;
                        assert_abs_diff_eq!(
                            inputs[index % size * batch + index / size],
                            expected,
                            epsilon = 3e-7
                        );
                    }
                }
            }
        });
    }
}
