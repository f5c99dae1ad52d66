//! Jacobi's rotations, for the eigenvalues and singular values of a matrix that a team holds.

use super::kernel::{kernel, launch};
use super::matrices::{Major, Matrices, launched};
use super::stack::{extents, first_extents};
use super::team::{Holder, Team};
use crate::dtype::DType;
use crate::engine::{Array, Call, Job, Output};
use crate::error::Result;

/// One thread goes down each pair of columns, so a taller matrix is better made square first.
const MAX_ROWS: usize = 128;
const USUAL_SWEEPS: usize = 8;

pub(super) fn numbers(call: &Call<'_>) -> usize {
    let [_, rows, columns] = first_extents(call).0;
    if rows <= MAX_ROWS { numbers_for(rows, columns) } else { usize::MAX }
}

fn numbers_for(rows: usize, columns: usize) -> usize {
    columns * ((rows + columns) | 1) + 3 * columns.div_ceil(2)
}

/// The values in order, the product of the rotations, the status, and for one side the rotated matrix on some scale.
pub(super) fn rotate(a: &Array, holder: Holder, two_sided: bool) -> Result<[Array; 4]> {
    let ([batch, rows, columns], dtype) = (extents(a), a.dtype());
    let outputs = [
        Output::new([batch, columns], dtype.part()),
        Output::new([batch, columns, columns], dtype),
        Output::new([batch], DType::I32),
        Output::new([batch, if two_sided { 0 } else { rows }, columns], dtype),
    ];
    launched(&[a], outputs, Major::Rows, move |job: &Job<'_>, results: &[Matrices; 4]| {
        let numbers = numbers_for(rows, columns);
        let (team, crew) = holder.team(job, (batch, dtype), numbers, 4 * USUAL_SWEEPS * numbers * columns);
        let a = Matrices::operand(job, 0)?;
        launch(job, Jacobi { team, two_sided }, (&[&a], &results.each_ref()), &[batch, rows, columns], crew)
    })
}

#[derive(Clone, Hash)]
struct Jacobi {
    team: Team,
    two_sided: bool,
}

kernel!(Jacobi, "linalg/jacobi.wgsl",
    params: ["batch", "rows", "columns"], operands: ["a", "values", "rotations", "status", "rotated"]);
