//! Products of floats, which are right whenever they fit, whatever the partial products come to.

use super::count;
use super::kernel::{self, Method};
use crate::engine::{Array, Call};
use crate::error::Result;
use crate::layout::Dims;
use crate::ops::Expr;
use crate::ops::scaled::Scaled;

/// By the kernel, in which each mantissa has its exponent with it.
pub(super) fn by_kernel(method: Method, x: &Array, axes: &[usize]) -> Result<Array> {
    let Scaled { mantissa, exponent } = Scaled::of(x);
    kernel::pending(&[mantissa.0, exponent.0], x.dtype(), axes, move |job, fused, axes| {
        let parts = kernel::passes(method, job, fused, axes, job.layout)?;
        job.finish(parts.into_iter().zip([job.dtype, crate::DType::I32]), |parts| {
            Scaled { mantissa: Expr(parts[0].clone()), exponent: Expr(parts[1].clone()) }.value()
        })
    })
}

/// Of a few arrays, as one expression.
pub(super) fn of_factors(factors: &[Array]) -> Option<Array> {
    if let [_, _, _, ..] = factors {
        return factors.iter().map(Scaled::of).reduce(|product, factor| &product * &factor).map(|all| all.value());
    }
    factors.iter().cloned().map(Expr).reduce(|product, factor| product * factor).map(|all| all.0)
}

/// For each element, `scale` times the product of all the others. It divides by nothing, so it and its derivatives are
/// right at zeros.
pub(super) fn of_others(call: &Call<'_>, scale: &Array) -> Result<Array> {
    let x = call.operands()[0].unhalved()?;
    if x.is_empty() {
        return Ok(x);
    }
    let kept = (0..x.ndim()).filter(|axis| !call.axes().contains(axis));
    let order: Dims = call.axes().iter().copied().chain(kept).collect();
    let (x, mut back) = (x.permute_dims(&order[..]), order.clone());
    order.iter().enumerate().for_each(|(place, &axis)| back[axis] = place);
    let others = within(&Scaled::of(&x.reshape([count(call), x.len() / count(call)]).checked()?))?;
    let others = others.map(|part| part.reshape(x.shape()).permute_dims(&back[..]).checked())?;
    Ok((&others * &Scaled::of(&scale.cast(x.dtype())?.broadcast_to(call.operands()[0].shape()))).value())
}

/// For each row, the product of the other rows. The first half pairs up with the second, and so on up a tree.
fn within(rows: &Scaled) -> Result<Scaled> {
    let (count, half) = (rows.mantissa.0.shape()[0], rows.mantissa.0.shape()[0] / 2);
    if count == 1 {
        return Ok(Scaled::of(&rows.mantissa.0.ones_like()));
    }
    let (first, second) = (rows.part(0, 0, half)?, rows.part(0, half, half)?);
    let pairs = &first * &second;
    let with_odd = |even: Scaled, odd: Scaled| if count % 2 == 0 { even } else { Scaled::concat([&even, &odd], 0) };
    let outside = within(&with_odd(pairs, rows.part(0, 2 * half, count % 2)?))?;
    let beyond = outside.part(0, 0, half)?;
    let paired = Scaled::concat([&(&beyond * &second), &(&beyond * &first)], 0);
    Ok(with_odd(paired, outside.part(0, half, count % 2)?))
}
