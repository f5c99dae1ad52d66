//! Comparison within a tolerance.

use super::by_name::on_operands;
use super::composed::composed;
use super::integers;
use crate::dtype::DType;
use crate::engine::{Arguments, Array, Attributes, Call, Operand, Operation, Output};
use crate::error::Result;
use crate::layout::broadcast_shapes;

impl Array {
    /// Whether `|self - other| <= atol + rtol * |other|`, element by element. NumPy's defaults are `1e-5` and `1e-8`.
    ///
    /// An infinity is close only to itself, and NaN to nothing.
    #[track_caller]
    pub fn isclose(&self, other: impl Into<Operand>, rtol: f64, atol: f64) -> Array {
        let tolerances = Attributes::of("rtol", rtol).with("atol", atol);
        self.device().call("isclose", [self.into(), other.into()], Some(&tolerances))
    }

    /// Whether [`isclose`](Array::isclose) holds everywhere, as a `bool` array of rank 0.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// let x = Array::from_slice(&Device::best()?, [2], &[0.3_f32, 7.0]);
    /// assert!(x.log().exp().allclose(&x, 1e-5, 1e-8).item::<bool>()?);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn allclose(&self, other: impl Into<Operand>, rtol: f64, atol: f64) -> Array {
        let other = other.into();
        match other.array().filter(|other| other.view().is_err()) {
            Some(failed) => failed.clone(),
            None => self.derive("allclose", || Ok(self.isclose(other, rtol, atol).all(..))),
        }
    }
}

pub(super) fn operations() -> Vec<Operation> {
    let rule = |call: &Call<'_>| {
        let [a, b] = call.exactly()?;
        Ok(Output::new(broadcast_shapes([a.shape(), b.shape()].into_iter())?, DType::Bool))
    };
    let declared = |operation: Operation| {
        operation
            .operand("a")
            .operand("b")
            .attribute("rtol", 1e-5)
            .attribute("atol", 1e-8)
            .attribute("equal_nan", false)
    };
    vec![
        declared(composed("isclose", rule, isclose))
            .description("Whether `abs(a - b) <= atol + rtol * abs(b)`, element by element."),
        declared(Operation::shorthand("allclose")).entry(allclose).description("Whether `isclose` holds everywhere."),
    ]
}

fn allclose(a: &mut Arguments<'_>) -> Result<Array> {
    let mut attributes = Attributes::default();
    for name in ["rtol", "atol", "equal_nan"] {
        attributes.set(name.into(), a.get(name)?);
    }
    let operands = &mut [a.get("a")?, a.get("b")?];
    let close = on_operands(a.device, &a.device.operation("isclose")?, operands, Some(&attributes))?;
    Ok(close.into_array(a.device, None)?.all(..))
}

fn isclose(call: &Call<'_>) -> Result<Array> {
    let (relative, absolute) = (call.attribute::<f64>("rtol")?, call.attribute::<f64>("atol")?);
    let common = call.common_type()?;
    let float = common.to_float().register();
    let (a, b) = (call.expr(0), call.expr(1));
    let y = b.astype(float);
    let distance = match integers::is_wide(common) {
        true => integers::difference(&a.astype(common).0, &b.astype(common).0),
        false if common.is_complex() || a.0.dtype().is_float() == b.0.dtype().is_float() => a.astype(float) - &y,
        false => a.astype(float) - &y + (integers::rounded_off(&a, float)? - integers::rounded_off(&b, float)?),
    }
    .map("abs");
    let within = distance.zip("less_equal", y.map("abs") * relative + absolute);
    let close = within.zip("bitwise_and", y.map("isfinite")).zip("bitwise_or", a.zip("equal", &b));
    Ok(if call.attribute("equal_nan")? {
        close.zip("bitwise_or", a.map("isnan").zip("bitwise_and", b.map("isnan")))
    } else {
        close
    }
    .0)
}
