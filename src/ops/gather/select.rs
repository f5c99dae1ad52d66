//! Results whose size depends on the data. Each waits for one count, and all else stays on the device.

use std::borrow::Borrow;
use std::panic::Location;

use super::{compact, pick};
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Attributes, Call, Entry, Implementation, Operation, Output, Value};
use crate::error::{Result, ensure, error};
use crate::layout::Axes;
use crate::ops::composed::{awaited, blocking_twins};
use crate::ops::{Expr, create, stack};
use crate::runtime::Read;

impl Array {
    /// The coordinates of the elements that are not zero, in row-major order: one `i32` vector for each axis.
    #[track_caller]
    pub fn nonzero_async(&self) -> Read<Vec<Array>> {
        let shape = self.shape().to_vec();
        let has_axes = self.derive("nonzero", || {
            ensure!(self.ndim() > 0, Shape, "needs an array with an axis");
            Ok(self.clone())
        });
        has_axes.with_true_places("nonzero", move |places| Ok(unravelled(&places, &shape)))
    }

    /// The row-major `i32` indices of the elements that are not zero.
    #[track_caller]
    pub fn flatnonzero_async(&self) -> Read<Array> {
        self.with_true_places("flatnonzero", Array::checked)
    }

    /// A matrix with a row of `i32` coordinates for each element that is not zero.
    #[track_caller]
    pub fn argwhere_async(&self) -> Read<Array> {
        let shape = self.shape().to_vec();
        self.with_true_places("argwhere", move |places| match shape.len() {
            0 => Array::zeros(places.device(), [places.len(), 0], DType::I32).checked(),
            _ => stack(unravelled(&places, &shape), 1).checked(),
        })
    }

    /// As [`repeat`](Array::repeat), with a count for each position of the axis.
    #[track_caller]
    pub fn repeat_each_async(&self, counts: impl Borrow<Array>, axis: impl Into<Axes>) -> Read<Array> {
        let (counts, mut along) = (counts.borrow(), 0);
        let ends = self.derive_with("repeat", [counts], || {
            along = axis.into().single(self.ndim())?;
            let (extent, dtype) = (self.shape()[along], counts.dtype());
            ensure!(!dtype.is_inexact() || counts.is_empty(), Type, "the counts must be integers, not {dtype}");
            let fits = counts.ndim() <= 1 && [1, extent].contains(&counts.len());
            ensure!(fits, Shape, "counts of shape {:?} do not fit an axis of extent {extent}", counts.shape());
            self.device().ensure_holds(counts)?;
            let narrow = counts.astype(DType::I32).broadcast_to([extent]);
            // A sum that wraps is negative where it first does.
            let ends = narrow.cumsum(0);
            let are_counts = narrow.astype(dtype).equal(counts) & narrow.minimum(&ends).greater_equal(0);
            ends.provided(&are_counts, "repeat", |_| error!(Argument, "a count is negative, or their sum is too large"))
        });
        let x = self.clone();
        ends.last_or_zero()
            .then_sized("repeat", move |total| pick(&x, &ends_reached(&ends, total)?.checked()?, along)?.checked())
    }

    fn last_or_zero(&self) -> Array {
        if self.is_empty() { self.sum(0) } else { self.slice(crate::s![-1]) }
    }

    /// NumPy's `x[mask]`: the elements where `mask` is true, along one axis that replaces the mask's. Those must be
    /// this array's leading axes.
    #[track_caller]
    pub fn masked_select_async(&self, mask: &Array) -> Read<Array> {
        let rows = self.derive("masked_select", || {
            ensure!(mask.dtype() == DType::Bool, Type, "the mask must be bool, not {}", mask.dtype());
            let (shape, masked) = (self.shape(), mask.shape());
            ensure!(shape.starts_with(masked), Shape, "a mask of shape {masked:?} does not fit shape {shape:?}");
            self.device().ensure_holds(mask)?;
            Ok(self.reshape([&[mask.len()], &shape[masked.len()..]].concat()))
        });
        let failed = [mask, &rows].into_iter().find(|array| array.view().is_err()).cloned();
        failed.as_ref().unwrap_or(mask).with_true_places("masked_select", move |places| pick(&rows, &places, 0))
    }

