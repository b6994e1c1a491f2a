//! Batch norm (Ioffe and Szegedy 2015) and group norm (Wu and He 2018), with PyTorch's constants.
//!
//! Both standardise a group of channels at a time, while it is in the cache. Batch norm's groups
//! are single channels, whose sums are shared among the samples.

use skyfed_core::Shape;

use super::simd::{load, simd_fn, store, vector_starts};
use super::{Kernel, Pass, Trainable, Write};
use crate::{Norm, vector};

const EPSILON: f32 = 1e-5;
/// The share of a batch's statistics that enters the running ones.
const MOMENTUM: f32 = 0.1;

/// Its parameters are a gain and a bias for each channel. Batch norm's statistics are each
/// channel's running mean and then each one's running variance.
#[derive(Clone, Debug)]
pub struct Normaliser {
    pub shape: Shape,
    pub kind: Norm,
}

/// The parts of [`Pass::memo`].
struct Memo<'a> {
    /// The batch's statistics after a forward pass, and the parameters' gradient after a backward.
    by_channel: &'a mut [f32],
    /// `[group, sample]`, as are the reciprocals of the deviations.
    means: &'a mut [f32],
    scales: &'a mut [f32],
}

impl Normaliser {
    pub fn statistic_count(&self) -> usize {
        if self.kind == Norm::Batch { 2 * self.shape.channels } else { 0 }
    }

    /// Moves the running statistics towards those of the last training pass.
    pub fn track(&self, batch: usize, memo: &[f32], statistics: &mut [f32]) {
        if self.kind == Norm::Batch && self.measures(true, batch) {
            statistics[self.shape.channels..].iter_mut().for_each(|v| *v = at_least_zero(*v));
            vector::lerp(statistics, MOMENTUM, &memo[..statistics.len()]);
        }
    }

    fn groups(&self) -> usize {
        match self.kind {
            Norm::Batch => self.shape.channels,
            Norm::Group { groups } => groups,
        }
    }

    /// The values that share a mean.
    fn population(&self, batch: usize) -> usize {
        self.shape.size() / self.groups() * if self.kind == Norm::Batch { batch } else { 1 }
    }

    /// Whether the statistics come from the input. A lone value has no variance to measure.
    fn measures(&self, training: bool, batch: usize) -> bool {
        self.kind != Norm::Batch || (training && self.population(batch) > 1)
    }

    /// Turns each sample's sum over a group into the mean over its population.
    fn average(&self, sums: &mut [f32]) {
        if self.kind == Norm::Batch {
            sums.fill(sums.iter().sum());
        }
        let share = (self.population(sums.len()) as f32).recip();
        sums.iter_mut().for_each(|sum| *sum *= share);
    }

    fn memo<'a>(&self, memo: &'a mut [f32], batch: usize) -> Memo<'a> {
        let (by_channel, rest) = memo.split_at_mut(2 * self.shape.channels);
        let (means, scales) = rest.split_at_mut(self.groups() * batch);
        Memo { by_channel, means, scales }
    }
}

/// An update from elsewhere can push a running variance below zero. NaN passes through.
pub fn at_least_zero(variance: f32) -> f32 {
    if variance < 0.0 { 0.0 } else { variance }
}

/// Rows with a value for each sample. The first is zeros.
fn rows<const N: usize>(scratch: &mut [f32], batch: usize) -> [&mut [f32]; N] {
    scratch[..batch].fill(0.0);
    let mut rows = scratch.chunks_exact_mut(batch);
    std::array::from_fn(|_| rows.next().expect("the scratch holds every row"))
}

impl Kernel for Normaliser {
    fn memo_size(&self) -> usize {
        2 * (self.shape.channels + self.groups())
    }

    fn scratch_len(&self, max_batch: usize) -> usize {
        5 * max_batch
    }

    fn forward(&self, pass: Pass<'_>, parameters: &[f32], input: &[f32], output: &mut [f32]) {
        let (batch, channels) = (pass.batch, self.shape.channels);
        let (members, channel_len) = (channels / self.groups(), output.len() / channels);
        let Memo { by_channel, means, scales } = self.memo(pass.memo, batch);
        let [zeros, spare, gains, biases] = rows(pass.scratch, batch);
        let groups = means.chunks_exact_mut(batch).zip(scales.chunks_exact_mut(batch));
        for (group, (means, scales)) in groups.enumerate() {
            let x = &input[group * members * channel_len..][..members * channel_len];
            if self.measures(pass.training, batch) {
                moments([x, x], [zeros, zeros], means, spare);
                self.average(means);
                moments([x, x], [means, means], spare, scales);
                self.average(scales);
                if self.kind == Norm::Batch {
                    let count = self.population(batch) as f32;
                    by_channel[group] = means[0];
                    by_channel[channels + group] = scales[0] * count / (count - 1.0);
                }
            } else {
                means.fill(pass.statistics[group]);
                scales.fill(at_least_zero(pass.statistics[channels + group]));
            }
            scales.iter_mut().for_each(|scale| *scale = (*scale + EPSILON).sqrt().recip());
            for (channel, x) in (group * members..).zip(x.chunks_exact(channel_len)) {
                gains.iter_mut().zip(&*scales).for_each(|(g, s)| *g = parameters[channel] * s);
                biases.fill(parameters[channels + channel]);
                let output = &mut output[channel * channel_len..][..channel_len];
                blend([x, x], means, [zeros, gains], biases, output);
            }
        }
    }

