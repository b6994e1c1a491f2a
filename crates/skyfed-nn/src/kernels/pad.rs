//! A border of zeros.

use skyfed_core::Shape;

use super::{Kernel, Pass};

#[derive(Clone, Debug)]
pub struct Pad {
    pub input: Shape,
    pub border: usize,
}

impl Pad {
    /// The pixel of the padded image at which a row of the input starts, counting across channels.
    fn padded_start(&self, row: usize) -> usize {
        let Self { input, border } = self;
        let padded_row = row + (2 * (row / input.height) + 1) * border;
        padded_row * (input.width + 2 * border) + border
    }
}

impl Kernel for Pad {
    fn forward(&self, pass: Pass<'_>, _: &[f32], input: &[f32], output: &mut [f32]) {
        output.fill(0.0);
        let rows = input[..self.input.size() * pass.batch].chunks(self.input.width * pass.batch);
        for (index, row) in rows.enumerate() {
            output[self.padded_start(index) * pass.batch..][..row.len()].copy_from_slice(row);
        }
    }

    fn backward(&self, pass: Pass<'_>, _: &[f32], _: &[f32], dy: &[f32], dx: &mut [f32]) {
        for (index, row) in dx.chunks_mut(self.input.width * pass.batch).enumerate() {
            row.copy_from_slice(&dy[self.padded_start(index) * pass.batch..][..row.len()]);
        }
    }
}
