//! Eigenvalues and eigenvectors of any square matrix.

use faer::linalg::solvers::Eigen;
use faer::{ColMut, Mat, MatMut, MatRef, c64};

/// Gives `None` if it fails.
pub(super) fn decompose(a: MatRef<'_, c64>, values: MatMut<'_, c64>, mut vectors: MatMut<'_, c64>) -> Option<()> {
    let is_real = a.col_iter().all(|column| column.iter().all(|element| element.im == 0.0));
    let real = is_real.then(|| Mat::from_fn(a.nrows(), a.ncols(), |row, column| a[(row, column)].re));
    let mut values = values.col_mut(0);
    if vectors.ncols() == 0 {
        let found = real.map_or_else(|| a.eigenvalues(), |real| real.eigenvalues()).ok()?;
        values.iter_mut().zip(found).for_each(|(value, found)| *value = found);
        return Some(());
    }
    let mut accept = |eigen: Eigen<f64>| {
        values.copy_from(eigen.S().column_vector());
        vectors.copy_from(eigen.U());
        finish(a, &eigen, vectors.as_mut())
    };
    // Real arithmetic gives exactly conjugate pairs, but `faer`'s vectors then lose digits for some graded matrices.
    real.and_then(|real| accept(Eigen::new_from_real(real.as_ref()).ok()?)).or_else(|| accept(Eigen::new(a).ok()?))
}

/// Gives the vectors length 1, and checks them. Where a matrix lacks a basis of them, `faer`'s can overflow. Such a one
/// is parallel to another to within rounding, which takes its place.
fn finish(a: MatRef<'_, c64>, eigen: &Eigen<f64>, mut vectors: MatMut<'_, c64>) -> Option<()> {
    vectors.as_mut().col_iter_mut().for_each(normalise);
    let (given, order) = (vectors.to_owned(), a.nrows());
    let (images, slack) = (a * &given, 8.0 * order as f64 * f64::EPSILON * a.norm_l2());
    let fits = |vector: usize, value: c64| {
        let squares =
            images.col(vector).iter().zip(given.col(vector).iter()).map(|(image, x)| (image - value * x).norm_sqr());
        squares.sum::<f64>().sqrt() <= slack
    };
    for (own, &value) in eigen.S().column_vector().iter().enumerate() {
        if !fits(own, value) {
            let has_overflowed = !given.col(own).is_all_finite();
            let other = (0..order).rev().find(|&other| has_overflowed && fits(other, value))?;
            vectors.as_mut().col_mut(own).copy_from(given.col(other));
        }
    }
    Some(())
}

/// As in LAPACK, the largest element of a complex vector is real. A vector of zeros becomes NaN.
fn normalise(mut vector: ColMut<'_, c64>) {
    let largest = vector.as_ref().iter().copied().max_by(|a, b| a.norm().total_cmp(&b.norm())).unwrap_or(c64::ONE);
    let phase = if largest.im == 0.0 { c64::ONE } else { largest.conj() / largest.norm() };
    vector.as_mut().iter_mut().for_each(|element| *element = *element / largest.norm() * phase);
    let length = vector.norm_l2();
    vector.iter_mut().for_each(|element| *element /= length);
}
