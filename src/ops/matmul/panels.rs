//! The CPU's product with a layer's weights, which are widened or decoded a panel at a time, and never stored whole.

use std::ops::Range;
use std::sync::Arc;

use super::grid::{COLUMNS, Extents, INNER, ROWS, sum_of_parts};
use super::host::invocation_of;
use super::sizes::{Sizes, bind_lines};
use crate::codegen::{Access, HostKernel, HostOperands, Lines, Plan, vectorised};
use crate::dtype::DType;
use crate::engine::{Array, Call, Work};
use crate::error::Result;

/// The weights of a workgroup, and the fewest and the most columns that those make.
const PANEL: usize = 1 << 17;
const WIDTHS: [usize; 2] = [16, 256];
/// Up to so many rows, packing the operands for `gemm` takes longer than their dot products.
const FEW_ROWS: usize = 4;
const FEW_COLUMNS: usize = 4;
/// With fewer weights, a copy costs less than the panels' own overhead.
const MIN_WEIGHTS: usize = 1 << 14;

/// Its parameter `bits` is 0 unless the weights are codes.
#[derive(Clone, Hash)]
struct Panels;

impl Plan for Panels {
    const PARAMS: &[&str] = &["rows", "columns", "inner", "width", "bits", "group"];
    const ON_HOST: Option<HostKernel<Self>> = Some(run);
}

pub(super) fn score(call: &Call<'_>, sizes: &Sizes) -> f32 {
    let (Extents { rows, columns, inner, .. }, b) = (sizes.extents(), &call.operands()[1]);
    let are_floats = call.operands().iter().all(|x| x.dtype().register() == DType::F32 && !x.is_empty());
    if !are_floats || b.ndim() != 2 {
        return 0.0;
    }
    let is_dotted = rows <= FEW_ROWS && b.layout().index_map().strides[0] == 1 && inner.min(columns) >= WIDTHS[1] / 2;
    // Only the columns are shared among threads, and a copy of the smaller operand costs little.
    let is_widened = b.dtype().is_half() && rows > 1 && columns >= rows.max(WIDTHS[0]);
    if (is_dotted || is_widened) && b.len() >= MIN_WEIGHTS { 0.9 } else { 0.05 }
}

/// `x @ weights.T` in `f32`. The weights are floats, or else codes, scales and any offsets, with their bits and group.
pub(in crate::ops) fn multiply(x: &Array, weights: &[&Array], format: Option<[usize; 2]>) -> Result<Array> {
    let (inner, columns, [bits, group]) = (x.shape()[x.ndim() - 1], weights[0].shape()[0], format.unwrap_or_default());
    let rows = x.len() / inner;
    // Small shares let the threads finish a short product together.
    let width = (if rows > FEW_ROWS { PANEL } else { PANEL / 4 } / inner).clamp(WIDTHS[0], WIDTHS[1]);
    let work = Work::Launch(Arc::new(move |job| {
        let mut invocation = invocation_of(job);
        let (space, result) = (bind_lines(job, &mut invocation)?, invocation.allocate_result(job.layout.shape())?);
        let params = [rows, columns, inner, width, bits, group];
        invocation.launch(Panels, &space, &[&result], |_| Access::Single, &params, columns.div_ceil(width))?;
        Ok(result)
    }));
    let left = x.unhalved()?.reshape([rows, inner]);
    let views = [&left].into_iter().chain(weights.iter().copied()).map(|x| x.view().cloned()).collect::<Result<_>>()?;
    let product = sum_of_parts(x.device(), work, views, 1, &[rows, columns], DType::F32)?;
    Ok(product.reshape([&x.shape()[..x.ndim() - 1], &[columns]].concat()))
}

