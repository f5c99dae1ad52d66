//! The tiles of the GPU products, and the estimate of time that picks among them.

use super::grid::{Extents, Grid};
use crate::dtype::DType;
use crate::engine::Device;
use crate::error::{Result, error};
use crate::hal::{DeviceInfo, MAX_THREADS, MatrixUnits, Pace, Tuning};

/// The shape of a workgroup of the tiled product. Pairs are for rows, then columns.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Tile {
    pub threads: [usize; 2],
    /// What one thread sums.
    pub quads: [usize; 2],
    /// Positions of the inner axis in a slab. With `quads` on one side, it makes a multiple of the other's `threads`.
    pub depth: usize,
}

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

/// A device's [`Tuning`] has the pace of each.
pub(crate) const TILES: [Tile; 12] = [
    tile([16, 16], [2, 4], 16),
    tile([16, 16], [4, 2], 16),
    tile([16, 16], [2, 2], 16),
    tile([16, 8], [2, 2], 16),
    tile([8, 16], [2, 2], 16),
    tile([16, 16], [1, 1], 16),
    tile([8, 8], [2, 2], 8),
    tile([8, 16], [1, 2], 16),
    tile([4, 16], [1, 2], 16),
    tile([16, 4], [2, 1], 16),
    tile([8, 8], [1, 1], 32),
    tile([4, 8], [2, 1], 8),
];

/// The matrix units' wide tile loads a quarter less. It has its compute unit to itself, so nothing hides its start and its
/// end, and only an inner axis this long repays those.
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
pub(crate) const TILE_OVERHEAD: usize = 24;
/// Parts are multiples of every slab's depth. The longest is what may be summed in order without losing accuracy.
const MIN_PART: usize = 32;
const MAX_PART: usize = 1 << 15;
/// The most partial results that are stored for the sake of speed.
const MAX_PARTIALS: usize = 1 << 23;

impl Tile {
    pub fn extents(&self) -> [usize; 2] {
        [0, 1].map(|side| self.threads[side] * self.quads[side] * 4)
    }

    pub fn thread_count(&self) -> usize {
        self.threads[0] * self.threads[1]
    }

    /// Whether a product of dense `f32` matrices can have it.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn is_available(&self, info: &DeviceInfo) -> bool {
        self.thread_count() <= info.threads() && self.fits(info, DType::F32, Right::Vectors)
    }

    /// Whether its sums take so many registers that a compute unit holds one workgroup at most.
    pub fn runs_alone(&self) -> bool {
        self.quads[0] * self.quads[1] > 4
    }

    /// Whether each warp's sums are whole matrices of Hopper's `mma` for `f64`.
    pub fn suits_matrix_units(&self, info: &DeviceInfo, dtype: DType) -> bool {
        dtype == DType::F64 && self.quads == [2, 2] && info.features.matrix_units == Some(MatrixUnits::Warpgroups)
    }

    /// A factor on its time, where the profile's paces for `f32` would mislead.
    fn relative_time(&self, info: &DeviceInfo, dtype: DType) -> f32 {
        let is_largest = dtype.words() == 2 && self.quads == [2, 2] && self.thread_count() == MAX_THREADS;
        match (self.suits_matrix_units(info, dtype), is_largest) {
            (true, true) => 0.4,
            // It waits for memory.
            (true, false) => 0.5,
            // Its registers leave no room for a second workgroup to fill its waits.
            (false, true) => 1.3,
            (false, false) => 1.0,
        }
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

/// The quickest way to share a product among tiles of these extents, and its time.
pub(super) fn share(tuning: &Tuning, extents: Extents, tile: [usize; 2], Pace { busy, idle }: Pace) -> (Grid, f32) {
    let (Extents { batches, rows, columns, inner }, Tuning { units, sum_launch, sum_element, .. }) = (extents, *tuning);
    let tiles = batches.saturating_mul(rows.div_ceil(tile[0])).saturating_mul(columns.div_ceil(tile[1])).max(1);
    let results = batches.saturating_mul(rows).saturating_mul(columns).max(1);
    let estimate = |parts: usize| {
        let part = inner.div_ceil(parts.max(1)).clamp(1, MAX_PART).next_multiple_of(MIN_PART);
        let parts = inner.div_ceil(part).max(1);
        let turns = tiles.saturating_mul(parts).div_ceil(units) as f32;
        let sum = if parts > 1 { sum_launch + sum_element * results as f32 * parts as f32 } else { 0.0 };
        (Grid { tile, part, parts }, (part.min(inner) + TILE_OVERHEAD) as f32 * (turns * busy + idle) + sum)
    };
    let whole = estimate(1);
    if whole.1 <= sum_launch {
        return whole;
    }
    // Worth a look are the most parts that give each unit so many turns.
    let splits = [1, 2, 3, 4, 6, 8].map(|turns| (turns * units / tiles).min(MAX_PARTIALS / results));
    splits.into_iter().filter(|&parts| parts > 1).map(estimate).fold(whole, quicker)
}

pub(super) fn quicker<T>(known: (T, f32), other: (T, f32)) -> (T, f32) {
    if other.1 < known.1 { other } else { known }
}

/// A product, as far as the choice of its tile depends on it.
#[derive(Clone, Copy)]
pub(in crate::ops) struct Product {
    pub extents: Extents,
    pub dtype: DType,
    pub right: Right,
}

/// A product with its tile, and the way in which it is shared.
#[derive(Clone, Copy)]
pub(in crate::ops) struct Tiling {
    product: Product,
    pub tile: Tile,
    pub grid: Grid,
}

impl Product {
    pub fn quickest_tiling(self, device: &Device) -> Result<Tiling> {
        self.quickest_within(device, device.info().threads())
    }

    fn quickest_within(self, device: &Device, threads: usize) -> Result<Tiling> {
        self.quickest_among(device, |tile| tile.thread_count() <= threads)
    }

    pub fn quickest_among(self, device: &Device, is_wanted: impl Fn(&Tile) -> bool) -> Result<Tiling> {
        let (Self { extents, dtype, right }, info, tuning) = (self, device.info(), device.runtime().tuning());
        let estimate = |(tile, pace): (Tile, Pace)| {
            let (grid, time) = share(&tuning, extents, tile.extents(), pace);
            let time = time * tile.relative_time(info, dtype);
            (Tiling { product: self, tile, grid }, time)
        };
        let fits = |(tile, _): &(Tile, Pace)| is_wanted(tile) && tile.fits(info, dtype, right);
        let best = TILES.into_iter().zip(tuning.tiles).filter(fits).map(estimate).reduce(quicker);
        Ok(best.ok_or_else(|| error!(Limit, "{info} has too little workgroup memory to multiply {dtype}"))?.0)
    }
}

impl Tiling {
    /// The same parts, which the result's shape depends on, in a tile of so many threads at most.
    pub fn within(self, device: &Device, threads: usize) -> Result<Self> {
        if self.tile.thread_count() <= threads {
            return Ok(self);
        }
        let Self { tile, .. } = self.product.quickest_within(device, threads)?;
        Ok(Self { tile, grid: Grid { tile: tile.extents(), ..self.grid }, ..self })
    }
}
