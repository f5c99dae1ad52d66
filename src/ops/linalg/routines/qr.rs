//! Householder's QR on `faer`'s products, with the reflectors of `reflector.wgsl`. `faer`'s own drops a column that is
//! small beside 16 roundings for each row, which in a tall matrix of `f32` is every column.

use faer::linalg::matmul::dot::inner_prod;
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::traits::math_utils::{abs, conj, eps, from_real, hypot, imag, one, real, recip, zero};
use faer::{Accum, ColRef, Conj, Mat, MatMut, MatRef, Par};

use super::lu::columns_of;
use super::{Field, blocks};

/// Up to this many reflectors are applied one at a time.
const NARROW: usize = 8;
const BLOCK: usize = 96;

/// Turns `a` into the vectors.
pub(super) fn factor<T: Field>(mut a: MatMut<'_, T>, mut r: MatMut<'_, T>, mut inverse_taus: MatMut<'_, T>, par: Par) {
    r.fill(zero());
    factor_columns(a.as_mut(), r, inverse_taus.as_mut(), 0, par);
}

/// These are the columns of each matrix from `first` on, and the rows of the taus.
fn factor_columns<T: Field>(
    mut a: MatMut<'_, T>,
    mut r: MatMut<'_, T>,
    mut taus: MatMut<'_, T>,
    first: usize,
    par: Par,
) {
    let width = match a.ncols() {
        1 => return columns_of(a).zip(columns_of(r)).for_each(|(v, r)| taus[(0, 0)] = make_reflector(v, r, first)),
        ..=NARROW => 1,
        count if count <= BLOCK => count.div_ceil(2),
        _ => BLOCK,
    };
    for block in blocks(a.ncols(), width) {
        let (done, rest) = a.as_mut().split_at_col_mut(block.end);
        let (mut vectors, mut taus) = (done.get_mut(.., block.clone()), taus.as_mut().get_mut(block.clone(), ..));
        let top = first + block.start;
        factor_columns(vectors.as_mut(), r.as_mut().get_mut(.., block), taus.as_mut(), top, par);
        reflect(vectors.as_ref().get(top.., ..), taus.as_ref(), rest.get_mut(top.., ..), true, par);
    }
}

/// Moves the top of a column to `r`, leaves its vector, and gives the inverse of its tau.
fn make_reflector<T: Field>(column: &mut [T], r: &mut [T], top: usize) -> T {
    r[..top].copy_from_slice(&column[..top]);
    column[..top].fill(zero());
    let (head, tail_norm) = (column[top], ColRef::from_slice(&column[top + 1..]).norm_l2());
    if hypot(&tail_norm, &imag(&head)) <= eps::<T::Real>() * eps::<T::Real>() {
        r[top] = from_real(&real(&head));
        column[top..].fill(zero());
        return one();
    }
    let norm: T = from_real(&hypot(&abs(&head), &tail_norm));
    let beta = if real(&head) < zero() { norm } else { -norm };
    let scale = recip(&(head - beta));
    column[top + 1..].iter_mut().for_each(|element| *element *= scale);
    (column[top], r[top]) = (one(), beta);
    -beta * scale
}

pub(super) fn reflect_all<T: Field>(
    vectors: MatRef<'_, T>,
    taus: MatRef<'_, T>,
    mut x: MatMut<'_, T>,
    is_identity: bool,
    par: Par,
) {
    for block in blocks(vectors.ncols(), if vectors.ncols() <= 2 * NARROW { 1 } else { BLOCK }).rev() {
        let changed = x.as_mut().get_mut(block.start.., if is_identity { block.start } else { 0 }..);
        reflect(vectors.get(block.start.., block.clone()), taus.get(block, ..), changed, false, par);
    }
}

/// As the GPU's `reflect`, in `../qr.rs`.
fn reflect<T: Field>(v: MatRef<'_, T>, inverse_taus: MatRef<'_, T>, x: MatMut<'_, T>, is_adjoint: bool, par: Par) {
    let diagonal = |k| if is_adjoint { conj(&inverse_taus[(k, 0)]) } else { inverse_taus[(k, 0)] };
    if let (1, Some(vector)) = (v.ncols(), v.col(0).try_as_col_major()) {
        let tau = recip(&diagonal(0));
        for column in columns_of(x) {
            let share = tau * inner_prod(v.col(0).transpose(), Conj::Yes, ColRef::from_slice(column), Conj::No);
            column.iter_mut().zip(vector.as_slice()).for_each(|(element, &v)| *element -= v * share);
        }
    } else if x.ncols() > 0 {
        let (mut gram, mut shares) = (Mat::zeros(v.ncols(), v.ncols()), Mat::zeros(v.ncols(), x.ncols()));
        matmul(gram.as_mut(), Accum::Replace, v.adjoint(), v, one::<T>(), par);
        matmul(shares.as_mut(), Accum::Replace, v.adjoint(), x.as_ref(), one::<T>(), par);
        (0..v.ncols()).for_each(|k| gram[(k, k)] = diagonal(k));
        match is_adjoint {
            true => solve_lower_triangular_in_place(gram.as_ref(), shares.as_mut(), par),
            false => solve_upper_triangular_in_place(gram.as_ref(), shares.as_mut(), par),
        }
        matmul(x, Accum::Add, v, shares.as_ref(), -one::<T>(), par);
    }
}
