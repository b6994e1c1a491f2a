//! Run-time choice of the instruction set, and vectors that may be cut short.

use pulp::{Arch, Simd};

/// Floats in the widest vector, and in a cache line.
pub(crate) const MAX_LANES: usize = 16;

#[cfg(test)]
thread_local! {
    static FORCED: std::cell::Cell<Option<Arch>> = const { std::cell::Cell::new(None) };
}

#[inline]
pub(crate) fn instruction_set() -> Arch {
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

/// Compiles a block of plain loops once for each instruction set, and runs the best.
macro_rules! vectorised {
    ($body:block) => {
        $crate::kernels::instruction_set().dispatch(
            #[inline(always)]
            move || $body,
        )
    };
}
pub(crate) use vectorised;

/// Defines a function whose body sees the best instruction set as `$simd`, of the type `S`.
/// Whatever the body calls with it must be `#[inline(always)]`.
macro_rules! simd_fn {
    ($(#[$doc:meta])* $vis:vis fn $name:ident<$life:lifetime>(
        $simd:ident, $($argument:ident: $type:ty),* $(,)?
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
            $crate::kernels::instruction_set().dispatch(Call { $($argument),* })
        }
    };
}
pub(super) use simd_fn;

/// The `len` values from `start`, at most a vector of them, and zeros after.
#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, values: &[f32], start: usize, len: usize) -> S::f32s {
    if len >= S::F32_LANES {
        S::as_simd_f32s(&values[start..start + S::F32_LANES]).0[0]
    } else {
        simd.partial_load_f32s(&values[start..start + len])
    }
}

/// Stores the first `len` lanes, or all if there are fewer, from `start`.
#[inline(always)]
pub(super) fn store<S: Simd>(
    simd: S,
    values: &mut [f32],
    start: usize,
    len: usize,
    vector: S::f32s,
) {
    if len >= S::F32_LANES {
        S::as_mut_simd_f32s(&mut values[start..start + S::F32_LANES]).0[0] = vector;
    } else {
        simd.partial_store_f32s(&mut values[start..start + len], vector);
    }
}

simd_fn! {
    /// Adds `factor` times the sum of each row to that row's entry in `sums`.
    pub(super) fn add_row_sums<'a>(simd, sums: &'a mut [f32], factor: f32, rows: &'a [f32], row_len: usize) {
        for (sum, row) in sums.iter_mut().zip(rows.chunks_exact(row_len)) {
            let (vectors, rest) = S::as_simd_f32s(row);
            let mut lanes = simd.partial_load_f32s(rest);
            for &vector in vectors {
                lanes = simd.add_f32s(lanes, vector);
            }
            *sum += factor * simd.reduce_sum_f32s(lanes);
        }
    }
}
