//! What attention's kernels share. `shaders/attention/share.wgsl` is their side of it.
//!
//! A workgroup holds a tile of lines from one side, and streams past the lines of the other. It multiplies the two for
//! the scores, turns those into weights, and adds up streamed lines by them. For the result and the queries' gradient it
//! holds queries, and for the other gradients keys. So one text serves all four, and no two workgroups add to one sum.

use std::sync::Arc;

use smallvec::SmallVec;

use super::heads::{Extents, Heads, Pass, SUMMARY};
use crate::codegen::{Access, Op, Plan, template};
use crate::dtype::DType;
use crate::engine::{Array, Call, Fused, Implementation, Invocation, Job, Output, Place};
use crate::error::Result;
use crate::layout::{Dims, Folded, IndexMap, Layout, Strides};
use crate::runtime::Storage;

/// The groups of the iteration space.
#[cfg(feature = "cpu")]
pub(super) const MATRICES: usize = 0;
pub(super) const ROWS: usize = 1;
pub(super) const KEYS: usize = 2;
pub(super) const COMPONENTS: usize = 3;

/// `group` is 0 unless the attention is causal.
pub(super) const PARAMS: &[&str] = &[
    "matrices",
    "rows",
    "queries",
    "keys",
    "size",
    "value_size",
    "group",
    "scale",
    "down",
    "across",
    "parts",
    "groups",
    "band",
];

/// The components of keys and values that a band of heads has, which a large card's cache holds.
const BAND: usize = 1 << 23;
const MERGE_THREADS: usize = 128;
/// The quads of a row that a workgroup merges.
const MERGE_QUADS: usize = 8;

/// What a kernel's operands are for. They are numbered as in [`Heads`], and the results come last.
#[derive(Clone, Copy, Hash)]
pub(super) struct Roles {
    pub pass: Pass,
    pub mask: Option<usize>,
    pub length: Option<usize>,
    pub result: usize,
}

/// A held operand, the streamed one that it is multiplied with, and the parameter that has their size.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub held: usize,
    pub streamed: usize,
    pub size: &'static str,
}

impl Roles {
    pub fn is_forward(&self) -> bool {
        self.pass == Pass::Forward
    }

    pub fn holds_queries(&self) -> bool {
        matches!(self.pass, Pass::Forward | Pass::Queries)
    }

    /// Whether the weights are the gradients of the scores, which take the second pair's product too.
    pub fn has_slopes(&self) -> bool {
        matches!(self.pass, Pass::Queries | Pass::Keys)
    }

    pub fn held_group(&self) -> usize {
        if self.holds_queries() { ROWS } else { KEYS }
    }

    pub fn streamed_group(&self) -> usize {
        ROWS + KEYS - self.held_group()
    }

    /// The queries with the keys, and the result's gradient with the values.
    pub fn pairs(&self) -> [Pair; 2] {
        [(0, 1, "size"), (3, 2, "value_size")].map(|(of_queries, of_keys, size)| match self.holds_queries() {
            true => Pair { held: of_queries, streamed: of_keys, size },
            false => Pair { held: of_keys, streamed: of_queries, size },
        })
    }

    pub fn multiplied(&self) -> Vec<Pair> {
        self.pairs()[..1 + usize::from(self.has_slopes())].into()
    }

    /// The number of the pair whose streamed lines are added up.
    pub fn summed_pair(&self) -> usize {
        usize::from(!self.has_slopes())
    }

    pub fn summed(&self) -> Pair {
        self.pairs()[self.summed_pair()]
    }
}

/// One workgroup's share.
#[derive(Clone, Copy)]
pub(super) struct Tile {
    /// The lines that it holds, and those that it streams at a time.
    pub held: usize,
    pub streamed: usize,
    /// The components of the result.
    pub width: usize,
    /// How many of them keep a compute unit busy.
    pub for_each_unit: usize,
}

/// A call on its way to a kernel.
#[derive(Clone)]
pub(super) struct Task {
    pub roles: Roles,
    pub extents: Extents,
    group: usize,
    scale: f32,
    /// The results, and the order in which the axes of each are stored.
    outputs: Vec<Output>,
    order: Dims,
}

/// The extents of a call that kernels can take.
pub(super) fn extents(call: &Call<'_>) -> Option<(Heads, Extents)> {
    let heads = Heads::of(call).ok().filter(|heads| heads.pass != Pass::Mask)?;
    let extents = heads.extents();
    (heads.dtype().register() == DType::F32 && extents.matrices() > 0).then_some((heads, extents))
}

