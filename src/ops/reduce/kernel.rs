//! The reduction kernel, which fused work feeds directly.
//!
//! A workgroup is a rectangle of kept × reduced lanes. Each lane combines a short run of elements, then the reduced
//! lanes combine as a tree. A long reduction is cut into parts, and another pass combines those. No run is long and
//! no order depends on timing, so sums are pairwise in effect and repeat bit for bit.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::{Partner, Reducer, host};
use crate::codegen::{Access, HostKernel, Plan, Program, Routine, Takes, Text, template};
use crate::dtype::DType;
use crate::engine::{Array, Fused, Invocation, Job, Place, Work};
use crate::error::{Result, error};
use crate::layout::{Dims, Folded, IndexMap, Layout};
use crate::ops::fused::prologue;
use crate::runtime::Storage;

/// The most and the fewest steps that a lane takes in one part: the first bounds rounding errors, the second overhead.
const MAX_STEPS: usize = 128;
const MIN_STEPS: usize = 16;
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
    /// The work before the reduction, if the kernel's own program is the work after it.
    terms: Option<Program>,
}

/// `kept`, `reduced` and `span` count quads on the side that has them. A value's identity has two words, and its partner's one.
const PARAMS: &[&str] = &[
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
        let combine = |takes| Routine::new("combine", &self.combine, takes);
        match &self.terms {
            Some(terms) => vec![combine(Takes::Values(2)), Routine::new("term", terms, Takes::Inputs)],
            None => vec![combine(Takes::Results)],
        }
    }

    template!(wgsl: Reduce, "reduce/reduce.wgsl");
    template!(opencl: Reduce, "reduce.cl");
}

impl Reduce {
    /// The number of results that a lane works on.
    fn width(&self) -> usize {
        if self.quads && !self.along_rows { 4 } else { 1 }
    }

    /// The routine that gives what is combined.
    fn term(&self) -> &'static str {
        if self.terms.is_some() { "term" } else { "compute" }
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
        self.combine.result_dtypes().enumerate().map(identity).collect()
    }
}

/// How the workgroups of one launch share its work.
pub(super) struct Division {
    /// How each input gives quads, if a step loads those.
    pub vectors: Option<SmallVec<[Access; 8]>>,
    /// On the kept and on the reduced side. The extents count quads on the side that has them.
    pub extents: [usize; 2],
    pub lanes: [usize; 2],
    /// Accuracy may call for more.
    pub wanted_parts: usize,
    /// Given the kept lanes and the span of a part.
    pub blocks_per_group: fn(usize, usize) -> usize,
}

