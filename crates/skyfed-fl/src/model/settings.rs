//! The settings of the model and of its training.

use std::f64::consts::PI;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skyfed_core::plugin::Parameters;
use skyfed_nn::{Init, Norm};

/// The model that the vehicles train.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    /// The architecture.
    pub name: String,
    /// The keyword arguments of a model that is named as `module:Class`.
    pub parameters: Option<Parameters>,
    /// How a ResNet normalises; group norm has 32 groups and no running statistics.
    pub norm: NormKind,
    /// The chance that training drops an input of a dense layer, other than a pixel.
    #[schemars(range(min = 0, max = 0.99))]
    pub dropout: f64,
    /// How the first weights are drawn; alexnet starts to learn far sooner from he.
    pub init: InitKind,
    /// A safetensors file or a Hugging Face name to start from; a last layer for other classes is replaced.
    pub weights: Option<PathBuf>,
    /// The side that resnet18-imagenet resizes images to, standardised as ImageNet's are.
    #[schemars(range(min = 1, max = 1024))]
    pub resize: Option<usize>,
    /// How many of the first layers are not trained; a ResNet has a stem, 8 blocks and a last layer.
    #[schemars(range(max = 1000))]
    pub frozen_layers: usize,
    /// The size that the model has on the air, so that it can stand in for a larger one.
    #[schemars(range(min = 1, max = 1e13))]
    pub upload_bits: Option<f64>,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            name: "mlp".into(),
            parameters: None,
            norm: NormKind::Batch,
            dropout: 0.0,
            init: InitKind::PyTorch,
            weights: None,
            resize: None,
            frozen_layers: 0,
            upload_bits: None,
        }
    }
}

