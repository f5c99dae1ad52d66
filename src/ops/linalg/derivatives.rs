//! The derivative rules of the operations on stacks. Each reverse rule is the adjoint of the forward one above it.
//!
//! A Hermitian matrix counts as changing in Hermitian ways only, as in PyTorch and JAX.

use super::stack::extents;
use super::{Triangle, lu, solve};
use crate::engine::{Array, Call};
use crate::error::Result;

type Tangents = Result<Vec<Array>>;

/// These tangents, and zeros for the results after them, which are integers.
fn with_zeros(call: &Call<'_>, tangents: impl IntoIterator<Item = Array>) -> Tangents {
    let mut all: Vec<_> = tangents.into_iter().collect();
    all.extend(call.results()[all.len()..].iter().map(Array::zeros_like));
    Ok(all)
}

/// Zeros for the matrices whose status, the last result, is not 0. Their NaN would reach whatever they share with others.
fn unless_failed(call: &Call<'_>, gradient: Array) -> Result<Array> {
    Ok(call
        .results()
        .last()
        .map_or(gradient.clone(), |status| status.equal(0).expand_dims([1, 2]).select(&gradient, 0)))
}

fn hermitian_part(a: &Array) -> Array {
    (a + a.adjoint()) * 0.5
}

fn skew_part(a: &Array) -> Array {
    (a - a.adjoint()) * 0.5
}

/// The reciprocals, with zero for zero. That drops the terms that do not exist where two values are equal.
fn reciprocals(x: &Array) -> Array {
    let is_zero = x.equal(0);
    is_zero.select(0, 1 / is_zero.select(1, x))
}

/// `1 / (values[j] - values[i])` in row i and column j.
fn inverse_gaps(values: &Array) -> Array {
    reciprocals(&(values.expand_dims(1) - values.expand_dims(2)))
}

/// Whether a result was left out of what is being differentiated.
fn is_unused(gradient: &Array) -> bool {
    gradient.constant().is_some_and(|value| value.to_complex() == 0.0.into())
}

pub(super) fn triangular_forward(call: &Call<'_>, operand: usize, change: &Array) -> Tangents {
    let (a, x, triangle) = (&call.operands()[0], &call.results()[0], Triangle::of(call)?);
    Ok(vec![triangle.solve(a, &if operand == 0 { -triangle.mask(change).matmul(x) } else { change.clone() })?])
}

pub(super) fn triangular_reverse(call: &Call<'_>, operand: usize, gradients: &[Array]) -> Result<Array> {
    let (a, x, triangle) = (&call.operands()[0], &call.results()[0], Triangle::of(call)?);
    let by_b = triangle.transposed().solve(&a.adjoint(), &gradients[0])?;
    Ok(if operand == 0 { -triangle.mask(&by_b.matmul(&x.adjoint())) } else { by_b })
}

pub(super) fn solve_forward(call: &Call<'_>, operand: usize, change: &Array) -> Tangents {
    let side = if operand == 0 { -change.matmul(&call.results()[0]) } else { change.clone() };
    solve::solve(&call.operands()[0], &side).and_then(|[x, _]| with_zeros(call, [x]))
}

pub(super) fn solve_reverse(call: &Call<'_>, operand: usize, gradients: &[Array]) -> Result<Array> {
    let [by_b, _] = solve::solve(&call.operands()[0].adjoint(), &gradients[0])?;
    unless_failed(call, if operand == 0 { -by_b.matmul(&call.results()[0].adjoint()) } else { by_b })
}

/// The two triangles, each made square with the identity.
fn square_triangles(factors: &Array) -> Result<[Array; 2]> {
    let [_, rows, columns] = extents(factors);
    let short = rows.min(columns);
    let lower = factors.part(2, 0, short)?.tril(-1).pad([(0, 0), (0, 0), (0, rows - short)], 0);
    let upper = factors.part(1, 0, short)?.triu(0).pad([(0, 0), (0, columns - short), (0, 0)], 0);
    let rest = factors.identity_like(columns - short, columns - short).pad([(short, 0), (short, 0)], 0);
    Ok([lower + factors.identity_like(rows, rows), upper + rest])
}

