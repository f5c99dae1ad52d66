//! QR by Householder's reflections.

use std::ops::Range;

use super::kernel::{kernel, launch};
use super::matrices::{Major, Matrices, launched};
use super::panel::{self, BLOCK, Panel};
use super::product::{multiply, subtract};
use super::stack::{Normalised, anywhere, extents, first_extents, on_gpus, results, several, stacked};
use super::team::{self, Holder, Team};
use super::triangular::Triangles;
use super::{Triangle, derivatives};
use crate::engine::{Array, Attributes, Call, Job, Operation, Output};
use crate::error::Result;
use crate::ops::concat;

/// A taller matrix is factored in blocks of rows, unless it is nearly as wide.
const MAX_SHORT_ROWS: usize = 4096;
/// In a team, one thread goes down each column.
const MAX_TEAM_ROWS: usize = 256;
/// The reflectors that are applied at once, when they are all known.
const WIDE_BLOCK: usize = 256;

impl Array {
    /// `q` with orthonormal columns and an upper triangle `r`, whose product is this matrix. For an `m × n` one, `q` has
    /// `min(m, n)` columns. The diagonal of `r` is real, and may be negative.
    ///
    /// If `q` is dropped, it is never computed, unless the matrices are small or wide.
    #[track_caller]
    pub fn qr(&self) -> (Array, Array) {
        several("qr", &[self], || stacked(self).and_then(|(batch, a)| Ok(reduced(&a)?.map(|x| batch.restore(&x)))))
            .into()
    }

    /// As [`qr`](Array::qr), with a square `q`, and `r` in this matrix's shape.
    #[track_caller]
    pub fn qr_complete(&self) -> (Array, Array) {
        let body = || {
            let (batch, a) = stacked(self)?;
            let [q, r] = reduced(&a)?;
            let missing = extents(&a)[1] - extents(&r)[1];
            Ok([completed(&q)?, r.pad([(0, 0), (0, missing), (0, 0)], 0)].map(|x| batch.restore(&x)))
        };
        several("qr", &[self], body).into()
    }
}

/// For a stack with no more columns than rows: so many columns of Q, and the square R.
pub(super) fn factor(a: &Array, basis: usize) -> Result<[Array; 2]> {
    results("qr", &[a], Attributes::of("basis", basis))
}

fn reduced(a: &Array) -> Result<[Array; 2]> {
    let [_, rows, columns] = extents(a);
    if rows >= columns {
        return factor(a, columns);
    }
    let [q, r] = factor(&a.part(2, 0, rows)?, rows)?;
    let rest = q.adjoint().matmul(&a.part(2, rows, columns - rows)?);
    Ok([q, concat([r, rest], 2)])
}

/// Orthonormal columns in the directions of these nearly orthogonal ones. Later columns give way to earlier ones, and
/// one that is zero gets a direction.
pub(super) fn orthonormal(columns: &Array) -> Result<Array> {
    let [q, r] = factor(columns, extents(columns)[2])?;
    Ok(r.main_diagonal().real().less(0).expand_dims(1).select(-&q, &q))
}

/// Square matrices that start with these orthonormal columns.
pub(super) fn completed(q: &Array) -> Result<Array> {
    match extents(q) {
        [_, rows, columns] if rows == columns => Ok(q.clone()),
        [batch, rows, 0] => Ok(q.identity_like(rows, rows).broadcast_to([batch, rows, rows])),
        _ => results("complement", &[q], Attributes::default()).map(|[rest]| concat([q, &rest], 2)),
    }
}

/// The further columns. Their derivative is the least change that keeps them orthogonal to the given ones.
pub(super) fn complement() -> Operation {
    let rule = |call: &Call<'_>| {
        let ([batch, rows, columns], dtype) = first_extents(call);
        Ok(vec![Output::new([batch, rows, rows.saturating_sub(columns)], dtype)])
    };
    let by_qr = |call: &Call<'_>| {
        let [_, rows, columns] = first_extents(call).0;
        Ok(vec![factor(&call.operands()[0], rows)?[0].part(2, columns, rows - columns)?])
    };
    Operation::with_name("complement", rule)
        .forward(|call, _, change| Ok(vec![-call.operands()[0].matmul(&change.adjoint().matmul(&call.results()[0]))]))
        .reverse(
            |call, _, gradients| Ok(-call.results()[0].matmul(&gradients[0].adjoint().matmul(&call.operands()[0]))),
        )
        .algorithm(anywhere("by_qr", |_| 0.5, by_qr))
}

