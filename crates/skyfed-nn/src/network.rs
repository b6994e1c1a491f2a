//! The passes through a network.

use std::ops::Range;

use rand::Rng;
use skyfed_core::Shape;

use crate::kernels::activation::drop_out;
use crate::kernels::dense::forward_sample;
use crate::kernels::{Pass, Write};
use crate::plan::plan;
use crate::stage::{Junction, Stage};
use crate::{Layer, Naming, ShapeError, Stepper, Workspace, loss, vector};

/// Layers checked against an input shape. It holds no weights, so threads can share one.
///
/// Its methods panic if a slice or workspace was not made for this network and the loaded batch.
#[derive(Clone, Debug)]
pub struct Network {
    input: Shape,
    pub(crate) stages: Vec<Stage>,
    /// The stages before this one are frozen.
    first_trained: usize,
}

/// The gradients wanted from [`Network::backward`]. Each is overwritten; `None` skips its work.
#[derive(Debug, Default)]
pub struct Gradients<'a> {
    /// Laid out as the parameters are, and summed over the batch. Zero where they are not trained.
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
        Self::named(input, layers, Naming::Sequential)
    }

    pub fn named(input: Shape, layers: &[Layer], naming: Naming) -> Result<Self, ShapeError> {
        Ok(Self { input, stages: plan(input, layers, naming)?, first_trained: 0 })
    }

    /// Stops training the first `count` layers that have parameters, where a residual block is one
    /// layer. They run as in inference. `None` if that would leave nothing to train.
    pub fn freeze(self, count: usize) -> Option<Self> {
        let layers = self.layers_with_parameters();
        let last = layers[..count.min(layers.len())].last();
        let first_trained = self.stages.partition_point(|stage| Some(&stage.layer) <= last);
        (count < layers.len()).then_some(Self { first_trained, ..self })
    }

    /// Their places in the list of layers.
    pub fn layers_with_parameters(&self) -> Vec<usize> {
        let stages = self.stages.iter().filter(|stage| stage.trainable().is_some());
        let mut layers: Vec<usize> = stages.map(|stage| stage.layer).collect();
        layers.dedup();
        layers
    }

    pub fn input(&self) -> Shape {
        self.input
    }

    pub fn outputs(&self) -> usize {
        self.stages.last().map_or(self.input, |stage| stage.output).size()
    }

    /// The length of the flat parameters, running statistics included.
    pub fn parameter_count(&self) -> usize {
        self.statistics().end
    }

    /// The parameters that an optimiser moves, and so the size to make one with.
    pub fn trained(&self) -> Range<usize> {
        let first = self.stages.get(self.first_trained);
        first.map_or(0, |stage| stage.parameters.start)..self.statistics().start
    }

    /// The running means and variances of batch norm, which end the flat parameters.
    pub fn statistics(&self) -> Range<usize> {
        self.stages.last().map_or(0..0, |stage| stage.parameters.end..stage.statistics.end)
    }

    /// The running variances among those. One below zero is read as zero.
    pub fn variances(&self) -> impl Iterator<Item = Range<usize>> {
        let stages = self.stages.iter().filter(|stage| !stage.statistics.is_empty());
        stages.map(Stage::means_and_variances).map(|[_, variances]| variances)
    }

    /// Two for each multiply-add of the forward pass, the weight gradients, and the input
    /// gradients of all trained layers but the first. Convolutions count as if they were direct.
    pub fn training_flops_per_sample(&self) -> f64 {
        let flops = |(index, stage): (usize, &Stage)| {
            let is_trained = index >= self.first_trained;
            let passes_on = stage.parameters.start > self.trained().start;
            let products = 1 + u8::from(is_trained) + u8::from(passes_on);
            Some(stage.trainable()?.multiply_adds() * f64::from(2 * products))
        };
        self.stages.iter().enumerate().filter_map(flops).sum()
    }

    /// The outputs for the loaded batch, as `[output, batch]`. Batch norm uses its running
    /// statistics, and `Dropout` layers drop nothing.
    pub fn forward<'a>(&self, parameters: &[f32], workspace: &'a mut Workspace) -> &'a [f32] {
        (workspace.training, workspace.dropout_gain) = (false, 1.0);
        self.run_stages::<false>(parameters, workspace, |_| {})
    }

    /// The outputs as in training. Batch norm measures the batch and updates its running statistics.
    pub fn forward_training<'a>(
        &self,
        parameters: &mut [f32],
        workspace: &'a mut Workspace,
    ) -> &'a [f32] {
        assert!(!workspace.is_for_inference, "training in a workspace for inference");
        (workspace.training, workspace.dropout_gain) = (true, 1.0);
        let len = self.run_stages::<false>(parameters, workspace, |_| {}).len();
        for (stage, memo) in self.stages.iter().zip(&workspace.memos).skip(self.first_trained) {
            if let Some(norm) = stage.norm() {
                norm.track(workspace.batch, memo, &mut parameters[stage.statistics.clone()]);
            }
        }
        &workspace.activations[self.stages.len()][..len]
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
        (workspace.training, workspace.dropout_gain) = (false, gain);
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
        (workspace.training, workspace.dropout_gain) = (false, 1.0);
        self.run_stages::<true>(parameters, workspace, |_| {})
    }

    fn run_stages<'a, const ONE_SAMPLE: bool>(
        &self,
        parameters: &[f32],
        workspace: &'a mut Workspace,
        mut after_relu: impl FnMut(&mut [f32]),
    ) -> &'a [f32] {
        assert_eq!(parameters.len(), self.parameter_count(), "parameters of another network");
        let Workspace { batch, activations, slots, memos, scratch, training, noise, .. } =
            workspace;
        let batch = *batch;
        assert!(batch > 0, "no batch is loaded");
        for (index, stage) in self.stages.iter().enumerate() {
            let (slot, len) = (slots[index + 1], stage.output.size() * batch);
            let apart = "a stage does not write what it reads";
            let [input, output] =
                activations.get_disjoint_mut([slots[stage.source], slot]).expect(apart);
            let statistics = &parameters[stage.statistics.clone()];
            let parameters = &parameters[stage.parameters.clone()];
            if ONE_SAMPLE && stage.is_dense() {
                forward_sample(parameters, &input[..stage.input.size()], &mut output[..len]);
            } else {
                let memo = index.min(memos.len() - 1);
                let (memo, training) = (&mut memos[memo], *training && index >= self.first_trained);
                let pass = Pass { batch, memo, scratch, training, statistics, noise };
                stage.kernel().forward(pass, parameters, input, &mut output[..len]);
            }
            if let Some(addend) = stage.addend {
                let [addend, output] =
                    activations.get_disjoint_mut([slots[addend], slot]).expect(apart);
                vector::add_scaled(&mut output[..len], 1.0, &addend[..len]);
            }
            let output = &mut activations[slot][..len];
            if let Some(activation) = stage.activation {
                activation.apply(output);
            }
            if stage.ends_in_relu() {
                after_relu(output);
            }
        }
        &activations[slots[self.stages.len()]][..self.outputs() * batch]
    }

    /// Carries a loss's gradient with respect to the outputs, `[output, batch]`, back through the
    /// last forward pass in this workspace. It may be called more than once.
    pub fn backward(
        &self,
        parameters: &[f32],
        workspace: &mut Workspace,
        output_gradient: &[f32],
        wanted: Gradients<'_>,
    ) {
        let batch = workspace.batch;
        assert!(!workspace.is_for_inference, "a backward pass in a workspace for inference");
        let mut gradient = wanted.parameters;
        if let Some(gradient) = &mut gradient {
            assert_eq!(gradient.len(), parameters.len());
            gradient[..self.trained().start].fill(0.0);
            gradient[self.statistics()].fill(0.0);
        }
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
        optimiser: &mut (impl Stepper + ?Sized),
    ) -> f32 {
        assert_eq!(labels.len(), workspace.batch, "one label is needed for each loaded sample");
        let len = self.forward_training(parameters, workspace).len();
        let logits = &workspace.activations[self.stages.len()][..len];
        let loss = loss::cross_entropy_gradient(logits, labels, &mut workspace.flowing[0][..len]);
        if let Some(lr) = optimiser.plain_lr() {
            self.propagate(workspace, Sink::Descend { parameters, lr }, 0);
        } else {
            let mut gradient = std::mem::take(&mut workspace.gradient);
            let sink = Sink::Gradient { parameters, gradient: Some(&mut gradient) };
            self.propagate(workspace, sink, 0);
            optimiser.step(&mut parameters[self.trained()], &gradient[self.trained()]);
            workspace.gradient = gradient;
        }
        loss
    }

    /// `workspace.flowing[0]` holds the output's gradient before, and `input_len` of the input's after.
    fn propagate(&self, workspace: &mut Workspace, mut sink: Sink<'_>, input_len: usize) {
        let Workspace { activations, memos, scratch, flowing, held, noise, .. } = workspace;
        let (batch, dropout_gain) = (workspace.batch, workspace.dropout_gain);
        let first_parameter = self.trained().start;
        for (index, (stage, memo)) in self.stages.iter().zip(memos).enumerate().rev() {
            let [arriving, leaving] = flowing;
            let dy = &mut arriving[..stage.output.size() * batch];
            if let Some(activation) = stage.activation {
                activation.chain(&activations[index + 1][..dy.len()], dy);
                // A dropped unit reads as an inactive one, so only the gain is left to apply.
                if dropout_gain != 1.0 && stage.ends_in_relu() {
                    vector::scale(dy, dropout_gain);
                }
            }
            if stage.addend.is_some() {
                held[..dy.len()].copy_from_slice(dy);
            }
            let (input, whole) = (&activations[stage.source], stage.input.size() * batch);
            let is_trained = index >= self.first_trained;
            let (training, statistics) = (workspace.training && is_trained, &[][..]);
            // First, because plain SGD is about to move the weights that this reads.
            let goes_on = input_len > 0 || stage.parameters.start > first_parameter;
            if goes_on {
                let parameters = &sink.parameters()[stage.parameters.clone()];
                let len = if index == 0 { input_len } else { whole };
                let is_part = stage.is_dense() && len < whole && len.is_multiple_of(batch);
                assert!(len == whole || is_part, "an input gradient of another size");
                let pass = Pass { batch, memo, scratch, training, statistics, noise };
                stage.kernel().backward(pass, parameters, input, dy, &mut leaving[..len]);
            }
            if let (true, Some(layer), Some((target, write))) =
                (is_trained, stage.trainable(), sink.target())
            {
                let pass = Pass { batch, memo, scratch, training, statistics, noise };
                let target = &mut target[stage.parameters.clone()];
                layer.parameter_gradient(pass, input, dy, target, write);
            }
            if !goes_on {
                break;
            }
            match stage.junction {
                Some(Junction::Exchange) => std::mem::swap(leaving, held),
                Some(Junction::Join) => {
                    vector::add_scaled(&mut leaving[..whole], 1.0, &held[..whole])
                }
                None => {}
            }
            flowing.swap(0, 1);
        }
    }
}
