//! Labelled images, kept as bytes.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub channels: usize,
    pub height: usize,
    pub width: usize,
}

impl Shape {
    /// The shape of a plain vector.
    pub const fn flat(features: usize) -> Self {
        Self { channels: features, height: 1, width: 1 }
    }

    pub const fn size(self) -> usize {
        self.channels * self.height * self.width
    }
}

/// One split of a data set.
#[derive(Clone, Debug, PartialEq)]
pub struct Samples {
    pub shape: Shape,
    /// One image after another, each `[channel, row, column]`.
    pub pixels: Vec<u8>,
    pub labels: Vec<u16>,
}

impl Samples {
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    #[inline]
    pub fn image(&self, row: usize) -> &[u8] {
        let size = self.shape.size();
        &self.pixels[row * size..][..size]
    }

    pub fn image_mut(&mut self, row: usize) -> &mut [u8] {
        let size = self.shape.size();
        &mut self.pixels[row * size..][..size]
    }

    /// A copy of these rows, in this order.
    pub fn subset(&self, rows: impl IntoIterator<Item = u32>) -> Self {
        let mut subset = Self { shape: self.shape, pixels: Vec::new(), labels: Vec::new() };
        for row in rows {
            subset.pixels.extend(self.image(row as usize));
            subset.labels.push(self.labels[row as usize]);
        }
        subset
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    pub classes: usize,
    /// The brightest pixel value. A model sees `0..=white` as -1 to 1.
    pub white: u8,
    pub train: Samples,
    pub test: Samples,
}
