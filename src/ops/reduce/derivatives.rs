//! The derivatives of reductions. Those not named here are differentiated through their parts.

use super::product;
use super::statistics::divisor;
use crate::engine::{Array, Call, Linearity, Operation};
use crate::error::Result;
use crate::layout::Axes;

pub(in crate::ops) fn attach(operation: Operation) -> Operation {
    match operation.name() {
        "sum" => operation.linear(Linearity::Joint, |call, _, gradient| Ok(spread(call, gradient))),
        "max" => weighted(operation, |call| shares(call, &call.operands()[0], Array::argmax)),
        "min" => weighted(operation, |call| shares(call, &call.operands()[0], Array::argmin)),
        "logsumexp" => weighted(operation, exponential_shares),
        "vector_norm" => weighted(operation, norm_slopes),
        "std" => weighted(operation, |call| {
            let x = call.operands()[0].unhalved()?;
            let deviation = precise_result(call, || x.std_ddof(call.axes(), super::count(call) - divisor(call)));
            let slopes = over(&(&x - x.mean(kept(call))), &deviation) / divisor(call);
            // They add up to 0 but for the mean's rounding error, which is all that there is to nearly equal elements.
            Ok(&slopes - slopes.mean(kept(call)))
        }),
        "prod" => operation
            .forward(|call, _, tangent| Ok(vec![product::of_others(call, tangent)?.sum(call.axes())]))
            .reverse(|call, _, gradients| product::of_others(call, &gradients[0].expand_dims(call.axes()))),
        "softmax" => symmetric(operation, |call, change| {
            let y = &call.results()[0];
            Ok(y * (change - (y * change).sum(kept(call))))
        }),
        "log_softmax" => operation
            .forward(|call, _, tangent| Ok(vec![tangent - (call.results()[0].exp() * tangent).sum(kept(call))]))
            .reverse(|call, _, gradients| Ok(&gradients[0] - call.results()[0].exp() * gradients[0].sum(kept(call)))),
        "layer_norm" => symmetric(operation, |call, change| {
            let (x, y, change) = (call.operands()[0].unhalved()?, &call.results()[0], change.unhalved()?);
            let deviation = (x.var(kept(call)) + *call.settings::<f64>()?).sqrt();
            Ok((&change - change.mean(kept(call)) - y * (y * &change).mean(kept(call))) / deviation)
        }),
        _ => operation,
    }
}

fn kept(call: &Call<'_>) -> Axes {
    Axes::kept(call.axes())
}

/// Repeats an array of the result's shape along the reduced axes.
fn spread(call: &Call<'_>, reduced: &Array) -> Array {
    reduced.expand_dims(call.axes()).broadcast_to(call.operands()[0].shape())
}

/// For a reduction whose derivative by each element is `weights`.
fn weighted(operation: Operation, weights: fn(&Call<'_>) -> Result<Array>) -> Operation {
    operation
        .forward(move |call, _, tangent| Ok(vec![(weights(call)? * tangent).sum(call.axes())]))
        .reverse(move |call, _, gradients| Ok(weights(call)? * spread(call, &gradients[0])))
}

/// For an operation whose Jacobian is its own transpose.
fn symmetric(operation: Operation, rule: fn(&Call<'_>, &Array) -> Result<Array>) -> Operation {
    operation
        .forward(move |call, _, tangent| Ok(vec![rule(call, tangent)?]))
        .reverse(move |call, _, gradients| rule(call, &gradients[0]))
}

/// Equal shares for the elements of `x` that tie for the result.
fn shares(call: &Call<'_>, x: &Array, find: fn(&Array, Axes) -> Array) -> Result<Array> {
    // Two kernels may round a pending operand differently, so equality alone could find no element.
    let is_extreme = x.equal(spread(call, &call.results()[0])) | super::places(call)?.equal(find(x, kept(call)));
    let is_extreme = is_extreme.astype(x.dtype().unhalved());
    Ok(&is_extreme / is_extreme.sum(kept(call)))
}

/// The softmax, in which infinite elements share all, and a row of −∞ has nothing to share.
fn exponential_shares(call: &Call<'_>) -> Result<Array> {
    let (x, total) = (call.operands()[0].unhalved()?, spread(call, &call.results()[0]));
    let finite = total.isinf().select(x.equal(&total).select(x.zeros_like(), f64::NEG_INFINITY), &x);
    Ok(total.equal(f64::NEG_INFINITY).select(0, finite.softmax(call.axes())))
}

/// The result with the reduced axes kept. That of halves may have overflowed, so it is made `again` in `f32`.
fn precise_result(call: &Call<'_>, again: impl FnOnce() -> Array) -> Array {
    if call.results()[0].dtype().is_half() { again() } else { call.results()[0].clone() }.expand_dims(call.axes())
}

/// `x / length`, where a length of 0 means that `x` is 0 too.
fn over(x: &Array, length: &Array) -> Array {
    x / length.equal(0).select(1, length)
}

fn norm_slopes(call: &Call<'_>) -> Result<Array> {
    let (x, order) = (call.operands()[0].unhalved()?, *call.settings::<f64>()?);
    let norm = || precise_result(call, || x.vector_norm(order, call.axes()));
    Ok(match order {
        _ if order == 0.0 || x.is_empty() => x.zeros_like(),
        1.0 => x.sign(),
        2.0 => over(&x, &norm()),
        f64::INFINITY => x.sign() * shares(call, &x.abs(), Array::argmax)?,
        f64::NEG_INFINITY => x.sign() * shares(call, &x.abs(), Array::argmin)?,
        _ => {
            let norm = norm();
            let is_flat = x.equal(0) | norm.equal(0);
            let power = |base: &Array, exponent: f64| is_flat.select(1, base).pow(exponent);
            let slopes = match (order - 1.0) / 2.0 {
                // The ratio of an element to the norm may not fit where the slope does.
                half if order.abs() < 1.0 => (power(&x.abs(), half) / power(&norm, half)).square(),
                _ => power(&over(&x.abs(), &norm), order - 1.0),
            };
            is_flat.select(0, x.sign() * slopes)
        }
    })
}
