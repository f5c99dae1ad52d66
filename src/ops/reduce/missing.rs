//! Reductions that leave NaN out. Integers have none, and get the plain ones.

use super::over_axes;
use crate::dtype::DType;
use crate::engine::{Arguments, Array, Operation};
use crate::error::{Result, ensure, error};
use crate::layout::Axes;
use crate::ops::composed::short;

impl Array {
    /// The sum of the elements that are not NaN.
    #[track_caller]
    pub fn nansum(&self, axes: impl Into<Axes>) -> Array {
        self.skipping_nan("nansum", axes.into(), Array::sum, |x, axes| x.nan_as(0.0).sum(axes))
    }

    /// The product of the elements that are not NaN.
    #[track_caller]
    pub fn nanprod(&self, axes: impl Into<Axes>) -> Array {
        self.skipping_nan("nanprod", axes.into(), Array::prod, |x, axes| x.nan_as(1.0).prod(axes))
    }

    /// The mean of the elements that are not NaN, or NaN if there are none.
    #[track_caller]
    pub fn nanmean(&self, axes: impl Into<Axes>) -> Array {
        self.skipping_nan("nanmean", axes.into(), Array::mean, |x, axes| {
            x.nan_as(0.0).sum(axes.clone()) / x.count_numbers(axes)
        })
    }

    /// The variance of the `n` elements that are not NaN, with the divisor `n - ddof`. NaN unless that is positive.
    #[track_caller]
    pub fn nanvar(&self, axes: impl Into<Axes>, ddof: usize) -> Array {
        self.skipping_nan(
            "nanvar",
            axes.into(),
            |x, axes| x.var_ddof(axes, ddof),
            |x, axes| {
                x.per_degree(x.deviations(&axes).magnitudes().square().sum(axes.clone()), axes, ddof, Array::clone)
            },
        )
    }

    /// The square root of [`nanvar`](Array::nanvar).
    #[track_caller]
    pub fn nanstd(&self, axes: impl Into<Axes>, ddof: usize) -> Array {
        self.skipping_nan(
            "nanstd",
            axes.into(),
            |x, axes| x.std_ddof(axes, ddof),
            |x, axes| x.per_degree(x.deviations(&axes).norm(axes.clone()), axes, ddof, Array::sqrt),
        )
    }

    /// The smallest element that is not NaN, or NaN if all are.
    #[track_caller]
    pub fn nanmin(&self, axes: impl Into<Axes>) -> Array {
        self.skipping_nan("nanmin", axes.into(), Array::min, |x, axes| {
            x.isnan().all(axes.clone()).select(f64::NAN, x.nan_as(f64::INFINITY).min(axes))
        })
    }

    /// The largest element that is not NaN, or NaN if all are.
    #[track_caller]
    pub fn nanmax(&self, axes: impl Into<Axes>) -> Array {
        self.skipping_nan("nanmax", axes.into(), Array::max, |x, axes| {
            x.isnan().all(axes.clone()).select(f64::NAN, x.nan_as(f64::NEG_INFINITY).max(axes))
        })
    }

    /// As [`argmin`](Array::argmin), but past any NaN. Where all are NaN, it is an error at the next read.
    #[track_caller]
    pub fn nanargmin(&self, axes: impl Into<Axes>) -> Array {
        self.place_of_extreme("nanargmin", axes.into(), Array::argmin, f64::INFINITY)
    }

    /// As [`argmax`](Array::argmax), but past any NaN. Where all are NaN, it is an error at the next read.
    #[track_caller]
    pub fn nanargmax(&self, axes: impl Into<Axes>) -> Array {
        self.place_of_extreme("nanargmax", axes.into(), Array::argmax, f64::NEG_INFINITY)
    }

    #[track_caller]
    fn place_of_extreme(&self, name: &'static str, axes: Axes, find: fn(&Array, Axes) -> Array, worst: f64) -> Array {
        self.derive(name, || {
            if !self.dtype().is_float() {
                return Ok(find(self, axes));
            }
            let (filled, is_number) = (self.nan_as(worst), !self.isnan());
            // Where the numbers are all infinite, a NaN would tie with them.
            let first_number = is_number.argmax(axes.clone());
            let place = filled.not_equal(worst).any(axes.clone()).select(find(&filled, axes.clone()), first_number);
            place.provided(&is_number.any(axes), name, |_| error!(Argument, "all the elements of a slice are NaN"))
        })
    }

