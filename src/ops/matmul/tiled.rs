//! The GPU product: 16 × 16 threads share slabs of both operands in workgroup memory, and each keeps a tile of the
//! result in registers. Any strides are read in place.

use std::sync::Arc;

use super::{BATCH, COLUMNS, INNER, ROWS, Sizes, bind};
use crate::codegen::{Access, Plan, Text, templates};
use crate::engine::{Array, Fused, Invocation, Job, Work};
use crate::error::{Result, error};
use crate::hal::WORKGROUP;
use crate::layout::{Folded, Index};
use crate::runtime::Storage;

/// The rows or columns that a workgroup covers with one quad for each thread.
const SIDE: usize = 64;
/// Workgroups that occupy the largest GPUs.
const ENOUGH_GROUPS: usize = 256;
/// The shortest part of the inner axis that is worth its own partial result, and the longest that is summed in order.
const MIN_PART: usize = 256;
const MAX_PART: usize = 1 << 15;

#[derive(Clone, Hash)]
pub(in crate::ops) struct Tiled {
    left: Feed,
    right: Feed,
    /// Positions of the inner axis in a slab.
    depth: usize,
}

/// How one operand reaches a workgroup.
#[derive(Clone, Copy, Hash)]
struct Feed {
    /// The quads of its rows or columns in a thread's tile.
    quads: usize,
    /// Whether its neighbours in memory are along the inner axis.
    inner_first: bool,
    /// Whether its columns are a convolution's windows, which `patches.wgsl` reads.
    windows: bool,
}

impl Plan for Tiled {
    const PARAMS: &[&str] = &["batches", "rows", "columns", "inner", "down", "across"];

    templates!(Tiled, "matmul.wgsl", "matmul.cl");
}

/// One operand as the templates see it.
#[derive(Clone, Copy)]
struct Side {
    name: &'static str,
    extent: &'static str,
    id: usize,
    axis: usize,
    inner_axis: usize,
    vector: bool,
    windows: bool,
    inner_first: bool,
    quads: usize,
    /// The quads in a line of its slab, in the whole slab with its padding, and that one thread copies there.
    width: usize,
    slab: usize,
    copies: usize,
}

impl Tiled {
    /// With a convolution's windows as the right operand.
    pub fn over_windows(self) -> Self {
        Self { right: Feed { windows: true, ..self.right }, ..self }
    }

    fn slab(&self, feed: Feed) -> usize {
        self.depth * (feed.quads * SIDE / 4 + 1)
    }

    fn sides(&self, io: &Text<'_>) -> [Side; 2] {
        [("left", "rows", self.left, ROWS), ("right", "columns", self.right, COLUMNS)].map(
            |(name, extent, feed, group)| {
                let (operand, width) = (&io.direct()[group - ROWS], feed.quads * SIDE / 4);
                Side {
                    name,
                    extent,
                    id: operand.id,
                    axis: io.groups[group][0],
                    inner_axis: io.groups[INNER][0],
                    vector: operand.has_quads(),
                    windows: feed.windows,
                    inner_first: feed.inner_first,
                    quads: feed.quads,
                    width,
                    slab: self.slab(feed),
                    copies: self.depth * width / WORKGROUP,
                }
            },
        )
    }
}

pub(super) fn multiply(sizes: &Sizes, a: &Array, b: &Array) -> Result<Array> {
    sizes.pending(Work::Producer(Arc::new(run)), a, b)
}

/// Into how many parts to cut the inner axis.
pub(super) fn parts(sizes: &Sizes) -> usize {
    parts_of([sizes.batches(), sizes.rows, sizes.columns, sizes.inner])
}

pub(in crate::ops) fn parts_of([batches, rows, columns, inner]: [usize; 4]) -> usize {
    let groups = batches.saturating_mul(rows.div_ceil(SIDE)).saturating_mul(columns.div_ceil(SIDE));
    let for_occupancy = if groups <= ENOUGH_GROUPS / 4 { ENOUGH_GROUPS / groups.max(1) } else { 1 };
    for_occupancy.min(inner / MIN_PART).max(inner.div_ceil(MAX_PART))
}

