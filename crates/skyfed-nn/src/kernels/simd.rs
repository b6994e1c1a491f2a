//! Run-time choice of the instruction set, and whole vectors over runs of any length.
//!
//! Masked loads and stores are slow calls in `pulp`. So a run's last vector steps back to overlap
//! the one before, and a run shorter than a vector takes a narrower instruction set.

use pulp::{Arch, Simd, WithSimd};

/// Floats in the widest vector, and in a cache line.
pub(crate) const MAX_LANES: usize = 16;

#[cfg(test)]
thread_local! {
    static FORCED: std::cell::Cell<Option<Arch>> = const { std::cell::Cell::new(None) };
}

#[inline]
fn instruction_set() -> Arch {
    #[cfg(test)]
    if let Some(forced) = FORCED.get() {
        return forced;
    }
    Arch::new()
}

/// Runs a test on each instruction set that this machine has.
#[cfg(test)]
pub(crate) fn on_every_instruction_set(mut test: impl FnMut()) {
    let mut sets = vec![Arch::Scalar];
    #[cfg(target_arch = "x86_64")]
    sets.extend(pulp::x86::V3::try_new().map(Arch::V3));
    sets.push(Arch::new());
    for set in sets {
        println!("on {set:?}");
        FORCED.set(Some(set));
        test();
    }
    FORCED.set(None);
}

/// The widest instruction set whose vectors have at most `len` lanes.
#[inline]
pub(super) fn instruction_set_within(len: usize) -> Arch {
    struct Lanes;
    impl WithSimd for Lanes {
        type Output = usize;

        fn with_simd<S: Simd>(self, _: S) -> usize {
            S::F32_LANES
        }
    }
    match instruction_set() {
        best if len >= MAX_LANES || len >= best.dispatch(Lanes) => best,
        #[cfg(target_arch = "x86_64")]
        Arch::V4(avx512) if len >= pulp::x86::V3::F32_LANES => Arch::V3(*avx512),
        _ => Arch::Scalar,
    }
}

/// The bound makes the closure `FnOnce` only. Any other kind is called through a shim that is not
/// inlined, and so is compiled for the baseline.
#[inline]
pub(crate) fn dispatch<T>(body: impl FnOnce() -> T) -> T {
    instruction_set().dispatch(body)
}

/// Compiles a block of plain loops once for each instruction set, and runs the best.
macro_rules! vectorised {
    ($body:block) => {
        $crate::kernels::dispatch(
            #[inline(always)]
            move || $body,
        )
    };
}
pub(crate) use vectorised;

/// Defines a function whose body sees, as `$simd` of the type `S`, the best instruction set whose
/// vectors fit in `$len`. Whatever the body calls with it must be `#[inline(always)]`.
macro_rules! simd_fn {
    ($(#[$doc:meta])* $vis:vis fn $name:ident<$life:lifetime>(
        $simd:ident within $len:expr, $($argument:ident: $type:ty),* $(,)?
    ) $body:block) => {
        $(#[$doc])*
        $vis fn $name<$life>($($argument: $type),*) {
            struct Call<$life> {
                $($argument: $type),*
            }
            impl pulp::WithSimd for Call<'_> {
                type Output = ();

                #[inline(always)]
                fn with_simd<S: pulp::Simd>(self, $simd: S) {
                    let Self { $($argument),* } = self;
                    $body
                }
            }
            $crate::kernels::simd::instruction_set_within($len).dispatch(Call { $($argument),* })
        }
    };
}
pub(super) use simd_fn;

/// Where the vectors that cover a run of `len` values start.
#[inline(always)]
pub(super) fn vector_starts<S: Simd>(len: usize) -> impl Iterator<Item = usize> {
    (0..len.div_ceil(S::F32_LANES)).map(move |index| (index * S::F32_LANES).min(len - S::F32_LANES))
}

#[inline(always)]
pub(super) fn load<S: Simd>(values: &[f32], start: usize) -> S::f32s {
    S::as_simd_f32s(&values[start..start + S::F32_LANES]).0[0]
}

#[inline(always)]
pub(super) fn store<S: Simd>(values: &mut [f32], start: usize, vector: S::f32s) {
    S::as_mut_simd_f32s(&mut values[start..start + S::F32_LANES]).0[0] = vector;
}

/// Asks for the cache line at `start`, which may lie outside the slice.
#[inline(always)]
#[allow(unsafe_code, reason = "stable Rust has no safe way to prefetch")]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(super) fn prefetch(values: &[f32], start: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch neither reads nor faults at any address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().wrapping_add(start).cast());
    }
}

