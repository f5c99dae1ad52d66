//! Many tiny products on the CPU, as plain loops. The `gemm` crate takes longer to set one up than to do it.

use std::ops::{Add, Mul};
use std::sync::Arc;

use bytemuck::Pod;

use super::grid::{BATCH, COLUMNS, Extents, INNER, ROWS};
use super::host::invocation_of;
use super::sizes::Sizes;
use crate::codegen::{Access, HostKernel, HostOperands, Plan};
use crate::dtype::DType;
use crate::engine::{Array, Job, Work};
use crate::error::Result;
use crate::runtime::Storage;

/// The most multiplications of one product, the fewest products, and those of a workgroup.
const MAX_STEPS: usize = 512;
const MIN_BATCH: usize = 32;
const SHARE: usize = 1024;

#[derive(Clone, Hash)]
struct Tiny;

impl Plan for Tiny {
    const PARAMS: &[&str] = &["batches", "rows", "columns", "inner"];
    const ON_HOST: Option<HostKernel<Self>> =
        Some(|_, operands, params, group| match operands.interface.operands[0].dtype {
            DType::F64 => multiply_share::<f64>(operands, params, group),
            _ => multiply_share::<f32>(operands, params, group),
        });
}

pub(super) fn suits(Extents { batches, rows, columns, inner }: Extents) -> bool {
    batches >= MIN_BATCH && rows > 1 && columns > 1 && inner > 1 && rows.saturating_mul(columns) <= MAX_STEPS / inner
}

pub(super) fn multiply(sizes: Sizes, a: &Array, b: &Array) -> Result<Array> {
    let known = Sizes { stacked: 0, ..sizes.clone() };
    sizes.pending(Work::Launch(Arc::new(move |job| run(&known, job))), 1, a, b)
}

fn run(sizes: &Sizes, job: &Job<'_>) -> Result<Storage> {
    let mut invocation = invocation_of(job);
    let space = sizes.bind(job, &mut invocation)?;
    let (params, result) =
        ([BATCH, ROWS, COLUMNS, INNER].map(|group| space.len(group)), invocation.allocate_result(job.layout.shape())?);
    invocation.launch(Tiny, &space, &[&result], |_| Access::Single, &params, params[0].div_ceil(SHARE))?;
    Ok(result)
}

fn multiply_share<T: Pod + Add<Output = T> + Mul<Output = T>>(
    operands: &HostOperands<'_>,
    params: &[u32],
    group: usize,
) {
    let [batches, rows, columns, inner] = std::array::from_fn(|k| params[k] as usize);
    let [Some(a), Some(b), Some(c)] = [0, 1, 2].map(|operand| operands.buffer(operand)) else { return };
    let (own, size) = (group * SHARE..batches.min((group + 1) * SHARE), rows * columns);
    // SAFETY: nothing writes to an input. The result is dense, and these products of it belong to this workgroup.
    let (a, b, c) =
        unsafe { (a.elements::<T>(), b.elements::<T>(), c.elements_mut::<T>(own.start * size..own.end * size)) };
    let [a_row, a_inner, b_inner, b_column] =
        [(0, ROWS), (0, INNER), (1, INNER), (1, COLUMNS)].map(|(operand, group)| operands.stride(operand, group));
    let at = |first: u32, index: usize, stride: u32| first.wrapping_add(stride.wrapping_mul(index as u32));
    let in_quads = if b_column == 1 { columns / 4 * 4 } else { 0 };
    for (batch, product) in own.zip(c.chunks_exact_mut(size)) {
        let [a_first, b_first] = [0, 1].map(|operand| operands.address(operand, &[(BATCH, batch)]));
        for (row, sums) in product.chunks_exact_mut(columns).enumerate() {
            let factor = |k| a[at(at(a_first, row, a_row), k, a_inner) as usize];
            let place = |k, column| at(at(b_first, k, b_inner), column, b_column) as usize;
            let (quads, singles) = sums.split_at_mut(in_quads);
            for (quad, column) in quads.as_chunks_mut::<4>().0.iter_mut().zip((0..).step_by(4)) {
                *quad = (0..inner).fold([T::zeroed(); 4], |sums, k| {
                    let (factor, line) = (factor(k), &b[place(k, column)..][..4]);
                    std::array::from_fn(|lane| sums[lane] + factor * line[lane])
                });
            }
            for (sum, column) in singles.iter_mut().zip(in_quads..) {
                *sum = (0..inner).fold(T::zeroed(), |sum, k| sum + factor(k) * b[place(k, column)]);
            }
        }
    }
}
