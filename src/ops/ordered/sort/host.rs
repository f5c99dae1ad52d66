//! The sorting kernels on the CPU. Their inputs are stored, and each result is a copy of one input.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Planner;
use super::radix::{Count, Scatter};
use super::whole::WholeRows;
use crate::codegen::{HostOperands, Op, Span};
use crate::ops::ordered::keys::Keys;
use crate::ops::ordered::lines::{self, LINE, PART, POSITION};
use crate::ops::ordered::scan;

/// The elements that pay for setting up a workgroup of whole rows.
const ELEMENTS: usize = 1 << 13;

const DIGITS: usize = 256;

pub(super) static PLANNER: Planner = Planner {
    whole_rows: |job, _, _| Ok((lines::stored(job, &job.operands[0])?, ELEMENTS)),
    radix: |_| [DIGITS, 1 << 15],
    few_tiles: 0,
    scan: scan::PLANNERS[1],
};

pub(super) fn sort_rows(plan: &WholeRows, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    let [rows, length, shift, slots, flip] = std::array::from_fn(|k| params[k] as usize);
    let (mut machine, mut keys) = (plan.keys.on_host(), Vec::new());
    let (mut narrow, mut wide, mut sources) = (Vec::new(), Vec::new(), Vec::new());
    for row in (group * (slots >> shift)..rows).take(slots >> shift) {
        machine.load(&mut keys, operands, row, Span { group: POSITION, start: 0, len: length });
        let flipped = keys.iter().map(|&key| if flip == 0 { key } else { !key }).zip(0_u32..);
        sources.clear();
        // With its position in the low bits every key is distinct, so the faster unstable sort will do.
        if plan.keys.words() == 1 {
            narrow.clear();
            narrow.extend(flipped.map(|(key, position)| key << 32 | u64::from(position)));
            narrow.sort_unstable();
            sources.extend(narrow.iter().map(|&pair| pair as u32));
        } else {
            wide.clear();
            wide.extend(flipped.map(|(key, position)| u128::from(key) << 32 | u128::from(position)));
            wide.sort_unstable();
            sources.extend(wide.iter().map(|&pair| pair as u32));
        }
        // SAFETY: each row belongs to one workgroup.
        unsafe { move_elements(operands, row, sources.iter().copied().zip(0..)) };
    }
}

/// One workgroup's tile of a radix pass.
struct Digits {
    row: usize,
    start: usize,
    digits: Vec<u8>,
    /// The address of the tile's counter for the digit 0, and the distance to that for the next digit.
    counters: (usize, usize),
}

impl Digits {
    fn new(keys: &Keys, operands: &HostOperands<'_>, params: &[u32], group: usize, counters: usize) -> Self {
        let [_, length, tile, tiles, shift, flip] = std::array::from_fn(|k| params[k] as usize);
        let (row, positions) = (group / tiles, Span::within(POSITION, group % tiles * tile, tile, length));
        let mut loaded = Vec::with_capacity(positions.len);
        keys.on_host().load(&mut loaded, operands, row, positions);
        let digits = loaded.iter().map(|key| (key >> shift) as u8 ^ flip as u8).collect();
        let first = operands.address(counters, &[(LINE, row), (PART, group % tiles)]) as usize;
        Self { row, start: positions.start, digits, counters: (first, tiles) }
    }

    fn counter(&self, digit: usize) -> usize {
        self.counters.0 + digit * self.counters.1
    }
}

pub(super) fn count(plan: &Count, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    let output = operands.interface.first_output();
    let (tile, mut counts) = (Digits::new(&plan.keys, operands, params, group, output), [0_u32; DIGITS]);
    tile.digits.iter().for_each(|&digit| counts[usize::from(digit)] += 1);
    let Some(buffer) = operands.buffer(output) else { return };
    for (address, count) in (0..DIGITS).map(|digit| tile.counter(digit)).zip(counts) {
        // SAFETY: each tile has counters of its own.
        let counter = unsafe { buffer.elements_mut(address..address + 1) };
        counter[0] = count;
    }
}

pub(super) fn scatter(plan: &Scatter, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    let tile = Digits::new(&plan.keys, operands, params, group, operands.interface.inputs);
    let Some(ends) = operands.buffer(operands.interface.inputs) else { return };
    // SAFETY: nothing writes to the buffers that a dispatch reads.
    let ends = unsafe { ends.elements::<u32>() };
    let (mut smaller, later_tiles) = (0, tile.counters.1 - 1 - group % tile.counters.1);
    let mut ends: [u32; DIGITS] = std::array::from_fn(|digit| {
        let end = smaller + ends[tile.counter(digit)];
        smaller += ends[tile.counter(digit) + later_tiles];
        end
    });
    let mut targets = vec![0; tile.digits.len()];
    for (target, &digit) in targets.iter_mut().zip(&tile.digits).rev() {
        ends[usize::from(digit)] -= 1;
        *target = ends[usize::from(digit)];
    }
    // SAFETY: the scanned counts give each tile's run of each digit positions of its own.
    unsafe { move_elements(operands, tile.row, (tile.start as u32..).zip(targets.iter().copied())) };
}

/// Stores every result, for pairs of a position in the input and one in the result.
///
/// # Safety
/// No other workgroup stores to those positions of this row.
unsafe fn move_elements(operands: &HostOperands<'_>, row: usize, moves: impl Iterator<Item = (u32, u32)> + Clone) {
    let interface = operands.interface;
    for (output, &result) in (interface.first_output()..).zip(&interface.program.results) {
        let Op::Input(input) = interface.program.steps[usize::from(result)].op else { continue };
        let (input, moves) = (usize::from(input), moves.clone());
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match interface.operands[output].dtype.size() {
                1 => move_as::<u8>(operands, row, input, output, moves),
                2 => move_as::<u16>(operands, row, input, output, moves),
                4 => move_as::<u32>(operands, row, input, output, moves),
                _ => move_as::<u64>(operands, row, input, output, moves),
            }
        }
    }
}

/// # Safety
/// As for `move_elements`.
unsafe fn move_as<T: Pod>(
    operands: &HostOperands<'_>,
    row: usize,
    input: usize,
    output: usize,
    moves: impl Iterator<Item = (u32, u32)>,
) {
    let (start, stride) = (operands.address(input, &[(LINE, row)]), operands.stride(input, POSITION));
    let (Some(buffer), first) = (operands.buffer(output), operands.address(output, &[(LINE, row)]) as usize) else {
        return;
    };
    // SAFETY: only this dispatch uses the buffer, and only this workgroup these elements of its dense rows.
    let target =
        |position: u32| unsafe { buffer.elements_mut::<T>(first + position as usize..first + position as usize + 1) };
    let moves = moves.map(|(from, to)| (start.wrapping_add(stride.wrapping_mul(from)), to));
    match operands.buffer(input) {
        Some(source) => {
            // SAFETY: nothing writes to the buffers that a dispatch reads.
            let source = unsafe { source.elements::<T>() };
            moves.for_each(|(address, to)| target(to)[0] = source[address as usize]);
        }
        None => {
            moves.for_each(|(address, to)| cast_slice_mut::<T, u8>(target(to)).copy_from_slice(cast_slice(&[address])))
        }
    }
}
