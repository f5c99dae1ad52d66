//! Differences, integrals and interpolation of sampled functions.

use std::borrow::Borrow;

use super::composed::short;
use super::gather::pick;
use super::integers::{coordinates, gap};
use super::windows::correlation_method;
use super::{concat, hstack};
use crate::dtype::DType;
use crate::engine::{Arguments, Array, Entry, Operand, Operation, Value};
use crate::error::{Result, ensure, error};
use crate::layout::{Axes, Dims};
use crate::s;

/// Which sums [`Array::convolve`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConvolveMode {
    /// All where the vectors overlap.
    Full,
    /// The middle ones, as many as the longer vector has elements.
    Same,
    /// Those where the shorter vector lies wholly inside the longer.
    Valid,
}

impl Array {
    /// Each element less the one before it on an axis, taken so many times. For `bool`, whether the two differ.
    #[track_caller]
    pub fn diff(&self, times: usize, axis: impl Into<Axes>) -> Array {
        self.derive("diff", || {
            let axis = axis.into().single(self.ndim())?;
            if times >= self.shape()[axis] {
                return self.part(axis, 0, 0);
            }
            (0..times).try_fold(self.clone(), |x, _| {
                let [before, after] = neighbours(&x, axis, 1)?;
                if x.dtype() == DType::Bool { after.not_equal(before) } else { after - before }.checked()
            })
        })
    }

    /// The slope along an axis, from both neighbours inside and from one at the ends. `spacing` is the distance between
    /// positions, or a vector of their coordinates. For the derivative of a function, see [`grad`](crate::grad).
    #[track_caller]
    pub fn gradient(&self, spacing: impl Into<Operand>, axis: impl Into<Axes>) -> Array {
        let spacing = spacing.into();
        self.derive_with("gradient", spacing.array(), || {
            Samples::new(self, spacing.clone().into(), &axis.into())?.slopes(1)
        })
    }

    /// The integral along an axis, by the trapezoidal rule. `spacing` is the distance between positions, or their
    /// coordinates.
    #[track_caller]
    pub fn trapezoid(&self, spacing: impl Into<Operand>, axis: impl Into<Axes>) -> Array {
        let spacing = spacing.into();
        self.derive_with("trapezoid", spacing.array(), || {
            Samples::new(self, spacing.clone().into(), &axis.into())?.integral()
        })
    }

    /// At each element, the height of the straight lines through the points `(xp, fp)`, and outside them that of the
    /// nearest point. It is an error at the next read unless `xp` ascends.
    #[track_caller]
    pub fn interp(&self, xp: impl Borrow<Array>, fp: impl Borrow<Array>) -> Array {
        let (xp, fp) = (xp.borrow(), fp.borrow());
        self.derive_with("interp", [xp, fp], || interpolate(self, xp, fp))
    }

    /// The polynomial with these coefficients, the highest first, at each element of `x`.
    #[track_caller]
    pub fn polyval(&self, x: impl Borrow<Array>) -> Array {
        let x = x.borrow();
        self.derive_with("polyval", [x], || {
            let dtype = DType::common([self.dtype(), x.dtype()].into_iter())?;
            let (x, mut terms) = (x.astype(dtype.unhalved()), self.astype(dtype.unhalved()).unstack(0)?.into_iter());
            let highest = terms.next().map_or_else(|| x.zeros_like(), |term| x.zeros_like() + term);
            Ok(terms.fold(highest, |sum, term| sum * &x + term).astype(dtype))
        })
    }

    /// The convolution of two vectors, summed directly.
    #[track_caller]
    pub fn convolve(&self, other: impl Borrow<Array>, mode: ConvolveMode) -> Array {
        let other = other.borrow();
        self.derive_with("convolve", [other], || convolve_by(self, other, mode, &|a, b| Ok(a.correlate(b))))
    }
}

