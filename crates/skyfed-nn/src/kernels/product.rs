//! Matrix products, cut into the pieces that faer is quickest on.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::Write;

/// Columns of a product that go to faer at a time. Left to itself it takes 96, whose operands fall
/// out of the L1 cache, and can end on a sliver too narrow to keep the multipliers busy.
pub const PANEL: usize = 64;

/// The most terms of a long sum that go to faer at a time, so that a panel stays in the L1 cache.
const DEPTH: usize = 128;

pub fn matrix(values: &[f32], rows: usize, columns: usize) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(&values[..rows * columns], rows, columns)
}

/// Writes `left * right` to a row-major target, whose columns are the lanes of faer's vectors.
pub fn product(target: &mut [f32], write: Write, left: MatRef<'_, f32>, right: MatRef<'_, f32>) {
    let (rows, columns) = (left.nrows(), right.ncols());
    let target = MatMut::from_row_major_slice_mut(&mut target[..rows * columns], rows, columns);
    product_into(target, write, left, right);
}

pub fn product_into(
    mut target: MatMut<'_, f32>,
    write: Write,
    left: MatRef<'_, f32>,
    right: MatRef<'_, f32>,
) {
    let (rows, depth, columns) = (left.nrows(), left.ncols(), right.ncols());
    let (accumulate, factor) = match write {
        Write::Replace => (Accum::Replace, 1.0),
        Write::AddScaled(factor) => (Accum::Add, factor),
    };
    if rows.min(depth).min(columns) == 1 {
        return matmul(target, accumulate, left, right, factor, Par::Seq);
    }
    let terms = if depth >= 2 * DEPTH { depth.div_ceil(depth.div_ceil(DEPTH)) } else { depth };
    let mut first = 0;
    while first < columns {
        let panel = if columns - first <= PANEL * 3 / 2 { columns - first } else { PANEL };
        for term in (0..depth).step_by(terms) {
            let terms = terms.min(depth - term);
            matmul(
                target.as_mut().subcols_mut(first, panel),
                if term == 0 { accumulate } else { Accum::Add },
                left.subcols(term, terms),
                right.submatrix(term, first, terms, panel),
                factor,
                Par::Seq,
            );
        }
        first += panel;
    }
}
