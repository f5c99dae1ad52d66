//! LU factors, with row pivoting.

use std::ops::Range;

use super::failure::Check;
use super::kernel::{Crew, kernel, launch};
use super::matrices::{Major, Matrices, launched};
use super::panel::{self, BLOCK, Panel};
use super::product::subtract;
use super::stack::{System, extents, first_extents, on_gpus, order_of, results, several, stacked};
use super::team::{self, Holder, Team};
use super::triangular::{Triangles, status_of_triangles};
use super::{Triangle, derivatives};
use crate::dtype::DType;
use crate::engine::{Array, Attributes, Call, Job, Operation, Output};
use crate::error::{Result, ensure};
use crate::ops::create::indices;
use crate::ops::gather::pick_along;

/// A workgroup holds a whole column. No square matrix that fits in an array has longer ones.
const MAX_ROWS: usize = 1 << 16;

impl Array {
    /// SciPy's `lu_factor`: the upper triangle and, below it, the unit lower one, and the `i32` pivots. Row `k` was
    /// swapped with row `pivots[k]`, in that order. A singular matrix has a zero on the diagonal.
    #[track_caller]
    pub fn lu_factor(&self) -> (Array, Array) {
        let body = || {
            let (batch, a) = stacked(self)?;
            Ok(factor(&a)?.map(|x| batch.restore(&x)))
        };
        several("lu_factor", &[self], body).into()
    }

    /// Solves `a @ x = b`, where this and `pivots` are the [`lu_factor`](Array::lu_factor) of `a`. Shapes and errors are
    /// as in [`solve`](Array::solve).
    #[track_caller]
    pub fn lu_solve(&self, pivots: &Array, b: &Array) -> Array {
        self.derive_with("lu_solve", [pivots, b], || solve_checked(self, pivots, b, solve))
    }

    /// As [`lu_solve`](Array::lu_solve), for the transpose of `a`.
    #[track_caller]
    pub fn lu_solve_transposed(&self, pivots: &Array, b: &Array) -> Array {
        self.derive_with("lu_solve", [pivots, b], || solve_checked(self, pivots, b, solve_transposed))
    }
}

type Solve = fn(&Array, &Array, &Array) -> Result<Array>;

fn solve_checked(factors: &Array, pivots: &Array, b: &Array, solve: Solve) -> Result<Array> {
    let (order, system) = (order_of(factors)?, System::new(factors, b)?);
    let fits = pivots.shape() == &factors.shape()[..factors.ndim() - 1];
    ensure!(fits, Shape, "pivots of shape {:?} do not go with factors of shape {:?}", pivots.shape(), factors.shape());
    ensure!(pivots.dtype().iinfo().is_some(), Type, "pivots must be integers, not {}", pivots.dtype());
    let are_rows = pivots.greater_equal(0) & pivots.less(order);
    let sound = are_rows.select(pivots, 0).cast(DType::I32)?.provided(&are_rows, "lu_solve", |_| {
        crate::error::error!(Index, "a pivot is not the number of a row, counting from 0")
    })?;
    let x = solve(&system.a, &system.batch.stack(&sound.expand_dims(-1))?.squeeze(2), &system.b)?;
    let status = status_of_triangles(&system.a)?;
    Ok(system.restore(&Check::new("lu_solve", &system.batch, status)?.of(&x)?))
}

pub(super) fn factor(a: &Array) -> Result<[Array; 2]> {
    results("lu_factor", &[a], Attributes::default())
}

/// A stack with its rows swapped as the pivots say, or with that undone.
pub(super) fn swapped(x: &Array, pivots: &Array, undoes: bool) -> Result<Array> {
    if x.is_empty() {
        return Ok(x.clone());
    }
    let [order] = results("row_order", &[pivots], Attributes::of("rows", extents(x)[1]))?;
    pick_along(x, &if undoes { order.argsort(1) } else { order }.expand_dims(2), 1)
}

/// For stacks, with no check.
pub(super) fn solve(factors: &Array, pivots: &Array, b: &Array) -> Result<Array> {
    Triangle::Upper.solve(factors, &Triangle::UnitLower.solve(factors, &swapped(b, pivots, false)?)?)
}

fn solve_transposed(factors: &Array, pivots: &Array, b: &Array) -> Result<Array> {
    let factors = factors.matrix_transpose();
    swapped(&Triangle::UnitUpper.solve(&factors, &Triangle::Lower.solve(&factors, b)?)?, pivots, true)
}

/// 1 or -1: the determinant of the swaps.
pub(super) fn parity(pivots: &Array) -> Result<Array> {
    let places = indices(pivots.device(), pivots.shape().last().copied().unwrap_or(0))?.0;
    Ok(1 - 2 * (pivots.not_equal(places).astype(DType::I32).sum(1).astype(DType::I32) % 2))
}

pub(super) fn operation() -> Operation {
    let rule = |call: &Call<'_>| {
        let (shape @ [batch, rows, columns], dtype) = first_extents(call);
        ensure!(rows <= MAX_ROWS, Limit, "a matrix of {rows} rows is past the limit of {MAX_ROWS}");
        Ok(vec![Output::new(shape, dtype), Output::new([batch, rows.min(columns)], DType::I32)])
    };
    let [thread, workgroup] = team::algorithms(numbers, eliminate);
    let operation = Operation::with_name("lu_factor", rule)
        .forward(derivatives::lu_forward)
        .reverse(derivatives::lu_reverse)
        .algorithm(thread)
        .algorithm(workgroup)
        .algorithm(on_gpus("blocked", |_| 0.7, blocked));
    #[cfg(feature = "cpu")]
    let operation = operation.algorithm(super::host::algorithm(super::host::lu_factor));
    operation
}

