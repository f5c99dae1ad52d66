//! The scan kernel on the CPU, which runs through each line in order.

use std::convert::identity;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Running;
use super::kernel::{Division, Scan};
use crate::codegen::{BLOCK, HostOperands, Span, Tile};
use crate::dtype::DType;
use crate::ops::ordered::lines::{LINE, PART, POSITION};
use crate::ops::scaled::{host_add_exponents, host_mantissa};

/// The elements in a CPU workgroup, and the number of workgroups that keeps all cores busy.
const HOST_ELEMENTS: usize = 1 << 16;
const ENOUGH_HOST_GROUPS: usize = 64;

pub(super) fn divide(_: &crate::engine::Job<'_>, lines: usize, length: usize, along_rows: bool) -> Division {
    let block_lines = lines.min(if along_rows { (BLOCK / length).max(1) } else { BLOCK });
    let whole = lines.div_ceil(block_lines) >= ENOUGH_HOST_GROUPS;
    let span = if whole { length } else { HOST_ELEMENTS / block_lines };
    Division { along_rows, block_lines, lanes: length.min(BLOCK / block_lines), stripes: 1, span }
}

pub(super) fn run(plan: &Scan, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    let share = Share { plan, operands, params, group };
    let (narrow, mantissa) = (|total| total as f32, |a: f64, b: f64| host_mantissa(a * b));
    match (operands.interface.operands[operands.interface.first_output()].dtype.register(), plan.running) {
        // A wider total is as accurate as a tree.
        (DType::F32, Running::Sum) => share.scan(f64::from, narrow, |a, b| a + b),
        (DType::F32, _) => share.scan(f64::from, narrow, mantissa),
        (DType::F64, Running::Sum) => share.scan(identity::<f64>, identity, |a, b| a + b),
        (DType::F64, _) => share.scan(identity, identity, mantissa),
        (_, Running::Exponent) => share.scan(identity, identity, host_add_exponents),
        // Arithmetic that wraps is the same with and without a sign.
        (DType::I64 | DType::U64, Running::Sum) => share.scan(identity, identity, u64::wrapping_add),
        (DType::I64 | DType::U64, _) => share.scan(identity, identity, u64::wrapping_mul),
        (_, Running::Sum) => share.scan(identity, identity, u32::wrapping_add),
        _ => share.scan(identity, identity, u32::wrapping_mul),
    }
}

/// One workgroup's lines and part.
struct Share<'a> {
    plan: &'a Scan,
    operands: &'a HostOperands<'a>,
    params: &'a [u32],
    group: usize,
}

impl Share<'_> {
    fn scan<T: Pod, Total: Copy + From<u8>>(
        &self,
        widen: impl Fn(T) -> Total,
        narrow: impl Fn(Total) -> T,
        combine: impl Fn(Total, Total) -> Total,
    ) {
        let Self { plan, operands, params, group } = *self;
        let [lines, length, block_lines, lanes, blocks, parts, span] = std::array::from_fn(|k| params[k] as usize);
        let (lines, part) = (Span::within(LINE, group % blocks * block_lines, block_lines, lines), group / blocks);
        let of_part = |part| Tile { rows: Span::within(PART, part, 1, parts), columns: lines };
        let (mut machine, mut block) = (operands.machine(lines.len * lanes), vec![T::zeroed(); lines.len * lanes]);
        let mut totals = vec![Total::from(plan.running.identity()); lines.len];
        if part > 0 && !plan.totals {
            operands.load(operands.interface.inputs, of_part(part - 1), cast_slice_mut(&mut block));
            totals.iter_mut().zip(&block).for_each(|(total, &offset)| *total = widen(offset));
        }

        let advance = |total: &mut Total, value: &mut T| {
            *total = combine(*total, widen(*value));
            *value = narrow(*total);
        };
        let end = length.min((part + 1) * span);
        for start in (part * span..end).step_by(lanes) {
            let positions = Span::within(POSITION, start, lanes, end);
            let (rows, columns) = if plan.along_rows { (lines, positions) } else { (positions, lines) };
            let tile = Tile { rows, columns };
            machine.run(tile.lanes(), |input, block| operands.load(input, tile, block));
            let block = &mut block[..tile.lanes()];
            block.copy_from_slice(&cast_slice(machine.result(0))[..tile.lanes()]);
            for (row, values) in block.chunks_mut(columns.len).enumerate() {
                if plan.along_rows {
                    let mut total = totals[row];
                    values.iter_mut().for_each(|value| advance(&mut total, value));
                    totals[row] = total;
                } else {
                    totals.iter_mut().zip(values).for_each(|(total, value)| advance(total, value));
                }
            }
            if !plan.totals {
                // SAFETY: each part of each line belongs to one workgroup, and the result is dense.
                unsafe { operands.store(0, tile, cast_slice(block)) };
            }
        }
        if plan.totals {
            let totals: Vec<T> = totals.into_iter().map(narrow).collect();
            // SAFETY: each part of each line belongs to one workgroup, and has a total of its own.
            unsafe { operands.store(0, of_part(part), cast_slice(&totals)) };
        }
    }
}
