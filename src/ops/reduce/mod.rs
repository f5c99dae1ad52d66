//! Reductions. An operation's result lacks the reduced axes; its method puts them back if asked.

#[cfg(not(target_arch = "wasm32"))]
mod components;
pub(super) mod derivatives;
mod folding;
mod host;
mod kernel;
mod norms;
mod reducer;
#[cfg(not(target_arch = "wasm32"))]
mod rows;
mod statistics;

use std::sync::Arc;

use reducer::{REDUCERS, Reducer};

use super::Expr;
use super::create::indices;
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Call, Implementation, Operation, Options, Output, Work};
use crate::error::{Result, ensure};
use crate::layout::{Axes, Dims, Index};

/// A reduction over up to this many elements becomes part of the expression around it.
pub(super) const MAX_UNROLLED: usize = 4;

macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident;)*) => {
        /// Reductions, over one axis (`-1`), several (`[0, 2]`) or all (`..`). See [`Axes::kept`] for `keepdims`.
        impl Array {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(&self, axes: impl Into<Axes>) -> Array {
                self.reduce(stringify!($name), &axes.into(), None)
            }
        )*}
    };
}

methods! {
    /// The sum, added pairwise. That of `bool` is `i32`, and that of `u8` is `u32`. Halves add up in `f32`.
    sum;
    /// The product, with the types of [`sum`](Array::sum).
    prod;
    /// The smallest element, or NaN if there is one.
    min;
    /// The largest element, or NaN if there is one.
    max;
    /// The row-major `i32` index, among the reduced axes, of the first NaN or else the first smallest element.
    argmin;
    /// The row-major `i32` index, among the reduced axes, of the first NaN or else the first largest element.
    argmax;
    /// Whether any element is not zero.
    any;
    /// Whether no element is zero.
    all;
    /// The mean.
    mean;
    /// `log(sum(exp(x)))`, without overflow on the way.
    logsumexp;
}

impl Array {
    /// Calls an operation along some axes, perhaps with a further operand.
    #[track_caller]
    fn reduce(&self, name: &str, axes: &Axes, more: Option<crate::Scalar>) -> Array {
        let mut options = Options::default();
        let checked = self.derive(name, || {
            options.axes = axes.ascending(self.ndim())?;
            Ok(self.clone())
        });
        let more = more
            .map(|number| Array::attempt(self.device(), name, || Array::literal(self.device(), number, DType::U32)));
        let result = self.device().call(name, [checked].into_iter().chain(more), Some(&options));
        if axes.are_kept() && result.ndim() < self.ndim() { result.expand_dims(&options.axes[..]) } else { result }
    }
}

pub(super) fn operations() -> impl Iterator<Item = Operation> {
    let composed = statistics::operations().into_iter().chain(norms::operations());
    // The wasm module has no room for the kernels that only add speed.
    #[cfg(not(target_arch = "wasm32"))]
    let composed = composed.map(rows::offer);
    REDUCERS.iter().map(operation).chain(composed)
}

/// Whether a kernel can have this many buffers and words of parameters.
#[cfg(not(target_arch = "wasm32"))]
fn fits(info: &crate::DeviceInfo, buffers: usize, words: usize) -> bool {
    buffers <= info.max_bindings() && words * size_of::<u32>() <= info.max_parameter_bytes()
}

/// The first operand's extents on the reduced axes.
fn reduced_extents<'a>(call: &Call<'a>) -> impl Iterator<Item = usize> + use<'a> {
    let shape = call.operands()[0].shape();
    call.axes().iter().map(|&axis| shape[axis])
}

/// The number of elements behind each result.
fn count(call: &Call<'_>) -> usize {
    reduced_extents(call).product()
}

/// Each element's row-major index among the reduced axes, with extent 1 on the others.
fn places(call: &Call<'_>) -> Result<Array> {
    let along = |(axis, &extent): (usize, &usize)| if call.axes().contains(&axis) { extent } else { 1 };
    let shape: Dims = call.operands()[0].shape().iter().enumerate().map(along).collect();
    Ok(indices(call.device(), count(call))?.0.reshape(&shape[..]))
}

fn kept_shape(call: &Call<'_>) -> Dims {
    let extents = call.operands()[0].shape().iter().enumerate();
    extents.filter(|(axis, _)| !call.axes().contains(axis)).map(|(_, &extent)| extent).collect()
}

fn operation(reducer: &'static Reducer) -> Operation {
    let rule = |call: &Call<'_>| {
        let [x] = call.exactly()?;
        let (shape, axes) = (x.shape(), call.axes());
        ensure!(count(call) > 0 || !reducer.is_extreme(), Shape, "shape {shape:?} is empty along axes {axes:?}");
        Ok(vec![Output::new(kept_shape(call), reducer.result_type(x.dtype()))])
    };
    let unrolled = Algorithm::with_name("unrolled")
        .suitability(|call| if count(call) <= MAX_UNROLLED { 0.9 } else { 0.0 })
        .implementation(|call| unroll(reducer, call));
    let tree = Algorithm::with_name("tree").suitability(|_| 0.8).implementation(move |call| {
        let [x] = call.exactly()?;
        let mut operands = vec![x.cast(reducer.working_type(x.dtype()))?];
        if reducer.finds_index {
            operands.push(places(call)?.broadcast_to(x.shape()));
        }
        let axes = Dims::from_slice(call.axes());
        call.pending_unhalved(Work::Launch(Arc::new(move |job| kernel::run(reducer, job, &axes))), &operands)
    });
    let operation = Operation::with_name(reducer.name, rule).along_axes();
    if reducer.finds_index { operation } else { operation.algorithm(unrolled) }.algorithm(tree)
}

/// Combines the slices at each position of the reduced axes.
fn unroll(reducer: &Reducer, call: &Call<'_>) -> Result<Implementation> {
    let output = call.output()?;
    let x = call.operands()[0].cast(output.dtype().unhalved())?;
    let term = |mut position: usize| {
        let mut subscript = vec![Index::ALL; x.ndim()];
        for (&axis, extent) in call.axes().iter().zip(reduced_extents(call)) {
            subscript[axis] = Index::At((position % extent) as isize);
            position /= extent;
        }
        Expr(x.slice(subscript))
    };
    match (0..count(call)).map(term).reduce(|total, term| total.zip(reducer.function, term)) {
        Some(total) => Ok(Implementation::expression(total.astype(output.dtype()))),
        None => call.pending(Work::Constant(reducer.identity(output.dtype())), []),
    }
}