    /// `skipping` gets halves as `f32`.
    #[track_caller]
    fn skipping_nan(
        &self,
        name: &str,
        axes: Axes,
        plain: impl FnOnce(&Array, Axes) -> Array,
        skipping: impl FnOnce(&Array, Axes) -> Array,
    ) -> Array {
        self.derive(name, || {
            Ok(if self.dtype().is_complex() {
                skipping(self, axes)
            } else if self.dtype().is_float() {
                skipping(&self.unhalved()?, axes).astype(self.dtype())
            } else {
                plain(self, axes)
            })
        })
    }

    fn nan_as(&self, number: f64) -> Array {
        self.isnan().select(number, self)
    }

    pub(in crate::ops) fn count_numbers(&self, axes: Axes) -> Array {
        (!self.isnan()).sum(axes)
    }

    fn deviations(&self, axes: &Axes) -> Array {
        self.isnan().select(0, self - self.nanmean(Axes::kept(axes.clone())))
    }

    /// Divides by a function of the degrees of freedom. Where there are none it gives NaN, but no NaN gradient.
    fn per_degree(&self, total: Array, axes: Axes, ddof: usize, scale: fn(&Array) -> Array) -> Array {
        let left = self.count_numbers(axes).astype(self.dtype().part()) - ddof as f64;
        left.greater(0).select(total / scale(&left.maximum(1)), f64::NAN)
    }
}

pub(super) fn operations() -> Vec<Operation> {
    let plain = |name, entry| over_axes(short(name, entry));
    let typed = |name, entry| {
        let operation = short(name, entry).operand("x|a").attribute("axis", None::<isize>);
        operation.attribute("dtype", None::<DType>).keywords_only().attribute("keepdims", false)
    };
    vec![
        typed("nansum", |a| accumulated(a, 0.0, Array::sum)).description("The sum of the elements that are not NaN."),
        typed("nanprod", |a| accumulated(a, 1.0, Array::prod))
            .description("The product of the elements that are not NaN."),
        typed("nanmean", |a| Ok(in_floats(a)?.nanmean(a.reduced_axes()?)))
            .description("The mean of the elements that are not NaN."),
        (typed("nanvar", |a| Ok(in_floats(a)?.nanvar(a.reduced_axes()?, a.get("ddof")?)))
            .attribute("ddof|correction", 0))
        .description("The variance of the elements that are not NaN."),
        (typed("nanstd", |a| Ok(in_floats(a)?.nanstd(a.reduced_axes()?, a.get("ddof")?)))
            .attribute("ddof|correction", 0))
        .description("The square root of `nanvar`."),
        plain("nanmin", |a| Ok(a.x()?.nanmin(a.reduced_axes()?))).description("The smallest element that is not NaN."),
        plain("nanmax", |a| Ok(a.x()?.nanmax(a.reduced_axes()?))).description("The largest element that is not NaN."),
        plain("nanargmin", |a| Ok(a.x()?.nanargmin(a.reduced_axes()?)))
            .description("The index of the first smallest element that is not NaN. There must be one."),
        plain("nanargmax", |a| Ok(a.x()?.nanargmax(a.reduced_axes()?)))
            .description("The index of the first largest element that is not NaN. There must be one."),
    ]
}

/// NaN becomes the `neutral` number first, since a `dtype` may have no NaN.
fn accumulated(a: &mut Arguments<'_>, neutral: f64, reduce: fn(&Array, Axes) -> Array) -> Result<Array> {
    let (x, dtype) = (a.x()?, a.get::<Option<DType>>("dtype")?);
    let x = if x.dtype().is_inexact() { x.nan_as(neutral) } else { x };
    let result = reduce(&x.astype(dtype.unwrap_or(x.dtype())), a.reduced_axes()?);
    Ok(result.astype(dtype.unwrap_or(result.dtype())))
}

fn in_floats(a: &mut Arguments<'_>) -> Result<Array> {
    let x = a.x()?;
    let Some(dtype) = a.get::<Option<DType>>("dtype")? else { return Ok(x) };
    ensure!(dtype.is_inexact(), Type, "`dtype` must be a float type, not {dtype}");
    Ok(x.astype(if x.dtype().is_complex() { dtype.to_complex() } else { dtype }))
}
