//! Eigenvalues and eigenvectors of Hermitian matrices.

use super::failure::Check;
use super::stack::{Batch, Normalised, extents, first_extents, on_gpus, results, several, stacked_squares};
use super::{derivatives, jacobi, qr, team, tridiagonal};
use crate::dtype::DType;
use crate::engine::{Array, Attributes, Call, Operation, Output};
use crate::error::Result;

impl Array {
    /// The eigenvalues of a Hermitian matrix, ascending, and its orthonormal eigenvectors, as columns. Only the lower
    /// triangle is read. A NaN or an infinity there is an error at the next read.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// let a = Array::from_slice(&Device::best()?, [2, 2], &[2.0_f32, 1.0, 1.0, 2.0]);
    /// let (values, vectors) = a.eigh();
    /// assert_eq!(values.round().to_vec::<f32>()?, [1.0, 3.0]);
    /// assert!((a.matmul(&vectors) - vectors * values).norm(..).item::<f32>()? < 1e-5);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn eigh(&self) -> (Array, Array) {
        let body = || {
            let (batch, [values, vectors, status]) = decomposed(self, true)?;
            let check = Check::new("eigh", &batch, status)?;
            Ok([check.restored(&values)?, check.restored(&vectors)?])
        };
        several("eigh", &[self], body).into()
    }

    /// As [`eigh`](Array::eigh), with an `i32` status for each matrix in place of the error. It is 0, or else 1, and then
    /// those results are NaN.
    #[track_caller]
    pub fn eigh_with_status(&self) -> (Array, Array, Array) {
        several("eigh", &[self], || decomposed(self, true).map(|(batch, all)| all.map(|x| batch.restore(&x)))).into()
    }

    /// The eigenvalues of [`eigh`](Array::eigh) alone.
    #[track_caller]
    pub fn eigvalsh(&self) -> Array {
        self.derive("eigvalsh", || {
            let (batch, [values, _, status]) = decomposed(self, false)?;
            Check::new("eigvalsh", &batch, status)?.restored(&values)
        })
    }
}

fn decomposed(a: &Array, with_vectors: bool) -> Result<(Batch, [Array; 3])> {
    let (batch, a) = stacked_squares(a)?;
    Ok((batch, decompose(&a, with_vectors)?))
}

/// The values, the vectors or else no columns, and the status of a stack. Derivatives need the vectors.
pub(super) fn decompose(a: &Array, with_vectors: bool) -> Result<[Array; 3]> {
    results("eigh", &[a], Attributes::of("vectors", with_vectors || a.is_traced()))
}

/// How many vectors a call of this or of `svd` asks for.
pub(super) fn vectors_of(call: &Call<'_>) -> Result<usize> {
    Ok(if call.attribute("vectors")? { first_extents(call).0[2] } else { 0 })
}

pub(super) fn operation() -> Operation {
    let rule = |call: &Call<'_>| {
        let ([batch, order, _], dtype) = first_extents(call);
        let vectors = Output::new([batch, order, vectors_of(call)?], dtype);
        Ok(vec![Output::new([batch, order], dtype.part()), vectors, Output::new([batch], DType::I32)])
    };
    let [thread, workgroup] = team::algorithms(jacobi::numbers, |call, holder| {
        let [values, vectors, status, _] = jacobi::rotate(&call.operands()[0], holder, true)?;
        Ok(vec![values, vectors.part(2, 0, vectors_of(call)?)?, status])
    });
    let operation = Operation::with_name("eigh", rule)
        .forward(derivatives::eigh_forward)
        .reverse(derivatives::eigh_reverse)
        .algorithm(thread)
        .algorithm(workgroup)
        .algorithm(on_gpus(
            "tridiagonal",
            |call| if first_extents(call).0[1] > tridiagonal::MAX_LEAF { 0.7 } else { 0.0 },
            by_tridiagonal,
        ));
    #[cfg(feature = "cpu")]
    let operation = operation.algorithm(super::host::algorithm(super::host::eigh));
    operation
}

/// The Hermitian matrices that have these lower triangles.
pub(super) fn mirrored(a: &Array) -> Array {
    let below = a.tril(-1);
    a.on_diagonal(extents(a)[1], 0).select(a.real(), &below + below.adjoint())
}

fn by_tridiagonal(call: &Call<'_>) -> Result<Vec<Array>> {
    let a = Normalised::finite(&mirrored(&call.operands()[0]));
    let (bands, reflectors) = tridiagonal::reduce(&a.values)?;
    let [values, vectors, status] = tridiagonal::decompose(&bands)?;
    let vectors = vectors.part(2, 0, vectors_of(call)?)?.cast(a.values.dtype())?;
    let vectors = if vectors.is_empty() { vectors } else { qr::reflected(&reflectors, &vectors, false)? };
    Ok(a.restore(vec![values, vectors, status]))
}
