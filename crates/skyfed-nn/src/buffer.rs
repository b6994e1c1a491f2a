//! Floats that start on a cache line.

use std::ops::{Deref, DerefMut};

use crate::kernels::MAX_LANES;

/// A slice of floats that starts on a cache line, so that no vector load straddles two.
#[derive(Debug, Default)]
pub struct Buffer {
    storage: Vec<f32>,
    start: usize,
}

impl Buffer {
    pub fn zeros(len: usize) -> Self {
        let mut storage = vec![0.0; len + MAX_LANES];
        let address = storage.as_ptr().addr() / size_of::<f32>();
        let start = address.next_multiple_of(MAX_LANES) - address;
        storage.truncate(start + len);
        Self { storage, start }
    }
}

impl From<&[f32]> for Buffer {
    fn from(values: &[f32]) -> Self {
        let mut buffer = Self::zeros(values.len());
        buffer.copy_from_slice(values);
        buffer
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        Self::from(&**self)
    }
}

impl Deref for Buffer {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        &self.storage[self.start..]
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.start..]
    }
}
