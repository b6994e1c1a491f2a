//! Byte images to batch-innermost floats, a vector's worth of samples at a time.
//!
//! Pixels are transposed while still packed four to a word, which takes a quarter of the moves.

use super::{MAX_LANES, vectorised};

pub fn staging_len(pixels: usize) -> usize {
    pixels.div_ceil(4) * MAX_LANES
}

/// Writes an image into one lane of `staged`, which is `[word, lane]`.
pub fn stage(image: &[u8], lane: usize, staged: &mut [u32]) {
    assert!(lane < MAX_LANES);
    let (words, rest) = image.as_chunks::<4>();
    let rows = staged.as_chunks_mut::<MAX_LANES>().0;
    for (row, &word) in rows.iter_mut().zip(words) {
        row[lane] = u32::from_le_bytes(word);
    }
    if let Some(row) = rows.get_mut(words.len()) {
        row[lane] = rest.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
    }
}

/// Scales the staged images into the samples of `[pixel, batch]` inputs from `first` on.
pub fn unpack(staged: &[u32], white: u8, inputs: &mut [f32], batch: usize, first: usize) {
    let step = 2.0 / f32::from(white);
    vectorised!({
        let words = staged.as_chunks::<MAX_LANES>().0;
        for (pixel, row) in inputs.chunks_exact_mut(batch).enumerate() {
            let mut values = [0.0; MAX_LANES];
            for (value, word) in values.iter_mut().zip(words[pixel / 4]) {
                *value = (word >> (pixel % 4 * 8) & 255) as f32 * step - 1.0;
            }
            let len = MAX_LANES.min(batch - first);
            row[first..first + len].copy_from_slice(&values[..len]);
        }
    });
}
