//! Repetition, as a broadcast along new axes that then merge with their neighbours.

use crate::engine::{Array, Attributes, Call, Entry, Operation, Output, Value};
use crate::error::{Result, error};
use crate::layout::{Axes, Dims};
use crate::ops::composed::{awaited, composed};
use crate::runtime::Read;

impl Array {
    /// Copies of the whole array side by side, so many along each axis: `[1, 2]` tiled twice is `[1, 2, 1, 2]`.
    ///
    /// The counts line up with the last axes, and surplus ones add leading axes.
    #[track_caller]
    pub fn tile(&self, counts: impl AsRef<[usize]>) -> Array {
        self.device().call("tile", [self], Some(&Attributes::of("reps", counts.as_ref())))
    }

    /// Each position of an axis `count` times in a row: `[1, 2]` repeated twice is `[1, 1, 2, 2]`.
    #[track_caller]
    pub fn repeat(&self, count: usize, axis: impl Into<Axes>) -> Array {
        self.call_along("repeat", &axis.into(), Attributes::of("repeats", count))
    }
}

pub(super) fn operations() -> Vec<Operation> {
    vec![
        composed("tile", |call| rule(call, tile_counts(call)?), |call| spread(call, tile_counts(call)?, 0))
            .operand("x|A")
            .required_attribute("reps|repetitions")
            .description("Copies of the whole array side by side, so many along each axis."),
        composed("repeat", |call| rule(call, repeat_counts(call)?), |call| spread(call, repeat_counts(call)?, 1))
            .operand("x|a")
            .required_attribute("repeats")
            .attribute("axis", None::<isize>)
            .description(
                "Each position of an axis several times in a row. With a count for each, it waits for their sum.",
            )
            .entered_by(Entry::Waiting(|a| {
                let ((x, axis), device) = (a.along()?, a.device);
                let repeated = a.convert("repeats", |counts| match counts {
                    Value::Number(_) => Ok(Read::new(std::future::ready(x.repeat(counts.read()?, axis).checked()))),
                    _ => Ok(x.repeat_each_async(counts.into_array(device, None)?, axis)),
                })?;
                Ok(awaited(repeated, Value::Array))
            })),
    ]
}

/// The operand's extent and the number of copies, for each axis of the result.
type Counts = Vec<[usize; 2]>;

fn tile_counts(call: &Call<'_>) -> Result<Counts> {
    let (shape, counts) = (call.operands()[0].shape(), call.attribute::<Vec<usize>>("reps")?);
    let from_end = |list: &[usize], k: usize| list.iter().nth_back(k).copied().unwrap_or(1);
    Ok((0..shape.len().max(counts.len())).rev().map(|k| [from_end(shape, k), from_end(&counts, k)]).collect())
}

fn repeat_counts(call: &Call<'_>) -> Result<Counts> {
    let mut counts: Counts = call.operands()[0].shape().iter().map(|&extent| [extent, 1]).collect();
    counts[call.axes()[0]][1] = call.attribute("repeats")?;
    Ok(counts)
}

fn rule(call: &Call<'_>, counts: Counts) -> Result<Output> {
    let [x] = call.exactly()?;
    let extents = counts.iter().map(|&[extent, count]| {
        extent.checked_mul(count).ok_or_else(|| error!(Limit, "{count} copies of shape {:?} are too many", x.shape()))
    });
    Ok(Output::new(extents.collect::<Result<Dims>>()?, x.dtype()))
}

/// Puts an axis of copies before (`place` 0) or after (1) each axis.
fn spread(call: &Call<'_>, counts: Counts, place: usize) -> Result<Array> {
    let axes = counts.iter().flat_map(|&[extent, count]| {
        let mut pair = [(extent, extent); 2];
        pair[place] = (1, count);
        pair
    });
    let (given, stretched): (Vec<_>, Vec<_>) = axes.filter(|&(_, extent)| extent != 1).unzip();
    Ok(call.operands()[0].reshape(given).broadcast_to(stretched).reshape(call.output()?.shape()))
}
