//! The functions that move, repeat, mask and cut arrays.

use super::arguments::{Arguments, count, counts, integers, number, text};
use super::table::row;
use super::{Body, Function};
use crate::formula::value::Value;
use crate::{Array, Error, ErrorKind, PadMode, Result, Scalar};

pub(super) static FUNCTIONS: &[Function] = &[
    row("roll", "x|a shift axis", roll),
    row("tile", "x|A reps", |a| Ok(a.x()?.tile(a.required("reps", counts)?))),
    row("repeat", "x|a repeats axis", repeat),
    row("tril", "x|m k", |a| Ok(a.x()?.tril(a.integer_or("k", 0)?))),
    row("triu", "x|m k", |a| Ok(a.x()?.triu(a.integer_or("k", 0)?))),
    row("pad", "x|array pad_width mode * constant_values", pad),
    row("matrix_transpose", "x", |a| Ok(a.x()?.matrix_transpose())),
    row("sliding_window_view", "x window_shape axis", sliding_window_view),
    Function { name: "split", signature: "x|ary indices_or_sections axis", body: Body::Several(split) },
    row("zeros_like", "x|a dtype", |a| Ok(model(a)?.zeros_like())),
    row("ones_like", "x|a dtype", |a| Ok(model(a)?.ones_like())),
    row("full_like", "x|a fill_value dtype", full_like),
];

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Argument, message)
}

fn roll(a: &mut Arguments<'_>) -> Result<Array> {
    let (x, shifts) = (a.x()?, a.required("shift", integers)?);
    let (start, axes) = match a.optional("axis", integers)? {
        Some(axes) => (x.clone(), axes),
        None => (x.reshape([-1]), vec![0]),
    };
    let moves = match (shifts.len(), axes.len()) {
        (1, moves) | (moves, 1) => moves,
        (moves, others) if moves == others => moves,
        _ => return Err(invalid(format!("roll: the shifts {shifts:?} do not pair up with the axes {axes:?}"))),
    };
    let pairs = shifts.iter().cycle().zip(axes.iter().cycle()).take(moves);
    Ok(pairs.fold(start, |rolled, (&shift, &axis)| rolled.roll(shift, axis)).reshape(x.shape()))
}

fn repeat(a: &mut Arguments<'_>) -> Result<Array> {
    let (x, repeats) = (a.x()?, a.required("repeats", count)?);
    Ok(match a.optional("axis", |axis| axis.integer())? {
        Some(axis) => x.repeat(repeats, axis),
        None => x.reshape([-1]).repeat(repeats, 0),
    })
}

/// A value before and after each axis, from one value, one pair, or a value or a pair for each axis.
fn sides<T: Copy>(value: Value, rank: usize, convert: fn(Value) -> Result<T>) -> Result<Vec<(T, T)>> {
    let pair = |value: &Value| match value {
        Value::Sequence(sequence) => match &sequence.items[..] {
            [both] => convert(both.clone()).map(|both| (both, both)),
            [before, after] => Ok((convert(before.clone())?, convert(after.clone())?)),
            items => Err(invalid(format!("expected a pair, found {} items", items.len()))),
        },
        _ => convert(value.clone()).map(|both| (both, both)),
    };
    let pairs = match &value {
        Value::Sequence(outer) if matches!(outer.items.first(), Some(Value::Sequence(_))) => {
            outer.items.iter().map(pair).collect::<Result<_>>()?
        }
        _ => vec![pair(&value)?],
    };
    match pairs.len() {
        1 => Ok(pairs.repeat(rank)),
        given if given == rank => Ok(pairs),
        given => Err(invalid(format!("{given} pairs do not fit an array of rank {rank}"))),
    }
}

fn pad(a: &mut Arguments<'_>) -> Result<Array> {
    let x = a.x()?;
    let widths = a.required("pad_width", |value| sides(value, x.ndim(), count))?;
    let values = a.optional("constant_values", |value| sides(value, x.ndim(), number))?;
    let mode = match (a.optional("mode", text)?.as_deref().unwrap_or("constant"), values) {
        ("constant", None) => PadMode::from(0),
        ("constant", Some(values)) => return Ok(pad_with(x, &widths, &values)),
        ("edge", None) => PadMode::Edge,
        ("reflect", None) => PadMode::Reflect,
        ("wrap", None) => PadMode::Wrap,
        (mode, Some(_)) => return Err(invalid(format!("pad: the mode '{mode}' takes no `constant_values`"))),
        (mode, None) => {
            return Err(invalid(format!("pad: the mode '{mode}' is none of 'constant', 'edge', 'reflect' and 'wrap'")));
        }
    };
    Ok(x.pad(widths, mode))
}

/// Where the sides' constants differ, corners get that of the later axis, as in NumPy.
fn pad_with(mut x: Array, widths: &[(usize, usize)], values: &[(Scalar, Scalar)]) -> Array {
    if let Some(&(first, _)) = values.first().filter(|&&(first, _)| values.iter().all(|&pair| pair == (first, first))) {
        return x.pad(widths, first);
    }
    for (axis, (&(before, after), &(low, high))) in widths.iter().zip(values).enumerate() {
        for (side, value) in [((before, 0), low), ((0, after), high)] {
            let mut only = vec![(0, 0); widths.len()];
            only[axis] = side;
            x = x.pad(only, value);
        }
    }
    x
}

fn sliding_window_view(a: &mut Arguments<'_>) -> Result<Array> {
    let (x, window) = (a.x()?, a.required("window_shape", counts)?);
    let rank = x.ndim() as isize;
    Ok(match a.optional("axis", integers)? {
        None => x.sliding_window_view(window, ..),
        Some(axes) if axes.len() != window.len() || axes.iter().any(|axis| !(-rank..rank).contains(axis)) => {
            x.sliding_window_view(window, axes)
        }
        // One axis at a time, since NumPy lets an axis occur twice.
        Some(axes) => {
            window.iter().zip(axes).fold(x, |x, (&size, axis)| x.sliding_window_view([size], axis.rem_euclid(rank)))
        }
    })
}

fn split(a: &mut Arguments<'_>) -> Result<Vec<Array>> {
    let (x, axis) = (a.x()?, a.integer_or("axis", 0)?);
    match a.required("indices_or_sections", Ok)? {
        positions @ Value::Sequence(_) => x.split_at(positions.integers()?, axis),
        sections => x.split(count(sections)?, axis),
    }
}

/// The operand, in the type asked for.
fn model(a: &mut Arguments<'_>) -> Result<Array> {
    let x = a.x()?;
    Ok(x.astype(a.dtype_or(x.dtype())?))
}

fn full_like(a: &mut Arguments<'_>) -> Result<Array> {
    let x = model(a)?;
    Ok(match a.required("fill_value", Ok)? {
        Value::Number(fill) => x.full_like(fill),
        fill => fill.into_array(a.device, Some(x.dtype()))?.astype(x.dtype()).broadcast_to(x.shape()),
    })
}
