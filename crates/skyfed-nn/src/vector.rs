//! Arithmetic on flat parameters. Each result has the same bits on every instruction set.
//!
//! Slices that are used together must be of one length.

use crate::kernels::vectorised;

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

pub fn norm(x: &[f32]) -> f64 {
    dot(x, x).sqrt()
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