    /// Counts the true elements, and hands their row-major indices to `finish`.
    #[track_caller]
    pub(super) fn with_true_places<T: Send + 'static>(
        &self,
        name: &'static str,
        finish: impl FnOnce(Array) -> Result<T> + Send + 'static,
    ) -> Read<T> {
        let running = self.derive(name, || Ok(self.astype(DType::Bool).reshape([-1]).cumsum(0)));
        running.last_or_zero().then_sized(name, move |count| {
            let size = Attributes::of("size", count);
            finish(running.device().call("nonzero", [&running], Some(&size)))
        })
    }

    /// Reads this `i32`, and makes a result of that size.
    #[track_caller]
    pub(super) fn then_sized<T: Send + 'static>(
        &self,
        name: &'static str,
        finish: impl FnOnce(usize) -> Result<T> + Send + 'static,
    ) -> Read<T> {
        let (size, location) = (self.item_async::<i32>(), Location::caller());
        Read::new(async move { finish(size.await?.max(0) as usize).map_err(|error| error.blame(name, location)) })
    }
}

blocking_twins! {
    nonzero = nonzero_async() -> Vec<Array>;
    flatnonzero = flatnonzero_async() -> Array;
    argwhere = argwhere_async() -> Array;
    masked_select = masked_select_async(mask: &Array) -> Array;
    repeat_each = repeat_each_async(counts: impl Borrow<Array>, axis: impl Into<Axes>) -> Array;
}

/// The coordinates of row-major places in a shape.
fn unravelled(places: &Array, shape: &[usize]) -> Vec<Array> {
    let coordinate = |axis: usize| places.floor_divide(shape[axis + 1..].iter().product::<usize>()) % shape[axis];
    (0..shape.len()).map(coordinate).collect()
}

/// For each place up to `count`, how many of these ascending ends it has reached.
fn ends_reached(ends: &Array, count: usize) -> Result<Array> {
    Ok(ends.searchsorted_right(create::indices(ends.device(), count)?))
}

pub(super) fn operations() -> Vec<Operation> {
    let waiting = |name, entry| Operation::shorthand(name).operand("x|a").entered_by(Entry::Waiting(entry));
    vec![
        nonzero(),
        waiting("flatnonzero", |a| Ok(awaited(a.x()?.flatnonzero_async(), Value::Array)))
            .description("The row-major indices of the elements that are not zero. It waits for their number."),
        waiting("argwhere", |a| Ok(awaited(a.x()?.argwhere_async(), Value::Array)))
            .description("A row of coordinates for each element that is not zero. It waits for their number."),
    ]
}

/// With so many elements for each true one, a search for each reads less than a pass over all.
const SPARSE: usize = 256;

/// Its algorithms get the running count of true elements. The k-th of them is where that first reaches k.
fn nonzero() -> Operation {
    let score =
        |call: &Call<'_>| if call.outputs()[0].shape()[0] <= call.operands()[0].len() / SPARSE { 0.9 } else { 0.8 };
    let search = Algorithm::with_name("search").suitability(score).implementation(|call| {
        let ([running], count) = (call.exactly()?, call.output()?.shape()[0]);
        Ok(Implementation::expression(Expr(ends_reached(running, count)?)))
    });
    Operation::with_name("nonzero", |call| Ok(vec![Output::new([call.attribute("size")?], DType::I32)]))
        .operand("x|a")
        .description("A tuple with the coordinates of the elements that are not zero. It waits for their number.")
        .entered_by(Entry::Waiting(|a| Ok(awaited(a.x()?.nonzero_async(), Value::tuple))))
        .algorithm(search)
        .algorithm(compact::algorithm())
}
