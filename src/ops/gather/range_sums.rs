//! Sums over the runs of equal keys in a sorted order, however unequal their lengths.
//!
//! Where runs can be long, the terms are first summed in blocks, and perhaps those in blocks again. A run adds only its
//! ragged ends at each level, so no thread has much to do and the sums are pairwise in effect. A block that spans
//! several runs is skipped, so each term is read once.

use std::ops::Add;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice};

use crate::codegen::{Access, BLOCK, HostKernel, HostOperands, Op, Plan, Span, Tile, template};
use crate::dtype::DType;
use crate::engine::{Array, Fused, Job, Place, Work};
use crate::error::{Result, error};
use crate::layout::{Dims, IndexMap, Layout};
use crate::ops::elementwise::function;
use crate::runtime::Storage;

/// The most terms that a thread should add in a row, and the most levels of blocks that may bring that about.
const MAX_STEPS: usize = 128;
const MAX_LEVELS: u32 = 2;
/// The terms whose loads a GPU thread has under way together. They count as one step.
const IN_FLIGHT: usize = 4;
/// The CPU adds this many terms among themselves first, which keeps rounding errors as small as lanes do.
const HOST_RUN: usize = 16;
/// The most threads side by side in a row.
const MAX_COLUMN_LANES: usize = 64;

/// The groups of the iteration space.
const SUM: usize = 0;
const COLUMN: usize = 1;
const TERM: usize = 2;

/// Its direct operands are the bounds (for blocks, the keys), the order, the terms, and each level of blocks.
#[derive(Clone, Hash)]
struct RangeSums {
    /// Whether the ranges are blocks of `size` terms, rather than runs.
    blocks: bool,
    /// Whether a thread takes four neighbouring columns.
    quads: bool,
}

impl Plan for RangeSums {
    // A workgroup is sums × `lanes` × `column_lanes`, and `across` of them cover the columns.
    const PARAMS: &[&str] = &["sums", "columns", "terms", "fan", "size", "lanes", "column_lanes", "across"];
    const ON_HOST: Option<HostKernel<Self>> = Some(run_on_host);

    template!(wgsl: RangeSums, "gather/range_sums.wgsl");
}

/// How sums are shared on one kind of device.
pub(super) struct Planner {
    /// Whether the kernel widens narrow terms as it reads them.
    pub widens_terms: bool,
    takes_quads: bool,
    /// The lanes of a workgroup, given its threads.
    lanes: fn(usize) -> usize,
    /// Given those, the terms of a sum and the columns: the lanes that share the sum, and those that share the columns.
    share: fn(usize, usize, usize) -> (usize, usize),
}

pub(super) const GPU: Planner = Planner {
    widens_terms: true,
    takes_quads: true,
    lanes: |threads| threads,
    share: |lanes, terms, columns| {
        let column_lanes = columns.min(MAX_COLUMN_LANES).min(lanes).next_power_of_two();
        (terms.div_ceil(4 * IN_FLIGHT).min(lanes / column_lanes).next_power_of_two(), column_lanes)
    },
};

/// `x` plus, at each position of the axis, the `terms` whose places are in its run of `order`.
///
/// `keys` are the positions in that order, and `bounds` says where each run starts and the last ends.
pub(super) fn add(
    x: &Array,
    terms: &Array,
    [order, keys, bounds]: [&Array; 3],
    axis: usize,
    planner: &'static Planner,
) -> Result<Array> {
    let operands = [x, terms, order, keys, bounds].into_iter().map(|array| array.view().cloned());
    let work = Work::Launch(Arc::new(move |job| run(job, axis, planner)));
    Array::pending(x.device(), work, operands.collect::<Result<_>>()?, Layout::dense(x.shape())?, x.dtype())
}