/// A convolution as a correlation of the longer vector, padded, with the shorter one.
pub(super) fn convolve_by(
    a: &Array,
    b: &Array,
    mode: ConvolveMode,
    correlate: &dyn Fn(&Array, &Array) -> Result<Array>,
) -> Result<Array> {
    let are_vectors = [a, b].iter().all(|x| x.ndim() <= 1 && !x.is_empty());
    ensure!(are_vectors, Shape, "needs two vectors with elements, not shapes {:?} and {:?}", a.shape(), b.shape());
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let reach = short.len() - 1;
    let padded = match mode {
        ConvolveMode::Full => long.ravel().pad([(reach, reach)], 0),
        ConvolveMode::Same => long.ravel().pad([(reach.div_ceil(2), reach / 2)], 0),
        ConvolveMode::Valid => long.ravel(),
    };
    correlate(&padded.checked()?, &short.conjugated().ravel().flip(0))
}

/// The elements that have another so far after them on an axis, and those others.
fn neighbours(x: &Array, axis: usize, distance: usize) -> Result<[Array; 2]> {
    x.view()?;
    let count = x.shape()[axis].saturating_sub(distance);
    Ok([x.part(axis, 0, count)?, x.part(axis, distance, count)?])
}

/// A function's values at the positions of one axis.
struct Samples<'a> {
    values: &'a Array,
    axis: usize,
    /// One distance for all, or one between each two neighbours, shaped to broadcast against the values.
    steps: Array,
    dtype: DType,
}

impl<'a> Samples<'a> {
    fn new(values: &'a Array, spacing: Value, axis: &Axes) -> Result<Self> {
        let (axis, rank) = (axis.single(values.ndim())?, values.ndim());
        let is_literal = spacing.is_literal();
        let spacing = coordinates(spacing, values.device(), values.dtype().to_float().unhalved())?;
        let dtype = DType::common_float([values.dtype()].into_iter().chain((!is_literal).then(|| spacing.dtype())));
        let coordinates = match spacing.shape() {
            [] => return Ok(Self { values, axis, steps: spacing.cast(dtype.unhalved())?, dtype }),
            [_] => spacing.expand_dims((0..rank).filter(|&other| other != axis).collect::<Vec<_>>()),
            _ => spacing.clone(),
        };
        let fits = coordinates.ndim() == rank && coordinates.shape()[axis] == values.shape()[axis];
        ensure!(
            fits,
            Shape,
            "coordinates of shape {:?} do not fit axis {axis} of shape {:?}",
            spacing.shape(),
            values.shape()
        );
        let [before, after] = neighbours(&coordinates, axis, 1)?;
        Ok(Self { values, axis, steps: gap(&after, &before, dtype.unhalved()).checked()?, dtype })
    }

    fn rises(&self, distance: usize) -> Result<Array> {
        let [before, after] = neighbours(self.values, self.axis, distance)?;
        Ok(gap(&after, &before, self.dtype.unhalved()))
    }

    fn integral(&self) -> Result<Array> {
        let [before, after] = neighbours(&self.values.astype(self.dtype.unhalved()), self.axis, 1)?;
        Ok(((before + after) * 0.5 * &self.steps).sum(self.axis).astype(self.dtype))
    }

