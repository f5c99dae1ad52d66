//! The shape of the kernels that factor a few columns at a time; see `panel.wgsl`.

use std::ops::Range;

use super::kernel::Crew;
use super::matrices::Matrices;
use crate::engine::Job;

/// The names of the parameters are `batch`, `rows`, `order`, `first`, `columns`, `top` and `steps`.
pub(super) type Params = [usize; 7];

/// The columns that panels update among themselves. Products update the rest.
pub(super) const BLOCK: usize = 64;

#[derive(Clone, Copy, Hash)]
pub(super) struct Panel {
    /// Those that each thread holds.
    pub rows: usize,
    /// The most steps of one launch.
    pub width: usize,
}

/// The threads of a workgroup that goes down columns of this length.
pub(super) fn threads_for(job: &Job<'_>, rows: usize) -> usize {
    job.threads.min(if rows <= 512 { 64 } else { 256 })
}

/// The launches that factor a block of columns. Each has a workgroup for every column that is not yet finished, or with
/// `revisits` for every column.
pub(super) fn launches(
    job: &Job<'_>,
    a: &Matrices,
    block: Range<usize>,
    revisits: bool,
) -> impl Iterator<Item = (Panel, Params, Crew)> + use<> {
    let (threads, words, [batch, rows, order]) = (threads_for(job, a.rows()), a.dtype.size() / 4, a.shape);
    let registers = if job.device.info().features.many_registers { 128 } else { 64 };
    let mut top = block.start;
    std::iter::from_fn(move || {
        (top < block.end).then(|| {
            // Each number of rows is a kernel to compile.
            let held = match (rows - top).div_ceil(threads) {
                ..=2 => 2,
                held => held.next_power_of_two().max(8),
            };
            let width = (registers / (held * words)).clamp(1, if words == 1 { 8 } else { 4 });
            let (first, steps) = (if revisits { block.start } else { top }, width.min(block.end - top));
            let params = [batch, rows, order, first, block.end - first, top, steps];
            top += steps;
            let crew = Crew { groups: batch * (block.end - first), threads, steps: 2 * held * width * width };
            (Panel { rows: held, width }, params, crew)
        })
    })
}

/// Consecutive ranges of this length, up to `end`.
pub(super) fn blocks(end: usize, length: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    (0..end).step_by(length).map(move |start| start..end.min(start + length))
}
