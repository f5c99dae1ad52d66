//! Running sums and products.

mod host;
mod kernel;

use std::sync::Arc;

pub(super) use kernel::scan;

use super::lines::fused_with_room;
use crate::engine::{Algorithm, Array, Call, Job, Operation, Options, Output, Work};
use crate::layout::Axes;
use crate::ops::composed::accumulator;

impl Array {
    /// The running sum along an axis, with the types of [`sum`](Array::sum).
    ///
    /// Floats are added as a tree, so the running sum of positive numbers can step back by a rounding error.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// let x = Array::from_slice(&Device::best()?, [2, 3], &[1, 2, 3, 4, 5, 6]);
    /// assert_eq!(x.cumsum(-1).to_vec::<i32>()?, [1, 3, 6, 4, 9, 15]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn cumsum(&self, axis: impl Into<Axes>) -> Array {
        self.call_along("cumsum", &axis.into(), Options::default())
    }

    /// The running product along an axis, with the types of [`sum`](Array::sum).
    ///
    /// Floats are multiplied as a tree, so a run of factors can overflow even though earlier ones are tiny or zero.
    #[track_caller]
    pub fn cumprod(&self, axis: impl Into<Axes>) -> Array {
        self.call_along("cumprod", &axis.into(), Options::default())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Running {
    Sum,
    Product,
}

impl Running {
    /// The elementwise function that combines two values.
    fn function(self) -> &'static str {
        match self {
            Self::Sum => "add",
            Self::Product => "multiply",
        }
    }

    fn identity(self) -> u8 {
        u8::from(self == Self::Product)
    }
}

pub(super) fn operations() -> [Operation; 2] {
    [operation("cumsum", Running::Sum), operation("cumprod", Running::Product)]
}

fn operation(name: &str, running: Running) -> Operation {
    let rule = |call: &Call<'_>| {
        let [x] = call.exactly()?;
        let dtype = if x.dtype().is_float() { x.dtype() } else { accumulator(x.dtype()) };
        Ok(vec![Output::new(x.shape(), dtype)])
    };
    let algorithm = Algorithm::with_name("reduce_then_scan").suitability(|_| 0.8).implementation(move |call| {
        let (x, axis) = (call.operands()[0].cast(call.output()?.dtype().unhalved())?, call.axes()[0]);
        let launch =
            Arc::new(move |job: &Job<'_>| scan(job, fused_with_room(job, &job.operands[0])?, axis, running, job.dtype));
        match call.device().packs_apart(call.output()?.dtype(), x.len(), x.shape()[x.ndim() - 1]) {
            true => call.pending_unhalved(Work::Launch(launch), [&x]),
            false => call.pending(Work::Launch(launch), [&x]),
        }
    });
    Operation::with_name(name, rule).along_axes().algorithm(algorithm)
}
