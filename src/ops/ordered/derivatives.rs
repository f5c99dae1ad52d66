//! The derivatives of scans and of sorting.

use super::scan::product;
use crate::engine::{Array, Call, Linearity, Operation};
use crate::ops::gather::pick_along;

pub(in crate::ops) fn attach(operation: Operation) -> Operation {
    match operation.name() {
        "cumsum" => operation.linear(Linearity::Joint, |call, _, gradient| {
            let axis = call.axes()[0];
            Ok(gradient.flip(axis).cumsum(axis as isize).flip(axis))
        }),
        "cumprod" => operation
            .forward(|call, _, tangent| Ok(vec![product::tangent(call, tangent)?]))
            .reverse(|call, _, gradients| product::gradient(call, &gradients[0])),
        "sort" => operation
            .forward(|call, _, tangent| Ok(vec![pick_along(tangent, &order(call), call.axes()[0])?]))
            // Sorting a permutation inverts it.
            .reverse(|call, _, gradients| {
                pick_along(&gradients[0], &order(call).argsort(call.axes()[0] as isize), call.axes()[0])
            }),
        _ => operation,
    }
}

fn order(call: &Call<'_>) -> Array {
    call.operands()[0].argsort(call.axes()[0] as isize)
}
