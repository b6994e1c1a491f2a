//! The poolings of a ResNet: the greatest of overlapping squares, and the mean of a whole channel.

use skyfed_core::Shape;

use super::simd::{last_lanes, load, simd_fn, store, vector_starts};
use super::{Kernel, Pass, vectorised};

/// 3x3 at stride 2, padded by 1. The winner is noted; a tie goes to the first, as in PyTorch.
#[derive(Clone, Copy, Debug)]
pub struct OverlappingPool {
    pub input: Shape,
    pub output: Shape,
}

impl OverlappingPool {
    /// The input pixels that compete for an output pixel, both counted across channels.
    #[inline(always)]
    fn window(self, pixel: usize, room: &mut [usize; 9]) -> &[usize] {
        let Self { input, output } = self;
        let (line, x) = (pixel / output.width, pixel % output.width);
        let (channel, y) = (line / output.height, line % output.height);
        let mut count = 0;
        for row in (2 * y).saturating_sub(1)..input.height.min(2 * y + 2) {
            for column in (2 * x).saturating_sub(1)..input.width.min(2 * x + 2) {
                room[count] = (channel * input.height + row) * input.width + column;
                count += 1;
            }
        }
        &room[..count]
    }
}

impl Kernel for OverlappingPool {
    fn memo_size(&self) -> usize {
        self.output.size()
    }

    fn forward(&self, pass: Pass<'_>, _: &[f32], input: &[f32], output: &mut [f32]) {
        pool(*self, pass.batch, input, output, pass.memo);
    }

    fn backward(&self, pass: Pass<'_>, _: &[f32], _: &[f32], dy: &[f32], dx: &mut [f32]) {
        dx.fill(0.0);
        unpool(*self, pass.batch, dy, pass.memo, dx);
    }
}

simd_fn! {
    fn pool<'a>(
        simd within batch,
        layer: OverlappingPool,
        batch: usize,
        input: &'a [f32],
        output: &'a mut [f32],
        winners: &'a mut [f32],
    ) {
        let mut room = [0; 9];
        for pixel in 0..layer.output.size() {
            let window = layer.window(pixel, &mut room);
            for sample in vector_starts::<S>(batch) {
                let mut best = load::<S>(input, window[0] * batch + sample);
                let mut winner = simd.splat_f32s(0.0);
                for (place, rival) in window.iter().enumerate().skip(1) {
                    let rival = load::<S>(input, rival * batch + sample);
                    let wins = simd.greater_than_f32s(rival, best);
                    best = simd.select_f32s(wins, rival, best);
                    winner = simd.select_f32s(wins, simd.splat_f32s(place as f32), winner);
                }
                store::<S>(output, pixel * batch + sample, best);
                store::<S>(winners, pixel * batch + sample, winner);
            }
        }
    }
}

simd_fn! {
    fn unpool<'a>(
        simd within batch,
        layer: OverlappingPool,
        batch: usize,
        dy: &'a [f32],
        winners: &'a [f32],
        dx: &'a mut [f32],
    ) {
        let mut room = [0; 9];
        for pixel in 0..layer.output.size() {
            let window = layer.window(pixel, &mut room);
            for (index, sample) in vector_starts::<S>(batch).enumerate() {
                let new = last_lanes::<S>(S::F32_LANES - (index * S::F32_LANES - sample));
                let gradient = simd.and_f32s(new, load::<S>(dy, pixel * batch + sample));
                let winner = load::<S>(winners, pixel * batch + sample);
                for (place, rival) in window.iter().enumerate() {
                    let won = simd.equal_f32s(winner, simd.splat_f32s(place as f32));
                    let share = simd.select_f32s(won, gradient, simd.splat_f32s(0.0));
                    let at = rival * batch + sample;
                    store::<S>(dx, at, simd.add_f32s(load::<S>(dx, at), share));
                }
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct AveragePool {
    pub pixels: usize,
}

impl Kernel for AveragePool {
    fn forward(&self, pass: Pass<'_>, _: &[f32], input: &[f32], output: &mut [f32]) {
        let (batch, share) = (pass.batch, (self.pixels as f32).recip());
        let channels = input.chunks_exact(self.pixels * batch);
        output.fill(0.0);
        vectorised!({
            for (means, channel) in output.chunks_exact_mut(batch).zip(channels) {
                for pixel in channel.chunks_exact(batch) {
                    for (mean, value) in means.iter_mut().zip(pixel) {
                        *mean += share * value;
                    }
                }
            }
        });
    }

    fn backward(&self, pass: Pass<'_>, _: &[f32], _: &[f32], dy: &[f32], dx: &mut [f32]) {
        let (batch, share) = (pass.batch, (self.pixels as f32).recip());
        for (channel, dy) in dx.chunks_exact_mut(self.pixels * batch).zip(dy.chunks_exact(batch)) {
            for pixel in channel.chunks_exact_mut(batch) {
                pixel.iter_mut().zip(dy).for_each(|(dx, dy)| *dx = share * dy);
            }
        }
    }
}
