//! The buffers of one thread's passes through one network.

use skyfed_core::{Seed, Stream};

use crate::kernels::MAX_LANES;
use crate::kernels::images::Stager;
use crate::stage::Stage;
use crate::{Buffer, Network};

/// Serves any batch from 1 to the size that it was made for. Activations are
/// `[channel, row, column, sample]`, densely packed for the batch that is loaded.
#[derive(Clone, Debug)]
pub struct Workspace {
    features: usize,
    max_batch: usize,
    pub(crate) batch: usize,
    pub(crate) activations: Vec<Buffer>,
    /// Which of those holds the input, and then each stage's output.
    pub(crate) slots: Vec<usize>,
    /// What each stage's forward pass leaves for its backward pass. For inference they share one.
    pub(crate) memos: Vec<Buffer>,
    pub(crate) scratch: Buffer,
    /// The gradients that enter and leave the current stage of a backward pass.
    pub(crate) flowing: [Buffer; 2],
    /// The gradient of the other branch of a residual block.
    pub(crate) held: Buffer,
    pub(crate) gradient: Buffer,
    pub(crate) is_for_inference: bool,
    /// Whether the last forward pass was one of training.
    pub(crate) training: bool,
    pub(crate) noise: Stream,
    /// What dropout multiplied the surviving units by in the last forward pass.
    pub(crate) dropout_gain: f32,
    stager: Stager,
}

impl Workspace {
    pub fn new(network: &Network, max_batch: usize) -> Self {
        Self::with_purpose(network, max_batch, false)
    }

    /// For [`Network::forward`] only. It keeps no activation longer than it is needed.
    pub fn for_inference(network: &Network, max_batch: usize) -> Self {
        Self::with_purpose(network, max_batch, true)
    }

    /// About what [`Workspace::new`] allocates.
    pub fn bytes(network: &Network, max_batch: usize) -> usize {
        Sizes::of(network, max_batch, false).bytes()
    }

    pub fn bytes_for_inference(network: &Network, max_batch: usize) -> usize {
        Sizes::of(network, max_batch, true).bytes()
    }

    fn with_purpose(network: &Network, max_batch: usize, is_for_inference: bool) -> Self {
        let sizes = Sizes::of(network, max_batch, is_for_inference);
        let features = network.input().size();
        Self {
            features,
            max_batch,
            batch: 0,
            activations: sizes.activations.into_iter().map(Buffer::zeros).collect(),
            slots: sizes.slots,
            memos: sizes.memos.into_iter().map(Buffer::zeros).collect(),
            scratch: Buffer::zeros(sizes.scratch),
            flowing: [sizes.flowing; 2].map(Buffer::zeros),
            held: Buffer::zeros(sizes.held),
            gradient: Buffer::zeros(sizes.gradient),
            is_for_inference,
            training: false,
            noise: Seed::new(0).stream(),
            dropout_gain: 1.0,
            stager: Stager::new(features, max_batch),
        }
    }

    /// Restarts the draws of the network's `Dropout` layers.
    pub fn seed_dropout(&mut self, seed: Seed) {
        self.noise = seed.stream();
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

/// The lengths of a workspace's buffers.
struct Sizes {
    activations: Vec<usize>,
    slots: Vec<usize>,
    memos: Vec<usize>,
    scratch: usize,
    flowing: usize,
    held: usize,
    gradient: usize,
}

impl Sizes {
    fn of(network: &Network, max_batch: usize, is_for_inference: bool) -> Self {
        // Loading images spills up to a vector past the last value.
        let batched = |size: usize| size * max_batch + MAX_LANES;
        let (features, stages) = (network.input().size(), &network.stages);
        let sizes = || [features].into_iter().chain(stages.iter().map(|s| s.output.size()));
        let memos = stages.iter().map(|stage| stage.kernel().memo_size());
        let (slots, memos): (Vec<_>, Vec<_>) = if is_for_inference {
            (shared_slots(stages), memos.max().into_iter().collect())
        } else {
            ((0..=stages.len()).collect(), memos.collect())
        };
        let mut slot_sizes = vec![0; slots.iter().max().map_or(0, |last| last + 1)];
        for (&slot, size) in slots.iter().zip(sizes()) {
            slot_sizes[slot] = size.max(slot_sizes[slot]);
        }
        let scratch = stages.iter().map(|stage| stage.kernel().scratch_len(max_batch)).max();
        let in_training = |size: usize| if is_for_inference { 0 } else { size };
        let widest = in_training(sizes().fold(0, usize::max));
        let has_branches = stages.iter().any(|stage| stage.addend.is_some());
        Self {
            activations: slot_sizes.into_iter().map(batched).collect(),
            slots,
            memos: memos.into_iter().map(batched).collect(),
            scratch: scratch.unwrap_or(0),
            flowing: batched(widest),
            held: batched(if has_branches { widest } else { 0 }),
            gradient: in_training(network.parameter_count()),
        }
    }

    fn bytes(&self) -> usize {
        let kept: usize = self.activations.iter().chain(&self.memos).sum();
        (kept + self.scratch + 2 * self.flowing + self.held + self.gradient) * size_of::<f32>()
    }
}

/// Gives each stage the first buffer whose values no stage still needs. The input keeps its own.
fn shared_slots(stages: &[Stage]) -> Vec<usize> {
    let mut slots = vec![0];
    for index in 0..stages.len() {
        let read = || stages[index..].iter().flat_map(|stage| [Some(stage.source), stage.addend]);
        let is_free = |slot: &usize| read().flatten().all(|read| slots.get(read) != Some(slot));
        slots.push((1..=stages.len()).find(is_free).expect("each stage could have its own"));
    }
    slots
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use rand::RngExt;
    use skyfed_core::Shape;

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
