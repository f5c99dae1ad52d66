//! Vector norms, and the normalisations of layers.

use super::derivatives::{kept, over, precise_result, shares, symmetric, weighted};
use super::rows::{self, stages};
use super::statistics::{Origin, floats};
use super::{MAX_UNROLLED, count, kept_shape};
use crate::engine::{Arguments, Array, Attributes, Call, Operation, Output, Value};
use crate::error::{Result, ensure, error};
use crate::layout::Axes;
use crate::ops::Expr;
use crate::ops::composed::composed;
use crate::ops::scaled::{exponent, power_of_two};

const MATRIX_ORDERS: &str = match cfg!(feature = "linalg") {
    true => "'fro', 'nuc', 1, -1, 2, -2, inf or -inf",
    false => "'fro', 1, -1, inf or -inf; the others need the feature `linalg`",
};

impl Array {
    /// The square root of the sum of squares: a vector's length, or over two axes the Frobenius norm. It is right
    /// whenever it fits, however large or small the squares are.
    #[track_caller]
    pub fn norm(&self, axes: impl Into<Axes>) -> Array {
        self.derive("norm", || Ok(self.vector_norm(2.0, axes)))
    }

    /// `sum(abs(x) ** order) ** (1 / order)`. The order 0 counts the elements that are not zero, and the infinities
    /// give the largest and the smallest magnitude.
    #[track_caller]
    pub fn vector_norm(&self, order: f64, axes: impl Into<Axes>) -> Array {
        self.reduce("vector_norm", &axes.into(), Attributes::of("ord", order))
    }

    /// The norm of the matrices in two axes, for the order 1, 2 or infinity, or their negatives. The order 1 gives the
    /// largest sum of a column's magnitudes, infinity that of a row's, and 2 the largest singular value, which needs the
    /// feature `linalg`. The negatives give the smallest.
    #[track_caller]
    pub fn matrix_norm(&self, order: f64, axes: impl Into<Axes>) -> Array {
        let axes = axes.into();
        self.derive("norm", || {
            let along = axes.in_given_order(self.ndim())?;
            let (summed, other) = match (&along[..], order.abs()) {
                (&[rows, columns], 1.0) => (rows, columns),
                (&[rows, columns], f64::INFINITY) => (columns, rows),
                #[cfg(feature = "linalg")]
                ([_, _], 2.0) => return self.norm_of_singular_values(f64::INFINITY.copysign(order), &axes),
                ([_, _], _) => return Err(error!(Argument, "for two axes, `ord` must be {MATRIX_ORDERS}")),
                _ => {
                    return Err(error!(
                        Argument,
                        "`ord` needs one axis or two, not {along:?} of shape {:?}",
                        self.shape()
                    ));
                }
            };
            let sums = self.vector_norm(1.0, Axes::kept(summed));
            let extreme = sums.vector_norm(f64::INFINITY.copysign(order), Axes::kept(other));
            Ok(if axes.are_kept() { extreme } else { extreme.squeeze(&along[..]) })
        })
    }

    /// The sum of the singular values of the matrices in two axes.
    #[cfg(feature = "linalg")]
    #[track_caller]
    pub fn nuclear_norm(&self, axes: impl Into<Axes>) -> Array {
        self.derive("norm", || self.norm_of_singular_values(1.0, &axes.into()))
    }

    #[cfg(feature = "linalg")]
    fn norm_of_singular_values(&self, order: f64, axes: &Axes) -> Result<Array> {
        let along = axes.in_given_order(self.ndim())?;
        ensure!(along.len() == 2, Argument, "singular values need two axes, not {along:?} of shape {:?}", self.shape());
        let norm = self.moveaxis(&along[..], [-2, -1]).singular_values("norm")?.vector_norm(order, -1);
        if axes.are_kept() { norm.expand_dims(&along[..]) } else { norm }.cast(self.dtype().to_float().part())
    }

    /// `(x - mean) / sqrt(variance + epsilon)` over these axes. A scale and a shift that follow fuse with it.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// let x = Array::from_slice(&Device::best()?, [2, 2], &[1.0_f32, 3.0, 50.0, 10.0]);
    /// let y = x.layer_norm(-1, 1e-5) * 10.0 + 1.0;
    /// assert_eq!(y.round().to_vec::<f32>()?, [-9.0, 11.0, 11.0, -9.0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn layer_norm(&self, axes: impl Into<Axes>, epsilon: f64) -> Array {
        self.derive("layer_norm", || {
            Ok(self.reduce("layer_norm", &axes.into().resolve(self.ndim())?[..].into(), Attributes::of("eps", epsilon)))
        })
    }

    /// `x / sqrt(mean(x²) + epsilon)` over these axes. A scale that follows fuses with it.
    #[track_caller]
    pub fn rms_norm(&self, axes: impl Into<Axes>, epsilon: f64) -> Array {
        self.derive("rms_norm", || {
            Ok(self.reduce("rms_norm", &axes.into().resolve(self.ndim())?[..].into(), Attributes::of("eps", epsilon)))
        })
    }
}

