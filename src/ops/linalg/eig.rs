//! Eigenvalues of any square matrix. The QR iteration is serial, so the host runs it, in double precision.

use std::panic::Location;

use faer::linalg::solvers::Eigen;
use faer::{Mat, MatRef, c64};

use super::derivatives;
use super::failure::Check;
use super::stack::{Normalised, extents, results, stacked_squares};
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Attributes, Call, Caller, Implementation, Operation, Output};
use crate::error::Result;
use crate::ops::complex::as_pairs;
use crate::ops::composed::blocking_twins;
use crate::runtime::Read;
use crate::scalar::Scalar;

impl Array {
    /// The eigenvalues of a square matrix, in no particular order, and its eigenvectors, as columns of length 1. Both are
    /// always complex. The matrix is read, and the work runs on the host.
    #[track_caller]
    pub fn eig_async(&self) -> Read<(Array, Array)> {
        self.decomposed_on_host("eig", |[values, vectors]| (values, vectors))
    }

    /// The eigenvalues of [`eig_async`](Array::eig_async) alone.
    #[track_caller]
    pub fn eigvals_async(&self) -> Read<Array> {
        self.decomposed_on_host("eigvals", |[values, _]| values)
    }

    #[track_caller]
    fn decomposed_on_host<T: Send + 'static>(&self, function: &'static str, pick: fn([Array; 2]) -> T) -> Read<T> {
        let location = Location::caller();
        let started = stacked_squares(self).and_then(|(batch, a)| Ok((batch, fetch(&a.stop_gradient())?, a)));
        let finished = async move {
            let (batch, (elements, scaled), a) = started?;
            let elements = elements.await?;
            let _caller = Caller::enter(location);
            let [values, vectors, status] = decompose(&a, &elements, function == "eig" || a.is_traced())?;
            let restored = scaled.map_or(vec![values.clone(), vectors.clone(), status.clone()], |scaled| {
                scaled.restore(vec![values, vectors, status])
            });
            let operands = [&a.cast(a.dtype().to_complex())?, &restored[0], &restored[1]];
            let [values, vectors] = results("eig", &operands, Attributes::default())?;
            let check = Check { function, batch: &batch, status: restored[2].clone() };
            Ok(pick([check.restored(&values)?, check.restored(&vectors)?]))
        };
        Read::new(async move { finished.await.map_err(|error: crate::Error| error.or_blame(function, location)) })
    }
}

blocking_twins! {
    eig = eig_async() -> (Array, Array);
    eigvals = eigvals_async() -> Array;
}

/// Starts to read the normalised elements, or their parts, in row-major order.
fn fetch(a: &Array) -> Result<(Read<Vec<f64>>, Option<Normalised>)> {
    let scaled = (!a.is_empty()).then(|| Normalised::finite(a));
    let values = scaled.as_ref().map_or(a, |scaled| &scaled.values);
    let parts = if a.dtype().is_complex() { as_pairs(values, 3)? } else { values.clone() };
    if parts.dtype() == DType::F64 {
        return Ok((parts.fetch()?, scaled));
    }
    let singles = parts.fetch::<f32>()?;
    Ok((Read::new(async { Ok(singles.await?.into_iter().map(f64::from).collect()) }), scaled))
}

/// The values, the vectors or else no columns, and the status, on the device of `a`.
fn decompose(a: &Array, elements: &[f64], with_vectors: bool) -> Result<[Array; 3]> {
    let ([batch, order, _], dtype) = (extents(a), a.dtype().to_complex());
    let count = if with_vectors { order } else { 0 };
    let (mut values, mut vectors, mut status) = (Vec::new(), Vec::new(), vec![0; batch]);
    for (matrix, status) in elements.chunks((elements.len() / batch.max(1)).max(1)).zip(&mut status) {
        let (own_values, own_vectors) = solve(matrix, order, with_vectors).unwrap_or_else(|| {
            *status = 1;
            (vec![c64::ZERO; order], vec![c64::ZERO; order * count])
        });
        values.extend(own_values);
        vectors.extend(own_vectors);
    }
    let upload = |shape: &[usize], numbers: Vec<c64>| {
        Array::from_scalars(a.device(), shape, numbers.into_iter().map(Scalar::Complex), dtype)
    };
    let vectors = upload(&[batch, count, order], vectors)?.matrix_transpose();
    Ok([upload(&[batch, order], values)?, vectors, Array::from_slice::<i32>(a.device(), [batch], &status)])
}

/// One matrix's values, and its vectors one after another.
fn solve(elements: &[f64], order: usize, with_vectors: bool) -> Option<(Vec<c64>, Vec<c64>)> {
    let real = (elements.len() == order * order).then(|| MatRef::from_row_major_slice(elements, order, order));
    let complex = match real {
        Some(a) => Mat::from_fn(order, order, |row, column| a[(row, column)].into()),
        None => MatRef::<c64>::from_row_major_slice(bytemuck::cast_slice(elements), order, order).to_owned(),
    };
    if !with_vectors {
        return Some((real.map_or_else(|| complex.eigenvalues(), |a| a.eigenvalues()).ok()?, Vec::new()));
    }
    // Real arithmetic gives exactly conjugate pairs, but `faer`'s vectors then lose digits for some graded matrices.
    let in_reals = real.and_then(|a| Eigen::new_from_real(a).ok()).filter(|eigen| is_accurate(complex.as_ref(), eigen));
    let eigen = in_reals.or_else(|| Eigen::new(complex.as_ref()).ok())?;
    let mut vectors = Vec::new();
    for column in eigen.U().col_iter() {
        // As in LAPACK, the largest element is real.
        let largest = column.iter().copied().max_by(|a, b| a.norm().total_cmp(&b.norm()))?;
        let phase = if largest.im == 0.0 { c64::ONE } else { largest.conj() / largest.norm() };
        let scale = phase / column.norm_l2();
        vectors.extend(column.iter().map(|element| element * scale));
    }
    Some((eigen.S().column_vector().iter().copied().collect(), vectors))
}

fn is_accurate(a: MatRef<'_, c64>, eigen: &Eigen<f64>) -> bool {
    let (residuals, slack) =
        (a * eigen.U() - eigen.U() * eigen.S(), 4.0 * a.nrows() as f64 * f64::EPSILON * a.norm_l2());
    residuals
        .col_iter()
        .zip(eigen.U().col_iter())
        .all(|(residual, vector)| residual.norm_l2() <= slack * vector.norm_l2())
}

/// Gets the matrices and what the host made of them, and ties the two together for derivatives and for `explain`.
pub(super) fn operation() -> Operation {
    let rule =
        |call: &Call<'_>| call.exactly().map(|[_, values, vectors]| vec![Output::of(values), Output::of(vectors)]);
    let on_host = Algorithm::with_name("on_host")
        .suitability(|_| 0.5)
        .implementation(|call| Ok(Implementation::composition(call.operands()[1..].iter().map(|result| result * 1))));
    Operation::with_name("eig", rule)
        .forward(derivatives::eig_forward)
        .reverse(derivatives::eig_reverse)
        .algorithm(on_host)
}
