//! Convolution as one matrix product with the patches of the input, for a strip of output pixels
//! at a time (Chellapilla et al. 2006). Weights are `[output, row, column, input]`.

use std::ops::Range;

use faer::MatMut;

use super::{Algorithm, Geometry, most_columns, strips};
use crate::kernels::product::{matrix, product, product_into};
use crate::kernels::{Kernel, Pass, Write, vectorised};
use crate::vector::transpose;

#[derive(Clone, Debug)]
pub struct Patches(pub Geometry);

impl Patches {
    fn pixels(&self) -> usize {
        self.0.output.height * self.0.output.width
    }

    /// Visits each run of `batch` values in the `[tap, channel, pixel, sample]` patches, with its
    /// start there and, unless it is padding, in the input.
    #[inline(always)]
    fn visit(&self, strip: Range<usize>, batch: usize, mut run: impl FnMut(usize, Option<usize>)) {
        let Geometry { input, output, kernel, stride, padding } = self.0;
        let first = (strip.start / output.width, strip.start % output.width);
        for channel in 0..input.channels {
            for tap in 0..kernel * kernel {
                let (down, across) = (tap / kernel, tap % kernel);
                let (mut y, mut x) = first;
                for pixel in 0..strip.len() {
                    let row = (y * stride + down).wrapping_sub(padding);
                    let column = (x * stride + across).wrapping_sub(padding);
                    let source = (row < input.height && column < input.width)
                        .then(|| ((channel * input.height + row) * input.width + column) * batch);
                    run(((tap * input.channels + channel) * strip.len() + pixel) * batch, source);
                    (y, x) = if x + 1 == output.width { (y + 1, 0) } else { (y, x + 1) };
                }
            }
        }
    }

    fn gather(&self, strip: Range<usize>, batch: usize, input: &[f32], patches: &mut [f32]) {
        self.visit(strip, batch, |to, from| match from {
            Some(from) => patches[to..][..batch].copy_from_slice(&input[from..][..batch]),
            None => patches[to..][..batch].fill(0.0),
        });
    }

    fn scatter(&self, strip: Range<usize>, batch: usize, patches: &[f32], dx: &mut [f32]) {
        vectorised!({
            self.visit(
                strip,
                batch,
                #[inline(always)]
                |from, to| {
                    let Some(to) = to else { return };
                    add_run(&mut dx[to..][..batch], &patches[from..][..batch]);
                },
            );
        });
    }
}

/// In pieces of a fixed size, since a run is too short for the compiler's unrolled loop.
#[inline(always)]
fn add_run(sums: &mut [f32], terms: &[f32]) {
    let ((sums, last_sums), (terms, last_terms)) =
        (sums.as_chunks_mut::<8>(), terms.as_chunks::<8>());
    for (sums, terms) in sums.iter_mut().zip(terms) {
        *sums = std::array::from_fn(|lane| sums[lane] + terms[lane]);
    }
    last_sums.iter_mut().zip(last_terms).for_each(|(sum, term)| *sum += term);
}

impl Kernel for Patches {
    fn scratch_len(&self, max_batch: usize) -> usize {
        2 * self.0.fan_in() * most_columns(self.pixels(), max_batch)
    }

    fn forward(&self, pass: Pass<'_>, parameters: &[f32], input: &[f32], output: &mut [f32]) {
        let (batch, channels, fan_in) = (pass.batch, self.0.output.channels, self.0.fan_in());
        let mut output = MatMut::from_row_major_slice_mut(output, channels, self.pixels() * batch);
        for strip in strips(self.pixels(), batch) {
            let (first, columns) = (strip.start * batch, strip.len() * batch);
            self.gather(strip, batch, input, pass.scratch);
            product_into(
                output.as_mut().subcols_mut(first, columns),
                Write::Replace,
                matrix(parameters, channels, fan_in),
                matrix(pass.scratch, fan_in, columns),
            );
        }
    }

    fn backward(&self, pass: Pass<'_>, parameters: &[f32], _: &[f32], dy: &[f32], dx: &mut [f32]) {
        let (batch, channels) = (pass.batch, self.0.output.channels);
        let weights = matrix(parameters, channels, self.0.fan_in());
        let dy = matrix(dy, channels, self.pixels() * batch);
        dx.fill(0.0);
        for strip in strips(self.pixels(), batch) {
            let dy = dy.subcols(strip.start * batch, strip.len() * batch);
            product(pass.scratch, Write::Replace, weights.transpose(), dy);
            self.scatter(strip, batch, pass.scratch, dx);
        }
    }
}

impl Algorithm for Patches {
    fn add_weight_gradient(
        &self,
        pass: Pass<'_>,
        input: &[f32],
        dy: &[f32],
        factor: f32,
        weights: &mut [f32],
    ) {
        let (batch, fan_in) = (pass.batch, self.0.fan_in());
        let dy = matrix(dy, self.0.output.channels, self.pixels() * batch);
        for strip in strips(self.pixels(), batch) {
            let (first, columns) = (strip.start * batch, strip.len() * batch);
            let (patches, turned) =
                pass.scratch[..2 * fan_in * columns].split_at_mut(fan_in * columns);
            self.gather(strip, batch, input, patches);
            // faer would transpose them one value at a time.
            transpose(turned, patches, columns);
            let (dy, turned) = (dy.subcols(first, columns), matrix(turned, columns, fan_in));
            product(weights, Write::AddScaled(factor), dy, turned);
        }
    }
}
