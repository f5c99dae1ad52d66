//! The product of halves on a GPU's matrix units, summed in `f32`.

use std::ops::Range;
use std::sync::Arc;

use super::grid::{self, Extents, Grid, INNER, ROWS};
pub(in crate::ops) use super::octets::OCTET;
use super::octets::in_octets;
use super::sizes::Sizes;
use super::tiles::{self, MIN_WARPGROUP_INNER, MIN_WIDE_INNER};
use crate::codegen::{Access, Plan, Text, template};
use crate::dtype::DType;
use crate::engine::{Array, Call, Device, Invocation, Job, Work};
use crate::error::{Result, error};
use crate::hal::MatrixUnits;
use crate::layout::Folded;
use crate::runtime::Storage;

/// A tile is this many of the units' matrices high and wide, and a slab this many deep.
const BLOCKS: usize = 8;
const STEPS: usize = 2;
const SHORT_BLOCKS: usize = 2;
/// What the slabs and the results of a wide tile take at most.
const WIDE_MEMORY_BYTES: usize = 47 << 10;

#[derive(Clone, Copy, Hash)]
pub(in crate::ops) struct Units {
    units: MatrixUnits,
    dtype: DType,
    /// Whether each operand's octets run along the inner axis.
    inner_first: [bool; 2],
    /// Whether two tiles side by side are one.
    wide: bool,
    /// Whether a tile has a quarter of the rows.
    short: bool,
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
    /// Whether there are several, as in a convolution.
    has_inner_axes: bool,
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
            buffer: io.buffer_of(io.direct()[side].id),
            group: ROWS + side,
            inner_axis: io.groups[INNER][0],
            has_inner_axes: io.groups[INNER].len() > 1,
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
        [if self.short { SHORT_BLOCKS } else { BLOCKS }, BLOCKS * self.warps() / 4]
    }

    fn in_warpgroups(&self) -> bool {
        self.units == MatrixUnits::Warpgroups
    }

    /// The blocks down and across that a warp sums. In a warpgroup, each warp spans the tile.
    fn warp_blocks(&self) -> (usize, usize) {
        if self.in_warpgroups() { (BLOCKS / 4, BLOCKS) } else { (self.tile_blocks()[0] / 2, BLOCKS / 2) }
    }

    /// Those of these rows of blocks that a warp has.
    fn rows_among(&self, rows: &Range<usize>) -> Range<usize> {
        rows.start..rows.end.min(self.warp_blocks().0)
    }
}

pub(in crate::ops) fn ptx_type(dtype: &DType) -> &'static str {
    if *dtype == DType::F16 { "f16" } else { "bf16" }
}

/// The extent of the units' square matrices.
fn block(units: MatrixUnits) -> usize {
    if let MatrixUnits::Cooperative { block, .. } = units { block } else { 16 }
}

/// The device's units, if they take this type.
pub(in crate::ops) fn of(device: &Device, dtype: DType) -> Option<MatrixUnits> {
    device.info().features.matrix_units.filter(|units| match units {
        MatrixUnits::Cooperative { .. } => dtype == DType::F16,
        MatrixUnits::Warps | MatrixUnits::Warpgroups => dtype.is_half(),
    })
}

/// Whether the device has units for this type, and a product fills enough of their tiles.
pub(in crate::ops) fn suit(device: &Device, dtype: DType, Extents { batches, rows, columns, inner }: Extents) -> bool {
    // They are so much quicker that a sixteenth of a tile pays.
    let pays = |tile: usize| 16 * rows.min(tile) * columns.min(tile) >= tile * tile || (rows > 1 && columns >= tile);
    batches > 0 && inner >= 2 * OCTET && of(device, dtype).is_some_and(|units| pays(BLOCKS * block(units)))
}

pub(super) fn score(call: &Call<'_>, sizes: &Sizes) -> f32 {
    if call.output().is_ok_and(|output| suit(call.device(), output.dtype(), sizes.extents())) { 0.8 } else { 0.0 }
}

pub(super) fn multiply(mut sizes: Sizes, a: &Array, b: &Array) -> Result<Array> {
    let ((a, a_by_rows), (b, b_by_rows)) = (in_octets(a)?, in_octets(b)?);
    // An octet must not span two matrices.
    if !a_by_rows && !sizes.rows.is_multiple_of(OCTET) {
        sizes.stacked = 0;
    }
    let (plan, grid) = quickest(a.device(), a.dtype(), sizes.extents(), [a_by_rows, !b_by_rows])?;
    let known = sizes.clone();
    let work = Work::Producer(Arc::new(move |job, epilogue| {
        let mut invocation = job.invocation(epilogue);
        let space = known.bind(job, &mut invocation)?;
        launch((job, &mut invocation, &space), plan, grid)
    }));
    sizes.pending(work, grid.parts, &a, &b)
}

/// The plan for operands whose octets do or do not run along the inner axis.
pub(in crate::ops) fn quickest(
    device: &Device,
    dtype: DType,
    extents: Extents,
    inner_first: [bool; 2],
) -> Result<(Units, Grid)> {
    let (info, tuning) = (device.info(), device.runtime().tuning());
    let units = of(device, dtype).ok_or_else(|| error!(Type, "{info} has no matrix units for {dtype}"))?;
    let mut narrow = Units { units, dtype, inner_first, wide: false, short: false };
    let has_octets_for_all = SHORT_BLOCKS * STEPS * block(units).pow(2) >= OCTET * narrow.threads();
    narrow.short = extents.rows <= SHORT_BLOCKS * block(units) && inner_first[0] && has_octets_for_all;
    if units == MatrixUnits::Warpgroups && (extents.inner < MIN_WARPGROUP_INNER || narrow.short) {
        narrow.units = MatrixUnits::Warps;
    }
    let estimate = |plan: Units| {
        let pace = tuning.matrix_units[usize::from(plan.wide)];
        let (grid, time) = tiles::share(&tuning, extents, plan.tile_blocks().map(|n| n * block(units)), pace);
        ((plan, grid), time)
    };
    let may_widen = matches!(units, MatrixUnits::Cooperative { .. })
        && info.features.many_registers
        && info.workgroup_memory_bytes() >= WIDE_MEMORY_BYTES
        && extents.inner >= MIN_WIDE_INNER
        && !narrow.short;
    let wide = may_widen.then(|| estimate(Units { wide: true, ..narrow }));
    Ok(wide.into_iter().fold(estimate(narrow), tiles::quicker).0)
}

/// Runs the product of two direct operands. If the inner group has several axes, the octets of both run along it.
pub(in crate::ops) fn launch(
    (job, invocation, space): (&Job<'_>, &mut Invocation<'_>, &Folded),
    plan: Units,
    grid: Grid,
) -> Result<Vec<Storage>> {
    // The units are at least four times as fast as the instructions that they stand for.
    invocation.own_cost = grid.part.min(space.len(INNER)) as u64 / 2;
    // An octet is a quad of words. Addresses still count halves.
    invocation.direct.iter_mut().for_each(|place| place.dtype = DType::U32);
    grid::launch((job, invocation, space), plan, grid, ([Access::Vector; 2], grid::stores_quads(space)), &[])
}
