//! Picking elements by index. A gather is an expression, so it fuses with the work before and after it.

mod compact;
mod count;
mod derivatives;
mod dynamic;
#[cfg(not(target_arch = "wasm32"))]
mod exact_sums;
mod histogram;
mod in_turn;
mod place;
pub(super) mod positions;
mod range_sums;
mod scatter;
mod select;
mod selection;
mod sets;
mod subscript;

use smallvec::smallvec;

pub(crate) use selection::Selection;
pub use sets::Unique;
pub use subscript::Subscript;

use super::Expr;
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Attributes, Call, Caller, Implementation, Linearity, Operation, Output, Work};
use crate::error::{Result, error};
use crate::layout::{Axes, Dims, Layout, broadcast_shapes};

impl Array {
    /// The elements at these positions of one axis, which gives way to the axes of `indices`.
    ///
    /// Negative indices count from the end. One out of range is an error at the next read that depends on it.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// # let device = Device::best()?;
    /// let x = Array::from_slice(&device, [3], &[10, 20, 30]);
    /// assert_eq!(x.take(&Array::from_slice(&device, [2], &[-1, 0]), 0).to_vec::<i32>()?, [30, 10]);
    /// assert!(x.take(&Array::from_slice(&device, [1], &[3]), 0).to_vec::<i32>().is_err());
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn take(&self, indices: &Array, axis: impl Into<Axes>) -> Array {
        self.indexed("take", indices, None, &axis.into())
    }

    /// As [`take`](Array::take), for indices on the host, as in `x.take_list([0, -1], 1)`.
    #[track_caller]
    pub fn take_list(&self, indices: impl IntoIterator<Item: TryInto<i32>>, axis: impl Into<Axes>) -> Array {
        // No axis that can be indexed is so long.
        let indices: Vec<_> = indices.into_iter().map(|index| index.try_into().unwrap_or(i32::MAX)).collect();
        self.take(&Array::from_slice(self.device(), [indices.len()], &indices), axis)
    }

    /// As [`take`](Array::take), with indices of this array's rank: each line along `axis` has its own. The other
    /// axes broadcast.
    #[track_caller]
    pub fn take_along_axis(&self, indices: &Array, axis: impl Into<Axes>) -> Array {
        self.indexed("take_along_axis", indices, None, &axis.into())
    }

    /// Calls an operation with indices into one axis, which it gets as `i32` positions that are all in range.
    #[track_caller]
    fn indexed(&self, operation: &'static str, indices: &Array, values: Option<Array>, axis: &Axes) -> Array {
        if let Some(failed) = [self, indices].into_iter().chain(&values).find(|array| array.view().is_err()) {
            return failed.clone();
        }
        let location = Caller::line();
        self.derive(operation, || {
            let axis = axis.single(self.ndim())?;
            let positions = positions::positions(indices, self.shape()[axis], operation, location)?;
            Ok(self.device().call(
                operation,
                [self.clone(), positions].into_iter().chain(values),
                Some(&Attributes::along(&[axis])),
            ))
        })
    }
}

/// `x.take_along_axis(positions, axis)`, for `i32` positions that are known to be in range.
pub(super) fn pick_along(x: &Array, positions: &Array, axis: usize) -> Result<Array> {
    pick_for(x, positions, axis, false)
}

/// The same. If it `spares_a_launch`, a few pending steps of `x` are computed where they are picked.
pub(super) fn pick_for(x: &Array, positions: &Array, axis: usize, spares_a_launch: bool) -> Result<Array> {
    if x.is_transformed() || positions.is_transformed() {
        return x.device().call("take_along_axis", [x, positions], Some(&Attributes::along(&[axis]))).checked();
    }
    let mut lines = Dims::from_slice(x.shape());
    lines[axis] = 1;
    let layout = Layout::dense(broadcast_shapes([&lines[..], positions.shape()].into_iter())?)?;
    if layout.len() == 0 {
        return Ok(Array::zeros(x.device(), layout.shape(), x.dtype()));
    }
    let look_up = |table: &Array| look_up(table, positions, axis, &layout);
    x.computed_where_picked((axis, positions), spares_a_launch, &layout, &look_up)?.map_or_else(|| look_up(x), Ok)
}

