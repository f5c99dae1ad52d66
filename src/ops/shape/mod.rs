//! Functions that move, repeat or mask elements. All are made of views, joins and expressions.

mod lookup;
mod pad;
mod repeat;
mod split;
mod triangle;

pub use pad::PadMode;

use super::composed::composed;
use super::concat;
use crate::engine::{Array, Call, Implementation, Operation, Options, Output};
use crate::error::Result;
use crate::layout::Axes;

pub(super) fn operations() -> impl Iterator<Item = Operation> {
    let own = [composed("roll", like_operand, roll).algorithm(lookup::algorithm(roll_by_lookup)), pad::operation()];
    own.into_iter()
        .map(|operation| operation.differentiated_by("composed"))
        .chain(repeat::operations())
        .chain(triangle::operations())
        .map(Operation::with_options)
}

impl Array {
    /// Moves the elements `shift` places up an axis. Those that leave at one end come back at the other.
    #[track_caller]
    pub fn roll(&self, shift: isize, axis: impl Into<Axes>) -> Array {
        self.call_along("roll", &axis.into(), Options::with_settings(shift))
    }
}

fn like_operand(call: &Call<'_>) -> Result<Output> {
    let [x] = call.exactly()?;
    Ok(Output::new(x.shape(), x.dtype()))
}

/// The axis, its extent, and the shift as less than that.
fn rotation(call: &Call<'_>) -> Result<(usize, usize, usize)> {
    let axis = call.axes()[0];
    let extent = call.operands()[0].shape()[axis];
    Ok((axis, extent, call.settings::<isize>()?.rem_euclid(extent as isize) as usize))
}

fn roll(call: &Call<'_>) -> Result<Array> {
    let ([x], (axis, extent, shift)) = (call.exactly()?, rotation(call)?);
    Ok(match shift {
        0 => x.clone(),
        _ => concat([x.part(axis, extent - shift, shift)?, x.part(axis, 0, extent - shift)?], axis as isize),
    })
}

fn roll_by_lookup(call: &Call<'_>) -> Result<Implementation> {
    let (axis, extent, shift) = rotation(call)?;
    let source = lookup::positions(call, axis, shift)?;
    let moved = (shift > 0).then(|| (axis, source.zip("less", 0).select(&source + extent, &source)));
    Ok(Implementation::composition([lookup::gather(call, moved.as_slice())?]))
}
