//! The kernel for elementwise work whose operands all run along the output's last axis, or that has no better one.

use smallvec::SmallVec;

use crate::codegen::{Access, HostKernel, HostOperands, Plan, Span, Tile, template};
use crate::engine::Traversal;
use crate::error::Result;
use crate::layout::{Dims, Folded};

/// The lanes of a tile on the CPU: enough to pay for finding it in each operand.
const TILE_LANES: usize = 8192;
/// Tiles in a CPU workgroup: enough to pay for setting it up.
const TILES_PER_GROUP: usize = 8;
/// Below this length, rows would leave threads idle and stores scattered.
const SHORT_ROW: usize = 16;

#[derive(Clone, Hash)]
struct Elementwise {
    quads: bool,
}

impl Elementwise {
    /// Whether the space is one group, of which each thread takes four neighbours. Otherwise it is rows and columns,
    /// and a thread's four columns are `1 << shift` apart.
    fn stores_quads(&self) -> bool {
        self.quads
    }
}

impl Plan for Elementwise {
    const PARAMS: &[&str] = &["rows", "columns", "shift", "blocks"];
    const STORES_RESULTS: bool = true;
    const ON_HOST: Option<HostKernel<Self>> = Some(run_on_host);

    template!(wgsl: Elementwise, "elementwise/elementwise.wgsl");
    template!(opencl: Elementwise, "elementwise.cl");
}

/// How each operand gives quads along the last axis, if none takes more than one load or store for them.
pub(super) fn vectors(work: &Traversal<'_>) -> Option<SmallVec<[Access; 8]>> {
    let (space, last) = (work.space, work.space.last_axis(0));
    let mut accesses = work.invocation.input_vectors(space, last)?;
    let whole_quads = space.extents()[last] % 4 == 0 || (last == 0 && work.fresh);
    let stored = Access::of_quads(space, accesses.len(), last);
    accesses.resize(space.maps().len(), stored);
    (whole_quads && stored == Access::Vector).then_some(accesses)
}

/// Four neighbours a thread, stored as one vector. Inputs that cannot give them so are loaded one by one.
pub(super) fn quads(work: &Traversal<'_>) -> Result<()> {
    let (accesses, inputs) = (vectors(work), work.invocation.fused.inputs.len());
    let access = |operand| match &accesses {
        Some(accesses) => accesses[operand],
        None if operand < inputs => Access::Single,
        None => Access::Vector,
    };
    let len = work.space.len(0);
    let groups = len.div_ceil(4 * work.invocation.threads);
    work.invocation.launch(Elementwise { quads: true }, work.space, work.outputs, access, &[1, len, 0, groups], groups)
}

pub(super) fn strided(work: &Traversal<'_>) -> Result<()> {
    let has_short_rows = matches!(*work.space.extents(), [_, .., last] if last < SHORT_ROW);
    if work.fresh && (work.invocation.fused.program.has_narrow_results() || has_short_rows) {
        return quads(work);
    }
    let space = rows_and_columns(work.space, None);
    let (rows, columns) = (space.len(0), space.len(1));
    // A workgroup takes a block of several rows, which stencils read again from the cache. It is narrower where that
    // leaves fewer threads idle.
    let fits = |&lanes: &usize| columns.next_multiple_of(4 * lanes) <= columns + columns / 8;
    let threads = work.invocation.threads;
    let lanes = Some(threads.min(64)).filter(fits).unwrap_or(columns.div_ceil(4).min(32).next_power_of_two());
    let blocks = columns.div_ceil(4 * lanes);
    let groups = rows.div_ceil(threads / lanes) * blocks;
    let params = [rows, columns, lanes.ilog2() as usize, blocks];
    work.invocation.launch(Elementwise { quads: false }, &space, work.outputs, |_| Access::Single, &params, groups)
}

/// The last axis as the columns and all others as the rows, with `innermost` last among those.
fn rows_and_columns(space: &Folded, innermost: Option<usize>) -> Folded {
    let last = space.last_axis(0);
    let rows: Dims = (0..last).filter(|&axis| Some(axis) != innermost).chain(innermost).collect();
    space.fold(&[&rows, &[last]])
}

pub(super) fn rows_on_cpu(work: &Traversal<'_>) -> Result<()> {
    tiles_on_cpu(work, None, TILE_LANES)
}

/// Runs in tiles of up to `width` columns, a power of two, and as many rows along `innermost` as fill a block.
pub(super) fn tiles_on_cpu(work: &Traversal<'_>, innermost: Option<usize>, width: usize) -> Result<()> {
    let space = rows_and_columns(work.space, innermost);
    let (rows, columns) = (space.len(0), space.len(1));
    let blocks = columns.div_ceil(width);
    let groups = (rows.div_ceil(TILE_LANES / width.min(columns)) * blocks).div_ceil(TILES_PER_GROUP);
    let params = [rows, columns, width.ilog2() as usize, blocks];
    work.invocation.launch(Elementwise { quads: false }, &space, work.outputs, |_| Access::Single, &params, groups)
}

fn run_on_host(_: &Elementwise, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    let [rows, columns, shift, blocks] = std::array::from_fn(|k| params[k] as usize);
    let width = columns.min(1 << shift);
    let height = rows.min(TILE_LANES / width);
    let mut machine = operands.machine(width * height);
    for index in (group * TILES_PER_GROUP..rows.div_ceil(height) * blocks).take(TILES_PER_GROUP) {
        let tile = Tile {
            rows: Span::within(0, index / blocks * height, height, rows),
            columns: Span::within(1, index % blocks * width, width, columns),
        };
        // SAFETY: each tile belongs to one workgroup, and no two positions share an output's address.
        unsafe { operands.compute_tile(&mut machine, tile) };
    }
}
