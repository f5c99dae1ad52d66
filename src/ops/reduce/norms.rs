//! Vector norms and layer normalisation.

use super::statistics::floats;
use super::{count, kept_shape};
use crate::engine::{Array, Call, Operation, Options, Output};
use crate::error::{Result, ensure};
use crate::layout::Axes;
use crate::ops::Expr;
use crate::ops::composed::composed;
use crate::ops::scaled::{exponent, power_of_two};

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
        let axes = axes.into();
        self.derive("vector_norm", || {
            let options = self.options_along(&axes, order)?;
            let norm = self.device().call("vector_norm", [self], Some(&options));
            Ok(if axes.are_kept() { norm.expand_dims(&options.axes[..]) } else { norm })
        })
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
            Ok(self.device().call(
                "layer_norm",
                [self],
                Some(&self.options_along(&axes.into().resolve(self.ndim())?[..].into(), epsilon)?),
            ))
        })
    }

    fn options_along(&self, axes: &Axes, setting: f64) -> Result<Options> {
        Ok(Options { axes: axes.ascending(self.ndim())?, ..Options::with_settings(setting) })
    }
}

pub(super) fn operations() -> [Operation; 2] {
    let reduced = |call: &Call<'_>| {
        ensure!(!call.settings::<f64>()?.is_nan(), Argument, "the order cannot be NaN");
        Ok(Output::new(kept_shape(call), call.operands()[0].dtype().to_float()))
    };
    let whole = |call: &Call<'_>| Ok(Output::new(call.operands()[0].shape(), call.operands()[0].dtype().to_float()));
    [composed("vector_norm", reduced, vector_norm), composed("layer_norm", whole, layer_norm)]
        .map(Operation::with_options)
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
    let (x, axes) = (floats(call, "vector_norm")?, call.axes());
    let norm = match *call.settings::<f64>()? {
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

fn layer_norm(call: &Call<'_>) -> Result<Array> {
    let (x, axes) = (floats(call, "layer_norm")?, Axes::kept(call.axes()));
    let mean = x.mean(axes.clone());
    // Each use centres anew, so that neither stores the centred values.
    let deviation = ((&x - &mean).square().mean(axes) + *call.settings::<f64>()?).sqrt();
    ((x - mean) / deviation).cast(call.output()?.dtype())
}
