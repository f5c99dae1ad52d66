//! Conversions between element types: floats saturate, with NaN as 0, and integers wrap.

use super::{Function, form};
use crate::dtype::DType;

pub(crate) fn cast_to(dtype: DType) -> &'static Function {
    match dtype {
        DType::Bool => &TO_BOOL,
        DType::U8 => &TO_U8,
        DType::I32 => &TO_I32,
        DType::U32 => &TO_U32,
        DType::F32 => &TO_F32,
    }
}

pub(crate) static COPY: Function = Function {
    name: "copy",
    forms: &[form!(F32, "a", "a", |a: f32| a), form!(I32, "a", "a", |a: i32| a), form!(U32, "a", "a", |a: u32| a)],
};

static TO_BOOL: Function = Function {
    name: "astype",
    forms: &[
        form!(F32, "u32((bitcast<u32>(a) << 1u) != 0u)", "(as_uint(a) << 1) != 0", |a: f32| u32::from(a != 0.0)),
        form!(I32, "u32(a != 0)", "a != 0", |a: i32| u32::from(a != 0)),
        form!(U32, "u32(a != 0u)", "a != 0", |a: u32| u32::from(a != 0)),
    ],
};

static TO_U8: Function = Function {
    name: "astype",
    forms: &[
        form!(F32, "saturate_u8(a)", "isnan(a) ? 0 : convert_uchar_sat(a)", |a: f32| u32::from(a as u8)),
        form!(I32, "u32(a & 255)", "a & 255", |a: i32| u32::from(a as u8)),
        form!(U32, "a & 255u", "a & 255", |a: u32| u32::from(a as u8)),
    ],
};

static TO_I32: Function = Function {
    name: "astype",
    forms: &[
        form!(F32, "saturate_i32(a)", "isnan(a) ? 0 : convert_int_sat(a)", |a: f32| a as i32),
        form!(U32, "bitcast<i32>(a)", "as_int(a)", |a: u32| a as i32),
    ],
};

static TO_U32: Function = Function {
    name: "astype",
    forms: &[
        form!(F32, "saturate_u32(a)", "isnan(a) ? 0 : convert_uint_sat(a)", |a: f32| a as u32),
        form!(I32, "bitcast<u32>(a)", "as_uint(a)", |a: i32| a as u32),
        form!(U32, "a", "a", |a: u32| a),
    ],
};

static TO_F32: Function = Function {
    name: "astype",
    forms: &[form!(I32, "f32(a)", "(float)a", |a: i32| a as f32), form!(U32, "f32(a)", "(float)a", |a: u32| a as f32)],
};