/// What a team holds for a call of `lu_factor` or of `solve`.
pub(super) fn numbers(call: &Call<'_>) -> usize {
    first_extents(call).0[1].saturating_mul(call.operands().iter().map(|x| extents(x)[2]).sum::<usize>() | 1)
}

/// Carries out either in one kernel.
pub(super) fn eliminate(call: &Call<'_>, holder: Holder) -> Result<Vec<Array>> {
    let (operands, numbers): (Vec<_>, _) = (call.operands().iter().collect(), numbers(call));
    let run = move |job: &Job<'_>, [result, marks]: &[Matrices; 2]| {
        let a = Matrices::operand(job, 0)?;
        let b = if job.operands.len() == 2 { Matrices::operand(job, 1)? } else { a.block(.., ..0) };
        let (team, crew) = holder.team(job, (a.batch(), a.dtype), numbers, numbers * a.columns());
        let params = [a.batch(), a.rows(), a.columns(), b.columns()];
        launch(job, Elimination { team }, (&[&a, &b], &[result, marks]), &params, crew)
    };
    launched(&operands, [0, 1].map(|k| call.outputs()[k].clone()), Major::Rows, run).map(Vec::from)
}

fn blocked(call: &Call<'_>) -> Result<Vec<Array>> {
    let run = |job: &Job<'_>, [factors, pivots]: &[Matrices; 2]| {
        let a = Matrices::copy_of(job, 0, Major::Columns)?;
        // The kernel of the swaps needs two threads for each.
        for block @ Range { start, end } in panel::blocks(pivots.rows(), BLOCK.min(job.threads / 2)) {
            for (panel, params, crew) in panel::launches(job, &a, block.clone(), true) {
                launch(job, LuPanel { panel }, (&[], &[&a, factors, pivots]), &params, crew)?;
            }
            interchange(job, &factors.block(.., ..start), pivots, &block)?;
            interchange(job, &a.block(.., end..), pivots, &block)?;
            let upper = factors.block(start..end, end..);
            let lower = Triangles::of(factors.block(start..end, start..end), Triangle::UnitLower);
            lower.solve(job, &a.block(start..end, end..), &upper)?;
            subtract(job, &a.block(end.., end..), &factors.block(end.., start..end), &upper)?;
        }
        Ok(())
    };
    launched(&[&call.operands()[0]], [0, 1].map(|k| call.outputs()[k].clone()), Major::Columns, run).map(Vec::from)
}

fn interchange(job: &Job<'_>, a: &Matrices, pivots: &Matrices, swaps: &Range<usize>) -> Result<()> {
    if a.is_empty() {
        return Ok(());
    }
    let (plan, threads) = (Interchange { columns: 8 }, job.threads.min(2 * BLOCK));
    let crew = Crew { groups: a.batch() * a.columns().div_ceil(plan.columns), threads, steps: swaps.len() };
    launch(job, plan, (&[pivots], &[a]), &[a.batch(), a.columns(), swaps.start, swaps.len()], crew)
}

/// From pivots, the row of the original that each of `rows` rows has become.
pub(super) fn row_order() -> Operation {
    let rule = |call: &Call<'_>| {
        let [pivots] = call.exactly()?;
        Ok(vec![Output::new([pivots.shape().first().copied().unwrap_or(0), call.attribute("rows")?], DType::I32)])
    };
    let trace = |call: &Call<'_>| {
        let run = |job: &Job<'_>, [order]: &[Matrices; 1]| {
            let pivots = Matrices::operand(job, 0)?;
            let crew = Crew::for_each(job, order.batch() * order.rows(), pivots.rows());
            launch(job, RowOrder, (&[&pivots], &[order]), &[order.batch(), order.rows(), pivots.rows()], crew)
        };
        launched(&[&call.operands()[0]], [call.output()?.clone()], Major::Rows, run).map(Vec::from)
    };
    let operation = Operation::with_name("row_order", rule).algorithm(on_gpus("trace", |_| 0.7, trace));
    #[cfg(feature = "cpu")]
    let operation = operation.algorithm(super::host::algorithm(super::host::row_order));
    operation
}

#[derive(Clone, Hash)]
struct Elimination {
    team: Team,
}

kernel!(Elimination, "linalg/elimination.wgsl",
    params: ["batch", "rows", "columns", "sides"], operands: ["a", "b", "result", "marks"]);

#[derive(Clone, Hash)]
struct LuPanel {
    panel: Panel,
}

kernel!(LuPanel, "linalg/lu_panel.wgsl",
    params: ["batch", "rows", "order", "first", "columns", "top", "steps"], operands: ["a", "factors", "pivots"]);

#[derive(Clone, Hash)]
struct Interchange {
    /// Those of one workgroup.
    columns: usize,
}

kernel!(Interchange, "linalg/interchange.wgsl", params: ["batch", "columns", "top", "swaps"], operands: ["pivots", "a"]);

#[derive(Clone, Hash)]
struct RowOrder;

kernel!(RowOrder, "linalg/row_order.wgsl", params: ["batch", "rows", "swaps"], operands: ["pivots", "order"]);
