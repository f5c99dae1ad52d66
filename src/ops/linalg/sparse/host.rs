//! The sparse product on the CPU, in the same two launches as on a GPU.

use std::ops::{Add, Mul};

use bytemuck::Pod;

use super::super::kernel::{Crew, launch};
use super::super::solver::for_dtype;
use super::pattern::GRANULE;
use super::product::Product;
use crate::codegen::{HostKernel, HostOperands, Plan, prefetch};
use crate::engine::Job;
use crate::error::Result;

const GRANULES: usize = 512;
const ENTRIES_AHEAD: usize = 256;

#[derive(Clone, Hash)]
struct Tiles {
    adds_carries: bool,
}

impl Plan for Tiles {
    const PARAMS: &[&str] = &["rows", "sides", "entries", "tiles", "granules", "last_granule"];
    const ON_HOST: Option<HostKernel<Self>> = Some(|plan, operands, params, tile| {
        for_dtype!(operands.interface.operands[0].dtype, run_tile(plan, operands, params, tile))
    });
}

pub(super) fn run(job: &Job<'_>, product: &Product) -> Result<()> {
    let (params, carries) = product.tiled(job, GRANULES)?;
    [(false, carries.rows()), (true, 1)].into_iter().try_for_each(|(adds_carries, groups)| {
        let operands = (&product.read.each_ref()[..], &[&product.y, &carries][..]);
        launch(job, Tiles { adds_carries }, operands, &params, Crew { groups, threads: 1, steps: 1 })
    })
}

/// A vector of the pattern, or the values. Those are dense.
fn vector<'a, T: Pod>(operands: &HostOperands<'a>, operand: usize, len: usize) -> &'a [T] {
    let start = operands.address(operand, &[]) as usize;
    // SAFETY: nothing writes to an input while its kernel runs.
    operands.buffer(operand).map_or(&[], |buffer| &unsafe { buffer.elements() }[start..][..len])
}

fn run_tile<T: Pod + Add<Output = T> + Mul<Output = T>>(
    plan: &Tiles,
    operands: &HostOperands<'_>,
    params: &[u32],
    tile: usize,
) {
    let [rows, sides, entries, tiles, granules, last_granule] = std::array::from_fn(|k| params[k] as usize);
    let (values, row_starts) = (vector::<T>(operands, 0, entries), vector::<u32>(operands, 2, rows + 1));
    let (columns, first_rows) = (vector::<u32>(operands, 3, entries), vector::<u32>(operands, 4, last_granule + 1));
    let start_of = |tile: usize| {
        let granule = last_granule.min(tile * granules);
        (first_rows[granule] as usize, entries.min(granule * GRANULE - first_rows[granule] as usize))
    };
    let [Some(x), Some(y), Some(carries)] = [1, 5, 6].map(|operand| operands.buffer(operand)) else { return };
    if plan.adds_carries {
        // SAFETY: this launch has one workgroup.
        let (y, carries) = unsafe { (y.elements_mut::<T>(0..rows * sides), &carries.elements::<T>()[..tiles * sides]) };
        for (tile, carry) in carries.chunks(sides).enumerate() {
            y[start_of(tile + 1).0 * sides..].iter_mut().zip(carry).for_each(|(sum, &part)| *sum = *sum + part);
        }
        return;
    }
    let ((first, mut entry), (last, end)) = (start_of(tile), start_of(tile + 1));
    // SAFETY: nothing writes to an input. The rows that end in a tile, and its row of carries, are its own.
    let (x, y, carry) = unsafe {
        (
            x.elements::<T>(),
            y.elements_mut::<T>(first * sides..last * sides),
            carries.elements_mut::<T>(tile * sides..(tile + 1) * sides),
        )
    };
    let (origin, [down, across]) = (operands.address(1, &[]), [1, 2].map(|group| operands.stride(1, group)));
    let (values, columns) = (&values[..end], &columns[..end]);
    let stops = &row_starts[first + 1..last + 1];
    if (sides, down) == (1, 1) {
        let (entries, x) = ((values, columns), &x[origin as usize..]);
        let rest = sum_rows(entries, x, entry, stops, y);
        sum_rows(entries, x, rest, &[end as u32], carry);
        return;
    }
    for (sums, stop) in y.chunks_mut(sides).zip(stops.iter().map(|&stop| stop as usize)).chain([(carry, end)]) {
        sums.fill(T::zeroed());
        let own = std::mem::replace(&mut entry, stop)..stop;
        for (&value, &column) in values[own.clone()].iter().zip(&columns[own]) {
            let at = |side: u32| origin.wrapping_add(column.wrapping_mul(down)).wrapping_add(across.wrapping_mul(side));
            sums.iter_mut().zip(0..).for_each(|(sum, side)| *sum = *sum + value * x[at(side) as usize]);
        }
    }
}

/// The products with a dense vector of the rows that start at `entry` and end at these `stops`. Returns the next entry.
#[inline(never)]
fn sum_rows<T: Pod + Add<Output = T> + Mul<Output = T>>(
    (values, columns): (&[T], &[u32]),
    x: &[T],
    mut entry: usize,
    stops: &[u32],
    sums: &mut [T],
) -> usize {
    let columns = &columns[..values.len()];
    for (total, &stop) in sums.iter_mut().zip(stops) {
        let (stop, mut sum) = (values.len().min(stop as usize), T::zeroed());
        prefetch(values.as_ptr().wrapping_add(stop + ENTRIES_AHEAD).cast(), 1);
        prefetch(columns.as_ptr().wrapping_add(stop + ENTRIES_AHEAD).cast(), 1);
        // By fours, since a short row's time goes mostly to its loop.
        while entry + 4 <= stop {
            let (values, columns) = (&values[entry..entry + 4], &columns[entry..entry + 4]);
            sum = (0..4).fold(sum, |sum, k| sum + values[k] * x[columns[k] as usize]);
            entry += 4;
        }
        while entry < stop {
            sum = sum + values[entry] * x[columns[entry] as usize];
            entry += 1;
        }
        *total = sum;
    }
    entry
}
