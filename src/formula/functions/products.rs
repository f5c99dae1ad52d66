//! Sums of products, norms, and comparison within a tolerance.

use super::Function;
use super::arguments::{Arguments, integers, number, text};
use super::table::row;
use crate::formula::value::Value;
use crate::{Array, Axes, Error, ErrorKind, Result};

pub(super) static FUNCTIONS: &[Function] = &[
    // The order of the products is always chosen, whatever `optimize` says.
    row("einsum", "subscripts *operands optimize", |a| Ok(crate::einsum(&a.required("subscripts", text)?, a.rest()?))),
    row("norm", "x ord axis keepdims", norm),
    row("layer_norm", "x weight bias eps axis", layer_norm),
    row("isclose", "a b rtol atol equal_nan", isclose),
    row("allclose", "a b rtol atol equal_nan", |a| Ok(isclose(a)?.all(..))),
];

fn norm(a: &mut Arguments<'_>) -> Result<Array> {
    let invalid = |why: &str| Error::new(ErrorKind::Argument, format!("norm: {why}"));
    let x = a.x()?;
    let axes = a.optional("axis", integers)?.unwrap_or_else(|| (0..x.ndim() as isize).collect());
    let keepdims = a.flag_or("keepdims", false)?;
    let reduced = if keepdims { Axes::kept(&axes[..]) } else { Axes::from(&axes[..]) };
    let order = match a.optional("ord", Ok)? {
        None => return Ok(x.norm(reduced)),
        Some(Value::Text(name)) if &*name == "fro" && axes.len() == 2 => return Ok(x.norm(reduced)),
        Some(Value::Text(_)) => return Err(invalid("the only named `ord` is 'fro', for two axes")),
        Some(order) => number(order)?.to_f64(),
    };
    // A matrix norm is the extreme among the sums of its columns or of its rows.
    let (summed, other) = match (&axes[..], order.abs()) {
        ([_], _) => return Ok(x.vector_norm(order, reduced)),
        (&[rows, columns], 1.0) => (rows, columns),
        (&[rows, columns], f64::INFINITY) => (columns, rows),
        ([_, _], _) => return Err(invalid("for two axes, `ord` must be 'fro', 1, -1, inf or -inf")),
        _ => return Err(invalid(&format!("`ord` needs one axis or two, not {axes:?} of shape {:?}", x.shape()))),
    };
    let extreme = x.vector_norm(1.0, Axes::kept(summed)).vector_norm(f64::INFINITY.copysign(order), Axes::kept(other));
    // This also refuses an axis that is given twice.
    let squeezed = extreme.squeeze(axes);
    squeezed.check()?;
    Ok(if keepdims { extreme } else { squeezed })
}

fn layer_norm(a: &mut Arguments<'_>) -> Result<Array> {
    let mut y = a.x()?.layer_norm(a.axes_or_last()?, a.float_or("eps", 1e-5)?);
    let (device, dtype) = (a.device, y.dtype());
    if let Some(weight) = a.optional("weight", |value| value.into_operand(device, Some(dtype)))? {
        y *= weight;
    }
    if let Some(bias) = a.optional("bias", |value| value.into_operand(device, Some(dtype)))? {
        y += bias;
    }
    Ok(y)
}

fn isclose(a: &mut Arguments<'_>) -> Result<Array> {
    let [x, y] = a.operands(["a", "b"])?;
    let close = x.isclose(&y, a.float_or("rtol", 1e-5)?, a.float_or("atol", 1e-8)?);
    Ok(if a.flag_or("equal_nan", false)? { close | (x.isnan() & y.isnan()) } else { close })
}