    /// Inside, each is that of the parabola through three points. At the ends it is too if `edge_order` is 2.
    fn slopes(&self, edge_order: usize) -> Result<Array> {
        let (axis, extent) = (self.axis, self.values.shape()[self.axis]);
        ensure!(matches!(edge_order, 1 | 2), Argument, "`edge_order` is 1 or 2, not {edge_order}");
        ensure!(
            extent > edge_order,
            Shape,
            "axis {axis} of shape {:?} needs over {edge_order} elements",
            self.values.shape()
        );
        let chords = self.rises(1)? / &self.steps;
        let step = |start, count| {
            if self.steps.ndim() == 0 { Ok(self.steps.clone()) } else { self.steps.part(axis, start, count) }
        };
        // How far the slope where two chords meet is from that of the `near` one.
        let bend = |near: usize, far: usize, count: usize| {
            let share = step(near, count)? / (step(near, count)? + step(far, count)?);
            Result::<_>::Ok((chords.part(axis, far, count)? - chords.part(axis, near, count)?) * share)
        };
        let inside = match self.steps.ndim() {
            0 => self.rises(2)? / (2.0 * &self.steps),
            _ => chords.part(axis, 0, extent - 2)? + bend(0, 1, extent - 2)?,
        };
        let (mut first, mut last) = (chords.part(axis, 0, 1)?, chords.part(axis, extent - 2, 1)?);
        if edge_order == 2 {
            (first, last) = (first - bend(0, 1, 1)?, last - bend(extent - 2, extent - 3, 1)?);
        }
        Ok(concat([first, inside, last].map(|part| part.astype(self.dtype)), axis))
    }
}

fn interpolate(x: &Array, xp: &Array, fp: &Array) -> Result<Array> {
    let are_points = xp.ndim() == 1 && !xp.is_empty() && xp.shape() == fp.shape();
    ensure!(are_points, Shape, "needs two vectors of one length, not shapes {:?} and {:?}", xp.shape(), fp.shape());
    let (dtype, last) = (DType::common_float([x, xp, fp].into_iter().map(Array::dtype)), xp.len() - 1);
    let (working, [before, after]) = (dtype.unhalved(), neighbours(xp, 0, 1)?);
    let xp = xp.provided(&before.less_equal(after), "interp", |_| error!(Argument, "`xp` is not ascending"))?;
    // Outside the points both are the nearest, so the line is level.
    let upper = xp.searchsorted_right(x);
    let ends = [(&upper - 1).maximum(0), upper.minimum(last)];
    let ([x0, x1], fp) = ([pick(&xp, &ends[0], 0)?, pick(&xp, &ends[1], 0)?], fp.astype(working));
    let [f0, f1] = [pick(&fp, &ends[0], 0)?, pick(&fp, &ends[1], 0)?];
    let is_level = ends[0].equal(&ends[1]);
    let share = is_level.select(0, gap(x, &x0, working)) / is_level.select(1, gap(&x1, &x0, working));
    // An infinite or NaN neighbour does not reach a point, or the level beyond the ends.
    let rise = &f1 - &f0;
    let line = (share.equal(0) & !rise.isfinite()).select(&f0, &f0 + share * rise);
    Ok(x.isnan().select(f64::NAN, line).astype(dtype))
}

pub(super) fn operations() -> Vec<Operation> {
    vec![
        (short("diff", diff).operand("x|a").attribute("n", 1).attribute("axis", -1))
            .optional_operand("prepend", None::<f64>)
            .optional_operand("append", None::<f64>)
            .description("Each element less the one before it, taken `n` times."),
        (Operation::shorthand("gradient").operand("f").further_operands("spacings"))
            .attribute("axis", None::<isize>)
            .attribute("edge_order", 1)
            .description(
                "The slopes along an axis, or a tuple for several. A spacing is a distance or the coordinates.",
            )
            .entered_by(Entry::Any(gradient)),
        short("trapezoid", |a| {
            let (y, spacing) = (a.array("y", None)?, a.get::<Option<Value>>("x")?);
            let (is_distance, spacing) = (spacing.is_none(), spacing.map_or_else(|| a.get("dx"), Ok)?);
            let is_misplaced = is_distance && spacing.clone().into_array(a.device, None)?.ndim() > 0;
            ensure!(!is_misplaced, Shape, "`dx` is one distance; give coordinates as `x`");
            Samples::new(&y, spacing, &a.get::<isize>("axis")?.into())?.integral()
        })
        .operand("y")
        .optional_operand("x", None::<f64>)
        .optional_operand("dx", 1.0)
        .attribute("axis", -1)
        .description("The integral along an axis, by the trapezoidal rule."),
        (short("interp", interp).operand("x").operand("xp").operand("fp"))
            .optional_operand("left", None::<f64>)
            .optional_operand("right", None::<f64>)
            .attribute("period", None::<f64>)
            .description(
                "The heights at `x` of the straight lines through the points `(xp, fp)`, whose `xp` must ascend.",
            ),
        (short("polyval", |a| a.together(["p", "x"]).map(|[p, x]| p.polyval(x))).operand("p").operand("x"))
            .description("The polynomial with the coefficients `p`, the highest first."),
        short("convolve", |a| {
            let mode = match a.choice("mode", &["full", "same", "valid"])? {
                "full" => ConvolveMode::Full,
                "same" => ConvolveMode::Same,
                _ => ConvolveMode::Valid,
            };
            let (correlate, [x, v]) = (correlation_method(a)?, a.together(["a", "v"])?);
            convolve_by(&x, &v, mode, &correlate)
        })
        .operand("a")
        .operand("v")
        .attribute("mode", "full")
        .attribute("method", "direct")
        .description("The convolution of two vectors: all of it, or with `'same'` or `'valid'` its middle."),
    ]
}