fn run(job: &Job<'_>, axis: usize, planner: &Planner) -> Result<Storage> {
    let [x, terms, order, keys, bounds] = job.operands else { return Err(error!(Argument, "an operand is missing")) };
    let (count, runs) = (order.layout.len(), job.layout.shape()[axis]);
    let mut sums = Sums { job, planner, axis, count, fan: 1, tables: vec![job.stored(order)?, job.stored(terms)?] };
    let reach = MAX_STEPS * sums.lanes(count / runs * IN_FLIGHT).0;
    let levels = (0..MAX_LEVELS).find(|levels| reach.saturating_pow(levels + 1) >= count).unwrap_or(MAX_LEVELS);
    sums.fan = 1 << count.next_power_of_two().ilog2().div_ceil(levels + 1);

    let mut shape = Dims::from_slice(job.layout.shape());
    for size in (1..=levels).map(|level| sums.fan.pow(level)).collect::<Vec<_>>() {
        shape[axis] = (count / size).max(1);
        let fused = Fused::storing(&shape, job.dtype);
        let storage = Some(Arc::new(sums.launch(fused, job.stored(keys)?, Some(size))?));
        sums.tables.push(Place { storage, dtype: job.dtype, map: Layout::dense(&shape)?.index_map() });
    }
    let mut fused = Fused::of(job.device, std::slice::from_ref(x))?;
    if fused.inputs.len() > 1 {
        fused = Fused::loading(&fused.shape, vec![job.stored(x)?]);
    }
    let operands = [fused.program.results[0], fused.program.push(Op::Argument(1), job.dtype)];
    fused.program.results[0] = fused.program.apply(function("add")?, &operands, job.dtype)?;
    sums.launch(fused, job.stored(bounds)?, None)
}

struct Sums<'a> {
    job: &'a Job<'a>,
    planner: &'a Planner,
    axis: usize,
    count: usize,
    /// The terms or blocks in a block.
    fan: usize,
    /// The order, the terms, and the levels so far.
    tables: Vec<Place>,
}

impl Sums<'_> {
    fn in_quads(&self) -> bool {
        self.planner.takes_quads
            && self.job.layout.shape()[self.axis + 1..].last().is_some_and(|extent| extent % 4 == 0)
    }

    /// The columns, or their quads.
    fn columns(&self) -> usize {
        self.job.layout.len() / self.job.layout.shape()[self.axis] / if self.in_quads() { 4 } else { 1 }
    }

    /// The lanes that share a sum of this many terms, and those that share the columns.
    fn lanes(&self, terms: usize) -> (usize, usize) {
        (self.planner.share)((self.planner.lanes)(self.job.threads), terms, self.columns())
    }

    /// Hands `fused` the sum of each block of this size, or else of each run.
    fn launch(&self, fused: Fused, ranges: Place, size: Option<usize>) -> Result<Storage> {
        let (shape, mut invocation) = (fused.shape.clone(), self.job.invocation(fused));
        let mut strides = vec![0; invocation.fused.inputs.len()];
        for (k, Place { storage, dtype, map }) in [&ranges].into_iter().chain(&self.tables).enumerate() {
            // The first two are vectors.
            let (mut own, axis) = (map.strides.clone(), if k < 2 { 0 } else { self.axis });
            strides.push(std::mem::take(&mut own[axis]));
            own.resize(shape.len(), 0);
            let map = IndexMap { base: map.base, strides: own };
            invocation.direct.push(Place { storage: storage.clone(), dtype: *dtype, map });
        }
        let others: Dims = (0..shape.len()).filter(|&other| other != self.axis).collect();
        let space = invocation.space(&Layout::dense(&shape)?.index_map()).fold(&[&[self.axis], &others]);
        let space = space.with_group(self.count, |operand| strides.get(operand).copied().unwrap_or(0));

        let (sums, columns, quads) = (shape[self.axis], self.columns(), self.in_quads());
        let (lanes, column_lanes) = self.lanes(if size.is_some() { self.fan } else { self.count / sums });
        invocation.own_cost *= (self.count / sums).max(1) as u64;
        let across = columns.div_ceil(column_lanes);
        let groups = sums.div_ceil((self.planner.lanes)(self.job.threads) / (lanes * column_lanes)) * across;
        let params = [sums, columns, self.count, self.fan, size.unwrap_or(0), lanes, column_lanes, across];
        let (plan, result) = (RangeSums { blocks: size.is_some(), quads }, self.job.allocate(&shape, self.job.dtype)?);
        let vectors = invocation.fused.inputs.len()..invocation.fused.inputs.len() + 2;
        let access = |operand| match quads && !vectors.contains(&operand) {
            true => Access::of_quads(&space, operand, space.last_axis(COLUMN)),
            false => Access::Single,
        };
        invocation.launch(plan, &space, &[&result], access, &params, groups)?;
        Ok(result)
    }
}