    /// With `z` the standardised input and `g` its gradient, `dx = (g - mean(g) - z mean(g z)) / σ`.
    fn backward(&self, pass: Pass<'_>, parameters: &[f32], x: &[f32], dy: &[f32], dx: &mut [f32]) {
        let (batch, channels) = (pass.batch, self.shape.channels);
        let (members, channel_len) = (channels / self.groups(), dx.len() / channels);
        let span = |channel: usize| channel * channel_len..(channel + 1) * channel_len;
        let Memo { by_channel, means, scales } = self.memo(pass.memo, batch);
        let [zeros, sums, products, offsets, slopes] = rows(pass.scratch, batch);
        let groups = means.chunks_exact(batch).zip(scales.chunks_exact(batch));
        for (group, (means, scales)) in groups.enumerate() {
            let members = group * members..(group + 1) * members;
            offsets.fill(0.0);
            slopes.fill(0.0);
            for channel in members.clone() {
                moments([&dy[span(channel)], &x[span(channel)]], [zeros, means], sums, products);
                products.iter_mut().zip(scales).for_each(|(product, scale)| *product *= scale);
                by_channel[channel] = products.iter().sum();
                by_channel[channels + channel] = sums.iter().sum();
                if self.measures(pass.training, batch) {
                    vector::add_scaled(offsets, -parameters[channel], sums);
                    vector::add_scaled(slopes, -parameters[channel], products);
                }
            }
            self.average(offsets);
            self.average(slopes);
            for ((offset, slope), scale) in offsets.iter_mut().zip(&mut *slopes).zip(scales) {
                (*offset, *slope) = (*offset * scale, *slope * scale * scale);
            }
            for channel in members {
                let gains = &mut *sums;
                gains.iter_mut().zip(scales).for_each(|(g, s)| *g = parameters[channel] * s);
                let terms = [&dy[span(channel)], &x[span(channel)]];
                blend(terms, means, [gains, slopes], offsets, &mut dx[span(channel)]);
            }
        }
    }
}

impl Trainable for Normaliser {
    fn weight_shape(&self) -> Vec<usize> {
        vec![self.shape.channels]
    }

    fn multiply_adds(&self) -> f64 {
        0.0
    }

    /// A norm follows a convolution, so its backward pass has always just run.
    fn parameter_gradient(
        &self,
        pass: Pass<'_>,
        _: &[f32],
        _: &[f32],
        to: &mut [f32],
        write: Write,
    ) {
        let factor = write.begin(to);
        vector::add_scaled(to, factor, &pass.memo[..to.len()]);
    }
}

simd_fn! {
    /// For each sample, the sums of `a` and of `a * b`, each measured from its centre.
    fn moments<'a>(
        simd within sums.len(),
        values: [&'a [f32]; 2],
        centres: [&'a [f32]; 2],
        sums: &'a mut [f32],
        products: &'a mut [f32],
    ) {
        let batch = sums.len();
        for start in vector_starts::<S>(batch) {
            let centres = [load::<S>(centres[0], start), load::<S>(centres[1], start)];
            let (mut sum, mut product) = (simd.splat_f32s(0.0), simd.splat_f32s(0.0));
            for (a, b) in values[0].chunks_exact(batch).zip(values[1].chunks_exact(batch)) {
                let a = simd.sub_f32s(load::<S>(a, start), centres[0]);
                let b = simd.sub_f32s(load::<S>(b, start), centres[1]);
                sum = simd.add_f32s(sum, a);
                product = simd.add_f32s(product, simd.mul_f32s(a, b));
            }
            store::<S>(sums, start, sum);
            store::<S>(products, start, product);
        }
    }
}

simd_fn! {
    /// `target = factors[0] * a + factors[1] * (b - centres) + offsets`, by each sample's own.
    fn blend<'a>(
        simd within centres.len(),
        values: [&'a [f32]; 2],
        centres: &'a [f32],
        factors: [&'a [f32]; 2],
        offsets: &'a [f32],
        target: &'a mut [f32],
    ) {
        let batch = centres.len();
        let (factors, offsets) = ([&factors[0][..batch], &factors[1][..batch]], &offsets[..batch]);
        let pixels = values[0].chunks_exact(batch).zip(values[1].chunks_exact(batch));
        for ((a, b), target) in pixels.zip(target.chunks_exact_mut(batch)) {
            for start in vector_starts::<S>(batch) {
                let b = simd.sub_f32s(load::<S>(b, start), load::<S>(centres, start));
                let mut sum = load::<S>(offsets, start);
                sum = simd.mul_add_e_f32s(load::<S>(factors[1], start), b, sum);
                sum = simd.mul_add_e_f32s(load::<S>(factors[0], start), load::<S>(a, start), sum);
                store::<S>(target, start, sum);
            }
        }
    }
}
