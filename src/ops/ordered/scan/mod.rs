//! Running sums and products.

mod composed;
mod host;
mod kernel;
mod product;

use std::sync::Arc;

pub(super) use kernel::{Planner, scan};

use super::lines::fused_with_room;
use crate::codegen::{Op, Program};
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Attributes, Call, Implementation, Job, Linearity, Operation, Output, Work};
use crate::error::Result;
use crate::layout::{Axes, Layout};
use crate::ops::composed::accumulator;
use crate::ops::elementwise::function;

/// For GPUs, and for the CPU.
pub(super) const PLANNERS: [Planner; 2] = [kernel::divide, host::divide];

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
        self.call_along("cumsum", &axis.into(), Attributes::default())
    }

    /// The running product along an axis, with the types of [`sum`](Array::sum).
    ///
    /// Each product of floats is right whenever it fits, whatever the other products come to.
    #[track_caller]
    pub fn cumprod(&self, axis: impl Into<Axes>) -> Array {
        self.call_along("cumprod", &axis.into(), Attributes::default())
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
fn pending(x: &Array, axis: usize, running: Running, dtype: DType, planner: Planner) -> Result<Array> {
    let launch =
        move |job: &Job<'_>| scan(job, fused_with_room(job, &job.operands[0], 1)?, axis, running, job.dtype, planner);
    let operands = [x.view()?.clone()].into_iter().collect();
    Array::pending(x.device(), Work::Launch(Arc::new(launch)), operands, Layout::dense(x.shape())?, dtype)
}

pub(super) fn operations() -> Vec<Operation> {
    let sum = operation("cumsum", Running::Sum).linear(Linearity::Joint, |call, _, gradient| {
        let axis = call.axes()[0];
        Ok(gradient.flip(axis).cumsum(axis as isize).flip(axis))
    });
    let product = operation("cumprod", Running::Product)
        .forward(|call, _, tangent| Ok(vec![product::tangent(call, tangent)?]))
        .reverse(|call, _, gradients| product::gradient(call, &gradients[0]));
    let scans = vec![
        sum.description("The running sum along an axis, or through the flattened array."),
        product.description("The running product along an axis, or through the flattened array."),
    ];
    [scans, composed::operations()].concat()
}

fn operation(name: &str, running: Running) -> Operation {
    let rule = |call: &Call<'_>| {
        let [x] = call.exactly()?;
        let dtype = if x.dtype().is_float() { x.dtype() } else { accumulator(x.dtype()) };
        Ok(vec![Output::new(x.shape(), dtype)])
    };
    let algorithm =
        Algorithm::with_name("reduce_then_scan").suitability(|_| 0.8).planned(PLANNERS, move |call, planner| {
            let (dtype, axis) = (call.output()?.dtype(), call.axes()[0]);
            let x = call.operands()[0].cast(dtype.unhalved())?;
            let result = match call.device().needs_packing_pass(dtype, x.len(), x.shape()[x.ndim() - 1]) {
                _ if running == Running::Product && dtype.is_float() => product::running(&x, axis, planner),
                true => pending(&x, axis, running, x.dtype(), planner),
                false => pending(&x, axis, running, dtype, planner),
            };
            Ok(Implementation::composition([result?.cast(dtype)?]))
        });
    Operation::with_name(name, rule)
        .operand("x|a")
        .attribute("axis", None::<isize>)
        .attribute("dtype", None::<DType>)
        .algorithm(algorithm)
        .entry(|a| {
            let ((x, axis), name) = (a.along()?, a.operation.name());
            a.in_dtype(&x, |x| x.call_along(name, &axis.into(), Attributes::default()))
        })
}
