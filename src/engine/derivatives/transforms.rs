//! Derivatives of closures.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;

use super::collection::{Arrays, Outcome};
use super::trace::Mode;
use super::tracer::{Tape, Tracer};
use crate::engine::{Array, Caller};
use crate::error::{Error, Result, ensure};

/// The gradient at `x` of the sum of what `f` gives, in the form of `x`.
///
/// `f` may branch, loop, read values and take derivatives itself. Outside it, nothing is recorded.
///
/// ```
/// use gridstride::{Array, Device, grad};
///
/// let x = Array::from_slice(&Device::best()?, [2], &[1.0_f32, 2.0]);
/// assert_eq!(grad(|x| x.pow(3), &x)?.to_vec::<f32>()?, [3.0, 12.0]);
/// assert_eq!(grad(|x| grad(|x| x.pow(3), x), &x)?.to_vec::<f32>()?, [6.0, 12.0]);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[track_caller]
pub fn grad<X: Arrays, Y: Outcome<Arrays = Array>>(f: impl FnOnce(&X) -> Y, x: &X) -> Result<X> {
    gradient(f, x).map(|(_, gradient)| gradient).map_err(blame("grad"))
}

/// What `f` gives at `x`, and the gradient of the sum of its first array. Any further arrays are auxiliary results.
///
/// ```
/// use gridstride::{Array, Device, value_and_grad};
///
/// let device = Device::best()?;
/// let line = (Array::from_slice(&device, [], &[2.0_f32]), Array::from_slice(&device, [], &[1.0_f32]));
/// let x = Array::from_slice(&device, [2], &[1.0_f32, 2.0]);
/// let loss_and_fit = |(slope, offset): &(Array, Array)| {
///     let fit = slope * &x + offset;
///     (fit.square().sum(..), fit)
/// };
/// let ((loss, fit), (by_slope, _)) = value_and_grad(loss_and_fit, &line)?;
/// assert_eq!((loss.item::<f32>()?, fit.to_vec::<f32>()?, by_slope.item::<f32>()?), (34.0, vec![3.0, 5.0], 26.0));
/// # Ok::<(), gridstride::Error>(())
/// ```
#[track_caller]
pub fn value_and_grad<X: Arrays, Y: Outcome>(f: impl FnOnce(&X) -> Y, x: &X) -> Result<(Y::Arrays, X)> {
    gradient(f, x).map_err(blame("value_and_grad"))
}

/// What `f` gives at `x`, and the means to multiply any number of vectors by its Jacobian from the left.
#[track_caller]
pub fn vjp<X: Arrays, Y: Arrays, R: Outcome<Arrays = Y>>(
    f: impl FnOnce(&X) -> R,
    x: &X,
) -> Result<(Y, Pullback<X, Y>)> {
    let (y, tape) = record(f, x).map_err(blame("vjp"))?;
    let results = y.to_arrays().len();
    Ok((y, Pullback { x: x.map_arrays(&mut Array::clone), tape, results, y: PhantomData }))
}

/// What `f` gives at `x`, and its derivative along `v`, in one pass that records nothing.
///
/// ```
/// use gridstride::{Array, Device, grad, jvp};
///
/// let x = Array::from_slice(&Device::best()?, [2], &[1.0_f32, 2.0]);
/// let (_, hessian_times_ones) = jvp(|x| grad(|x| x.prod(..).square(), x), &x, &x.ones_like())?;
/// assert_eq!(hessian_times_ones.to_vec::<f32>()?, [16.0, 10.0]);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[track_caller]
pub fn jvp<X: Arrays, Y: Outcome>(f: impl FnOnce(&X) -> Y, x: &X, v: &X) -> Result<(Y::Arrays, Y::Arrays)> {
    let push_forward = || {
        let (mut tracer, mut inputs, tangents) = (Tracer::new(Mode::Forward), x.to_arrays(), v.to_arrays());
        ensure_as_many("tangents", &tangents, inputs.len())?;
        ensure!(v.pairs_with(x), Argument, "the tangents have other keys or places than their arrays");
        inputs.iter_mut().zip(&tangents).try_for_each(|(input, tangent)| tracer.watch(input, Some(tangent)))?;
        let y = f(&x.with_arrays(inputs)).into_result()?;
        let mut results = y.to_arrays();
        let tangents: Vec<_> = results.iter_mut().map(|result| tracer.tangent(result)).collect::<Result<_>>()?;
        Ok((y.with_arrays(results), y.with_arrays(tangents)))
    };
    push_forward().map_err(blame("jvp"))
}

/// The same arrays as constants: derivatives do not pass through the result.
pub fn stop_gradient<X: Arrays>(x: &X) -> X {
    x.map_arrays(&mut Array::stop_gradient)
}

/// The transposed Jacobian of a function from `X` to `Y` at one point, from [`vjp`]. It holds the arrays that it needs.
pub struct Pullback<X, Y> {
    x: X,
    tape: Tape,
    results: usize,
    y: PhantomData<fn(&Y)>,
}

impl<X: Arrays, Y: Arrays> Pullback<X, Y> {
    /// The gradient of the sum of the function's results, each multiplied by its counterpart in `v`.
    #[track_caller]
    pub fn apply(&self, v: &Y) -> Result<X> {
        let _caller = Caller::enter(Location::caller());
        let cotangents = v.to_arrays();
        let gradients = ensure_as_many("cotangents", &cotangents, self.results)
            .and_then(|()| self.tape.clone().pull_back(&cotangents));
        Ok(self.x.with_arrays(gradients.map_err(blame("vjp"))?))
    }
}

impl<X, Y> fmt::Debug for Pullback<X, Y> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pullback").finish_non_exhaustive()
    }
}

fn record<X: Arrays, Y: Outcome>(f: impl FnOnce(&X) -> Y, x: &X) -> Result<(Y::Arrays, Tape)> {
    let (mut tracer, mut inputs) = (Tracer::new(Mode::Reverse), x.to_arrays());
    inputs.iter_mut().try_for_each(|input| tracer.watch(input, None))?;
    let y = f(&x.with_arrays(inputs)).into_result()?;
    let mut results = y.to_arrays();
    let tape = tracer.into_tape(&mut results)?;
    Ok((y.with_arrays(results), tape))
}

#[track_caller]
fn gradient<X: Arrays, Y: Outcome>(f: impl FnOnce(&X) -> Y, x: &X) -> Result<(Y::Arrays, X)> {
    let (y, tape) = record(f, x)?;
    let _caller = Caller::enter(Location::caller());
    Ok((y, x.with_arrays(tape.gradient()?)))
}

fn ensure_as_many(noun: &str, given: &[Array], wanted: usize) -> Result<()> {
    ensure!(given.len() == wanted, Argument, "there are {} {noun} for {wanted} arrays", given.len());
    Ok(())
}

/// Names the caller in an error that names no operation yet.
#[track_caller]
fn blame(name: &'static str) -> impl FnOnce(Error) -> Error {
    let location = Location::caller();
    move |error| error.or_blame(name, location)
}