pub(super) const HOST: Planner = Planner {
    widens_terms: false,
    takes_quads: false,
    lanes: |_| BLOCK,
    share: |_, _, columns| (1, columns.min(BLOCK)),
};

fn run_on_host(plan: &RangeSums, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    let dtype = operands.interface.operands[operands.interface.first_output()].dtype;
    // Arithmetic that wraps is the same with and without a sign.
    match dtype {
        DType::F32 => sum_on_host(plan, operands, params, group, f32::add),
        DType::F64 => sum_on_host(plan, operands, params, group, f64::add),
        DType::I64 | DType::U64 => sum_on_host(plan, operands, params, group, u64::wrapping_add),
        _ => sum_on_host(plan, operands, params, group, u32::wrapping_add),
    }
}

/// The elements of a direct operand.
fn elements<'a, T: Pod>(operands: &HostOperands<'a>, operand: usize) -> &'a [T] {
    // SAFETY: nothing writes to the buffers that a dispatch reads.
    operands.buffer(operand).map_or(&[], |buffer| unsafe { buffer.elements() })
}

fn sum_on_host<T: Pod>(
    plan: &RangeSums,
    operands: &HostOperands<'_>,
    params: &[u32],
    group: usize,
    add: impl Fn(T, T) -> T,
) {
    let [sums, columns, terms, fan, size, _, width, across] = std::array::from_fn(|k| params[k] as usize);
    let rows = Span::within(SUM, group / across * (BLOCK / width), BLOCK / width, sums);
    let columns = Span::within(COLUMN, group % across * width, width, columns);
    let (ranges, levels) =
        (operands.interface.inputs, operands.interface.inputs + 2..operands.interface.first_output());
    let [range, order] = [ranges, ranges + 1].map(|operand| {
        let (vector, first, stride) =
            (elements::<u32>(operands, operand), operands.address(operand, &[]), operands.stride(operand, TERM));
        move |k: usize| vector[first.wrapping_add(stride.wrapping_mul(k as u32)) as usize] as usize
    });
    let starts = |level| (0..columns.len).map(move |k| operands.address(level, &[(COLUMN, columns.start + k)]));
    let starts: Vec<Vec<u32>> = levels.clone().map(|level| starts(level).collect()).collect();

    let (mut block, mut ragged) = (vec![T::zeroed(); rows.len * columns.len], vec![T::zeroed(); columns.len]);
    for (sum, totals) in (rows.start..).zip(block.chunks_mut(columns.len)) {
        let (mut low, mut high) =
            if plan.blocks { (sum * size, (sum + 1) * size) } else { (range(sum), range(sum + 1)) };
        if high > terms || (plan.blocks && range(low) != range(high - 1)) {
            continue;
        }
        for (level, starts) in levels.clone().zip(&starts) {
            let (table, stride) = (elements::<T>(operands, level), operands.stride(level, TERM));
            let first_whole = if level + 1 == levels.end { high } else { low.next_multiple_of(fan).min(high) };
            let last_whole = (high / fan * fan).max(first_whole);
            let ends = (low..first_whole).chain(last_whole..high);
            for (k, left) in ends.clone().zip((0..ends.count()).rev()) {
                let place = if level == levels.start { order(k).min(terms - 1) } else { k };
                for (total, start) in ragged.iter_mut().zip(starts) {
                    *total = add(*total, table[start.wrapping_add(stride.wrapping_mul(place as u32)) as usize]);
                }
                if left % HOST_RUN == 0 {
                    totals.iter_mut().zip(&ragged).for_each(|(total, &more)| *total = add(*total, more));
                    ragged.fill(T::zeroed());
                }
            }
            (low, high) = (first_whole / fan, last_whole / fan);
        }
    }
    let (tile, mut machine) = (Tile { rows, columns }, operands.machine(block.len()));
    machine.run(block.len(), |k, lanes| match k < ranges {
        true => operands.load(k, tile, lanes),
        false => lanes.copy_from_slice(cast_slice(&block)),
    });
    // SAFETY: each tile belongs to one workgroup, and the result is dense.
    unsafe { operands.store(0, tile, machine.result(0)) };
}