/// Records the kernels that `launch` runs. The operands' sizes are padded to a multiple of `unit` first, and then they
/// are `prepared`.
pub(super) fn implement(
    call: &Call<'_>,
    (unit, prepared): (usize, fn(Array) -> Result<Array>),
    launch: fn(&Job<'_>, &Task) -> Result<Vec<Storage>>,
) -> Result<Implementation> {
    let mut heads = Heads::of(call)?;
    let last = heads.model().ndim() - 1;
    // Heads that were cut from one row of a projection go back into one row without a copy.
    let strides = heads.model().layout().index_map().strides;
    let is_inside = |axis: usize| heads.model().shape()[axis] > 1 && strides[axis].abs() < strides[last - 1].abs();
    let mut order: Dims = (0..=last).collect();
    if is_inside(last - 3) || is_inside(last - 2) {
        order[last - 3..last].rotate_right(1);
    }
    for x in heads.arrays.iter_mut().take(4) {
        let mut widths = vec![(0, 0); last + 1];
        widths[last].1 = x.shape()[last].max(1).next_multiple_of(unit) - x.shape()[last];
        *x = prepared(if widths[last].1 > 0 { x.pad(widths, 0).checked()? } else { x.worth_storing()? })?;
    }
    let (extents, count) = (heads.extents(), heads.arrays.len());
    let operands: Vec<_> = heads.arrays.iter().chain(&heads.mask).chain(&heads.length).collect();
    let (mask, length) = (heads.mask.as_ref().map(|_| count), heads.length.as_ref().map(|_| operands.len() - 1));
    let mut outputs = heads.outputs();
    if call.device().planner([false, true]) {
        outputs[0] = Output::new(outputs[0].shape(), DType::F32);
    }
    let task = Task {
        roles: Roles { pass: heads.pass, mask, length, result: operands.len() },
        group: if heads.causal { extents.group } else { 0 },
        extents,
        scale: heads.scale as f32,
        outputs,
        order: order.clone(),
    };
    let stored: Vec<_> = task.outputs.iter().map(|output| Output::new(task.stored(output), output.dtype())).collect();
    let results = Array::pending_together(call.device(), &operands, &stored, move |job| launch(job, &task))?;
    let restored = |(x, output): (&Array, &Output)| {
        x.permute_dims(&inverse(&order)[..]).part(last, 0, output.shape()[last])?.cast(output.dtype())
    };
    Ok(Implementation::composition(results.iter().zip(call.outputs()).map(restored).collect::<Result<Vec<_>>>()?))
}

fn inverse(order: &[usize]) -> Dims {
    (0..order.len()).flat_map(|axis| order.iter().position(|&other| other == axis)).collect()
}

/// Adds up the results that the parts of the keys gave, each by its share of the weights.
#[derive(Clone, Hash)]
struct Merge(usize);

impl Plan for Merge {
    const PARAMS: &[&str] = &["rows", "size", "parts"];

    fn own_threads(&self) -> Option<usize> {
        Some(self.0)
    }

    template!(wgsl: Merge, "attention/merge.wgsl");
}

/// For a kernel that writes results of these types itself.
fn writing<'a>(job: &Job<'a>, shape: &[usize], dtypes: impl Iterator<Item = DType>) -> Invocation<'a> {
    let mut fused = Fused::loading(shape, Vec::new());
    fused.program.results = (0..).zip(dtypes).map(|(k, dtype)| fused.program.push(Op::Argument(k), dtype)).collect();
    job.invocation(fused)
}

impl Task {
    /// The size of the first result's lines.
    pub fn width(&self) -> usize {
        if self.roles.has_slopes() { self.extents.size } else { self.extents.value_size }
    }

    pub fn held(&self) -> usize {
        if self.roles.holds_queries() { self.extents.rows() } else { self.extents.keys }
    }

    fn stored(&self, output: &Output) -> Dims {
        self.order.iter().map(|&axis| output.shape()[axis]).collect()
    }

    /// A map over `[..., group, queries, keys, components]`, for an array whose last two axes are these of the last three.
    fn lifted(shape: &[usize], map: &IndexMap, axes: [usize; 2]) -> IndexMap {
        let moving = |(&extent, &stride): (&usize, &isize)| if extent > 1 { stride } else { 0 };
        let (mut strides, first) = (shape.iter().zip(&map.strides).map(moving).collect::<Strides>(), shape.len() - 2);
        let own = [strides[first], strides[first + 1]];
        strides.truncate(first);
        strides.extend([ROWS, KEYS, COMPONENTS].map(|axis| axes.iter().position(|&a| a == axis).map_or(0, |k| own[k])));
        IndexMap { base: map.base, strides }
    }

