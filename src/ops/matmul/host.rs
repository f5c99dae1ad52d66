//! The CPU product: the `gemm` crate for floats, and plain loops for integers.

use std::sync::Arc;

use super::{BATCH, COLUMNS, INNER, ROWS, Sizes, bind};
use crate::codegen::{Access, HostKernel, HostOperands, Op, Plan};
use crate::engine::{Array, Fused, Job, Work};
use crate::error::{Result, error};
use crate::runtime::Storage;

/// The rows of one matrix in a workgroup. Each group packs the right operand anew, so it needs many.
const BAND: usize = 256;

#[derive(Clone, Hash)]
struct Gemm;

impl Plan for Gemm {
    const PARAMS: &[&str] = &["rows", "columns", "inner", "band", "groups"];
    const ON_HOST: Option<HostKernel<Self>> = Some(run_on_host);
}

pub(super) fn multiply(sizes: &Sizes, a: &Array, b: &Array) -> Result<Array> {
    sizes.pending(Work::Launch(Arc::new(run)), a, b)
}

fn run(job: &Job<'_>) -> Result<Storage> {
    let mut product = Fused::loading(job.layout.shape(), Vec::new());
    let value = product.program.push(Op::Argument(0), job.dtype);
    product.program.results.push(value);
    let mut invocation = job.invocation(product);
    let space = bind(job, &mut invocation)?;
    let [batches, rows, columns, inner] = [BATCH, ROWS, COLUMNS, INNER].map(|group| space.len(group));
    // `gemm` shares one product among threads better than bands do.
    let band = if job.dtype.is_float() { if batches == 1 { rows } else { BAND } } else { 8 };
    let groups = batches * rows.div_ceil(band);
    let result =
        invocation.allocate_results(job.layout.shape())?.pop().ok_or_else(|| error!(Argument, "there is no result"))?;
    invocation.launch(Gemm, &space, &[&result], |_| Access::Single, &[rows, columns, inner, band, groups], groups)?;
    Ok(result)
}

fn run_on_host(_: &Gemm, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    let [rows, columns, inner, band, groups] = std::array::from_fn(|k| params[k] as usize);
    let (batch, top) = (group / rows.div_ceil(band), group % rows.div_ceil(band) * band);
    let height = band.min(rows - top);
    let [Some(a), Some(b), Some(c)] = [0, 1, 2].map(|operand| operands.buffer(operand)) else { return };
    let [a_first, b_first, c_first] =
        [0, 1, 2].map(|operand| operands.address(operand, &[(BATCH, batch), (ROWS, top)]) as usize);
    let stride = |operand, group| operands.stride(operand, group) as i32 as isize;
    let (a_row, a_inner, b_inner, b_column) = (stride(0, ROWS), stride(0, INNER), stride(1, INNER), stride(1, COLUMNS));
    let band = c_first..c_first + height * columns;

    if operands.interface.operands[0].dtype.is_float() {
        let threads = if groups == 1 { gemm::Parallelism::Rayon(0) } else { gemm::Parallelism::None };
        // SAFETY: the strides come from layouts inside the operands' buffers, which nothing writes meanwhile. The
        // result is dense, and this band of it belongs to this workgroup.
        unsafe {
            let (a, b) = (a.as_ptr::<f32>().add(a_first), b.as_ptr::<f32>().add(b_first));
            let c = c.elements_mut::<f32>(band).as_mut_ptr();
            #[rustfmt::skip]
            gemm::gemm(
                height, columns, inner, c, 1, columns as isize, false, a, a_inner, a_row, b, b_column, b_inner,
                0.0, 1.0, false, false, false, threads,
            );
        }
        return;
    }
    // SAFETY: as above. Signed and unsigned products wrap to the same bits.
    let (a, b, c) = unsafe { (a.elements::<u32>(), b.elements::<u32>(), c.elements_mut::<u32>(band)) };
    let at = |first: usize, index: usize, stride: isize| first.wrapping_add_signed(index as isize * stride);
    c.fill(0);
    for k in 0..inner {
        let line = at(b_first, k, b_inner);
        for (row, sums) in c.chunks_exact_mut(columns).enumerate() {
            let factor = a[at(at(a_first, row, a_row), k, a_inner)];
            for (column, sum) in sums.iter_mut().enumerate() {
                *sum = sum.wrapping_add(factor.wrapping_mul(b[at(line, column, b_column)]));
            }
        }
    }
}