pub(super) fn operations() -> Vec<Operation> {
    let reduced = |call: &Call<'_>| {
        ensure!(!call.attribute::<f64>("ord")?.is_nan(), Argument, "the order cannot be NaN");
        Ok(Output::new(kept_shape(call), call.operands()[0].dtype().to_float()))
    };
    let whole = |call: &Call<'_>| Ok(Output::new(call.operands()[0].shape(), call.operands()[0].dtype().to_float()));
    let along_axes = |operation: Operation| operation.attribute("axis", None::<isize>).attribute("keepdims", false);
    // Only the usual norm has stages. That of a short vector is better fused, as in all-pairs distances.
    let has_stages =
        |call: &Call<'_>| call.attribute("ord").is_ok_and(|order: f64| order == 2.0) && count(call) > MAX_UNROLLED;
    let layer_norm = (composed("layer_norm", whole, layer_norm).operand("x"))
        .optional_operand("weight", None::<f64>)
        .optional_operand("bias", None::<f64>)
        .attribute("eps", 1e-5)
        .attribute("axis", -1)
        .description("`(x - mean) / sqrt(var + eps) * weight + bias`.")
        .entry(scaled_and_shifted)
        .algorithm(rows::algorithm(stages::LAYER_NORM, Origin::First, |call| call.attribute("eps"), |_| true));
    let rms_norm = (composed("rms_norm", whole, rms_norm).operand("x").optional_operand("weight", None::<f64>))
        .attribute("eps", 1e-6)
        .attribute("axis", -1)
        .description("`x / sqrt(mean(x ** 2) + eps) * weight`.")
        .entry(|a| scaled(a, Array::rms_norm))
        .algorithm(rows::algorithm(stages::RMS_NORM, Origin::Zero, |call| call.attribute("eps"), |_| true));
    vec![
        along_axes(Operation::shorthand("norm").operand("x").attribute("ord", None::<f64>))
            .description("As `numpy.linalg.norm`.")
            .entry(|a| norm(&a.x()?, a.reduced_axes()?, a.get("ord")?)),
        (Operation::shorthand("matrix_norm").operand("x").attribute("ord", "fro").attribute("keepdims", false))
            .description("That norm of the matrices in the last two axes.")
            .entry(|a| {
                norm(&a.x()?, if a.get("keepdims")? { Axes::kept([-2, -1]) } else { [-2, -1].into() }, a.get("ord")?)
            }),
        along_axes(
            weighted(composed("vector_norm", reduced, vector_norm), norm_slopes).operand("x").attribute("ord", 2),
        )
        .description("`sum(abs(x) ** ord) ** (1 / ord)`, over any axes.")
        .entry(|a| Ok(a.x()?.vector_norm(a.get("ord")?, a.reduced_axes()?)))
        .algorithm(rows::algorithm(stages::NORM, Origin::Zero, |_| Ok(0.0), has_stages)),
        symmetric(layer_norm, |call, change| {
            let (x, y, change) = (call.operands()[0].unhalved()?, &call.results()[0], change.unhalved()?);
            let deviation = (x.var(kept(call)) + call.attribute::<f64>("eps")?).sqrt();
            Ok((&change - change.mean(kept(call)) - y * (y * &change).mean(kept(call))) / deviation)
        }),
        symmetric(rms_norm, |call, change| {
            let (x, y, change) = (call.operands()[0].unhalved()?, &call.results()[0], change.unhalved()?);
            Ok((&change - y * (y * &change).mean(kept(call))) / root_mean_square(call, &x)?)
        }),
    ]
}

fn norm(x: &Array, axes: Axes, order: Value) -> Result<Array> {
    match (order, axes.count().unwrap_or(x.ndim())) {
        (Value::None, _) => Ok(x.norm(axes)),
        (Value::Text(name), 2) if &*name == "fro" => Ok(x.norm(axes)),
        #[cfg(feature = "linalg")]
        (Value::Text(name), 2) if &*name == "nuc" => Ok(x.nuclear_norm(axes)),
        (Value::Text(_), _) => {
            Err(error!(Argument, "a named `ord` needs two axes, for which it must be {MATRIX_ORDERS}"))
        }
        (order, 1) => Ok(x.vector_norm(order.read()?, axes)),
        (order, _) => Ok(x.matrix_norm(order.read()?, axes)),
    }
}

