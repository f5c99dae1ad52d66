//! How often each integer occurs.

use crate::dtype::DType;
use crate::engine::{Array, Entry, Operation, Value};
use crate::error::ensure;
use crate::ops::Expr;
use crate::ops::composed::{awaited, blocking_twins};
use crate::runtime::Read;

/// Stands for any value without a bin, so that the one read of the largest value reveals it.
const UNCOUNTABLE: i32 = i32::MAX - 1;

impl Array {
    /// How often each of 0, 1, 2 and so on occurs in this vector of integers, up to the largest or to `min_length`
    /// counts. For a known length, or for weights, [`index_add`](Array::index_add) does that without waiting.
    #[track_caller]
    pub fn bincount_async(&self, min_length: usize) -> Read<Array> {
        let values = self.derive("bincount", || {
            ensure!(self.ndim() == 1, Shape, "needs a vector, not shape {:?}", self.shape());
            ensure!(!self.dtype().is_inexact(), Type, "needs integers, not {}", self.dtype());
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
}

blocking_twins! {
    bincount = bincount_async(min_length: usize) -> Array;
    weighted_bincount = weighted_bincount_async(weights: &Array, min_length: usize) -> Array;
}

pub(super) fn operation() -> Operation {
    (Operation::shorthand("bincount").operand("x").optional_operand("weights", None::<f64>).attribute("minlength", 0))
        .description("How often each of 0, 1, 2 and so on occurs, or the sum of its weights. It waits for the largest.")
        .entered_by(Entry::Waiting(|a| {
            let (x, length, weights) = (a.x()?, a.get("minlength")?, a.optional_array("weights", None)?);
            let sums =
                weights.map_or_else(|| x.bincount_async(length), |weights| x.weighted_bincount_async(&weights, length));
            Ok(awaited(sums, Value::Array))
        }))
}
