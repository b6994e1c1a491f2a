//! The fully connected layer. Its weights are `[output, input]`.

use faer::MatRef;

use super::product::{PANEL, matrix, product};
use super::simd::{add_row_dots, add_row_sums, fill_rows};
use super::{Kernel, MAX_LANES, Pass, Trainable, Write};

#[derive(Clone, Debug)]
pub struct Dense {
    pub inputs: usize,
    pub outputs: usize,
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
    fn scratch_len(&self, max_batch: usize) -> usize {
        self.inputs.max(self.outputs) * max_batch
    }

    fn forward(&self, pass: Pass<'_>, parameters: &[f32], input: &[f32], output: &mut [f32]) {
        let (weights, biases) = parameters.split_at(self.inputs * self.outputs);
        apply(pass, matrix(weights, self.outputs, self.inputs), Some(biases), input, output);
    }

    /// A short `dx` stands for the last inputs.
    fn backward(&self, pass: Pass<'_>, parameters: &[f32], _: &[f32], dy: &[f32], dx: &mut [f32]) {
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