/// Multiplies equal parts of the inner axis as a batch, and sums those and what is left over.
pub(super) fn multiply_in_parts(sizes: &Sizes, a: &Array, b: &Array) -> Result<Array> {
    let (parts, rank) = (parts(sizes), a.ndim());
    let part = sizes.inner / parts;
    let cut = |start: usize, stop: usize| {
        let range = Index::Range { start: Some(start as isize), stop: Some(stop as isize), step: 1 };
        (a.slice([Index::Ellipsis, range]), b.slice([Index::Ellipsis, range, Index::ALL]))
    };
    let (left, right) = cut(0, parts * part);
    let order: Vec<_> = (0..rank - 2).chain([rank - 1, rank - 2, rank]).collect();
    let left = left.reshape(&sizes.with(&[sizes.rows, parts, part])[..]).permute_dims(order);
    let right = right.reshape(&sizes.with(&[parts, part, sizes.columns])[..]);
    let total = multiply(&Sizes::of(&left, &right)?, &left, &right)?.sum(-3);
    let (left, right) = cut(parts * part, sizes.inner);
    Ok(if left.is_empty() { total } else { total + left.unhalved()?.matmul(&right.unhalved()?) })
}

fn run(job: &Job<'_>, epilogue: Fused) -> Result<Vec<Storage>> {
    let mut invocation = job.invocation(epilogue);
    let space = bind(job, &mut invocation)?;
    launch(job, &invocation, &space, |plan| plan, &[])
}

/// Runs the product of two direct operands over groups of batch, row, column and inner axes. `wrap` may put the plan
/// inside another, which has `more` parameters.
pub(in crate::ops) fn launch<P: Plan>(
    job: &Job<'_>,
    invocation: &Invocation<'_>,
    space: &Folded,
    wrap: fn(Tiled) -> P,
    more: &[usize],
) -> Result<Vec<Storage>> {
    let [batches, rows, columns, inner] = [BATCH, ROWS, COLUMNS, INNER].map(|group| space.len(group));
    let first = invocation.fused.inputs.len();

    // Large tiles do the most arithmetic for each load, but only pay if there are enough of them. Those of 64-bit
    // sums would not fit in registers.
    let large = |extent: usize| if extent > SIDE && job.dtype.words() == 1 { 2 } else { 1 };
    let groups = |[m, n]: [usize; 2]| batches * rows.div_ceil(m * SIDE) * columns.div_ceil(n * SIDE);
    let quads = Some([large(rows), large(columns)]).filter(|&quads| groups(quads) >= ENOUGH_GROUPS).unwrap_or([1, 1]);
    let [left, right] = [ROWS, COLUMNS].map(|group| {
        let strides = &space.maps()[first + group - ROWS].strides;
        let inner_first =
            strides[space.last_axis(INNER)].unsigned_abs() < strides[space.last_axis(group)].unsigned_abs();
        Feed { quads: quads[group - ROWS], inner_first, windows: false }
    });
    let (info, quad_bytes) = (job.device.info(), 4 * job.dtype.register().size());
    // Every thread must have a quad of each slab to copy.
    let fits = |plan: &Tiled| {
        (plan.slab(left) + plan.slab(right)) * quad_bytes <= info.workgroup_memory_bytes()
            && plan.depth * left.quads.min(right.quads) * SIDE / 4 >= WORKGROUP
    };
    let plan = [16, 8].map(|depth| Tiled { left, right, depth }).into_iter().find(fits);
    let plan = plan.ok_or_else(|| error!(Limit, "{info} has too little workgroup memory to multiply {}", job.dtype))?;

    let across = space.last_axis(COLUMNS);
    let in_quads = space.extents()[across].is_multiple_of(4)
        && Access::of_quads(space, space.maps().len() - 1, across) == Access::Vector;
    let mut accesses = invocation.input_quads(space, across);
    if !in_quads {
        accesses.fill(Access::Single);
    }
    for group in [ROWS, COLUMNS] {
        let access = Access::of_quads(space, accesses.len(), space.last_axis(group));
        accesses.push(if access.is_vector() { access } else { Access::Single });
    }
    accesses.resize(space.maps().len(), if in_quads { Access::Vector } else { Access::Single });

    let results = invocation.allocate_results(job.layout.shape())?;
    let params = [batches, rows, columns, inner, rows.div_ceil(quads[0] * SIDE), columns.div_ceil(quads[1] * SIDE)];
    invocation.launch(
        wrap(plan),
        space,
        &results.iter().collect::<Vec<_>>(),
        |operand| accesses[operand],
        &[&params, more].concat(),
        groups(quads),
    )?;
    Ok(results)
}