fn diff(a: &mut Arguments<'_>) -> Result<Array> {
    let (x, times) = (a.x()?, a.get("n")?);
    let axis = Axes::from(a.get::<isize>("axis")?).single(x.ndim())?;
    let mut line = Dims::from_slice(x.shape());
    line[axis] = 1;
    let mut end = |name| {
        let end = a.optional_array(name, Some(x.dtype()))?.filter(|_| times > 0);
        Result::<_>::Ok(end.map(|end| if end.ndim() == 0 { end.broadcast_to(&line) } else { end }))
    };
    Ok(match (end("prepend")?, end("append")?) {
        (None, None) => x,
        (before, after) => concat(before.into_iter().chain([x]).chain(after), axis),
    }
    .diff(times, axis))
}

fn gradient(a: &mut Arguments<'_>) -> Result<Value> {
    let (f, edge_order, mut spacings) = (a.array("f", None)?, a.get("edge_order")?, a.further("spacings"));
    let axes = a.axes()?.resolve(f.ndim())?;
    if spacings.is_empty() {
        spacings.push(Value::count(1));
    }
    let count = spacings.len();
    ensure!(count == 1 || count == axes.len(), Argument, "{count} spacings do not fit the axes {axes:?}");
    let slopes =
        |(&axis, spacing): (&usize, &Value)| Samples::new(&f, spacing.clone(), &axis.into())?.slopes(edge_order);
    let slopes = axes.iter().zip(spacings.iter().cycle()).map(slopes).collect::<Result<Vec<_>>>()?;
    Ok(<[Array; 1]>::try_from(slopes).map_or_else(Value::tuple, |[only]| Value::Array(only)))
}

fn interp(a: &mut Arguments<'_>) -> Result<Array> {
    let [x, xp, fp] = a.together(["x", "xp", "fp"])?;
    let mut y = x.interp(&xp, &fp);
    if let Some(period) = a.get::<Option<f64>>("period")?.map(f64::abs) {
        ensure!(period > 0.0, Argument, "`period` cannot be 0");
        y.check()?;
        let (xp, order) = (&xp % period, (&xp % period).argsort(0));
        let around = |v: Array, shift: f64| hstack([v.slice(s![-1]) - shift, v.clone(), v.slice(s![0]) + shift]);
        return Ok((x % period).interp(around(xp.take(&order, 0), period), around(fp.take(&order, 0), 0.0)));
    }
    if let Some(left) = a.operand("left", y.dtype())? {
        y = x.less(xp.slice(s![0])).select(left, y);
    }
    if let Some(right) = a.operand("right", y.dtype())? {
        y = x.greater(xp.slice(s![-1])).select(right, y);
    }
    Ok(y)
}
