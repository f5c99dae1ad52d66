//! What the derivative rules of reductions share.

use crate::engine::{Array, Call, Operation};
use crate::error::Result;
use crate::layout::Axes;

pub(super) fn kept(call: &Call<'_>) -> Axes {
    Axes::kept(call.axes())
}

/// Repeats an array of the result's shape along the reduced axes.
pub(super) fn spread(call: &Call<'_>, reduced: &Array) -> Array {
    reduced.expand_dims(call.axes()).broadcast_to(call.operands()[0].shape())
}

/// For a reduction whose derivative by each element is `weights`.
pub(super) fn weighted(
    operation: Operation,
    weights: impl Fn(&Call<'_>) -> Result<Array> + Copy + Send + Sync + 'static,
) -> Operation {
    operation
        .forward(move |call, _, tangent| Ok(vec![(weights(call)? * tangent).sum(call.axes())]))
        .reverse(move |call, _, gradients| Ok(weights(call)? * spread(call, &gradients[0])))
}

/// For an operation whose Jacobian is its own transpose.
pub(super) fn symmetric(operation: Operation, rule: fn(&Call<'_>, &Array) -> Result<Array>) -> Operation {
    operation
        .forward(move |call, _, tangent| Ok(vec![rule(call, tangent)?]))
        .reverse(move |call, _, gradients| rule(call, &gradients[0]))
}

/// Equal shares for the elements of `x` that tie for the result.
pub(super) fn shares(call: &Call<'_>, x: &Array, find: fn(&Array, Axes) -> Array) -> Result<Array> {
    // Two kernels may round a pending operand differently, so equality alone could find no element.
    let is_extreme = x.equal(spread(call, &call.results()[0])) | super::places(call)?.equal(find(x, kept(call)));
    let is_extreme = is_extreme.astype(x.dtype().unhalved());
    Ok(&is_extreme / is_extreme.sum(kept(call)))
}

/// The result with the reduced axes kept. That of halves may have overflowed, so it is made `again` in `f32`.
pub(super) fn precise_result(call: &Call<'_>, again: impl FnOnce() -> Array) -> Array {
    if call.results()[0].dtype().is_half() { again() } else { call.results()[0].clone() }.expand_dims(call.axes())
}

/// `x / length`, where a length of 0 means that `x` is 0 too.
pub(super) fn over(x: &Array, length: &Array) -> Array {
    x / length.equal(0).select(1, length)
}
