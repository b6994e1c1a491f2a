//! Arithmetic on flat parameters. Each result has the same bits on every instruction set.
//!
//! Slices that are used together must be of one length.

use crate::kernels::activation::Activation;
use crate::kernels::images::riffle;
use crate::kernels::{MAX_LANES, vectorised};

/// Independent running sums: enough to hide the latency of an addition in the widest registers.
const SUMS: usize = 32;

/// Accumulated in `f64`, so that finite inputs never overflow.
pub fn dot(a: &[f32], b: &[f32]) -> f64 {
    assert_eq!(a.len(), b.len());
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<SUMS>(), b.as_chunks::<SUMS>());
    let product = |a: f32, b: f32| f64::from(a) * f64::from(b);
    let sums = vectorised!({
        let mut sums = [0.0; SUMS];
        for (a, b) in a.iter().zip(b) {
            for lane in 0..SUMS {
                sums[lane] += product(a[lane], b[lane]);
            }
        }
        sums
    });
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(&a, &b)| product(a, b))).sum()
}

pub fn sum(x: &[f32]) -> f64 {
    const ONES: [f32; 1024] = [1.0; 1024];
    x.chunks(ONES.len()).map(|piece| dot(piece, &ONES[..piece.len()])).sum()
}

pub fn norm(x: &[f32]) -> f64 {
    dot(x, x).sqrt()
}

/// Zero where the angle is undefined.
pub fn cosine(a: &[f32], b: &[f32]) -> f64 {
    Some(dot(a, b) / (norm(a) * norm(b))).filter(|cosine| cosine.is_finite()).unwrap_or(0.0)
}

/// `y += a * x`.
pub fn add_scaled(y: &mut [f32], a: f32, x: &[f32]) {
    combine(y, x, move |y, x| y + a * x);
}

/// `y *= a`.
pub fn scale(y: &mut [f32], a: f32) {
    vectorised!({
        for y in y {
            *y *= a;
        }
    });
}

/// `y -= x`.
pub fn subtract(y: &mut [f32], x: &[f32]) {
    combine(y, x, |y, x| y - x);
}

/// `y += share * (x - y)`: Polyak averaging of a target network `y` towards `x`.
pub fn lerp(y: &mut [f32], share: f32, x: &[f32]) {
    combine(y, x, move |y, x| y + share * (x - y));
}

pub fn tanh(y: &mut [f32]) {
    Activation::Tanh.apply(y);
}

/// Turns `[row, column]` values into `[column, row]`.
pub fn transpose(y: &mut [f32], x: &[f32], columns: usize) {
    assert_eq!(y.len(), x.len());
    let rows = x.len() / columns;
    if rows.min(columns) >= MAX_LANES {
        return transpose_squares(y, x, rows, columns);
    }
    // A band of rows at a time, so that each cache line of `y` is written at once.
    for (band, x) in x.chunks(MAX_LANES * columns).enumerate() {
        for (column, y) in y.chunks_exact_mut(rows).enumerate() {
            for (y, row) in y[band * MAX_LANES..].iter_mut().zip(x.chunks_exact(columns)) {
                *y = row[column];
            }
        }
    }
}

/// In squares of a cache line a side, of which the last in each direction steps back to fit.
fn transpose_squares(y: &mut [f32], x: &[f32], rows: usize, columns: usize) {
    /// Columns that are finished together, so that the pages written to stay few.
    const STRIP: usize = 16 * MAX_LANES;
    vectorised!({
        let (mut square, mut spare) = ([[0.0; MAX_LANES]; MAX_LANES], [0.0; MAX_LANES * MAX_LANES]);
        for strip in (0..columns).step_by(STRIP) {
            for row in (0..rows).step_by(MAX_LANES) {
                let row = row.min(rows - MAX_LANES);
                for column in (strip..columns.min(strip + STRIP)).step_by(MAX_LANES) {
                    let column = column.min(columns - MAX_LANES);
                    for (index, line) in square.iter_mut().enumerate() {
                        line.copy_from_slice(&x[(row + index) * columns + column..][..MAX_LANES]);
                    }
                    for _ in 0..MAX_LANES.ilog2() / 2 {
                        riffle(square.as_flattened(), &mut spare);
                        riffle(&spare, square.as_flattened_mut());
                    }
                    for (index, line) in square.iter().enumerate() {
                        y[(column + index) * rows + row..][..MAX_LANES].copy_from_slice(line);
                    }
                }
            }
        }
    });
}

pub fn all_finite(x: &[f32]) -> bool {
    // Without an early exit the loop vectorises.
    vectorised!({
        let mut greatest = 0;
        for value in x {
            greatest = value.abs().to_bits().max(greatest);
        }
        f32::from_bits(greatest).is_finite()
    })
}

#[inline]
pub(crate) fn combine(y: &mut [f32], x: &[f32], rule: impl Fn(f32, f32) -> f32) {
    assert_eq!(y.len(), x.len());
    vectorised!({
        for (y, &x) in y.iter_mut().zip(x) {
            *y = rule(*y, x);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::on_every_instruction_set;

    #[test]
    fn closed_forms_hold_at_every_length() {
        on_every_instruction_set(|| {
            for n in 0..200 {
                let multiples = |of: f32| (1..=n).map(|i| of * i as f32).collect::<Vec<_>>();
                let (x, mut y) = (multiples(1.0), multiples(2.0));
                let sum_of_squares = f64::from(n * (n + 1) * (2 * n + 1) / 6);
                assert_eq!((dot(&x, &y), norm(&x)), (2.0 * sum_of_squares, sum_of_squares.sqrt()));
                add_scaled(&mut y, 3.0, &x);
                assert_eq!(y, multiples(5.0));
                lerp(&mut y, 0.25, &x);
                assert_eq!(y, multiples(4.0));
                subtract(&mut y, &x);
                scale(&mut y, -2.0);
                assert_eq!(y, multiples(-6.0));
            }
        });
    }

    #[test]
    fn a_dot_product_has_the_same_bits_everywhere_and_does_not_overflow() {
        let x: Vec<f32> = (0..1001).map(|i| (i as f32).sin() * 1e38).collect();
        let expected = dot(&x, &x);
        assert!(expected.is_finite());
        on_every_instruction_set(|| assert_eq!(dot(&x, &x), expected));
    }

    #[test]
    fn transposing_swaps_the_indices_at_every_size() {
        on_every_instruction_set(|| {
            for (rows, columns) in (0..40).flat_map(|rows| (1..40).map(move |c| (rows, c))) {
                let x: Vec<f32> = (0..rows * columns).map(|index| index as f32).collect();
                let mut y = vec![f32::NAN; x.len()];
                transpose(&mut y, &x, columns);
                assert!((0..x.len()).all(|i| y[i % columns * rows + i / columns] == x[i]));
            }
        });
    }

    #[test]
    fn one_bad_value_is_found_anywhere() {
        on_every_instruction_set(|| {
            assert!(all_finite(&[]) && all_finite(&[f32::MIN; 150]));
            for bad in [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
                for place in 0..150 {
                    let mut x = [-1.0; 150];
                    x[place] = bad;
                    assert!(!all_finite(&x));
                }
            }
        });
    }
}
