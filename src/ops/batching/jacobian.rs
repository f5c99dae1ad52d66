//! Whole matrices of derivatives: one pass of either mode, on a batch of unit vectors.

use std::panic::Location;

use super::vmap;
use crate::engine::{Array, Arrays, Caller, Outcome, grad, jvp, vjp};
use crate::error::{Error, ErrorKind, Result, ensure};

/// The derivative of each element that `f` gives by each element of `x`, in the form of `x`. Each array of it has the
/// axes of the result, and then its own.
///
/// It takes the mode that needs fewer unit vectors, or else the one that works. By a complex array, it is the derivative along the real axis, which
/// for a holomorphic function is its complex derivative.
///
/// ```
/// use gridstride::{Array, Device, jacobian};
///
/// let x = Array::from_slice(&Device::best()?, [2], &[2.0_f32, 3.0]);
/// assert_eq!(jacobian(|x| x.cumprod(0), &x)?.to_vec::<f32>()?, [1.0, 0.0, 3.0, 2.0]);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[track_caller]
pub fn jacobian<X: Arrays, Y: Outcome<Arrays = Array>>(f: impl Fn(&X) -> Y, x: &X) -> Result<X> {
    let location = Location::caller();
    let either = || {
        let lacks_rule = |error: &Error| error.kind() == ErrorKind::Derivative;
        let (inputs, (y, pullback)) = match vjp(&f, x) {
            Err(error) if lacks_rule(&error) => return by_columns(&f, x),
            recorded => (x.to_arrays(), recorded?),
        };
        ensure!(y.dtype().is_inexact(), Type, "derivatives are taken of floats, not of {}", y.dtype());
        let is_complex = inputs.iter().chain([&y]).any(|array| array.dtype().is_complex());
        if !inputs.is_empty() && (is_complex || elements(&inputs) < y.len()) {
            match by_columns(&f, x) {
                Err(error) if lacks_rule(&error) && !is_complex => {}
                columns => return columns,
            }
        }
        let _caller = Caller::enter(location);
        let rows = vmap(|unit| pullback.apply(unit), &units(&y, y.len(), 0))?;
        Ok(rows.map_arrays(&mut |rows| rows.reshape([y.shape(), &rows.shape()[1..]].concat())))
    };
    either().map_err(|error| blamed(error, "jacobian", location))
}

/// The second derivatives of the sum of what `f` gives, with the axes of `x` twice.
///
/// ```
/// use gridstride::{Array, Device, hessian};
///
/// let x = Array::from_slice(&Device::best()?, [2], &[1.0_f32, 2.0]);
/// assert_eq!(hessian(|x| x.prod(..).square(), &x)?.to_vec::<f32>()?, [8.0, 8.0, 8.0, 2.0]);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[track_caller]
pub fn hessian<Y: Outcome<Arrays = Array>>(f: impl FnOnce(&Array) -> Y, x: &Array) -> Result<Array> {
    let location = Location::caller();
    by_columns(|x| grad(f, x), x).map_err(|error| blamed(error, "hessian", location))
}

/// Names the caller, unless the error comes from a line of its function.
fn blamed(error: Error, name: &str, location: &'static Location<'static>) -> Error {
    if error.location().is_none_or(|at| at.file() == file!()) { error.blame(name, location) } else { error }
}

fn elements(arrays: &[Array]) -> usize {
    arrays.iter().map(Array::len).fold(0, usize::saturating_add)
}

/// So many arrays like this one, in which its elements in turn are 1, from the array `first` on.
fn units(like: &Array, count: usize, first: usize) -> Array {
    Array::eye(like.device(), count, like.len(), -(first as isize), like.dtype())
        .reshape([&[count], like.shape()].concat())
}

fn by_columns<X: Arrays, Y: Outcome<Arrays = Array>>(f: impl FnOnce(&X) -> Y, x: &X) -> Result<X> {
    let inputs = x.to_arrays();
    inputs.iter().try_for_each(|input| input.view().map(drop))?;
    let firsts = || inputs.iter().scan(0, |end, input| Some((input, std::mem::replace(end, *end + input.len()))));
    let count = elements(&inputs);
    let directions = x.with_arrays(firsts().map(|(input, first)| units(input, count, first)));
    let columns = vmap(|direction| jvp(f, x, direction).map(|(_, column)| column), &directions)?;
    let order: Vec<_> = (1..columns.ndim()).chain([0]).collect();
    let of_input = |(input, first): (&Array, usize)| {
        let own = columns.part(0, first, input.len())?.permute_dims(&order[..]);
        own.reshape([&columns.shape()[1..], input.shape()].concat()).checked()
    };
    Ok(x.with_arrays(firsts().map(of_input).collect::<Result<Vec<_>>>()?))
}
