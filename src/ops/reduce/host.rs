//! The reduction kernel on the CPU, where the lanes are those of a block.

use bytemuck::cast_slice;

use super::folding;
use super::kernel::{Division, Reduce};
use crate::codegen::{BLOCK, HostOperands, Machine, Program, Register, Span, Tile};
use crate::engine::Invocation;
use crate::layout::Folded;

/// Elements that pay for setting up a workgroup.
const ELEMENTS_PER_GROUP: usize = 1 << 16;

/// The [`Planner`](super::kernel::Planner) for the CPU.
pub(super) fn divide(_: &Invocation<'_>, space: &Folded, along_rows: bool, combine: &Program) -> Division {
    let extents @ [kept, reduced] = [space.len(0), space.len(1)];
    let kept_lanes = match along_rows {
        true if reduced >= BLOCK / 2 => 1,
        true => kept.min(BLOCK / 16),
        false => kept.min(4 * BLOCK),
    };
    let block = if kept_lanes == 1 && folding::suits(combine) { folding::TERMS } else { BLOCK };
    let reduced_lanes = reduced.min(1 << (block / kept_lanes).max(1).ilog2()).next_power_of_two();
    Division { vectors: None, extents, lanes: [kept_lanes, reduced_lanes], wanted_parts: 1, blocks_per_group }
}

fn blocks_per_group(kept_lanes: usize, span: usize) -> usize {
    ELEMENTS_PER_GROUP.div_ceil(kept_lanes * span)
}

pub(super) fn run(plan: &Reduce, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    let [kept, reduced, kept_lanes, reduced_lanes, blocks, parts, span] = std::array::from_fn(|k| params[k] as usize);
    let folds = kept_lanes == 1 && reduced_lanes > folding::LANES && folding::suits(&plan.combine);
    let factors = folds.then(|| folding::factors(&operands.interface.program));
    let program = factors.as_ref().unwrap_or(&operands.interface.program);
    let mut values = operands.machine_for(program, kept_lanes * reduced_lanes);
    let total_lanes = if folds { folding::LANES } else { reduced_lanes };
    let (lanes, results) = (kept_lanes * total_lanes, plan.combine.results.len());
    let mut combine = Machine::new(&plan.combine, &[], lanes);
    let dtypes: Vec<_> = plan.combine.result_dtypes().collect();
    let bytes = |k: usize, lanes: usize| lanes * dtypes[k].register().size();
    let mut totals: Vec<_> = dtypes.iter().map(|&dtype| Register::new(dtype)).collect();
    // Joins the first `lanes` totals with the terms, or else with the next as many totals.
    let mut join = |totals: &mut [Register], terms: Option<&[&[u8]]>, lanes: usize| {
        let total = |k: usize| totals[k].bytes();
        let argument = |k: usize| match k.checked_sub(results) {
            None => total(k),
            Some(k) => terms.map_or_else(|| &total(k)[bytes(k, lanes)..], |terms| terms[k]),
        };
        combine.run_on(lanes, argument);
        // Every result is computed, so the machine holds it.
        for (k, total) in totals.iter_mut().enumerate() {
            // The lanes past these must stay, if they are still to be joined.
            if terms.is_none() || lanes == kept_lanes * total_lanes {
                combine.swap_result(k, total);
            } else {
                total.lanes(lanes).copy_from_slice(&combine.result(k)[..bytes(k, lanes)]);
            }
        }
    };

    let (part, count) = (group % parts, blocks_per_group(kept_lanes, span));
    let end = reduced.min((part + 1) * span);
    for block in (group / parts * count..blocks).take(count) {
        let columns = Span::within(0, block * kept_lanes, kept_lanes, kept);
        for (k, total) in totals.iter_mut().enumerate() {
            total.fill(lanes, &params[7 + plan.identity_word(k)..]);
        }
        for start in (part * span..end).step_by(reduced_lanes) {
            let tile = Tile { rows: Span::within(1, start, reduced_lanes, end), columns };
            let mut source = |input, register: &mut Register| operands.lend_or_load(input, tile, register);
            let terms = values.run_borrowing(tile.lanes(), &mut source, None);
            match folds {
                true => join(&mut totals, Some(&[cast_slice(&folding::fold(&terms))]), lanes),
                false => join(&mut totals, Some(&terms), tile.lanes()),
            }
        }
        for half in (0..total_lanes.ilog2()).rev().map(|level| columns.len << level) {
            join(&mut totals, None, half);
        }
        let tile = Tile { rows: Span::within(2, part, 1, parts), columns };
        for (k, total) in totals.iter().enumerate() {
            // SAFETY: each block of each part belongs to one workgroup, and has output addresses of its own.
            unsafe { operands.store(k, tile, total.bytes()) };
        }
    }
}
