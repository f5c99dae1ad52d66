//! An array's values between its elements, at any coordinates.

use std::borrow::Borrow;

use super::composed::short;
use super::gather::pick;
use super::{Expr, Interpolation, PadMode};
use crate::dtype::DType;
use crate::engine::{Arguments, Array, Operation, Value};
use crate::error::{Result, ensure};
use crate::runtime::MAX_ELEMENTS;

/// Each axis doubles the elements that are read.
const MAX_RANK: usize = 8;
/// Coordinates stop here, so that a neighbour's position fits in an `i32`.
const REACH: i32 = 1 << 30;

impl Array {
    /// The values at these coordinates, one array of them for each axis: SciPy's `ndimage.map_coordinates`.
    ///
    /// The interpolation is `Nearest` or `Linear`. Outside its elements, the array goes on as [`pad`](Array::pad) would
    /// continue it. The result has its type, so integers are rounded.
    ///
    /// ```
    /// # use gridstride::{Array, Device, Interpolation, PadMode};
    /// # let device = Device::best()?;
    /// let x = Array::from_slice(&device, [3], &[0.0_f32, 10.0, 30.0]);
    /// let places = Array::from_slice(&device, [3], &[0.5_f32, 1.25, 7.0]);
    /// let values = x.map_coordinates([places], Interpolation::Linear, PadMode::Edge);
    /// assert_eq!(values.to_vec::<f32>()?, [5.0, 15.0, 30.0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn map_coordinates(
        &self,
        coordinates: impl IntoIterator<Item: Borrow<Array>>,
        interpolation: Interpolation,
        mode: impl Into<PadMode>,
    ) -> Array {
        let coordinates: Vec<Array> = coordinates.into_iter().map(|array| array.borrow().clone()).collect();
        self.derive_with("map_coordinates", &coordinates, || sample(self, &coordinates, interpolation, mode.into()))
    }
}

/// An element around each point: its row-major place, and for a constant border whether it exists.
struct Corner {
    place: Expr,
    is_inside: Expr,
}

fn sample(x: &Array, coordinates: &[Array], interpolation: Interpolation, mode: PadMode) -> Result<Array> {
    let (shape, count, device) = (x.shape(), coordinates.len(), x.device());
    ensure!(count == x.ndim(), Shape, "shape {shape:?} needs coordinates for {} axes, not {count}", x.ndim());
    ensure!(count > 0 && !x.is_empty(), Shape, "shape {shape:?} has nothing to interpolate");
    ensure!(
        count <= MAX_RANK && x.len() <= MAX_ELEMENTS,
        Limit,
        "takes up to {MAX_RANK} axes and {MAX_ELEMENTS} elements"
    );
    ensure!(interpolation != Interpolation::Cubic, Argument, "has no cubic interpolation");
    let dtypes = coordinates.iter().map(Array::dtype);
    let working = DType::common_float(dtypes.chain([x.dtype().float_of_its_register()]));

    let [place, is_inside] = [Array::scalar(device, 0), Array::scalar(device, true)].map(Expr);
    let (mut corners, mut fractions) = (vec![Corner { place, is_inside }], Vec::new());
    for (coordinate, &extent) in coordinates.iter().zip(shape) {
        // Where the border is level, an infinite coordinate is as good as any beyond it.
        let coordinate = Expr(match mode {
            PadMode::Edge | PadMode::Constant(_) => coordinate.astype(working).clip(-2, extent + 1),
            _ => coordinate.astype(working),
        });
        let is_linear = interpolation == Interpolation::Linear;
        let below = if is_linear { coordinate.map("floor") } else { (&coordinate + 0.5).map("floor") };
        let first = Expr(below.astype(DType::I32).0.clip(-REACH, REACH));
        let wanted = if is_linear { vec![first.clone(), first + 1] } else { vec![first] };
        let sources: Vec<_> = wanted.iter().map(|wanted| (mode.source(wanted, extent), wanted)).collect();
        let next = |corner: &Corner, (source, wanted): &(Expr, &Expr)| Corner {
            place: &corner.place * extent + source,
            is_inside: corner.is_inside.zip("bitwise_and", source.zip("equal", *wanted)),
        };
        corners = corners.iter().flat_map(|corner| sources.iter().map(|source| next(corner, source))).collect();
        fractions.extend(is_linear.then(|| coordinate - below));
    }

    let (flat, dtype) = (x.ravel(), if fractions.is_empty() { x.dtype() } else { working });
    let value = |corner: &Corner| {
        let element = Expr(pick(&flat, &corner.place.0.clone().checked()?, 0)?).astype(dtype);
        Ok(if let PadMode::Constant(border) = mode {
            corner.is_inside.select(element.clone(), element.0.full_like(border))
        } else {
            element
        })
    };
    let mut values = corners.iter().map(value).collect::<Result<Vec<_>>>()?;
    for fraction in fractions.iter().rev() {
        values = values.chunks(2).map(|pair| &pair[0] * (1.0 - fraction) + &pair[1] * fraction).collect();
    }
    let mut result = values.swap_remove(0);
    if dtype.is_float() && !x.dtype().is_float() {
        // SciPy rounds halves away from zero.
        result = (result.map("abs") + 0.5).map("floor").zip("copysign", result);
    }
    Ok(result.astype(x.dtype()).0)
}

pub(super) fn operations() -> Vec<Operation> {
    let operation = short("map_coordinates", entry).operand("x|input").operand("coordinates").keywords_only();
    vec![operation.attribute("order", 1).attribute("mode", "nearest").attribute("cval", 0).description(
        "SciPy's, of order 0 or 1. The other modes are `'constant'`, `'grid-constant'`, `'grid-wrap'`, `'mirror'` and `'reflect'`.",
    )]
}

fn entry(a: &mut Arguments<'_>) -> Result<Array> {
    let (x, border, order, device) = (a.x()?, a.get("cval")?, a.get::<usize>("order")?, a.device);
    ensure!(order <= 1, Argument, "`order` is 0 or 1, not {order}");
    let coordinates = a.convert("coordinates", |given| {
        let array = |value: &Value| value.clone().into_array(device, Some(x.dtype().float_of_its_register()));
        given.items().map_or_else(|| array(&given)?.unstack(0), |items| items.iter().map(array).collect())
    })?;
    let name = a.choice("mode", &["nearest", "constant", "grid-constant", "grid-wrap", "mirror", "reflect"])?;
    let mode = match name {
        "grid-constant" => PadMode::Constant(border),
        "grid-wrap" => PadMode::Wrap,
        "mirror" => PadMode::Reflect,
        "reflect" => PadMode::Symmetric,
        _ => PadMode::Edge,
    };
    let mut values =
        x.map_coordinates(&coordinates, [Interpolation::Nearest, Interpolation::Linear][order], mode).checked()?;
    for (coordinate, extent) in coordinates.iter().zip(x.shape()).filter(|_| name == "constant") {
        values = (coordinate.less(0) | coordinate.greater(extent - 1)).select(values.full_like(border), values);
    }
    Ok(values)
}
