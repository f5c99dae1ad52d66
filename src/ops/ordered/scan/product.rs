//! Running products of floats, each of which is right whenever it fits, and their derivatives.

use super::{Planner, Running, pending};
use crate::dtype::DType;
use crate::engine::{Array, Call};
use crate::error::Result;
use crate::ops::Expr;
use crate::ops::scaled::{self, Scaled};

/// One scan gives the mantissas. What each step then took from the mantissa goes into a running sum of exponents.
pub(super) fn running(x: &Array, axis: usize, planner: Planner) -> Result<Array> {
    let (factors, length) = (Scaled::of(x), x.shape()[axis]);
    if length < 2 {
        return Ok(x.clone());
    }
    let mantissa = Expr(pending(&factors.mantissa.0, axis, Running::Mantissa, x.dtype(), planner)?);
    let before = Expr(shifted(&mantissa.0, axis, 1)?);
    // The ratio is a power of two but for rounding, which may have left it just below.
    let taken = scaled::exponent(&(before * factors.mantissa / &mantissa * 1.5));
    let exponent = pending(&(factors.exponent + taken).0, axis, Running::Exponent, DType::I32, planner)?;
    Ok(Scaled { mantissa, exponent: Expr(exponent) }.value())
}

/// Each element's predecessor along the axis, and `first` for the first.
fn shifted(x: &Array, axis: usize, first: i32) -> Result<Array> {
    let mut widths = vec![(0, 0); x.ndim()];
    widths[axis] = (1, 0);
    x.pad(widths, first).part(axis, 0, x.shape()[axis])
}

/// Joins each element with all those before it, over twice as many in each round. `join` gets the earlier first.
fn by_doubling<const N: usize>(
    mut runs: [Scaled; N],
    axis: usize,
    join: impl Fn(&[Scaled], &[Scaled]) -> [Scaled; N],
) -> Result<[Scaled; N]> {
    let (length, mut reach) = (runs[0].mantissa.0.shape()[axis], 1);
    while reach < length {
        let parts = |start, count| runs.iter().map(|run| run.part(axis, start, count)).collect::<Result<Vec<_>>>();
        let (whole, joined) = (parts(0, reach)?, join(&parts(0, length - reach)?, &parts(reach, length - reach)?));
        runs = std::array::from_fn(|k| Scaled::concat([&whole[k], &joined[k]], axis));
        reach *= 2;
    }
    Ok(runs)
}

/// For each element, the product of those before it.
fn products_before(x: &Array, axis: usize) -> Result<Scaled> {
    let [products] = by_doubling([Scaled::of(&shifted(x, axis, 1)?)], axis, |a, b| [&a[0] * &b[0]])?;
    Ok(products)
}

/// `y[k] = factors[k] * y[k - 1] + terms[k]`. It divides by nothing, so it and its derivatives are right at zeros.
fn recurrence(factors: &Array, terms: Scaled, axis: usize) -> Result<Scaled> {
    let join = |a: &[Scaled], b: &[Scaled]| [&a[0] * &b[0], &(&a[1] * &b[0]) + &b[1]];
    let [_, sums] = by_doubling([Scaled::of(factors), terms], axis, join)?;
    Ok(sums)
}

pub(super) fn tangent(call: &Call<'_>, tangent: &Array) -> Result<Array> {
    let (x, axis) = (call.operands()[0].unhalved()?, call.axes()[0]);
    let terms = &products_before(&x, axis)? * &Scaled::of(&tangent.unhalved()?);
    Ok(recurrence(&x, terms, axis)?.value())
}

pub(super) fn gradient(call: &Call<'_>, gradient: &Array) -> Result<Array> {
    let (x, axis) = (call.operands()[0].unhalved()?, call.axes()[0]);
    let backwards = recurrence(&shifted(&x.flip(axis), axis, 1)?, Scaled::of(&gradient.unhalved()?.flip(axis)), axis)?;
    Ok((&products_before(&x, axis)? * &backwards.map(|part| part.flip(axis).checked())?).value())
}
