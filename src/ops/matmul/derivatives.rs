//! The derivative of a matrix product.

use crate::engine::{Array, Call};
use crate::error::Result;

pub(super) fn transposed(call: &Call<'_>, operand: usize, gradient: &Array) -> Result<Array> {
    let [a, b] = call.exactly()?;
    let (mut left, mut right, mut gradient) = (a.clone(), b.clone(), gradient.clone());
    if b.ndim() == 1 {
        (right, gradient) = (b.expand_dims(-1), gradient.expand_dims(-1));
    }
    if a.ndim() == 1 {
        (left, gradient) = (a.expand_dims(0), gradient.expand_dims(-2));
    }
    if operand == 0 {
        return Ok(gradient.matmul(&right.matrix_transpose()));
    }
    if right.ndim() == 2 {
        // One matrix serves the whole stack, whose rows then count as those of one matrix.
        let rows = left.shape().iter().rev().skip(1).product();
        (left, gradient) = (left.reshape([rows, right.shape()[0]]), gradient.reshape([rows, right.shape()[1]]));
    }
    let product = left.matrix_transpose().matmul(&gradient);
    Ok(if b.ndim() == 1 { product.squeeze(-1) } else { product })
}
