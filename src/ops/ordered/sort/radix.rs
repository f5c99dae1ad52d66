//! Sorts long rows by one digit of their keys at a time, least significant first. A digit is a byte, unless a GPU's
//! workgroup has too few threads to take one of its values each.
//!
//! A pass counts the digits in each tile, scans each digit's counts along the tiles, and moves each tile's elements to
//! the places that this gives. No workgroup waits for another, and none needs subgroups.

use std::sync::Arc;

use super::{Order, Planner, host, positions};
use crate::codegen::{Access, HostKernel, Op, Plan, Routine, Text, template};
use crate::dtype::DType;
use crate::engine::{Fused, Job, Place};
use crate::error::{Result, error};
use crate::ops::ordered::keys::Keys;
use crate::ops::ordered::lines::{self, PerPart};
use crate::ops::ordered::scan::{Running, scan};
use crate::runtime::Storage;

/// The elements of one thread. An odd number spreads threads over the banks, four bits count this many, and a tile
/// with a word for each digit fills 16 KiB.
pub(super) const ITEMS: usize = 15;
/// The counts of up to this many tiles take a workgroup less time to add up than a scan takes to launch.
pub(super) const FEW_TILES: usize = 64;

/// `shift` is the place of the digit in a key, in bits. The two steps lay out a GPU's counts.
const PARAMS: &[&str] = &["rows", "length", "tile", "tiles", "shift", "flip", "digit_step", "tile_step"];

/// Counts each tile's digits.
#[derive(Clone, Hash)]
pub(super) struct Count {
    pub keys: Keys,
}

impl Plan for Count {
    const PARAMS: &[&str] = PARAMS;
    const ON_HOST: Option<HostKernel<Self>> = Some(host::count);

    fn routines(&self) -> Vec<Routine<'_>> {
        self.keys.routines()
    }

    template!(wgsl: Count, "ordered/sort_count.wgsl");
}

/// Moves each tile's elements, given how many of each digit there are up to its end.
#[derive(Clone, Hash)]
pub(super) struct Scatter {
    pub keys: Keys,
    /// Whether it is given each tile's own counts instead, and adds them up.
    adds_counts: bool,
}

impl Plan for Scatter {
    const PARAMS: &[&str] = PARAMS;
    const ON_HOST: Option<HostKernel<Self>> = Some(host::scatter);

    fn routines(&self) -> Vec<Routine<'_>> {
        self.keys.routines()
    }

    template!(wgsl: Scatter, "ordered/sort_scatter.wgsl");
}

impl Scatter {
    /// Whether the results can change threads through workgroup memory, which is faster than loading them out of order.
    fn trades(&self, io: &Text<'_>) -> bool {
        io.result_dtypes().all(|dtype| dtype.words() == 1)
    }
}

pub(super) fn sort(job: &Job<'_>, order: Order, planner: &Planner) -> Result<Vec<Storage>> {
    let (shape, output) = (job.layout.shape(), job.layout.index_map());
    let axis = shape.len() - 1;
    let [digits, tile] = (planner.radix)(job.threads);
    let (rows, tiles) = (job.layout.len() / shape[axis], shape[axis].div_ceil(tile));
    let counters = PerPart::new(shape, axis, digits * tiles)?;
    // Threads that add up the counts take a digit each, and a scan takes the tiles of one digit.
    let adds_counts = tiles <= planner.few_tiles;
    let (digit_step, tile_step) = if adds_counts { (1, digits) } else { (tiles, 1) };

    // Fused work is stored first: two kernels might round it differently, and then the counts would not hold.
    let mut columns = vec![job.stored(&job.operands[0])?];
    columns.extend(order.gives_indices.then(|| positions(shape)));
    let bytes = Keys::significant_bytes(columns[0].dtype);
    let end = 8 * bytes.end.min(bytes.start.saturating_add(order.max_bytes));
    // No digit spans two words.
    let next = |&shift: &usize| Some((shift + digits.ilog2() as usize).min(shift / 32 * 32 + 32));
    let mut shifts = std::iter::successors(Some(8 * bytes.start), next).take_while(|&shift| shift < end).peekable();
    while let Some(shift) = shifts.next() {
        let params = [rows, shape[axis], tile, tiles, shift, order.flip(), digit_step, tile_step];
        let mut fused = Fused::loading(shape, vec![columns[0].clone()]);
        let keys = Keys::of(&fused.program)?;
        fused.program.results[0] = fused.program.push(Op::Argument(0), DType::U32);
        let counting = job.invocation(fused);
        let space = counters.extend(lines::space(&counting, axis, &counters.map), 1);
        let counts = counting.allocate_result(&counters.shape)?;
        counting.launch(Count { keys: keys.clone() }, &space, &[&counts], |_| Access::Single, &params, rows * tiles)?;
        let ends = if adds_counts {
            counts
        } else {
            let by_digit = [rows * digits, tiles];
            let counts = Fused::loading(&by_digit, vec![lines::dense(counts, &by_digit, DType::U32)?]);
            scan(job, counts, 1, Running::Sum, DType::U32, planner.scan)?
        };

        let mut moving = job.invocation(Fused::loading(shape, columns));
        moving.direct.push(counters.place(ends, DType::U32));
        let is_last = shifts.peek().is_none();
        if is_last && !order.gives_values {
            moving.fused.program.results.remove(0);
        }
        let space = counters.extend(lines::space(&moving, axis, &output), moving.fused.inputs.len());
        let moved = moving.allocate_results(shape)?;
        let outputs: Vec<_> = moved.iter().collect();
        moving.launch(Scatter { keys, adds_counts }, &space, &outputs, |_| Access::Single, &params, rows * tiles)?;
        if is_last {
            return Ok(moved);
        }
        let place = |(storage, dtype)| Place { storage: Some(Arc::new(storage)), dtype, map: output.clone() };
        columns = moved.into_iter().zip(moving.fused.program.result_dtypes()).map(place).collect();
    }
    Err(error!(Type, "the elements have no key"))
}
