//! Counting into bins.

use std::borrow::Borrow;
use std::ops::RangeInclusive;

use super::pick;
use crate::dtype::DType;
use crate::engine::{Algorithm, Arguments, Array, Attributes, Call, Entry, Implementation, Operation, Output, Value};
use crate::error::{Error, Result, ensure, error};
use crate::ops::composed::{accumulator, short};
use crate::ops::convert::for_comparison;
use crate::ops::integers::{self, LongDivision};
use crate::ops::scaled::{exponent, power_of_two};
use crate::ops::{Expr, create};
use crate::s;
use crate::scalar::Scalar;

const MAX_BINS: usize = 1 << 24;
/// The numbers of equal bins that need no search. With more, rounding could be off by a whole bin.
const EVEN_BINS: RangeInclusive<usize> = 4..=1 << 16;

type Range = Option<(f64, f64)>;

impl Array {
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
        self.with_edges("histogram", None, || Bins::equal(self, bins, range)?.totals_and_edges(None)).into()
    }

    /// As [`histogram`](Array::histogram), but sums a weight for each element.
    #[track_caller]
    pub fn weighted_histogram(
        &self,
        weights: impl Borrow<Array>,
        bins: usize,
        range: Option<(f64, f64)>,
    ) -> (Array, Array) {
        let weights = Some(weights.borrow());
        self.with_edges("histogram", weights, || Bins::equal(self, bins, range)?.totals_and_edges(weights)).into()
    }

    /// The `i32` counts of all elements between each edge and the next. A bin has its lower edge, and the last both.
    #[track_caller]
    pub fn histogram_with_edges(&self, edges: &Array) -> Array {
        edges.derive_with("histogram", [self], || Ok(Bins::between(self, edges, edges)?.counts()))
    }

    /// The `i32` counts of the points `(x, y)` in a grid of equal bins, with a row for each bin of `x`, and then the
    /// edges for `x` and for `y`. Each axis is as in [`histogram`](Array::histogram).
    #[track_caller]
    pub fn histogram2d(&self, y: impl Borrow<Array>, bins: [usize; 2], ranges: [Option<(f64, f64)>; 2]) -> [Array; 3] {
        let y = y.borrow();
        self.with_edges("histogram2d", Some(y), || {
            let (down, across) = (Bins::equal(self, bins[0], ranges[0])?, Bins::equal(y, bins[1], ranges[1])?);
            Ok([grid_totals(&down, &across, None)?, down.edges, across.edges])
        })
    }

    /// For each element, the `i32` number of its bin among these edges, which ascend or descend. 0 is before the first
    /// edge. A bin has its lower edge, or with `right` its upper one.
    #[track_caller]
    pub fn digitize(&self, edges: impl Borrow<Array>, right: bool) -> Array {
        let edges = edges.borrow();
        self.derive_with("digitize", [edges], || {
            ensure!(edges.ndim() == 1, Shape, "the edges need one axis, but have shape {:?}", edges.shape());
            let search = |edges: &Array| if right { edges.searchsorted(self) } else { edges.searchsorted_right(self) };
            if edges.len() < 2 {
                return Ok(search(edges));
            }
            let descend = edges.slice(s![0]).greater(edges.slice(s![-1]));
            let failure = |_| error!(Argument, "the edges neither ascend nor descend");
            let places = search(&in_order(&descend.select(edges.flip(0), edges), "less_equal", "digitize", failure)?);
            Ok(descend.select(edges.len() as i64 - &places, places))
        })
    }

    /// As `derive`, for totals and their edges.
    #[track_caller]
    fn with_edges<const N: usize>(
        &self,
        name: &str,
        other: Option<&Array>,
        body: impl FnOnce() -> Result<[Array; N]>,
    ) -> [Array; N] {
        let mut results = None;
        let totals = self.derive_with(name, other, || Ok(results.insert(body()?)[0].clone()));
        results.filter(|_| totals.view().is_ok()).unwrap_or_else(|| std::array::from_fn(|_| totals.clone()))
    }
}

