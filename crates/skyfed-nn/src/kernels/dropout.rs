//! Inverted dropout (Srivastava et al. 2014, §10), which does nothing outside training.

use super::activation::drop_out;
use super::{Kernel, Pass};
use crate::vector::combine;

#[derive(Clone, Debug)]
pub struct Dropout {
    pub size: usize,
    pub rate: f32,
}

fn mask(pass: Pass<'_>, source: &[f32], target: &mut [f32]) {
    target.copy_from_slice(&source[..target.len()]);
    if pass.training {
        combine(target, &pass.memo[..target.len()], |value, factor| value * factor);
    }
}

impl Kernel for Dropout {
    fn memo_size(&self) -> usize {
        self.size
    }

    fn forward(&self, pass: Pass<'_>, _: &[f32], input: &[f32], output: &mut [f32]) {
        if pass.training {
            let factors = &mut pass.memo[..output.len()];
            factors.fill(1.0);
            drop_out(factors, self.rate, (1.0 - self.rate).recip(), pass.noise);
        }
        mask(pass, input, output);
    }

    fn backward(&self, pass: Pass<'_>, _: &[f32], _: &[f32], dy: &[f32], dx: &mut [f32]) {
        mask(pass, dy, dx);
    }
}
