//! Reductions and normalisations that are composed of others.

use super::derivatives::{kept, over, precise_result, spread, symmetric, weighted};
use super::rows::{self, stages};
use super::{count, declared, kept_shape, norms, with_dtype};
use crate::dtype::DType;
use crate::engine::{Algorithm, Arguments, Array, Attributes, Call, Implementation, Operation, Output};
use crate::error::{Result, error};
use crate::layout::Axes;
use crate::ops::{Expr, integers};

/// Gets the first operand as [`floats`], and the reduced axes as kept ones.
type Compose = fn(&Call<'_>, &Array, Axes) -> Result<Array>;

pub(super) fn operations() -> Vec<Operation> {
    vec![mean(), var(), std(), logsumexp(), softmax(), log_softmax()]
}

fn mean() -> Operation {
    let mean = statistic("mean", Extent::Reduced, Origin::Zero, |call, x, _| {
        Ok(integers::mean(&call.operands()[0], call.axes()).unwrap_or_else(|| x.sum(call.axes()) / count(call)))
    });
    with_dtype(mean).description("The mean.")
}

fn var() -> Operation {
    // Two passes, since the mean of the squares loses everything far from zero.
    let var = statistic("var", Extent::Reduced, Origin::First, |call, x, axes| {
        Ok((x - x.mean(axes)).square().sum(call.axes()) / divisor(call)?)
    });
    with_ddof(var, stages::VAR).description("The variance, with the divisor `n - ddof`.")
}

fn std() -> Operation {
    let std = statistic("std", Extent::Reduced, Origin::First, |call, x, axes| {
        let mean = x.mean(axes);
        Ok(norms::root_of_squares(call, || x - &mean, divisor(call)?))
    });
    weighted(with_ddof(std, stages::STD).description("The square root of `var`."), |call| {
        let (x, ddof) = (call.operands()[0].unhalved()?, call.attribute("ddof")?);
        let deviation = precise_result(call, || x.std_ddof(call.axes(), ddof));
        let slopes = over(&(&x - x.mean(kept(call))), &deviation) / divisor(call)?;
        // They add up to 0 but for the mean's rounding error, which is all that there is to nearly equal elements.
        Ok(&slopes - slopes.mean(kept(call)))
    })
}

fn with_ddof(operation: Operation, stages: &'static [stages::Stage]) -> Operation {
    let entry = |a: &mut Arguments<'_>| {
        let (x, ddof) = (a.x()?, Attributes::of("ddof", a.get::<usize>("ddof")?));
        let x = match a.get::<Option<DType>>("dtype")? {
            // That is the type of their result in any case, and they keep their digits.
            Some(DType::F32) if !x.dtype().is_inexact() => x,
            Some(dtype) if x.dtype().is_complex() && dtype.is_float() => x.astype(dtype.to_complex()),
            Some(dtype) if dtype.is_inexact() => x.astype(dtype),
            Some(dtype) => return Err(error!(Type, "needs a float type, not {dtype}")),
            None => x,
        };
        Ok(x.reduce(a.operation.name(), &a.reduced_axes()?, ddof))
    };
    let operation = operation.operand("x|a").attribute("axis", None::<isize>).attribute("dtype", None::<DType>);
    (operation.keywords_only().attribute("ddof|correction", 0).attribute("keepdims", false).entry(entry))
        .algorithm(rows::algorithm(stages, Origin::First, |call| Ok(divisor(call)? as f64), |_| true))
}

fn logsumexp() -> Operation {
    let logsumexp = statistic("logsumexp", Extent::Reduced, Origin::Zero, |call, x, axes| {
        if count(call) == 0 {
            return Ok(x.sum(call.axes()).log());
        }
        let shift = finite_max(x, axes);
        Ok(log_of_sum(call, x - &shift) + shift.squeeze(call.axes()))
    });
    weighted(declared(logsumexp), exponential_shares)
        .description("`log(sum(exp(x)))`, without overflow on the way.")
        .algorithm(rows::algorithm(stages::LOGSUMEXP, Origin::Zero, |_| Ok(0.0), |_| true))
}

/// The softmax, in which infinite elements share all, and a row of −∞ has nothing to share.
fn exponential_shares(call: &Call<'_>) -> Result<Array> {
    let (x, total) = (call.operands()[0].unhalved()?, spread(call, &call.results()[0]));
    let finite = total.isinf().select(x.equal(&total).select(x.zeros_like(), f64::NEG_INFINITY), &x);
    Ok(total.equal(f64::NEG_INFINITY).select(0, finite.softmax(call.axes())))
}

