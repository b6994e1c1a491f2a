//! The transforms of Winograd's F(4x4, 3x3): `y = Aᵀ [(G g Gᵀ) ⊙ (Bᵀ d B)] A` (Lavin and Gray 2016,
//! §4). They interpolate at 0, ±0.625, ±1.5 and infinity, which rounds less than ±1 and ±2.
#![allow(clippy::needless_range_loop, reason = "a tile's indices are its registers")]

use std::marker::PhantomData;
use std::ops::{Add, Mul, Range, Sub};

use pulp::{Simd, WithSimd};

use crate::kernels::MAX_LANES;
use crate::kernels::simd::{instruction_set_within, last_lanes, load, prefetch, store};

const NEAR: f32 = 0.625;
const FAR: f32 = 1.5;
const NEAR_2: f32 = NEAR * NEAR;
const FAR_2: f32 = FAR * FAR;
// For each point, one over the product of its distances to the others.
const ZERO_SCALE: f32 = 1.0 / (NEAR_2 * FAR_2);
const NEAR_SCALE: f32 = 0.5 / (NEAR_2 * (NEAR_2 - FAR_2));
const FAR_SCALE: f32 = 0.5 / (FAR_2 * (FAR_2 - NEAR_2));

/// The side of a tile of outputs.
pub const TILE: usize = 4;

/// An offset beyond any slice. What lies there reads as zero and is not written.
const OUTSIDE: usize = usize::MAX / 4;

/// Along a longer run, the next tile is too far off to prefetch.
const LONG_RUN: usize = 256;

/// A vector with operators.
#[derive(Clone, Copy)]
pub struct Lanes<S: Simd>(S, S::f32s);

impl<S: Simd> Lanes<S> {
    /// `self + factor * other`, fused.
    #[inline(always)]
    fn plus(self, factor: f32, other: Self) -> Self {
        Self(self.0, self.0.mul_add_e_f32s(self.0.splat_f32s(factor), other.1, self.1))
    }
}

impl<S: Simd> Add for Lanes<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0, self.0.add_f32s(self.1, other.1))
    }
}

impl<S: Simd> Sub for Lanes<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0, self.0.sub_f32s(self.1, other.1))
    }
}

impl<S: Simd> Mul<f32> for Lanes<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f32) -> Self {
        Self(self.0, self.0.mul_f32s(self.1, self.0.splat_f32s(factor)))
    }
}

/// A matrix that is applied down a tile and then across it.
pub trait Transform<const FROM: usize, const TO: usize> {
    /// Whether the result is added to the target.
    const ADDS: bool = false;

    fn apply<S: Simd>(values: [Lanes<S>; FROM]) -> [Lanes<S>; TO];
}

/// `Bᵀ`.
pub struct Input;

impl Transform<6, 6> for Input {
    #[inline(always)]
    fn apply<S: Simd>(d: [Lanes<S>; 6]) -> [Lanes<S>; 6] {
        let (near_even, near_odd) = (d[4].plus(-FAR_2, d[2]), d[3].plus(-FAR_2, d[1]));
        let (far_even, far_odd) = (d[4].plus(-NEAR_2, d[2]), d[3].plus(-NEAR_2, d[1]));
        [
            d[4].plus(-(NEAR_2 + FAR_2), d[2]).plus(NEAR_2 * FAR_2, d[0]),
            near_even.plus(NEAR, near_odd),
            near_even.plus(-NEAR, near_odd),
            far_even.plus(FAR, far_odd),
            far_even.plus(-FAR, far_odd),
            d[5].plus(-(NEAR_2 + FAR_2), d[3]).plus(NEAR_2 * FAR_2, d[1]),
        ]
    }
}

/// `G`.
pub struct Filter;

impl Transform<3, 6> for Filter {
    #[inline(always)]
    fn apply<S: Simd>(g: [Lanes<S>; 3]) -> [Lanes<S>; 6] {
        let (near, far) =
            (g[0].plus(NEAR_2, g[2]) * NEAR_SCALE, g[0].plus(FAR_2, g[2]) * FAR_SCALE);
        [
            g[0] * ZERO_SCALE,
            near.plus(NEAR * NEAR_SCALE, g[1]),
            near.plus(-NEAR * NEAR_SCALE, g[1]),
            far.plus(FAR * FAR_SCALE, g[1]),
            far.plus(-FAR * FAR_SCALE, g[1]),
            g[2],
        ]
    }
}

/// `Gᵀ`.
pub struct FilterGradient;

impl Transform<6, 3> for FilterGradient {
    const ADDS: bool = true;

    #[inline(always)]
    fn apply<S: Simd>(u: [Lanes<S>; 6]) -> [Lanes<S>; 3] {
        let (near, far) = (u[1] + u[2], u[3] + u[4]);
        [
            (u[0] * ZERO_SCALE).plus(NEAR_SCALE, near).plus(FAR_SCALE, far),
            ((u[1] - u[2]) * (NEAR * NEAR_SCALE)).plus(FAR * FAR_SCALE, u[3] - u[4]),
            u[5].plus(NEAR_2 * NEAR_SCALE, near).plus(FAR_2 * FAR_SCALE, far),
        ]
    }
}

/// `Aᵀ`.
pub struct Output;

impl Transform<6, 4> for Output {
    #[inline(always)]
    fn apply<S: Simd>(m: [Lanes<S>; 6]) -> [Lanes<S>; 4] {
        let (near_even, near_odd) = (m[1] + m[2], m[1] - m[2]);
        let (far_even, far_odd) = (m[3] + m[4], m[3] - m[4]);
        [
            m[0] + near_even + far_even,
            (near_odd * NEAR).plus(FAR, far_odd),
            (near_even * NEAR_2).plus(FAR_2, far_even),
            m[5].plus(NEAR * NEAR_2, near_odd).plus(FAR * FAR_2, far_odd),
        ]
    }
}

