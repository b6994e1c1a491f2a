//! 2x2 max pooling. The winning corner is noted; a tie goes to the first, as in PyTorch.

use skyfed_core::Shape;

use super::simd::{load, simd_fn, store, vector_starts};
use super::{Kernel, Pass};

#[derive(Clone, Debug)]
pub struct Pool {
    pub input: Shape,
}

/// Some rows of one channel, before pooling.
#[derive(Clone, Copy)]
pub struct Plane {
    pub rows: usize,
    pub width: usize,
    pub batch: usize,
}

impl Plane {
    pub fn len(self) -> usize {
        self.rows * self.width * self.batch
    }

    pub fn pooled_len(self) -> usize {
        (self.rows / 2) * (self.width / 2) * self.batch
    }
}

impl Pool {
    fn plane(&self, batch: usize) -> Plane {
        Plane { rows: self.input.height, width: self.input.width, batch }
    }
}

impl Kernel for Pool {
    fn memo_size(&self) -> usize {
        self.input.channels * self.plane(1).pooled_len()
    }

    fn forward(&self, pass: Pass<'_>, _: &[f32], input: &[f32], output: &mut [f32]) {
        let plane = self.plane(pass.batch);
        for channel in 0..self.input.channels {
            let (from, to) = (channel * plane.len(), channel * plane.pooled_len());
            pool(plane, &input[from..], &mut output[to..], &mut pass.memo[to..]);
        }
    }

    fn backward(&self, pass: Pass<'_>, _: &[f32], _: &[f32], dy: &[f32], dx: &mut [f32]) {
        let plane = self.plane(pass.batch);
        for (channel, dx) in dx.chunks_mut(plane.len()).enumerate() {
            let from = channel * plane.pooled_len();
            unpool(plane, &dy[from..], &pass.memo[from..], dx);
        }
    }
}

simd_fn! {
    pub fn pool<'a>(
        simd within plane.batch,
        plane: Plane,
        input: &'a [f32],
        output: &'a mut [f32],
        winners: &'a mut [f32],
    ) {
        let Plane { rows, width, batch } = plane;
        let mut pooled = output.chunks_exact_mut(batch).zip(winners.chunks_exact_mut(batch));
        for pair in input.chunks_exact(2 * width * batch).take(rows / 2) {
            let (top, bottom) = pair.split_at(width * batch);
            let squares = top.chunks_exact(2 * batch).zip(bottom.chunks_exact(2 * batch));
            for ((top, bottom), (output, winners)) in squares.zip(&mut pooled) {
                let rivals =
                    [(1.0, &top[batch..]), (2.0, &bottom[..batch]), (3.0, &bottom[batch..])];
                for sample in vector_starts::<S>(batch) {
                    let (mut best, mut winner) = (load::<S>(top, sample), simd.splat_f32s(0.0));
                    for (corner, values) in rivals {
                        let rival = load::<S>(values, sample);
                        let wins = simd.greater_than_f32s(rival, best);
                        best = simd.select_f32s(wins, rival, best);
                        winner = simd.select_f32s(wins, simd.splat_f32s(corner), winner);
                    }
                    store::<S>(output, sample, best);
                    store::<S>(winners, sample, winner);
                }
            }
        }
    }
}

simd_fn! {
    /// Gives each gradient to the corner that won, and zero to every other value of the plane.
    pub fn unpool<'a>(
        simd within plane.batch,
        plane: Plane,
        dy: &'a [f32],
        winners: &'a [f32],
        dx: &'a mut [f32],
    ) {
        let (Plane { rows, width, batch }, dx) = (plane, &mut dx[..plane.len()]);
        if rows % 2 == 1 || width % 2 == 1 {
            dx.fill(0.0);
        }
        let mut pooled = dy.chunks_exact(batch).zip(winners.chunks_exact(batch));
        for pair in dx.chunks_exact_mut(2 * width * batch) {
            let (top, bottom) = pair.split_at_mut(width * batch);
            let squares = top.chunks_exact_mut(2 * batch).zip(bottom.chunks_exact_mut(2 * batch));
            for ((top, bottom), (dy, winners)) in squares.zip(&mut pooled) {
                for sample in vector_starts::<S>(batch) {
                    let (gradient, winner) = (load::<S>(dy, sample), load::<S>(winners, sample));
                    for corner in 0..4 {
                        let won = simd.equal_f32s(winner, simd.splat_f32s(corner as f32));
                        let share = simd.select_f32s(won, gradient, simd.splat_f32s(0.0));
                        let row = if corner < 2 { &mut *top } else { &mut *bottom };
                        store::<S>(row, corner % 2 * batch + sample, share);
                    }
                }
            }
        }
    }
}