/// The columns of Q that a call asks for.
pub(super) fn basis_of(call: &Call<'_>) -> usize {
    call.outputs().first().map_or(0, |q| q.shape()[2])
}

pub(super) fn operation() -> Operation {
    let rule = |call: &Call<'_>| {
        let ([batch, rows, columns], dtype) = first_extents(call);
        Ok(vec![
            Output::new([batch, rows, call.attribute("basis")?], dtype),
            Output::new([batch, columns, columns], dtype),
        ])
    };
    let is_tall = |call: &Call<'_>| {
        let [_, rows, columns] = first_extents(call).0;
        if rows > block_rows(columns) && basis_of(call) <= columns { 0.85 } else { 0.0 }
    };
    let [thread, workgroup] = team::algorithms(numbers, in_teams);
    let operation = Operation::with_name("qr", rule)
        .forward(derivatives::qr_forward)
        .reverse(derivatives::qr_reverse)
        .algorithm(thread)
        .algorithm(workgroup)
        .algorithm(on_gpus("blocked", |_| 0.7, |call| by_reflectors(call, reflectors, reflected)))
        .algorithm(anywhere("tall", is_tall, tall));
    #[cfg(feature = "cpu")]
    let operation = operation.algorithm(super::host::algorithm(super::host::qr));
    operation
}

fn numbers(call: &Call<'_>) -> usize {
    let [_, rows, columns] = first_extents(call).0;
    if rows <= MAX_TEAM_ROWS { ((rows + 2) | 1) * columns.max(basis_of(call)) } else { usize::MAX }
}

fn in_teams(call: &Call<'_>, holder: Holder) -> Result<Vec<Array>> {
    let numbers = numbers(call);
    let run = move |job: &Job<'_>, [q, r]: &[Matrices; 2]| {
        let a = Matrices::operand(job, 0)?;
        let (team, crew) = holder.team(job, (a.batch(), a.dtype), numbers, 4 * numbers * a.columns());
        launch(job, Householder { team }, (&[&a], &[q, r]), &[a.batch(), a.rows(), a.columns(), q.columns()], crew)
    };
    launched(&[&call.operands()[0]], [0, 1].map(|k| call.outputs()[k].clone()), Major::Rows, run).map(Vec::from)
}

fn block_rows(columns: usize) -> usize {
    MAX_SHORT_ROWS.max(4 * columns)
}

/// Factors blocks of rows side by side, and then their triangles, one above the other. Rows of zeros stay so in Q.
fn tall(call: &Call<'_>) -> Result<Vec<Array>> {
    let (a, [batch, rows, columns], basis) = (&call.operands()[0], first_extents(call).0, basis_of(call));
    let blocks = rows.div_ceil(block_rows(columns));
    let height = rows.div_ceil(blocks).next_multiple_of(4);
    let padded =
        if blocks * height == rows { a.clone() } else { a.pad([(0, 0), (0, blocks * height - rows), (0, 0)], 0) };
    let [local, triangles] = factor(&padded.reshape([batch * blocks, height, columns]), basis)?;
    let [mixing, r] = factor(&triangles.reshape([batch, blocks * columns, columns]), basis)?;
    let q = local.matmul(&mixing.reshape([batch * blocks, basis, basis]));
    Ok(vec![q.reshape([batch, blocks * height, basis]).part(1, 0, rows)?, r])
}

/// The reflections `I - tau v vᴴ` whose product is Q.
pub(super) struct Reflectors {
    /// A column for each, with zeros above the diagonal.
    pub vectors: Array,
    pub inverse_taus: Array,
}

/// What gives R and the reflectors of a stack, and what multiplies a stack by their Q, knowing whether it is the identity.
type Factor = fn(&Array) -> Result<(Array, Reflectors)>;
type Reflect = fn(&Reflectors, &Array, bool) -> Result<Array>;

