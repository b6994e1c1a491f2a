//! The passes through a network.

use rand::Rng;
use skyfed_core::Shape;

use crate::kernels::activation::drop_out;
use crate::kernels::dense::forward_sample;
use crate::kernels::{Pass, Write};
use crate::stage::{self, Stage};
use crate::{Layer, Optimiser, ShapeError, Workspace, loss, vector};

/// Layers checked against an input shape. It holds no weights, so threads can share one.
///
/// Its methods panic if a slice or workspace was not made for this network and the loaded batch.
#[derive(Clone, Debug)]
pub struct Network {
    input: Shape,
    pub(crate) stages: Vec<Stage>,
}

/// The gradients wanted from [`Network::backward`]. Each is overwritten; `None` skips its work.
#[derive(Debug, Default)]
pub struct Gradients<'a> {
    /// Laid out as the parameters are, and summed over the batch.
    pub parameters: Option<&'a mut [f32]>,
    /// `[feature, batch]`. If the first layer is dense, a shorter slice gets only the last features.
    pub input: Option<&'a mut [f32]>,
}

/// The parameters that a backward pass reads, and what it does with their gradient.
enum Sink<'a> {
    Gradient { parameters: &'a [f32], gradient: Option<&'a mut [f32]> },
    Descend { parameters: &'a mut [f32], lr: f32 },
}

impl Sink<'_> {
    fn parameters(&self) -> &[f32] {
        match self {
            Self::Gradient { parameters, .. } => parameters,
            Self::Descend { parameters, .. } => parameters,
        }
    }

    fn target(&mut self) -> Option<(&mut [f32], Write)> {
        match self {
            Self::Gradient { gradient, .. } => Some((gradient.as_deref_mut()?, Write::Replace)),
            Self::Descend { parameters, lr } => Some((parameters, Write::AddScaled(-*lr))),
        }
    }
}

impl Network {
    pub fn new(input: Shape, layers: &[Layer]) -> Result<Self, ShapeError> {
        Ok(Self { input, stages: stage::plan(input, layers)? })
    }

    pub fn input(&self) -> Shape {
        self.input
    }

    pub fn outputs(&self) -> usize {
        self.stages.last().map_or(self.input, |stage| stage.output).size()
    }

    pub fn parameter_count(&self) -> usize {
        self.stages.last().map_or(0, |stage| stage.parameters.end)
    }

    /// Two for each multiply-add of the forward pass, the weight gradients, and the input
    /// gradients of all trainable layers but the first.
    pub fn training_flops_per_sample(&self) -> f64 {
        let trainable = self.stages.iter().filter_map(Stage::trainable).enumerate();
        trainable
            .map(|(index, layer)| layer.multiply_adds() * if index == 0 { 4.0 } else { 6.0 })
            .sum()
    }

