//! Scans, sorting, searching and quantiles, under NumPy's keywords.

use super::arguments::{Arguments, count, dtype, number};
use super::table::row;
use super::{Body, Function};
use crate::formula::arithmetic::apply;
use crate::formula::value::Value;
use crate::{Array, Result};

pub(super) static FUNCTIONS: &[Function] = &[
    row("cumsum", "x|a axis dtype", |a| scan(a, Array::cumsum)),
    row("cumprod", "x|a axis dtype", |a| scan(a, Array::cumprod)),
    row("sort", "x|a axis kind * stable", |a| sort(a, Array::sort)),
    row("argsort", "x|a axis kind * stable", |a| sort(a, Array::argsort)),
    row("searchsorted", "x|a v side", searchsorted),
    Function { name: "top_k", signature: "x|a k axis", body: Body::Several(top_k) },
    row("median", "x|a axis * keepdims", |a| Ok(a.x()?.median(a.axes()?))),
    row("quantile", "x|a q axis * keepdims", quantile),
];

/// The operand and its axis. Without an axis, it is flattened.
fn along(a: &mut Arguments<'_>, default: Option<isize>) -> Result<(Array, isize)> {
    let axis = if a.has("axis") { a.optional("axis", |axis| axis.integer())? } else { default };
    let x = a.x()?;
    Ok(match axis {
        Some(axis) => (x, axis),
        None => (x.reshape([-1_isize]), 0),
    })
}

fn scan(a: &mut Arguments<'_>, scan: fn(&Array, isize) -> Array) -> Result<Array> {
    let (x, axis) = along(a, None)?;
    Ok(match a.optional("dtype", dtype)? {
        Some(dtype) => scan(&x.astype(dtype), axis).astype(dtype),
        None => scan(&x, axis),
    })
}

/// A stable sort satisfies every `kind`, and either value of `stable`.
fn sort(a: &mut Arguments<'_>, sort: fn(&Array, isize) -> Array) -> Result<Array> {
    a.optional("kind", |kind| choice(&kind, &["stable", "quicksort", "mergesort", "heapsort"]))?;
    a.flag_or("stable", true)?;
    let (x, axis) = along(a, Some(-1))?;
    Ok(sort(&x, axis))
}

fn choice(value: &Value, choices: &[&'static str]) -> Result<&'static str> {
    let found = choices.iter().find(|&&choice| matches!(value, Value::Text(text) if **text == *choice));
    found.copied().ok_or_else(|| value.is_not(&format!("one of '{}'", choices.join("', '"))))
}

fn searchsorted(a: &mut Arguments<'_>) -> Result<Array> {
    let name = match a.optional("side", |side| choice(&side, &["left", "right"]))? {
        Some("right") => "searchsorted_right",
        _ => "searchsorted",
    };
    apply(a.device, name, &mut [a.required("x", Ok)?, a.required("v", Ok)?])
}

fn top_k(a: &mut Arguments<'_>) -> Result<Vec<Array>> {
    let (x, axis) = along(a, Some(-1))?;
    Ok(<[Array; 2]>::from(x.top_k(a.required("k", count)?, axis)).into())
}

fn quantile(a: &mut Arguments<'_>) -> Result<Array> {
    let (x, axes) = (a.x()?, a.axes()?);
    a.required("q", |q| match &q {
        Value::Number(q) => Ok(x.quantile(q.to_f64(), axes)),
        Value::Sequence(list) => {
            let shares = list.items.iter().map(|q| number(q.clone()).map(crate::Scalar::to_f64));
            Ok(x.quantiles(&shares.collect::<Result<Vec<_>>>()?, axes))
        }
        _ => Err(q.is_not("a number or a list of numbers")),
    })
}