/// `A`.
pub struct OutputGradient;

impl Transform<4, 6> for OutputGradient {
    #[inline(always)]
    fn apply<S: Simd>(y: [Lanes<S>; 4]) -> [Lanes<S>; 6] {
        let (near_even, near_odd) = (y[0].plus(NEAR_2, y[2]), y[1].plus(NEAR_2, y[3]));
        let (far_even, far_odd) = (y[0].plus(FAR_2, y[2]), y[1].plus(FAR_2, y[3]));
        [
            y[0],
            near_even.plus(NEAR, near_odd),
            near_even.plus(-NEAR, near_odd),
            far_even.plus(FAR, far_odd),
            far_even.plus(-FAR, far_odd),
            y[3],
        ]
    }
}

/// Where the squares of a transform lie. Each point of a square is a run of values.
#[derive(Clone, Copy, Debug)]
pub enum Layout {
    /// `[line, row, column, run]`, in tiles that overlap by what they exceed [`TILE`].
    Image { height: usize, width: usize },
    /// `[line, row, column]` points, `step` apart. `flipped` turns a square by half a turn.
    Filters { step: usize, flipped: bool },
    /// `[row, column]` planes of `[line, tile, run]`, `plane` apart.
    Points { plane: usize },
}

/// The squares that one call transforms.
#[derive(Clone)]
pub struct Extent {
    pub lines: usize,
    pub tiles: Range<usize>,
    pub run: usize,
}

impl Layout {
    /// How far ahead of each point to prefetch, since the CPU cannot follow 36 streams by itself.
    fn lead(self, run: usize) -> usize {
        match self {
            Self::Image { .. } if run <= LONG_RUN => TILE * run,
            _ => 2 * MAX_LANES,
        }
    }

    /// The offsets of a square's rows and of its columns.
    #[inline(always)]
    fn square<const N: usize>(self, extent: &Extent, line: usize, tile: usize) -> [[usize; N]; 2] {
        let (mut rows, mut columns) = ([0; N], [0; N]);
        for i in 0..N {
            (rows[i], columns[i]) = match self {
                Self::Image { height, width } => {
                    let (across, border) = (width.div_ceil(TILE), N.saturating_sub(TILE) / 2);
                    let row = (tile / across * TILE + i).wrapping_sub(border);
                    let column = (tile % across * TILE + i).wrapping_sub(border);
                    (
                        if row < height {
                            (line * height + row) * width * extent.run
                        } else {
                            OUTSIDE
                        },
                        if column < width { column * extent.run } else { OUTSIDE },
                    )
                }
                Self::Filters { step, flipped } => {
                    let i = if flipped { N - 1 - i } else { i };
                    ((line * N + i) * N * step, i * step)
                }
                Self::Points { plane } => {
                    let place = line * extent.tiles.len() + tile - extent.tiles.start;
                    (i * N * plane + place * extent.run, i * plane)
                }
            };
        }
        [rows, columns]
    }
}

/// Transforms squares of `source` into `target`. One that adds multiplies by `factor` first.
pub fn transform<T: Transform<FROM, TO>, const FROM: usize, const TO: usize>(
    _: T,
    extent: Extent,
    source: (&[f32], Layout),
    target: (&mut [f32], Layout),
    factor: f32,
) {
    instruction_set_within(extent.run).dispatch(Call::<T, FROM, TO> {
        extent,
        source,
        target,
        factor,
        transform: PhantomData,
    });
}

struct Call<'a, T, const FROM: usize, const TO: usize> {
    extent: Extent,
    source: (&'a [f32], Layout),
    target: (&'a mut [f32], Layout),
    factor: f32,
    transform: PhantomData<T>,
}

impl<T: Transform<FROM, TO>, const FROM: usize, const TO: usize> WithSimd
    for Call<'_, T, FROM, TO>
{
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { extent, source: (source, from), target: (target, to), factor, .. } = self;
        let zero = Lanes(simd, simd.splat_f32s(0.0));
        let (last_read, last_write) = (source.len() - S::F32_LANES, target.len() - S::F32_LANES);
        let (read_lead, write_lead) = (from.lead(extent.run), to.lead(extent.run));
        let mut halfway = [[zero; FROM]; TO];
        for line in 0..extent.lines {
            for tile in extent.tiles.clone() {
                let [from_rows, from_columns] = from.square::<FROM>(&extent, line, tile);
                let [to_rows, to_columns] = to.square::<TO>(&extent, line, tile);
                let mut along = 0;
                while along < extent.run {
                    let start = along.min(extent.run - S::F32_LANES);
                    for column in 0..FROM {
                        let mut values = [zero; FROM];
                        for row in 0..FROM {
                            let at = from_rows[row] + from_columns[column] + start;
                            if at <= last_read {
                                prefetch(source, at + read_lead);
                                values[row].1 = load::<S>(source, at);
                            }
                        }
                        let values = T::apply(values);
                        for row in 0..TO {
                            halfway[row][column] = values[row];
                        }
                    }
                    let new = last_lanes::<S>(S::F32_LANES - (along - start));
                    for row in 0..TO {
                        let values = T::apply(halfway[row]);
                        for column in 0..TO {
                            let at = to_rows[row] + to_columns[column] + start;
                            if at <= last_write {
                                prefetch(target, at + write_lead);
                                let mut value = values[column];
                                if T::ADDS {
                                    let term = Lanes(simd, simd.and_f32s(new, value.1));
                                    value = Lanes(simd, load::<S>(target, at)).plus(factor, term);
                                }
                                store::<S>(target, at, value.1);
                            }
                        }
                    }
                    along += S::F32_LANES;
                }
            }
        }
    }
}