/// Edges that fail when they are read unless each stands in this relation to the next.
fn in_order(edges: &Array, relation: &str, operation: &'static str, failure: fn(i32) -> Error) -> Result<Array> {
    edges.provided(&Expr(edges.slice(s![..-1])).zip(relation, edges.slice(s![1..])).0, operation, failure)
}

/// Elements and the bins for them.
struct Bins {
    values: Array,
    /// What the values are compared with. They end early if no value can reach the later bins.
    bounds: Array,
    /// As the caller gets them.
    edges: Array,
    /// If the bounds are floats in even steps, the whole bins by which rounding may have moved one.
    doubt: Option<usize>,
}

impl Bins {
    fn between(x: &Array, bounds: &Array, edges: &Array) -> Result<Self> {
        let is_vector = bounds.ndim() == 1 && bounds.len() > 1;
        ensure!(is_vector, Shape, "needs a vector of two edges or more, not {:?}", bounds.shape());
        let bounds = in_order(bounds, "less_equal", "histogram", |_| error!(Argument, "the edges are not ascending"))?;
        Ok(Self { values: x.clone(), bounds, edges: edges.clone(), doubt: None })
    }

    fn equal(x: &Array, bins: usize, range: Range) -> Result<Self> {
        ensure!((1..=MAX_BINS).contains(&bins), Argument, "takes 1 to {MAX_BINS} bins, not {bins}");
        let dtype = x.dtype().float_of_its_register();
        let exact = range.or(x.is_empty().then_some((0.0, 1.0))).map(|range| exact_edges(bins, range)).transpose()?;
        let edges = match &exact {
            // Rounded once, so that an element that is written like an edge falls on it.
            Some(exact) => Array::from_scalars(x.device(), &[bins + 1], exact.iter().map(|&edge| edge.into()), dtype)?,
            None => spanning_edges(x, bins, dtype)?,
        };
        let failure = |_| error!(Argument, "the range is too narrow for these bins in this type; convert to float64");
        let doubt = range.map_or(Some(1), |range| has_wide_bins(range, bins, dtype).then_some(0));
        let doubt = doubt.filter(|_| !integers::is_wide(x.dtype()) && EVEN_BINS.contains(&bins));
        let [values, bounds] = match exact {
            _ if !integers::is_wide(x.dtype()) => [x.clone(), in_order(&edges, "less", "histogram", failure)?],
            Some(exact) => integer_bounds(x, &exact)?,
            None => spanning_integer_bounds(x, bins)?,
        };
        Ok(Self { values, bounds, edges, doubt })
    }

    /// From a formula's number of bins or their edges.
    fn given(x: &Array, bins: Value, range: Range) -> Result<Self> {
        if let Value::Number(_) = bins {
            return Self::equal(x, bins.read()?, range);
        }
        let (device, beside) = (x.device(), Some(x.dtype()).filter(|dtype| dtype.is_float()));
        let exact = for_comparison(device, bins.clone(), Some(x.dtype())).into_array(device, beside)?;
        Self::between(x, &exact, &bins.into_array(device, beside)?)
    }

    fn len(&self) -> usize {
        self.edges.len() - 1
    }

    fn counts(&self) -> Array {
        let (operands, bounds) =
            ([&self.values, &self.bounds], Attributes::of("bins", &self.bounds).with("doubt", self.doubt));
        let counts = self.values.device().call("histogram", operands, Some(&bounds));
        if counts.len() < self.len() { counts.pad([(0, self.len() - counts.len())], 0) } else { counts }
    }

    /// Each value's bin, in row-major order, or one past the last if it has none.
    fn places(&self) -> Result<Expr> {
        places(&self.values, &self.bounds, self.len(), self.doubt)
    }

    fn totals_and_edges(self, weights: Option<&Array>) -> Result<[Array; 2]> {
        let totals = match weights {
            Some(_) => totals(&self.places()?.0, self.len(), &self.values, weights)?,
            None => self.counts(),
        };
        Ok([totals, self.edges])
    }
}

