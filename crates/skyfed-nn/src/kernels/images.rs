//! Byte images to batch-innermost floats, a vector's worth of samples at a time.

use super::{MAX_LANES, vectorised};

/// Room for a batch of images and for transposing them.
#[derive(Clone, Debug)]
pub struct Stager {
    pixels: usize,
    images: Vec<u8>,
    spare: Vec<u8>,
}

impl Stager {
    pub fn new(pixels: usize, max_batch: usize) -> Self {
        let images = vec![0; pixels * max_batch.next_multiple_of(MAX_LANES)];
        Self { pixels, images, spare: vec![0; pixels * MAX_LANES] }
    }

    /// Copying every image before touching any lets their cache misses overlap.
    #[inline]
    pub fn put(&mut self, sample: usize, image: &[u8]) {
        self.images[sample * self.pixels..][..self.pixels].copy_from_slice(image);
    }

    /// Writes `[pixel, batch]` inputs, and up to a vector of rubbish after them.
    pub fn unpack(&mut self, batch: usize, white: u8, inputs: &mut [f32]) {
        let step = 2.0 / f32::from(white.max(1));
        let spare = &mut self.spare[..];
        let groups = self.images.chunks_exact_mut(spare.len()).take(batch.div_ceil(MAX_LANES));
        vectorised!({
            // A ragged last group spills into the next row, so it goes first and is overwritten.
            for (index, group) in groups.enumerate().rev() {
                // Each riffle moves one bit of the sample's number to the low end of the index.
                for _ in 0..MAX_LANES.ilog2() / 2 {
                    riffle(group, spare);
                    riffle(spare, group);
                }
                for (pixel, bytes) in group.as_chunks::<MAX_LANES>().0.iter().enumerate() {
                    let values = &mut inputs[pixel * batch + index * MAX_LANES..][..MAX_LANES];
                    for (value, byte) in values.iter_mut().zip(*bytes) {
                        *value = f32::from(byte) * step - 1.0;
                    }
                }
            }
        });
    }
}

/// Interleaves the two halves of `from`.
#[inline(always)]
pub fn riffle<T: Copy>(from: &[T], to: &mut [T]) {
    let (first, second) = from.split_at(from.len() / 2);
    for ((pair, &a), &b) in to.as_chunks_mut::<2>().0.iter_mut().zip(first).zip(second) {
        *pair = [a, b];
    }
}
