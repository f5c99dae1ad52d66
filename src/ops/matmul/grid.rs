//! What the GPU products share: each workgroup sums one part of the inner axis for one tile of one matrix, and hands
//! the sums to the fused work. `shaders/matmul/grid.wgsl` is the kernels' side of it.

use smallvec::SmallVec;

use crate::codegen::{Access, Plan};
use crate::dtype::DType;
use crate::engine::{Array, Device, Invocation, Job, View, Work};
use crate::error::Result;
use crate::layout::{Dims, Folded};
use crate::runtime::Storage;

/// The groups of a product's iteration space. If there are several parts, they are the first axis of the batch.
pub(in crate::ops) const BATCH: usize = 0;
pub(in crate::ops) const ROWS: usize = 1;
pub(in crate::ops) const COLUMNS: usize = 2;
pub(in crate::ops) const INNER: usize = 3;

/// The names of the parameters that [`launch`] starts with, and then a plan's own.
macro_rules! params {
    ($($own:literal),*) => { &["batches", "rows", "columns", "inner", "part", "down", "across", $($own),*] };
}

pub(in crate::ops) use params;

pub(super) const PARAMS: &[&str] = params!();

#[derive(Clone, Copy)]
pub(in crate::ops) struct Extents {
    pub batches: usize,
    pub rows: usize,
    pub columns: usize,
    pub inner: usize,
}

/// How a product is shared among workgroups.
#[derive(Clone, Copy)]
pub(in crate::ops) struct Grid {
    /// The rows and columns of a workgroup.
    pub tile: [usize; 2],
    /// The length of each part of the inner axis but the last.
    pub part: usize,
    pub parts: usize,
}

/// The result of a kernel that gives so many partial results of this shape. They are added in a fixed order.
pub(in crate::ops) fn sum_of_parts(
    device: &Device,
    work: Work,
    operands: SmallVec<[View; 3]>,
    parts: usize,
    shape: &[usize],
    dtype: DType,
) -> Result<Array> {
    let shape: Dims = (parts > 1).then_some(parts).iter().chain(shape).copied().collect();
    let layout = operands[0].layout.or_dense(&shape)?;
    let partial = Array::pending(device, work, operands, layout, dtype)?;
    Ok(if parts > 1 { partial.sum(0) } else { partial })
}

/// Whether the results can be stored by quads of neighbouring columns.
pub(in crate::ops) fn stores_quads(space: &Folded) -> bool {
    Access::has_whole_quads(space, space.last_axis(COLUMNS))
}

/// Runs a plan whose two direct operands have these accesses, and which has `more` parameters after [`PARAMS`].
pub(in crate::ops) fn launch<P: Plan>(
    (job, invocation, space): (&Job<'_>, &Invocation<'_>, &Folded),
    plan: P,
    grid: Grid,
    accesses: ([Access; 2], bool),
    more: &[usize],
) -> Result<Vec<Storage>> {
    let results = invocation.allocate_results(job.layout.shape())?;
    launch_into((invocation, space, &results.iter().collect::<SmallVec<[_; 2]>>()), plan, grid, accesses, more)?;
    Ok(results)
}

/// The same, into storage that exists.
pub(super) fn launch_into<P: Plan>(
    (invocation, space, results): (&Invocation<'_>, &Folded, &[&Storage]),
    plan: P,
    grid: Grid,
    (direct, in_quads): ([Access; 2], bool),
    more: &[usize],
) -> Result<()> {
    let mut accesses = invocation.input_quads(space, space.last_axis(COLUMNS));
    if !in_quads {
        accesses.fill(Access::Single);
    }
    accesses.extend(direct);
    accesses.resize(invocation.readable().count(), Access::Single);
    accesses.resize(space.maps().len(), if in_quads { Access::Vector } else { Access::Single });

    let [matrices, rows, columns, inner] = [BATCH, ROWS, COLUMNS, INNER].map(|group| space.len(group));
    let (down, across) = (rows.div_ceil(grid.tile[0]), columns.div_ceil(grid.tile[1]));
    let mut params =
        SmallVec::<[_; 24]>::from_slice(&[matrices / grid.parts, rows, columns, inner, grid.part, down, across]);
    params.extend_from_slice(more);
    invocation.launch(plan, space, results, |operand| accesses[operand], &params, matrices * down * across)
}
