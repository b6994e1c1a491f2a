//! A padded 3x3 convolution in a quarter of the multiplications: 36 matrix products between
//! transformed filters and tiles (Lavin and Gray 2016). Weights are `[output, row, column, input]`.
//!
//! Everything is transformed a block at a time, and again when it is next needed. That keeps it in
//! the cache, and leaves nothing to store between the passes.

use std::ops::Range;

use super::transforms::{
    Extent, Filter, FilterGradient, Input, Layout, Output, OutputGradient, TILE, transform,
};
use super::{Algorithm, Geometry, most_columns, parts, strips};
use crate::kernels::product::{matrix, product};
use crate::kernels::{Kernel, MAX_LANES, Pass, Write};
use crate::vector::transpose;

const POINTS: usize = 36;
const TAPS: usize = 9;

/// The most channels of the result that are computed together.
const BLOCK: usize = 64;

#[derive(Clone, Debug)]
pub struct Winograd {
    inputs: usize,
    outputs: usize,
    pixels: usize,
    tiles: usize,
    image: Layout,
}

/// A matrix for each of the points.
struct Planes<'a> {
    values: &'a mut [f32],
    rows: usize,
    columns: usize,
}

impl<'a> Planes<'a> {
    /// An odd number of cache lines, so that the points of a tile fall in different cache sets.
    fn step(size: usize) -> usize {
        (size.div_ceil(MAX_LANES) | 1) * MAX_LANES
    }

    /// Takes its room from the front of `scratch`.
    fn new(scratch: &mut &'a mut [f32], rows: usize, columns: usize) -> Self {
        let values = scratch.split_off_mut(..POINTS * Self::step(rows * columns));
        Self { values: values.expect("the scratch holds every plane"), rows, columns }
    }

    fn layout(&self) -> Layout {
        Layout::Points { plane: self.values.len() / POINTS }
    }

    fn source(&self) -> (&[f32], Layout) {
        (self.values, self.layout())
    }

    fn target(&mut self) -> (&mut [f32], Layout) {
        let layout = self.layout();
        (self.values, layout)
    }

    fn matrices(&self) -> impl Iterator<Item = faer::MatRef<'_, f32>> {
        let planes = self.values.chunks_exact(self.values.len() / POINTS);
        planes.map(|plane| matrix(plane, self.rows, self.columns))
    }

    fn multiply(&mut self, left: &Planes<'_>, transposed: bool, right: &Planes<'_>) {
        let targets = self.values.chunks_exact_mut(self.values.len() / POINTS);
        for ((target, left), right) in targets.zip(left.matrices()).zip(right.matrices()) {
            product(
                target,
                Write::Replace,
                if transposed { left.transpose() } else { left },
                right,
            );
        }
    }
}

impl Winograd {
    /// `None` for another kind of convolution, or an image so small that nothing would be saved.
    pub fn new(geometry: Geometry) -> Option<Self> {
        let Geometry { input, output, kernel, stride, padding } = geometry;
        let (height, width) = (input.height, input.width);
        let (pixels, tiles) = (height * width, height.div_ceil(TILE) * width.div_ceil(TILE));
        let (inputs, outputs) = (input.channels, output.channels);
        ((kernel, stride, padding) == (3, 1, 1) && POINTS * tiles < TAPS * pixels).then_some(Self {
            inputs,
            outputs,
            pixels,
            tiles,
            image: Layout::Image { height, width },
        })
    }

    /// The extent of these filters, and where they start and lie in the weights.
    fn filters(
        &self,
        outputs: Range<usize>,
        inputs: Range<usize>,
        flipped: bool,
    ) -> (Extent, usize, Layout) {
        (
            Extent { lines: outputs.len(), tiles: 0..1, run: inputs.len() },
            outputs.start * TAPS * self.inputs + inputs.start,
            Layout::Filters { step: self.inputs, flipped },
        )
    }

