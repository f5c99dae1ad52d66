//! Eigenvalues and singular values by `faer`. Each gives `None` if it fails. Vectors with no columns are not wanted.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::perm::swap_cols_idx;
use faer::reborrow::ReborrowMut;
use faer::traits::math_utils::real;
use faer::{MatMut, MatRef, Par};

use super::Field;

fn wanted<T>(vectors: MatMut<'_, T>) -> Option<MatMut<'_, T>> {
    (vectors.ncols() > 0).then_some(vectors)
}

fn store<T: Field>(found: &Diag<T>, values: MatMut<'_, T::Real>) {
    values.col_mut(0).iter_mut().zip(found.column_vector().iter()).for_each(|(value, found)| *value = real(found));
}

pub(super) fn eigh<T: Field>(
    a: MatRef<'_, T>,
    values: MatMut<'_, T::Real>,
    vectors: MatMut<'_, T>,
    par: Par,
) -> Option<()> {
    let (order, vectors) = (a.nrows(), wanted(vectors));
    let compute = if vectors.is_some() { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    let mut scratch =
        MemBuffer::try_new(self_adjoint_evd_scratch::<T>(order, compute, par, Default::default())).ok()?;
    let mut found = Diag::zeros(order);
    self_adjoint_evd(a, found.as_mut(), vectors, par, MemStack::new(&mut scratch), Default::default()).ok()?;
    store(&found, values);
    Some(())
}

pub(super) fn svd<T: Field>(
    a: MatRef<'_, T>,
    values: MatMut<'_, T::Real>,
    vectors: [MatMut<'_, T>; 2],
    par: Par,
) -> Option<()> {
    let (order, [mut u, mut v]) = (a.nrows(), vectors.map(wanted));
    let compute = if u.is_some() { ComputeSvdVectors::Thin } else { ComputeSvdVectors::No };
    let mut scratch =
        MemBuffer::try_new(svd::svd_scratch::<T>(order, order, compute, compute, par, Default::default())).ok()?;
    let mut found = Diag::zeros(order);
    svd::svd(a, found.as_mut(), u.rb_mut(), v.rb_mut(), par, MemStack::new(&mut scratch), Default::default()).ok()?;
    // Its divide and conquer can leave values that differ only by rounding out of order.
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
