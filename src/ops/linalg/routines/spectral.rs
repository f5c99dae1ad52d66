//! Eigenvalues of Hermitian matrices, and singular values. Each gives `None` if it fails.
//!
//! `faer`'s divide and conquer loses half the digits for some singular matrices. So its results are tried on a vector,
//! and where they fail that, or there are no vectors to try, its slower QR iteration does the work.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, SelfAdjointEvdParams, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams};
use faer::perm::swap_cols_idx;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::math_utils::{eps, from_f64, real};
use faer::{Auto, Col, MatMut, MatRef, Par};

use super::Field;

/// `faer` divides no smaller matrix.
const MIN_DIVIDED: usize = 128;

fn wanted<T>(vectors: MatMut<'_, T>) -> Option<MatMut<'_, T>> {
    (vectors.ncols() > 0).then_some(vectors)
}

fn store<T: Field>(found: &Diag<T>, values: MatMut<'_, T::Real>) {
    values.col_mut(0).iter_mut().zip(found.column_vector().iter()).for_each(|(value, found)| *value = real(found));
}

/// Whether `u s vᴴ` acts as `a` does, and the vectors as orthonormal ones do, on a vector with no pattern.
fn is_faithful<T: Field>(a: MatRef<'_, T>, s: &Diag<T>, [u, v]: [MatRef<'_, T>; 2]) -> bool {
    let probe = Col::<T>::from_fn(a.nrows(), |row| {
        from_f64((((row * row) as f64 * 0.754_877_666_246_692_7).fract() - 0.5) * 3.5)
    });
    let slack = from_f64::<T::Real>(4.0 * (a.nrows() as f64).sqrt()) * eps::<T::Real>();
    let keeps = |q: MatRef<'_, T>| (q * (q.adjoint() * &probe) - &probe).norm_l2() <= slack.clone() * probe.norm_l2();
    (u * (s * (v.adjoint() * &probe)) - a * &probe).norm_l2() <= slack.clone() * a.norm_l2() && keeps(u) && keeps(v)
}

/// The orders from which to divide, for each attempt.
fn thresholds(order: usize, has_vectors: bool) -> &'static [usize] {
    if has_vectors && order >= MIN_DIVIDED { &[MIN_DIVIDED, usize::MAX] } else { &[usize::MAX] }
}

pub(super) fn eigh<T: Field>(
    a: MatRef<'_, T>,
    values: MatMut<'_, T::Real>,
    vectors: MatMut<'_, T>,
    par: Par,
) -> Option<()> {
    let (order, mut vectors, mut found) = (a.nrows(), wanted(vectors), Diag::zeros(a.nrows()));
    let compute = if vectors.is_some() { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    thresholds(order, vectors.is_some()).iter().find_map(|&threshold| {
        let params = SelfAdjointEvdParams { recursion_threshold: threshold, ..Auto::<T>::auto() };
        let mut scratch = MemBuffer::try_new(self_adjoint_evd_scratch::<T>(order, compute, par, params.into())).ok()?;
        self_adjoint_evd(a, found.as_mut(), vectors.rb_mut(), par, MemStack::new(&mut scratch), params.into()).ok()?;
        (threshold > order || is_faithful(a, &found, [vectors.rb()?; 2])).then_some(())
    })?;
    store(&found, values);
    Some(())
}

pub(super) fn svd<T: Field>(
    a: MatRef<'_, T>,
    values: MatMut<'_, T::Real>,
    vectors: [MatMut<'_, T>; 2],
    par: Par,
) -> Option<()> {
    let (order, [mut u, mut v], mut found) = (a.nrows(), vectors.map(wanted), Diag::zeros(a.nrows()));
    let compute = if u.is_some() { ComputeSvdVectors::Thin } else { ComputeSvdVectors::No };
    thresholds(order, u.is_some()).iter().find_map(|&threshold| {
        let params = SvdParams { recursion_threshold: threshold, ..Auto::<T>::auto() };
        let mut scratch =
            MemBuffer::try_new(svd::svd_scratch::<T>(order, order, compute, compute, par, params.into())).ok()?;
        svd::svd(a, found.as_mut(), u.rb_mut(), v.rb_mut(), par, MemStack::new(&mut scratch), params.into()).ok()?;
        (threshold > order || is_faithful(a, &found, [u.rb()?, v.rb()?])).then_some(())
    })?;
    // Values that differ only by rounding can be out of order.
    for next in 1..order {
        for k in (1..=next).rev() {
            if real(&found[k - 1]) >= real(&found[k]) {
                break;
            }
            (found[k - 1], found[k]) = (found[k], found[k - 1]);
            u.iter_mut().chain(&mut v).for_each(|vectors| swap_cols_idx(vectors.rb_mut(), k - 1, k));
        }
    }
    store(&found, values);
    Some(())
}