/// Gets the space of kept and reduced axes, whether neighbours are reduced together, and the program that does so.
pub(super) type Planner = fn(&Invocation<'_>, &Folded, bool, &Program) -> Division;
pub(super) type Method = (&'static Reducer, Planner);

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
pub(super) fn run(method: Method, job: &Job<'_>, fused: Fused, axes: &[usize]) -> Result<Storage> {
    if let Some(result) = super::pairs::run(method.0, job, &fused, axes)? {
        return Ok(result);
    }
    if let Some(result) = super::components::run(method, job, &fused, axes)? {
        return Ok(result);
    }
    passes(method, job, fused, axes, job.layout)?.pop().ok_or_else(|| error!(Argument, "there is nothing to reduce"))
}

/// On a GPU, the sum along an axis that is not empty, whose last kernel also does the fused work after it.
pub(in crate::ops) fn sum_with_epilogue(x: &Array, axis: usize) -> Result<Array> {
    let work = Work::Producer(Arc::new(move |job, epilogue| {
        let method = (&super::reducer::SUM, divide as Planner);
        let (mut fused, mut axis, mut has_room) = (Fused::of(job.device, job.operands)?, axis, false);
        loop {
            let mut both = Fused { shape: fused.shape.clone(), ..epilogue.clone() };
            both.inputs.iter_mut().for_each(|input| input.map.strides.insert(axis, 0));
            let terms = prologue::join(fused.clone(), &mut both);
            if has_room || fits(job, &both) {
                let mut invocation = job.invocation(both);
                invocation.own_cost += terms.instructions();
                let last = Pass::plan(method, &invocation, Some(terms), &[axis], job.layout)?;
                if last.parts == 1 {
                    return last.launch(&invocation, job.layout);
                }
            }
            let invocation = job.invocation(fused);
            fused = Pass::plan(method, &invocation, None, &[axis], job.layout)?.partials(&invocation, job.layout)?;
            // An epilogue always leaves room for one more input.
            (axis, has_room) = (0, true);
        }
    }));
    let layout = Layout::dense(super::without(x.shape(), &[axis]))?;
    Array::pending(x.device(), work, smallvec![x.view()?.clone()], layout, x.dtype())
}

/// Whether every pass over fused work is within the device's limits.
pub(super) fn fits(job: &Job<'_>, fused: &Fused) -> bool {
    let mut buffers: Vec<_> =
        fused.inputs.iter().flat_map(|place| &place.storage).map(|x| Arc::as_ptr(x).addr()).collect();
    buffers.sort_unstable();
    buffers.dedup();
    let results = fused.program.results.len();
    let words = (fused.inputs.len() + results + 1) * (fused.shape.len() + 4) + fused.constants.len() + PARAMS.len();
    super::fits(job.device.info(), (buffers.len() + results).max(2 * results), words)
}

/// Reduces each of the results of fused work to an array with this dense layout.
pub(super) fn passes(
    method: Method,
    job: &Job<'_>,
    mut fused: Fused,
    mut axes: &[usize],
    result: &Layout,
) -> Result<Vec<Storage>> {
    loop {
        let invocation = job.invocation(fused);
        let pass = Pass::plan(method, &invocation, None, axes, result)?;
        if pass.parts == 1 {
            return pass.launch(&invocation, result);
        }
        (fused, axes) = (pass.partials(&invocation, result)?, &[0]);
    }
}

/// One launch, which gives the results of each part, one part after another.
struct Pass {
    plan: Reduce,
    space: Folded,
    vectors: Option<SmallVec<[Access; 8]>>,
    params: [usize; 10],
    groups: usize,
    parts: usize,
}

impl Pass {
    fn plan(
        (reducer, planner): Method,
        invocation: &Invocation<'_>,
        terms: Option<Program>,
        axes: &[usize],
        result: &Layout,
    ) -> Result<Self> {
        let (space, along_rows) = arrange(invocation, axes)?;
        let program = terms.as_ref().unwrap_or(&invocation.fused.program);
        let (dtypes, inputs) = (program.result_dtypes().collect::<Vec<_>>(), invocation.fused.inputs.len());
        let (combine, partner) = (reducer.combine(&dtypes)?, reducer.partner(dtypes[0]));
        let Division {
            vectors,
            extents: [kept, reduced],
            lanes: [kept_lanes, reduced_lanes],
            wanted_parts,
            blocks_per_group,
        } = planner(invocation, &space, along_rows, &combine);
        let plan = Reduce {
            combine,
            along_rows,
            quads: vectors.is_some(),
            depth: match program.steps.len() {
                ..=MAX_LIGHT_STEPS if vectors.is_none() => 8,
                ..=MAX_UNROLLED_STEPS => 4,
                _ => 1,
            },
            has_partner: partner != Partner::None,
            steady: (0..inputs).filter(|&operand| !moves(&space, operand, 1)).collect(),
            terms,
        };
        let (blocks, steps) = (kept.div_ceil(kept_lanes), reduced.div_ceil(reduced_lanes));
        // Longer runs are better than none, where the parts' results would outgrow a buffer.
        let part_bytes = dtypes.iter().map(|dtype| dtype.size() * result.len()).fold(1, usize::max);
        let room =
            usize::try_from(invocation.device.info().max_buffer_bytes() / part_bytes as u64).unwrap_or(usize::MAX);
        let span = steps.div_ceil(wanted_parts.max(steps.div_ceil(MAX_STEPS)).min(room.max(1))) * reduced_lanes;
        let parts = reduced.div_ceil(span);

        let space = space.with_group(parts, |operand| if operand < inputs { 0 } else { result.len() as isize });
        let [low, high] = reducer.identity(dtypes[0]).to_words(dtypes[0]).map(|word| word as usize);
        let no_partner = if partner == Partner::Index { i32::MAX as usize } else { 0 };
        let params = [kept, reduced, kept_lanes, reduced_lanes, blocks, parts, span, low, high, no_partner];
        let groups = blocks.div_ceil(blocks_per_group(kept_lanes, span)) * parts;
        Ok(Self { plan, space, vectors, params, groups, parts })
    }

    fn launch(self, invocation: &Invocation<'_>, result: &Layout) -> Result<Vec<Storage>> {
        let Self { plan, space, vectors, params, groups, parts } = self;
        let shape = if parts == 1 { result.shape() } else { &[parts, result.len()] };
        let results = invocation.allocate_results(shape)?;
        let access =
            |operand| vectors.as_ref().and_then(|vectors| vectors.get(operand).copied()).unwrap_or(Access::Single);
        invocation.launch(plan, &space, &results.iter().collect::<Vec<_>>(), access, &params, groups)?;
        Ok(results)
    }

    /// Launches it, and gives the work of loading its results, with the parts as an axis before those of the result.
    fn partials(self, invocation: &Invocation<'_>, result: &Layout) -> Result<Fused> {
        let layout = Layout::dense([self.parts].iter().chain(result.shape()).copied().collect::<Dims>())?;
        let place = |(storage, dtype)| Place { storage: Some(Arc::new(storage)), dtype, map: layout.index_map() };
        let results = self.launch(invocation, result)?.into_iter().zip(invocation.fused.program.result_dtypes());
        Ok(Fused::loading(layout.shape(), results.map(place).collect()))
    }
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

fn moves(space: &Folded, operand: usize, group: usize) -> bool {
    space.axes(group).any(|axis| space.maps()[operand].strides[axis] != 0)
}

/// The [`Planner`] for GPUs.
pub(super) fn divide(invocation: &Invocation<'_>, space: &Folded, along_rows: bool, _: &Program) -> Division {
    let inner = space.last_axis(usize::from(along_rows));
    let vectors = invocation.input_vectors(space, inner).filter(|_| space.extents()[inner].is_multiple_of(4));
    let lies_across = |(operand, place): (usize, &Place)| {
        place.storage.is_some()
            && moves(space, operand, 0)
            && moves(space, operand, 1)
            && space.nearest_axis(operand).is_some_and(|axis| space.axes(1).contains(&axis) != along_rows)
    };
    let (loads, mut extents) = (if vectors.is_some() { 4 } else { 1 }, [space.len(0), space.len(1)]);
    extents[usize::from(along_rows)] /= loads;
    let [kept, reduced] = extents;
    let crossed = invocation.fused.inputs.iter().enumerate().any(lies_across);
    let lanes = lanes(invocation.threads, extents, along_rows, loads, crossed);
    let enough = invocation.device.runtime().tuning().enough_groups;
    let wanted_parts = (enough / kept.div_ceil(lanes[0])).min(reduced.div_ceil(lanes[1]) / MIN_STEPS);
    Division { vectors, extents, lanes, wanted_parts, blocks_per_group: |_, _| 1 }
}

/// The kept and the reduced lanes of a GPU workgroup. Inputs are `crossed` if some lie along rows and some along columns.
fn lanes(threads: usize, [kept, reduced]: [usize; 2], along_rows: bool, loads: usize, crossed: bool) -> [usize; 2] {
    let cover = |count: usize| count.min(threads).next_power_of_two();
    // Several steps for each lane, but enough neighbours side by side for their loads to coalesce.
    let wanted = match (crossed, along_rows) {
        (true, true) => cover(reduced).min(16),
        (true, false) => cover(reduced).min(threads / 8),
        (false, true) => cover(reduced * loads / 32).max(cover(reduced).min(8)),
        (false, false) => cover(reduced / 8).min(8),
    };
    // Lanes that have nothing to keep help to reduce.
    let reduced_lanes = wanted.max(threads / cover(kept));
    [threads / reduced_lanes, reduced_lanes]
}
