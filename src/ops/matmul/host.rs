//! The CPU product: the `gemm` crate for floats, and plain loops for integers.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice};

use super::grid::{BATCH, COLUMNS, Extents, INNER, ROWS};
use super::sizes::Sizes;
use crate::codegen::{Access, HostKernel, HostOperands, Op, Plan, vectorised};
use crate::dtype::DType;
use crate::engine::{Array, Fused, Invocation, Job, Work};
use crate::error::Result;
use crate::halves;
use crate::runtime::Storage;

/// The rows of one matrix in a workgroup. Each group packs the right operand anew, so it needs many.
const BAND: usize = 256;
/// The same for a product with a vector, and the lines of its matrix that are read together.
const VECTOR_BAND: usize = 1024;
const LINES: usize = 8;
const RUN: usize = 128;
/// Such a product adds runs of terms in turn, so it takes only so many.
const VECTOR_TERMS: std::ops::RangeInclusive<usize> = 8..=1 << 14;

#[derive(Clone, Hash)]
struct Gemm;

impl Plan for Gemm {
    const PARAMS: &[&str] = &["rows", "columns", "inner", "band", "groups"];
    const ON_HOST: Option<HostKernel<Self>> = Some(run_on_host);
}

/// Whether this is a vector times a matrix whose neighbouring elements belong to different sums.
pub(super) fn suits_vector(Extents { rows, columns, inner, .. }: Extents, a: &Array, b: &Array) -> bool {
    let lies_along = |x: &Array, back| x.ndim() > 1 && x.layout().index_map().strides[x.ndim() - back] == 1;
    let is_wide =
        (rows == 1 && columns >= BAND && lies_along(b, 1)) || (columns == 1 && rows >= BAND && lies_along(a, 2));
    is_wide && VECTOR_TERMS.contains(&inner)
}

pub(super) fn multiply(sizes: Sizes, a: &Array, b: &Array) -> Result<Array> {
    if sizes.extents().rows == 1 && sizes.columns > 1 {
        let (a, b) = (b.matrix_transpose().checked()?, a.matrix_transpose().checked()?);
        return Ok(multiply(Sizes::of(&a, &b)?, &a, &b)?.matrix_transpose());
    }
    let known = sizes.clone();
    let work = Work::Launch(Arc::new(move |job| run(&known, job)));
    let dtype = if a.dtype() == b.dtype() { a.dtype() } else { DType::F32 };
    sizes.pending_in(dtype, work, 1, (&a.unhalved()?, &b.unhalved()?, &[]))
}

/// For a kernel that stores the product itself.
pub(super) fn invocation_of<'a>(job: &Job<'a>) -> Invocation<'a> {
    let mut product = Fused::loading(job.layout.shape(), Vec::new());
    let value = product.program.push(Op::Argument(0), job.dtype);
    product.program.results.push(value);
    job.invocation(product)
}

fn run(sizes: &Sizes, job: &Job<'_>) -> Result<Storage> {
    let mut invocation = invocation_of(job);
    let mut space = sizes.bind(job, &mut invocation)?;
    // `gemm` takes one stride from row to row.
    if space.ranks()[ROWS] > 1 {
        space = Sizes { stacked: 0, ..sizes.clone() }.bind(job, &mut invocation)?;
    }
    let [batches, rows, columns, inner] = [BATCH, ROWS, COLUMNS, INNER].map(|group| space.len(group));
    // `gemm` shares one product among threads better than bands do.
    let band = if job.dtype.is_float() && columns == 1 {
        VECTOR_BAND
    } else if job.dtype.is_float() {
        if batches == 1 && !(job.dtype.is_half() && rows > BAND) { rows } else { BAND }
    } else {
        8
    };
    let groups = batches * rows.div_ceil(band);
    let result = invocation.allocate_result(job.layout.shape())?;
    invocation.launch(Gemm, &space, &[&result], |_| Access::Single, &[rows, columns, inner, band, groups], groups)?;
    Ok(result)
}

fn run_on_host(_: &Gemm, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    // Signed and unsigned products wrap to the same bits.
    match operands.interface.operands[0].dtype {
        DType::F32 => multiply_band(operands, params, group, 1.0_f32, |sum, a, b| sum + a * b),
        DType::F64 => multiply_band(operands, params, group, 1.0_f64, |sum, a, b| sum + a * b),
        DType::I64 | DType::U64 => {
            multiply_band(operands, params, group, 1_u64, |sum, a, b| sum.wrapping_add(a.wrapping_mul(b)))
        }
        _ => multiply_band(operands, params, group, 1_u32, |sum, a, b| sum.wrapping_add(a.wrapping_mul(b))),
    }
}

