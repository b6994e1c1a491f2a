//! The fully connected layer. Its weights are `[output, input]`.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::simd::{add_row_sums, fill_rows};
use super::tiles::{self, Runs, Source};
use super::{Kernel, Pass, Trainable, Write};

/// Columns of a product that go to faer at a time. Left to itself it takes 96, whose operands fall
/// out of the L1 cache, and can end on a sliver too narrow to keep the multipliers busy.
const PANEL: usize = 64;

/// The numbers of the samples in the largest batch that counts as a few.
const FEW_SAMPLES: [usize; 12] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11];

#[derive(Clone, Debug)]
pub struct Dense {
    pub inputs: usize,
    pub outputs: usize,
}

fn matrix(values: &[f32], rows: usize, columns: usize) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(&values[..rows * columns], rows, columns)
}

/// Writes `left * right` to a row-major target, whose columns are the lanes of faer's vectors.
fn product(target: &mut [f32], write: Write, left: MatRef<'_, f32>, right: MatRef<'_, f32>) {
    let (rows, columns) = (left.nrows(), right.ncols());
    let mut target = MatMut::from_row_major_slice_mut(target, rows, columns);
    let (accumulate, factor) = match write {
        Write::Replace => (Accum::Replace, 1.0),
        Write::AddScaled(factor) => (Accum::Add, factor),
    };
    let mut first = 0;
    while first < columns {
        let panel =
            if rows == 1 || columns - first <= PANEL * 3 / 2 { columns - first } else { PANEL };
        let (target, right) =
            (target.as_mut().subcols_mut(first, panel), right.subcols(first, panel));
        matmul(target, accumulate, left, right, factor, Par::Seq);
        first += panel;
    }
}

fn transpose(from: &[f32], rows: usize, columns: usize, to: &mut [f32]) {
    for (column, to) in to.chunks_exact_mut(rows).take(columns).enumerate() {
        for (to, row) in to.iter_mut().zip(from.chunks_exact(columns)) {
            *to = row[column];
        }
    }
}

impl Dense {
    /// A few samples leave the lanes of a product half empty, so a wide layer then fills them with
    /// inputs instead. One sample is faer's matrix-vector product.
    fn lanes_are_inputs(&self, batch: usize) -> bool {
        (2..=FEW_SAMPLES.len()).contains(&batch) && self.inputs >= 128
    }
}

impl Kernel for Dense {
    fn scratch_size(&self) -> usize {
        self.inputs
    }

    fn forward(&self, pass: Pass<'_>, parameters: &[f32], input: &[f32], output: &mut [f32]) {
        let (&Self { inputs, outputs }, batch) = (self, pass.batch);
        let (weights, biases) = parameters.split_at(inputs * outputs);
        fill_rows(output, batch, biases);
        if self.lanes_are_inputs(batch) {
            transpose(input, inputs, batch, pass.scratch);
            let run = Runs { count: 1, len: inputs, source_step: inputs, target_step: inputs };
            let samples =
                Source { values: pass.scratch, taps: &FEW_SAMPLES[..batch], tap_unit: inputs };
            tiles::correlate(run, samples, weights, 1.0, output);
        } else {
            let weights = matrix(weights, outputs, inputs);
            product(output, Write::AddScaled(1.0), weights, matrix(input, inputs, batch));
        }
    }

    fn backward(&self, pass: Pass<'_>, parameters: &[f32], dy: &[f32], dx: &mut [f32]) {
        let (&Self { inputs, outputs }, batch) = (self, pass.batch);
        let (weights, dy) = (matrix(parameters, outputs, inputs), matrix(dy, outputs, batch));
        if self.lanes_are_inputs(batch) {
            product(&mut pass.scratch[..dx.len()], Write::Replace, dy.transpose(), weights);
            transpose(pass.scratch, batch, inputs, dx);
        } else {
            product(dx, Write::Replace, weights.transpose(), dy);
        }
    }
}

impl Trainable for Dense {
    fn weight_shape(&self) -> Vec<usize> {
        vec![self.outputs, self.inputs]
    }

    fn multiply_adds(&self) -> f64 {
        (self.inputs * self.outputs) as f64
    }

    fn parameter_gradient(
        &self,
        pass: Pass<'_>,
        input: &[f32],
        dy: &[f32],
        target: &mut [f32],
        write: Write,
    ) {
        let (weights, biases) = target.split_at_mut(self.inputs * self.outputs);
        let input = matrix(input, self.inputs, pass.batch);
        product(weights, write, matrix(dy, self.outputs, pass.batch), input.transpose());
        let factor = write.begin(biases);
        add_row_sums(biases, factor, dy, pass.batch);
    }
}