    /// Into how many parts the keys are cut, so that a few tiles still fill the device.
    fn parts(&self, job: &Job<'_>, tile: Tile, tiles: usize) -> usize {
        let turns = self.extents.keys.div_ceil(tile.streamed);
        // A launch that merges takes as long as several turns.
        let most = if self.roles.is_forward() && turns > 8 { turns } else { 1 };
        (tile.for_each_unit * job.device.runtime().tuning().units / tiles).clamp(1, most)
    }

    /// `adapt` may change how the kernel sees its operands, and what it costs.
    pub fn launch<P: Plan>(
        &self,
        job: &Job<'_>,
        (plan, tile): (P, Tile),
        adapt: fn(&mut Invocation<'_>, &Roles),
    ) -> Result<Vec<Storage>> {
        let Extents { ref leading, group, queries, keys, size, value_size } = self.extents;
        let (matrices, down) = (self.extents.matrices(), self.held().div_ceil(tile.held));
        let across = self.width().div_ceil(tile.width);
        let parts = self.parts(job, tile, matrices * down * across);
        let dtype_of = |output: &Output| if parts > 1 { DType::F32 } else { output.dtype() };
        let shape = [&leading[..], &[group, queries, keys, size.max(value_size)]].concat();
        let mut invocation = writing(job, &shape, self.outputs.iter().map(dtype_of));
        invocation.own_cost = (2 + 2 * across * self.roles.multiplied().len()) as u64;
        for (operand, view) in job.operands.iter().enumerate() {
            let axes = match operand {
                _ if self.roles.mask == Some(operand) => [ROWS, KEYS],
                1 | 2 => [KEYS, COMPONENTS],
                _ => [ROWS, COMPONENTS],
            };
            let place = job.stored(view)?;
            invocation.direct.push(Place { map: Self::lifted(view.layout.shape(), &place.map, axes), ..place });
        }
        adapt(&mut invocation, &self.roles);

        let (mut maps, mut results) = (Vec::from_iter(invocation.direct.iter().map(|x| x.map.clone())), Vec::new());
        let mut part_strides = vec![0; maps.len()];
        for output in &self.outputs {
            let layout = Layout::dense(self.stored(output))?.permute(&inverse(&self.order)[..].into())?;
            maps.push(Self::lifted(output.shape(), &layout.index_map(), [self.roles.held_group(), COMPONENTS]));
            part_strides.push(layout.len() as isize);
            results.push(job.allocate(&[parts, layout.len()], dtype_of(output))?);
        }
        let n = leading.len();
        let space = Folded::new(&shape, maps).fold(&[&(0..n).collect::<Dims>(), &[n + 1, n], &[n + 2], &[n + 3]]);
        let space = space.with_group(parts, |operand| part_strides[operand]);
        let access = |operand| match [self.roles.mask, self.roles.length].contains(&Some(operand)) {
            true => Access::Single,
            false => Access::of_quads(&space, operand, space.last_axis(COMPONENTS)),
        };
        let (groups, scale) = (matrices * down * across * parts, self.scale.to_bits() as usize);
        let (rows, band) = (self.extents.rows(), (BAND / keys.saturating_mul(size + value_size)).clamp(1, matrices));
        let params =
            [matrices, rows, queries, keys, size, value_size, self.group, scale, down, across, parts, groups, band];
        invocation.launch(plan, &space, &results.iter().collect::<SmallVec<[_; 2]>>(), access, &params, groups)?;
        if parts > 1 { self.merge(job, results, parts) } else { Ok(results) }
    }

    fn merge(&self, job: &Job<'_>, partial: Vec<Storage>, parts: usize) -> Result<Vec<Storage>> {
        let (rows, size) = (self.extents.matrices() * self.extents.rows(), self.width());
        let map = |width: usize| IndexMap { base: 0, strides: [width, 1, rows * width].map(|n| n as isize)[..].into() };
        let (shape, maps) = ([rows, size, parts], [size, SUMMARY].map(map));
        let mut invocation = writing(job, &shape, self.outputs.iter().map(Output::dtype));
        let place = |(storage, map)| Place { storage: Some(Arc::new(storage)), dtype: DType::F32, map };
        invocation.direct = partial.into_iter().zip(maps.clone()).map(place).collect();
        let results = self.outputs.iter().map(|output| job.allocate(output.shape(), output.dtype()));
        let results = results.collect::<Result<Vec<_>>>()?;
        let space = Folded::new(&shape, maps.iter().chain(&maps).cloned()).fold(&[&[0], &[1], &[2]]);
        let (plan, groups) = (Merge(job.threads.min(MERGE_THREADS)), rows * size.div_ceil(4 * MERGE_QUADS));
        invocation.launch(
            plan,
            &space,
            &[&results[0], &results[1]],
            |_| Access::Vector,
            &[rows, size, parts],
            groups,
        )?;
        Ok(results)
    }
}
