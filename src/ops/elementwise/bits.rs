//! Functions of the bits of a number.

use smallvec::smallvec;

use crate::codegen::{Function, forms};
use crate::dtype::{DType, Kind};
use crate::engine::{Array, Call, Operand, Operation, Output, Work};
use crate::error::{Result, ensure};
use crate::halves;
use crate::layout::{Layout, broadcast_shapes};
use crate::ops::composed::{composed, short};

static TO_BITS: Function = Function {
    name: "bitcast",
    forms: forms![
        F32 | F64("bitcast<{U}>(a)", "as_{UC}(a)", T::to_bits),
        F16("f16_to_bits(a)", "f16_to_bits(a)", |a: T| u32::from(halves::f16_to_bits(a))),
        BF16("bf16_to_bits(a)", "bf16_to_bits(a)", |a: T| u32::from(halves::bf16_to_bits(a))),
    ],
};

static TO_FLOAT: Function = Function {
    name: "bitcast",
    forms: forms![
        U32("bitcast<f32>(a)", "as_float(a)", f32::from_bits),
        U64("bitcast<f64>(a)", "as_double(a)", f64::from_bits)
    ],
};
static TO_F16: Function = Function {
    name: "bitcast",
    forms: forms![U32("f16_from_bits(a)", "f16_from_bits(a)", |a: T| halves::f16_from_bits(a as u16))],
};
static TO_BF16: Function = Function {
    name: "bitcast",
    forms: forms![U32("bf16_from_bits(a)", "bf16_from_bits(a)", |a: T| halves::bf16_from_bits(a as u16))],
};

impl Array {
    /// The same bits as another type of that size: NumPy's `x.view(dtype)`. Derivatives take the result for a constant.
    ///
    /// Kernels hold halves as `f32`, so a NaN of a half may become another NaN.
    #[track_caller]
    pub fn bitcast(&self, dtype: DType) -> Array {
        self.derive("bitcast", || {
            let (own, unsigned) = (self.dtype(), dtype.integer_of_its_size(Kind::Unsigned));
            ensure!(own.size() == dtype.size(), Type, "{own} and {dtype} differ in size");
            ensure!(!own.is_complex() && !dtype.is_complex(), Type, "does not take complex types");
            ensure!(dtype != DType::Bool || own == dtype, Type, "not all bits are a bool; use astype");
            let apply = |function, x: &Array, dtype| {
                let operands = smallvec![x.stop_gradient().into_view()?];
                Array::pending(x.device(), Work::Apply(function), operands, Layout::dense(x.shape())?, dtype)
            };
            let bits = if own.is_float() { apply(&TO_BITS, self, unsigned)? } else { self.cast(unsigned)? };
            match dtype {
                DType::F16 => apply(&TO_F16, &bits, dtype),
                DType::BF16 => apply(&TO_BF16, &bits, dtype),
                _ if dtype.is_float() => apply(&TO_FLOAT, &bits, dtype),
                _ => bits.cast(dtype),
            }
        })
    }

    /// The next float after each element, in the direction of `towards`.
    #[track_caller]
    pub fn nextafter(&self, towards: impl Into<Operand>) -> Array {
        self.device().call("nextafter", [self.into(), towards.into()], None)
    }
}

pub(super) fn operations() -> Vec<Operation> {
    let rule = |call: &Call<'_>| {
        let [x, towards] = call.exactly()?;
        let dtype = DType::common_float([x.dtype(), towards.dtype()].into_iter());
        Ok(Output::new(broadcast_shapes([x.shape(), towards.shape()].into_iter())?, dtype))
    };
    vec![
        (short("bitcast", |a| Ok(a.x()?.bitcast(a.get("dtype")?))).operand("x").required_attribute("dtype"))
            .description("The same bits as another type of that size."),
        (composed("nextafter", rule, nextafter).unnamed_operands(&["x", "towards"]))
            .description("The next float after `x`, in the direction of `towards`.")
            .partial(|call, operand| Ok(call.results()[0].full_like(i32::from(operand == 0)))),
    ]
}

/// All in integers, since a device may take subnormals for zero.
fn nextafter(call: &Call<'_>) -> Result<Array> {
    let dtype = call.output()?.dtype();
    let (signed, operands) =
        (dtype.integer_of_its_size(Kind::Signed), call.exactly::<2>()?.each_ref().map(|x| x.astype(dtype)));
    let highest = signed.integer_range().map_or(0, |(_, high)| high as i64);
    let [own, other] = operands.each_ref().map(|x| x.bitcast(signed));
    let [from, to] = [&own, &other].map(|bits| bits.less(0).select(-(bits & highest), bits));
    // Away from zero, the magnitude grows whatever the sign.
    let step = from.less(&to).equal(from.greater(0)).select(&own + 1, &own - 1);
    let next = from.equal(&to).select(&other, from.equal(0).select((&other & !highest) | 1, step));
    let [own_is_nan, other_is_nan] = operands.each_ref().map(Array::isnan);
    Ok(own_is_nan.select(own, other_is_nan.select(other, next)).bitcast(dtype))
}
