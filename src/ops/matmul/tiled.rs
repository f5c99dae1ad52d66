//! The general GPU product: a workgroup's threads share slabs of both operands in workgroup memory, and each keeps a
//! piece of the result in registers. Any strides are read in place.

use std::sync::Arc;

use super::grid::{self, COLUMNS, Grid, INNER, ROWS};
use super::sizes::Sizes;
use super::tiles::{Product, Right, Tile, Tiling};
use crate::codegen::{Access, Plan, Text, template};
use crate::dtype::DType;
use crate::engine::{Array, Invocation, Job, Work};
use crate::error::Result;
use crate::layout::Folded;
use crate::runtime::Storage;

#[derive(Clone, Hash)]
pub(in crate::ops) struct Tiled {
    tile: Tile,
    feeds: [Feed; 2],
    /// Whether NVIDIA's matrix units multiply its `f64`.
    on_matrix_units: bool,
    /// Those of the right operand's codes, if it is quantized, and otherwise 0.
    bits: usize,
}

/// How one operand reaches a workgroup.
#[derive(Clone, Copy, Hash)]
struct Feed {
    /// Whether its neighbours in memory are along the inner axis.
    inner_first: bool,
    /// Whether the lines of a quad lie a quarter of the tile apart, so that neighbouring threads reach neighbouring
    /// elements one at a time.
    spread: bool,
    /// Whether its columns are a convolution's windows, which `patches.wgsl` reads.
    windows: bool,
}

impl Plan for Tiled {
    const PARAMS: &[&str] = grid::PARAMS;
    const STORES_RESULTS: bool = true;

    fn own_threads(&self) -> Option<usize> {
        Some(self.tile.thread_count())
    }

    template!(wgsl: Tiled, "matmul/matmul.wgsl");
    template!(opencl: Tiled, "matmul.cl");
}

/// One operand as the templates see it.
#[derive(Clone, Copy)]
struct Side {
    name: &'static str,
    extent: &'static str,
    id: usize,
    group: usize,
    inner_axis: usize,
    vector: bool,
    windows: bool,
    bits: usize,
    inner_first: bool,
    /// The threads along it, and the quads of each.
    lanes: usize,
    quads: usize,
    /// From one quad's first line to the next one's, and from line to line within a quad.
    quad_step: usize,
    line_step: usize,
    /// The quads across its slab, without and with the padding.
    width: usize,
    pitch: usize,
    /// For 64-bit types, how far a quad's second pair lies from its first. Whole quads would share memory banks.
    second_pair: Option<usize>,
    /// The quads that a thread copies to the slab. They differ in `sets` of lines or in their `turns` along the inner
    /// axis, which are `stride` apart.
    sets: usize,
    turns: usize,
    stride: usize,
}

impl Tiled {
    /// The same, where the right operand is codes, and the further ones are their scales and offsets.
    pub fn decoding(self, bits: usize) -> Self {
        Self { bits, ..self }
    }

    fn sides(&self, io: &Text<'_>) -> [Side; 2] {
        [(0, "left", "rows"), (1, "right", "columns")].map(|(side, name, extent)| {
            let (operand, Feed { inner_first, spread, windows }) = (&io.direct()[side], self.feeds[side]);
            let (lanes, quads, depth) = (self.tile.threads[side], self.tile.quads[side], self.tile.depth);
            let width = lanes * quads;
            let copies = depth * width / self.tile.thread_count();
            let (sets, turns) = if inner_first { (copies, 1) } else { (1, copies) };
            let (quad_step, line_step) = if spread { (1, width) } else { (4, 1) };
            let pitch = width + if self.on_matrix_units { 2 } else { usize::from(inner_first) };
            Side {
                name,
                extent,
                id: operand.id,
                group: ROWS + side,
                inner_axis: io.groups[INNER][0],
                vector: operand.has_quads(),
                windows,
                bits: side * self.bits,
                inner_first,
                lanes,
                quads,
                quad_step,
                line_step,
                width,
                pitch,
                second_pair: (operand.register().words() == 2).then_some(depth * pitch + 1),
                sets,
                turns,
                stride: depth / turns,
            }
        })
    }

    fn identity_text(&self, io: &Text<'_>) -> String {
        io.dialect.decode("p.identity", 0, io.direct()[0].register())
    }

