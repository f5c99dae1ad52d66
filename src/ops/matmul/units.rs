//! The product of halves on a GPU's matrix units, summed in `f32`.

use std::ops::Range;
use std::sync::Arc;

use super::grid::{self, Extents, Grid, INNER, ROWS};
use super::octets::{OCTET, in_octets};
use super::sizes::Sizes;
use super::tiles::{self, MIN_WARPGROUP_INNER, MIN_WIDE_INNER};
use crate::codegen::{Access, Plan, Text, template};
use crate::dtype::DType;
use crate::engine::{Array, Call, Fused, Job, Work};
use crate::error::{Result, error};
use crate::hal::MatrixUnits;
use crate::runtime::Storage;

/// A tile is this many of the units' matrices high and wide, and a slab this many deep.
const BLOCKS: usize = 8;
const STEPS: usize = 2;
/// What the slabs and the results of a wide tile take at most.
const WIDE_MEMORY_BYTES: usize = 47 << 10;

#[derive(Clone, Hash)]
struct Units {
    units: MatrixUnits,
    dtype: DType,
    /// Whether each operand's octets run along the inner axis.
    inner_first: [bool; 2],
    /// Whether two tiles side by side are one.
    wide: bool,
}

impl Plan for Units {
    const PARAMS: &[&str] = grid::PARAMS;
    const STORES_RESULTS: bool = true;

    fn own_threads(&self) -> Option<usize> {
        Some(self.threads())
    }

    template!(wgsl: Units, "matmul/matrix_units.wgsl");
    template!(opencl: Units, "matrix_units.cl");
}

/// One operand as the templates see it.
#[derive(Clone, Copy)]
struct Side {
    name: &'static str,
    extent: &'static str,
    id: usize,
    buffer: usize,
    group: usize,
    inner_axis: usize,
    inner_first: bool,
    /// The blocks along it that a warp sums.
    blocks: usize,
    tile_blocks: usize,
    /// The octets of each slab that one thread copies.
    copies: usize,
}

impl Units {
    fn threads(&self) -> usize {
        self.warps() * if let MatrixUnits::Cooperative { subgroup, .. } = self.units { subgroup } else { 32 }
    }

    fn sides(&self, io: &Text<'_>) -> [Side; 2] {
        [(0, "left", "rows"), (1, "right", "columns")].map(|(side, name, extent)| Side {
            name,
            extent,
            id: io.direct()[side].id,
            buffer: io.direct()[side].buffer.map_or(0, |buffer| buffer.id),
            group: ROWS + side,
            inner_axis: io.groups[INNER][0],
            inner_first: self.inner_first[side],
            blocks: <[_; 2]>::from(self.warp_blocks())[side],
            tile_blocks: self.tile_blocks()[side],
            copies: self.tile_blocks()[side] * STEPS * self.block().pow(2) / OCTET / self.threads(),
        })
    }

    /// The octets that a thread copies, by operand and number, in these thirds of them.
    fn copies(&self, io: &Text<'_>, thirds: &Range<usize>) -> Vec<(Side, usize)> {
        let all: Vec<_> =
            self.sides(io).into_iter().flat_map(|side| (0..side.copies).map(move |q| (side, q))).collect();
        all[all.len() * thirds.start / 3..all.len() * thirds.end / 3].to_vec()
    }

    fn block(&self) -> usize {
        block(self.units)
    }

    fn warps(&self) -> usize {
        if self.wide { 8 } else { 4 }
    }

    fn tile_blocks(&self) -> [usize; 2] {
        [BLOCKS, BLOCKS * self.warps() / 4]
    }

    fn in_warpgroups(&self) -> bool {
        self.units == MatrixUnits::Warpgroups
    }

    /// The blocks down and across that a warp sums. In a warpgroup, each warp spans the tile.
    fn warp_blocks(&self) -> (usize, usize) {
        if self.in_warpgroups() { (BLOCKS / 4, BLOCKS) } else { (BLOCKS / 2, BLOCKS / 2) }
    }

