//! The derivatives of gathers and of sums by index, which are each other's transposes.

use smallvec::smallvec;

use super::{pick, pick_along};
use crate::engine::{Array, Call, Linearity, Operation, Options};
use crate::error::Result;
use crate::ops::create::indices;

pub(in crate::ops) fn attach(operation: Operation) -> Operation {
    let transposed = match operation.name() {
        "take" => |call: &Call<'_>, _, gradient: &Array| {
            let [zeros, positions] = call.exactly()?;
            Ok(added(zeros, positions, gradient, call.axes()[0]))
        },
        "take_along_axis" => put_back_along,
        "index_add" => |call: &Call<'_>, operand, gradient: &Array| match operand {
            0 => Ok(gradient.clone()),
            _ => pick(gradient, &call.operands()[1], call.axes()[0]),
        },
        _ => return operation,
    };
    operation.linear(Linearity::Indexed, transposed)
}

/// `index_add`, for positions that are known to be in range.
fn added(x: &Array, positions: &Array, values: &Array, axis: usize) -> Array {
    x.device().call("index_add", [x, positions, values], Some(&Options::along(smallvec![axis])))
}

fn put_back_along(call: &Call<'_>, _: usize, gradient: &Array) -> Result<Array> {
    let [zeros, positions] = call.exactly()?;
    let sources =
        pick_along(&indices(call.device(), zeros.len())?.0.reshape(zeros.shape()), positions, call.axes()[0])?;
    Ok(added(&zeros.reshape([zeros.len()]), &sources, gradient, 0).reshape(zeros.shape()))
}
