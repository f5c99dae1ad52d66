//! Comparison within a tolerance.

use super::composed::composed;
use super::integers;
use crate::dtype::DType;
use crate::engine::{Array, Call, Operand, Operation, Options, Output};
use crate::error::Result;
use crate::layout::broadcast_shapes;

struct Tolerance {
    relative: f64,
    absolute: f64,
}

impl Array {
    /// Whether `|self - other| <= atol + rtol * |other|`, element by element. NumPy's defaults are `1e-5` and `1e-8`.
    ///
    /// An infinity is close only to itself, and NaN to nothing.
    #[track_caller]
    pub fn isclose(&self, other: impl Into<Operand>, rtol: f64, atol: f64) -> Array {
        let options = Options::with_settings(Tolerance { relative: rtol, absolute: atol });
        self.device().call("isclose", [self.into(), other.into()], Some(&options))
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

pub(super) fn operations() -> [Operation; 1] {
    let rule = |call: &Call<'_>| {
        let [a, b] = call.exactly()?;
        Ok(Output::new(broadcast_shapes([a.shape(), b.shape()].into_iter())?, DType::Bool))
    };
    [composed("isclose", rule, isclose).with_options()]
}

fn isclose(call: &Call<'_>) -> Result<Array> {
    let Tolerance { relative, absolute } = *call.settings()?;
    let common = call.common_type()?;
    let float = common.to_float().register();
    let (a, b) = (call.expr(0), call.expr(1));
    let y = b.astype(float);
    let distance = match integers::is_wide(common) {
        true => integers::difference(&a.astype(common).0, &b.astype(common).0),
        false if a.0.dtype().is_float() == b.0.dtype().is_float() => a.astype(float) - &y,
        false => a.astype(float) - &y + (integers::rounded_off(&a, float)? - integers::rounded_off(&b, float)?),
    }
    .map("abs");
    let within = distance.zip("less_equal", y.map("abs") * relative + absolute);
    Ok(within.zip("bitwise_and", y.map("isfinite")).zip("bitwise_or", a.zip("equal", b)).0)
}
