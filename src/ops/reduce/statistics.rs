//! Reductions and normalisations that are composed of others.

use super::reducer::SUM_APART;
use super::{MAX_UNROLLED, count, kept_shape, norms, tree, unroll};
use crate::engine::{Algorithm, Array, Call, Implementation, Operation, Output};
use crate::error::Result;
use crate::layout::Axes;
use crate::ops::{Expr, integers};

/// Gets the first operand as [`floats`], and the reduced axes as kept ones.
type Compose = fn(&Call<'_>, &Array, Axes) -> Result<Array>;

pub(super) fn operations() -> [Operation; 6] {
    [
        statistic("mean", Extent::Reduced, |call, x, _| {
            Ok(integers::mean(&call.operands()[0], call.axes()).unwrap_or_else(|| x.sum(call.axes()) / count(call)))
        }),
        // Two passes, since the mean of the squares loses everything far from zero.
        statistic("var", Extent::Reduced, |call, x, axes| {
            Ok((x - x.mean(axes)).square().sum(call.axes()) / divisor(call))
        }),
        statistic("std", Extent::Reduced, |call, x, axes| {
            let mean = x.mean(axes);
            Ok(norms::root_of_squares(call, || x - &mean, divisor(call)))
        }),
        statistic("logsumexp", Extent::Reduced, |call, x, axes| {
            if count(call) == 0 {
                return Ok(x.sum(call.axes()).log());
            }
            let shift = finite_max(x, axes);
            Ok(log_of_sum(call, x - &shift)? + shift.squeeze(call.axes()))
        }),
        statistic("softmax", Extent::Whole, |_, x, axes| {
            let weights = (x - x.max(axes.clone())).exp();
            Ok(&weights / weights.sum(axes))
        }),
        statistic("log_softmax", Extent::Whole, |call, x, axes| {
            let shifted = x - finite_max(x, axes);
            Ok(&shifted - log_of_sum(call, shifted.clone())?.expand_dims(call.axes()))
        }),
    ]
}

/// The first operand in a float type that has room for sums. Where the operation does not depend on the origin, wide
/// integers are measured from one of their own, which keeps the digits in which they differ.
pub(super) fn floats(call: &Call<'_>, operation: &str) -> Result<Array> {
    let x = &call.operands()[0];
    let origin = match operation {
        _ if !integers::is_wide(x.dtype()) || x.is_empty() => None,
        "var" | "std" | "layer_norm" => Some(call.axes().iter().try_fold(x.clone(), |x, &axis| x.part(axis, 0, 1))?),
        "softmax" | "log_softmax" => Some(x.max(Axes::kept(call.axes()))),
        _ => None,
    };
    origin.map_or_else(
        || x.cast(call.output()?.dtype().unhalved()),
        |origin| integers::difference(x, &origin).0.checked(),
    )
}

/// `log(sum(exp(x)))`, which keeps its digits where the largest element is 0 and the others are far below.
fn log_of_sum(call: &Call<'_>, x: Array) -> Result<Array> {
    let reduce = if count(call) <= MAX_UNROLLED { unroll } else { tree };
    Ok(Expr(reduce(&SUM_APART, call, &Expr(x).map_internal("apart_exp").0)?).map_internal("apart_log").0)
}

/// The count, less the degrees of freedom that the call says are lost.
pub(super) fn divisor(call: &Call<'_>) -> usize {
    count(call).saturating_sub(call.literal(1).map_or(0, |ddof| ddof.to_i64() as usize))
}

/// What to subtract before `exp`. Subtracting an infinity would give NaN.
fn finite_max(x: &Array, axes: Axes) -> Array {
    let largest = x.max(axes);
    largest.isfinite().select(&largest, 0)
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Reduced,
    Whole,
}

fn statistic(name: &'static str, result: Extent, compose: Compose) -> Operation {
    let rule = move |call: &Call<'_>| {
        let x = &call.operands()[0];
        let shape = if result == Extent::Reduced { kept_shape(call) } else { x.shape().into() };
        Ok(vec![Output::new(shape, x.dtype().to_float())])
    };
    let algorithm = Algorithm::with_name("composed").suitability(|_| 0.5).implementation(move |call| {
        let dtype = call.output()?.dtype();
        let x = floats(call, name)?;
        let nothing_to_do = result == Extent::Whole && x.is_empty();
        let y = if nothing_to_do { x } else { compose(call, &x, Axes::kept(call.axes()))? };
        Ok(Implementation::composition([y.cast(dtype)?]))
    });
    Operation::with_name(name, rule).with_options().algorithm(algorithm)
}

impl Array {
    /// The mean squared distance from the mean.
    #[track_caller]
    pub fn var(&self, axes: impl Into<Axes>) -> Array {
        self.var_ddof(axes, 0)
    }

    /// The variance with the divisor `n - ddof`. A `ddof` of 1 gives the unbiased estimate.
    #[track_caller]
    pub fn var_ddof(&self, axes: impl Into<Axes>, ddof: usize) -> Array {
        self.reduce("var", &axes.into(), Some(ddof.into()))
    }

    /// The square root of [`var`](Array::var).
    #[track_caller]
    pub fn std(&self, axes: impl Into<Axes>) -> Array {
        self.std_ddof(axes, 0)
    }

    /// The square root of [`var_ddof`](Array::var_ddof).
    #[track_caller]
    pub fn std_ddof(&self, axes: impl Into<Axes>, ddof: usize) -> Array {
        self.reduce("std", &axes.into(), Some(ddof.into()))
    }

    /// `exp(x)`, scaled to sum to 1 over these axes.
    #[track_caller]
    pub fn softmax(&self, axes: impl Into<Axes>) -> Array {
        self.normalise("softmax", &axes.into())
    }

    /// The logarithm of [`softmax`](Array::softmax), without underflow on the way.
    #[track_caller]
    pub fn log_softmax(&self, axes: impl Into<Axes>) -> Array {
        self.normalise("log_softmax", &axes.into())
    }

    #[track_caller]
    fn normalise(&self, name: &str, axes: &Axes) -> Array {
        self.derive(name, || Ok(self.reduce(name, &axes.resolve(self.ndim())?[..].into(), None)))
    }
}
