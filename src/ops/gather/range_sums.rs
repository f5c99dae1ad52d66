//! Sums over ranges of one axis, however unequal their lengths.
//!
//! The terms are followed by their sums in blocks, the sums of those in blocks, and so on. A thread adds only the
//! ragged ends of its range at each level, so no thread has much to do and the sums are pairwise in effect.

use std::ops::Add;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice};
use smallvec::smallvec;

use crate::codegen::{Access, BLOCK, HostKernel, HostOperands, Op, Plan, Span, Tile, templates};
use crate::engine::{Array, Fused, Job, Work};
use crate::error::Result;
use crate::hal::{Backend, WORKGROUP};
use crate::layout::{Dims, Layout};
use crate::ops::concat;
use crate::runtime::Storage;

/// The terms in a block.
const FAN: usize = 32;

#[derive(Clone, Hash)]
struct RangeSums {
    fan: usize,
}

impl Plan for RangeSums {
    const PARAMS: &[&str] = &["sums", "terms", "stride"];
    const ON_HOST: Option<HostKernel<Self>> = Some(run_on_host);

    templates!(RangeSums, "range_sums.wgsl", "range_sums.cl");
}

/// The sums of `terms` from `starts` up to `ends`. Those have the result's shape, and hold `i32` within the axis.
pub(super) fn along(terms: &Array, starts: &Array, ends: &Array, axis: usize) -> Result<Array> {
    let mut levels = vec![terms.clone()];
    while let Some(level) = levels.last().filter(|level| level.shape()[axis] >= FAN) {
        let mut shape = Dims::from_slice(level.shape());
        shape[axis] /= FAN;
        let whole_blocks = level.with_layout(level.view()?.layout.narrow(axis, 0, shape[axis] * FAN)?)?;
        shape.insert(axis + 1, FAN);
        levels.push(whole_blocks.reshape(&shape[..]).sum(axis + 1));
    }
    let (table, count) = (concat(&levels, axis as isize), terms.shape()[axis]);
    let operands = smallvec![table.view()?.clone(), starts.view()?.clone(), ends.view()?.clone()];
    let work = Work::Launch(Arc::new(move |job| run(job, axis, count)));
    Array::pending(terms.device(), work, operands, Layout::dense(starts.shape())?, terms.dtype())
}

fn run(job: &Job<'_>, axis: usize, terms: usize) -> Result<Storage> {
    let mut sum = Fused::loading(job.layout.shape(), Vec::new());
    let value = sum.program.push(Op::Argument(0), job.dtype);
    sum.program.results.push(value);
    let mut invocation = job.invocation(sum);
    invocation.direct = job.operands.iter().map(|operand| job.stored(operand)).collect::<Result<_>>()?;
    let stride = std::mem::take(&mut invocation.direct[0].map.strides[axis]);
    let axes: Dims = (0..job.layout.shape().len()).collect();
    let space = invocation.space(&job.layout.index_map()).fold(&[&axes, &[]]);

    let result = job.device.runtime().allocate(job.layout.shape(), job.dtype)?;
    let sums = job.layout.len();
    let groups = sums.div_ceil(if job.device.info().backend() == Backend::Cpu { BLOCK } else { WORKGROUP });
    let params = [sums, terms, stride as usize];
    invocation.launch(RangeSums { fan: FAN }, &space, &[&result], |_| Access::Single, &params, groups)?;
    Ok(result)
}

fn run_on_host(_: &RangeSums, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    let dtype = operands.interface.operands[0].dtype;
    match (dtype.is_float(), dtype.size()) {
        (true, 4) => sum_on_host(operands, params, group, f32::add),
        (true, _) => sum_on_host(operands, params, group, f64::add),
        (false, 4) => sum_on_host(operands, params, group, u32::wrapping_add),
        (false, _) => sum_on_host(operands, params, group, u64::wrapping_add),
    }
}

fn sum_on_host<T: Pod>(operands: &HostOperands<'_>, params: &[u32], group: usize, add: impl Fn(T, T) -> T) {
    let [sums, terms, stride] = std::array::from_fn(|k| params[k] as usize);
    let [Some(table), Some(starts), Some(ends)] = [0, 1, 2].map(|operand| operands.buffer(operand)) else { return };
    // SAFETY: nothing writes to the buffers that a dispatch reads.
    let (table, starts, ends) = unsafe { (table.elements::<T>(), starts.elements::<u32>(), ends.elements::<u32>()) };
    let sum = |position: usize| {
        let [mut level, start, end] = [0, 1, 2].map(|operand| operands.address(operand, &[(0, position)]) as usize);
        let (mut low, mut high, mut count, mut total) =
            (starts[start] as usize, terms.min(ends[end] as usize), terms, T::zeroed());
        while low < high {
            let first_whole = low.next_multiple_of(FAN).min(high);
            let last_whole = (high / FAN * FAN).max(first_whole);
            let ragged = (low..first_whole).chain(last_whole..high).map(|k| table[level + k * stride]);
            total = add(total, ragged.fold(T::zeroed(), &add));
            (low, high, level, count) = (first_whole / FAN, last_whole / FAN, level + count * stride, count / FAN);
        }
        total
    };
    let columns = Span::within(0, group * BLOCK, BLOCK, sums);
    let block: Vec<T> = (columns.start..columns.start + columns.len).map(sum).collect();
    // SAFETY: each position belongs to one workgroup, and has an output address of its own.
    unsafe { operands.store(0, Tile { rows: Span::within(1, 0, 1, 1), columns }, cast_slice(&block)) };
}
