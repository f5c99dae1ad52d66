//! The product of a sparse matrix and a dense one.
//!
//! Tiles of equal length cut across rows, so a long row is shared and short ones go together. A second launch adds the
//! pieces of each row in a fixed order.

use super::super::kernel::{Crew, kernel, launch};
use super::super::matrices::{Major, Matrices, launched};
use super::super::stack::{on_gpus, results};
use super::pattern::{GRANULE, Pattern};
use super::permuted;
use crate::engine::{Array, Attributes, Call, Job, Linearity, Operation, Output};
use crate::error::Result;

/// From this many columns on, neighbouring threads take neighbouring columns.
const MANY_SIDES: usize = 8;

pub(super) fn multiply(pattern: &Pattern, values: &Array, x: &Array) -> Result<Array> {
    let operands = [values, x, &pattern.row_starts, &pattern.columns, &pattern.first_rows];
    results("sparse_matmul", &operands, Attributes::default()).map(|[y]| y)
}

pub(in super::super) fn operation() -> Operation {
    let rule = |call: &Call<'_>| {
        let [_, x, row_starts, _, _] = call.exactly()?;
        Ok(vec![Output::new([row_starts.len().saturating_sub(1), x.shape().last().copied().unwrap_or(0)], x.dtype())])
    };
    let operation = Operation::with_name("sparse_matmul", rule).linear(Linearity::Each, gradient).algorithm(on_gpus(
        "tiles",
        |_| 0.7,
        |call| in_tiles(call, on_gpu),
    ));
    #[cfg(feature = "cpu")]
    let operation =
        operation.algorithm(super::super::host::named("tiles_on_host", |call| in_tiles(call, super::host::run)));
    operation
}

fn gradient(call: &Call<'_>, operand: usize, gradient: &Array) -> Result<Array> {
    let [values, x, row_starts, columns, first_rows] = call.exactly()?;
    let pattern =
        Pattern::of_parts([gradient.shape()[0], x.shape()[0]], [row_starts, columns, first_rows].map(Array::clone));
    if operand == 0 {
        return Ok((permuted(gradient, &pattern.rows()?)? * permuted(x, columns)?.conjugated()).sum(1));
    }
    let (transposed, order) = pattern.transposed()?;
    multiply(&transposed, &permuted(&values.conjugated(), &order)?, gradient)
}

/// The same product as a gather and a sum by index, which take a batch of matrices.
pub(in crate::ops) fn product_by_parts(call: &Call<'_>) -> Result<Array> {
    let ([values, x, row_starts, columns, first_rows], shape) = (call.exactly()?, call.output()?.shape());
    let pattern = Pattern::of_parts([shape[0], x.shape()[0]], [row_starts, columns, first_rows].map(Array::clone));
    (values.reshape([columns.len(), 1]) * permuted(x, columns)?).segment_sum(pattern.rows()?, shape[0]).checked()
}

/// The operands in their order, and the result, as one matrix each.
pub(super) struct Product {
    pub read: [Matrices; 5],
    pub y: Matrices,
}

impl Product {
    /// The parameters for tiles of so many granules, and room for what each tile leaves over.
    pub fn tiled(&self, job: &Job<'_>, granules: usize) -> Result<([usize; 6], Matrices)> {
        let (entries, last_granule, [_, rows, sides]) = (self.read[0].rows(), self.read[4].rows() - 1, self.y.shape);
        let tiles = last_granule.div_ceil(granules);
        let carries = Matrices::new(job, &[1, tiles, sides], self.y.dtype, Major::Rows)?;
        Ok(([rows, sides, entries, tiles, granules, last_granule], carries))
    }
}

fn in_tiles(call: &Call<'_>, run: fn(&Job<'_>, &Product) -> Result<()>) -> Result<Vec<Array>> {
    let ([values, x, row_starts, columns, first_rows], output) = (call.exactly()?, call.output()?);
    // A tangent may be any view.
    let operands = [&values.contiguous(), x, row_starts, columns, first_rows].map(|x| x.expand_dims(0));
    let run = move |job: &Job<'_>, [y]: &[Matrices; 1]| {
        let [values, x, row_starts, columns, first_rows] = std::array::from_fn(|k| Matrices::operand(job, k));
        run(job, &Product { read: [values?, x?, row_starts?, columns?, first_rows?], y: y.clone() })
    };
    let [y] = launched(
        &operands.each_ref(),
        [Output::new([&[1], output.shape()].concat(), output.dtype())],
        Major::Rows,
        run,
    )?;
    Ok(vec![y.squeeze(0)])
}

fn on_gpu(job: &Job<'_>, product: &Product) -> Result<()> {
    let (sides, y) = (product.y.columns(), &product.y);
    let each = if sides >= MANY_SIDES { 0 } else { 32 / y.dtype.size().min(8) };
    let (params, carries) = product.tiled(job, (each * job.threads / GRANULE).max(1))?;
    let (shares, threads) = (carries.rows() * sides, job.threads);
    let crew = if each == 0 {
        Crew::for_each(job, shares, GRANULE)
    } else {
        Crew { groups: shares, threads, steps: 4 * each }
    };
    launch(job, Rows { each, granule: GRANULE }, (&product.read.each_ref(), &[y, &carries]), &params, crew)?;
    let read = [&carries, &product.read[2], &product.read[4]];
    launch(job, Carries { granule: GRANULE }, (&read, &[y]), &params, Crew::for_each(job, shares, 1))
}

#[derive(Clone, Hash)]
struct Rows {
    /// The entries of a thread if a workgroup has a tile, or 0 if a thread has one.
    each: usize,
    granule: usize,
}

kernel!(Rows, "linalg/sparse_rows.wgsl",
    params: ["rows", "sides", "entries", "tiles", "granules", "last_granule"],
    operands: ["values", "x", "row_starts", "columns", "first_rows", "y", "carries"]);

#[derive(Clone, Hash)]
struct Carries {
    granule: usize,
}

kernel!(Carries, "linalg/sparse_carries.wgsl",
    params: ["rows", "sides", "entries", "tiles", "granules", "last_granule"],
    operands: ["carries", "row_starts", "first_rows", "y"]);
