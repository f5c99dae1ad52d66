//! Attention for a few queries on the CPU, which reads each key and each value once.

use super::kernel::{COMPONENTS, KEYS, MATRICES, ROWS};
use super::portable::{FEW_ROWS, FewQueries};
use crate::codegen::HostOperands;
use crate::dtype::DType;

/// The keys that are widened at a time.
const TURN: usize = 64;

pub(super) fn run(plan: &FewQueries, operands: &HostOperands<'_>, params: &[u32], workgroup: usize) {
    let [_, rows, queries, keys, size, value_size, group, scale, down] = std::array::from_fn(|k| params[k] as usize);
    let (roles, matrix, top) = (plan.roles, workgroup / down, workgroup % down * FEW_ROWS);
    let at = |operand, group, position| operands.address(operand, &[(MATRICES, matrix), (group, position)]);
    let length = roles.length.map_or(keys, |operand| {
        usize::try_from(operands.elements::<i32>(operand)[at(operand, ROWS, 0) as usize]).unwrap_or(0).min(keys)
    });
    let seen_by =
        |row: usize| row.checked_div(group).map_or(length, |query| (length + query + 1).saturating_sub(queries));
    let (rows, mut spare) = (top..rows.min(top + FEW_ROWS), Vec::new());

    let widened = |operand, row, along, len| {
        let mut line = vec![0.0; len];
        operands.widen(operand, (at(operand, ROWS, row), along), &mut line);
        line
    };
    let own_queries: Vec<_> = rows.clone().map(|row| widened(0, row, COMPONENTS, size)).collect();
    let mut weights: Vec<_> = rows.clone().map(|row| vec![0.0; seen_by(row)]).collect();
    let seen = seen_by(rows.end - 1);
    let turns = (0..seen).step_by(TURN).map(|first| (first, TURN.min(seen - first)));
    for (first, count) in turns.clone() {
        let keys = operands.lines((1, at(1, KEYS, first)), [KEYS, COMPONENTS], [count, size], &mut spare);
        for (query, scores) in own_queries.iter().zip(&mut weights) {
            scores.chunks_mut(TURN).nth(first / TURN).into_iter().for_each(|scores| keys.dot(query, scores));
        }
    }
    let mut summaries = Vec::new();
    for (row, scores) in rows.clone().zip(&mut weights) {
        scores.iter_mut().for_each(|score| *score *= f32::from_bits(scale as u32));
        if let Some(mask) = roles.mask {
            let is_added = operands.interface.operands[mask].dtype != DType::Bool;
            let given = widened(mask, row, KEYS, scores.len());
            for (score, given) in scores.iter_mut().zip(given) {
                *score =
                    if is_added || given != 0.0 { *score + f32::from(is_added) * given } else { f32::NEG_INFINITY };
            }
        }
        let largest = scores.iter().copied().fold(f32::MIN, f32::max);
        scores.iter_mut().for_each(|score| *score = (*score - largest).exp());
        summaries.push([largest, scores.iter().map(|&weight| f64::from(weight)).sum::<f64>() as f32, 0.0, 0.0]);
    }
    let mut sums = vec![vec![0.0; value_size]; rows.len()];
    for (first, count) in turns {
        let values = operands.lines((2, at(2, KEYS, first)), [KEYS, COMPONENTS], [count, value_size], &mut spare);
        for (sum, weights) in sums.iter_mut().zip(&weights) {
            values.add_multiples(weights.chunks(TURN).nth(first / TURN).unwrap_or_default(), sum);
        }
    }

    for ((row, mut sum), summary) in rows.zip(sums).zip(summaries) {
        sum.iter_mut().filter(|_| summary[1] != 0.0).for_each(|component| *component /= summary[1]);
        for (operand, values) in (roles.result..).zip([&sum[..], &summary[..]]) {
            let (Some(buffer), first) = (operands.buffer(operand), at(operand, ROWS, row) as usize) else { return };
            // SAFETY: each row belongs to one workgroup, and its components lie side by side.
            unsafe { buffer.elements_mut(first..first + values.len()) }.copy_from_slice(values);
        }
    }
}
