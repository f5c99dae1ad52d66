//! The kernel for elementwise work with inputs that lie across the output, which it reads in square tiles.

use smallvec::SmallVec;

use super::elementwise;
use crate::codegen::{Access, Plan, template};
use crate::engine::Traversal;
use crate::error::Result;
use crate::layout::Dims;

const TILE: usize = 32;
/// Each takes four elements of a tile.
const THREADS: usize = TILE * TILE / 4;
/// A CPU fetches ahead only along runs about this long.
const CPU_TILE_WIDTH: usize = 128;
/// Tiles that fit in the 16 KiB of workgroup memory that WebGPU guarantees.
const MAX_STAGED: usize = 3;

#[derive(Clone, Hash)]
struct Transpose {
    /// The tiles that a workgroup takes side by side.
    tiles: usize,
}

impl Plan for Transpose {
    const PARAMS: &[&str] = &["batches", "rows", "columns", "down", "across"];
    const STORES_RESULTS: bool = true;

    template!(wgsl: Transpose, "elementwise/transpose.wgsl");
}

/// An axis other than the last along which some inputs lie, and those inputs, if both axes fill half a tile.
pub(super) fn turn(work: &Traversal<'_>) -> Option<(usize, SmallVec<[usize; MAX_STAGED]>)> {
    let (space, last) = (work.space, work.space.last_axis(0));
    let long = |axis: usize| space.extents()[axis] >= TILE / 2;
    let lies_across = |(operand, place): (usize, &crate::engine::Place)| {
        let axis = space.nearest_axis(operand).filter(|&axis| axis != last && long(axis))?;
        (place.storage.is_some() && space.maps()[operand].strides[last] != 0).then_some((operand, axis))
    };
    let has_threads = work.invocation.threads >= THREADS;
    let across = work.invocation.fused.inputs.iter().enumerate().filter_map(lies_across);
    let (_, axis) = across.clone().next().filter(|_| has_threads && long(last) && !needs_flat_quads(work))?;
    let mut staged: SmallVec<_> =
        across.filter(|&(_, other)| other == axis).map(|(operand, _)| operand).take(MAX_STAGED).collect();
    while !fit(work, &staged, 1) {
        staged.pop();
    }
    Some((axis, staged))
}

/// Whether the workgroup's memory holds so many tiles of each of these inputs.
fn fit(work: &Traversal<'_>, staged: &[usize], tiles: usize) -> bool {
    let bytes: usize = staged.iter().map(|&input| work.invocation.fused.inputs[input].dtype.register().size()).sum();
    let room = work.invocation.device.info().usable_workgroup_memory();
    staged.is_empty() || (tiles * staged.len() <= MAX_STAGED && tiles * TILE * (TILE + 1) * bytes <= room)
}

/// Whether narrow outputs have whole quads in each row.
fn stores_quads(work: &Traversal<'_>) -> bool {
    work.invocation.fused.program.has_narrow_results() && Access::has_whole_quads(work.space, work.space.last_axis(0))
}

/// Whether a tile would store by atomics, which quads across the ends of rows do without.
fn needs_flat_quads(work: &Traversal<'_>) -> bool {
    let features = &work.invocation.device.info().features;
    let mut dtypes = work.invocation.fused.program.result_dtypes();
    work.fresh && dtypes.any(|dtype| features.stores_by_atomics(dtype)) && !stores_quads(work)
}

pub(super) fn run(work: &Traversal<'_>) -> Result<()> {
    let Some((axis, staged)) = turn(work) else { return elementwise::strided(work) };
    let last = work.space.last_axis(0);
    let others: Dims = (0..last).filter(|&other| other != axis).collect();
    let space = work.space.fold(&[&others, &[axis], &[last]]);
    let [batches, rows, columns] = [0, 1, 2].map(|group| space.len(group));
    // More loads in flight for each barrier, if they fit and leave few threads idle.
    let fits =
        |&tiles: &usize| fit(work, &staged, tiles) && columns.next_multiple_of(tiles * TILE) <= columns + columns / 8;
    let tiles = Some(2).filter(fits).unwrap_or(1);
    let (down, across) = (rows.div_ceil(TILE), columns.div_ceil(tiles * TILE));
    let (inputs, in_quads) = (work.invocation.fused.inputs.len(), stores_quads(work));
    let access = |operand| match operand {
        _ if staged.contains(&operand) => Access::Staged,
        _ if operand >= inputs && in_quads => Access::Vector,
        _ => Access::Single,
    };
    let params = [batches, rows, columns, down, across];
    work.invocation.launch(Transpose { tiles }, &space, work.outputs, access, &params, batches * down * across)
}

pub(super) fn run_on_cpu(work: &Traversal<'_>) -> Result<()> {
    elementwise::tiles_on_cpu(work, turn(work).map(|(axis, _)| axis), CPU_TILE_WIDTH)
}
