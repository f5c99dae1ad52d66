//! `vmap`, and the derivatives that are made with it.

mod jacobian;
mod rules;

use std::panic::Location;

pub use jacobian::{hessian, jacobian};

use crate::engine::{Arrays, Batch, Outcome};
use crate::error::{Result, ensure, error};

/// Applies `f` to each position of the first axis of every array in `x`, and stacks the results.
///
/// `f` is called once, on arrays that lack that axis, and each of its operations runs once for the whole batch. What it
/// holds itself is shared by all members. Reading a value that differs between them is an error.
///
/// ```
/// use gridstride::{Array, Device, grad, vmap};
///
/// let device = Device::best()?;
/// let weights = Array::from_slice(&device, [2], &[1.0_f32, -1.0]);
/// let samples = Array::from_slice(&device, [3, 2], &[1.0_f32, 0.0, 2.0, 1.0, 0.0, 3.0]);
/// let gradients = vmap(|sample| grad(|w| w.dot(sample).square(), &weights), &samples)?;
/// assert_eq!(gradients.to_vec::<f32>()?, [2.0, 0.0, 4.0, 2.0, 0.0, -18.0]);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[track_caller]
pub fn vmap<X: Arrays, Y: Outcome>(f: impl FnOnce(&X) -> Y, x: &X) -> Result<Y::Arrays> {
    let location = Location::caller();
    let map = || {
        let wholes = x.to_arrays();
        wholes.iter().try_for_each(|whole| whole.view().map(drop))?;
        let first = wholes.first().ok_or_else(|| error!(Argument, "needs an array to map over"))?.shape();
        for shape in wholes.iter().map(|whole| whole.shape()) {
            ensure!(!shape.is_empty(), Shape, "an array of rank 0 has no axis to map over; let the closure hold it");
            ensure!(shape[0] == first[0], Shape, "shapes {first:?} and {shape:?} differ on their first axis");
        }
        let batch = Batch::open(first[0], rules::built_in);
        let members = wholes.into_iter().map(|whole| batch.member(whole)).collect::<Result<Vec<_>>>()?;
        let y = f(&x.with_arrays(members)).into_result()?;
        Ok(y.with_arrays(y.to_arrays().iter().map(|result| batch.whole(result)).collect::<Result<Vec<_>>>()?))
    };
    map().map_err(|error: crate::Error| error.or_blame("vmap", location))
}
