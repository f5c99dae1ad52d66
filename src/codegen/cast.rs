//! Conversions between element types: floats round to even or saturate, with NaN as 0, and integers wrap.

use num_complex::{Complex, Complex32, Complex64};

use super::{Function, forms};
use crate::dtype::DType;
use crate::halves::{odd_f32, odd_f32_of_integer, round_bf16, round_f16};

/// Between real and complex types, the way leads through the type of the parts.
pub(crate) fn cast_to(dtype: DType) -> &'static Function {
    match dtype {
        DType::Bool => &TO_BOOL,
        DType::U8 => &TO_U8,
        DType::I8 => &TO_I8,
        DType::I16 => &TO_I16,
        DType::U16 => &TO_U16,
        DType::I32 => &TO_I32,
        DType::U32 => &TO_U32,
        DType::I64 => &TO_I64,
        DType::U64 => &TO_U64,
        DType::F16 => &TO_F16,
        DType::BF16 => &TO_BF16,
        DType::F32 => &TO_F32,
        DType::F64 => &TO_F64,
        DType::C64 | DType::C128 => &TO_OTHER_COMPLEX,
    }
}

pub(crate) static COPY: Function =
    Function { name: "copy", forms: forms![F32 | F64 | I32 | U32 | I64 | U64 | C64 | C128("a", "a", |a: T| a)] };

pub(crate) static FROM_PARTS: Function =
    Function { name: "from_parts", forms: forms![F32 | F64("vec2(a, b)", "({C}2)(a, b)", Complex::<T>::new)] };

pub(crate) static FROM_REAL: Function = Function {
    name: "from_parts",
    forms: forms![F32 | F64("vec2(a, 0.0)", "({C}2)(a, ({C})0)", |a: T| Complex::new(a, 0.0))],
};

pub(crate) static REAL_PART: Function =
    Function { name: "real_part", forms: forms![C64 | C128("a.x", "a.x", |a: T| a.re)] };

macro_rules! casts {
    ($($name:ident = [$($forms:tt)*];)*) => {
        $(static $name: Function = Function { name: "astype", forms: forms![$($forms)*] };)*
    };
}

casts! {
    TO_BOOL = [
        F32 | F64 ("u32((bitcast<{U}>(a) << 1u) != 0)", "(as_{UC}(a) << 1) != 0", |a: T| u32::from(a != 0.0)),
        I32 | U32 | I64 | U64 ("u32(a != 0)", "a != 0", |a: T| u32::from(a != 0)),
        C64 | C128 (
            "u32(((bitcast<{U}>(a.x) | bitcast<{U}>(a.y)) << 1u) != 0)",
            "((as_{UC}(a.x) | as_{UC}(a.y)) << 1) != 0",
            |a: T| u32::from(a != T::ZERO)
        ),
    ];
    TO_U8 = [
        F32 | F64 ("u32(saturate_{T}(a, 0, 255))", "isnan(a) ? 0 : convert_uchar_sat(a)", |a: T| u32::from(a as u8)),
        I32 | U32 | I64 | U64 ("u32(a & 255)", "a & 255", |a: T| u32::from(a as u8)),
    ];
    TO_I8 = [
        F32 | F64 ("saturate_{T}(a, -128, 127)", "isnan(a) ? 0 : convert_char_sat(a)", |a: T| i32::from(a as i8)),
        I32 | U32 | I64 | U64 ("i8_from_bits(u32(a))", "as_char((uchar)a)", |a: T| i32::from(a as i8)),
    ];
    TO_I16 = [
        F32 | F64 ("saturate_{T}(a, -32768, 32767)", "isnan(a) ? 0 : convert_short_sat(a)", |a: T| i32::from(a as i16)),
        I32 | U32 | I64 | U64 ("i16_from_bits(u32(a))", "as_short((ushort)a)", |a: T| i32::from(a as i16)),
    ];
    TO_U16 = [
        F32 | F64 ("u32(saturate_{T}(a, 0, 65535))", "isnan(a) ? 0 : convert_ushort_sat(a)", |a: T| u32::from(a as u16)),
        I32 | U32 | I64 | U64 ("u32(a & 65535)", "a & 65535", |a: T| u32::from(a as u16)),
    ];
    TO_I32 = [
        I32 ("a", "a", |a: T| a),
        F32 | F64 ("saturate_i32_{T}(a)", "isnan(a) ? 0 : convert_int_sat(a)", |a: T| a as i32),
        U32 | I64 | U64 ("bitcast<i32>(u32(a))", "as_int((uint)a)", |a: T| a as i32),
    ];
    TO_U32 = [
        F32 | F64 ("saturate_u32_{T}(a)", "isnan(a) ? 0 : convert_uint_sat(a)", |a: T| a as u32),
        I32 | U32 | I64 | U64 ("u32(a)", "(uint)a", |a: T| a as u32),
    ];
    TO_I64 = [
        F32 | F64 ("saturate_i64_{T}(a)", "isnan(a) ? 0 : a >= 0x1p63f ? LONG_MAX : convert_long_sat(a)", |a: T| a as i64),
        I32 ("i64(a)", "(long)a", |a: T| i64::from(a)),
        // Straight to `i64`, naga would extend the sign.
        U32 ("i64(u64(a))", "(long)a", |a: T| i64::from(a)),
        U64 ("bitcast<i64>(a)", "as_long(a)", |a: T| a as i64),
    ];
    TO_U64 = [
        F32 | F64 ("saturate_u64_{T}(a)", "!(a > 0) ? 0 : a >= 0x1p64f ? ULONG_MAX : (ulong)a", |a: T| a as u64),
        I32 | I64 ("bitcast<u64>(i64(a))", "(ulong)a", |a: T| a as u64),
        U32 ("u64(a)", "(ulong)a", |a: T| u64::from(a)),
    ];
    TO_F16 = [
        // An integer that `f32` has to round is far past the largest `f16`.
        F32 | I32 | U32 | I64 | U64 ("round_f16(f32(a))", "round_f16((float)a)", |a: T| round_f16(a as f32)),
        F64 ("round_f16(odd_f32_f64(a))", "round_f16(odd_f32_f64(a))", |a: T| round_f16(odd_f32(a))),
    ];
    TO_BF16 = [
        F32 ("round_bf16(a)", "round_bf16(a)", round_bf16),
        F64 ("round_bf16(odd_f32_f64(a))", "round_bf16(odd_f32_f64(a))", |a: T| round_bf16(odd_f32(a))),
        I32 | U32 | I64 | U64 ("round_bf16(odd_f32_{T}(a))", "round_bf16(odd_f32_{T}(a))", |a: T| {
            round_bf16(odd_f32_of_integer(a.into()))
        }),
    ];
    TO_F32 = [F32 | F64 | I32 | U32 | I64 | U64 ("f32(a)", "(float)a", |a: T| a as f32)];
    TO_F64 = [F32 | I32 | U32 | I64 | U64 ("f64(a)", "(double)a", |a: T| a as f64)];
    TO_OTHER_COMPLEX = [
        C64 ("complex128(a)", "convert_double2(a)", |a: T| Complex64::new(a.re.into(), a.im.into())),
        C128 ("complex64(a)", "convert_float2(a)", |a: T| Complex32::new(a.re as f32, a.im as f32)),
    ];
}