fn softmax() -> Operation {
    let softmax = normalisation("softmax", stages::SOFTMAX, |_, x, axes| {
        let weights = (x - x.max(axes.clone())).exp();
        Ok(&weights / weights.sum(axes))
    });
    symmetric(softmax.description("`exp(x)`, scaled to sum to 1 over these axes."), |call, change| {
        let y = &call.results()[0];
        Ok(y * (change - (y * change).sum(kept(call))))
    })
}

fn log_softmax() -> Operation {
    normalisation("log_softmax", stages::LOG_SOFTMAX, |call, x, axes| {
        let shifted = x - finite_max(x, axes);
        Ok(&shifted - log_of_sum(call, shifted.clone()).expand_dims(call.axes()))
    })
    .description("The logarithm of `softmax`, without underflow on the way.")
    .forward(|call, _, tangent| Ok(vec![tangent - (call.results()[0].exp() * tangent).sum(kept(call))]))
    .reverse(|call, _, gradients| Ok(&gradients[0] - call.results()[0].exp() * gradients[0].sum(kept(call))))
}

fn normalisation(name: &str, stages: &'static [stages::Stage], compose: Compose) -> Operation {
    (statistic(name, Extent::Whole, Origin::Largest, compose).operand("x").attribute("axis", -1))
        .entry(|a| Ok(a.x()?.normalise(a.operation.name(), &a.axes()?)))
        .algorithm(rows::algorithm(stages, Origin::Largest, |_| Ok(0.0), |_| true))
}

/// What wide integers are measured from. If an operation does not depend on that, one of their own keeps the digits in
/// which they differ.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Zero,
    First,
    Largest,
}

/// The first operand in a float type that has room for sums.
pub(super) fn floats(call: &Call<'_>, origin: Origin) -> Result<Array> {
    let x = &call.operands()[0];
    let origin = match origin {
        Origin::Zero => None,
        _ if !integers::is_wide(x.dtype()) || x.is_empty() => None,
        Origin::First => Some(call.axes().iter().try_fold(x.clone(), |x, &axis| x.part(axis, 0, 1))?),
        Origin::Largest => Some(x.max(Axes::kept(call.axes()))),
    };
    origin.map_or_else(
        || x.cast(call.output()?.dtype().unhalved()),
        |origin| integers::difference(x, &origin).0.checked(),
    )
}

/// `log(sum(exp(x)))`, which keeps its digits where the largest element is 0 and the others are far below.
fn log_of_sum(call: &Call<'_>, x: Array) -> Array {
    let terms = Expr(x).map_internal("apart_exp").0;
    Expr(terms.reduce("sum_apart", &call.axes().into(), Attributes::default())).map_internal("apart_log").0
}

/// The count, less the degrees of freedom that the call says are lost.
fn divisor(call: &Call<'_>) -> Result<usize> {
    Ok(count(call).saturating_sub(call.attribute("ddof")?))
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

fn statistic(name: &str, result: Extent, origin: Origin, compose: Compose) -> Operation {
    let rule = move |call: &Call<'_>| {
        let x = &call.operands()[0];
        let shape = if result == Extent::Reduced { kept_shape(call) } else { x.shape().into() };
        Ok(vec![Output::new(shape, x.dtype().to_float())])
    };
    let algorithm = Algorithm::with_name("composed").suitability(|_| 0.5).implementation(move |call| {
        let dtype = call.output()?.dtype();
        let x = floats(call, origin)?;
        let nothing_to_do = result == Extent::Whole && x.is_empty();
        let y = if nothing_to_do { x } else { compose(call, &x, Axes::kept(call.axes()))? };
        Ok(Implementation::composition([y.cast(dtype)?]))
    });
    Operation::with_name(name, rule).algorithm(algorithm)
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
        self.reduce("var", &axes.into(), Attributes::of("ddof", ddof))
    }

    /// The square root of [`var`](Array::var).
    #[track_caller]
    pub fn std(&self, axes: impl Into<Axes>) -> Array {
        self.std_ddof(axes, 0)
    }

    /// The square root of [`var_ddof`](Array::var_ddof).
    #[track_caller]
    pub fn std_ddof(&self, axes: impl Into<Axes>, ddof: usize) -> Array {
        self.reduce("std", &axes.into(), Attributes::of("ddof", ddof))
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
        self.derive(name, || Ok(self.reduce(name, &axes.resolve(self.ndim())?[..].into(), Attributes::default())))
    }
}