fn places(x: &Array, bounds: &Array, outside: usize, doubt: Option<usize>) -> Result<Expr> {
    let x = Expr(x.reshape([-1]));
    let inside =
        x.zip("greater_equal", bounds.slice(s![0])).zip("bitwise_and", x.zip("less_equal", bounds.slice(s![-1])));
    let bins = match doubt {
        Some(doubt) => even_places(&x.0.stop_gradient(), &bounds.stop_gradient(), doubt)?,
        None => bounds.part(0, 1, bounds.len().saturating_sub(2))?.searchsorted_right(&x),
    };
    Ok(inside.select(bins, outside))
}

/// Arithmetic finds the nearest bound but for rounding. Comparisons with that one, and with those within `doubt` of it,
/// settle the bin.
fn even_places(x: &Array, bounds: &Array, doubt: usize) -> Result<Array> {
    let (x, bins) = (x.cast(bounds.dtype())?, bounds.len() - 1);
    let (low, high) = (bounds.slice(s![0]), bounds.slice(s![-1]));
    // In these units the number of bins for each is finite, however narrow the range is.
    let unit = power_of_two(&-exponent(&Expr(&high - &low)), x.dtype()).0;
    let (density, keys) = (bins as f64 / ((high - &low) * &unit), comparable(bounds));
    let nearest = ((&x - low) * unit * density + 0.5).astype(DType::I32);
    let (first, x) = ((nearest.clip(doubt + 1, bins - doubt - 1) - (doubt + 1)).checked()?, comparable(&x));
    (1..=2 * doubt + 1).try_fold(first.clone(), |bin, step| {
        (bin + x.greater_equal(pick(&keys, &(&first + step), 0)?).astype(DType::I32)).checked()
    })
}

/// Numbers in the same order. Those for `f32` are integers, since some GPUs compare a subnormal one as zero.
fn comparable(x: &Array) -> Array {
    if x.dtype() != DType::F32 {
        return x.clone();
    }
    let bits = x.bitcast(DType::I32);
    bits.less(0).select(i64::from(i32::MIN) - &bits, bits)
}

/// The count of each place below `bins`, or the sum of its weights, which have the shape of `values`.
fn totals(places: &Array, bins: usize, values: &Array, weights: Option<&Array>) -> Result<Array> {
    let Some(weights) = weights else { return Ok(places.tally(bins)) };
    ensure!(
        weights.shape() == values.shape(),
        Shape,
        "weights of shape {:?} do not fit shape {:?}",
        weights.shape(),
        values.shape()
    );
    let dtype = if weights.dtype().is_float() { weights.dtype() } else { accumulator(weights.dtype()) };
    Ok(weights.ravel().astype(dtype).segment_sum(places, bins))
}

fn grid_totals(down: &Bins, across: &Bins, weights: Option<&Array>) -> Result<Array> {
    let (shapes, [rows, columns]) = ([down, across].map(|bins| bins.values.shape()), [down.len(), across.len()]);
    ensure!(shapes[0] == shapes[1], Shape, "shapes {:?} and {:?} differ", shapes[0], shapes[1]);
    let bins = rows.saturating_mul(columns);
    ensure!(bins <= MAX_BINS, Argument, "takes up to {MAX_BINS} bins, not {rows} by {columns}");
    let (row, column) = (down.places()?, across.places()?);
    let places = column.zip("less", columns).select(row * columns + &column, bins).zip("minimum", bins);
    Ok(totals(&places.0, bins, &down.values, weights)?.reshape([rows, columns]))
}

/// Whether rounding this range's ends to the type moves its edges by under a quarter of a bin.
fn has_wide_bins((low, high): (f64, f64), bins: usize, dtype: DType) -> bool {
    dtype.finfo().is_some_and(|limits| {
        let rounding = (limits.eps * low.abs().max(high.abs())).max(limits.smallest_normal);
        (high - low) / bins as f64 > 4.0 * rounding && high - low < limits.max / 2.0
    })
}

