//! Padding, as a join on each padded axis or as one gather.

use super::lookup;
use crate::engine::{Arguments, Array, Attributes, Call, FromAttribute, Implementation, Operation, Output, Value};
use crate::error::{Result, ensure, error};
use crate::layout::Dims;
use crate::ops::composed::composed;
use crate::ops::{Expr, concat};
use crate::scalar::Scalar;

/// What [`Array::pad`] adds. The examples pad `1 2 3` by two on each side.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum PadMode {
    /// One number: `0 0 1 2 3 0 0`. Any number converts to this mode.
    Constant(Scalar),
    /// The nearest element: `1 1 1 2 3 3 3`.
    Edge,
    /// The mirror image about the first or last element: `3 2 1 2 3 2 1`.
    Reflect,
    /// The elements of the other end: `2 3 1 2 3 1 2`.
    Wrap,
    /// The mirror image about the edge, so that the nearest element comes twice: `2 1 1 2 3 3 2`.
    Symmetric,
}

impl<T: Into<Scalar>> From<T> for PadMode {
    fn from(value: T) -> Self {
        Self::Constant(value.into())
    }
}

struct Padding {
    /// Before and after, for each axis.
    widths: Vec<(usize, usize)>,
    mode: PadMode,
}

impl Padding {
    fn of(call: &Call<'_>) -> Result<Self> {
        let widths = call.attribute::<Vec<[usize; 2]>>("pad_width")?.into_iter().map(Into::into).collect();
        let mode = PadMode::named(&call.attribute::<String>("mode")?)?;
        let value = call.attribute::<Option<Scalar>>("constant_values")?;
        Ok(Self { widths, mode: value.map_or(mode, PadMode::Constant) })
    }
}

impl PadMode {
    fn name(self) -> &'static str {
        match self {
            Self::Constant(_) => "constant",
            Self::Edge => "edge",
            Self::Reflect => "reflect",
            Self::Wrap => "wrap",
            Self::Symmetric => "symmetric",
        }
    }

    fn named(name: &str) -> Result<Self> {
        let all = [Self::from(0), Self::Edge, Self::Reflect, Self::Symmetric, Self::Wrap];
        let unknown =
            || error!(Argument, "the mode '{name}' is none of 'constant', 'edge', 'reflect', 'symmetric' and 'wrap'");
        all.into_iter().find(|mode| mode.name() == name).ok_or_else(unknown)
    }

    /// The position on an axis that stands for each wanted one. For a constant, it is the nearest.
    pub(in crate::ops) fn source(self, wanted: &Expr, extent: usize) -> Expr {
        let mirrored = |period: usize, turn: usize| {
            let phase = wanted.zip("remainder", period);
            phase.zip("minimum", -&phase + turn)
        };
        match self {
            Self::Wrap => wanted.zip("remainder", extent),
            Self::Reflect if extent > 1 => mirrored(2 * extent - 2, 2 * extent - 2),
            Self::Symmetric => mirrored(2 * extent, 2 * extent - 1),
            _ => wanted.zip("maximum", 0).zip("minimum", extent - 1),
        }
    }
}

impl Array {
    /// Adds `(before, after)` elements to each axis. One pair serves all axes. A pad may be wider than its axis.
    ///
    /// ```
    /// # use gridstride::{Array, Device, PadMode};
    /// let x = Array::from_slice(&Device::best()?, [3], &[1, 2, 3]);
    /// assert_eq!(x.pad([(1, 2)], 0).to_vec::<i32>()?, [0, 1, 2, 3, 0, 0]);
    /// assert_eq!(x.pad([(1, 2)], PadMode::Reflect).to_vec::<i32>()?, [2, 1, 2, 3, 2, 1]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn pad(&self, widths: impl AsRef<[(usize, usize)]>, mode: impl Into<PadMode>) -> Array {
        let (widths, mode) = (widths.as_ref(), mode.into());
        let widths: Vec<[usize; 2]> = widths.iter().map(|&pair| pair.into()).collect();
        let attributes = Attributes::of("pad_width", widths.repeat(if widths.len() == 1 { self.ndim() } else { 1 }));
        let value = if let PadMode::Constant(value) = mode { Some(value) } else { None };
        self.device().call("pad", [self], Some(&attributes.with("mode", mode.name()).with("constant_values", value)))
    }
}

pub(super) fn operation() -> Operation {
    composed("pad", rule, |call| {
        let Padding { widths, mode } = &Padding::of(call)?;
        let mut padded = widths.iter().enumerate().rev().filter(|&(_, &pair)| pair != (0, 0));
        padded.try_fold(call.operands()[0].clone(), |x, (axis, &(before, after))| {
            let before = continuation(&x.flip(axis), axis, before, *mode)?.flip(axis);
            let after = continuation(&x, axis, after, *mode)?;
            let joined = concat([before, x, after], axis as isize);
            joined.check().map(|()| joined)
        })
    })
    .operand("x|array")
    .required_attribute("pad_width")
    .attribute("mode", "constant")
    .keywords_only()
    .attribute("constant_values", None::<f64>)
    .description(
        "Adds elements before and after each axis: zeros or other constants, or by `'edge'`, `'reflect'`, `'symmetric'` or `'wrap'`.",
    )
    .entry(entry)
    .algorithm(lookup::algorithm(by_lookup))
    .differentiated_by("composed")
}