pub(super) fn lu_forward(call: &Call<'_>, _: usize, change: &Array) -> Tangents {
    let ([lower, upper], swapped) =
        (square_triangles(&call.results()[0])?, lu::swapped(change, &call.results()[1], false)?);
    let inner = Triangle::Upper.divide(&Triangle::UnitLower.solve(&lower, &swapped)?, &upper)?;
    with_zeros(call, [lower.matmul(&inner.tril(-1)) + inner.triu(0).matmul(&upper)])
}

pub(super) fn lu_reverse(call: &Call<'_>, _: usize, gradients: &[Array]) -> Result<Array> {
    let [lower, upper] = square_triangles(&call.results()[0])?.map(|triangle| triangle.adjoint());
    let inner = lower.matmul(&gradients[0]).tril(-1) + gradients[0].matmul(&upper).triu(0);
    let swapped = Triangle::Lower.divide(&Triangle::UnitUpper.solve(&lower, &inner)?, &upper)?;
    lu::swapped(&swapped, &call.results()[1], true)
}

/// The lower triangle, with half its diagonal.
fn lower_half(a: &Array) -> Array {
    (a.tril(0) + a.tril(-1)) * 0.5
}

pub(super) fn cholesky_forward(call: &Call<'_>, _: usize, change: &Array) -> Tangents {
    let lower = &call.results()[0];
    let inner = Triangle::Upper.divide(&Triangle::Lower.solve(lower, &hermitian_part(change))?, &lower.adjoint())?;
    with_zeros(call, [lower.matmul(&lower_half(&inner))])
}

pub(super) fn cholesky_reverse(call: &Call<'_>, _: usize, gradients: &[Array]) -> Result<Array> {
    let (lower, upper) = (&call.results()[0], call.results()[0].adjoint());
    let inner = lower_half(&upper.matmul(&gradients[0]));
    unless_failed(call, hermitian_part(&Triangle::Lower.divide(&Triangle::Upper.solve(&upper, &inner)?, lower)?))
}

pub(super) fn qr_forward(call: &Call<'_>, _: usize, change: &Array) -> Tangents {
    let (q, r) = (&call.results()[0], &call.results()[1]);
    let scaled = Triangle::Upper.divide(change, r)?;
    let upper = lower_half(&(2 * hermitian_part(&q.adjoint().matmul(&scaled)))).adjoint();
    Ok(vec![scaled - q.matmul(&upper), upper.matmul(r)])
}

pub(super) fn qr_reverse(call: &Call<'_>, _: usize, gradients: &[Array]) -> Result<Array> {
    let (q, lower) = (&call.results()[0], call.results()[1].adjoint());
    let upper = gradients[1].matmul(&lower) - q.adjoint().matmul(&gradients[0]);
    let inner = 2 * hermitian_part(&lower_half(&upper.adjoint()));
    Triangle::Lower.divide(&(&gradients[0] + q.matmul(&inner)), &lower)
}

pub(super) fn eigh_forward(call: &Call<'_>, _: usize, change: &Array) -> Tangents {
    let (values, vectors) = (&call.results()[0], &call.results()[1]);
    let inner = vectors.adjoint().matmul(&hermitian_part(change).matmul(vectors));
    with_zeros(call, [inner.main_diagonal().real(), vectors.matmul(&(inverse_gaps(values) * inner))])
}

pub(super) fn eigh_reverse(call: &Call<'_>, _: usize, gradients: &[Array]) -> Result<Array> {
    let (values, vectors) = (&call.results()[0], &call.results()[1]);
    let mut left = vectors * gradients[0].expand_dims(1);
    if !is_unused(&gradients[1]) {
        left += vectors.matmul(&(inverse_gaps(values) * vectors.adjoint().matmul(&gradients[1])));
    }
    unless_failed(call, hermitian_part(&left.matmul(&vectors.adjoint())))
}

/// How a change between two singular vectors turns both sides alike, and how it turns them against each other.
fn turns(s: &Array) -> [Array; 2] {
    [inverse_gaps(s), reciprocals(&(s.expand_dims(1) + s.expand_dims(2)))]
}