fn exact_edges(bins: usize, (low, high): (f64, f64)) -> Result<Vec<f64>> {
    ensure!(low <= high && (high - low).is_finite(), Argument, "the range {low} to {high} is not finite and ascending");
    let margin = if low == high { 0.5 } else { 0.0 };
    let (low, high) = (low - margin, high + margin);
    Ok((0..bins).map(|k| low + (high - low) * k as f64 / bins as f64).chain([high]).collect())
}

/// Evenly spaced edges from the smallest element to the largest, which never leave the device.
fn spanning_edges(x: &Array, bins: usize, dtype: DType) -> Result<Array> {
    let [low, high] = [x.min(..), x.max(..)].map(|end| Expr(end).astype(dtype));
    let margin = low.zip("equal", &high).astype(dtype) * 0.5;
    let (low, high, steps) = (low - &margin, high + margin, create::indices(x.device(), bins + 1)?);
    let inner = (&high - &low) * steps.astype(dtype) / bins + &low;
    let failure = |_| error!(Argument, "the elements are not all finite; give a range");
    let edges = steps.zip("equal", bins).select(&high, inner.zip("minimum", &high));
    edges.0.provided(&(high - low).map("isfinite").0, "histogram", failure)
}

/// The values to count, and the first integer that each bin has, up to the last of the last bin.
fn integer_bounds(x: &Array, edges: &[f64]) -> Result<[Array; 2]> {
    let ((low, high), bins) = (x.dtype().integer_range().unwrap_or_default(), edges.len() - 1);
    ensure!(edges.is_sorted_by(|a, b| a < b), Argument, "the range is too narrow for these bins in float64");
    let reached = edges[..bins].partition_point(|&edge| edge.ceil() < high as f64 + 1.0);
    if reached == 0 || edges[bins] < low as f64 {
        return Ok([x.zeros_like(), Array::ones(x.device(), [2], x.dtype())]);
    }
    // A float saturates as an integer.
    let bounds = edges[..reached].iter().map(|edge| edge.ceil()).chain([edges[bins].floor()]).map(Scalar::Float);
    Ok([x.clone(), Array::from_scalars(x.device(), &[reached + 1], bounds, x.dtype())?])
}

/// The same for equal bins from the smallest element to the largest, whose distance may not fit in the type.
fn spanning_integer_bounds(x: &Array, bins: usize) -> Result<[Array; 2]> {
    let ([low, high], dtype) = ([x.min(..), x.max(..)].map(Expr), x.dtype());
    let [below, above] = [&low, &high].map(|end| end.zip("remainder", bins).astype(DType::I32));
    let borrow = above.zip("less", &below).astype(dtype);
    let width = high.zip("floor_divide", bins) - low.zip("floor_divide", bins) - borrow;
    let (rest, steps) = ((above - below).zip("remainder", bins), create::indices(x.device(), bins + 1)?);
    let [whole, fraction] = LongDivision::by(bins, DType::I32)
        .and_then(|by| by.divide(by.digits(&steps, bins.ilog2() + 1).iter().map(|digit| digit * &rest), dtype))
        .ok_or_else(|| error!(Limit, "{bins} bins are too many"))?;
    let bounds = steps.astype(dtype) * width + whole + fraction.zip("greater", 0).astype(dtype) + &low;
    // Equal elements lie in the middle of a range of 1.
    let (is_point, is_past_middle) = (low.zip("equal", &high), steps.zip("greater", bins / 2).astype(dtype));
    Ok([is_point.select(0, x).0, is_point.select(is_past_middle, bounds).0])
}

