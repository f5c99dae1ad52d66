//! Eigenvalues of any square matrix. The QR iteration is serial, so the host runs it, in double precision.

use std::panic::Location;

use num_complex::{Complex32, Complex64};

use super::failure::Check;
use super::stack::{Normalised, extents, results, stacked_squares};
use super::task::{Strided, Task};
use super::{derivatives, solver};
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Attributes, Call, Caller, Implementation, Operation, Output};
use crate::error::{Result, error};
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
        let started = stacked_squares(self).and_then(|(batch, a)| {
            solver::ensure_present()?;
            let scaled = (!a.is_empty()).then(|| Normalised::finite(&a.stop_gradient()));
            Ok((batch, scaled.map(|scaled| fetch(&scaled.values).map(|read| (scaled, read))).transpose()?, a))
        });
        let finished = async move {
            let (batch, reading, a) = started?;
            let Some((scaled, elements)) = reading else {
                let nothing =
                    |axes| batch.restore(&Array::zeros(a.device(), &a.shape()[..axes], a.dtype().to_complex()));
                return Ok(pick([2, 3].map(nothing)));
            };
            let elements = elements.await?;
            let _caller = Caller::enter(location);
            let restored = scaled.restore(decompose(&a, elements, function == "eig" || a.is_traced())?);
            let operands = [&a.cast(a.dtype().to_complex())?, &restored[0], &restored[1]];
            let [values, vectors] = results("eig", &operands, Attributes::default())?;
            let check = Check::new(function, &batch, restored[2].clone())?;
            Ok(pick([check.restored(&values)?, check.restored(&vectors)?]))
        };
        Read::new(async move { finished.await.map_err(|error: crate::Error| error.or_blame(function, location)) })
    }
}

blocking_twins! {
    eig = eig_async() -> (Array, Array);
    eigvals = eigvals_async() -> Array;
}

/// Starts to read the elements as complex numbers of double precision, in column-major order.
fn fetch(a: &Array) -> Result<Read<Vec<Complex64>>> {
    let turned = a.matrix_transpose().cast(a.dtype().to_complex())?;
    if turned.dtype() == DType::C128 {
        return turned.fetch();
    }
    let singles = turned.fetch::<Complex32>()?;
    Ok(Read::new(async { Ok(singles.await?.iter().map(|z| Complex64::new(z.re.into(), z.im.into())).collect()) }))
}

/// The values, the vectors or else no columns, and the status, on the device of `a`.
fn decompose(a: &Array, mut elements: Vec<Complex64>, with_vectors: bool) -> Result<Vec<Array>> {
    let ([batch, order, _], dtype) = (extents(a), a.dtype().to_complex());
    let count = if with_vectors { order } else { 0 };
    let zeros = |len| {
        bytemuck::try_zeroed_vec::<Complex64>(len)
            .map_err(|()| error!(OutOfMemory, "the host has no room for the results"))
    };
    let (mut values, mut vectors, mut status) =
        (zeros(batch * order)?, zeros(batch * order * count)?, vec![0_i32; batch]);
    for (member, matrix) in elements.chunks_mut(order * order).enumerate() {
        let matrices = [
            Strided::column_major(matrix, [order, order]),
            Strided::column_major(&mut values[member * order..][..order], [order, 1]),
            Strided::column_major(&mut vectors[member * order * count..][..order * count], [order, count]),
            Strided::column_major(&mut status[member..=member], [1, 1]),
        ];
        // SAFETY: those are the task's matrices, each in a vector of this function's.
        unsafe { solver::solve(Task::Eig, DType::C128, &matrices, 3, false) };
    }
    let upload = |shape: &[usize], numbers: Vec<Complex64>| {
        Array::from_scalars(a.device(), shape, numbers.into_iter().map(Scalar::Complex), dtype)
    };
    let vectors = upload(&[batch, count, order], vectors)?.matrix_transpose();
    Ok(vec![upload(&[batch, order], values)?, vectors, Array::from_slice(a.device(), [batch], &status)])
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
