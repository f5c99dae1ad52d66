//! Arrays as stacks of matrices: three axes, and a type of single or double precision.

use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Attributes, Call, Implementation};
use crate::error::{Result, ensure, error};
use crate::layout::{Axes, Dims, broadcast_shapes};
use crate::ops::Expr;
use crate::ops::scaled::{exponent, power_of_two};

/// The leading axes that a stack has merged into one.
#[derive(Clone)]
pub(super) struct Batch(Dims);

impl Batch {
    fn len(&self) -> usize {
        self.0.iter().fold(1, |count, &extent| count.saturating_mul(extent))
    }

    pub fn is_single(&self) -> bool {
        self.0.is_empty()
    }

    /// An array whose last two axes hold matrices, as a stack with this batch.
    pub fn stack(&self, x: &Array) -> Result<Array> {
        let matrix = &x.shape()[x.ndim() - 2..];
        x.broadcast_to([&self.0[..], matrix].concat()).reshape([self.len(), matrix[0], matrix[1]]).checked()
    }

    /// A result with these axes in place of its first.
    pub fn restore(&self, x: &Array) -> Array {
        x.reshape([&self.0[..], x.shape().get(1..).unwrap_or_default()].concat())
    }
}

/// Halves have too few digits to factor in.
pub(super) fn working_type(operands: &[&Array]) -> DType {
    DType::common_float(operands.iter().map(|x| x.dtype())).unhalved()
}

pub(super) fn matrix_shape(a: &Array) -> Result<[usize; 2]> {
    let shape = a.view()?.layout.shape();
    shape.last_chunk().copied().ok_or_else(|| error!(Shape, "needs a matrix or a stack of them, not shape {shape:?}"))
}

pub(super) fn order_of(a: &Array) -> Result<usize> {
    let [rows, columns] = matrix_shape(a)?;
    ensure!(rows == columns, Shape, "needs square matrices, not shape {:?}", a.shape());
    Ok(rows)
}

pub(super) fn stacked(a: &Array) -> Result<(Batch, Array)> {
    matrix_shape(a)?;
    let batch = Batch(a.shape()[..a.ndim() - 2].into());
    batch.stack(&a.cast(working_type(&[a]))?).map(|stack| (batch, stack))
}

pub(super) fn stacked_squares(a: &Array) -> Result<(Batch, Array)> {
    order_of(a).and_then(|_| stacked(a))
}

/// Matrices with their right-hand sides, as stacks.
pub(super) struct System {
    pub a: Array,
    pub b: Array,
    /// That of `a`.
    pub batch: Batch,
    /// The batch of the right-hand sides, and the columns of each, if they all became columns for one matrix.
    shared: Option<(Batch, usize)>,
    is_vector: bool,
}

impl System {
    /// As in NumPy 2, `b` is a vector only if it has one axis.
    pub fn new(a: &Array, b: &Array) -> Result<Self> {
        let ([rows, _], dtype, is_vector) = (matrix_shape(a)?, working_type(&[a, b]), b.ndim() == 1);
        let mismatch = |why| error!(Shape, "cannot solve for shapes {:?} and {:?}: {why}", a.shape(), b.shape());
        let sides = if is_vector { b.expand_dims(1) } else { b.clone() }.cast(dtype)?;
        let [height, columns] = matrix_shape(&sides).map_err(|_| mismatch("the second needs an axis"))?;
        if height != rows {
            return Err(mismatch("the numbers of rows differ"));
        }
        let leading = [a, &sides].map(|x| &x.shape()[..x.ndim() - 2]);
        let whole = broadcast_shapes(leading.into_iter()).map_err(|_| mismatch("the leading axes do not broadcast"))?;
        let (whole, own) = (Batch(whole), Batch(leading[0].into()));
        let (a, b) = (a.cast(dtype)?, whole.stack(&sides)?);
        if own.len() == 1 && whole.len() > 1 {
            let b = b.permute_dims([1, 0, 2]).reshape([1, rows, whole.len() * columns]).checked()?;
            return Ok(Self { a: own.stack(&a)?, b, batch: own, shared: Some((whole, columns)), is_vector });
        }
        Ok(Self { a: whole.stack(&a)?, b, batch: whole, shared: None, is_vector })
    }

    /// A stack with a column for each of `b`'s, in the shape that the caller expects.
    pub fn restore(&self, x: &Array) -> Array {
        let x = match (&self.shared, x.shape()) {
            (Some((batch, columns)), &[_, rows, _]) => {
                batch.restore(&x.reshape([rows, batch.len(), *columns]).permute_dims([1, 0, 2]))
            }
            _ => self.batch.restore(x),
        };
        if self.is_vector { x.squeeze(-1) } else { x }
    }

    /// The same for a stack with something about each matrix.
    pub fn restore_each(&self, x: &Array) -> Array {
        let Some((batch, _)) = &self.shared else { return self.batch.restore(x) };
        x.reshape(x.shape().get(1..).unwrap_or_default())
            .broadcast_to([&batch.0[..], x.shape().get(1..).unwrap_or_default()].concat())
    }
}

/// The extents of a stack.
pub(super) fn extents(x: &Array) -> [usize; 3] {
    x.shape().try_into().unwrap_or_default()
}

