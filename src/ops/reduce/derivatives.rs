//! The derivatives of reductions. Those not named here are differentiated through their parts.

use super::count;
use crate::engine::{Algorithm, Array, Call, Implementation, Linearity, Operation};
use crate::error::Result;
use crate::layout::{Axes, Dims};

pub(in crate::ops) fn attach(operation: Operation) -> Operation {
    match operation.name() {
        "sum" => operation.linear(Linearity::Joint, |call, _, gradient| Ok(spread(call, gradient))),
        "max" => weighted(operation, |call| shares(call, Array::argmax)),
        "min" => weighted(operation, |call| shares(call, Array::argmin)),
        "logsumexp" => weighted(operation, |call| Ok(call.operands()[0].unhalved()?.softmax(call.axes()))),
        "prod" => operation.algorithm(halving()).differentiated_by("halving"),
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

/// Equal shares for the elements that tie for the extreme.
fn shares(call: &Call<'_>, find: fn(&Array, Axes) -> Array) -> Result<Array> {
    let x = &call.operands()[0];
    // Two kernels may round a pending operand differently, so equality alone could find no element.
    let is_extreme = x.equal(spread(call, &call.results()[0])) | super::places(call)?.equal(find(x, kept(call)));
    let is_extreme = is_extreme.astype(x.dtype().unhalved());
    Ok(&is_extreme / is_extreme.sum(kept(call)))
}

/// A product as a tree of multiplications. Its derivative divides by nothing, so it is right at zeros.
fn halving() -> Algorithm {
    Algorithm::with_name("halving").suitability(|_| 0.01).implementation(|call| {
        let (x, output) = (&call.operands()[0], call.output()?);
        if x.is_empty() {
            return Ok(Implementation::composition([Array::ones(call.device(), output.shape(), output.dtype())]));
        }
        let others = (0..x.ndim()).filter(|axis| !call.axes().contains(axis));
        let order: Dims = call.axes().iter().copied().chain(others).collect();
        let x = x.cast(output.dtype().unhalved())?.permute_dims(&order[..]);
        let (mut factors, mut odd) = (x.reshape([count(call), x.len() / count(call)]).checked()?, Vec::new());
        while let &[count @ (2..), _] = factors.shape() {
            odd.extend((count % 2 == 1).then(|| factors.part(0, count - 1, 1)).transpose()?);
            factors = factors.part(0, 0, count / 2)? * factors.part(0, count / 2, count / 2)?;
        }
        let product = odd.into_iter().fold(factors, |product, factor| product * factor);
        Ok(Implementation::composition([product.reshape(output.shape()).cast(output.dtype())?]))
    })
}