impl ModelSettings {
    pub fn is_resnet(&self) -> bool {
        self.name.starts_with("resnet18")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum InitKind {
    PyTorch,
    He,
}

impl From<InitKind> for Init {
    fn from(kind: InitKind) -> Self {
        match kind {
            InitKind::PyTorch => Self::PyTorch,
            InitKind::He => Self::He,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum NormKind {
    Batch,
    Group,
}

impl From<NormKind> for Norm {
    fn from(kind: NormKind) -> Self {
        match kind {
            NormKind::Batch => Self::Batch,
            // The default of Wu and He (2018).
            NormKind::Group => Self::Group { groups: 32 },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    Constant,
    Cosine,
    Step,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OptimiserKind {
    Sgd,
    Adam,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DeviceKind {
    Cpu,
    TorchCpu,
    Cuda,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Real,
    Curve,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    FedAvg,
    FedSgd,
    FedProx,
    Scaffold,
    FedAvgM,
    FedAdam,
    FedYogi,
    FedBuff,
    Central,
}

impl Method {
    /// Whether a round is a cohort's uploads, from their start to their end.
    pub fn is_synchronous(self) -> bool {
        !matches!(self, Self::FedBuff | Self::Central)
    }

    /// The running means, each of the model's size, that the UAV's optimiser keeps.
    pub fn server_moments(self) -> usize {
        match self {
            Self::FedAvgM => 1,
            Self::FedAdam | Self::FedYogi => 2,
            _ => 0,
        }
    }
}

/// What a selected vehicle does with its samples.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TrainingSettings {
    /// The federated method, or central training on all the vehicles' samples.
    pub method: Method,
    /// For fedprox: how hard a vehicle's weights are pulled back to those that it was sent.
    #[schemars(range(min = 0, max = 1000))]
    pub mu: f64,
    /// Real training, or a learning curve fitted to some; if unset, real except in `skyfed train`.
    pub mode: Option<Mode>,
    /// The run folder to fit that curve to; if unset, a pilot run of 100 rounds is made.
    pub curve_from: Option<PathBuf>,
    /// Passes over the vehicle's samples in a round.
    #[schemars(range(min = 1, max = 1000))]
    pub epochs: usize,
    /// Steps in a round, the same for every vehicle, in place of those passes.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub local_steps: Option<usize>,
    /// Samples in a step.
    #[schemars(range(min = 1, max = 8192))]
    pub batch: usize,
    /// The learning rate; Adam needs one near 0.001.
    #[schemars(range(min = 0, max = 1000))]
    pub lr: f64,
    /// How the rate falls over the rounds: not at all, along half a cosine towards 0, or in steps.
    pub lr_schedule: Schedule,
    /// The rounds between two steps of that schedule.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub lr_step_rounds: u32,
    /// What each of those steps multiplies the rate by.
    #[schemars(range(min = 0, max = 1))]
    pub lr_step_factor: f64,
    /// The optimiser, which starts afresh in every round.
    pub optimiser: OptimiserKind,
    /// The momentum of SGD.
    #[schemars(range(min = 0, max = 0.9999))]
    pub momentum: f64,
    /// This times the weights is added to each gradient, as in PyTorch.
    #[schemars(range(min = 0, max = 1))]
    pub weight_decay: f64,
    /// Training images are padded by so many black pixels, and cropped back at random.
    #[schemars(range(max = 1024))]
    pub crop_padding: usize,
    /// Whether half of the training images are mirrored left to right.
    pub flip: bool,
    /// Where training runs. The Python package adds PyTorch, on the CPU (torch-cpu) or on a GPU (cuda).
    pub device: DeviceKind,
    /// In PyTorch: how many vehicles train at once; if unset, 8 for a built-in model on cuda, or else 1.
    #[schemars(range(min = 1, max = 1024))]
    pub at_once: Option<usize>,
}

impl Default for TrainingSettings {
    fn default() -> Self {
        Self {
            method: Method::FedAvg,
            mu: 0.01,
            mode: None,
            curve_from: None,
            epochs: 2,
            local_steps: None,
            batch: 16,
            lr: 0.1,
            lr_schedule: Schedule::Constant,
            lr_step_rounds: 30,
            lr_step_factor: 0.1,
            optimiser: OptimiserKind::Sgd,
            momentum: 0.0,
            weight_decay: 0.0,
            crop_padding: 0,
            flip: false,
            device: DeviceKind::Cpu,
            at_once: None,
        }
    }
}

impl TrainingSettings {
    pub fn augments(&self) -> bool {
        self.crop_padding > 0 || self.flip
    }

    /// The steps that a vehicle with so many samples takes in a round.
    pub fn steps(&self, samples: usize) -> usize {
        match self.method {
            Method::FedSgd => 1,
            _ => self.local_steps.unwrap_or(self.epochs * samples.div_ceil(self.batch)),
        }
    }

    /// The samples in those steps, repeats included.
    pub fn samples_trained(&self, samples: usize) -> usize {
        if self.method == Method::FedSgd {
            return samples;
        }
        let (steps, steps_per_pass) = (self.steps(samples), samples.div_ceil(self.batch));
        steps / steps_per_pass * samples + steps % steps_per_pass * self.batch
    }

    /// The rate in a round of `1..=rounds`: PyTorch's `CosineAnnealingLR` or `StepLR`, stepped
    /// after each round.
    pub fn lr_in(&self, round: u32, rounds: u32) -> f64 {
        let done = round.saturating_sub(1);
        let share = match self.lr_schedule {
            Schedule::Constant => 1.0,
            Schedule::Cosine => (1.0 + (PI * f64::from(done) / f64::from(rounds)).cos()) / 2.0,
            Schedule::Step => self.lr_step_factor.powf((done / self.lr_step_rounds).into()),
        };
        self.lr * share
    }

    /// About the share of each weight that decay takes in so many steps. Under Adam it is a bound.
    pub(crate) fn decayed_share(&self, lr: f64, steps: usize) -> f64 {
        let per_step = match self.optimiser {
            OptimiserKind::Sgd => lr * self.weight_decay / (1.0 - self.momentum),
            OptimiserKind::Adam => f64::from(self.weight_decay > 0.0),
        };
        1.0 - (1.0 - per_step.min(1.0)).powf(steps as f64)
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn schedules_start_at_the_full_rate_and_end_above_zero() {
        for (lr_schedule, due) in [
            (Schedule::Constant, [2.0; 4]),
            (Schedule::Cosine, [2.0, 1.0 + 0.5f64.sqrt(), 1.0, 1.0 - 0.5f64.sqrt()]),
            (Schedule::Step, [2.0, 2.0, 0.2, 0.2]),
        ] {
            let training =
                TrainingSettings { lr: 2.0, lr_schedule, lr_step_rounds: 2, ..Default::default() };
            let rates = [1, 2, 3, 4].map(|round| training.lr_in(round, 4));
            assert_relative_eq!(rates[..], due[..], max_relative = 1e-12);
        }
    }
}