fn multiply_band<T: Pod>(
    operands: &HostOperands<'_>,
    params: &[u32],
    group: usize,
    one: T,
    add_product: impl Fn(T, T, T) -> T,
) {
    let [rows, columns, inner, band, groups] = std::array::from_fn(|k| params[k] as usize);
    let (batch, top) = (group / rows.div_ceil(band), group % rows.div_ceil(band) * band);
    let height = band.min(rows - top);
    let [Some(a), Some(b), Some(c)] = [0, 1, 2].map(|operand| operands.buffer(operand)) else { return };
    let [a_first, b_first, c_first] =
        [0, 1, 2].map(|operand| operands.address(operand, &[(BATCH, batch), (ROWS, top)]) as usize);
    let stride = |operand, group| operands.stride(operand, group) as i32 as isize;
    let (a_row, a_inner, b_inner, b_column) = (stride(0, ROWS), stride(0, INNER), stride(1, INNER), stride(1, COLUMNS));
    let band = c_first..c_first + height * columns;

    let is_plain_vector = (columns, a_row) == (1, 1) && operands.interface.operands[2].dtype.size() == size_of::<T>();
    if operands.interface.operands[0].dtype.is_float() && !is_plain_vector {
        let threads = match groups {
            #[cfg(not(target_arch = "wasm32"))]
            1 => gemm::Parallelism::Rayon(0),
            _ => gemm::Parallelism::None,
        };
        // A band of halves is summed in `f32` apart, and then rounded.
        let dtype = operands.interface.operands[2].dtype;
        let mut wide = vec![T::zeroed(); if dtype.is_half() { band.len() } else { 0 }];
        // SAFETY: the strides come from layouts inside the operands' buffers, which nothing writes meanwhile. The
        // result is dense, and this band of it belongs to this workgroup.
        unsafe {
            let (a, b) = (a.as_ptr::<T>().add(a_first), b.as_ptr::<T>().add(b_first));
            let sums = if dtype.is_half() { wide.as_mut_ptr() } else { c.elements_mut::<T>(band.clone()).as_mut_ptr() };
            #[rustfmt::skip]
            gemm::gemm(
                height, columns, inner, sums, 1, columns as isize, false, a, a_inner, a_row, b, b_column, b_inner,
                T::zeroed(), one, false, false, false, threads,
            );
            if dtype.is_half() {
                let round = if dtype == DType::F16 { halves::f16_to_bits } else { halves::bf16_to_bits };
                c.elements_mut::<u16>(band)
                    .iter_mut()
                    .zip(cast_slice(&wide))
                    .for_each(|(bits, &sum)| *bits = round(sum));
            }
        }
        return;
    }
    // SAFETY: as above.
    let (a, b, c) = unsafe { (a.elements::<T>(), b.elements::<T>(), c.elements_mut::<T>(band)) };
    let at = |first: usize, index: usize, stride: isize| first.wrapping_add_signed(index as isize * stride);
    c.fill(T::zeroed());
    let together = if is_plain_vector { inner / LINES * LINES } else { 0 };
    // Sums of runs of terms round less than one long sum does.
    let mut run = vec![T::zeroed(); if together > 0 { height } else { 0 }];
    for first in (0..together).step_by(LINES) {
        let lines: [_; LINES] = std::array::from_fn(|k| &a[at(a_first, first + k, a_inner)..][..height]);
        let factors: [_; LINES] = std::array::from_fn(|k| b[at(b_first, first + k, b_inner)]);
        vectorised(
            #[inline(always)]
            || {
                let (sums, lines) = (&mut run[..height], lines.map(|line| &line[..height]));
                for (row, sum) in sums.iter_mut().enumerate() {
                    *sum = (0..LINES).fold(*sum, |sum, k| add_product(sum, lines[k][row], factors[k]));
                }
            },
        );
        if (first + LINES).is_multiple_of(RUN) || first + LINES == together {
            c.iter_mut()
                .zip(&mut run)
                .for_each(|(sum, part)| *sum = add_product(*sum, std::mem::replace(part, T::zeroed()), one));
        }
    }
    for k in together..inner {
        let line = at(b_first, k, b_inner);
        for (row, sums) in c.chunks_exact_mut(columns).enumerate() {
            let factor = a[at(at(a_first, row, a_row), k, a_inner)];
            for (column, sum) in sums.iter_mut().enumerate() {
                *sum = add_product(*sum, factor, b[at(line, column, b_column)]);
            }
        }
    }
}
