//! A few rows times a matrix whose columns lie together in memory, as in a layer of a network with a small batch. The
//! time is that of reading the matrix, so neighbouring threads run along a column, and keep sums for every row.

use std::sync::Arc;

use super::grid::{self, Extents, Grid, INNER};
use super::sizes::Sizes;
use crate::codegen::{Access, Plan, template};
use crate::dtype::DType;
use crate::engine::{Array, Call, Work};
use crate::error::Result;

const MAX_ROWS: usize = 8;
/// A team of so many threads shares so many quads of columns.
const LANES: usize = 32;
const QUADS: usize = 2;
const MAX_THREADS: usize = 128;
/// Shorter columns would not repay adding up a team's sums.
const MIN_INNER: usize = 512;
const MIN_COLUMNS: usize = 32;
/// A thread adds its terms in order.
const MAX_PART: usize = 1 << 18;

#[derive(Clone, Hash)]
struct FewRows {
    /// A power of two. Those past the edge repeat the last one, and are never stored.
    rows: usize,
    threads: usize,
}

impl Plan for FewRows {
    const PARAMS: &[&str] = grid::PARAMS;
    const STORES_RESULTS: bool = true;

    fn own_threads(&self) -> Option<usize> {
        Some(self.threads)
    }

    template!(wgsl: FewRows, "matmul/few_rows.wgsl");
}

pub(super) fn score(call: &Call<'_>, sizes: &Sizes) -> f32 {
    let (Extents { batches, rows, columns, inner }, b) = (sizes.extents(), &call.operands()[1]);
    let is_possible = (2..=MAX_ROWS).contains(&rows)
        && batches.min(columns).min(inner) > 0
        && inner.is_multiple_of(4 * LANES)
        && call.output().is_ok_and(|output| output.dtype().register() == DType::F32);
    let lies_along = b.layout().index_map().strides.iter().nth_back(1) == Some(&1);
    match (is_possible, lies_along && inner >= MIN_INNER && columns >= MIN_COLUMNS) {
        (true, true) => 0.85,
        (true, false) => 0.05,
        _ => 0.0,
    }
}

pub(super) fn multiply(sizes: Sizes, a: &Array, b: &Array) -> Result<Array> {
    let (Extents { batches, rows, columns, inner }, units) = (sizes.extents(), a.device().runtime().tuning().units);
    let teams = batches.saturating_mul(columns.div_ceil(QUADS * 4));
    // Adding up parts takes a launch, which pays only if most of the device would be idle for long.
    let wanted = (4 * units / teams).clamp(1, inner.div_ceil(8 * MIN_INNER));
    let part = inner.div_ceil(wanted).min(MAX_PART).next_multiple_of(4 * LANES);
    let (parts, known) = (inner.div_ceil(part), sizes.clone());
    let work = Work::Producer(Arc::new(move |job, epilogue| {
        let mut invocation = job.invocation(epilogue);
        let space = known.bind(job, &mut invocation)?;
        invocation.own_cost += 2 * part as u64;
        let quads =
            [0, 1].map(|side| Access::of_quads(&space, invocation.fused.inputs.len() + side, space.last_axis(INNER)));
        let plan = FewRows { rows: rows.next_power_of_two(), threads: job.threads.min(MAX_THREADS) };
        let grid = Grid { tile: [plan.rows, plan.threads / LANES * QUADS * 4], part, parts };
        grid::launch((job, &invocation, &space), plan, grid, (quads, grid::stores_quads(&space)), &[])
    }));
    sizes.pending(work, parts, a, b)
}