/// Those of a call's first operand.
pub(super) fn first_extents(call: &Call<'_>) -> ([usize; 3], DType) {
    call.operands().first().map_or(([0; 3], DType::F32), |a| (extents(a), a.dtype()))
}

/// Calls an operation on stacks.
#[track_caller]
pub(super) fn results<const N: usize>(name: &str, operands: &[&Array], attributes: Attributes) -> Result<[Array; N]> {
    let results = operands[0].device().call_all(name, operands.iter().copied(), Some(&attributes))?.into_vec();
    results.try_into().map_err(|_| error!(Argument, "{name} does not have {N} results"))
}

/// Runs the body of a public method with several results. An error reaches them all.
#[track_caller]
pub(super) fn several<const N: usize>(
    name: &str,
    operands: &[&Array],
    body: impl FnOnce() -> Result<[Array; N]>,
) -> [Array; N] {
    let mut results = None;
    let outcome = operands[0].derive_with(name, operands[1..].iter().copied(), || {
        let made = body()?;
        made.iter().try_for_each(|result| result.view().map(drop))?;
        Ok(results.insert(made)[0].clone())
    });
    results.unwrap_or_else(|| std::array::from_fn(|_| outcome.clone()))
}

pub(super) type Method = fn(&Call<'_>) -> Result<Vec<Array>>;

/// Asks a method only about operands that have elements.
pub(super) fn implement(call: &Call<'_>, method: impl Fn(&Call<'_>) -> Result<Vec<Array>>) -> Result<Implementation> {
    if call.operands().iter().any(Array::is_empty) {
        let zeros = call.outputs().iter().map(|output| Array::zeros(call.device(), output.shape(), output.dtype()));
        return Ok(Implementation::composition(zeros));
    }
    method(call).map(Implementation::composition)
}

pub(super) fn anywhere(name: &str, score: fn(&Call<'_>) -> f32, method: Method) -> Algorithm {
    Algorithm::with_name(name).suitability(score).implementation(move |call| implement(call, method))
}

pub(super) fn on_gpus(name: &str, score: fn(&Call<'_>) -> f32, method: Method) -> Algorithm {
    Algorithm::with_name(name).suitability(score).implementation_for_gpus(move |call| implement(call, method))
}

impl Array {
    pub(super) fn adjoint(&self) -> Array {
        self.conjugated().matrix_transpose()
    }

    pub(super) fn main_diagonal(&self) -> Array {
        self.diagonal(0, -2, -1)
    }

    /// In this array's type.
    pub(super) fn identity_like(&self, rows: usize, columns: usize) -> Array {
        Array::eye(self.device(), rows, columns, 0, self.dtype())
    }

    /// Where matrices of this shape have the diagonal that is `offset` above the main one.
    pub(super) fn on_diagonal(&self, order: usize, offset: isize) -> Array {
        Array::eye(self.device(), order, order, offset, DType::Bool)
    }

    /// Matrices with these vectors on their diagonals.
    pub(super) fn as_diagonal(&self) -> Array {
        self.on_diagonal(self.shape().last().copied().unwrap_or(0), 0).select(self.expand_dims(-2), 0)
    }

    pub(super) fn squared_magnitudes(&self) -> Array {
        if self.dtype().is_complex() { self.real().square() + self.imag().square() } else { self.square() }
    }
}

/// The distance from 1 to the next number.
pub(super) fn epsilon(dtype: DType) -> f64 {
    dtype.finfo().map_or(0.0, |limits| limits.eps)
}

/// A stack whose largest elements are near 1, so that no sum of squares overflows and none that counts underflows.
pub(super) struct Normalised {
    pub values: Array,
    /// The powers of two that they were divided by.
    pub units: Array,
    pub largest: Array,
}

impl Normalised {
    pub fn along(a: &Array, axes: &[usize]) -> Self {
        let sizes = if a.dtype().is_complex() { a.real().abs().maximum(a.imag().abs()) } else { a.abs() };
        let (largest, dtype) = (sizes.max(Axes::kept(axes)), a.dtype().part());
        let exponent = exponent(&Expr(largest.clone()));
        Self { values: a * power_of_two(&-&exponent, dtype).0, units: power_of_two(&exponent, dtype).0, largest }
    }

    /// Each whole matrix, with zeros in place of one that is not finite.
    pub fn finite(a: &Array) -> Self {
        let Self { values, units, largest } = Self::along(a, &[1, 2]);
        Self { values: largest.isfinite().select(values, 0), units: largest.equal(0).select(0, units), largest }
    }

    /// The results of a decomposition of these values, for the original: eigenvalues or singular values, stacks of
    /// vectors, and last the status. A matrix that failed has NaN.
    pub fn restore(&self, mut results: Vec<Array>) -> Vec<Array> {
        let Some(status) = results.pop() else { return results };
        let is_sound = self.largest.isfinite() & status.equal(0).expand_dims([1, 2]);
        let restored = results.iter().map(|result| match result.ndim() {
            2 => is_sound.squeeze(2).select(result * self.units.squeeze(2), f64::NAN),
            _ => is_sound.select(result, f64::NAN),
        });
        restored.chain([(!&is_sound).squeeze([1, 2]).astype(DType::I32)]).collect()
    }
}
