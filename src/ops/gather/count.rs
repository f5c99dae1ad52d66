//! Counting into bins.

use std::panic::Location;

use crate::dtype::DType;
use crate::engine::{
    Algorithm, Arguments, Array, Attributes, Call, Caller, Entry, Implementation, Operation, Origin, Output, Value,
};
use crate::error::{Error, Result, ensure, error};
use crate::ops::convert::for_comparison;
use crate::ops::integers::{self, LongDivision};
use crate::ops::{Expr, create};
use crate::runtime::Read;
use crate::s;
use crate::scalar::Scalar;

const MAX_BINS: usize = 1 << 24;
/// Stands for any value without a bin, so that the one read of the largest value reveals it.
const UNCOUNTABLE: i32 = i32::MAX - 1;

impl Array {
    /// How often each of 0, 1, 2 and so on occurs in this vector of integers, up to the largest or to `min_length`
    /// counts. For a known length, or for weights, [`index_add`](Array::index_add) does that without waiting.
    #[track_caller]
    pub fn bincount_async(&self, min_length: usize) -> Read<Array> {
        let values = self.derive("bincount", || {
            ensure!(self.ndim() == 1, Shape, "needs a vector, not shape {:?}", self.shape());
            ensure!(!self.dtype().is_float(), Type, "needs integers, not {}", self.dtype());
            let given = Expr(self.cast(self.dtype().register())?);
            let counted = given.zip("maximum", 0).zip("minimum", UNCOUNTABLE);
            Ok(counted.zip("equal", &given).select(counted.astype(DType::I32), UNCOUNTABLE).0)
        });
        let largest = if values.is_empty() { values.sum(0) } else { values.max(0) };
        largest.then_sized("bincount", move |largest| {
            ensure!(largest < UNCOUNTABLE as usize, Argument, "a value is negative, or too large to count");
            values.tally(min_length.max(largest + usize::from(!values.is_empty()))).checked()
        })
    }

    /// The blocking twin of [`bincount_async`](Array::bincount_async).
    #[cfg(not(target_arch = "wasm32"))]
    #[track_caller]
    pub fn bincount(&self, min_length: usize) -> Result<Array> {
        pollster::block_on(self.bincount_async(min_length))
    }

    /// As [`bincount_async`](Array::bincount_async), but sums a weight for each value, as floats.
    #[track_caller]
    pub fn weighted_bincount_async(&self, weights: &Array, min_length: usize) -> Read<Array> {
        let (counts, values) = (self.bincount_async(min_length), self.clone());
        let weights = weights.derive("bincount", || {
            ensure!(weights.shape() == self.shape(), Shape, "needs one weight for each value");
            Ok(weights.clone())
        });
        Read::new(async move {
            let zeros = Array::zeros(values.device(), counts.await?.shape(), weights.dtype().float_of_its_register());
            zeros.index_add(&values, weights, 0).checked()
        })
    }

    /// The blocking twin of [`weighted_bincount_async`](Array::weighted_bincount_async).
    #[cfg(not(target_arch = "wasm32"))]
    #[track_caller]
    pub fn weighted_bincount(&self, weights: &Array, min_length: usize) -> Result<Array> {
        pollster::block_on(self.weighted_bincount_async(weights, min_length))
    }

