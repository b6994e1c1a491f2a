//! The ways in which federated methods change the gradient of local training.

use skyfed_nn::{Stepper, vector};

/// Adds `mu * (w - start) + correction` to each gradient: the terms of FedProx (Li et al., 2020,
/// Eq. 2) and of SCAFFOLD (Karimireddy et al., 2020, Eq. 3).
pub(super) struct Corrected<'a> {
    pub optimiser: &'a mut dyn Stepper,
    pub mu: f32,
    pub start: &'a [f32],
    pub correction: Option<&'a [f32]>,
    pub gradient: &'a mut Vec<f32>,
}

impl Corrected<'_> {
    fn changes_nothing(&self) -> bool {
        self.mu == 0.0 && self.correction.is_none()
    }
}

impl Stepper for Corrected<'_> {
    fn step(&mut self, parameters: &mut [f32], gradient: &[f32]) {
        if self.changes_nothing() {
            return self.optimiser.step(parameters, gradient);
        }
        let (mu, sum) = (self.mu, &mut *self.gradient);
        sum.clear();
        match self.correction {
            Some(correction) => sum.extend(gradient.iter().zip(correction).map(|(g, c)| g + c)),
            None => sum.extend(gradient),
        }
        if mu != 0.0 {
            let drift = parameters.iter().zip(self.start);
            sum.iter_mut().zip(drift).for_each(|(sum, (now, start))| *sum += mu * (now - start));
        }
        self.optimiser.step(parameters, sum);
    }

    fn plain_lr(&self) -> Option<f32> {
        self.optimiser.plain_lr().filter(|_| self.changes_nothing())
    }
}

/// Moves nothing, and adds a share of each gradient to a sum.
pub(super) struct Summed<'a> {
    pub sum: &'a mut [f32],
    pub share: f32,
}

impl Stepper for Summed<'_> {
    fn step(&mut self, _: &mut [f32], gradient: &[f32]) {
        vector::add_scaled(self.sum, self.share, gradient);
    }
}