/// The part of some columns that is outside the span of `u`, over the singular values. `inside` is `uᴴ columns`.
fn outside(u: &Array, s: &Array, columns: &Array, inside: &Array) -> Array {
    let [_, rows, count] = extents(u);
    if rows == count { columns.zeros_like() } else { (columns - u.matmul(inside)) * reciprocals(s).expand_dims(1) }
}

pub(super) fn svd_forward(call: &Call<'_>, _: usize, change: &Array) -> Tangents {
    let [s, u, v] = [0, 1, 2].map(|k| &call.results()[k]);
    let (moved, [alike, against]) = (change.matmul(v), turns(s));
    let inner = u.adjoint().matmul(&moved);
    let (alike, against) = (alike * hermitian_part(&inner), against * skew_part(&inner));
    let by_u = u.matmul(&(&alike + &against)) + outside(u, s, &moved, &inner);
    with_zeros(call, [inner.main_diagonal().real(), by_u, v.matmul(&(alike - against))])
}

pub(super) fn svd_reverse(call: &Call<'_>, _: usize, gradients: &[Array]) -> Result<Array> {
    let [s, u, v] = [0, 1, 2].map(|k| &call.results()[k]);
    let mut left = u * gradients[0].expand_dims(1);
    if !(is_unused(&gradients[1]) && is_unused(&gradients[2])) {
        let (by_u, by_v, [alike, against]) =
            (u.adjoint().matmul(&gradients[1]), v.adjoint().matmul(&gradients[2]), turns(s));
        let inner = hermitian_part(&(alike * (&by_u + &by_v))) + skew_part(&(against * (&by_u - &by_v)));
        left += u.matmul(&inner) + outside(u, s, &gradients[1], &by_u);
    }
    unless_failed(call, left.matmul(&v.adjoint()))
}

/// The matrix is not wide, so the products are grouped to keep its long side out of any square.
pub(super) fn pinv_forward(call: &Call<'_>, _: usize, change: &Array) -> Tangents {
    let (a, x) = (&call.operands()[0], &call.results()[0]);
    let (inner, turned) = (x.matmul(change), change.adjoint());
    let past_range = x.matmul(&x.adjoint()).matmul(&(&turned - turned.matmul(a).matmul(x)));
    let past_rows = inner.adjoint() - x.matmul(a).matmul(&inner.adjoint());
    with_zeros(call, [(past_rows - inner).matmul(x) + past_range])
}

pub(super) fn pinv_reverse(call: &Call<'_>, _: usize, gradients: &[Array]) -> Result<Array> {
    let (a, x, turned) = (&call.operands()[0], &call.results()[0], gradients[0].adjoint());
    let inner = x.matmul(&turned);
    let past_range = (turned - a.matmul(&inner)).matmul(&x.matmul(&x.adjoint()));
    let past_rows = &inner - inner.matmul(&x.matmul(a));
    Ok(x.adjoint().matmul(&(past_rows - inner.adjoint())) + past_range)
}

pub(super) fn eig_forward(call: &Call<'_>, _: usize, change: &Array) -> Tangents {
    let (values, vectors) = (&call.results()[0], &call.results()[1]);
    let [inner, _] = solve::solve(vectors, &change.matmul(vectors))?;
    let moved = vectors.matmul(&(inverse_gaps(values) * &inner));
    // The vectors keep their length.
    let growth = (vectors.conjugated() * &moved).real().sum(1).expand_dims(1);
    Ok(vec![inner.main_diagonal(), moved - vectors * growth])
}

pub(super) fn eig_reverse(call: &Call<'_>, _: usize, gradients: &[Array]) -> Result<Array> {
    let (values, vectors) = (&call.results()[0], &call.results()[1]);
    let growth = (vectors.conjugated() * &gradients[1]).real().sum(1).expand_dims(1);
    let turned = vectors.adjoint().matmul(&(&gradients[1] - vectors * growth));
    let inner = gradients[0].as_diagonal() + inverse_gaps(values).conjugated() * turned;
    solve::solve(&vectors.adjoint(), &inner.matmul(&vectors.adjoint())).map(|[gradient, _]| gradient)
}
