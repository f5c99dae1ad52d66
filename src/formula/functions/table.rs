//! One row for each function that takes options, under NumPy's keywords.

use super::arguments::{Arguments, count, dtype, integers, number};
use super::{Body, Function};
use crate::formula::arithmetic::apply;
use crate::formula::convert::literal_type;
use crate::formula::value::Value;
use crate::{Array, Axes, DType, Error, ErrorKind, Result, Scalar};

pub(super) const fn row(
    name: &'static str,
    signature: &'static str,
    body: fn(&mut Arguments<'_>) -> Result<Array>,
) -> Function {
    Function { name, signature, body: Body::One(body) }
}

pub(super) static FUNCTIONS: &[Function] = &[
    // Maths and activations
    row("astype", "x dtype", astype),
    row("clip", "x|a min|a_min max|a_max", clip),
    row("round", "x|a decimals", round),
    row("leaky_relu", "x slope", leaky_relu),
    row("stop_gradient", "x", |a| Ok(a.x()?.stop_gradient())),
    // Creation
    row("zeros", "shape dtype", |a| Ok(Array::zeros(a.device, a.shape()?, a.dtype_or(DType::F32)?))),
    row("ones", "shape dtype", |a| Ok(Array::ones(a.device, a.shape()?, a.dtype_or(DType::F32)?))),
    row("full", "shape fill_value dtype", full),
    row("arange", "start stop step dtype", arange),
    row("linspace", "start stop num endpoint * dtype", linspace),
    row("eye", "N M k dtype", eye),
    // Shape
    row("reshape", "x|a shape", |a| Ok(a.x()?.reshape(a.required("shape", integers)?))),
    row("permute_dims", "x|a axes", permute_dims),
    row("flip", "x|m axis", |a| Ok(a.x()?.flip(a.axes()?))),
    row("broadcast_to", "x|array shape", |a| Ok(a.x()?.broadcast_to(a.shape()?))),
    row("expand_dims", "x|a axis", |a| Ok(a.x()?.expand_dims(a.required("axis", integers)?))),
    row("squeeze", "x|a axis", |a| Ok(a.x()?.squeeze(a.axes()?))),
    row("diagonal", "x|a offset axis1 axis2", diagonal),
    row("concat", "arrays axis", concat),
    row("stack", "arrays axis", |a| Ok(crate::stack(a.arrays()?, a.integer_or("axis", 0)?))),
    // Reduction
    row("sum", "x|a axis dtype * keepdims", |a| reduce_as(a, |x, axes| x.sum(axes))),
    row("prod", "x|a axis dtype * keepdims", |a| reduce_as(a, |x, axes| x.prod(axes))),
    row("mean", "x|a axis dtype * keepdims", |a| reduce_as(a, |x, axes| x.mean(axes))),
    row("var", "x|a axis dtype * ddof|correction keepdims", |a| spread(a, |x, axes, ddof| x.var_ddof(axes, ddof))),
    row("std", "x|a axis dtype * ddof|correction keepdims", |a| spread(a, |x, axes, ddof| x.std_ddof(axes, ddof))),
    row("min", "x|a axis * keepdims", |a| Ok(a.x()?.min(a.axes()?))),
    row("max", "x|a axis * keepdims", |a| Ok(a.x()?.max(a.axes()?))),
    row("argmin", "x|a axis * keepdims", |a| Ok(a.x()?.argmin(a.axes()?))),
    row("argmax", "x|a axis * keepdims", |a| Ok(a.x()?.argmax(a.axes()?))),
    row("any", "x|a axis * keepdims", |a| Ok(a.x()?.any(a.axes()?))),
    row("all", "x|a axis * keepdims", |a| Ok(a.x()?.all(a.axes()?))),
    row("logsumexp", "x|a axis * keepdims", |a| Ok(a.x()?.logsumexp(a.axes()?))),
    row("softmax", "x axis", |a| Ok(a.x()?.softmax(a.axes_or_last()?))),
    row("log_softmax", "x axis", |a| Ok(a.x()?.log_softmax(a.axes_or_last()?))),
];

fn astype(a: &mut Arguments<'_>) -> Result<Array> {
    let (device, dtype) = (a.device, a.required("dtype", dtype)?);
    Ok(a.required("x", |x| x.into_array(device, Some(dtype)))?.astype(dtype))
}

fn clip(a: &mut Arguments<'_>) -> Result<Array> {
    let x = a.required("x", Ok)?;
    match (a.optional("min", Ok)?, a.optional("max", Ok)?) {
        (Some(min), Some(max)) => apply(a.device, "clip", &mut [x, min, max]),
        (Some(min), None) => apply(a.device, "maximum", &mut [x, min]),
        (None, Some(max)) => apply(a.device, "minimum", &mut [x, max]),
        (None, None) => x.into_array(a.device, None),
    }
}

fn round(a: &mut Arguments<'_>) -> Result<Array> {
    let (x, decimals) = (a.x()?, a.integer_or("decimals", 0)?);
    let scale = 10_f64.powf(decimals.unsigned_abs() as f64);
    // A half could not hold the scaled number.
    let (dtype, wide) = (x.dtype(), if x.dtype().size() == 2 { x.astype(DType::F32) } else { x.clone() });
    Ok(match (decimals, dtype.is_float()) {
        (0, _) | (1.., false) => x.round(),
        (1.., true) => ((wide * scale).round() / scale).astype(dtype),
        (_, true) => ((wide / scale).round() * scale).astype(dtype),
        (_, false) => return Err(Error::new(ErrorKind::Type, "round: negative decimals need a float array")),
    })
}

fn leaky_relu(a: &mut Arguments<'_>) -> Result<Array> {
    let slope = a.optional("slope", Ok)?.unwrap_or(Value::Number(Scalar::Float(0.01)));
    apply(a.device, "leaky_relu", &mut [a.required("x", Ok)?, slope])
}

fn full(a: &mut Arguments<'_>) -> Result<Array> {
    let (shape, dtype) = (a.shape()?, a.optional("dtype", dtype)?);
    Ok(match a.required("fill_value", Ok)? {
        Value::Number(fill) => Array::full(a.device, shape, fill, dtype.unwrap_or(literal_type(&[fill], None))),
        fill => {
            let fill = fill.into_array(a.device, dtype)?;
            fill.astype(dtype.unwrap_or(fill.dtype())).broadcast_to(shape)
        }
    })
}

fn arange(a: &mut Arguments<'_>) -> Result<Array> {
    let (start, stop) = match (a.optional("start", number)?, a.optional("stop", number)?) {
        (Some(start), Some(stop)) => (start, stop),
        (Some(stop), None) | (None, Some(stop)) => (Scalar::Int(0), stop),
        (None, None) => return Err(Error::new(ErrorKind::Argument, "arange needs the argument `stop`")),
    };
    let step = a.optional("step", number)?.unwrap_or(Scalar::Int(1));
    let dtype = a.dtype_or(literal_type(&[start, stop, step], Some(DType::I32)))?;
    Ok(Array::arange(a.device, start, stop, step, dtype))
}

fn linspace(a: &mut Arguments<'_>) -> Result<Array> {
    let (device, dtype) = (a.device, a.dtype_or(DType::F32)?);
    let points = a.optional("num", count)?.unwrap_or(50);
    let endpoint = a.flag_or("endpoint", true)? || points == 0;
    let between = |start: f64, stop: f64, dtype| {
        let last = if endpoint { stop } else { stop - (stop - start) / points as f64 };
        Array::linspace(device, start, last, points, dtype)
    };
    Ok(match (a.required("start", Ok)?, a.required("stop", Ok)?) {
        (Value::Number(start), Value::Number(stop)) => between(start.to_f64(), stop.to_f64(), dtype),
        // Ends that are arrays, as in `linspace(min(x), max(x))`: the points run along a new first axis.
        (start, stop) => {
            let is_wide = |end: &Value| matches!(end, Value::Array(array) if array.dtype() == DType::F64);
            let wide = (dtype == DType::F64 || is_wide(&start) || is_wide(&stop)).then_some(DType::F64);
            let (start, stop) = (start.into_array(device, wide)?, stop.into_array(device, wide)?);
            let new_axes: Vec<usize> = (1..=start.ndim().max(stop.ndim())).collect();
            let fraction = between(0.0, 1.0, wide.unwrap_or(DType::F32)).expand_dims(new_axes);
            let values = start * (1.0 - &fraction) + stop * fraction;
            if dtype.is_float() { values } else { values.floor() }.astype(dtype)
        }
    })
}

fn eye(a: &mut Arguments<'_>) -> Result<Array> {
    let rows = a.required("N", count)?;
    let columns = a.optional("M", count)?.unwrap_or(rows);
    Ok(Array::eye(a.device, rows, columns, a.integer_or("k", 0)?, a.dtype_or(DType::F32)?))
}

fn permute_dims(a: &mut Arguments<'_>) -> Result<Array> {
    let x = a.x()?;
    Ok(a.optional("axes", integers)?.map_or_else(|| x.t(), |axes| x.permute_dims(axes.as_slice())))
}

fn diagonal(a: &mut Arguments<'_>) -> Result<Array> {
    Ok(a.x()?.diagonal(a.integer_or("offset", 0)?, a.integer_or("axis1", 0)?, a.integer_or("axis2", 1)?))
}

fn concat(a: &mut Arguments<'_>) -> Result<Array> {
    let arrays = a.arrays()?;
    Ok(match a.optional("axis", |axis| axis.integer())? {
        None if a.has("axis") => crate::concat(arrays.iter().map(|array| array.reshape([-1_isize])), 0),
        axis => crate::concat(arrays, axis.unwrap_or(0)),
    })
}

/// A reduction with NumPy's `dtype`: the type of both the elements and the result.
fn reduce_as(a: &mut Arguments<'_>, reduce: impl FnOnce(Array, Axes) -> Array) -> Result<Array> {
    let (x, axes) = (a.x()?, a.axes()?);
    Ok(match a.optional("dtype", dtype)? {
        Some(dtype) => reduce(x.astype(dtype), axes).astype(dtype),
        None => reduce(x, axes),
    })
}

fn spread(a: &mut Arguments<'_>, reduce: fn(Array, Axes, usize) -> Array) -> Result<Array> {
    let (x, ddof) = (a.x()?, a.optional("ddof", count)?.unwrap_or(0));
    let x = match a.optional("dtype", dtype)? {
        // That is the type of their result in any case, and they keep their digits.
        Some(DType::F32) if !x.dtype().is_float() => x,
        Some(dtype) if dtype.is_float() => x.astype(dtype),
        Some(dtype) => {
            return Err(Error::new(ErrorKind::Type, format!("{} needs a float type, not {dtype}", a.function)));
        }
        None => x,
    };
    Ok(reduce(x, a.axes()?, ddof))
}