    fn depth(&self) -> usize {
        self.tile.depth
    }

    /// How many of 32 neighbouring threads lie side by side. A squarish patch makes few reads of the slabs.
    fn abreast(&self) -> usize {
        if self.on_matrix_units { 4 } else { self.tile.threads[1].min(8) }
    }
}

pub(super) fn multiply(sizes: Sizes, a: &Array, b: &Array) -> Result<Array> {
    let (tiling, known) = (tiling(&sizes, b)?, sizes.clone());
    let work = Work::Producer(Arc::new(move |job, epilogue| {
        let mut invocation = job.invocation(epilogue);
        let space = known.bind(job, &mut invocation)?;
        launch((job, &mut invocation, &space), tiling, None, |plan| plan, &[])
    }));
    sizes.pending(work, tiling.grid.parts, a, b)
}

/// The quickest for this right operand.
pub(super) fn tiling(sizes: &Sizes, b: &Array) -> Result<Tiling> {
    let in_vectors = sizes.columns.is_multiple_of(4) && b.view()?.layout.index_map().strides.last() == Some(&1);
    let right = if in_vectors { Right::Vectors } else { Right::Elements };
    Product { extents: sizes.extents(), dtype: b.dtype(), right }.quickest_tiling(b.device())
}

/// Runs the product of two direct operands. If the right one is a convolution's windows, `windows` says whether its
/// neighbours in memory are along the inner axis. `wrap` may put the plan inside another, which has `more` parameters.
pub(in crate::ops) fn launch<P: Plan>(
    (job, invocation, space): (&Job<'_>, &mut Invocation<'_>, &Folded),
    tiling: Tiling,
    windows: Option<bool>,
    wrap: impl FnOnce(Tiled) -> P,
    more: &[usize],
) -> Result<Vec<Storage>> {
    let Tiling { tile, grid, .. } = tiling.within(job.device, job.threads)?;
    let (plan, accesses) = plan(invocation, space, (tile, grid, job.dtype), windows);
    grid::launch((job, invocation, space), wrap(plan), grid, accesses, more)
}

/// Runs the product of two direct operands into storage that exists, and that the fused work may read too.
#[cfg(feature = "linalg")]
pub(in crate::ops) fn launch_into(
    (invocation, space, result): (&mut Invocation<'_>, &Folded, &Storage),
    Tiling { tile, grid, .. }: Tiling,
    dtype: DType,
) -> Result<()> {
    let (plan, accesses) = plan(invocation, space, (tile, grid, dtype), None);
    grid::launch_into((invocation, space, &[result]), plan, grid, accesses, &[])
}

/// The plan, the accesses of its two operands, and whether it stores quads.
fn plan(
    invocation: &mut Invocation<'_>,
    space: &Folded,
    (tile, grid, dtype): (Tile, Grid, DType),
    windows: Option<bool>,
) -> (Tiled, ([Access; 2], bool)) {
    invocation.own_cost += 2 * grid.part.min(space.len(INNER)) as u64 * dtype.relative_cost();
    let stores_quads = grid::stores_quads(space);
    let needs_quads = stores_quads && invocation.fused.program.has_narrow_results();
    let [(left, left_access), (right, right_access)] = [ROWS, COLUMNS].map(|group| {
        let (operand, axis) = (invocation.fused.inputs.len() + group - ROWS, space.last_axis(group));
        let (strides, windows) = (&space.maps()[operand].strides, windows.filter(|_| group == COLUMNS));
        let access = Access::of_quads(space, operand, axis);
        let whole_quads = space.ranks()[group] == 1 || space.extents()[axis].is_multiple_of(4);
        let vector = access.is_vector() && whole_quads;
        let inner_first =
            windows.unwrap_or(strides[space.last_axis(INNER)].unsigned_abs() < strides[axis].unsigned_abs());
        let spread = !vector
            && match group {
                ROWS => !inner_first,
                _ => !stores_quads || !(inner_first || needs_quads),
            };
        (Feed { inner_first, spread, windows: windows.is_some() }, if vector { access } else { Access::Single })
    });
    let on_matrix_units = tile.suits_matrix_units(invocation.device.info(), dtype);
    (
        Tiled { tile, feeds: [left, right], on_matrix_units, bits: 0 },
        ([left_access, right_access], stores_quads && !right.spread),
    )
}
