//! The singular value decomposition. No algorithm forms `Aᴴ A`, so small singular values keep their digits.

use super::eigh::{self, vectors_of};
use super::failure::Check;
use super::stack::{Batch, anywhere, extents, first_extents, on_gpus, results, several, stacked};
use super::{derivatives, jacobi, qr, team};
use crate::dtype::DType;
use crate::engine::{Array, Attributes, Call, Operation, Output};
use crate::error::Result;
use crate::ops::concat;

impl Array {
    /// `(u, s, vh)`, for which `u * s @ vh` is this matrix. The singular values `s` descend. For an `m × n` matrix, `u`
    /// has `min(m, n)` orthonormal columns and `vh` as many rows, or with `full_matrices` both are square. A NaN or an
    /// infinity is an error at the next read.
    #[track_caller]
    pub fn svd(&self, full_matrices: bool) -> (Array, Array, Array) {
        let body = || {
            let (batch, [u, s, vh, status]) = decomposed(self, full_matrices)?;
            let check = Check::new("svd", &batch, status)?;
            Ok([check.restored(&u)?, check.restored(&s)?, check.restored(&vh)?])
        };
        several("svd", &[self], body).into()
    }

    /// As [`svd`](Array::svd), with the status of [`eigh_with_status`](Array::eigh_with_status) in place of the error.
    #[track_caller]
    pub fn svd_with_status(&self, full_matrices: bool) -> (Array, Array, Array, Array) {
        several("svd", &[self], || decomposed(self, full_matrices).map(|(batch, all)| all.map(|x| batch.restore(&x))))
            .into()
    }

    /// The singular values alone.
    #[track_caller]
    pub fn svdvals(&self) -> Array {
        self.derive("svdvals", || self.singular_values("svdvals"))
    }

    /// The same, for a function that is to blame if they fail.
    pub(in crate::ops) fn singular_values(&self, function: &str) -> Result<Array> {
        let (batch, a) = stacked(self)?;
        let [s, _, _, status] = decompose(&a, false)?;
        Check::new(function, &batch, status)?.restored(&s)
    }
}

fn decomposed(a: &Array, is_full: bool) -> Result<(Batch, [Array; 4])> {
    let (batch, a) = stacked(a)?;
    let [s, u, v, status] = decompose(&a, true)?;
    let [u, v] = if is_full { [qr::completed(&u)?, qr::completed(&v)?] } else { [u, v] };
    Ok((batch, [u, s, v.adjoint(), status]))
}

/// The values, the left and the right vectors as columns, and the status of a stack. Derivatives need the vectors.
pub(super) fn decompose(a: &Array, with_vectors: bool) -> Result<[Array; 4]> {
    let [_, rows, columns] = extents(a);
    if rows < columns {
        return decompose(&a.adjoint(), with_vectors).map(|[s, u, v, status]| [s, v, u, status]);
    }
    results("svd", &[a], Attributes::of("vectors", with_vectors || a.is_traced()))
}

pub(super) fn operation() -> Operation {
    let rule = |call: &Call<'_>| {
        let (([batch, rows, columns], dtype), count) = (first_extents(call), vectors_of(call)?);
        let [u, v] = [rows, columns].map(|length| Output::new([batch, length, count], dtype));
        Ok(vec![Output::new([batch, columns], dtype.part()), u, v, Output::new([batch], DType::I32)])
    };
    let [thread, workgroup] = team::algorithms(jacobi::numbers, |call, holder| {
        let ([s, v, status, rotated], count) = (jacobi::rotate(&call.operands()[0], holder, false)?, vectors_of(call)?);
        Ok(vec![s, qr::orthonormal(&rotated.part(2, 0, count)?)?, v.part(2, 0, count)?, status])
    });
    let is_tall = |call: &Call<'_>| if first_extents(call).0[1] > first_extents(call).0[2] { 0.75 } else { 0.0 };
    let is_square = |call: &Call<'_>| if first_extents(call).0[1] == first_extents(call).0[2] { 0.7 } else { 0.0 };
    let operation = Operation::with_name("svd", rule)
        .forward(derivatives::svd_forward)
        .reverse(derivatives::svd_reverse)
        .algorithm(thread)
        .algorithm(workgroup)
        .algorithm(anywhere("by_qr", is_tall, by_qr))
        .algorithm(on_gpus("augmented", is_square, augmented));
    #[cfg(feature = "cpu")]
    let operation = operation.algorithm(super::host::algorithm(super::host::svd));
    operation
}

fn by_qr(call: &Call<'_>) -> Result<Vec<Array>> {
    let count = vectors_of(call)?;
    let [q, r] = qr::factor(&call.operands()[0], count)?;
    let [s, u, v, status] = decompose(&r, count > 0)?;
    Ok(vec![s, if count == 0 { q } else { q.matmul(&u) }, v, status])
}

/// The matrix `[[0, A], [Aᴴ, 0]]` has the eigenvalues ±σ, and for +σ the eigenvector `[u, v]`. Its halves stray from being
/// orthogonal by a rounding of the largest σ over their own, so putting that right moves their product by a rounding.
fn augmented(call: &Call<'_>) -> Result<Vec<Array>> {
    let (a, [batch, order, _], count) = (&call.operands()[0], first_extents(call).0, vectors_of(call)?);
    let [values, vectors, status] = eigh::decompose(&a.adjoint().pad([(0, 0), (order, 0), (0, order)], 0), count > 0)?;
    let vectors = vectors.flip(2).part(2, 0, count)?;
    let both = qr::orthonormal(&concat([vectors.part(1, 0, order)?, vectors.part(1, order, order)?], 0))?;
    Ok(vec![values.flip(1).part(1, 0, order)?.maximum(0), both.part(0, 0, batch)?, both.part(0, batch, batch)?, status])
}
