//! The fully connected layer. Its weights are `[output, input]`.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::simd::{add_row_dots, add_row_sums, fill_rows};
use super::{Kernel, MAX_LANES, Pass, Trainable, Write};

/// Columns of a product that go to faer at a time. Left to itself it takes 96, whose operands fall
/// out of the L1 cache, and can end on a sliver too narrow to keep the multipliers busy.
const PANEL: usize = 64;

/// The most terms of a long sum that go to faer at a time, so that a panel stays in the L1 cache.
const DEPTH: usize = 128;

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
    let (rows, depth, columns) = (left.nrows(), left.ncols(), right.ncols());
    let mut target = MatMut::from_row_major_slice_mut(&mut target[..rows * columns], rows, columns);
    let (accumulate, factor) = match write {
        Write::Replace => (Accum::Replace, 1.0),
        Write::AddScaled(factor) => (Accum::Add, factor),
    };
    if rows.min(depth).min(columns) == 1 {
        return matmul(target, accumulate, left, right, factor, Par::Seq);
    }
    let terms = if depth >= 2 * DEPTH { depth.div_ceil(depth.div_ceil(DEPTH)) } else { depth };
    let mut first = 0;
    while first < columns {
        let panel = if columns - first <= PANEL * 3 / 2 { columns - first } else { PANEL };
        for term in (0..depth).step_by(terms) {
            let terms = terms.min(depth - term);
            matmul(
                target.as_mut().subcols_mut(first, panel),
                if term == 0 { accumulate } else { Accum::Add },
                left.subcols(term, terms),
                right.submatrix(term, first, terms, panel),
                factor,
                Par::Seq,
            );
        }
        first += panel;
    }
}

/// Writes `weights * values` for a batch of `values`, plus a bias for each row if there are any.
fn apply(
    pass: Pass<'_>,
    weights: MatRef<'_, f32>,
    biases: Option<&[f32]>,
    values: &[f32],
    target: &mut [f32],
) {
    let (rows, batch) = (weights.nrows(), pass.batch);
    let values = matrix(values, weights.ncols(), batch);
    // A few samples would leave lanes empty, so a tall product is done on its side.
    if (2..MAX_LANES).contains(&batch) && rows >= PANEL {
        product(pass.scratch, Write::Replace, values.transpose(), weights.transpose());
        for (row, target) in target.chunks_exact_mut(batch).enumerate() {
            let bias = biases.map_or(0.0, |biases| biases[row]);
            for (sample, value) in target.iter_mut().enumerate() {
                *value = pass.scratch[sample * rows + row] + bias;
            }
        }
    } else if let Some(biases) = biases {
        fill_rows(target, batch, biases);
        product(target, Write::AddScaled(1.0), weights, values);
    } else {
        product(target, Write::Replace, weights, values);
    }
}

/// The forward pass of a layer of these sizes on one sample.
pub fn forward_sample(parameters: &[f32], input: &[f32], output: &mut [f32]) {
    let (weights, biases) = parameters.split_at(input.len() * output.len());
    output.copy_from_slice(biases);
    add_row_dots(output, weights, input);
}

impl Kernel for Dense {
    fn scratch_size(&self) -> usize {
        self.inputs.max(self.outputs)
    }

    fn forward(&self, pass: Pass<'_>, parameters: &[f32], input: &[f32], output: &mut [f32]) {
        let (weights, biases) = parameters.split_at(self.inputs * self.outputs);
        apply(pass, matrix(weights, self.outputs, self.inputs), Some(biases), input, output);
    }

    /// A short `dx` stands for the last inputs.
    fn backward(&self, pass: Pass<'_>, parameters: &[f32], dy: &[f32], dx: &mut [f32]) {
        let wanted = dx.len() / pass.batch;
        let weights = matrix(parameters, self.outputs, self.inputs);
        apply(pass, weights.subcols(self.inputs - wanted, wanted).transpose(), None, dy, dx);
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
