//! The tuned values of the GPU products, and the estimate of time that picks among them.

use super::grid::{Extents, Grid};
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::hal::{DeviceInfo, DeviceKind};

/// The shape of a workgroup of the tiled product. Pairs are for rows, then columns.
#[derive(Clone, Copy, Hash)]
pub(in crate::ops) struct Tile {
    pub threads: [usize; 2],
    /// What one thread sums.
    pub quads: [usize; 2],
    /// Positions of the inner axis in a slab. With `quads` on one side, it makes a multiple of the other's `threads`.
    pub depth: usize,
}

/// Nanoseconds for each position of the inner axis: what a workgroup takes of its compute unit, and what the unit
/// waits however many workgroups it has.
#[derive(Clone, Copy)]
pub(super) struct Pace(f32, f32);

/// How a kernel reads its right operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::ops) enum Right {
    Vectors,
    Elements,
    Windows,
}

const fn tile(threads: [usize; 2], quads: [usize; 2], depth: usize) -> Tile {
    Tile { threads, quads, depth }
}

/// Fitted to times on an NVIDIA H200. Only the ratios matter.
const TILES: [(Tile, Pace); 11] = [
    (tile([16, 16], [2, 4], 16), Pace(186.0, 22.0)),
    (tile([16, 16], [4, 2], 16), Pace(177.0, 22.0)),
    (tile([16, 16], [2, 2], 16), Pace(104.0, 18.0)),
    (tile([16, 8], [2, 2], 16), Pace(50.0, 19.0)),
    (tile([8, 16], [2, 2], 16), Pace(52.0, 22.0)),
    (tile([16, 16], [1, 1], 16), Pace(31.0, 20.0)),
    (tile([8, 8], [2, 2], 8), Pace(26.5, 38.0)),
    (tile([8, 16], [1, 2], 16), Pace(31.0, 16.0)),
    (tile([4, 16], [1, 2], 16), Pace(16.5, 30.0)),
    (tile([16, 4], [2, 1], 16), Pace(16.5, 30.0)),
    (tile([8, 8], [1, 1], 32), Pace(9.0, 14.0)),
];

/// The square tile of the matrix units.
#[cfg(not(target_arch = "wasm32"))]
pub(super) const UNITS_PACE: Pace = Pace(9.0, 5.0);
/// The tile of twice the width, which loads a quarter less. It has its compute unit to itself, so nothing hides its start
/// and its end, and only a long inner axis repays those.
#[cfg(not(target_arch = "wasm32"))]
pub(super) const WIDE_UNITS_PACE: Pace = Pace(17.0, 2.0);
#[cfg(not(target_arch = "wasm32"))]
pub(super) const MIN_WIDE_INNER: usize = 1024;
/// The shortest inner axis for which `wgmma` repays its second compilation.
#[cfg(not(target_arch = "wasm32"))]
pub(super) const MIN_WARPGROUP_INNER: usize = 256;
/// A copied line of halves starts at a multiple of this many, so that a slab's part of it spans the fewest memory
/// sectors. Short lines would grow too much.
#[cfg(not(target_arch = "wasm32"))]
pub(super) const LINE_ALIGNMENT: usize = 32;
#[cfg(not(target_arch = "wasm32"))]
pub(super) const MIN_ALIGNED_LINE: usize = 128;

/// What starting and finishing a tile takes, in positions of the inner axis.
const TILE_OVERHEAD: usize = 24;
/// Nanoseconds to add up the parts: for the launch, and for each partial result.
const SUM_LAUNCH: f32 = 8000.0;
const SUM_ELEMENT: f32 = 0.0012;
/// Parts are multiples of every slab's depth. The longest is what may be summed in order without losing accuracy.
const MIN_PART: usize = 32;
const MAX_PART: usize = 1 << 15;
/// The most partial results that are stored for the sake of speed.
const MAX_PARTIALS: usize = 1 << 23;

impl Tile {
    pub fn extents(&self) -> [usize; 2] {
        [0, 1].map(|side| self.threads[side] * self.quads[side] * 4)
    }

    /// Whether its sums take so many registers that a compute unit holds one workgroup at most.
    pub fn runs_alone(&self) -> bool {
        self.quads[0] * self.quads[1] > 4
    }

    fn fits(&self, info: &DeviceInfo, dtype: DType, right: Right) -> bool {
        let ([rows, columns], size) = (self.extents(), dtype.register().size());
        let sum_words = self.quads[0] * self.quads[1] * 16 * dtype.words();
        // Whether the compiler has been seen to keep so many sums in registers, beside the addresses of the loads.
        let has_room = info.features.many_registers
            && match right {
                Right::Windows => false,
                _ if rows > columns => info.features.fits_tall_tiles,
                _ => right == Right::Vectors,
            };
        // Each line of a slab may have a quad of padding.
        self.depth * (rows + columns + 8) * size <= info.workgroup_memory_bytes()
            && sum_words <= if has_room { 128 } else { 64 }
    }
}

/// An emulated device plans as a large card does, so that tests on it take the same paths.
fn compute_units(info: &DeviceInfo) -> usize {
    match (info.kind(), info.compute_units()) {
        (DeviceKind::Discrete | DeviceKind::Integrated, Some(units)) => units.max(1) as usize,
        (DeviceKind::Integrated, None) => 32,
        _ => 128,
    }
}

/// The quickest way to share a product among tiles of these extents, and its time.
pub(super) fn share(info: &DeviceInfo, extents: Extents, tile: [usize; 2], Pace(busy, idle): Pace) -> (Grid, f32) {
    let (Extents { batches, rows, columns, inner }, units) = (extents, compute_units(info));
    let tiles = batches.saturating_mul(rows.div_ceil(tile[0])).saturating_mul(columns.div_ceil(tile[1])).max(1);
    let results = batches.saturating_mul(rows).saturating_mul(columns).max(1);
    let estimate = |parts: usize| {
        let part = inner.div_ceil(parts.max(1)).clamp(1, MAX_PART).next_multiple_of(MIN_PART);
        let parts = inner.div_ceil(part).max(1);
        let turns = tiles.saturating_mul(parts).div_ceil(units) as f32;
        let sum = if parts > 1 { SUM_LAUNCH + SUM_ELEMENT * results as f32 * parts as f32 } else { 0.0 };
        (Grid { tile, part, parts }, (part.min(inner) + TILE_OVERHEAD) as f32 * (turns * busy + idle) + sum)
    };
    let whole = estimate(1);
    if whole.1 <= SUM_LAUNCH {
        return whole;
    }
    // Worth a look are the most parts that give each unit so many turns.
    let splits = [1, 2, 3, 4, 6, 8].map(|turns| (turns * units / tiles).min(MAX_PARTIALS / results));
    splits.into_iter().filter(|&parts| parts > 1).map(estimate).fold(whole, quicker)
}

pub(super) fn quicker<T>(known: (T, f32), other: (T, f32)) -> (T, f32) {
    if other.1 < known.1 { other } else { known }
}

/// The quickest tile for a product of this type, and how to share the product.
pub(in crate::ops) fn choose(info: &DeviceInfo, extents: Extents, dtype: DType, right: Right) -> Result<(Tile, Grid)> {
    let estimate = |&(tile, pace): &(Tile, Pace)| {
        let (grid, time) = share(info, extents, tile.extents(), pace);
        ((tile, grid), time)
    };
    let best = TILES.iter().filter(|(tile, _)| tile.fits(info, dtype, right)).map(estimate).reduce(quicker);
    Ok(best.ok_or_else(|| error!(Limit, "{info} has too little workgroup memory to multiply {dtype}"))?.0)
}
