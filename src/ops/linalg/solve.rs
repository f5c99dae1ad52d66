//! Square systems, and inverses.

use super::failure::Check;
use super::stack::{System, anywhere, extents, matrix_shape, order_of, results, several, working_type};
use super::triangular::status_of_triangles;
use super::{derivatives, lu, team};
use crate::dtype::DType;
use crate::engine::{Array, Attributes, Call, Operation, Output};
use crate::error::Result;

impl Array {
    /// Solves `self @ x = b` by elimination with row pivoting. Leading axes broadcast, and `b` is a vector only if it
    /// has one axis. A singular matrix is an error at the next read, which names its place in the batch.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// let a = Array::from_slice(&Device::best()?, [2, 2], &[0.0_f32, 2.0, 4.0, 1.0]);
    /// let b = Array::from_slice(a.device(), [2], &[6.0_f32, 7.0]);
    /// assert_eq!(a.solve(&b).to_vec::<f32>()?, [1.0, 3.0]);
    /// assert!((a * 0.0).solve(&b).to_vec::<f32>().unwrap_err().message().contains("singular"));
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn solve(&self, b: &Array) -> Array {
        self.derive_with("solve", [b], || checked("solve", self, b))
    }

    /// As [`solve`](Array::solve), with an `i32` status for each matrix in place of the error. It is 0, or the place of
    /// the first zero pivot, counting from 1, and then that solution is NaN.
    #[track_caller]
    pub fn solve_with_status(&self, b: &Array) -> (Array, Array) {
        several("solve", &[self, b], || with_status(self, b)).into()
    }

    /// The inverse, with the error of [`solve`](Array::solve). To solve a system, that is quicker and more accurate.
    #[track_caller]
    pub fn inv(&self) -> Array {
        self.derive("inv", || inverse("inv", self))
    }

    /// The inverse, and the status of [`solve_with_status`](Array::solve_with_status).
    #[track_caller]
    pub fn inv_with_status(&self) -> (Array, Array) {
        several("inv", &[self], || with_status(self, &identity(self)?)).into()
    }
}

fn identity(a: &Array) -> Result<Array> {
    matrix_shape(a).map(|[rows, _]| Array::eye(a.device(), rows, rows, 0, working_type(&[a])))
}

pub(super) fn inverse(function: &str, a: &Array) -> Result<Array> {
    checked(function, a, &identity(a)?)
}

fn checked(function: &str, a: &Array, b: &Array) -> Result<Array> {
    let system = order_of(a).and_then(|_| System::new(a, b))?;
    let [x, status] = solve(&system.a, &system.b)?;
    Ok(system.restore(&Check::new(function, &system.batch, status)?.of(&x)?))
}

fn with_status(a: &Array, b: &Array) -> Result<[Array; 2]> {
    let system = order_of(a).and_then(|_| System::new(a, b))?;
    solve(&system.a, &system.b).map(|[x, status]| [system.restore(&x), system.restore_each(&status)])
}

/// For stacks.
pub(super) fn solve(a: &Array, b: &Array) -> Result<[Array; 2]> {
    results("solve", &[a, b], Attributes::default())
}

pub(super) fn operation() -> Operation {
    let rule =
        |call: &Call<'_>| call.exactly().map(|[_, b]| vec![Output::of(b), Output::new([extents(b)[0]], DType::I32)]);
    let by_factors = |call: &Call<'_>| {
        let [a, b] = call.exactly()?;
        let [factors, pivots] = lu::factor(a)?;
        let status = status_of_triangles(&factors)?;
        Ok(vec![status.equal(0).expand_dims([1, 2]).select(lu::solve(&factors, &pivots, b)?, f64::NAN), status])
    };
    let [thread, workgroup] = team::algorithms(lu::numbers, lu::eliminate);
    Operation::with_name("solve", rule)
        .forward(derivatives::solve_forward)
        .reverse(derivatives::solve_reverse)
        .algorithm(thread)
        .algorithm(workgroup)
        .algorithm(anywhere("by_factors", |_| 0.7, by_factors))
}