/// As `pick_along`, from storage, for a result with this layout.
fn look_up(x: &Array, positions: &Array, axis: usize, layout: &Layout) -> Result<Array> {
    let table = if x.is_counter() { x.clone() } else { x.worth_storing()? };
    let view = table.view()?;
    let map = view.layout.index_map();
    let addresses = if x.len() == x.shape()[axis] && (map.base, map.strides[axis]) == (0, 1) {
        positions.clone()
    } else {
        let every_address = Array::pending(x.device(), Work::Iota, smallvec![], view.node.layout.clone(), DType::I32)?;
        let starts = every_address.with_layout(view.layout.narrow(axis, 0, 1)?)?;
        (Expr(positions.clone()) * map.strides[axis] as i64 + starts).0
    };
    if x.is_counter() {
        return Ok(addresses.broadcast_to(layout.shape()));
    }
    let operands = smallvec![view.clone(), addresses.view()?.clone()];
    Array::pending(x.device(), Work::Lookup, operands, layout.clone(), x.dtype())
}

/// `x.take(positions, axis)`, for `i32` positions that are known to be in range.
pub(super) fn pick(x: &Array, positions: &Array, axis: usize) -> Result<Array> {
    if positions.view()?.layout.shape().is_empty() {
        return Ok(pick(x, &positions.expand_dims(0), axis)?.squeeze(axis));
    }
    let (before, after) = (axis + positions.ndim(), x.ndim() + positions.ndim() - 1);
    let x = x.expand_dims((axis + 1..before).collect::<Vec<_>>());
    pick_along(&x, &positions.expand_dims((0..axis).chain(before..after).collect::<Vec<_>>()), axis)
}

/// The shape that `take` gives.
pub(super) fn taken_shape(x: &Array, positions: &Array, axis: usize) -> Dims {
    x.shape()[..axis].iter().chain(positions.shape()).chain(&x.shape()[axis + 1..]).copied().collect()
}

pub(super) fn operations() -> Vec<Operation> {
    let lookup = |pick: fn(&Array, &Array, usize) -> Result<Array>| {
        Algorithm::with_name("lookup").suitability(|_| 0.8).implementation(move |call| {
            let [x, positions] = call.exactly()?;
            Ok(Implementation::composition([pick(x, positions, call.axes()[0])?]))
        })
    };
    let take = Operation::with_name("take", |call| {
        let [x, positions] = call.exactly()?;
        Ok(vec![Output::new(taken_shape(x, positions, call.axes()[0]), x.dtype())])
    });
    let along = Operation::with_name("take_along_axis", along_rule);
    let take = (take.operand("x|a").operand("indices").attribute("axis", None::<isize>))
        .description("The elements at these positions of an axis, or of the flattened array.")
        .entry(|a| {
            let (x, axis) = a.along()?;
            Ok(x.take(&a.array("indices", None)?, axis))
        })
        .linear(Linearity::Indexed, derivatives::add_back)
        .algorithm(lookup(pick));
    let along = (along.operand("x|arr").operand("indices").attribute("axis", -1))
        .description("As `take`, where each line along the axis has indices of its own.")
        .entry(|a| {
            let (x, axis) = a.along()?;
            Ok(x.take_along_axis(&a.array("indices", None)?, axis))
        })
        .linear(Linearity::Indexed, derivatives::put_back_along)
        .algorithm(lookup(pick_along));
    [
        vec![take, along],
        dynamic::operations(),
        scatter::operations(),
        select::operations(),
        sets::operations(),
        vec![count::operation()],
        histogram::operations(),
    ]
    .concat()
}

fn along_rule(call: &Call<'_>) -> Result<Vec<Output>> {
    let ([x, positions], axis) = (call.exactly()?, call.axes()[0]);
    let mut lines = Dims::from_slice(x.shape());
    lines[axis] = 1;
    let shape =
        broadcast_shapes([&lines[..], positions.shape()].into_iter()).ok().filter(|_| positions.ndim() == x.ndim());
    let mismatch =
        || error!(Shape, "indices of shape {:?} do not fit shape {:?} along axis {axis}", positions.shape(), x.shape());
    Ok(vec![Output::new(shape.ok_or_else(mismatch)?, x.dtype())])
}
