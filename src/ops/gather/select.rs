//! Results whose size depends on the data. Each waits for one count, and all else stays on the device.

use std::panic::Location;

use super::pick;
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Attributes, Entry, Implementation, Operation, Output, Value};
use crate::error::{Result, ensure};
use crate::ops::{Expr, create};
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
        has_axes.with_true_places("nonzero", move |places| {
            let coordinate =
                |axis: usize| places.floor_divide(shape[axis + 1..].iter().product::<usize>()) % shape[axis];
            Ok((0..shape.len()).map(coordinate).collect())
        })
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
    fn with_true_places<T: Send + 'static>(
        &self,
        name: &'static str,
        finish: impl FnOnce(Array) -> Result<T> + Send + 'static,
    ) -> Read<T> {
        let running = self.derive(name, || Ok(self.astype(DType::Bool).reshape([-1]).cumsum(0)));
        let count = if running.is_empty() { running.sum(0) } else { running.slice(crate::s![-1]) };
        count.then_sized(name, move |count| {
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

/// The blocking twins.
#[cfg(not(target_arch = "wasm32"))]
impl Array {
    /// The blocking twin of [`nonzero_async`](Array::nonzero_async).
    #[track_caller]
    pub fn nonzero(&self) -> Result<Vec<Array>> {
        pollster::block_on(self.nonzero_async())
    }

    /// The blocking twin of [`masked_select_async`](Array::masked_select_async).
    #[track_caller]
    pub fn masked_select(&self, mask: &Array) -> Result<Array> {
        pollster::block_on(self.masked_select_async(mask))
    }
}

/// Its algorithms get the running count of true elements. The k-th of them is where that first reaches k.
pub(super) fn operation() -> Operation {
    let search = Algorithm::with_name("search").suitability(|_| 0.8).implementation(|call| {
        let ([running], count) = (call.exactly()?, call.output()?.shape()[0]);
        Ok(Implementation::expression(Expr(running.searchsorted_right(create::indices(call.device(), count)?))))
    });
    Operation::with_name("nonzero", |call| Ok(vec![Output::new([call.attribute("size")?], DType::I32)]))
        .operand("x|a")
        .description("A tuple with the coordinates of the elements that are not zero. It waits for their number.")
        .entered_by(Entry::Waiting(|a| {
            let places = a.x()?.nonzero_async();
            Ok(Box::pin(async { places.await.map(Value::tuple) }))
        }))
        .algorithm(search)
}
