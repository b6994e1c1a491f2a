//! 2x2 max pooling. The forward pass notes which corner won; a tie goes to the first, as in PyTorch.

use skyfed_core::Shape;

use super::simd::{load, simd_fn, store};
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

    #[inline(always)]
    fn corners(self) -> [usize; 4] {
        [0, self.batch, self.width * self.batch, (self.width + 1) * self.batch]
    }

    /// Where a square starts, before and after pooling.
    #[inline(always)]
    fn square(self, row: usize, column: usize) -> (usize, usize) {
        (
            2 * (row * self.width + column) * self.batch,
            (row * (self.width / 2) + column) * self.batch,
        )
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

    fn backward(&self, pass: Pass<'_>, _: &[f32], dy: &[f32], dx: &mut [f32]) {
        let plane = self.plane(pass.batch);
        for (channel, dx) in dx.chunks_mut(plane.len()).enumerate() {
            let from = channel * plane.pooled_len();
            unpool(plane, &dy[from..], &pass.memo[from..], dx);
        }
    }
}

simd_fn! {
    pub fn pool<'a>(simd, plane: Plane, input: &'a [f32], output: &'a mut [f32], winners: &'a mut [f32]) {
        let corners = plane.corners();
        for row in 0..plane.rows / 2 {
            for column in 0..plane.width / 2 {
                let (from, to) = plane.square(row, column);
                for sample in (0..plane.batch).step_by(S::F32_LANES) {
                    let len = plane.batch - sample;
                    let mut best = load(simd, input, from + sample, len);
                    let mut winner = simd.splat_f32s(0.0);
                    for corner in 1..4 {
                        let rival = load(simd, input, from + sample + corners[corner], len);
                        let wins = simd.greater_than_f32s(rival, best);
                        best = simd.select_f32s(wins, rival, best);
                        winner = simd.select_f32s(wins, simd.splat_f32s(corner as f32), winner);
                    }
                    store(simd, output, to + sample, len, best);
                    store(simd, winners, to + sample, len, winner);
                }
            }
        }
    }
}

simd_fn! {
    /// Gives each gradient to the corner that won, and zero to every other value of the plane.
    pub fn unpool<'a>(simd, plane: Plane, dy: &'a [f32], winners: &'a [f32], dx: &'a mut [f32]) {
        if plane.rows % 2 == 1 || plane.width % 2 == 1 {
            dx[..plane.len()].fill(0.0);
        }
        let corners = plane.corners();
        for row in 0..plane.rows / 2 {
            for column in 0..plane.width / 2 {
                let (to, from) = plane.square(row, column);
                for sample in (0..plane.batch).step_by(S::F32_LANES) {
                    let len = plane.batch - sample;
                    let gradient = load(simd, dy, from + sample, len);
                    let winner = load(simd, winners, from + sample, len);
                    for (corner, offset) in corners.into_iter().enumerate() {
                        let won = simd.equal_f32s(winner, simd.splat_f32s(corner as f32));
                        let share = simd.select_f32s(won, gradient, simd.splat_f32s(0.0));
                        store(simd, dx, to + sample + offset, len, share);
                    }
                }
            }
        }
    }
}
