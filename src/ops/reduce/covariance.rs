//! Weighted means, and how variables vary together.

use std::borrow::Borrow;

use crate::dtype::DType;
use crate::engine::{Arguments, Array, Operation, Value};
use crate::error::{Result, ensure};
use crate::layout::{Axes, Dims};
use crate::ops::complex::by_parts;
use crate::ops::composed::short;
use crate::ops::integers::{coordinates, gap};
use crate::ops::vstack;

impl Array {
    /// The mean with weights, which have this array's shape or else its extents along the axes.
    #[track_caller]
    pub fn average(&self, weights: impl Borrow<Array>, axes: impl Into<Axes>) -> Array {
        let (weights, axes) = (weights.borrow(), axes.into());
        self.derive_with("average", [weights], || {
            let (along, shape) = (axes.in_given_order(self.ndim())?, self.shape());
            let dtype = DType::common_float([self.dtype(), weights.dtype()].into_iter());
            let mut spread = weights.astype(dtype.unhalved());
            if weights.shape() != shape {
                let fits = along.iter().map(|&axis| shape[axis]).collect::<Dims>()[..] == *weights.shape();
                ensure!(
                    fits,
                    Shape,
                    "weights of shape {:?} do not fit the axes {along:?} of shape {shape:?}",
                    weights.shape()
                );
                let added: Vec<_> = (along.len()..self.ndim()).collect();
                spread = spread.expand_dims(added).moveaxis((0..along.len()).collect::<Vec<_>>(), &along[..]);
            }
            Ok(((self.astype(dtype.unhalved()) * &spread).sum(axes.clone()) / spread.sum(axes)).astype(dtype))
        })
    }

    /// The covariance of each row with each row, with the divisor `n - ddof`. NumPy's default for that is 1. A single
    /// row gives a number.
    #[track_caller]
    pub fn cov(&self, ddof: usize) -> Array {
        self.derive("cov", || {
            let rows = centred_rows(self)?;
            let divisor = rows.shape()[1].saturating_sub(ddof);
            Ok((rows.matmul(&rows.conjugated().t()) / divisor).squeeze(..).astype(self.dtype().to_float()))
        })
    }

    /// Pearson's correlation of each row with each row.
    #[track_caller]
    pub fn corrcoef(&self) -> Array {
        self.derive("corrcoef", || {
            let rows = centred_rows(self)?;
            let units = &rows / rows.norm(Axes::kept(1));
            Ok(by_parts(&units.matmul(&units.conjugated().t()), |part| part.clip(-1, 1))
                .squeeze(..)
                .astype(self.dtype().to_float()))
        })
    }
}

/// A matrix of floats, each less its row's mean.
fn centred_rows(x: &Array) -> Result<Array> {
    let rows = float_rows(x, x.dtype().to_float().unhalved())?;
    (&rows - rows.mean(Axes::kept(1))).checked()
}

/// Integers are counted from their row's first, which keeps the digits of timestamps and changes no covariance.
fn float_rows(x: &Array, float: DType) -> Result<Array> {
    ensure!(x.ndim() <= 2, Shape, "shape {:?} has more than two axes", x.shape());
    let (rows, is_whole) = (vstack([x]).checked()?, !x.dtype().is_inexact() && !x.is_empty());
    Ok(if is_whole { gap(&rows, &rows.part(1, 0, 1)?, float) } else { rows.astype(float) })
}

pub(super) fn operations() -> Vec<Operation> {
    let of_variables =
        |name, entry| short(name, entry).operand("x|m").optional_operand("y", None::<f64>).attribute("rowvar", true);
    vec![
        short("average", |a| {
            let (x, axes) = (a.x()?, a.reduced_axes()?);
            let weights = a.optional_array("weights", Some(x.dtype().to_float()))?;
            Ok(weights.map_or_else(|| x.mean(axes.clone()), |weights| x.average(weights, axes.clone())))
        })
        .operand("x|a")
        .attribute("axis", None::<isize>)
        .optional_operand("weights", None::<f64>)
        .keywords_only()
        .attribute("keepdims", false)
        .description("The mean with weights."),
        of_variables("cov", |a| {
            let unbiased = usize::from(!a.get::<bool>("bias")?);
            Ok(variables(a)?.cov(a.get::<Option<usize>>("ddof")?.unwrap_or(unbiased)))
        })
        .attribute("bias", false)
        .attribute("ddof", None::<usize>)
        .description("The covariance of each row with each row, or with `rowvar=False` of the columns."),
        of_variables("corrcoef", |a| Ok(variables(a)?.corrcoef()))
            .description("Pearson's correlations, arranged as by `cov`."),
    ]
}

/// Those of `x` and then of `y`, as rows.
fn variables(a: &mut Arguments<'_>) -> Result<Array> {
    let (x, are_rows) = (a.x()?, a.get::<bool>("rowvar")?);
    let as_rows = |x: Array| if are_rows { x } else { x.t() };
    let Some(y) = a.get::<Option<Value>>("y")? else { return Ok(as_rows(x)) };
    let y = coordinates(y, a.device, x.dtype().to_float())?;
    let float = DType::common_float([x.dtype(), y.dtype()].into_iter());
    Ok(vstack([float_rows(&as_rows(x), float)?, float_rows(&as_rows(y), float)?]))
}