    fn ptx_type(&self) -> &'static str {
        if self.dtype == DType::F16 { "f16" } else { "bf16" }
    }
}

/// The extent of the units' square matrices.
fn block(units: MatrixUnits) -> usize {
    if let MatrixUnits::Cooperative { block, .. } = units { block } else { 16 }
}

/// The device's units, if they take this type.
fn units_for(array: &Array, dtype: DType) -> Option<MatrixUnits> {
    array.device().info().features.matrix_units.filter(|units| match units {
        MatrixUnits::Cooperative { .. } => dtype == DType::F16,
        MatrixUnits::Warps | MatrixUnits::Warpgroups => dtype.is_half(),
    })
}

pub(super) fn score(call: &Call<'_>, sizes: &Sizes) -> f32 {
    let units = call.output().ok().and_then(|output| units_for(&call.operands()[0], output.dtype()));
    let Extents { batches, rows, columns, inner } = sizes.extents();
    // They are so much quicker that a sixteenth of a tile pays.
    let pays = |tile: usize| 16 * rows.min(tile) * columns.min(tile) >= tile * tile && inner >= 2 * OCTET;
    if batches > 0 && units.is_some_and(|units| pays(BLOCKS * block(units))) { 0.8 } else { 0.0 }
}

pub(super) fn multiply(mut sizes: Sizes, a: &Array, b: &Array) -> Result<Array> {
    let (info, dtype) = (a.device().info(), a.dtype());
    let mut units = units_for(a, dtype).ok_or_else(|| error!(Type, "{info} has no matrix units for {dtype}"))?;
    if units == MatrixUnits::Warpgroups && sizes.inner < MIN_WARPGROUP_INNER {
        units = MatrixUnits::Warps;
    }
    let ((a, a_by_rows), (b, b_by_rows)) = (in_octets(a)?, in_octets(b)?);
    // An octet must not span two matrices.
    if !a_by_rows && !sizes.rows.is_multiple_of(OCTET) {
        sizes.stacked = 0;
    }
    let narrow = Units { units, dtype, inner_first: [a_by_rows, !b_by_rows], wide: false };
    let tuning = a.device().runtime().tuning();
    let estimate = |plan: Units| {
        let pace = tuning.matrix_units[usize::from(plan.wide)];
        let (grid, time) = tiles::share(&tuning, sizes.extents(), plan.tile_blocks().map(|n| n * block(units)), pace);
        ((plan, grid), time)
    };
    let may_widen = matches!(units, MatrixUnits::Cooperative { .. })
        && info.features.many_registers
        && info.workgroup_memory_bytes() >= WIDE_MEMORY_BYTES
        && sizes.inner >= MIN_WIDE_INNER;
    let wide = may_widen.then(|| estimate(Units { wide: true, ..narrow }));
    let ((plan, grid), _) = wide.into_iter().fold(estimate(narrow), tiles::quicker);
    let known = sizes.clone();
    let work = Work::Producer(Arc::new(move |job, epilogue| run(&plan, &known, grid, job, epilogue)));
    sizes.pending(work, grid.parts, &a, &b)
}

fn run(plan: &Units, sizes: &Sizes, grid: Grid, job: &Job<'_>, epilogue: Fused) -> Result<Vec<Storage>> {
    let mut invocation = job.invocation(epilogue);
    let space = sizes.bind(job, &mut invocation)?;
    // The units are at least four times as fast as the instructions that they stand for.
    invocation.own_cost = grid.part.min(sizes.inner) as u64 / 2;
    // An octet is a quad of words. Addresses still count halves.
    invocation.direct.iter_mut().for_each(|place| place.dtype = DType::U32);
    let accesses = ([Access::Vector; 2], grid::stores_quads(&space));
    grid::launch((job, &invocation, &space), plan.clone(), grid, accesses, &[])
}
