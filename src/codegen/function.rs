//! Scalar functions, spelled for every backend.

use std::hash::{Hash, Hasher};

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use crate::dtype::DType;

/// A function of up to three values, with a form for each type that it takes.
pub(crate) struct Function {
    pub name: &'static str,
    pub forms: &'static [Form],
}

impl Function {
    /// The form for this type, or else that for the register which holds it.
    pub fn form(&self, dtype: DType) -> Option<&'static Form> {
        let find = |dtype| self.forms.iter().find(|form| form.dtype == dtype);
        find(dtype).or_else(|| find(dtype.register()))
    }
}

/// One function on one type. The texts are expressions in `a`, `b` and `c`, and may use the `math` libraries.
/// They can name the type by the placeholders of [`specialise`](super::text::specialise).
pub(crate) struct Form {
    /// The type of the last argument.
    pub dtype: DType,
    pub wgsl: &'static str,
    pub opencl: &'static str,
    /// Fills a block of results from blocks of arguments.
    pub rust: fn(&mut [u8], [&[u8]; 3]),
    pub user: Option<&'static super::UserCode>,
}

// Forms are statics, so the address identifies one.
impl PartialEq for Form {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Hash for Form {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

/// A [`Form`] from its type, its WGSL, its OpenCL C and a closure over register values, whose type is `T` there.
macro_rules! form {
    (@register F32) => { f32 };
    (@register F64) => { f64 };
    (@register I32) => { i32 };
    (@register I64) => { i64 };
    (@register U32) => { u32 };
    (@register U64) => { u64 };
    (@register I8) => { i32 };
    (@register I16) => { i32 };
    (@register F16) => { f32 };
    (@register BF16) => { f32 };
    (@register C64) => { num_complex::Complex32 };
    (@register C128) => { num_complex::Complex64 };
    (@register Bool) => { u32 };
    ($dtype:ident ($($parts:tt)*)) => { $crate::codegen::form!($dtype, $($parts)*) };
    ($dtype:ident, $wgsl:expr, $opencl:expr, $closure:expr $(,)?) => {
        $crate::codegen::Form {
            dtype: $crate::dtype::DType::$dtype,
            wgsl: $wgsl,
            user: None,
            opencl: if cfg!(target_arch = "wasm32") { "" } else { $opencl },
            #[allow(dead_code, clippy::unnecessary_cast, clippy::useless_conversion, reason = "one text serves several types")]
            rust: |out, arguments| {
                type T = $crate::codegen::form!(@register $dtype);
                // A build without the CPU backend, as for a browser, leaves the loops out.
                if cfg!(feature = "cpu") {
                    $crate::codegen::Lanewise::apply($closure, out, arguments);
                }
            },
        }
    };
}

/// A list of forms, each written once for all the types before it: `F32 | F64 (wgsl, opencl, closure), ...`.
macro_rules! forms {
    ($($($dtype:ident)|+ ($($parts:tt)*)),* $(,)?) => { $crate::codegen::forms!(@each $([$($dtype)+] ($($parts)*))*) };
    (@each $([$($dtype:ident)+] $parts:tt)*) => { &[$($($crate::codegen::form!($dtype $parts)),+),*] };
}

pub(crate) use {form, forms};

/// A closure applied to whole blocks, in a loop that the compiler can vectorise.
pub(crate) trait Lanewise<Arguments> {
    fn apply(self, out: &mut [u8], arguments: [&[u8]; 3]);
}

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
