//! Reductions and normalisations that are composed of others.

use super::{count, kept_shape};
use crate::engine::{Algorithm, Array, Call, Implementation, Operation, Output};
use crate::layout::Axes;

/// Gets the first operand as floats, and the reduced axes as kept ones.
type Compose = fn(&Call<'_>, &Array, Axes) -> Array;

pub(super) fn operations() -> [Operation; 6] {
    [
        statistic("mean", Extent::Reduced, |call, x, _| x.sum(call.axes()) / count(call)),
        statistic("var", Extent::Reduced, variance),
        statistic("std", Extent::Reduced, |call, x, axes| variance(call, x, axes).sqrt()),
        statistic("logsumexp", Extent::Reduced, |call, x, axes| {
            if count(call) == 0 {
                return x.sum(call.axes()).log();
            }
            let shift = finite_max(x, axes);
            (x - &shift).exp().sum(call.axes()).log() + shift.squeeze(call.axes())
        }),
        statistic("softmax", Extent::Whole, |_, x, axes| {
            let weights = (x - x.max(axes.clone())).exp();
            &weights / weights.sum(axes)
        }),
        statistic("log_softmax", Extent::Whole, |_, x, axes| {
            let shifted = x - finite_max(x, axes.clone());
            &shifted - shifted.exp().sum(axes).log()
        }),
    ]
}

/// Two passes, since the mean of the squares loses everything far from zero.
fn variance(call: &Call<'_>, x: &Array, axes: Axes) -> Array {
    (x - x.mean(axes)).square().sum(call.axes()) / divisor(call)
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

fn statistic(name: &str, result: Extent, compose: Compose) -> Operation {
    let rule = move |call: &Call<'_>| {
        let x = &call.operands()[0];
        let shape = if result == Extent::Reduced { kept_shape(call) } else { x.shape().into() };
        Ok(vec![Output::new(shape, x.dtype().to_float())])
    };
    let algorithm = Algorithm::with_name("composed").suitability(|_| 0.5).implementation(move |call| {
        let dtype = call.output()?.dtype();
        let x = call.operands()[0].cast(dtype.unhalved())?;
        let nothing_to_do = result == Extent::Whole && x.is_empty();
        let y = if nothing_to_do { x } else { compose(call, &x, Axes::kept(call.axes())) };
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
