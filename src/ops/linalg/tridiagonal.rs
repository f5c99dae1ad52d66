//! The two halves of a large Hermitian eigenproblem on a GPU: the reduction to a real tridiagonal matrix, and divide and
//! conquer on that. Neither needs to know a value on the host.

use super::eigh;
use super::kernel::{Crew, kernel, launch};
use super::matrices::{Major, Matrices, launched};
use super::panel::threads_for;
use super::product::multiply;
use super::qr::Reflectors;
use super::stack::extents;
use crate::dtype::DType;
use crate::engine::{Array, Job, Output};
use crate::error::Result;
use crate::ops::create::indices;

/// The largest pieces, which Jacobi's rotations solve.
pub(super) const MAX_LEAF: usize = 16;

/// For normalised matrices: the diagonal and what is below it, as two columns, and the reflections that lead there.
pub(super) fn reduce(a: &Array) -> Result<(Array, Reflectors)> {
    let ([batch, order, _], dtype) = (extents(a), a.dtype());
    let outputs = [Output::new([batch, order, 2], dtype.part()), Output::of(a), Output::new([batch, order], dtype)];
    let run = move |job: &Job<'_>, [bands, vectors, inverse_taus]: &[Matrices; 3]| {
        let a = Matrices::copy_of(job, 0, Major::Columns)?;
        let products = Matrices::new(job, &[batch, order, 2], dtype, Major::Columns)?;
        let (columns, threads) = (if dtype.is_complex() { 4 } else { 8 }, threads_for(job, 4 * order));
        (0..order).try_for_each(|step| {
            let shares = (order - step - 1).div_ceil(columns).max(1);
            let crew = Crew { groups: batch * shares, threads, steps: 4 * columns * (order - step).div_ceil(threads) };
            let written = [&a, vectors, inverse_taus, &products, bands];
            launch(job, Tridiagonal { columns }, (&[], &written), &[batch, order, step, shares], crew)
        })
    };
    let [bands, vectors, inverse_taus] = launched(&[a], outputs, Major::Columns, run)?;
    Ok((bands, Reflectors { vectors, inverse_taus }))
}

/// The eigenvalues, eigenvectors and status of such bands.
pub(super) fn decompose(bands: &Array) -> Result<[Array; 3]> {
    let ([batch, order, _], dtype) = (extents(bands), bands.dtype());
    let leaves = order.div_ceil(MAX_LEAF).next_power_of_two();
    let (leaf, size) = (order.div_ceil(leaves), order.div_ceil(leaves) * leaves);
    // The rows that make the pieces equal have eigenvalues of their own, well above all the others.
    let ceiling = (3 * bands.abs().max([1, 2]) + 1).expand_dims(1);
    let [diagonal, below] = [0, 1].map(|band| bands.slice(crate::s![.., .., band]).pad([(0, 0), (0, size - order)], 0));
    let rows = indices(bands.device(), size)?.0;
    // Each cut between two leaves takes a matrix of rank 1 out.
    let cuts = (&rows % leaf).equal(leaf - 1).select(below.abs(), 0);
    let diagonal = rows.less(order).select(diagonal - &cuts - cuts.roll(1, 1), ceiling);
    let [on, under] = [&diagonal, &below].map(|band| band.reshape([batch * leaves, 1, leaf]));
    let pieces = on.on_diagonal(leaf, 0).select(&on, under.on_diagonal(leaf, -1).select(&under, 0));
    let [mut values, mut vectors, status] = eigh::decompose(&pieces, true)?;

    for merged in (1..=leaves.ilog2()).map(|level| leaf << level) {
        let merges = batch * size / merged;
        let coupling = below.reshape([merges, merged]).part(1, merged / 2 - 1, 1)?;
        let operands = [&values.reshape([merges, merged]), &vectors.reshape([merges, merged, merged / 2]), &coupling];
        let outputs = [Output::new([merges, merged], dtype), Output::new([merges, merged, merged], dtype)];
        [values, vectors] = launched(&operands, outputs, Major::Rows, merge)?;
    }
    Ok([
        values.part(1, 0, order)?,
        vectors.part(1, 0, order)?.part(2, 0, order)?,
        status.reshape([batch, leaves]).max(1),
    ])
}

/// Joins the decompositions of two halves, whose vectors lie one above the other.
fn merge(job: &Job<'_>, [merged, result]: &[Matrices; 2]) -> Result<()> {
    let ([batch, order, _], dtype) = (result.shape, result.dtype);
    let [values, halves, coupling] =
        [Matrices::operand(job, 0)?, Matrices::operand(job, 1)?, Matrices::operand(job, 2)?];
    let table = Matrices::new(job, &[batch, order, 4], dtype, Major::Columns)?;
    let links = Matrices::new(job, &[batch, order, 2], DType::I32, Major::Columns)?;
    let vectors = Matrices::new(job, &result.shape, dtype, Major::Rows)?;
    for stage in [Stage::Sort, Stage::Roots, Stage::Weights, Stage::Vectors] {
        let plan = Secular { stage, lanes: 8 };
        let passes = if stage == Stage::Roots { 8 * dtype.size() } else { 2 };
        let (threads, steps) = (job.threads.min(64), 4 * passes * order / plan.lanes);
        let crew = Crew { groups: (batch * order * plan.lanes).div_ceil(threads), threads, steps };
        launch(
            job,
            plan,
            (&[&values, &halves, &coupling], &[&vectors, &table, &links, merged]),
            &[batch, order],
            crew,
        )?;
    }
    let each_half = |x: &Matrices| {
        let [_, down, across] = x.strides;
        x.viewed([2 * batch, order / 2, x.columns()], [down * (order / 2) as isize, down, across])
    };
    multiply(job, &each_half(result), &each_half(&halves), &each_half(&vectors))
}

#[derive(Clone, Hash)]
struct Tridiagonal {
    /// Those of one workgroup.
    columns: usize,
}

kernel!(Tridiagonal, "linalg/tridiagonal.wgsl",
    params: ["batch", "order", "step", "shares"], operands: ["a", "vectors", "inverse_taus", "products", "bands"]);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stage {
    Sort,
    Roots,
    Weights,
    Vectors,
}

#[derive(Clone, Hash)]
struct Secular {
    stage: Stage,
    /// The threads of one row.
    lanes: usize,
}

kernel!(Secular, "linalg/secular.wgsl",
    params: ["batch", "order"], operands: ["values", "halves", "coupling", "vectors", "table", "links", "merged"]);
