//! Quantiles that leave NaN out. NaN sorts last, so only the ranks differ from row to row.

use super::quantile::{along_axes, ensure_within, entry, sorted_rows};
use crate::dtype::DType;
use crate::engine::{Array, Operation};
use crate::error::Result;
use crate::layout::Axes;
use crate::ops::composed::short;
use crate::ops::gather::pick_along;
use crate::ops::stack;

impl Array {
    /// The [`median`](Array::median) of the elements that are not NaN, or NaN if there are none.
    #[track_caller]
    pub fn nanmedian(&self, axes: impl Into<Axes>) -> Array {
        self.derive("nanmedian", || Ok(self.nanquantile(0.5, axes)))
    }

    /// The [`quantile`](Array::quantile) of the elements that are not NaN, or NaN if there are none.
    #[track_caller]
    pub fn nanquantile(&self, q: f64, axes: impl Into<Axes>) -> Array {
        self.nanquantiles(&[q], axes).squeeze(0)
    }

    /// The [`nanquantile`](Array::nanquantile) for a share from 0 to 100.
    #[track_caller]
    pub fn nanpercentile(&self, q: f64, axes: impl Into<Axes>) -> Array {
        self.derive("nanpercentile", || ensure_within(&[q], 100.0).map(|()| self.nanquantile(q / 100.0, axes)))
    }

    /// The [`nanquantile`](Array::nanquantile) for each `q`, along a new first axis, from one sort.
    #[track_caller]
    pub fn nanquantiles(&self, q: &[f64], axes: impl Into<Axes>) -> Array {
        let axes = axes.into();
        self.derive("nanquantile", || {
            if !self.dtype().is_float() || self.is_empty() || q.is_empty() {
                return Ok(self.quantiles(q, axes));
            }
            ensure_within(q, 1.0)?;
            let along = axes.ascending(self.ndim())?;
            let sorted = sorted_rows(self, &along).checked()?;
            let last = (sorted.count_numbers(Axes::kept(-1)) - 1).maximum(0);
            let values = q.iter().map(|&q| Ok(interpolate(&sorted, &last, q)?.squeeze(-1).astype(self.dtype())));
            let values = stack(values.collect::<Result<Vec<_>>>()?, 0);
            let reduced = along.iter().map(|axis| axis + 1).filter(|_| axes.are_kept());
            Ok(values.expand_dims(reduced.collect::<Vec<_>>()))
        })
    }
}

/// The value at a share of the way to the `last` rank of each row.
fn interpolate(sorted: &Array, last: &Array, q: f64) -> Result<Array> {
    let (axis, float) = (sorted.ndim() - 1, sorted.dtype().unhalved());
    // An `f32` cannot hold every rank, so the product with `q` is taken a byte at a time.
    let (mut rank, mut rest) = (last.zeros_like(), last.zeros_like().astype(float));
    for shift in (0..=sorted.shape()[axis].ilog2()).step_by(8) {
        let (digit, weight) = ((last >> shift) & 255, q * f64::from(1 << shift));
        (rank, rest) = (rank + &digit * weight as i64, rest + digit.astype(float) * weight.fract());
    }
    let (rank, fraction) = (rank + rest.floor().astype(DType::I32), &rest - rest.floor());
    let ranked = |rank: Array| pick_along(sorted, &rank.minimum(last).checked()?, axis)?.unhalved();
    let (low, high) = (ranked(rank.clone())?, ranked(rank + 1)?);
    // Weights cannot overflow, and keep an infinity.
    let between = &low * (1.0 - &fraction) + &high * &fraction;
    Ok((fraction.equal(0) | low.equal(high)).select(low, between))
}

pub(super) fn operations() -> Vec<Operation> {
    let with_shares = |name, entry| along_axes(short(name, entry).operand("x|a").required_attribute("q"));
    vec![
        along_axes(short("nanmedian", |a| Ok(a.x()?.nanmedian(a.reduced_axes()?))).operand("x|a"))
            .description("The median of the elements that are not NaN."),
        with_shares("nanquantile", |a| entry(a, 1.0, Array::nanquantiles))
            .description("`quantile` of the elements that are not NaN."),
        with_shares("nanpercentile", |a| entry(a, 100.0, Array::nanquantiles))
            .description("`nanquantile`, with `q` from 0 to 100."),
    ]
}
