//! Scalar functions, spelled for every backend.

use std::hash::{Hash, Hasher};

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
