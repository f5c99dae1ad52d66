//! The functions that only look at an array in another way, for calls by name. They have no algorithms.

use crate::engine::{Arguments, Array, Operation};
use crate::error::Result;

pub(super) fn operations() -> Vec<Operation> {
    let view = |name, operand, entry| Operation::shorthand(name).entry(entry).operand(operand);
    vec![
        view("reshape", "x|a", |a| Ok(a.x()?.reshape(a.get::<Vec<isize>>("shape")?)))
            .required_attribute("shape")
            .description("The same elements in another shape. One extent can be -1."),
        view("permute_dims", "x|a", permute_dims)
            .attribute("axes", None::<isize>)
            .aliases(&["transpose"])
            .description("The axes in another order, by default the reverse."),
        view("matrix_transpose", "x", |a| Ok(a.x()?.matrix_transpose())).description("Swaps the last two axes."),
        view("flip", "x|m", |a| Ok(a.x()?.flip(a.axes()?)))
            .attribute("axis", None::<isize>)
            .description("Reverses these axes, by default all."),
        view("broadcast_to", "x|array", |a| Ok(a.x()?.broadcast_to(a.get::<Vec<usize>>("shape")?)))
            .required_attribute("shape")
            .description("Repeats the array to fill a shape, without a copy."),
        view("expand_dims", "x|a", |a| Ok(a.x()?.expand_dims(a.get::<Vec<isize>>("axis")?)))
            .required_attribute("axis")
            .description("Adds axes of extent 1."),
        view("squeeze", "x|a", |a| Ok(a.x()?.squeeze(a.axes()?)))
            .attribute("axis", None::<isize>)
            .description("Removes axes of extent 1, by default all."),
        view("diagonal", "x|a", |a| {
            Ok(a.x()?.diagonal(a.get("offset")?, a.get::<isize>("axis1")?, a.get::<isize>("axis2")?))
        })
        .attribute("offset", 0)
        .attribute("axis1", 0)
        .attribute("axis2", 1)
        .description("The elements `[i, i + offset]` of two axes, along a new last axis."),
        view("sliding_window_view", "x", sliding_window_view)
            .required_attribute("window_shape")
            .attribute("axis", None::<isize>)
            .description("Every window of this shape, along new last axes."),
        view("stop_gradient", "x", |a| Ok(a.x()?.stop_gradient()))
            .description("The same array, as a constant for derivatives."),
    ]
}

fn permute_dims(a: &mut Arguments<'_>) -> Result<Array> {
    let x = a.x()?;
    Ok(a.get::<Option<Vec<isize>>>("axes")?.map_or_else(|| x.t(), |axes| x.permute_dims(axes)))
}

fn sliding_window_view(a: &mut Arguments<'_>) -> Result<Array> {
    let (x, window) = (a.x()?, a.get::<Vec<usize>>("window_shape")?);
    let rank = x.ndim() as isize;
    Ok(match a.get::<Option<Vec<isize>>>("axis")? {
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
