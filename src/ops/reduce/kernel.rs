//! The reduction kernel, which fused work feeds directly.
//!
//! A workgroup is a rectangle of kept × reduced lanes. Each lane combines a short run of elements, then the reduced
//! lanes combine as a tree. A long reduction is cut into parts, and another pass combines those. No run is long and
//! no order depends on timing, so sums are pairwise in effect and repeat bit for bit.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Partner, Reducer, folding, host};
use crate::codegen::{Access, BLOCK, HostKernel, Plan, Program, Text, template, Routine, Takes};
use crate::dtype::DType;
use crate::engine::{Array, Fused, Invocation, Job, Place, Work};
use crate::error::{Result, error};
use crate::hal::{Backend, WORKGROUP};
use crate::layout::{Dims, Folded, IndexMap, Layout};
use crate::runtime::Storage;

/// The most and the fewest steps that a lane takes in one part: the first bounds rounding errors, the second overhead.
const MAX_STEPS: usize = 128;
const MIN_STEPS: usize = 16;
/// Workgroups that fill the largest GPUs.
const ENOUGH_GROUPS: usize = 1024;
/// Longer programs have enough work of their own to hide their loads behind.
const MAX_UNROLLED_STEPS: usize = 32;
/// Programs this short wait for little but memory, so they keep twice as many single loads in flight.
const MAX_LIGHT_STEPS: usize = 3;

#[derive(Clone, Hash)]
pub(super) struct Reduce {
    pub combine: Program,
    /// Whether neighbours in memory are reduced together, rather than kept apart.
    along_rows: bool,
    /// Whether a step loads four such neighbours.
    quads: bool,
    /// The steps whose loads are in flight together: 1, or a multiple of 4.
    depth: usize,
    has_partner: bool,
    /// The inputs that stay the same along the reduced axes, which a lane loads once.
    steady: SmallVec<[usize; 8]>,
}

/// `kept`, `reduced` and `span` count quads on the side that has them. A value's identity has two words, and its partner's one.
pub(super) const PARAMS: &[&str] = &[
    "kept",
    "reduced",
    "kept_lanes",
    "reduced_lanes",
    "blocks",
    "parts",
    "span",
    "identity0",
    "identity1",
    "identity2",
];

impl Plan for Reduce {
    const PARAMS: &[&str] = PARAMS;
    const ON_HOST: Option<HostKernel<Self>> = Some(host::run);

    fn routines(&self) -> Vec<Routine<'_>> {
        vec![Routine::new("combine", &self.combine, Takes::Results)]
    }

    template!(wgsl: Reduce, "reduce/reduce.wgsl");
    template!(opencl: Reduce, "reduce.cl");
}

impl Reduce {
    /// The number of results that a lane works on.
    fn width(&self) -> usize {
        if self.quads && !self.along_rows { 4 } else { 1 }
    }

    /// The positions in a step.
    fn loads(&self) -> usize {
        if self.quads { 4 } else { 1 }
    }

    /// The first of the words of a result's identity.
    pub fn identity_word(&self, result: usize) -> usize {
        if self.has_partner { 2 * result } else { 0 }
    }

    fn identity_text(&self, io: &Text<'_>) -> Vec<String> {
        let identity = |(k, dtype)| io.dialect.decode("p.identity", self.identity_word(k), dtype);
        io.result_dtypes().enumerate().map(identity).collect()
    }
}

