//! The derivatives of gathers and of sums by index, which are each other's transposes.

use super::{pick, pick_along};
use crate::dtype::DType;
use crate::engine::{Array, Attributes, Call};
use crate::error::Result;
use crate::ops::create::indices;

pub(super) fn add_back(call: &Call<'_>, _: usize, gradient: &Array) -> Result<Array> {
    let [zeros, positions] = call.exactly()?;
    Ok(added(zeros, positions, gradient, call.axes()[0]))
}

pub(super) fn take_back_sums(call: &Call<'_>, operand: usize, gradient: &Array) -> Result<Array> {
    if operand == 0 { Ok(gradient.clone()) } else { pick(gradient, &call.operands()[1], call.axes()[0]) }
}

/// `index_add`, for positions that are known to be in range.
pub(super) fn added(x: &Array, positions: &Array, values: &Array, axis: usize) -> Array {
    x.device().call("index_add", [x, positions, values], Some(&Attributes::along(&[axis])))
}

pub(super) fn put_back_along(call: &Call<'_>, _: usize, gradient: &Array) -> Result<Array> {
    let [zeros, positions] = call.exactly()?;
    let sources =
        pick_along(&indices(call.device(), zeros.len())?.0.reshape(zeros.shape()), positions, call.axes()[0])?;
    Ok(added(&zeros.reshape([zeros.len()]), &sources, gradient, 0).reshape(zeros.shape()))
}

/// The gradient at a position goes to the last value that was put there, or else to the array.
pub(super) fn take_back_puts(call: &Call<'_>, operand: usize, gradient: &Array) -> Result<Array> {
    let ([_, positions, _], axis, device) = (call.exactly()?, call.axes()[0], call.device());
    let put = |x: &Array, values: &Array, axis| {
        device.call("index_put", [x, positions, values], Some(&Attributes::along(&[axis])))
    };
    if operand == 0 {
        return Ok(put(gradient, &Array::literal(device, 0.into(), gradient.dtype())?, axis));
    }
    let places = indices(device, positions.len())?.0.reshape(positions.shape());
    let lasts = put(&Array::zeros(device, [gradient.shape()[axis]], DType::I32), &places, 0);
    let later: Vec<_> = (positions.ndim()..).take(gradient.ndim() - axis - 1).collect();
    Ok(pick(&lasts, positions, 0)?.equal(places).expand_dims(later).select(pick(gradient, positions, axis)?, 0))
}
