//! Integers beside floats. An `f32` has 24 bits, so an integer is converted only once its other digits no longer matter.

use super::Expr;
use crate::Device;
use crate::dtype::{DType, Kind};
use crate::engine::{Array, Value};
use crate::error::Result;
use crate::scalar::Scalar;

/// The integers up to this are all `f32`.
const EXACT_IN_F32: usize = 1 << 24;

/// Whether some integers of this type are no `f32`.
pub(super) fn is_wide(dtype: DType) -> bool {
    dtype.integer_range().is_some_and(|(_, high)| high > EXACT_IN_F32 as i128)
}

/// Whether converting `integers` and `floats` to their common type could change how they compare.
pub(super) fn compare_inexactly(integers: &Array, floats: &Array) -> bool {
    let (dtype, float) = (integers.dtype(), floats.dtype());
    !dtype.is_inexact() && float.is_float() && (!dtype.can_cast(float) || floats.literal_value().is_some())
}

/// Two arrays of one type that compare just as the integers and the floats do.
pub(super) fn comparable(integers: &Array, floats: &Array) -> Result<[Array; 2]> {
    let (x, dtype) = (Expr(integers.cast(integers.dtype().register())?), integers.dtype().register());
    let (low, high) = dtype.integer_range().unwrap_or_default();
    // A power of two, and so exact.
    let past_highest = high as f64 + 1.0;
    let zero = || Array::literal(x.0.device(), 0.into(), DType::I32);
    Ok(match floats.literal_value().map(Scalar::to_f64) {
        Some(literal) if (low as f64..past_highest).contains(&literal) => {
            let whole = Array::literal(x.0.device(), Scalar::whole(literal.floor() as i128), dtype)?;
            if literal.fract() == 0.0 { [x.0, whole] } else { [x.zip("greater", whole).select(1, -1).0, zero()?] }
        }
        // Any integer stands for them all.
        Some(_) => [x.zip("bitwise_and", 0).astype(floats.dtype()).0, floats.clone()],
        None => {
            let y = Expr(floats.stop_gradient().unhalved()?);
            // Rounding keeps the order, so only where it makes a tie does the float need to be an integer.
            let rounded = x.astype(y.0.dtype());
            let excess = y.zip("less", past_highest).select(signed(&x - y.astype(dtype)).astype(y.0.dtype()), -1);
            let is_tie = rounded.zip("equal", &y);
            [is_tie.select(excess, rounded).0, is_tie.select(0, y).0]
        }
    })
}

/// A small difference that may have wrapped.
fn signed(difference: Expr) -> Expr {
    difference.astype(difference.0.dtype().integer_of_its_size(Kind::Signed))
}

/// `a - b` as an `f32` that is rounded once, unless it is near the end of the integers' range.
pub(super) fn difference(a: &Array, b: &Array) -> Expr {
    difference_in(a, b, DType::F32)
}

fn difference_in(a: &Array, b: &Array, float: DType) -> Expr {
    let (a, b) = (Expr(a.clone()), Expr(b.clone()));
    let (rough, exact) = (a.astype(float) - b.astype(float), signed(a - b));
    let safe = exact.0.dtype().integer_range().map_or(0, |(_, high)| (high / 2) as i64);
    rough.map("abs").zip("less", safe).select(exact.astype(float), rough)
}

/// `a - b` in a float type, where integers of one type keep the digits in which they differ.
pub(super) fn gap(a: &Array, b: &Array, float: DType) -> Array {
    match is_wide(a.dtype()) && a.dtype() == b.dtype() && !a.dtype().can_cast(float) {
        true => difference_in(a, b, float).0,
        false => a.astype(float) - b.astype(float),
    }
}

/// An operand of [`gap`]: a list of whole numbers stays one, and other literals take the float type.
pub(super) fn coordinates(value: Value, device: &Device, float: DType) -> Result<Array> {
    let whole = value.clone().into_array(device, None).ok().filter(|x| x.ndim() > 0 && !x.dtype().is_inexact());
    whole.map_or_else(|| value.into_array(device, Some(float)), Ok)
}

