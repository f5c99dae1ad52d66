//! Stable sorting. The kernels sort along the last axis, and other axes get there as views.

mod host;
mod radix;
mod whole;

use std::sync::Arc;

use smallvec::smallvec;

use crate::codegen::Op;
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Call, Fused, Implementation, Job, Operation, Options, Output, Place, Work};
use crate::error::{Result, ensure};
use crate::layout::{Axes, Dims, IndexMap, Layout};
use crate::ops::gather::pick_along;
use crate::runtime::Storage;

impl Array {
    /// The elements in ascending order along an axis. NaN is last, and equal elements, such as the two zeros, keep
    /// their order.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// let x = Array::from_slice(&Device::best()?, [4], &[30, 10, 20, 10]);
    /// assert_eq!(x.sort(0).to_vec::<i32>()?, [10, 10, 20, 30]);
    /// assert_eq!(x.argsort(0).to_vec::<i32>()?, [1, 3, 2, 0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn sort(&self, axis: impl Into<Axes>) -> Array {
        self.call_along("sort", &axis.into(), Options::default())
    }

    /// The `i32` indices along an axis of the elements that [`sort`](Array::sort) gives.
    #[track_caller]
    pub fn argsort(&self, axis: impl Into<Axes>) -> Array {
        self.call_along("argsort", &axis.into(), Options::default())
    }

    /// `sort` or `argsort` of a vector of integers from 0 up to `bound`, which spares passes over their high bytes.
    pub(in crate::ops) fn order_below(&self, operation: &'static str, bound: usize) -> Array {
        self.call_along(operation, &0.into(), Options::with_settings(Below(bound)))
    }

    /// The `k` largest elements along an axis, largest first, and their `i32` indices. NaN is the largest, and of equal
    /// elements the earlier comes first. It costs as much as a sort.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// let (values, indices) = Array::from_slice(&Device::best()?, [4], &[20, 10, 30, 20]).top_k(2, -1);
    /// assert_eq!(values.to_vec::<i32>()?, [30, 20]);
    /// assert_eq!(indices.to_vec::<i32>()?, [2, 0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn top_k(&self, k: usize, axis: impl Into<Axes>) -> (Array, Array) {
        let mut indices = None;
        let values = self.derive("top_k", || {
            let options = Options { axes: smallvec![axis.into().single(self.ndim())?], ..Options::with_settings(k) };
            let mut results = self.device().call_all("top_k", [self], Some(&options))?;
            indices = results.pop();
            Ok(results.swap_remove(0))
        });
        let indices = indices.unwrap_or_else(|| values.clone());
        (values, indices)
    }
}

struct Below(usize);

/// What one sort is to give.
#[derive(Clone, Copy)]
struct Order {
    gives_indices: bool,
    descending: bool,
    /// No key has more significant bytes.
    max_bytes: usize,
}

impl Order {
    /// What each word of a key is XORed with.
    fn flip(self) -> usize {
        if self.descending { u32::MAX as usize } else { 0 }
    }
}

/// Sorts the rows of a job's operand.
type Sorter = fn(&Job<'_>, Order) -> Result<Storage>;

pub(super) fn operations() -> [Operation; 3] {
    let ascending = |name, gives_indices: bool| {
        let rule = move |call: &Call<'_>| {
            let [x] = call.exactly()?;
            Ok(vec![Output::new(x.shape(), if gives_indices { DType::I32 } else { x.dtype() })])
        };
        with_sorters(Operation::with_name(name, rule), move |call, sorter| {
            let max_bytes = call
                .settings()
                .map_or(usize::MAX, |Below(bound)| (bound.next_power_of_two().ilog2().div_ceil(8) as usize).max(1));
            Ok(Implementation::composition([sorted(
                call,
                sorter,
                Order { gives_indices, descending: false, max_bytes },
            )?]))
        })
    };
    let top_k = Operation::with_name("top_k", |call| {
        let ([x], &k, axis) = (call.exactly()?, call.settings::<usize>()?, call.axes()[0]);
        let mut shape = Dims::from_slice(x.shape());
        ensure!(k <= shape[axis], Shape, "shape {shape:?} has fewer than {k} elements along axis {axis}");
        shape[axis] = k;
        Ok(vec![Output::new(&shape, x.dtype()), Output::new(shape, DType::I32)])
    });
    [ascending("sort", false), ascending("argsort", true), with_sorters(top_k, largest)]
}

/// Gives an operation one algorithm for each way to sort.
fn with_sorters(
    operation: Operation,
    implement: impl Fn(&Call<'_>, Sorter) -> Result<Implementation> + Copy + Send + Sync + 'static,
) -> Operation {
    let whole_rows = Algorithm::with_name("whole_rows").implementation(move |call| implement(call, whole::sort));
    let whole_rows = whole_rows.suitability(|call| {
        let x = &call.operands()[0];
        if x.shape()[call.axes()[0]] <= whole::capacity(x.dtype()) { 0.9 } else { 0.0 }
    });
    let radix = Algorithm::with_name("radix").implementation(move |call| implement(call, radix::sort));
    operation.along_axes().algorithm(whole_rows).algorithm(radix.suitability(|_| 0.8))
}

fn largest(call: &Call<'_>, sorter: Sorter) -> Result<Implementation> {
    let (x, axis, shape) = (&call.operands()[0], call.axes()[0], call.output()?.shape());
    let all = sorted(call, sorter, Order { gives_indices: true, descending: true, max_bytes: usize::MAX })?;
    // A copy, so that a few results do not hold the memory of whole rows.
    let indices = all.with_layout(all.layout().narrow(axis, 0, shape[axis])?)?.contiguous();
    let values = if indices.is_empty() { indices.cast(x.dtype())? } else { pick_along(x, &indices, axis)? };
    Ok(Implementation::composition([values, indices]))
}

/// Records a sort of the call's operand along its axis.
fn sorted(call: &Call<'_>, sorter: Sorter, order: Order) -> Result<Array> {
    let (x, axis) = (&call.operands()[0], call.axes()[0]);
    // A swap of two axes is its own inverse.
    let mut swapped: Dims = (0..x.ndim()).collect();
    swapped.swap(axis, x.ndim() - 1);
    let mut rows = x.permute_dims(&swapped[..]);
    if rows.layout().index_map().strides.last().is_some_and(|stride| stride.unsigned_abs() > 1) {
        // A sort reads each element more than once, so one tiled copy costs less than scattered loads.
        rows = rows.contiguous();
    }
    let work = Work::Launch(Arc::new(move |job| sorter(job, order)));
    let dtype = if order.gives_indices { DType::I32 } else { x.dtype() };
    let result =
        Array::pending(call.device(), work, smallvec![rows.view()?.clone()], Layout::dense(rows.shape())?, dtype)?;
    Ok(if axis + 1 == x.ndim() { result } else { result.permute_dims(&swapped[..]) })
}

/// Each element's position in its row, which takes no memory.
fn positions(shape: &[usize]) -> Place {
    let strides = (0..shape.len()).map(|axis| isize::from(axis + 1 == shape.len())).collect();
    Place { storage: None, dtype: DType::I32, map: IndexMap { base: 0, strides } }
}

/// Makes positions the only result of fused work.
fn give_positions(fused: &mut Fused) {
    fused.inputs.push(positions(&fused.shape));
    fused.program.results = [fused.program.push(Op::Input(fused.inputs.len() as u16 - 1), DType::I32)][..].into();
}
