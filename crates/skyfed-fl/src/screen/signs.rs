//! The signs of honest training in one update. `docs/trust.md` explains each.

use std::ops::Range;

use skyfed_core::plugin::PluginError;
use skyfed_nn::vector::{add_scaled, cosine, dot, norm, subtract, sum};

use super::outputs::{Outputs, ratio};
use super::probe::{Probe, Response};

/// Running statistics lag the weights, so with them honest updates carry the outputs on the way
/// that they were going. That counts against an update only so far.
const LEAST_RESTORING_WITH_STATISTICS: f64 = -0.15;

/// The global model, and where it has lately come from.
pub(crate) struct Standpoint<'a> {
    pub(super) probe: Probe<'a>,
    parameters: &'a [f32],
    /// The weights among those. The rest are frozen, or measured in training rather than learnt.
    trained: Range<usize>,
    /// The length of the weights.
    size: f64,
    pub(super) now: Response,
    pub(super) loss: f64,
    /// The outputs without each class's mean.
    contrast: Outputs,
    slope: Vec<f32>,
    /// The weights less their running mean.
    trend: Vec<f32>,
    /// From the outputs to those of that mean, whole and as contrast, without any sharpening.
    way_back: [Vec<f32>; 2],
}

/// What an update does to the model. Each sign is a cosine unless it says otherwise.
pub(crate) struct Signs {
    pub(super) effect: Outputs,
    pub(super) contrast: Outputs,
    pub(super) length: f64,
    /// It lowers the loss on the UAV's samples.
    pub(super) correction: f64,
    /// The skewness of its shifts of the classes: a vehicle raises its own few.
    pub(super) focus: f64,
    /// It undoes the noise that the last rounds left in the outputs.
    pub(super) restoring: [f64; 2],
    /// It goes on the way that the weights have been going.
    pub(super) persistence: f64,
    /// It makes the weights larger, and the outputs surer.
    pub(super) growth: f64,
    pub(super) sharpening: f64,
    /// How much it raises the loss, apart from shifting whole classes.
    pub(super) damage: f64,
    /// It moves all weights the same way.
    pub(super) lean: f64,
    /// Its greatest change to what a patch does, over the root mean square of them all.
    pub(super) peak: f64,
}

impl<'a> Standpoint<'a> {
    pub fn new(
        probe: Probe<'a>,
        parameters: &'a [f32],
        trained: Range<usize>,
        past: &[f32],
    ) -> Result<Self, PluginError> {
        let now = probe.try_on(parameters)?;
        let back = probe.try_on(past)?.clean.less(&now.clean);
        let (contrast, slope) = (now.clean.split().1, probe.slope(&now.clean.values));
        let way_back = [back.across(&now.clean), back.split().1.across(&contrast)];
        let weights = &parameters[trained.clone()];
        let mut trend = weights.to_vec();
        subtract(&mut trend, &past[trained.clone()]);
        let (size, loss) = (norm(weights), probe.loss(&now.clean.values));
        Ok(Self { probe, parameters, trained, size, now, loss, contrast, slope, trend, way_back })
    }

    /// `decayed` is the share of each weight that weight decay took during the training.
    pub fn signs(&self, delta: &[f32], decayed: f64) -> Result<Signs, PluginError> {
        let mut moved = self.parameters.to_vec();
        add_scaled(&mut moved, 1.0, delta);
        let Response { clean, patched } = self.probe.try_on(&moved)?;
        let (effect, patched) =
            (clean.less(&self.now.clean), patched.less(&self.now.patched).values);
        // A vehicle with few classes raises their outputs on every sample, which is no crime.
        let (shifts, contrast) = effect.split();
        let cubes: f64 = shifts.iter().map(|&shift| f64::from(shift).powi(3)).sum();
        let root_mean_square = |values: &[f32]| norm(values) / (values.len() as f64).sqrt();

        let mut tried = self.now.clean.values.clone();
        add_scaled(&mut tried, 1.0, &contrast.values);

        let has_statistics = self.trained.end < delta.len();
        let least_restoring = if has_statistics { LEAST_RESTORING_WITH_STATISTICS } else { -1.0 };
        let [delta, weights] = [delta, self.parameters].map(|all| &all[self.trained.clone()]);
        let (length, size) = (norm(delta), self.size);
        Ok(Signs {
            length,
            correction: -cosine(&contrast.values, &self.slope),
            focus: ratio(cubes / shifts.len() as f64, root_mean_square(&shifts).powi(3)),
            restoring: [
                cosine(&effect.across(&self.now.clean), &self.way_back[0]),
                cosine(&contrast.across(&self.contrast), &self.way_back[1]),
            ]
            .map(|cosine| cosine.max(least_restoring)),
            persistence: cosine(delta, &self.trend),
            growth: ratio(dot(delta, weights) / size + decayed * size, length),
            sharpening: cosine(&contrast.values, &self.contrast.values),
            damage: self.probe.loss(&tried) - self.loss,
            lean: ratio(sum(delta), length * (delta.len() as f64).sqrt()),
            peak: ratio(
                patched.iter().copied().fold(0.0, f32::max).into(),
                root_mean_square(&patched),
            ),
            effect,
            contrast,
        })
    }
}
