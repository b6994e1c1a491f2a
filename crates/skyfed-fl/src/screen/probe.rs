//! The images on which updates are tried: some of the UAV's samples, and patched copies of their mean.

use std::ops::Range;

use skyfed_core::Samples;
use skyfed_core::plugin::{Forward, PluginError};
use skyfed_nn::loss::{cross_entropy, cross_entropy_gradient};

use super::outputs::Outputs;

const PATCHES_PER_SIDE: usize = 7;

pub(crate) struct Probe<'a> {
    forward: &'a Forward<'a>,
    images: Samples,
    clean: usize,
}

/// What one model makes of the probe.
pub(super) struct Response {
    pub clean: Outputs,
    /// How each patch moves the outputs for the mean image.
    pub patched: Outputs,
}

impl<'a> Probe<'a> {
    /// The validation samples take the classes in turn, so the first few are balanced too.
    pub fn new(forward: &'a Forward<'a>, validation: &Samples, clean: usize) -> Self {
        let mut images = validation.subset(0..clean as u32);
        let (shape, white) = (images.shape, images.pixels.iter().copied().max().unwrap_or(0));
        let mut sums = vec![0; shape.size()];
        for image in images.pixels.chunks(shape.size()) {
            sums.iter_mut().zip(image).for_each(|(sum, &pixel)| *sum += u32::from(pixel));
        }
        let mean: Vec<u8> = sums.iter().map(|sum| (sum / clean as u32) as u8).collect();
        images.pixels.extend(&mean);
        for rows in bands(shape.height) {
            for columns in bands(shape.width) {
                let first = images.pixels.len();
                images.pixels.extend(&mean);
                for plane in images.pixels[first..].chunks_mut(shape.height * shape.width) {
                    for y in rows.clone() {
                        let line = &mut plane[y * shape.width..][columns.clone()];
                        line.iter_mut().for_each(|p| *p = if *p > white / 2 { 0 } else { white });
                    }
                }
            }
        }
        images.labels.resize(images.pixels.len() / shape.size(), 0);
        Self { forward, images, clean }
    }

    pub(super) fn try_on(&self, parameters: &[f32]) -> Result<Response, PluginError> {
        let count = self.images.len();
        let logits = (self.forward)(parameters, &self.images)?;
        let (mut clean, mut patched) = (Vec::new(), Vec::new());
        for class in logits.chunks(count) {
            clean.extend(&class[..self.clean]);
            patched.extend(class[self.clean + 1..].iter().map(|logit| logit - class[self.clean]));
        }
        Ok(Response {
            clean: Outputs::centred(clean, self.clean),
            patched: Outputs::centred(patched, count - self.clean - 1),
        })
    }

    /// The mean cross-entropy of these outputs for the clean images.
    pub(super) fn loss(&self, outputs: &[f32]) -> f64 {
        cross_entropy(outputs, &self.images.labels[..self.clean]).loss_sum / self.clean as f64
    }

    /// The gradient of the mean cross-entropy on the clean images, with respect to their outputs.
    pub(super) fn slope(&self, outputs: &[f32]) -> Vec<f32> {
        let mut slope = vec![0.0; outputs.len()];
        cross_entropy_gradient(outputs, &self.images.labels[..self.clean], &mut slope);
        slope
    }
}

fn bands(size: usize) -> impl Iterator<Item = Range<usize>> {
    let width = size.div_ceil(PATCHES_PER_SIDE);
    (0..size).step_by(width).map(move |first| first..size.min(first + width))
}
