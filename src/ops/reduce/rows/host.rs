//! The stages on the CPU, one row at a time while that is in the cache.

use std::ops::RangeInclusive;

use bytemuck::cast_slice;

use super::{Planner, Rows};
use crate::codegen::{BLOCK, HostOperands, Machine, Register, Span, Tile};

/// Elements that pay for setting up a workgroup.
const ELEMENTS_PER_GROUP: usize = 1 << 17;

/// Shorter rows are too little work for a block, and longer ones too much for one thread.
const LENGTHS: RangeInclusive<usize> = 256..=1 << 16;

pub(super) const PLANNER: Planner = Planner {
    takes: |[_, length], lanes, _| lanes > 1 && LENGTHS.contains(&length),
    takes_quads: false,
    rows_per_group: |length, _| rows_per_group(length),
};

fn rows_per_group(length: usize) -> usize {
    ELEMENTS_PER_GROUP.div_ceil(length)
}

/// Runs one of a stage's programs on the lanes of `own`, and as many of `other`.
fn apply<'a>(
    machine: &'a mut Machine<'_>,
    size: usize,
    numbers: &'a [Register],
    own: &'a [u8],
    other: &'a [u8],
) -> &'a [u8] {
    let mut source = |k, _: &mut Register| match k {
        0 => Some(own),
        1 => Some(other),
        _ => Some(numbers[k - 2].bytes()),
    };
    machine.run_borrowing(own.len() / size, &mut source, None)[0]
}

/// Replaces `own` with the result of [`apply`], for a program that computes something.
fn update(machine: &mut Machine<'_>, size: usize, numbers: &[Register], own: &mut [u8], other: &[u8]) {
    apply(machine, size, numbers, own, other);
    own.copy_from_slice(&machine.result(0)[..own.len()]);
}

pub(super) fn run(plan: &Rows, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    let [rows, length] = [0, 1].map(|k| params[k] as usize);
    let dtype = plan.element.dtype(plan.element.results[0]);
    let (size, inputs) = (dtype.size(), operands.interface.inputs);
    let number = |words: &[u32]| {
        let mut register = Register::new(dtype);
        register.fill(BLOCK, words);
        register
    };
    let numbers: Vec<_> = params[3..].chunks(2).map(number).collect();
    let (mut element, mut epilogue) = (operands.machine_for(&plan.element, BLOCK), operands.machine(BLOCK));
    let mut stages: Vec<_> = plan
        .stages
        .iter()
        .map(|stage| stage.each_ref().map(|(_, program)| Machine::new(program, &[], BLOCK)))
        .collect();
    let [mut values, mut totals, mut statistic] = [dtype; 3].map(Register::new);
    let (values, totals) = (values.lanes(length), totals.lanes(BLOCK));

    for row in (group * rows_per_group(length)..rows).take(rows_per_group(length)) {
        let tile =
            |start, len| Tile { rows: Span::within(0, row, 1, rows), columns: Span::within(1, start, len, length) };
        let tiles = || (0..length).step_by(BLOCK).map(|start| tile(start, BLOCK));
        for (tile, block) in tiles().zip(values.chunks_mut(BLOCK * size)) {
            let mut source = |input, register: &mut Register| operands.lend_or_load(input, tile, register);
            block.copy_from_slice(element.run_borrowing(tile.lanes(), &mut source, None)[0]);
        }
        for (stage, [term, combine, identity, finish, change]) in (1..).zip(&mut stages) {
            let previous = &*statistic.lanes(BLOCK);
            let totals = &mut totals[..length.next_power_of_two().min(BLOCK) * size];
            totals.copy_from_slice(apply(identity, size, &numbers, &previous[..totals.len()], previous));
            for block in values.chunks(BLOCK * size) {
                let (terms, totals) = (apply(term, size, &numbers, block, previous), &mut totals[..block.len()]);
                update(combine, size, &numbers, totals, terms);
            }
            for half in (0..(totals.len() / size).ilog2()).rev().map(|level| size << level) {
                let (low, high) = totals.split_at_mut(half);
                update(combine, size, &numbers, low, high);
            }
            let found = apply(finish, size, &numbers, &totals[..size], previous);
            let words = cast_slice(found).to_vec();
            statistic.fill(BLOCK, &words);
            if stage == plan.stages.len() && plan.reduces {
                break;
            }
            for block in values.chunks_mut(BLOCK * size) {
                update(change, size, &numbers, block, statistic.bytes());
            }
        }
        let mut store = |tile: Tile, given: &[u8]| {
            let mut source = |k, register: &mut Register| {
                if k < inputs { operands.lend_or_load(k, tile, register) } else { Some(given) }
            };
            for (result, block) in epilogue.run_borrowing(tile.lanes(), &mut source, None).into_iter().enumerate() {
                // SAFETY: each row belongs to one workgroup, and the results are dense.
                unsafe { operands.store(result, tile, block) };
            }
        };
        match plan.reduces {
            true => store(tile(0, 1), statistic.bytes()),
            false => tiles().zip(values.chunks(BLOCK * size)).for_each(|(tile, block)| store(tile, block)),
        }
    }
}
