//! Medians and quantiles, which are read off the elements of a few ranks.

use super::selection;
use crate::engine::{Algorithm, Arguments, Array, Attributes, Call, Implementation, Operation, Output};
use crate::error::{Result, ensure};
use crate::hal::Backend;
use crate::layout::{Axes, Dims, Index};
use crate::ops::composed::short;
use crate::ops::gather::pick_along;
use crate::ops::{integers, stack};

impl Array {
    /// The middle element, or the mean of the two middle ones, as a float. NaN if there is one, or no element.
    #[track_caller]
    pub fn median(&self, axes: impl Into<Axes>) -> Array {
        self.order_statistics("median", &[0.5], &axes.into()).squeeze(0)
    }

    /// The value with a share `q` of the elements below it, from 0 to 1, as a float. Between two elements it
    /// interpolates linearly, as NumPy does by default. NaN if there is one, or no element.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// let x = Array::from_slice(&Device::best()?, [4], &[40, 10, 30, 20]);
    /// assert_eq!(x.quantile(0.25, ..).item::<f32>()?, 17.5);
    /// assert_eq!(x.quantiles(&[0.0, 0.5], ..).to_vec::<f32>()?, [10.0, 25.0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn quantile(&self, q: f64, axes: impl Into<Axes>) -> Array {
        self.quantiles(&[q], axes).squeeze(0)
    }

    /// The [`quantile`](Array::quantile) for each `q`, along a new first axis, from one sort.
    #[track_caller]
    pub fn quantiles(&self, q: &[f64], axes: impl Into<Axes>) -> Array {
        self.order_statistics("quantile", q, &axes.into())
    }

    /// The [`quantile`](Array::quantile) for a share from 0 to 100.
    #[track_caller]
    pub fn percentile(&self, q: f64, axes: impl Into<Axes>) -> Array {
        self.derive("percentile", || ensure_within(&[q], 100.0).map(|()| self.quantile(q / 100.0, axes)))
    }

    #[track_caller]
    fn order_statistics(&self, name: &str, q: &[f64], axes: &Axes) -> Array {
        self.derive(name, || {
            let along = axes.ascending(self.ndim())?;
            let result = self.device().call(name, [self], Some(&Attributes::along(&along).with("q", q)));
            let reduced: Dims = along.iter().map(|axis| axis + 1).collect();
            Ok(if axes.are_kept() { result.expand_dims(&reduced[..]) } else { result })
        })
    }
}

/// The value at a fraction of the way from one element to the next.
type Between = fn(&Array, &Array, f64) -> Array;

pub(super) fn operations() -> Vec<Operation> {
    // Halving first cannot overflow, and keeps an infinity.
    let median = operation("median", |low, high, _| low * 0.5 + high * 0.5);
    // Starting from the nearer element keeps the result between the two.
    let quantile = operation("quantile", |low, high, fraction| match fraction < 0.5 {
        true => low + (high - low) * fraction,
        false => high - (high - low) * (1.0 - fraction),
    });
    vec![
        along_axes(median)
            .description("The middle element, or the mean of the two middle ones.")
            .entry(|a| Ok(a.x()?.median(a.reduced_axes()?))),
        along_axes(quantile.required_attribute("q"))
            .description(
                "The value with a share `q` of the elements below it, interpolated linearly. `q` can be a list.",
            )
            .entry(|a| entry(a, 1.0, Array::quantiles)),
        along_axes(short("percentile", |a| entry(a, 100.0, Array::quantiles)).operand("x|a").required_attribute("q"))
            .description("`quantile`, with `q` from 0 to 100."),
    ]
}

pub(super) fn along_axes(operation: Operation) -> Operation {
    operation.attribute("axis", None::<isize>).keywords_only().attribute("keepdims", false)
}

/// Takes one `q` or a list, in which `whole` stands for all the elements.
pub(super) fn entry(a: &mut Arguments<'_>, whole: f64, quantiles: fn(&Array, &[f64], Axes) -> Array) -> Result<Array> {
    let (x, axes) = (a.x()?, a.reduced_axes()?);
    let (shares, is_list) = a.convert("q", |q| Ok((q.read::<Vec<f64>>()?, q.items().is_some())))?;
    ensure_within(&shares, whole)?;
    let values = quantiles(&x, &shares.iter().map(|q| q / whole).collect::<Vec<_>>(), axes);
    Ok(if is_list { values } else { values.squeeze(0) })
}

pub(super) fn ensure_within(shares: &[f64], whole: f64) -> Result<()> {
    for q in shares {
        ensure!((0.0..=whole).contains(q), Argument, "q must be from 0 to {whole}, not {q}");
    }
    Ok(())
}

/// The elements along these axes, in order along one last axis.
pub(super) fn sorted_rows(x: &Array, axes: &[usize]) -> Array {
    as_rows(x, axes).sort(-1)
}

