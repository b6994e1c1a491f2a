//! Images as a network trained on ImageNet expects them: resized, in colour, and standardised.

use skyfed_core::Shape;

use super::{Kernel, Pass};

/// Of red, green and blue from 0 to 1, as torchvision and timm have them.
const MEANS: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATIONS: [f32; 3] = [0.229, 0.224, 0.225];

#[derive(Clone, Debug)]
pub struct Resize {
    pub input: Shape,
    pub side: usize,
}

impl Resize {
    /// The two places along a side of `len` that make place `index`, and their shares. This is
    /// PyTorch's bilinear interpolation without `align_corners`.
    fn neighbours(&self, index: usize, len: usize) -> [(usize, f32); 2] {
        let place = ((index as f32 + 0.5) * len as f32 / self.side as f32 - 0.5).max(0.0);
        let (before, share) = (place as usize, place.fract());
        [(before, 1.0 - share), ((before + 1).min(len - 1), share)]
    }

    /// The input pixels of an output pixel, both counted across channels, and their weights.
    fn terms(&self, pixel: usize) -> [(usize, f32); 4] {
        let Shape { channels, height, width } = self.input;
        let (line, x) = (pixel / self.side, pixel % self.side);
        let (channel, y) = (line / self.side, line % self.side);
        let (rows, columns) = (self.neighbours(y, height), self.neighbours(x, width));
        std::array::from_fn(|corner| {
            let ((row, down), (column, across)) = (rows[corner / 2], columns[corner % 2]);
            let source = (channel % channels * height + row) * width + column;
            // Inputs run from -1 to 1.
            (source, down * across * 0.5 / DEVIATIONS[channel])
        })
    }
}

impl Kernel for Resize {
    fn forward(&self, pass: Pass<'_>, _: &[f32], input: &[f32], output: &mut [f32]) {
        for (pixel, output) in output.chunks_exact_mut(pass.batch).enumerate() {
            let channel = pixel / (self.side * self.side);
            output.fill((0.5 - MEANS[channel]) / DEVIATIONS[channel]);
            for (source, weight) in self.terms(pixel) {
                let input = &input[source * pass.batch..];
                output.iter_mut().zip(input).for_each(|(y, x)| *y += weight * x);
            }
        }
    }

    fn backward(&self, pass: Pass<'_>, _: &[f32], _: &[f32], dy: &[f32], dx: &mut [f32]) {
        dx.fill(0.0);
        for (pixel, dy) in dy.chunks_exact(pass.batch).enumerate() {
            for (source, weight) in self.terms(pixel) {
                let dx = &mut dx[source * pass.batch..];
                dx.iter_mut().zip(dy).for_each(|(dx, dy)| *dx += weight * dy);
            }
        }
    }
}
