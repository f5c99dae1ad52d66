//! Floats with the exponent kept apart, so that no partial product overflows or underflows.

use std::ops::{Add, Mul};

use smallvec::SmallVec;

use super::Expr;
use super::elementwise::function;
use crate::codegen::{Function, Program, Value, form};
use crate::dtype::DType;
use crate::engine::{Array, Work};
use crate::error::Result;
use crate::layout::Layout;

/// The exponent of a float, within the range whose powers of two have normal reciprocals. It is 0 for zero, infinity
/// and NaN.
static EXPONENT: Function = Function {
    name: "exponent",
    forms: &[
        form!(F32, "exponent_f32(a)", "exponent_f32(a)", exponent_f32),
        form!(F64, "exponent_f64(a)", "exponent_f64(a)", exponent_f64),
    ],
};

/// 2 to the power of an `i32`, which is first brought into that range.
static POWER_F32: Function = Function {
    name: "power_of_two",
    forms: &[form!(I32, "power_of_two_f32(a)", "power_of_two_f32(a)", power_of_two_f32)],
};
static POWER_F64: Function = Function {
    name: "power_of_two",
    forms: &[form!(I32, "power_of_two_f64(a)", "power_of_two_f64(a)", power_of_two_f64)],
};

/// A sum of exponents. It stops far outside any float's range, where it would otherwise wrap.
static ADD_EXPONENTS: Function = Function {
    name: "exponent",
    forms: &[form!(I32, "clamp(a + b, -0x20000000, 0x20000000)", "clamp(a + b, -0x20000000, 0x20000000)", {
        host_add_exponents
    })],
};

pub(super) fn host_add_exponents(a: i32, b: i32) -> i32 {
    a.wrapping_add(b).clamp(-0x2000_0000, 0x2000_0000)
}

fn exponent_f32(x: f32) -> i32 {
    if x == 0.0 || !x.is_finite() { 0 } else { ((x.to_bits() >> 23 & 0xff) as i32 - 127).clamp(-126, 126) }
}

fn exponent_f64(x: f64) -> i32 {
    if x == 0.0 || !x.is_finite() { 0 } else { ((x.to_bits() >> 52 & 0x7ff) as i32 - 1023).clamp(-1022, 1022) }
}

fn power_of_two_f32(exponent: i32) -> f32 {
    f32::from_bits(((exponent.clamp(-126, 126) + 127) as u32) << 23)
}

fn power_of_two_f64(exponent: i32) -> f64 {
    f64::from_bits(((exponent.clamp(-1022, 1022) + 1023) as u64) << 52)
}

fn power(dtype: DType) -> &'static Function {
    if dtype == DType::F64 { &POWER_F64 } else { &POWER_F32 }
}

/// The mantissa of a float that is not too small, on the host.
pub(super) fn host_mantissa(x: f64) -> f64 {
    x * power_of_two_f64(-exponent_f64(x))
}

/// The steps of kernels that keep an exponent apart themselves.
impl Program {
    /// The power of two that brings a float near 1, and the float's exponent.
    pub(super) fn normaliser(&mut self, value: Value) -> Result<[Value; 2]> {
        let (exponent, dtype) = (self.apply(&EXPONENT, &[value], DType::I32)?, self.dtype(value));
        let negated = self.apply(function("negative")?, &[exponent], DType::I32)?;
        Ok([self.apply(power(dtype), &[negated], dtype)?, exponent])
    }

    /// The mantissa and the exponent of the product of two mantissas.
    pub(super) fn mantissa_product(&mut self, factors: [Value; 2]) -> Result<[Value; 2]> {
        let (multiply, dtype) = (function("multiply")?, self.dtype(factors[0]));
        let product = self.apply(multiply, &factors, dtype)?;
        let [normaliser, exponent] = self.normaliser(product)?;
        Ok([self.apply(multiply, &[product, normaliser], dtype)?, exponent])
    }

    pub(super) fn add_exponents(&mut self, terms: [Value; 2]) -> Result<Value> {
        self.apply(&ADD_EXPONENTS, &terms, DType::I32)
    }
}

/// A function of operands of one shape, which derivatives take for a constant.
fn apply(function: &'static Function, operands: &[&Expr], dtype: DType) -> Expr {
    let first = &operands[0].0;
    let pending = || {
        let views = operands.iter().map(|operand| operand.0.stop_gradient().into_view());
        let views = views.collect::<Result<SmallVec<_>>>()?;
        Array::pending(first.device(), Work::Apply(function), views, Layout::dense(first.shape())?, dtype)
    };
    operands[0].or_failed(pending())
}

pub(super) fn exponent(x: &Expr) -> Expr {
    apply(&EXPONENT, &[x], DType::I32)
}

pub(super) fn power_of_two(exponent: &Expr, dtype: DType) -> Expr {
    apply(power(dtype), &[exponent], dtype)
}

/// `mantissa * 2^exponent`. Derivatives pass through the mantissa.
#[derive(Clone)]
pub(super) struct Scaled {
    /// An `f32` or `f64` near 1, or else zero, infinite or NaN.
    pub mantissa: Expr,
    /// An `i32` of the same shape.
    pub exponent: Expr,
}

impl Scaled {
    pub fn of(x: &Array) -> Self {
        let exponent = exponent(&Expr(x.clone()));
        Self { mantissa: power_of_two(&-&exponent, x.dtype()) * x, exponent }
    }

    /// The nearest float.
    pub fn value(&self) -> Array {
        let (half, dtype) = (self.exponent.zip("right_shift", 1), self.mantissa.0.dtype());
        (&self.mantissa * power_of_two(&half, dtype) * power_of_two(&(&self.exponent - half), dtype)).0
    }

    /// The same view of both parts, or any other work that only moves elements.
    pub fn map(&self, work: impl Fn(&Array) -> Result<Array>) -> Result<Self> {
        Ok(Self { mantissa: Expr(work(&self.mantissa.0)?), exponent: Expr(work(&self.exponent.0)?) })
    }

    pub fn part(&self, axis: usize, start: usize, count: usize) -> Result<Self> {
        self.map(|array| array.part(axis, start, count))
    }

    pub fn concat(parts: [&Self; 2], axis: usize) -> Self {
        let join = |part: fn(&Self) -> &Expr| Expr(super::concat(parts.map(|scaled| &part(scaled).0), axis));
        Self { mantissa: join(|scaled| &scaled.mantissa), exponent: join(|scaled| &scaled.exponent) }
    }

    /// The value over `2^exponent`.
    fn in_units_of(&self, exponent: &Expr) -> Expr {
        Expr(Self { exponent: &self.exponent - exponent, ..self.clone() }.value())
    }

    /// `x * 2^exponent`.
    fn normalised(x: Expr, exponent: &Expr) -> Self {
        let own = Self::of(&x.0);
        Self { exponent: apply(&ADD_EXPONENTS, &[&own.exponent, exponent], DType::I32), ..own }
    }
}

impl Mul for &Scaled {
    type Output = Scaled;

    fn mul(self, other: Self) -> Scaled {
        Scaled::normalised(&self.mantissa * &other.mantissa, &(&self.exponent + &other.exponent))
    }
}

impl Add for &Scaled {
    type Output = Scaled;

    fn add(self, other: Self) -> Scaled {
        // The exponent of a zero means nothing.
        let counting =
            |own: &Scaled, other: &Scaled| own.mantissa.zip("equal", 0).select(&other.exponent, &own.exponent);
        let larger = counting(self, other).zip("maximum", counting(other, self));
        Scaled::normalised(self.in_units_of(&larger) + other.in_units_of(&larger), &larger)
    }
}