pub(super) fn operations() -> Vec<Operation> {
    let rule = |call: &Call<'_>| Ok(vec![Output::new([call.exactly::<2>()?[1].len().saturating_sub(1)], DType::I32)]);
    let search = Algorithm::with_name("search").suitability(|_| 0.8).implementation(|call| {
        let ([x, edges], bins) = (call.exactly()?, call.output()?.shape()[0]);
        let doubt = call.given("doubt").map(Value::read).transpose()?.flatten();
        Ok(Implementation::composition([places(x, edges, bins, doubt)?.0.tally(bins)]))
    });
    let with_bins = |operation: Operation| {
        let operation = operation.attribute("bins", 10).attribute("range", None::<f64>);
        operation.attribute("density", false).attribute("weights", None::<f64>)
    };
    vec![
        // Its algorithms get the edges as a second operand, and give only the counts.
        with_bins(Operation::with_name("histogram", rule).operand("x|a"))
            .description(
                "A tuple of the counts in some bins and the edges of those. `bins` is their number, or the edges.",
            )
            .entered_by(Entry::Several(histogram))
            .algorithm(search),
        with_bins(Operation::shorthand("histogram2d").operand("x").operand("y"))
            .description("A tuple of the counts of points in a grid of bins, and its edges for `x` and for `y`.")
            .entered_by(Entry::Several(histogram2d)),
        short("digitize", |a| {
            let (x, device) = (a.x()?, a.device);
            let beside = Some(x.dtype()).filter(|dtype| dtype.is_float() || !dtype.is_packed());
            let edges = a.convert("bins", |edges| for_comparison(device, edges, beside).into_array(device, beside))?;
            Ok(x.digitize(edges, a.get("right")?))
        })
        .operand("x")
        .operand("bins")
        .attribute("right", false)
        .description("The number of each element's bin, among edges that ascend or descend."),
    ]
}

fn range(given: &Value) -> Result<Range> {
    match (given, given.items()) {
        (Value::None, _) => Ok(None),
        (_, Some([low, high])) => Ok(Some((low.read()?, high.read()?))),
        _ => Err(given.is_not("a pair of numbers")),
    }
}

/// The totals, or with `density` the heights of a function whose integral over the bins is 1.
fn normalised(a: &mut Arguments<'_>, totals: Array, edges: &[Array]) -> Result<Array> {
    if !a.get::<bool>("density")? {
        return Ok(totals);
    }
    let float = DType::common_float(edges.iter().chain([&totals]).map(Array::dtype)).unhalved();
    let shares = totals.astype(float) / totals.astype(float).sum(..);
    Ok(edges.iter().enumerate().fold(shares, |heights, (axis, own)| {
        heights / own.diff(1, 0).astype(float).expand_dims((1..edges.len() - axis).collect::<Vec<_>>())
    }))
}

fn histogram(a: &mut Arguments<'_>) -> Result<Vec<Array>> {
    let (x, range) = (a.x()?, a.convert("range", |given| range(&given))?);
    let weights = a.optional_array("weights", Some(x.dtype()).filter(|dtype| dtype.is_float()))?;
    let bins = a.convert("bins", |bins| Bins::given(&x, bins, range))?;
    let [totals, edges] = bins.totals_and_edges(weights.as_ref())?;
    Ok(vec![normalised(a, totals, std::slice::from_ref(&edges))?, edges])
}

fn histogram2d(a: &mut Arguments<'_>) -> Result<Vec<Array>> {
    let ([x, y], ranges) = (a.together(["x", "y"])?, a.get::<[Value; 2]>("range")?);
    let weights = a.optional_array("weights", Some(x.dtype()).filter(|dtype| dtype.is_float()))?;
    let bins = a.get::<Value>("bins")?;
    let [first, second] = if let Some([first, second]) = bins.items() { [first, second] } else { [&bins; 2] };
    let down = Bins::given(&x, first.clone(), range(&ranges[0])?)?;
    let across = Bins::given(&y, second.clone(), range(&ranges[1])?)?;
    let (totals, edges) = (grid_totals(&down, &across, weights.as_ref())?, [down.edges, across.edges]);
    Ok([&[normalised(a, totals, &edges)?], &edges[..]].concat())
}
