//! Functions that move, repeat or mask elements. All are made of views, joins and expressions.

mod arrange;
mod grids;
mod lookup;
mod pad;
mod repeat;
mod split;
mod triangle;

pub use grids::{Indexing, broadcast_arrays, broadcast_shapes, meshgrid};
pub use pad::PadMode;

use super::composed::composed;
use super::concat;
use crate::engine::{Arguments, Array, Attributes, Call, Implementation, Operation, Output};
use crate::error::{Result, ensure, error};
use crate::layout::Axes;

pub(super) fn operations() -> Vec<Operation> {
    let roll = (composed("roll", like_operand, roll).operand("x|a").required_attribute("shift"))
        .attribute("axis", None::<isize>)
        .description("Moves the elements up these axes, or through the flattened array. Those that leave come back at the start.")
        .entry(roll_entry)
        .algorithm(lookup::algorithm(roll_by_lookup))
        .differentiated_by("composed");
    let others =
        [split::operations(), repeat::operations(), triangle::operations(), arrange::operations(), grids::operations()];
    [vec![roll, pad::operation()], others.concat()].concat()
}

fn roll_entry(a: &mut Arguments<'_>) -> Result<Array> {
    let (x, shifts) = (a.x()?, a.get::<Vec<i64>>("shift")?);
    let (start, axes) = match a.get::<Option<Vec<isize>>>("axis")? {
        Some(axes) => (x.clone(), axes),
        None => (x.reshape([-1]), vec![0]),
    };
    let moves = match (shifts.len(), axes.len()) {
        (1, moves) | (moves, 1) => moves,
        (moves, others) if moves == others => moves,
        _ => return Err(error!(Argument, "the shifts {shifts:?} do not pair up with the axes {axes:?}")),
    };
    let pairs = shifts.iter().cycle().zip(axes.iter().cycle()).take(moves);
    // Where `isize` is narrow, it may hold only the remainder.
    let roll = |x: Array, (&shift, &axis): (&i64, &isize)| {
        let extent = Axes::from(axis).single(x.ndim()).map_or(1, |axis| x.shape()[axis].max(1));
        x.roll(isize::try_from(shift).unwrap_or((shift % extent as i64) as isize), axis)
    };
    Ok(pairs.fold(start, roll).reshape(x.shape()))
}

impl Array {
    /// Moves the elements `shift` places up an axis. Those that leave at one end come back at the other.
    #[track_caller]
    pub fn roll(&self, shift: isize, axis: impl Into<Axes>) -> Array {
        self.call_along("roll", &axis.into(), Attributes::of("shift", shift))
    }

    /// [`roll`](Array::roll) along several axes, each with its own shift.
    #[track_caller]
    pub fn roll_axes(&self, shifts: impl AsRef<[isize]>, axes: impl Into<Axes>) -> Array {
        self.derive("roll", || {
            let (shifts, axes) = (shifts.as_ref(), axes.into().resolve(self.ndim())?);
            ensure!(
                shifts.len() == axes.len(),
                Argument,
                "the shifts {shifts:?} do not pair up with the axes {axes:?}"
            );
            Ok(shifts.iter().zip(axes).fold(self.clone(), |rolled, (&shift, axis)| rolled.roll(shift, axis)))
        })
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
    Ok((axis, extent, call.attribute::<isize>("shift")?.rem_euclid(extent as isize) as usize))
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