    /// Going `back`, it convolves with the filters flipped and their channels exchanged, which
    /// gives the gradient of the input.
    fn convolve(&self, pass: Pass<'_>, weights: &[f32], from: &[f32], to: &mut [f32], back: bool) {
        let batch = pass.batch;
        let (sources, targets) =
            if back { (self.outputs, self.inputs) } else { (self.inputs, self.outputs) };
        for strip in strips(self.tiles, batch) {
            let (columns, mut scratch) = (strip.len() * batch, &mut *pass.scratch);
            let extent = |lines| Extent { lines, tiles: strip.clone(), run: batch };
            let mut tiles = Planes::new(&mut scratch, sources, columns);
            transform(Input, extent(sources), (from, self.image), tiles.target(), 1.0);
            for block in parts(targets, BLOCK) {
                let (chosen, start, layout) = if back {
                    self.filters(0..sources, block.clone(), true)
                } else {
                    self.filters(block.clone(), 0..sources, false)
                };
                let mut scratch = &mut *scratch;
                let mut filters = Planes::new(&mut scratch, chosen.lines, chosen.run);
                transform(Filter, chosen, (&weights[start..], layout), filters.target(), 1.0);
                let mut sums = Planes::new(&mut scratch, block.len(), columns);
                sums.multiply(&filters, back, &tiles);
                let to = &mut to[block.start * self.pixels * batch..];
                transform(Output, extent(block.len()), sums.source(), (to, self.image), 1.0);
            }
        }
    }
}

impl Kernel for Winograd {
    fn scratch_len(&self, max_batch: usize) -> usize {
        let (channels, columns) =
            (self.inputs.max(self.outputs), most_columns(self.tiles, max_batch));
        let planes = [channels * columns, channels * BLOCK, BLOCK * columns].map(Planes::step);
        POINTS * planes.iter().sum::<usize>()
            + (self.inputs * self.pixels * max_batch).next_multiple_of(MAX_LANES)
    }

    fn forward(&self, pass: Pass<'_>, parameters: &[f32], input: &[f32], output: &mut [f32]) {
        self.convolve(pass, parameters, input, output, false);
    }

    fn backward(&self, pass: Pass<'_>, parameters: &[f32], _: &[f32], dy: &[f32], dx: &mut [f32]) {
        self.convolve(pass, parameters, dy, dx, true);
    }
}

impl Algorithm for Winograd {
    fn add_weight_gradient(
        &self,
        pass: Pass<'_>,
        input: &[f32],
        dy: &[f32],
        factor: f32,
        weights: &mut [f32],
    ) {
        let (batch, channel_len) = (pass.batch, self.pixels * pass.batch);
        let len = self.inputs * channel_len;
        // The products need channels innermost, and the input is smaller than its transform.
        let (turned, scratch) = pass.scratch.split_at_mut(len.next_multiple_of(MAX_LANES));
        transpose(&mut turned[..len], &input[..len], channel_len);
        for strip in strips(self.tiles, batch) {
            let (columns, mut scratch) = (strip.len() * batch, &mut *scratch);
            let extent = |lines, run| Extent { lines, tiles: strip.clone(), run };
            let mut tiles = Planes::new(&mut scratch, columns, self.inputs);
            let whole = extent(1, batch * self.inputs);
            transform(Input, whole, (turned, self.image), tiles.target(), 1.0);
            for block in parts(self.outputs, BLOCK) {
                let mut scratch = &mut *scratch;
                let mut slopes = Planes::new(&mut scratch, block.len(), columns);
                let dy = (&dy[block.start * channel_len..], self.image);
                transform(OutputGradient, extent(block.len(), batch), dy, slopes.target(), 1.0);
                let mut sums = Planes::new(&mut scratch, block.len(), self.inputs);
                sums.multiply(&slopes, false, &tiles);
                let (chosen, start, layout) = self.filters(block, 0..self.inputs, false);
                let weights = (&mut weights[start..], layout);
                transform(FilterGradient, chosen, sums.source(), weights, factor);
            }
        }
    }
}