fn as_rows(x: &Array, axes: &[usize]) -> Array {
    let kept = (0..x.ndim()).filter(|axis| !axes.contains(axis));
    let count = axes.iter().map(|&axis| x.shape()[axis]).product();
    let rows: Dims = kept.clone().map(|axis| x.shape()[axis]).chain([count]).collect();
    x.permute_dims(kept.chain(axes.iter().copied()).collect::<Vec<_>>()).reshape(&rows[..])
}

fn shares(call: &Call<'_>) -> Result<Vec<f64>> {
    call.attribute("q")
}

fn count(call: &Call<'_>) -> usize {
    call.axes().iter().map(|&axis| call.operands()[0].shape()[axis]).product()
}

/// The ranks on both sides of each share, and the last, where NaN sorts to.
fn ranks(call: &Call<'_>) -> Result<Vec<usize>> {
    let last = count(call).saturating_sub(1);
    let places = shares(call)?.into_iter().map(|q| q * last as f64);
    let mut ranks: Vec<_> = places.flat_map(|place| [place as usize, place.ceil() as usize]).chain([last]).collect();
    ranks.sort_unstable();
    ranks.dedup();
    Ok(ranks)
}

fn kept_axes(call: &Call<'_>) -> Dims {
    (0..call.operands()[0].ndim()).filter(|axis| !call.axes().contains(axis)).collect()
}

fn operation(name: &str, between: Between) -> Operation {
    let rule = |call: &Call<'_>| {
        let [x] = call.exactly()?;
        ensure_within(&shares(call)?, 1.0)?;
        let kept = kept_axes(call).into_iter().map(|axis| x.shape()[axis]);
        let shape: Dims = std::iter::once(shares(call)?.len()).chain(kept).collect();
        Ok(vec![Output::new(shape, x.dtype().to_float())])
    };
    let by_sorting = Algorithm::with_name("by_sorting")
        .suitability(|_| 0.5)
        .implementation(move |call| Ok(Implementation::composition([interpolate(call, between, None)?])));
    let by_selection = Algorithm::with_name("by_selection")
        .modes([])
        .suitability(|call| if ranks(call).is_ok_and(|ranks| ranks.len() <= selection::MAX_RANKS) { 0.7 } else { 0.0 })
        .implementation_for(Backend::Cpu, move |call| {
            Ok(Implementation::composition([interpolate(call, between, Some(&ranks(call)?))?]))
        });
    Operation::with_name(name, rule).operand("x|a").algorithm(by_sorting).algorithm(by_selection)
}

/// It sorts, unless it is to find only some ranks.
fn interpolate(call: &Call<'_>, between: Between, only: Option<&[usize]>) -> Result<Array> {
    let (x, output) = (&call.operands()[0], call.output()?);
    if x.is_empty() || shares(call)?.is_empty() {
        return Ok(Array::full(call.device(), output.shape(), f64::NAN, output.dtype()));
    }
    let (count, rows) = (count(call), as_rows(x, call.axes()).checked()?);
    let sorted = match only {
        Some(ranks) => pick_along(&rows, &selection::places_of_ranks(&rows, ranks.into())?, rows.ndim() - 1)?,
        None => rows.sort(-1),
    };
    drop(rows);
    let column = |rank: usize| only.map_or(rank, |ranks| ranks.partition_point(|&lower| lower < rank)) as isize;
    let unconverted = |rank: usize| sorted.slice([Index::Ellipsis, Index::At(column(rank))]);
    let ranked = |rank: usize| unconverted(rank).astype(output.dtype().register());
    // NaN sorts last.
    let last = ranked(count - 1);
    let values = shares(call)?.into_iter().map(|q| {
        let place = q * (count - 1) as f64;
        let (rank, fraction) = (place as usize, place.fract());
        let value = match fraction {
            0.0 => ranked(rank),
            _ if !integers::is_wide(x.dtype()) => between(&ranked(rank), &ranked(rank + 1), fraction),
            0.5 => sorted
                .slice([
                    Index::Ellipsis,
                    Index::Range { start: Some(column(rank)), stop: Some(column(rank) + 2), step: 1 },
                ])
                .mean(-1),
            _ => {
                let (near, far, share) =
                    if fraction < 0.5 { (rank, rank + 1, fraction) } else { (rank + 1, rank, 1.0 - fraction) };
                integers::plus(&unconverted(near), integers::difference(&unconverted(far), &unconverted(near)) * share)
                    .0
            }
        };
        last.isnan().select(&last, value).astype(output.dtype())
    });
    let values: Vec<_> = values.collect();
    Ok(if let [only] = &values[..] { only.expand_dims(0) } else { stack(values, 0) })
}
