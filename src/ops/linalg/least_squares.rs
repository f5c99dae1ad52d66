//! What drops small singular values: the rank, the pseudo-inverse and least squares.

use super::failure::Check;
use super::stack::{System, anywhere, epsilon, extents, first_extents, matrix_shape, results, several, stacked};
use super::{derivatives, qr, svd};
use crate::dtype::DType;
use crate::engine::{Array, Attributes, Call, Operation, Output};
use crate::error::{Result, ensure};
use crate::layout::Axes;
use crate::ops::concat;

/// The results of [`Array::lstsq`]. Each is computed only if it is used.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LeastSquares {
    /// The shortest `x` among those that bring `a @ x` nearest to `b`.
    pub solution: Array,
    /// For each column of `b`, the sum of the squares of `b - a @ x`, whatever the rank is.
    pub residuals: Array,
    /// The number of singular values that counted, as `i32`.
    pub rank: Array,
    /// Those of `a`, descending.
    pub singular_values: Array,
}

impl Array {
    /// The number of singular values above `rtol` times the largest, as `i32`. The default is NumPy's: the type's
    /// epsilon times the longer side.
    #[track_caller]
    pub fn matrix_rank(&self, rtol: Option<f64>) -> Array {
        self.derive("matrix_rank", || {
            let ([rows, columns], s) = (matrix_shape(self)?, self.stop_gradient().singular_values("matrix_rank")?);
            Ok(rank(&s, given(rtol)?.unwrap_or(epsilon(s.dtype()) * rows.max(columns) as f64)))
        })
    }

    /// The Moore–Penrose inverse. Singular values up to `rtol` times the largest count as zero. The default is a little
    /// above the rounding errors, and grows only slowly with the length of a tall matrix.
    #[track_caller]
    pub fn pinv(&self, rtol: Option<f64>) -> Array {
        self.derive("pinv", || {
            let (batch, a) = stacked(self)?;
            let [inverse, status] = pseudo_inverse(&a, cutoff(&a, rtol)?)?;
            Check::new("pinv", &batch, status)?.restored(&inverse)
        })
    }

    /// The least-squares solution of `self @ x = b`, for a matrix of any shape and rank. Shapes are as in
    /// [`solve`](Array::solve), and `rtol` is that of [`pinv`](Array::pinv).
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// let a = Array::from_slice(&Device::best()?, [3, 2], &[1.0_f32, 0.0, 1.0, 1.0, 1.0, 2.0]);
    /// let b = Array::from_slice(a.device(), [3], &[5.0_f32, 8.0, 11.0]);
    /// assert_eq!(a.lstsq(&b, None).solution.round().to_vec::<f32>()?, [5.0, 3.0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn lstsq(&self, b: &Array, rtol: Option<f64>) -> LeastSquares {
        let [solution, residuals, rank, singular_values] = several("lstsq", &[self, b], || {
            let system = System::new(self, b)?;
            let rtol = cutoff(&system.a, rtol)?;
            let [x, s, status] = fit(&system.a, &system.b, rtol)?;
            let check = Check::new("lstsq", &system.batch, status)?;
            let (x, s) = (check.of(&x)?, check.of(&s)?);
            let squares = (&system.b - system.a.matmul(&x)).squared_magnitudes().sum(Axes::kept(1));
            let squares = system.restore(&squares);
            let residuals = if b.ndim() == 1 { squares } else { squares.squeeze(-2) };
            Ok([system.restore(&x), residuals, system.restore_each(&rank(&s, rtol)), system.restore_each(&s)])
        });
        LeastSquares { solution, residuals, rank, singular_values }
    }
}

fn given(rtol: Option<f64>) -> Result<Option<f64>> {
    ensure!(rtol.is_none_or(|rtol| rtol >= 0.0), Argument, "the tolerance must be 0 or more");
    Ok(rtol)
}

/// With epsilon times the longer side, a million rows of `f32` would lose every direction under an eighth of the largest.
fn cutoff(a: &Array, rtol: Option<f64>) -> Result<f64> {
    let [_, rows, columns] = extents(a);
    let (long, short) = (rows.max(columns), rows.min(columns));
    Ok(given(rtol)?.unwrap_or(epsilon(a.dtype()) * long.min(short.max(long.isqrt()).max(64)) as f64))
}

fn counts(s: &Array, rtol: f64) -> Array {
    s.greater(s.slice(crate::s![.., ..s.shape().last().map_or(0, |&count| count.min(1))]) * rtol)
}

fn rank(s: &Array, rtol: f64) -> Array {
    let (batch, count) = s.shape().split_at(s.ndim().saturating_sub(1));
    let stack = s.reshape([batch.iter().product(), count.iter().product::<usize>()]);
    counts(&stack, rtol).astype(DType::I32).sum(1).astype(DType::I32).reshape(batch)
}

/// The rows of a stack over the singular values, or zeros for those that do not count.
fn over_values(x: &Array, s: &Array, rtol: f64) -> Array {
    (counts(s, rtol) | s.isnan()).expand_dims(2).select(x / s.expand_dims(2), 0)
}

fn pseudo_inverse(a: &Array, rtol: f64) -> Result<[Array; 2]> {
    let [_, rows, columns] = extents(a);
    if rows < columns {
        return pseudo_inverse(&a.adjoint(), rtol).map(|[inverse, status]| [inverse.adjoint(), status]);
    }
    results("pinv", &[a], Attributes::of("cutoff", rtol))
}

/// The solution, the singular values and the status.
fn fit(a: &Array, b: &Array, rtol: f64) -> Result<[Array; 3]> {
    let ([_, rows, columns], sides) = (extents(a), extents(b)[2]);
    // The vectors have no derivative where singular values repeat, but the pseudo-inverse does.
    if a.is_traced() || b.is_traced() {
        let ([inverse, status], [s, ..]) = (pseudo_inverse(a, rtol)?, svd::decompose(a, false)?);
        return Ok([inverse.matmul(b), s, status]);
    }
    // The reflections that make a tall matrix a triangle carry `b` along, so no Q is formed.
    if sides <= columns && rows > columns + sides {
        let triangle = qr::factor(&concat([a, b], 2), 0)?[1].part(1, 0, columns)?;
        return fit(&triangle.part(2, 0, columns)?, &triangle.part(2, columns, sides)?, rtol);
    }
    let [s, u, v, status] = svd::decompose(a, true)?;
    Ok([v.matmul(&over_values(&u.adjoint().matmul(b), &s, rtol)), s, status])
}

pub(super) fn operation() -> Operation {
    let rule = |call: &Call<'_>| {
        let ([batch, rows, columns], dtype) = first_extents(call);
        Ok(vec![Output::new([batch, columns, rows], dtype), Output::new([batch], DType::I32)])
    };
    let by_svd = |call: &Call<'_>| {
        let [s, u, v, status] = svd::decompose(&call.operands()[0], true)?;
        Ok(vec![v.matmul(&over_values(&u.adjoint(), &s, call.attribute("cutoff")?)), status])
    };
    Operation::with_name("pinv", rule)
        .forward(derivatives::pinv_forward)
        .reverse(derivatives::pinv_reverse)
        .algorithm(anywhere("by_svd", |_| 0.5, by_svd))
}
