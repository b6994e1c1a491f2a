//! The fully connected layer.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::simd::add_row_sums;
use super::{Kernel, Pass, Trainable, Write};

#[derive(Clone, Debug)]
pub struct Dense {
    pub inputs: usize,
    pub outputs: usize,
}

fn matrix(values: &[f32], rows: usize, columns: usize) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(&values[..rows * columns], rows, columns)
}

fn product(target: &mut [f32], write: Write, left: MatRef<'_, f32>, right: MatRef<'_, f32>) {
    let target = MatMut::from_row_major_slice_mut(target, left.nrows(), right.ncols());
    match write {
        Write::Replace => matmul(target, Accum::Replace, left, right, 1.0, Par::Seq),
        Write::AddScaled(factor) => matmul(target, Accum::Add, left, right, factor, Par::Seq),
    }
}

impl Kernel for Dense {
    fn forward(&self, pass: Pass<'_>, parameters: &[f32], input: &[f32], output: &mut [f32]) {
        let (weights, biases) = parameters.split_at(self.inputs * self.outputs);
        for (row, &bias) in output.chunks_exact_mut(pass.batch).zip(biases) {
            row.fill(bias);
        }
        let weights = matrix(weights, self.outputs, self.inputs);
        product(output, Write::AddScaled(1.0), weights, matrix(input, self.inputs, pass.batch));
    }

    fn backward(&self, pass: Pass<'_>, parameters: &[f32], dy: &[f32], dx: &mut [f32]) {
        let weights = matrix(parameters, self.outputs, self.inputs);
        product(dx, Write::Replace, weights.transpose(), matrix(dy, self.outputs, pass.batch));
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
