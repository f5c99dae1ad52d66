//! The derivatives of scans and of sorting.

use crate::engine::{Algorithm, Array, Call, Implementation, Linearity, Operation};
use crate::ops::concat;
use crate::ops::gather::pick_along;

pub(in crate::ops) fn attach(operation: Operation) -> Operation {
    match operation.name() {
        "cumsum" => operation.linear(Linearity::Joint, |call, _, gradient| {
            let axis = call.axes()[0];
            Ok(gradient.flip(axis).cumsum(axis as isize).flip(axis))
        }),
        "cumprod" => operation.algorithm(doubling()).differentiated_by("doubling"),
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

/// Running products over twice as many factors in each round. Their derivative divides by nothing, so it is right at
/// zeros.
fn doubling() -> Algorithm {
    Algorithm::with_name("doubling").suitability(|_| 0.01).implementation(|call| {
        let (axis, dtype) = (call.axes()[0], call.output()?.dtype());
        let mut products = call.operands()[0].cast(dtype.unhalved())?;
        let (extent, mut reach) = (products.shape()[axis], 1);
        while reach < extent {
            let later = products.part(axis, reach, extent - reach)? * products.part(axis, 0, extent - reach)?;
            products = concat([products.part(axis, 0, reach)?, later], axis as isize).checked()?;
            reach *= 2;
        }
        Ok(Implementation::composition([products.cast(dtype)?]))
    })
}