/// What converting wide integers, or a literal beside them, to this float type would round off.
pub(super) fn rounded_off(x: &Expr, float: DType) -> Result<Expr> {
    if is_wide(x.0.dtype()) {
        return Ok(difference(&x.0, &x.astype(float).astype(x.0.dtype()).0).astype(float));
    }
    let literal = x.0.literal_value().filter(|_| float == DType::F32).map_or(0.0, Scalar::to_f64);
    let rest = Some(literal - f64::from(literal as f32)).filter(|rest| rest.is_finite());
    Array::literal(x.0.device(), rest.unwrap_or(0.0).into(), float).map(Expr)
}

/// `whole + rest` as an `f32`, where the sum is rounded before the integer is.
pub(super) fn plus(whole: &Array, rest: Expr) -> Expr {
    let head = Expr(whole.clone()).astype(DType::F32);
    (difference(whole, &head.astype(whole.dtype()).0) + rest) + head
}

/// Division of a number that is too long for its type, and so comes in digits of several bits.
pub(super) struct LongDivision {
    divisor: usize,
    /// The type of the digits.
    pub working: DType,
    width: u32,
}

impl LongDivision {
    /// `None` if the type has no room for such a divisor.
    pub fn by(divisor: usize, working: DType) -> Option<Self> {
        let width = (8 * working.size() as u32 - 2).checked_sub(divisor.checked_next_power_of_two()?.ilog2())?;
        (divisor > 0 && width > 0).then_some(Self { divisor, working, width })
    }

    /// The digits of integers of so many bits, the highest first. That one has the sign.
    pub fn digits(&self, x: &Expr, bits: u32) -> Vec<Expr> {
        let (count, width) = (bits.div_ceil(self.width), self.width);
        let digit = |place: u32| {
            let shifted = if place == 0 { x.clone() } else { x.zip("right_shift", place * width) };
            let digit = shifted.astype(self.working);
            if place + 1 == count { digit } else { digit.zip("bitwise_and", (1_i64 << width) - 1) }
        };
        (0..count).rev().map(digit).collect()
    }

    /// The quotient, rounded down and in this type, and the remainder. A digit may be up to the divisor times too large.
    pub fn divide(&self, digits: impl IntoIterator<Item = Expr>, dtype: DType) -> Option<[Expr; 2]> {
        digits.into_iter().fold(None, |so_far: Option<[Expr; 2]>, digit| {
            let shifted = so_far.map(|pair| pair.map(|part| part.zip("left_shift", self.width)));
            let dividend = shifted.as_ref().map_or_else(|| digit.clone(), |[_, remainder]| remainder + &digit);
            let next = dividend.zip("floor_divide", self.divisor);
            let (remainder, next) = (dividend - &next * self.divisor, next.astype(dtype));
            Some([shifted.map_or_else(|| next.clone(), |[quotient, _]| quotient + &next), remainder])
        })
    }
}

/// The mean of integers from their exact sum, unless their sum in `f32` is exact too.
pub(super) fn mean(x: &Array, axes: &[usize]) -> Option<Array> {
    let count: usize = axes.iter().map(|&axis| x.shape()[axis]).product();
    let (lowest, highest) = x.dtype().integer_range()?;
    if (highest.max(-lowest) as u64).saturating_mul(count as u64) <= EXACT_IN_F32 as u64 {
        return None;
    }
    let (bits, dtype) = (8 * x.dtype().size() as u32, x.dtype().register());
    // Each digit takes a pass over the array.
    let short = LongDivision::by(count, DType::I32);
    let is_long =
        short.as_ref().is_none_or(|short| short.width < bits) && x.device().info().dtypes().contains(&DType::I64);
    let division = if is_long { LongDivision::by(count, DType::I64) } else { short }?;
    let sums = division.digits(&Expr(x.clone()), bits).into_iter().map(|digit| Expr(digit.0.sum(axes)));
    let [quotient, remainder] = division.divide(sums, dtype)?;
    let mean = plus(&quotient.0, &remainder / count);
    let sum = quotient.astype(division.working) * count + remainder;
    Some((&mean * count).map("abs").zip("less", EXACT_IN_F32).select(sum / count, mean).0)
}