    /// The `i32` counts of all elements in equal bins, and the `bins + 1` edges of those. The range is by default
    /// that of the elements, which must then be finite. Integers are counted between the exact edges, however those round.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// let (counts, edges) = Array::from_slice(&Device::best()?, [4], &[0.0_f32, 1.0, 1.5, 2.0]).histogram(2, None);
    /// assert_eq!((counts.to_vec::<i32>()?, edges.to_vec::<f32>()?), (vec![1, 3], vec![0.0, 1.0, 2.0]));
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn histogram(&self, bins: usize, range: Option<(f64, f64)>) -> (Array, Array) {
        let dtype = if self.dtype() == DType::I64 { DType::F64 } else { self.dtype().to_float().register() };
        let location = Caller::line();
        let mut exact_edges = None;
        let edges = self.derive("histogram", || {
            ensure!((1..=MAX_BINS).contains(&bins), Argument, "takes 1 to {MAX_BINS} bins, not {bins}");
            let count = bins.saturating_add(1);
            let Some((low, high)) = range.or(self.is_empty().then_some((0.0, 1.0))) else {
                return self.spanning_edges(count, dtype, location);
            };
            ensure!(
                low <= high && (high - low).is_finite(),
                Argument,
                "the range {low} to {high} is not finite and ascending"
            );
            let margin = if low == high { 0.5 } else { 0.0 };
            // Rounded once, so that an element that is written like an edge falls on it.
            let (low, high) = (low - margin, high + margin);
            let edges: Vec<_> = (0..bins).map(|k| low + (high - low) * k as f64 / bins as f64).chain([high]).collect();
            let rounded = Array::from_scalars(self.device(), &[count], edges.iter().map(|&edge| edge.into()), dtype);
            exact_edges = Some(edges);
            rounded
        });
        if integers::is_wide(self.dtype()) && edges.view().is_ok() {
            let counts =
                || exact_edges.map_or_else(|| self.count_spanned_integers(bins), |edges| self.count_integers(&edges));
            return (self.derive("histogram", counts), edges);
        }
        let failure = |_| error!(Argument, "the range is too narrow for these bins in this type; convert to float64");
        (self.count_between(&edges, "less", failure), edges)
    }

    /// Counts integers from the first that each bin has, up to the last of the last bin.
    fn count_integers(&self, edges: &[f64]) -> Result<Array> {
        let ((low, high), bins) = (self.dtype().integer_range().unwrap_or_default(), edges.len() - 1);
        ensure!(edges.is_sorted_by(|a, b| a < b), Argument, "the range is too narrow for these bins in float64");
        let reached = edges[..bins].partition_point(|&edge| edge.ceil() < high as f64 + 1.0);
        if reached == 0 || edges[bins] < low as f64 {
            return Ok(Array::zeros(self.device(), [bins], DType::I32));
        }
        // A float saturates as an integer.
        let bounds = edges[..reached].iter().map(|edge| edge.ceil()).chain([edges[bins].floor()]).map(Scalar::Float);
        let bounds = Array::from_scalars(self.device(), &[reached + 1], bounds, self.dtype())?;
        Ok(self.count_in(&bounds).pad([(0, bins - reached)], 0))
    }

    /// The same for equal bins from the smallest element to the largest, whose distance may not fit in the type.
    fn count_spanned_integers(&self, bins: usize) -> Result<Array> {
        let ([low, high], dtype) = ([self.min(..), self.max(..)].map(Expr), self.dtype());
        let [below, above] = [&low, &high].map(|end| end.zip("remainder", bins).astype(DType::I32));
        let borrow = above.zip("less", &below).astype(dtype);
        let width = high.zip("floor_divide", bins) - low.zip("floor_divide", bins) - borrow;
        let (rest, steps) = ((above - below).zip("remainder", bins), create::indices(self.device(), bins + 1)?);
        let [whole, fraction] = LongDivision::by(bins, DType::I32)
            .and_then(|by| by.divide(by.digits(&steps, bins.ilog2() + 1).iter().map(|digit| digit * &rest), dtype))
            .ok_or_else(|| error!(Limit, "{bins} bins are too many"))?;
        let bounds = steps.astype(dtype) * width + whole + fraction.zip("greater", 0).astype(dtype) + &low;
        // Equal elements lie in the middle of a range of 1.
        let (is_point, is_past_middle) = (low.zip("equal", &high), steps.zip("greater", bins / 2).astype(dtype));
        Ok(is_point.select(0, self).0.count_in(&is_point.select(is_past_middle, bounds).0))
    }

    #[track_caller]
    fn count_in(&self, edges: &Array) -> Array {
        self.device().call("histogram", [self, edges], Some(&Attributes::of("bins", edges)))
    }

    /// Evenly spaced edges from the smallest element to the largest, which never leave the device.
    fn spanning_edges(&self, count: usize, dtype: DType, location: &'static Location<'static>) -> Result<Array> {
        let [low, high] = [self.min(..), self.max(..)].map(|end| Expr(end).astype(dtype));
        let margin = low.zip("equal", &high).astype(dtype) * 0.5;
        let (low, high, steps) = (low - &margin, high + margin, create::indices(self.device(), count)?);
        let inner = (&high - &low) * steps.astype(dtype) / (count - 1) + &low;
        let flag = (&high - low).map("isfinite").select(-1, 0);
        let failure = |_| error!(Argument, "the elements are not all finite; give a range");
        let edges = steps.zip("equal", count - 1).select(&high, inner.zip("minimum", &high));
        edges.0.guarded(flag.0, Origin { operation: "histogram", location, failure })
    }

