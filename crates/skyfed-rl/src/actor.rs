//! The deterministic policy that every agent leaves.

use skyfed_nn::{Buffer, ShapeError, vector};

use crate::mlp::{Mlp, refill};
use crate::{Actions, Spaces};

/// Beyond this output tanh passes 0.96 and its slope falls under 0.07.
const SATURATED: f32 = 2.0;

#[derive(Clone, Debug, PartialEq)]
pub struct DenseLayer {
    pub inputs: usize,
    pub outputs: usize,
    /// `[output, input]`.
    pub weights: Vec<f32>,
    pub biases: Vec<f32>,
}

/// Layers that do not make an actor. They are counted from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LayerError {
    #[error("the policy has no layers; save it again")]
    Empty,
    #[error("layer {index} takes {inputs} inputs but is given {given}; save the policy again")]
    Chain { index: usize, inputs: usize, given: usize },
    #[error("layer {index} has too many or too few values for its shape; save the policy again")]
    Length { index: usize },
    #[error("layer {index} holds a value that is not finite; train the policy again")]
    NotFinite { index: usize },
    #[error(transparent)]
    Shape(#[from] ShapeError),
}

/// Dense layers with ReLU between them. A continuous action is tanh of an output, and a discrete
/// one is the index of the greatest output.
#[derive(Clone, Debug)]
pub struct Actor {
    spaces: Spaces,
    mlp: Mlp,
    weights: Buffer,
}

impl Actor {
    pub(crate) fn new(spaces: Spaces, mlp: Mlp, weights: &[f32]) -> Self {
        let weights = Buffer::from(&weights[..mlp.network.parameter_count()]);
        Self { spaces, mlp, weights }
    }

    /// An actor with continuous actions.
    pub fn from_layers(layers: &[DenseLayer]) -> Result<Self, LayerError> {
        let (last, hidden) = layers.split_last().ok_or(LayerError::Empty)?;
        let features = layers[0].inputs;
        let (mut given, mut parameters) = (features, Vec::new());
        for (index, &DenseLayer { inputs, outputs, ref weights, ref biases }) in
            layers.iter().enumerate()
        {
            if inputs != given {
                return Err(LayerError::Chain { index, inputs, given });
            }
            if inputs.checked_mul(outputs) != Some(weights.len()) || biases.len() != outputs {
                return Err(LayerError::Length { index });
            }
            if !(vector::all_finite(weights) && vector::all_finite(biases)) {
                return Err(LayerError::NotFinite { index });
            }
            parameters.extend(weights.iter().chain(biases));
            given = outputs;
        }
        let hidden: Vec<usize> = hidden.iter().map(|layer| layer.outputs).collect();
        let spaces = Spaces { features, actions: Actions::Continuous(last.outputs) };
        Ok(Self::new(spaces, Mlp::new(features, &hidden, last.outputs)?, &parameters))
    }

    pub fn spaces(&self) -> Spaces {
        self.spaces
    }

    pub fn layers(&self) -> Vec<DenseLayer> {
        let tensors = self.mlp.network.export(&self.weights);
        let (pairs, _) = tensors.as_chunks();
        let layers = pairs.iter().map(|[weights, biases]| DenseLayer {
            inputs: weights.shape[1],
            outputs: weights.shape[0],
            weights: weights.values.clone(),
            biases: biases.values.clone(),
        });
        layers.collect()
    }

    /// Takes `[row, feature]` values, and overwrites `actions` with `[row, action]` values.
    ///
    /// Panics if the observation is not a whole number of rows.
    pub fn act(&mut self, observation: &[f32], actions: &mut Vec<f32>) {
        if observation.is_empty() {
            return actions.clear();
        }
        outputs_by_row(&mut self.mlp, &self.weights, observation, actions);
        match self.spaces.actions {
            Actions::Continuous(_) => vector::tanh(actions),
            Actions::Discrete(choices) => choose_greatest(actions, choices),
        }
    }
}

/// Replaces each row of `choices` values with the index of the first of its greatest.
pub(crate) fn choose_greatest(values: &mut Vec<f32>, choices: usize) {
    let rows = values.len() / choices;
    for row in 0..rows {
        let scores = &values[row * choices..][..choices];
        let best = (0..choices).min_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        values[row] = best.unwrap_or_default() as f32;
    }
    values.truncate(rows);
}

/// Overwrites `outputs` with `[row, output]` values.
pub(crate) fn outputs_by_row(mlp: &mut Mlp, weights: &[f32], rows: &[f32], outputs: &mut Vec<f32>) {
    let count = rows.len() / mlp.network.input().size();
    let by_output = mlp.forward_rows(weights, rows);
    outputs.resize(by_output.len(), 0.0);
    vector::transpose(outputs, by_output, count);
}

/// Overwrites `actions` with tanh of `outputs`.
pub(crate) fn squash(outputs: &[f32], actions: &mut Vec<f32>) {
    refill(actions, outputs.iter().copied());
    vector::tanh(actions);
}

/// Turns a loss's `slope` at an action into its slope at the output behind it, and adds that of
/// `penalty * (|output| - SATURATED)²`, which is zero short of saturation.
#[inline]
pub(crate) fn slope_at_output(slope: f32, output: f32, action: f32, penalty: f32) -> f32 {
    slope * (1.0 - action * action) + 2.0 * penalty * (output - output.clamp(-SATURATED, SATURATED))
}
