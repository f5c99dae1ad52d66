//! Products of blocks of matrices, into other blocks, by the tuned kernel of `matmul`.

use smallvec::smallvec;

use super::kernel::{Crew, kernel, launch};
use super::matrices::{Major, Matrices};
use crate::codegen::Op;
use crate::engine::{Fused, Job, Place};
use crate::error::Result;
use crate::hal::MIN_THREADS;
use crate::ops::elementwise::function;
use crate::ops::matmul::grid::Extents;
use crate::ops::matmul::tiled;
use crate::ops::matmul::tiles::{Product, Right, Tile, Tiling};

/// `c = a b`. Neither factor shares storage with `c`.
pub(super) fn multiply(job: &Job<'_>, c: &Matrices, a: &Matrices, b: &Matrices) -> Result<()> {
    update(job, c, [a, b], 1.0, false)
}

/// `c -= a b`, likewise.
pub(super) fn subtract(job: &Job<'_>, c: &Matrices, a: &Matrices, b: &Matrices) -> Result<()> {
    update(job, c, [a, b], -1.0, true)
}

fn update(job: &Job<'_>, c: &Matrices, [a, b]: [&Matrices; 2], sign: f64, accumulates: bool) -> Result<()> {
    if c.is_empty() {
        return Ok(());
    }
    // The kernel stores along rows.
    if c.strides[1].abs() < c.strides[2].abs() {
        return update(job, &c.transposed(), [&b.transposed(), &a.transposed()], sign, accumulates);
    }
    if c.dtype.is_complex() {
        return [(false, false), (false, true), (true, false), (true, true)].into_iter().try_for_each(
            |(left, right)| {
                let is_negated = (left && a.conjugated) ^ (right && b.conjugated) ^ (left && right);
                let sign = if is_negated { -sign } else { sign };
                update(job, &c.part(left ^ right), [&a.part(left), &b.part(right)], sign, accumulates || left)
            },
        );
    }
    let ([batch, rows, columns], inner) = (c.shape, a.columns());
    let extents = Extents { batches: batch, rows, columns, inner };
    // A factorization has products of every size, so it keeps to a few square tiles, which are few kernels to compile.
    let is_wanted = |tile: &Tile| match job.threads {
        MIN_THREADS => tile.thread_count() == MIN_THREADS,
        most => {
            tile.thread_count() <= most
                && matches!((tile.threads, tile.quads), ([16, 16], [1, 1] | [2, 2]) | ([8, 8], [1, 1]))
        }
    };
    let product = Product { extents, dtype: c.dtype, right: Right::Elements };
    let tiling = (product.quickest_among(job.device, is_wanted))
        .or_else(|_| product.quickest_among(job.device, |tile| tile.thread_count() <= job.threads))?;
    let count = tiling.grid.parts;
    if count == 1 {
        return run(job, c, [a, b], tiling, sign, accumulates);
    }
    let parts = Matrices::new(job, &[count * batch, rows, columns], c.dtype, Major::Rows)?;
    run(job, &parts, [a, b], tiling, sign, false)?;
    let crew = Crew::for_each(job, batch * rows * columns, count);
    launch(job, AddParts, (&[&parts], &[c]), &[batch, rows, columns, count, accumulates.into()], crew)
}

/// The matrices of `c` are those of the first part, then those of the second, and so on.
fn run(
    job: &Job<'_>,
    c: &Matrices,
    [a, b]: [&Matrices; 2],
    tiling: Tiling,
    sign: f64,
    accumulates: bool,
) -> Result<()> {
    let (batch, dtype) = (a.batch(), c.dtype);
    let over_parts = |x: &Matrices, strides: [isize; 4]| {
        let mut place: Place = x.place();
        place.map.strides = strides[..].into();
        place
    };
    let [matrix, down, across] = c.strides;
    let result = over_parts(c, [matrix * batch as isize, matrix, down, across]);
    let shape = [tiling.grid.parts, batch, c.rows(), c.columns()];
    let mut fused = Fused::loading(&shape, accumulates.then(|| result.clone()).into_iter().collect());
    let factors = [fused.program.push(Op::Argument(0), dtype), fused.push_constant(sign.into(), dtype)?];
    let mut value = fused.program.apply(function("multiply")?, &factors, dtype)?;
    if let [before] = fused.program.results[..] {
        value = fused.program.apply(function("add")?, &[before, value], dtype)?;
    }
    fused.program.results = smallvec![value];

    let mut invocation = job.invocation(fused);
    invocation.direct =
        vec![over_parts(a, [0, a.strides[0], a.strides[1], 0]), over_parts(b, [0, b.strides[0], 0, b.strides[2]])];
    let inner_strides = [a.strides[2], b.strides[1]];
    let space = invocation.space(&result.map).fold(&[&[0, 1], &[2], &[3]]).with_group(a.columns(), |operand| {
        inner_strides.get(operand.wrapping_sub(accumulates.into())).copied().unwrap_or(0)
    });
    tiled::launch_into((&mut invocation, &space, &c.storage), tiling, dtype)
}

#[derive(Clone, Hash)]
struct AddParts;

kernel!(AddParts, "linalg/add_parts.wgsl",
    params: ["batch", "rows", "columns", "count", "accumulates"], operands: ["parts", "total"]);