/// A reduction of values, and perhaps of their partners, as pending work with a result of this type.
pub(super) fn pending(
    operands: &[Array],
    dtype: DType,
    axes: &[usize],
    reduce: impl Fn(&Job<'_>, Fused, &[usize]) -> Result<Storage> + Send + Sync + 'static,
) -> Result<Array> {
    let (layout, axes) = (Layout::dense(super::without(operands[0].shape(), axes))?, Dims::from_slice(axes));
    let work = Work::Launch(Arc::new(move |job| reduce(job, Fused::of(job.device, job.operands)?, &axes)));
    let views = operands.iter().map(|operand| operand.view().cloned()).collect::<Result<_>>()?;
    Array::pending(operands[0].device(), work, views, layout, dtype)
}

/// Reduces fused work to its last result.
pub(super) fn run(reducer: &Reducer, job: &Job<'_>, fused: Fused, axes: &[usize]) -> Result<Storage> {
    #[cfg(not(target_arch = "wasm32"))]
    if let Some(result) = super::components::run(reducer, job, &fused, axes)? {
        return Ok(result);
    }
    passes(reducer, job, fused, axes, job.layout)?.pop().ok_or_else(|| error!(Argument, "there is nothing to reduce"))
}

/// Reduces each of the results of fused work to an array with this dense layout.
pub(super) fn passes(
    reducer: &Reducer,
    job: &Job<'_>,
    mut fused: Fused,
    mut axes: &[usize],
    result: &Layout,
) -> Result<Vec<Storage>> {
    loop {
        let dtypes: Vec<_> = fused.program.result_dtypes().collect();
        let (results, parts) = pass(reducer, &job.invocation(fused), axes, result)?;
        if parts == 1 {
            return Ok(results);
        }
        let partial = Layout::dense([parts, result.len()])?;
        let place = |(storage, dtype)| Place { storage: Some(Arc::new(storage)), dtype, map: partial.index_map() };
        (fused, axes) = (Fused::loading(partial.shape(), results.into_iter().zip(dtypes).map(place).collect()), &[0]);
    }
}

/// One launch. Returns the results of each part, one part after another, and the number of parts.
fn pass(
    reducer: &Reducer,
    invocation: &Invocation<'_>,
    axes: &[usize],
    result: &Layout,
) -> Result<(Vec<Storage>, usize)> {
    let (space, along_rows) = arrange(invocation, axes)?;
    let on_cpu = invocation.device.info().backend() == Backend::Cpu;
    let inner = space.last_axis(usize::from(along_rows));
    let vectors = invocation.input_vectors(&space, inner).filter(|_| !on_cpu && space.extents()[inner] % 4 == 0);
    let program = &invocation.fused.program;
    let (dtypes, inputs) = (program.result_dtypes().collect::<Vec<_>>(), invocation.fused.inputs.len());
    let moves = |operand: usize, group| space.axes(group).any(|axis| space.maps()[operand].strides[axis] != 0);
    let partner = reducer.partner(dtypes[0]);
    let plan = Reduce {
        combine: reducer.combine(&dtypes)?,
        along_rows,
        quads: vectors.is_some(),
        depth: match program.steps.len() {
            ..=MAX_LIGHT_STEPS if vectors.is_none() => 8,
            ..=MAX_UNROLLED_STEPS => 4,
            _ => 1,
        },
        has_partner: partner != Partner::None,
        steady: (0..inputs).filter(|&operand| !moves(operand, 1)).collect(),
    };
    let lies_across = |operand: usize| {
        let is_stored = invocation.fused.inputs[operand].storage.is_some();
        is_stored
            && moves(operand, 0)
            && moves(operand, 1)
            && space.nearest_axis(operand).is_some_and(|axis| space.axes(1).contains(&axis) != along_rows)
    };

    let kept = space.len(0) / plan.width();
    let reduced = space.len(1) / if plan.quads && along_rows { 4 } else { 1 };
    let (kept_lanes, reduced_lanes) = match on_cpu {
        true => block_lanes(kept, reduced, along_rows, folding::suits(&plan.combine)),
        false => lanes(kept, reduced, along_rows, plan.loads(), (0..inputs).any(lies_across)),
    };
    let (blocks, steps) = (kept.div_ceil(kept_lanes), reduced.div_ceil(reduced_lanes));
    let wanted = if on_cpu { 1 } else { (ENOUGH_GROUPS / blocks).min(steps / MIN_STEPS) };
    let span = steps.div_ceil(wanted.max(steps.div_ceil(MAX_STEPS))) * reduced_lanes;
    let parts = reduced.div_ceil(span);

    let shape = if parts == 1 { result.shape() } else { &[parts, result.len()] };
    let results = invocation.allocate_results(shape)?;
    let space = space.with_group(parts, |operand| if operand < inputs { 0 } else { result.len() as isize });
    let access = |operand| vectors.as_ref().and_then(|vectors| vectors.get(operand).copied()).unwrap_or(Access::Single);
    let [low, high] = reducer.identity(dtypes[0]).to_words(dtypes[0]).map(|word| word as usize);
    let no_partner = if partner == Partner::Index { i32::MAX as usize } else { 0 };
    let params = [kept, reduced, kept_lanes, reduced_lanes, blocks, parts, span, low, high, no_partner];
    let groups = if on_cpu { blocks.div_ceil(host::blocks_per_group(kept_lanes, span)) } else { blocks } * parts;
    invocation.launch(plan, &space, &results.iter().collect::<Vec<_>>(), access, &params, groups)?;
    Ok((results, parts))
}

/// Groups the axes as kept and reduced, in the memory order of the largest input. Says whether that one's neighbours
/// are reduced together.
fn arrange(invocation: &Invocation<'_>, reduced: &[usize]) -> Result<(Folded, bool)> {
    let Fused { shape, inputs, .. } = &invocation.fused;
    let kept_extents = (0..shape.len()).map(|axis| if reduced.contains(&axis) { 1 } else { shape[axis] });
    let output: IndexMap = Layout::dense(kept_extents.collect::<Dims>())?.index_map();
    let space = invocation.space(&output);
    let distinct = |place: &Place| {
        shape.iter().zip(&place.map.strides).filter(|&(_, &s)| s != 0).map(|(n, _)| n).product::<usize>()
    };
    let stored = inputs.iter().enumerate().rev().filter(|(_, place)| place.storage.is_some());
    let leader = stored.max_by_key(|(_, place)| distinct(place)).map_or(0, |(operand, _)| operand);
    let kept = space.in_memory_order(leader, (0..shape.len()).filter(|axis| !reduced.contains(axis)));
    let along_rows = space.nearest_axis(leader).is_none_or(|axis| reduced.contains(&axis));
    Ok((space.fold(&[&kept, &space.in_memory_order(leader, reduced.iter().copied())]), along_rows))
}

/// The kept and the reduced lanes of a GPU workgroup. Inputs are `crossed` if some lie along rows and some along columns.
fn lanes(kept: usize, reduced: usize, along_rows: bool, loads: usize, crossed: bool) -> (usize, usize) {
    let cover = |count: usize| count.min(WORKGROUP).next_power_of_two();
    // Several steps for each lane, but enough neighbours side by side for their loads to coalesce.
    let wanted = match (crossed, along_rows) {
        (true, true) => cover(reduced).min(16),
        (true, false) => cover(reduced).min(WORKGROUP / 8),
        (false, true) => cover(reduced * loads / 32).max(cover(reduced).min(8)),
        (false, false) => cover(reduced / 8).min(8),
    };
    // Lanes that have nothing to keep help to reduce.
    let reduced_lanes = wanted.max(WORKGROUP / cover(kept));
    (WORKGROUP / reduced_lanes, reduced_lanes)
}

/// The kept and the reduced lanes of a CPU block.
fn block_lanes(kept: usize, reduced: usize, along_rows: bool, folds: bool) -> (usize, usize) {
    let kept_lanes = match along_rows {
        true if reduced >= BLOCK / 2 => 1,
        true => kept.min(BLOCK / 16),
        false => kept.min(4 * BLOCK),
    };
    let block = if folds && kept_lanes == 1 { folding::TERMS } else { BLOCK };
    (kept_lanes, reduced.min(1 << (block / kept_lanes).max(1).ilog2()).next_power_of_two())
}
