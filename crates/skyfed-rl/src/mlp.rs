//! A ReLU network with the buffers for its passes, on any number of rows.

use skyfed_core::{Shape, Stream};
use skyfed_nn::{Gradients, Network, ShapeError, Workspace, models, vector};

/// It holds no weights, so one serves a network and its target in turn.
#[derive(Clone, Debug)]
pub(crate) struct Mlp {
    pub network: Network,
    workspace: Workspace,
}

impl Mlp {
    pub fn new(inputs: usize, hidden: &[usize], outputs: usize) -> Result<Self, ShapeError> {
        let network = Network::new(Shape::flat(inputs), &models::dense(hidden, outputs))?;
        Ok(Self { workspace: Workspace::new(&network, 1), network })
    }

    /// Takes blocks of `[input, row]` values, one after the other, and gives `[output, row]`.
    pub fn forward(&mut self, weights: &[f32], blocks: &[&[f32]]) -> &[f32] {
        let mut inputs = self.inputs(blocks.iter().map(|block| block.len()).sum());
        for block in blocks {
            let (head, rest) = inputs.split_at_mut(block.len());
            head.copy_from_slice(block);
            inputs = rest;
        }
        self.network.forward(weights, &mut self.workspace)
    }

    /// Takes `[input, row]` values, and drops each hidden unit with the chance `rate`.
    pub fn forward_with_dropout(
        &mut self,
        weights: &[f32],
        inputs: &[f32],
        rate: f32,
        stream: &mut Stream,
    ) -> &[f32] {
        self.inputs(inputs.len()).copy_from_slice(inputs);
        self.network.forward_with_dropout(weights, &mut self.workspace, rate, stream)
    }

    pub fn forward_one(&mut self, weights: &[f32], row: &[f32]) -> &[f32] {
        self.network.forward_one(weights, &mut self.workspace, row)
    }

    /// Takes `[row, input]` values, and gives `[output, row]`.
    pub fn forward_rows(&mut self, weights: &[f32], rows: &[f32]) -> &[f32] {
        let features = self.network.input().size();
        vector::transpose(self.inputs(rows.len()), rows, features);
        self.network.forward(weights, &mut self.workspace)
    }

    /// Carries `slopes`, a loss's gradient at the last outputs, back to the weights.
    pub fn weight_gradient(&mut self, weights: &[f32], slopes: &[f32], gradient: &mut [f32]) {
        let wanted = Gradients { parameters: Some(gradient), input: None };
        self.network.backward(weights, &mut self.workspace, slopes, wanted);
    }

    /// Carries `slopes` back to the last inputs, as many as `gradient` has room for.
    pub fn input_gradient(&mut self, weights: &[f32], slopes: &[f32], gradient: &mut [f32]) {
        let wanted = Gradients { parameters: None, input: Some(gradient) };
        self.network.backward(weights, &mut self.workspace, slopes, wanted);
    }

    /// Writes the gradient of the mean over `batch` rows of `(output - goal)²`, where the outputs
    /// are one for each row here. Returns the sums of the outputs and of the squared errors.
    pub fn regress(
        &mut self,
        weights: &[f32],
        inputs: &[f32],
        goals: &[f32],
        batch: usize,
        slopes: &mut Vec<f32>,
        gradient: &mut [f32],
    ) -> (f64, f64) {
        let values = self.forward(weights, &[inputs]);
        let value_sum = values.iter().copied().map(f64::from).sum();
        refill(slopes, values.iter().zip(goals).map(|(value, goal)| value - goal));
        let squared_errors = vector::dot(slopes, slopes);
        vector::scale(slopes, 2.0 / batch as f32);
        self.weight_gradient(weights, slopes, gradient);
        (value_sum, squared_errors)
    }

    fn inputs(&mut self, len: usize) -> &mut [f32] {
        let rows = len / self.network.input().size();
        if rows > self.workspace.max_batch() {
            self.workspace = Workspace::new(&self.network, rows.next_power_of_two());
        }
        self.workspace.inputs_mut(rows)
    }
}

/// Replaces a vector's values and keeps its memory.
pub(crate) fn refill(vector: &mut Vec<f32>, values: impl IntoIterator<Item = f32>) {
    vector.clear();
    vector.extend(values);
}