    /// The outputs for the loaded batch, as `[output, batch]`.
    pub fn forward<'a>(&self, parameters: &[f32], workspace: &'a mut Workspace) -> &'a [f32] {
        workspace.dropout_gain = 1.0;
        self.run_stages::<false>(parameters, workspace, |_| {})
    }

    /// A forward pass with inverted dropout (Srivastava et al. 2014, §10): each output of a ReLU is
    /// zeroed with the chance `rate`, which must be under 1, and the rest grow to keep their mean.
    pub fn forward_with_dropout<'a>(
        &self,
        parameters: &[f32],
        workspace: &'a mut Workspace,
        rate: f32,
        rng: &mut impl Rng,
    ) -> &'a [f32] {
        if rate == 0.0 {
            return self.forward(parameters, workspace);
        }
        let gain = (1.0 - rate).recip();
        workspace.dropout_gain = gain;
        self.run_stages::<false>(parameters, workspace, |units| drop_out(units, rate, gain, rng))
    }

    /// The outputs for one sample, by a kernel that is quicker on small dense layers than a batch
    /// of one, and rounds differently.
    pub fn forward_one<'a>(
        &self,
        parameters: &[f32],
        workspace: &'a mut Workspace,
        sample: &[f32],
    ) -> &'a [f32] {
        workspace.inputs_mut(1).copy_from_slice(sample);
        workspace.dropout_gain = 1.0;
        self.run_stages::<true>(parameters, workspace, |_| {})
    }

    fn run_stages<'a, const ONE_SAMPLE: bool>(
        &self,
        parameters: &[f32],
        workspace: &'a mut Workspace,
        mut after_relu: impl FnMut(&mut [f32]),
    ) -> &'a [f32] {
        assert_eq!(parameters.len(), self.parameter_count(), "parameters of another network");
        let Workspace { batch, activations, memos, scratch, .. } = workspace;
        assert!(*batch > 0, "no batch is loaded");
        for (index, (stage, memo)) in self.stages.iter().zip(memos).enumerate() {
            let (before, after) = activations.split_at_mut(index + 1);
            let output = &mut after[0][..stage.output.size() * *batch];
            let pass = Pass { batch: *batch, memo, scratch };
            let parameters = &parameters[stage.parameters.clone()];
            if ONE_SAMPLE && stage.is_dense() {
                forward_sample(parameters, &before[index][..stage.input.size()], output);
            } else {
                stage.kernel().forward(pass, parameters, &before[index], output);
            }
            if let Some(activation) = stage.activation {
                activation.apply(output);
            }
            if stage.ends_in_relu() {
                after_relu(output);
            }
        }
        &activations[self.stages.len()][..self.outputs() * *batch]
    }

    /// Carries a loss's gradient with respect to the outputs, `[output, batch]`, back through the
    /// last [`forward`](Self::forward) pass in this workspace. It may be called more than once.
    pub fn backward(
        &self,
        parameters: &[f32],
        workspace: &mut Workspace,
        output_gradient: &[f32],
        wanted: Gradients<'_>,
    ) {
        let batch = workspace.batch;
        let gradient = wanted.parameters;
        assert!(gradient.as_ref().is_none_or(|gradient| gradient.len() == parameters.len()));
        workspace.flowing[0][..self.outputs() * batch].copy_from_slice(output_gradient);
        let input_len = wanted.input.as_ref().map_or(0, |input| input.len());
        self.propagate(workspace, Sink::Gradient { parameters, gradient }, input_len);
        if let Some(input) = wanted.input {
            input.copy_from_slice(&workspace.flowing[0][..input_len]);
        }
    }

    /// One optimiser step on the loaded batch. Returns the mean cross-entropy before the step.
    pub fn train_step(
        &self,
        parameters: &mut [f32],
        workspace: &mut Workspace,
        labels: &[u16],
        optimiser: &mut (impl Optimiser + ?Sized),
    ) -> f32 {
        assert_eq!(labels.len(), workspace.batch, "one label is needed for each loaded sample");
        let len = self.forward(parameters, workspace).len();
        let logits = &workspace.activations[self.stages.len()][..len];
        let loss = loss::cross_entropy_gradient(logits, labels, &mut workspace.flowing[0][..len]);
        if let Some(lr) = optimiser.plain_lr() {
            self.propagate(workspace, Sink::Descend { parameters, lr }, 0);
        } else {
            let mut gradient = std::mem::take(&mut workspace.gradient);
            let sink = Sink::Gradient { parameters, gradient: Some(&mut gradient) };
            self.propagate(workspace, sink, 0);
            optimiser.step(parameters, &gradient);
            workspace.gradient = gradient;
        }
        loss
    }

    /// `workspace.flowing[0]` holds the output's gradient before, and `input_len` of the input's after.
    fn propagate(&self, workspace: &mut Workspace, mut sink: Sink<'_>, input_len: usize) {
        let Workspace { batch, activations, memos, scratch, flowing, dropout_gain, .. } = workspace;
        let batch = *batch;
        for (index, (stage, memo)) in self.stages.iter().zip(memos).enumerate().rev() {
            let [arriving, leaving] = flowing;
            if let Some(activation) = stage.activation {
                let len = stage.output.size() * batch;
                activation.chain(&activations[index + 1][..len], &mut arriving[..len]);
                // A dropped unit reads as an inactive one, so only the gain is left to apply.
                if *dropout_gain != 1.0 && stage.ends_in_relu() {
                    vector::scale(&mut arriving[..len], *dropout_gain);
                }
            }
            // First, because plain SGD is about to move the weights that this reads.
            let goes_on = input_len > 0 || stage.parameters.start > 0;
            if goes_on {
                let parameters = &sink.parameters()[stage.parameters.clone()];
                let whole = stage.input.size() * batch;
                let len = if index == 0 { input_len } else { whole };
                let is_part = stage.is_dense() && len < whole && len.is_multiple_of(batch);
                assert!(len == whole || is_part, "an input gradient of another size");
                let leaving = &mut leaving[..len];
                stage.kernel().backward(
                    Pass { batch, memo, scratch },
                    parameters,
                    arriving,
                    leaving,
                );
            }
            if let (Some(layer), Some((target, write))) = (stage.trainable(), sink.target()) {
                let target = &mut target[stage.parameters.clone()];
                let pass = Pass { batch, memo, scratch };
                layer.parameter_gradient(pass, &activations[index], arriving, target, write);
            }
            if !goes_on {
                break;
            }
            flowing.swap(0, 1);
        }
    }
}
