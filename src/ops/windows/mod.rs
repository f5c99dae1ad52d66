//! Convolution, pooling and correlation.
//!
//! Each can be a reduction over a sliding-window view, which suits few and long windows. The kernels here read the
//! padding in place, and hand each result to the fused work that follows.

mod convolution;
mod correlation;
mod derivatives;
mod direct;
mod geometry;
mod host;
mod implicit_gemm;
#[cfg(not(target_arch = "wasm32"))]
mod matrix_units;
mod options;
mod other_ranks;
mod patch;
mod pooling;

pub(super) use correlation::method as correlation_method;
pub use options::{Conv, Conv2d, Pair, Pool2d};

use direct::Combiner;
use geometry::Geometry;

use super::matmul::grid::sum_of_parts;
use super::matmul::working_type;
use crate::dtype::DType;
use crate::engine::{Array, Operation, Work};
use crate::error::Result;

/// The most elements of a window that a kernel combines in order.
const MAX_TAPS: usize = 1 << 15;

pub(super) fn operations() -> Vec<Operation> {
    let convolutions = [convolution::operation()].into_iter().chain(other_ranks::operations());
    convolutions.chain([correlation::operation()]).chain(pooling::operations()).collect()
}

/// Each window's elements, combined one after another. The operands are the images, then any weights as one row for
/// each filter. They have one type, from `for_kernel`.
type Walk = fn(Combiner, &Geometry, &[&Array]) -> Result<Array>;

const WALKS: [Walk; 2] = [direct::combine, host::combine];

/// A kernel's result, the sum of so many parts, as pending work. Halves give `f32`.
fn pending(work: Work, geometry: &Geometry, parts: usize, operands: &[&Array]) -> Result<Array> {
    let (device, dtype) = (operands[0].device(), operands[0].dtype().unhalved());
    let views = operands.iter().map(|operand| operand.view().cloned()).collect::<Result<_>>()?;
    sum_of_parts(device, work, views, parts, &geometry.result_shape(), dtype)
}

/// An operand in the type in which the kernels take it for a result of this type.
fn for_kernel(operand: &Array, dtype: DType) -> Result<Array> {
    operand.cast(working_type(dtype))
}

/// A reduction over a view must take the calls that the kernels cannot.
fn reduction_score(x: &Array, geometry: &Geometry) -> f32 {
    // An empty image is all padding, and leaves a kernel nothing to read.
    if x.is_empty() || geometry.taps() > MAX_TAPS { 0.85 } else { 0.1 }
}

/// Whether there are too few results for a thread each to occupy a device, and enough work in each to share.
fn has_few_long_windows(geometry: &Geometry) -> bool {
    let results = geometry.pixels().saturating_mul(geometry.groups * geometry.filters);
    geometry.taps() >= 256 && results / 64 < geometry.taps()
}