fn scaled(a: &mut Arguments<'_>, normalise: fn(&Array, Axes, f64) -> Array) -> Result<Array> {
    let mut y = normalise(&a.x()?, a.axes()?, a.get("eps")?);
    if let Some(weight) = a.operand("weight", y.dtype())? {
        y *= weight;
    }
    Ok(y)
}

fn scaled_and_shifted(a: &mut Arguments<'_>) -> Result<Array> {
    let mut y = scaled(a, Array::layer_norm)?;
    if let Some(bias) = a.operand("bias", y.dtype())? {
        y += bias;
    }
    Ok(y)
}

/// `sqrt(sum(x²) / divisor)`. The elements are first scaled by a power of two, so that no square overflows and only those
/// underflow that do not count. Each use makes them anew, so that neither stores them.
pub(super) fn root_of_squares(call: &Call<'_>, x: impl Fn() -> Array, divisor: usize) -> Array {
    let (axes, first) = (call.axes(), x());
    if count(call) == 0 {
        return (first.sum(axes) / divisor).sqrt();
    }
    let (exponent, dtype) = (exponent(&Expr(first.abs().max(axes))), first.dtype());
    let squares = (x() * power_of_two(&-&exponent, dtype).0.expand_dims(axes)).square().sum(axes);
    if divisor == 1 { squares } else { squares / divisor }.sqrt() * power_of_two(&exponent, dtype).0
}

fn vector_norm(call: &Call<'_>) -> Result<Array> {
    let (x, axes) = (floats(call, Origin::Zero)?, call.axes());
    let norm = match call.attribute::<f64>("ord")? {
        0.0 => x.not_equal(0).sum(axes),
        1.0 => x.abs().sum(axes),
        2.0 => root_of_squares(call, || x.clone(), 1),
        f64::INFINITY if count(call) == 0 => x.sum(axes),
        f64::INFINITY => x.abs().max(axes),
        f64::NEG_INFINITY => x.abs().min(axes),
        // Such powers are closer to 1 than the elements are.
        order if order.abs() < 1.0 || count(call) == 0 => x.abs().pow(order).sum(axes).pow(order.recip()),
        order => {
            // In units of the element that counts most, no power is over 1.
            let most = if order > 0.0 { x.abs().max(axes) } else { x.abs().min(axes) };
            let unit = (most.isfinite() & most.not_equal(0)).select(&most, 1);
            (x.abs() / unit.expand_dims(axes)).pow(order).sum(axes).pow(order.recip()) * unit
        }
    };
    norm.cast(call.output()?.dtype())
}

fn norm_slopes(call: &Call<'_>) -> Result<Array> {
    let (x, order) = (call.operands()[0].unhalved()?, call.attribute::<f64>("ord")?);
    let norm = || precise_result(call, || x.vector_norm(order, call.axes()));
    Ok(match order {
        _ if order == 0.0 || x.is_empty() => x.zeros_like(),
        1.0 => x.sign(),
        2.0 => over(&x, &norm()),
        f64::INFINITY => x.sign() * shares(call, &x.abs(), Array::argmax)?,
        f64::NEG_INFINITY => x.sign() * shares(call, &x.abs(), Array::argmin)?,
        _ => {
            let norm = norm();
            let is_flat = x.equal(0) | norm.equal(0);
            let power = |base: &Array, exponent: f64| is_flat.select(1, base).pow(exponent);
            let slopes = match (order - 1.0) / 2.0 {
                // The ratio of an element to the norm may not fit where the slope does.
                half if order.abs() < 1.0 => (power(&x.abs(), half) / power(&norm, half)).square(),
                _ => power(&over(&x.abs(), &norm), order - 1.0),
            };
            is_flat.select(0, x.sign() * slopes)
        }
    })
}

fn root_mean_square(call: &Call<'_>, x: &Array) -> Result<Array> {
    Ok((x.square().mean(kept(call)) + call.attribute::<f64>("eps")?).sqrt())
}

fn rms_norm(call: &Call<'_>) -> Result<Array> {
    let x = floats(call, Origin::Zero)?;
    (&x / root_mean_square(call, &x)?).cast(call.output()?.dtype())
}

fn layer_norm(call: &Call<'_>) -> Result<Array> {
    let (x, axes) = (floats(call, Origin::First)?, Axes::kept(call.axes()));
    let mean = x.mean(axes.clone());
    // Each use centres anew, so that neither stores the centred values.
    let deviation = ((&x - &mean).square().mean(axes) + call.attribute::<f64>("eps")?).sqrt();
    ((x - mean) / deviation).cast(call.output()?.dtype())
}