/// A bit mask that keeps the last `kept` lanes, so that a sum counts no overlap twice.
#[inline(always)]
pub(super) fn last_lanes<S: Simd>(kept: usize) -> S::f32s {
    static MASKS: [[f32; MAX_LANES]; 2] = [[0.0; MAX_LANES], [f32::from_bits(!0); MAX_LANES]];
    load::<S>(MASKS.as_flattened(), MAX_LANES - S::F32_LANES + kept)
}

simd_fn! {
    /// Adds `factor` times the sum of each row to that row's entry in `sums`.
    pub(super) fn add_row_sums<'a>(
        simd within row_len,
        sums: &'a mut [f32],
        factor: f32,
        rows: &'a [f32],
        row_len: usize,
    ) {
        let rest = last_lanes::<S>(row_len % S::F32_LANES);
        for (sum, row) in sums.iter_mut().zip(rows.chunks_exact(row_len)) {
            let mut lanes = simd.and_f32s(rest, load::<S>(row, row_len - S::F32_LANES));
            for &vector in S::as_simd_f32s(row).0 {
                lanes = simd.add_f32s(lanes, vector);
            }
            *sum += factor * simd.reduce_sum_f32s(lanes);
        }
    }
}

simd_fn! {
    /// Fills each row with that row's entry in `values`.
    pub(super) fn fill_rows<'a>(
        simd within row_len,
        rows: &'a mut [f32],
        row_len: usize,
        values: &'a [f32],
    ) {
        if row_len == 1 {
            return rows.copy_from_slice(values);
        }
        for (row, &value) in rows.chunks_exact_mut(row_len).zip(values) {
            for start in vector_starts::<S>(row_len) {
                store::<S>(row, start, simd.splat_f32s(value));
            }
        }
    }
}

simd_fn! {
    /// Adds the dot product of each row with `x` to that row's entry in `sums`.
    pub(super) fn add_row_dots<'a>(
        simd within x.len(),
        sums: &'a mut [f32],
        rows: &'a [f32],
        x: &'a [f32],
    ) {
        // Rows that go together share the loads of `x` and the cost of the loop.
        const BAND: usize = 4;
        let (bands, rest) = sums.as_chunks_mut::<BAND>();
        let (banded, rows) = rows.split_at(bands.len() * BAND * x.len());
        for (sums, rows) in bands.iter_mut().zip(banded.chunks_exact(BAND * x.len())) {
            add_band_dots(simd, sums, rows, x);
        }
        for (sum, row) in rest.iter_mut().zip(rows.chunks_exact(x.len())) {
            add_band_dots(simd, std::array::from_mut(sum), row, x);
        }
    }
}

#[inline(always)]
fn add_band_dots<S: Simd, const ROWS: usize>(
    simd: S,
    sums: &mut [f32; ROWS],
    rows: &[f32],
    x: &[f32],
) {
    let (len, mut lanes) = (x.len(), [simd.splat_f32s(0.0); ROWS]);
    let (whole, rest) = S::as_simd_f32s(x);
    for (index, &x) in whole.iter().enumerate() {
        for (row, lanes) in lanes.iter_mut().enumerate() {
            let weights = load::<S>(rows, row * len + index * S::F32_LANES);
            *lanes = simd.mul_add_e_f32s(weights, x, *lanes);
        }
    }
    if !rest.is_empty() {
        let x = simd.and_f32s(last_lanes::<S>(rest.len()), load::<S>(x, len - S::F32_LANES));
        for (row, lanes) in lanes.iter_mut().enumerate() {
            let weights = load::<S>(rows, (row + 1) * len - S::F32_LANES);
            *lanes = simd.mul_add_e_f32s(weights, x, *lanes);
        }
    }
    for (sum, lanes) in sums.iter_mut().zip(lanes) {
        *sum += simd.reduce_sum_f32s(lanes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn row_dots_are_exact_on_whole_numbers_at_every_size() {
        on_every_instruction_set(|| {
            for (count, len) in (1..10).flat_map(|count| (1..70).map(move |len| (count, len))) {
                let x: Vec<f32> = (0..len).map(|index| (index % 7 + 1) as f32).collect();
                let rows: Vec<f32> = (0..count * len).map(|index| (index % 11) as f32).collect();
                let mut sums = vec![0.5; count];
                add_row_dots(&mut sums, &rows, &x);
                for (sum, row) in sums.into_iter().zip(rows.chunks(len)) {
                    assert_eq!(sum, 0.5 + row.iter().zip(&x).map(|(w, x)| w * x).sum::<f32>());
                }
            }
        });
    }
}
