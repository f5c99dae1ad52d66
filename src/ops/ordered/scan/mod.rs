//! Running sums and products.

mod host;
mod kernel;
pub(super) mod product;

use std::sync::Arc;

pub(super) use kernel::scan;

use super::lines::fused_with_room;
use crate::codegen::{Op, Program};
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Call, Implementation, Job, Operation, Options, Output, Work};
use crate::error::Result;
use crate::layout::{Axes, Layout};
use crate::ops::composed::accumulator;
use crate::ops::elementwise::function;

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
    /// Each product of floats is right whenever it fits, whatever the other products come to.
    #[track_caller]
    pub fn cumprod(&self, axis: impl Into<Axes>) -> Array {
        self.call_along("cumprod", &axis.into(), Options::default())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Running {
    Sum,
    /// Of integers.
    Product,
    /// The product of mantissas, as a mantissa.
    Mantissa,
    /// A sum that does not wrap.
    Exponent,
}

impl Running {
    /// The program that combines two values.
    fn combine(self, dtype: DType) -> Result<Program> {
        let mut program = Program::default();
        let pair = [0, 1].map(|k| program.push(Op::Argument(k), dtype));
        let result = match self {
            Self::Sum => program.apply(function("add")?, &pair, dtype)?,
            Self::Product => program.apply(function("multiply")?, &pair, dtype)?,
            Self::Mantissa => program.mantissa_product(pair)?[0],
            Self::Exponent => program.add_exponents(pair)?,
        };
        program.results.push(result);
        Ok(program)
    }

    fn identity(self) -> u8 {
        u8::from(matches!(self, Self::Product | Self::Mantissa))
    }
}

/// The scan of an array, stored in its own type or, if that is `f32`, perhaps as halves.
fn pending(x: &Array, axis: usize, running: Running, dtype: DType) -> Result<Array> {
    let launch = move |job: &Job<'_>| scan(job, fused_with_room(job, &job.operands[0])?, axis, running, job.dtype);
    let operands = [x.view()?.clone()].into_iter().collect();
    Array::pending(x.device(), Work::Launch(Arc::new(launch)), operands, Layout::dense(x.shape())?, dtype)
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
        let (dtype, axis) = (call.output()?.dtype(), call.axes()[0]);
        let x = call.operands()[0].cast(dtype.unhalved())?;
        let result = match call.device().packs_apart(dtype, x.len(), x.shape()[x.ndim() - 1]) {
            _ if running == Running::Product && dtype.is_float() => product::running(&x, axis),
            true => pending(&x, axis, running, x.dtype()),
            false => pending(&x, axis, running, dtype),
        };
        Ok(Implementation::composition([result?.cast(dtype)?]))
    });
    Operation::with_name(name, rule).along_axes().algorithm(algorithm)
}
