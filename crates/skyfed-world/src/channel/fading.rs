//! Small-scale fading. The scattered part is a complex Gaussian of unit power.

use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

use rand::RngExt;
use rand_distr::StandardNormal;
use skyfed_core::Seed;

use super::ChannelSettings;

/// Enough for the power to be exponential to within 0.004 in probability.
const RAYS: usize = 32;
const LANES: usize = 8;

/// The real and imaginary parts of the scattered field.
pub type Scatter = [f64; 2];

/// The Rician power gain, of mean 1, where `factor` is direct over scattered power.
#[derive(Clone, Copy, Debug)]
pub struct Rician {
    pub(super) direct: f64,
    pub(super) scattered: f64,
}

impl Rician {
    pub fn new(factor: f64) -> Self {
        Self { direct: (factor / (factor + 1.0)).sqrt(), scattered: (factor + 1.0).sqrt().recip() }
    }

    #[inline]
    pub fn power(self, [re, im]: Scatter) -> f64 {
        (self.direct + self.scattered * re).powi(2) + (self.scattered * im).powi(2)
    }
}

impl ChannelSettings {
    pub(super) fn rician(&self, line_of_sight: bool) -> Rician {
        Rician::new(if line_of_sight { self.rician_factor } else { 0.0 })
    }
}

/// Clarke's (1968) correlation between the field at two places so many wavelengths apart.
pub fn correlation(wavelengths: f64) -> f64 {
    libm::j0(TAU * wavelengths)
}

/// One draw of the field, and the field as it was so many wavelengths earlier.
pub fn block(seed: Seed, wavelengths: f64) -> (Scatter, Scatter) {
    let mut stream = seed.stream();
    let mut normal = || FRAC_1_SQRT_2 * stream.sample::<f64, _>(StandardNormal);
    let now = [normal(), normal()];
    let rho = correlation(wavelengths);
    (now, now.map(|part| rho * part + (1.0 - rho * rho).sqrt() * normal()))
}

/// Clarke's model: equal rays from all round, each with a random phase.
#[derive(Clone, Debug)]
pub struct Rays {
    cosines: [f64; RAYS],
}

impl Default for Rays {
    /// The quarter step keeps any two Doppler shifts from mirroring each other.
    fn default() -> Self {
        Self { cosines: std::array::from_fn(|ray| (PI * (ray as f64 + 0.25) / RAYS as f64).cos()) }
    }
}

impl Rays {
    /// The field at even steps along the path, in wavelengths. Rounding grows by about 1e-7 a step.
    pub fn along(&self, seed: Seed, start: f64, step: f64) -> FieldSamples {
        let mut stream = seed.stream();
        let phasor = |turns: f64| ((TAU * turns.fract()) as f32).sin_cos();
        let rays = self.cosines.map(|cosine| phasor(stream.random::<f64>() + cosine * start));
        let turns = self.cosines.map(|cosine| phasor(cosine * step));
        FieldSamples {
            re: rays.map(|(_, cos)| cos),
            im: rays.map(|(sin, _)| sin),
            turn_re: turns.map(|(_, cos)| cos),
            turn_im: turns.map(|(sin, _)| sin),
        }
    }
}

pub struct FieldSamples {
    re: [f32; RAYS],
    im: [f32; RAYS],
    turn_re: [f32; RAYS],
    turn_im: [f32; RAYS],
}

impl Iterator for FieldSamples {
    type Item = Scatter;

    #[inline]
    fn next(&mut self) -> Option<Scatter> {
        let field = [&self.re, &self.im].map(|parts| {
            // Summing lane by lane lets the compiler use vectors.
            let lanes: [f32; LANES] =
                std::array::from_fn(|lane| (lane..RAYS).step_by(LANES).map(|r| parts[r]).sum());
            f64::from(lanes.iter().sum::<f32>()) / (RAYS as f64).sqrt()
        });
        for ray in 0..RAYS {
            (self.re[ray], self.im[ray]) = (
                self.re[ray] * self.turn_re[ray] - self.im[ray] * self.turn_im[ray],
                self.re[ray] * self.turn_im[ray] + self.im[ray] * self.turn_re[ray],
            );
        }
        Some(field)
    }
}