/// Writes the weights of one column to a line.
fn decode(operands: &HostOperands<'_>, column: usize, [bits, group]: [usize; 2], line: &mut [f32]) {
    let start = |operand| (operands.address(operand, &[(COLUMNS, column)]), INNER);
    if bits == 0 {
        return operands.widen(1, start(1), line);
    }
    let (has_offsets, groups) = (operands.interface.first_output() > 3, line.len() / group);
    let (mut scales, mut offsets) = (vec![0.0; groups], vec![0.0; groups]);
    operands.widen(2, start(2), &mut scales);
    if has_offsets {
        operands.widen(3, start(3), &mut offsets);
    }
    let middle = if has_offsets { 0 } else { 1 << (bits - 1) };
    let runs = operands.elements::<u32>(1)[start(1).0 as usize..].chunks_exact(group * bits / 32);
    vectorised(
        #[inline(always)]
        || {
            for ((weights, words), (scale, offset)) in
                line.chunks_exact_mut(group).zip(runs).zip(scales.iter().zip(&offsets))
            {
                let weight = |code: u32| scale * (code as i32 - middle) as f32 + offset;
                let eights = weights.as_chunks_mut::<8>().0.iter_mut();
                if bits == 4 {
                    eights
                        .zip(words)
                        .for_each(|(eight, word)| *eight = std::array::from_fn(|k| weight(word >> (4 * k) & 15)));
                } else {
                    let bytes = bytemuck::cast_slice::<_, [u8; 8]>(words);
                    eights.zip(bytes).for_each(|(eight, codes)| *eight = codes.map(|code| weight(code.into())));
                }
            }
        },
    );
}

fn run(_: &Panels, operands: &HostOperands<'_>, params: &[u32], workgroup: usize) {
    let [rows, columns, inner, width, bits, group] = std::array::from_fn(|k| params[k] as usize);
    let own = workgroup * width..columns.min((workgroup + 1) * width);
    let Some(result) = operands.buffer(operands.interface.first_output()) else { return };
    let lies_across = bits == 0 && operands.stride(1, COLUMNS) == 1;
    if rows > FEW_ROWS || lies_across {
        let (panel, strides) = panel(operands, own.clone(), inner, [bits, group], lies_across);
        let [row_stride, inner_stride] = [ROWS, INNER].map(|group| operands.stride(0, group) as i32 as isize);
        // SAFETY: the strides of `x` come from a layout inside its buffer, and those of the panel from its extents.
        // The result is dense, and these columns of it belong to this workgroup.
        return unsafe {
            let x = operands.elements::<f32>(0).as_ptr().add(operands.address(0, &[]) as usize);
            #[rustfmt::skip]
            gemm::gemm(
                rows, own.len(), inner, result.as_ptr::<f32>().add(own.start), 1, columns as isize, false,
                x, inner_stride, row_stride, panel.as_ptr(), strides[0] as isize, strides[1] as isize,
                0.0, 1.0, false, false, false, gemm::Parallelism::None,
            );
        };
    }
    let (mut spare, mut spare_rows) = (Vec::new(), Vec::new());
    let x = operands.lines((0, operands.address(0, &[])), [ROWS, INNER], [rows, inner], &mut spare_rows);
    // Copies take a few columns at a time, which stay in the nearest cache.
    let step = if operands.interface.operands[1].dtype == DType::F32 { width } else { FEW_COLUMNS };
    for first in own.clone().step_by(step) {
        let count = step.min(own.end - first);
        let weights = if bits == 0 {
            operands.lines((1, operands.address(1, &[(COLUMNS, first)])), [COLUMNS, INNER], [count, inner], &mut spare)
        } else {
            spare.resize(count * inner, 0.0);
            let lines = (first..).zip(spare.chunks_exact_mut(inner));
            lines.for_each(|(column, line)| decode(operands, column, [bits, group], line));
            Lines { elements: &spare, pitch: inner }
        };
        for row in 0..rows {
            let place = row * columns + first;
            // SAFETY: as above.
            weights.dot(&x.elements[row * x.pitch..][..inner], unsafe { result.elements_mut(place..place + count) });
        }
    }
}

/// The weights of some columns, and their strides from column to column and along the inner axis.
fn panel(
    operands: &HostOperands<'_>,
    columns: Range<usize>,
    inner: usize,
    format: [usize; 2],
    lies_across: bool,
) -> (Vec<f32>, [usize; 2]) {
    let mut panel = vec![0.0; columns.len() * inner];
    if lies_across {
        for (k, line) in panel.chunks_exact_mut(columns.len()).enumerate() {
            operands.widen(1, (operands.address(1, &[(COLUMNS, columns.start), (INNER, k)]), COLUMNS), line);
        }
        return (panel, [1, columns.len()]);
    }
    columns.zip(panel.chunks_exact_mut(inner)).for_each(|(column, line)| decode(operands, column, format, line));
    (panel, [inner, 1])
}