    /// The `i32` counts of all elements between each edge and the next. A bin has its lower edge, and the last both.
    #[track_caller]
    pub fn histogram_with_edges(&self, edges: &Array) -> Array {
        self.count_between(edges, "less_equal", |_| error!(Argument, "the edges are not ascending"))
    }

    /// Fails when it is read unless each edge stands in this relation to the next.
    #[track_caller]
    fn count_between(&self, edges: &Array, relation: &str, failure: fn(i32) -> Error) -> Array {
        let location = Caller::line();
        let checked = edges.derive("histogram", || {
            ensure!(
                edges.ndim() == 1 && edges.len() > 1,
                Shape,
                "needs a vector of two edges or more, not {:?}",
                edges.shape()
            );
            let flag = Expr(edges.slice(s![..-1])).zip(relation, edges.slice(s![1..])).0.all(0).select(-1, 0);
            edges.guarded(flag, Origin { operation: "histogram", location, failure })
        });
        self.count_in(&checked)
    }
}

pub(super) fn operations() -> Vec<Operation> {
    let rule = |call: &Call<'_>| Ok(vec![Output::new([call.exactly::<2>()?[1].len().saturating_sub(1)], DType::I32)]);
    let search = Algorithm::with_name("search").suitability(|_| 0.8).implementation(|call| {
        let ([x, edges], bins) = (call.exactly()?, call.output()?.shape()[0]);
        let x = Expr(x.reshape([-1]));
        let inside =
            x.zip("greater_equal", edges.slice(s![0])).zip("bitwise_and", x.zip("less_equal", edges.slice(s![-1])));
        let bin = inside.select(edges.part(0, 1, bins.saturating_sub(1))?.searchsorted_right(&x), bins);
        Ok(Implementation::composition([bin.0.tally(bins)]))
    });
    let bincount = (Operation::shorthand("bincount")
        .operand("x")
        .optional_operand("weights", None::<f64>)
        .attribute("minlength", 0))
    .description("How often each of 0, 1, 2 and so on occurs, or the sum of its weights. It waits for the largest.")
    .entered_by(Entry::Waiting(|a| {
        let (x, device, length) = (a.x()?, a.device, a.get("minlength")?);
        let weights = a.convert("weights", |given| {
            given.read::<Option<Value>>()?.map(|weights| weights.into_array(device, None)).transpose()
        })?;
        let sums =
            weights.map_or_else(|| x.bincount_async(length), |weights| x.weighted_bincount_async(&weights, length));
        Ok(Box::pin(async { sums.await.map(Value::Array) }))
    }));
    // Its algorithms get the edges as a second operand, and give only the counts.
    let histogram = (Operation::with_name("histogram", rule)
        .operand("x|a")
        .attribute("bins", 10)
        .attribute("range", None::<f64>))
    .description("A tuple of the counts in some bins and the edges of those. `bins` is their number, or the edges.")
    .entered_by(Entry::Several(histogram))
    .algorithm(search);
    vec![bincount, histogram]
}

fn histogram(a: &mut Arguments<'_>) -> Result<Vec<Array>> {
    let (x, device) = (a.x()?, a.device);
    let range = a.convert("range", |range| match (&range, range.items()) {
        (Value::None, _) => Ok(None),
        (_, Some([low, high])) => Ok(Some((low.read()?, high.read()?))),
        _ => Err(range.is_not("a pair of numbers")),
    })?;
    let results = a.convert("bins", |bins| match bins {
        Value::Number(_) => Ok(x.histogram(bins.read()?, range)),
        edges => {
            let beside = Some(x.dtype()).filter(|dtype| dtype.is_float());
            let exact = for_comparison(device, edges.clone(), Some(x.dtype())).into_array(device, beside)?;
            Ok((x.histogram_with_edges(&exact), edges.into_array(device, beside)?))
        }
    })?;
    Ok(<[Array; 2]>::from(results).into())
}