fn entry(a: &mut Arguments<'_>) -> Result<Array> {
    let x = a.x()?;
    let widths = a.convert("pad_width", |widths| sides(&widths, x.ndim()))?;
    let values = a.convert("constant_values", |given| {
        given.read::<Option<Value>>()?.map(|values| sides(&values, x.ndim())).transpose()
    })?;
    match (PadMode::named(&a.get::<String>("mode")?)?, values) {
        (mode, None) => Ok(x.pad(widths, mode)),
        (PadMode::Constant(_), Some(values)) => Ok(pad_with(x, &widths, &values)),
        (mode, Some(_)) => Err(error!(Argument, "the mode '{}' takes no `constant_values`", mode.name())),
    }
}

/// A value before and after each axis, from one value, one pair, or a value or a pair for each axis.
fn sides<T: FromAttribute + Copy>(value: &Value, rank: usize) -> Result<Vec<(T, T)>> {
    let is_nested = value.items().and_then(|items| items.first()?.items()).is_some();
    let pairs: Vec<[T; 2]> = if is_nested { value.read()? } else { vec![value.read()?] };
    ensure!(
        pairs.len() == 1 || pairs.len() == rank,
        Argument,
        "{} pairs do not fit an array of rank {rank}",
        pairs.len()
    );
    Ok(pairs.into_iter().map(Into::into).cycle().take(rank).collect())
}

/// Where the sides' constants differ, corners get that of the later axis, as in NumPy.
fn pad_with(mut x: Array, widths: &[(usize, usize)], values: &[(Scalar, Scalar)]) -> Array {
    if let Some(&(first, _)) = values.first().filter(|&&(first, _)| values.iter().all(|&pair| pair == (first, first))) {
        return x.pad(widths, first);
    }
    for (axis, (&(before, after), &(low, high))) in widths.iter().zip(values).enumerate() {
        for (side, value) in [((before, 0), low), ((0, after), high)] {
            let mut only = vec![(0, 0); widths.len()];
            only[axis] = side;
            x = x.pad(only, value);
        }
    }
    x
}

fn by_lookup(call: &Call<'_>) -> Result<Implementation> {
    let ([x], Padding { widths, mode }) = (call.exactly()?, &Padding::of(call)?);
    let (mut moves, mut inside) = (Vec::new(), Vec::new());
    for (axis, &(before, _)) in widths.iter().enumerate().filter(|&(_, &pair)| pair != (0, 0)) {
        let wanted = lookup::positions(call, axis, before)?;
        let source = mode.source(&wanted, x.shape()[axis]);
        if matches!(mode, PadMode::Constant(_)) {
            inside.push(source.zip("equal", wanted));
        }
        moves.push((axis, source));
    }
    let gathered = lookup::gather(call, &moves)?;
    Ok(match (mode, inside.into_iter().reduce(|all, one| all.zip("bitwise_and", one))) {
        (&PadMode::Constant(value), Some(inside)) => {
            Implementation::expression(inside.select(gathered, Array::literal(call.device(), value, x.dtype())?))
        }
        _ => Implementation::composition([gathered]),
    })
}

fn rule(call: &Call<'_>) -> Result<Output> {
    let ([x], Padding { widths, mode }) = (call.exactly()?, &Padding::of(call)?);
    let shape = x.shape();
    ensure!(widths.len() == shape.len(), Shape, "shape {shape:?} needs one pair of widths for each axis: {widths:?}");
    let padded = |(&extent, &(before, after)): (&usize, &(usize, usize))| {
        let has_source = extent > 0 || (before, after) == (0, 0) || matches!(mode, PadMode::Constant(_));
        ensure!(has_source, Shape, "an empty axis of shape {shape:?} can be padded only with a constant");
        let total = extent.checked_add(before).and_then(|sum| sum.checked_add(after));
        let total = total.filter(|&total| total <= isize::MAX as usize);
        total.ok_or_else(|| error!(Limit, "shape {shape:?} padded by {widths:?} has too many elements to count"))
    };
    Ok(Output::new(shape.iter().zip(widths).map(padded).collect::<Result<Dims>>()?, x.dtype()))
}

/// The `width` positions that follow the end of an axis.
fn continuation(x: &Array, axis: usize, width: usize, mode: PadMode) -> Result<Array> {
    let (mut shape, extent) = (Dims::from_slice(x.shape()), x.shape()[axis]);
    shape[axis] = width;
    let period = match mode {
        PadMode::Constant(value) => return Ok(Array::full(x.device(), shape, value, x.dtype())),
        PadMode::Wrap if extent > 1 => x.clone(),
        PadMode::Reflect if extent > 1 => {
            let back = x.flip(axis).part(axis, 1, extent - 1)?;
            if width < extent { back } else { concat([back, x.part(axis, 1, extent - 1)?], axis as isize) }
        }
        PadMode::Symmetric if extent > 1 && width <= extent => x.flip(axis),
        PadMode::Symmetric if extent > 1 => concat([&x.flip(axis), x], axis as isize),
        _ => return Ok(x.part(axis, extent - 1, 1)?.broadcast_to(shape)),
    };
    period.check()?;
    let mut counts = vec![1; x.ndim()];
    counts[axis] = width.div_ceil(period.shape()[axis]).max(1);
    let tiled = period.tile(counts);
    tiled.check()?;
    tiled.part(axis, 0, width)
}
