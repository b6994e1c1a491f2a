//! Turns layers into stages.

use skyfed_core::Shape;

use crate::kernels::Trainable;
use crate::kernels::activation::Activation;
use crate::kernels::conv::{Conv, Geometry};
use crate::kernels::dense::Dense;
use crate::kernels::dropout::Dropout;
use crate::kernels::norm::Normaliser;
use crate::kernels::pad::Pad;
use crate::kernels::pool::Pool;
use crate::kernels::resize::Resize;
use crate::kernels::wide_pool::{AveragePool, OverlappingPool};
use crate::naming::{Namer, Naming};
use crate::stage::{Junction, Operation, Stage};
use crate::{Layer, Norm, ShapeError};

struct Planner {
    stages: Vec<Stage>,
    /// What the next stage reads, and its shape.
    source: usize,
    shape: Shape,
    layer: usize,
}

pub(crate) fn plan(
    input: Shape,
    layers: &[Layer],
    naming: Naming,
) -> Result<Vec<Stage>, ShapeError> {
    let mut planner = Planner { stages: Vec::new(), source: 0, shape: input, layer: 0 };
    let mut namer = Namer::new(naming);
    for (index, &layer) in layers.iter().enumerate() {
        let input = planner.shape;
        let output =
            layer.output_shape(input).map_err(|cause| ShapeError { index, layer, input, cause })?;
        let first = planner.stages.len();
        planner.layer = index;
        planner.add(layer, output);
        planner.shape = output;
        let trainable = planner.stages[first..].iter_mut().filter(|s| s.trainable().is_some());
        // From the end, since a block may lack its shortcut, which comes first.
        for (stage, name) in trainable.rev().zip(namer.names(layer).into_iter().rev()) {
            stage.name = name;
        }
    }
    let (mut stages, mut end) = (planner.stages, 0);
    let mut take = |count: usize| {
        end += count;
        end - count..end
    };
    for stage in &mut stages {
        stage.parameters = take(stage.trainable().map_or(0, Trainable::parameter_count));
    }
    for stage in &mut stages {
        stage.statistics = take(stage.norm().map_or(0, Normaliser::statistic_count));
    }
    Ok(stages)
}

impl Planner {
    fn add(&mut self, layer: Layer, output: Shape) {
        let input = self.shape;
        let operation = match layer {
            Layer::Dense { outputs } => Operation::Dense(Dense { inputs: input.size(), outputs }),
            Layer::Conv { kernel, stride, padding, bias, .. } => {
                return self.conv(Geometry { input, output, kernel, stride, padding }, bias);
            }
            Layer::NormedConv { kernel, stride, norm, .. } => {
                return self.normed_conv(output, kernel, stride, norm);
            }
            Layer::Residual { stride, norm, .. } => return self.residual(output, stride, norm),
            Layer::Pad { border } => Operation::Pad(Pad { input, border }),
            Layer::MaxPool => return self.pool(output),
            Layer::OverlappingMaxPool => {
                Operation::OverlappingPool(OverlappingPool { input, output })
            }
            Layer::AveragePool => {
                Operation::AveragePool(AveragePool { pixels: input.height * input.width })
            }
            Layer::Dropout { rate } => Operation::Dropout(Dropout { size: input.size(), rate }),
            Layer::ImageNetInput { side } => Operation::Resize(Resize { input, side }),
            Layer::Flatten => return,
            Layer::Relu => return self.activate(Activation::Relu),
            Layer::Tanh => return self.activate(Activation::Tanh),
        };
        self.push(operation, output);
    }

    fn push(&mut self, operation: Operation, output: Shape) -> &mut Stage {
        let stage = Stage {
            operation,
            activation: None,
            input: self.shape,
            output,
            source: self.source,
            addend: None,
            junction: None,
            parameters: 0..0,
            statistics: 0..0,
            layer: self.layer,
            name: String::new(),
        };
        (self.source, self.shape) = (self.stages.len() + 1, output);
        self.stages.push_mut(stage)
    }

    fn activate(&mut self, activation: Activation) {
        let input = self.shape;
        let stage = match self.stages.last_mut() {
            Some(last) if last.activation.is_none() => last,
            // An activation with nothing to fuse onto works on a plain copy.
            _ => self.push(Operation::Pad(Pad { input, border: 0 }), input),
        };
        stage.activation = Some(activation);
    }

    /// Every activation rises, so a convolution's may follow the pooling, on a quarter of the values.
    fn pool(&mut self, output: Shape) {
        let mut activation = None;
        if let Some(last) = self.stages.last_mut()
            && let Operation::Conv(conv) = &mut last.operation
        {
            if conv.fuse_pooling() {
                last.output = output;
                return;
            }
            activation = last.activation.take();
        }
        self.push(Operation::Pool(Pool { input: self.shape }), output).activation = activation;
    }

    fn conv(&mut self, mut geometry: Geometry, bias: bool) {
        if geometry.is_direct() && geometry.padding > 0 {
            let (input, border) = (geometry.input, std::mem::take(&mut geometry.padding));
            geometry.input.height += 2 * border;
            geometry.input.width += 2 * border;
            self.push(Operation::Pad(Pad { input, border }), geometry.input);
        }
        self.push(Operation::Conv(Conv::new(geometry, bias)), geometry.output);
    }

    fn normed_conv(&mut self, output: Shape, kernel: usize, stride: usize, kind: Norm) {
        let (input, padding) = (self.shape, kernel / 2);
        self.conv(Geometry { input, output, kernel, stride, padding }, false);
        self.push(Operation::Norm(Normaliser { shape: output, kind }), output);
    }

    fn residual(&mut self, output: Shape, stride: usize, norm: Norm) {
        let (source, input, first) = (self.source, self.shape, self.stages.len());
        if stride > 1 || input.channels != output.channels {
            self.normed_conv(output, 1, stride, norm);
        }
        let (shortcut, body) = (self.source, self.stages.len());
        (self.source, self.shape) = (source, input);
        self.normed_conv(output, 3, stride, norm);
        self.activate(Activation::Relu);
        self.normed_conv(output, 3, 1, norm);
        self.activate(Activation::Relu);
        self.stages[self.source - 1].addend = Some(shortcut);
        // Without a shortcut these are one stage, which joins.
        self.stages[body].junction = Some(Junction::Exchange);
        self.stages[first].junction = Some(Junction::Join);
    }
}
