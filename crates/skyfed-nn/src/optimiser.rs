//! SGD and Adam, with the update rules of `torch.optim`.

use serde::{Deserialize, Serialize};

use crate::kernels::vectorised;
use crate::vector;

/// What a training step does with its gradient.
pub trait Stepper {
    fn step(&mut self, parameters: &mut [f32], gradient: &[f32]);

    /// The rate, if a step is just `parameters -= lr * gradient`. A network then adds its gradient
    /// straight into the weights and does not call [`step`](Self::step).
    fn plain_lr(&self) -> Option<f32> {
        None
    }
}

pub trait Optimiser: Stepper {
    fn set_lr(&mut self, lr: f32);

    /// Forgets every earlier step.
    fn reset(&mut self);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SgdSettings {
    pub lr: f32,
    pub momentum: f32,
    pub weight_decay: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sgd {
    settings: SgdSettings,
    /// Empty without momentum.
    velocity: Vec<f32>,
}

impl Sgd {
    pub fn new(parameter_count: usize, settings: SgdSettings) -> Self {
        let len = if settings.momentum == 0.0 { 0 } else { parameter_count };
        Self { settings, velocity: vec![0.0; len] }
    }
}

impl Stepper for Sgd {
    fn step(&mut self, parameters: &mut [f32], gradient: &[f32]) {
        let SgdSettings { lr, momentum, weight_decay } = self.settings;
        if momentum == 0.0 {
            if weight_decay != 0.0 {
                vector::scale(parameters, 1.0 - lr * weight_decay);
            }
            return vector::add_scaled(parameters, -lr, gradient);
        }
        assert_eq!([parameters.len(), gradient.len()], [self.velocity.len(); 2]);
        vectorised!({
            for ((value, velocity), slope) in
                parameters.iter_mut().zip(&mut self.velocity).zip(gradient)
            {
                *velocity = flush(momentum * *velocity + (slope + weight_decay * *value));
                *value -= lr * *velocity;
            }
        });
    }

    fn plain_lr(&self) -> Option<f32> {
        let SgdSettings { lr, momentum, weight_decay } = self.settings;
        (momentum == 0.0 && weight_decay == 0.0).then_some(lr)
    }
}

impl Optimiser for Sgd {
    fn set_lr(&mut self, lr: f32) {
        self.settings.lr = lr;
    }

    fn reset(&mut self) {
        self.velocity.fill(0.0);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AdamSettings {
    pub lr: f32,
    pub beta1: f32,
    pub beta2: f32,
    pub epsilon: f32,
    pub weight_decay: f32,
}

impl Default for AdamSettings {
    fn default() -> Self {
        Self { lr: 1e-3, beta1: 0.9, beta2: 0.999, epsilon: 1e-8, weight_decay: 0.0 }
    }
}

/// Kingma and Ba (2015), Algorithm 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Adam {
    settings: AdamSettings,
    steps: u64,
    mean: Vec<f32>,
    mean_square: Vec<f32>,
}

impl Adam {
    pub fn new(parameter_count: usize, settings: AdamSettings) -> Self {
        let zeros = || vec![0.0; parameter_count];
        Self { settings, steps: 0, mean: zeros(), mean_square: zeros() }
    }
}

impl Stepper for Adam {
    fn step(&mut self, parameters: &mut [f32], gradient: &[f32]) {
        assert_eq!([parameters.len(), gradient.len()], [self.mean.len(); 2]);
        let AdamSettings { lr, beta1, beta2, epsilon, weight_decay } = self.settings;
        self.steps += 1;
        let correction = |beta: f32| (1.0 - f64::from(beta).powf(self.steps as f64)) as f32;
        let (rate, unbias) = (lr / correction(beta1), correction(beta2).sqrt().recip());
        let moments = self.mean.iter_mut().zip(&mut self.mean_square);
        vectorised!({
            for ((value, slope), (mean, square)) in parameters.iter_mut().zip(gradient).zip(moments)
            {
                let slope = slope + weight_decay * *value;
                *mean = flush(beta1 * *mean + (1.0 - beta1) * slope);
                *square = flush(beta2 * *square + (1.0 - beta2) * slope * slope);
                *value -= rate * *mean / (square.sqrt() * unbias + epsilon);
            }
        });
    }
}

impl Optimiser for Adam {
    fn set_lr(&mut self, lr: f32) {
        self.settings.lr = lr;
    }

    fn reset(&mut self) {
        self.steps = 0;
        self.mean.fill(0.0);
        self.mean_square.fill(0.0);
    }
}

/// The state of a weight whose gradient stays zero decays into the denormals and sticks there,
/// where arithmetic is many times slower. The margin keeps its product with a rate normal too.
#[inline(always)]
pub fn flush(state: f32) -> f32 {
    if state.abs() < 1e-30 { 0.0 } else { state }
}

#[cfg(test)]
mod tests {
    use skyfed_core::state;

    use super::*;
    use crate::kernels::on_every_instruction_set;

    fn descend(optimiser: &mut impl Optimiser) -> Vec<f32> {
        let mut parameters: Vec<f32> = (0..99).map(|i| (i as f32).sin()).collect();
        for _ in 0..3 {
            let gradient = parameters.clone();
            optimiser.step(&mut parameters, &gradient);
        }
        parameters
    }

    #[test]
    fn saved_state_goes_on_with_the_same_bits_on_every_instruction_set() {
        let mut adam = Adam::new(99, AdamSettings::default());
        let mut sgd = Sgd::new(99, SgdSettings { lr: 0.1, momentum: 0.9, ..Default::default() });
        let first = [descend(&mut adam), descend(&mut sgd)];
        let saved = state::encode(&(&adam, &sgd));
        let second = [descend(&mut adam), descend(&mut sgd)];
        assert!(first[0] != second[0] && first[1] != second[1]);
        on_every_instruction_set(|| {
            let (mut adam, mut sgd): (Adam, Sgd) = state::decode(&saved).unwrap();
            assert_eq!([descend(&mut adam), descend(&mut sgd)], second);
        });
    }

    #[test]
    fn idle_state_reaches_zero_without_passing_through_denormals() {
        let mut adam = Adam::new(1, AdamSettings { beta2: 0.9, ..AdamSettings::default() });
        let mut sgd = Sgd::new(1, SgdSettings { lr: 0.1, momentum: 0.9, ..Default::default() });
        for step in 0..2000 {
            adam.step(&mut [0.0], &[f32::from(step == 0)]);
            sgd.step(&mut [0.0], &[f32::from(step == 0)]);
            let state = [adam.mean[0], adam.mean_square[0], sgd.velocity[0]];
            assert!(!state.iter().any(|value| value.is_subnormal()));
            assert!(step < 1000 || state == [0.0; 3]);
        }
    }
}
