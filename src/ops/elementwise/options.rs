//! The elementwise functions that have more to declare than a row holds.

use super::{Row, row};
use crate::dtype::DType;
use crate::engine::{self, Algorithm, Arguments, Array, Call, Implementation, Operand, Operation, Value};
use crate::error::{Result, ensure, error};
use crate::ops::composed::short;
use crate::scalar::Scalar;

impl Array {
    /// Rounds to so many decimal places, and ties to even. A negative number rounds to tens, hundreds and so on, and
    /// needs floats.
    #[track_caller]
    pub fn round_to(&self, decimals: isize) -> Array {
        self.derive("round", || {
            let (dtype, scale) = (self.dtype(), 10_f64.powf(decimals.unsigned_abs() as f64));
            // A half could not hold the scaled number.
            Ok(match (decimals, dtype.is_inexact()) {
                (0, _) | (1.., false) => self.round(),
                (1.., true) => ((self.unhalved()? * scale).round() / scale).astype(dtype),
                (_, true) => ((self.unhalved()? / scale).round() * scale).astype(dtype),
                (_, false) => return Err(error!(Type, "negative decimals need a float array")),
            })
        })
    }

    /// [`clip`](Array::clip) from below only.
    #[track_caller]
    pub fn clip_min(&self, low: impl Into<Operand>) -> Array {
        self.maximum(low)
    }

    /// [`clip`](Array::clip) from above only.
    #[track_caller]
    pub fn clip_max(&self, high: impl Into<Operand>) -> Array {
        self.minimum(high)
    }

    /// Replaces NaN with a number, and each infinity with the largest finite number of its sign.
    #[track_caller]
    pub fn nan_to_num(&self, nan: f64) -> Array {
        self.derive("nan_to_num", || Ok(made_finite(self, nan, None, None)))
    }
}

fn made_finite(x: &Array, nan: f64, highest: Option<f64>, lowest: Option<f64>) -> Array {
    if x.dtype().is_complex() {
        return crate::ops::complex::by_parts(x, |part| made_finite(part, nan, highest, lowest));
    }
    let Some(limits) = x.dtype().finfo() else { return x.clone() };
    let [highest, lowest] = [highest.unwrap_or(limits.max), lowest.unwrap_or(-limits.max)].map(|end| x.full_like(end));
    x.isnan().select(nan, x.isinf().select(x.signbit().select(lowest, highest), x))
}

pub(super) fn operations() -> Vec<Operation> {
    let of_row = |name| row(name).map(|row| Row::operation(row).without_parameters());
    let declared = [
        row("pow").map(|row| row.operation_with(refuse_negative_powers).algorithm(small_powers())),
        of_row("round").map(|round| {
            (round.operand("x|a").attribute("decimals", 0).entry(|a| Ok(a.x()?.round_to(a.get("decimals")?))))
                .aliases(&["around"])
                .description("Rounds to so many decimal places, and ties to even. Only floats take a negative number.")
        }),
        of_row("clip").map(|operation| {
            let ends = operation.operand("x|a").optional_operand("min|a_min", None::<f64>);
            ends.optional_operand("max|a_max", None::<f64>)
                .entry(clip)
                .description("Limits the elements on one side or both.")
        }),
        of_row("leaky_relu").map(|operation| {
            (operation.operand("x").optional_operand("slope", 0.01))
                .description("`x` where it is not negative, and `slope * x` elsewhere.")
        }),
        Ok(short("nan_to_num", |a| Ok(made_finite(&a.x()?, a.get("nan")?, a.get("posinf")?, a.get("neginf")?)))
            .operand("x")
            .keywords_only()
            .attribute("nan", 0.0)
            .attribute("posinf", None::<f64>)
            .attribute("neginf", None::<f64>)
            .description("Replaces NaN and the infinities, by default with 0 and the largest finite numbers.")),
        Ok(engine::astype().entry(astype).description("Converts to another type.")),
    ];
    declared.into_iter().flatten().collect()
}

fn refuse_negative_powers(call: &Call<'_>, working: DType) -> Result<()> {
    let refused = !working.is_inexact() && matches!(call.literal(1), Some(Scalar::Int(..0)));
    ensure!(!refused, Argument, "an integer cannot be raised to a negative power");
    Ok(())
}

/// `x ** 2` and `x ** 3` as products, which cost a fraction of a general power.
fn small_powers() -> Algorithm {
    let exponent = |call: &Call<'_>| call.literal(1).filter(|number| !number.is_complex()).map(Scalar::to_f64);
    Algorithm::with_name("product")
        .suitability(move |call| if matches!(exponent(call), Some(2.0 | 3.0)) { 0.9 } else { 0.0 })
        .implementation(move |call| {
            let dtype = call.output()?.dtype();
            let x = call.expr(0).astype(dtype.unhalved());
            let power = if exponent(call) == Some(2.0) { &x * &x } else { &x * &x * &x };
            Ok(Implementation::expression(power.astype(dtype)))
        })
}

fn clip(a: &mut Arguments<'_>) -> Result<Array> {
    let x = a.get::<Value>("x")?;
    match (a.get("min")?, a.get("max")?) {
        (Some(min), Some(max)) => a.pass_on("clip", &mut [x, min, max]),
        (Some(min), None) => a.pass_on("maximum", &mut [x, min]),
        (None, Some(max)) => a.pass_on("minimum", &mut [x, max]),
        (None, None) => x.into_array(a.device, None),
    }
}

/// A literal goes straight to the type, so that it loses no digits on the way.
fn astype(a: &mut Arguments<'_>) -> Result<Array> {
    let dtype = a.get("dtype")?;
    Ok(a.array("x", Some(dtype))?.astype(dtype))
}
