//! Fits the estimate of a product's time (`ops/matmul/tiles.rs`) to the device.

use std::ops::Range;

use super::stopwatch::Stopwatch;
use super::workloads::Workload;
use crate::error::Result;
use crate::hal::{Pace, Tuning};
use crate::ops::{TILE_OVERHEAD, TILES};

/// A time in nanoseconds that no estimate with it can win by.
const NEVER: f32 = 1e20;
/// One workgroup leaves a GPU's compute unit idle for about this share of its time.
const USUAL_IDLENESS: f32 = 0.13;

/// One tile's nanoseconds for each position of the inner axis.
#[derive(Clone, Copy)]
struct Timing {
    /// For one workgroup, and for so many.
    alone: f32,
    together: f32,
    groups: usize,
}

impl Timing {
    fn pace(self, units: usize) -> Pace {
        let turns = self.groups.div_ceil(units) as f32;
        // Two times would give both terms exactly, but for their noise.
        let busy = ((self.together - self.alone) / (turns - 1.0).max(1.0))
            .clamp(0.5 * self.together / turns, self.together / turns);
        Pace { busy, idle: (self.alone - busy).max(0.01 * busy) }
    }
}

/// Profiles with the device's own times, which differ in the number of compute units if the driver does not tell it.
pub(super) fn candidates(
    watch: &mut Stopwatch<'_>,
    share: Range<f32>,
    usual: &Tuning,
    side: usize,
    length: usize,
) -> Result<Vec<Tuning>> {
    watch.begin(share, 2 * TILES.len() + 2, "tiles");
    let timings = (0..TILES.len()).map(|tile| time_tile(watch, usual, tile, side)).collect::<Result<Vec<_>>>()?;
    let mut nanoseconds_to_sum = |results: usize| {
        let sum = Workload::of_one(watch.device, "sum", &[8, results], |parts| parts.sum(0))?;
        watch.time(usual, &sum).map(|seconds| 1e9 * seconds as f32)
    };
    // A partial result is written as well as read.
    let (sum_launch, sum_element) = (nanoseconds_to_sum(1024)?, 2.0 * nanoseconds_to_sum(length / 8)? / length as f32);

    // So many workgroups take as long as one. That is more than the units, by the time for which one leaves its unit idle.
    let widths = timings.iter().flatten().map(|timing| timing.groups as f32 * timing.alone / timing.together);
    let width = widths.reduce(f32::min).unwrap_or(1.0);
    let mut counts = match watch.device.info().compute_units() {
        Some(units) => vec![units.max(1) as usize],
        None => [width, width * (1.0 - USUAL_IDLENESS)].map(|units| units.round().max(1.0) as usize).into(),
    };
    counts.dedup();
    let fitted = |units: usize| {
        let tiles: [Pace; TILES.len()] = std::array::from_fn(|tile| {
            timings[tile].map_or(Pace { busy: NEVER, idle: NEVER }, |timing| timing.pace(units))
        });
        // The matrix units are taken to be as much slower as the other arithmetic.
        let measured = (0..TILES.len()).filter(|&tile| timings[tile].is_some());
        let scale = measured.map(|tile| tiles[tile].busy / usual.tiles[tile].busy).reduce(f32::min).unwrap_or(1.0);
        let matrix_units =
            usual.matrix_units.map(|Pace { busy, idle }| Pace { busy: scale * busy, idle: scale * idle });
        Tuning { units, tiles, matrix_units, sum_launch, sum_element, ..*usual }
    };
    Ok(counts.into_iter().map(fitted).collect())
}

/// Nothing, if the device cannot have the tile.
fn time_tile(watch: &mut Stopwatch<'_>, usual: &Tuning, tile: usize, side: usize) -> Result<Option<Timing>> {
    if !TILES[tile].is_available(watch.device.info()) {
        return Ok(None);
    }
    let mut forcing = Tuning { tiles: [Pace { busy: NEVER, idle: NEVER }; TILES.len()], sum_launch: NEVER, ..*usual };
    forcing.tiles[tile] = usual.tiles[tile];
    let mut time = |rows, columns| {
        let seconds = watch.time(&forcing, &Workload::product(watch.device, [rows, side, columns])?);
        seconds.map(|seconds| 1e9 * seconds as f32 / (side + TILE_OVERHEAD) as f32)
    };
    let [rows, columns] = TILES[tile].extents();
    Ok(Some(Timing {
        alone: time(rows, columns)?,
        together: time(side, side)?,
        groups: (side / rows) * (side / columns),
    }))
}
