//! Loops over the lanes of a block on the CPU, in forms that the compiler turns into vector instructions.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Lanewise;

/// Runs a loop with the widest vectors that most processors have, which a build does not assume by default.
#[inline(always)]
pub(crate) fn vectorised(run: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn wide(run: impl FnOnce()) {
            run();
        }
        // SAFETY: the processor has the feature.
        return unsafe { wide(run) };
    }
    run();
}

/// The lanes between one request for memory and the next, and how far beyond them it lies.
const STRIDE: usize = 32;
const AHEAD_BYTES: usize = 1024;

/// Hints that these bytes will soon be used.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables, reason = "Rust has no such hint there"))]
pub(crate) fn prefetch(start: *const u8, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..bytes).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has the instruction, which is a hint and takes any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(offset).cast()) }
    }
}

/// Asks for memory before a step comes to it. A processor's own guesses lapse while the other steps run, and many
/// requests at once would stall it.
#[inline(always)]
fn fetch_ahead<T>(lanes: &[T; STRIDE]) {
    prefetch(lanes.as_ptr().cast::<u8>().wrapping_add(AHEAD_BYTES), size_of_val(lanes));
}

/// Adds a term of `a` and `b` to each of the sums.
#[inline(always)]
pub(crate) fn accumulate<const LANES: usize>(
    sums: &mut [f32; LANES],
    a: &[f32; LANES],
    b: &[f32; LANES],
    term: impl Fn(f32, f32) -> f32,
) {
    (0..LANES).for_each(|lane| sums[lane] += term(a[lane], b[lane]));
}

macro_rules! lanewise {
    ($($argument:ident: $ty:ident),*) => {
        impl<$($ty: Pod,)* R: Pod, F: Fn($($ty),*) -> R> Lanewise<($($ty,)*)> for F {
            fn apply(self, out: &mut [u8], [$($argument,)* ..]: [&[u8]; 3]) {
                let out: &mut [R] = cast_slice_mut(out);
                $(let $argument: &[$ty] = cast_slice($argument);)*
                vectorised(
                    #[inline(always)]
                    || {
                        let strides = if cfg!(target_arch = "x86_64") { out.len() / STRIDE } else { 0 };
                        for (k, out) in out.as_chunks_mut::<STRIDE>().0[..strides].iter_mut().enumerate() {
                            fetch_ahead(out);
                            $(let $argument = &$argument.as_chunks::<STRIDE>().0[k];
                            fetch_ahead($argument);
                            // A copy cannot overlap the results, which the compiler would otherwise have to check.
                            let $argument = *$argument;)*
                            for (lane, out) in out.iter_mut().enumerate() {
                                *out = self($($argument[lane]),*);
                            }
                        }
                        let rest = &mut out[strides * STRIDE..];
                        $(let $argument = &$argument[strides * STRIDE..][..rest.len()];)*
                        for (lane, out) in rest.iter_mut().enumerate() {
                            *out = self($($argument[lane]),*);
                        }
                    },
                );
            }
        }
    };
}

lanewise!(a: A);
lanewise!(a: A, b: B);
lanewise!(a: A, b: B, c: C);