pub(super) fn by_reflectors(call: &Call<'_>, factor: Factor, reflect: Reflect) -> Result<Vec<Array>> {
    let (a, basis) = (&call.operands()[0], basis_of(call));
    let Normalised { values, units, .. } = Normalised::along(a, &[1]);
    let (r, reflectors) = factor(&values)?;
    let start = a.identity_like(extents(a)[1], basis).broadcast_to(call.output()?.shape());
    Ok(vec![if basis == 0 { start } else { reflect(&reflectors, &start, true)? }, r * units])
}

/// R, the vectors and the inverses of the taus.
pub(super) fn reflector_outputs(a: &Array) -> [Output; 3] {
    let [batch, _, columns] = extents(a);
    [Output::new([batch, columns, columns], a.dtype()), Output::of(a), Output::new([batch, columns], a.dtype())]
}

fn reflectors(a: &Array) -> Result<(Array, Reflectors)> {
    let run = |job: &Job<'_>, [r, vectors, inverse_taus]: &[Matrices; 3]| {
        let a = Matrices::copy_of(job, 0, Major::Columns)?;
        for block in panel::blocks(a.columns(), BLOCK) {
            for (panel, params, crew) in panel::launches(job, &a, block.clone(), false) {
                launch(job, QrPanel { panel }, (&[], &[&a, r, vectors, inverse_taus]), &params, crew)?;
            }
            reflect(job, [vectors, inverse_taus], &block, &a.block(.., block.end..), true)?;
        }
        Ok(())
    };
    let [r, vectors, inverse_taus] = launched(&[a], reflector_outputs(a), Major::Columns, run)?;
    Ok((r, Reflectors { vectors, inverse_taus }))
}

/// `Q x`.
pub(super) fn reflected(reflectors: &Reflectors, x: &Array, is_identity: bool) -> Result<Array> {
    let run = move |job: &Job<'_>, [y]: &[Matrices; 1]| {
        let (vectors, inverse_taus) = (Matrices::operand(job, 0)?, Matrices::operand(job, 1)?);
        y.fill(job, 2)?;
        let length = if vectors.columns() > 2 * WIDE_BLOCK { WIDE_BLOCK } else { BLOCK };
        panel::blocks(vectors.columns(), length).rev().try_for_each(|block| {
            let changed = y.block(.., if is_identity { block.start } else { 0 }..);
            reflect(job, [&vectors, &inverse_taus], &block, &changed, false)
        })
    };
    launched(&[&reflectors.vectors, &reflectors.inverse_taus, x], [Output::of(x)], Major::Columns, run).map(|[y]| y)
}

/// Multiplies `x` by the product of some reflections, or by its adjoint. That product is `I - V T Vᴴ`, where the inverse
/// of T is the upper triangle of `Vᴴ V` with the inverses of the taus on its diagonal.
fn reflect(
    job: &Job<'_>,
    [vectors, inverse_taus]: [&Matrices; 2],
    block: &Range<usize>,
    x: &Matrices,
    is_adjoint: bool,
) -> Result<()> {
    if x.is_empty() {
        return Ok(());
    }
    let (v, x) = (vectors.block(block.start.., block.clone()), x.block(block.start.., ..));
    let scratch = |columns| Matrices::new(job, &[x.batch(), block.len(), columns], x.dtype, Major::Rows);
    let (gram, projections, shares) = (scratch(block.len())?, scratch(x.columns())?, scratch(x.columns())?);
    multiply(job, &gram, &v.adjoint(), &v)?;
    multiply(job, &projections, &v.adjoint(), &x)?;
    let (elements, triangle) = if is_adjoint { (gram.adjoint(), Triangle::Lower) } else { (gram, Triangle::Upper) };
    Triangles { elements, diagonal: inverse_taus.block(block.clone(), ..), triangle }.solve(
        job,
        &projections,
        &shares,
    )?;
    subtract(job, &x, &v, &shares)
}

#[derive(Clone, Hash)]
struct Householder {
    team: Team,
}

kernel!(Householder, "linalg/householder.wgsl", params: ["batch", "rows", "columns", "basis"], operands: ["a", "q", "r"]);

#[derive(Clone, Hash)]
struct QrPanel {
    panel: Panel,
}

kernel!(QrPanel, "linalg/qr_panel.wgsl",
    params: ["batch", "rows", "order", "first", "columns", "top", "steps"],
    operands: ["a", "triangle", "vectors", "inverse_taus"]);
