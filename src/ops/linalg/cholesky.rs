//! Cholesky's factor of a positive definite matrix.

use std::ops::Range;

use super::failure::{Check, status_of};
use super::kernel::{Crew, kernel, launch};
use super::matrices::{Major, Matrices, launched};
use super::panel::blocks;
use super::product::subtract;
use super::stack::{Batch, System, first_extents, on_gpus, order_of, results, several, stacked_squares};
use super::team::{self, Holder, Team};
use super::triangular::{largest_block, status_of_triangles};
use super::{Triangle, derivatives};
use crate::dtype::DType;
use crate::engine::{Array, Attributes, Call, Job, Operation, Output};
use crate::error::Result;
use crate::ops::Expr;
use crate::ops::scaled::{exponent, power_of_two};

/// A wide update goes in strips of so many columns, which leave out most of what is above the diagonal.
const STRIP: usize = 1024;
/// Past this, rows in registers are quicker than a matrix in workgroup memory.
const MAX_TEAM_ORDER: usize = 64;
const PANEL_THREADS: usize = 128;

impl Array {
    /// The lower triangle `l` for which `l @ lᴴ` is this Hermitian matrix, of which only the lower triangle is read.
    /// A matrix that is not positive definite is an error at the next read.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// let a = Array::from_slice(&Device::best()?, [2, 2], &[4.0_f32, 2.0, 2.0, 10.0]);
    /// assert_eq!(a.cholesky().to_vec::<f32>()?, [2.0, 0.0, 1.0, 3.0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn cholesky(&self) -> Array {
        self.derive("cholesky", || {
            let (batch, [lower, status]) = factored(self)?;
            Check::new("cholesky", &batch, status)?.restored(&lower)
        })
    }

    /// As [`cholesky`](Array::cholesky), with an `i32` status for each matrix in place of the error. It is 0, or the
    /// order of the first leading block that is not positive definite, and then that factor is NaN.
    #[track_caller]
    pub fn cholesky_with_status(&self) -> (Array, Array) {
        several("cholesky", &[self], || factored(self).map(|(batch, both)| both.map(|x| batch.restore(&x)))).into()
    }

    /// Solves `a @ x = b`, where this is the lower [`cholesky`](Array::cholesky) factor of `a`. Shapes are as in
    /// [`solve`](Array::solve).
    #[track_caller]
    pub fn cho_solve(&self, b: &Array) -> Array {
        self.derive_with("cho_solve", [b], || {
            let system = order_of(self).and_then(|_| System::new(self, b))?;
            let x = Triangle::Upper.solve(&system.a.adjoint(), &Triangle::Lower.solve(&system.a, &system.b)?)?;
            let status = status_of_triangles(&system.a)?;
            Ok(system.restore(&Check::new("cho_solve", &system.batch, status)?.of(&x)?))
        })
    }
}

fn factored(a: &Array) -> Result<(Batch, [Array; 2])> {
    let (batch, a) = stacked_squares(a)?;
    Ok((batch, results("cholesky", &[&a], Attributes::default())?))
}

pub(super) fn operation() -> Operation {
    let rule = |call: &Call<'_>| {
        let (shape, dtype) = first_extents(call);
        Ok(vec![Output::new(shape, dtype), Output::new([shape[0]], DType::I32)])
    };
    let [thread, workgroup] = team::algorithms(|call| numbers(first_extents(call).0[1]), in_teams);
    let operation = Operation::with_name("cholesky", rule)
        .forward(derivatives::cholesky_forward)
        .reverse(derivatives::cholesky_reverse)
        .algorithm(thread)
        .algorithm(workgroup)
        .algorithm(on_gpus("blocked", |_| 0.7, blocked));
    #[cfg(feature = "cpu")]
    let operation = operation.algorithm(super::host::algorithm(super::host::cholesky));
    operation
}

/// The results, from a factor that has anything above its diagonal, and NaN on that where it failed.
pub(super) fn finished(lower: &Array) -> Result<Vec<Array>> {
    let status = status_of(&lower.main_diagonal().isnan())?;
    Ok(vec![status.equal(0).expand_dims([1, 2]).select(lower.tril(0), f64::NAN), status])
}

fn numbers(order: usize) -> usize {
    if order <= MAX_TEAM_ORDER { order * (order + 3) / 2 } else { usize::MAX }
}

fn in_teams(call: &Call<'_>, holder: Holder) -> Result<Vec<Array>> {
    let [a] = call.exactly()?;
    let run = move |job: &Job<'_>, [lower]: &[Matrices; 1]| {
        let [batch, order, _] = lower.shape;
        let (team, crew) = holder.team(job, (batch, lower.dtype), numbers(order), order.pow(3) / 2);
        launch(job, Cholesky { team }, (&[&Matrices::operand(job, 0)?], &[lower]), &[batch, order], crew)
    };
    finished(&launched(&[a], [Output::of(a)], Major::Rows, run)?[0])
}

fn blocked(call: &Call<'_>) -> Result<Vec<Array>> {
    let [a] = call.exactly()?;
    let run = |job: &Job<'_>, [lower]: &[Matrices; 1]| {
        // No panel writes above the diagonal, which is loaded before it is masked.
        lower.fill(job, 0)?;
        factor_columns(job, &Matrices::copy_of(job, 0, Major::Columns)?, lower, 0..lower.columns())
    };
    // Tiny matrices are scaled up, since many GPUs would count the products of their elements as zero.
    let half = Expr(exponent(&Expr(a.main_diagonal().real().max(1).expand_dims([1, 2]))).0.minimum(0).floor_divide(2));
    let [up, down] = [-&half, half].map(|exponent| power_of_two(&exponent, a.dtype().part()).0);
    let [lower] = launched(&[&(a * &up * &up)], [Output::of(a)], Major::Columns, run)?;
    finished(&(lower * down))
}

/// Halves the columns, so that most of the work is products with a long inner axis.
fn factor_columns(job: &Job<'_>, a: &Matrices, lower: &Matrices, Range { start, end }: Range<usize>) -> Result<()> {
    let threads = job.threads.min(PANEL_THREADS);
    let block = largest_block(a.dtype).min(threads / 2);
    if end - start <= block {
        let [panel, factored] = [a, lower].map(|x| x.block(start.., start..end));
        let [batch, rows, columns] = panel.shape;
        let shares = (rows - columns).div_ceil(threads - columns).max(1);
        let crew = Crew { groups: batch * shares, threads, steps: block * columns };
        return launch(
            job,
            CholeskyPanel { width: block },
            (&[&panel], &[&factored]),
            &[batch, rows, columns, shares],
            crew,
        );
    }
    let middle = start + ((end - start) / 2).next_multiple_of(block);
    factor_columns(job, a, lower, start..middle)?;
    for strip in blocks(end - middle, STRIP) {
        let (first, last) = (middle + strip.start, middle + strip.end);
        let (left, right) = (lower.block(first.., start..middle), lower.block(first..last, start..middle).adjoint());
        subtract(job, &a.block(first.., first..last), &left, &right)?;
    }
    factor_columns(job, a, lower, middle..end)
}

#[derive(Clone, Hash)]
struct Cholesky {
    team: Team,
}

kernel!(Cholesky, "linalg/cholesky.wgsl", params: ["batch", "order"], operands: ["a", "lower"]);

#[derive(Clone, Hash)]
struct CholeskyPanel {
    /// The most columns: a multiple of 16.
    width: usize,
}

kernel!(CholeskyPanel, "linalg/cholesky_panel.wgsl", params: ["batch", "rows", "columns", "shares"], operands: ["a", "lower"]);
