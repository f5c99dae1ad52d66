//! Cutting an array into views.

use std::panic::Location;

use crate::engine::{Array, Entry, Operation, Value};
use crate::error::{Result, ensure};
use crate::layout::{Axes, Index};

/// A broadcast or empty axis can be cut into more parts than the host has room to list.
const MAX_SECTIONS: usize = 1 << 20;

impl Array {
    /// Cuts an axis into this many equal parts, at most 2²⁰. Copies nothing.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// let x = Array::from_slice(&Device::best()?, [6], &[0, 1, 2, 3, 4, 5]);
    /// assert_eq!(x.split(3, 0)?[1].to_vec::<i32>()?, [2, 3]);
    /// assert_eq!(x.split_at([1, -2], 0)?[1].to_vec::<i32>()?, [1, 2, 3]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn split(&self, sections: usize, axis: impl Into<Axes>) -> Result<Vec<Array>> {
        self.cut("split", &axis.into(), |axis| {
            let (shape, extent) = (self.shape(), self.shape()[axis]);
            let divides = extent.checked_rem(sections) == Some(0);
            ensure!(divides, Shape, "axis {axis} of shape {shape:?} does not divide into {sections} equal parts");
            ensure!(sections <= MAX_SECTIONS, Limit, "{sections} parts are more than the limit of {MAX_SECTIONS}");
            (0..sections).map(|k| self.part(axis, k * (extent / sections), extent / sections)).collect()
        })
    }

    /// Cuts an axis before each of these positions, which are clamped as a slice's bounds are. Copies nothing.
    #[track_caller]
    pub fn split_at(&self, positions: impl AsRef<[isize]>, axis: impl Into<Axes>) -> Result<Vec<Array>> {
        self.cut("split_at", &axis.into(), |axis| {
            let bounds = || positions.as_ref().iter().copied().map(Some);
            let part = |(start, stop)| {
                let mut subscript = vec![Index::ALL; axis];
                subscript.push(Index::Range { start, stop, step: 1 });
                self.rearranged(&|layout| layout.slice(&subscript).map(Some))
            };
            [None].into_iter().chain(bounds()).zip(bounds().chain([None])).map(part).collect()
        })
    }

    /// The slices at each position of an axis, which they lack. There can be 2²⁰. Copies nothing.
    #[track_caller]
    pub fn unstack(&self, axis: impl Into<Axes>) -> Result<Vec<Array>> {
        self.cut("unstack", &axis.into(), |axis| {
            let extent = self.shape()[axis];
            ensure!(extent <= MAX_SECTIONS, Limit, "{extent} parts are more than the limit of {MAX_SECTIONS}");
            (0..extent).map(|k| self.part(axis, k, 1)?.squeeze(axis).checked()).collect()
        })
    }

    #[track_caller]
    fn cut(&self, name: &str, axis: &Axes, parts: impl FnOnce(usize) -> Result<Vec<Array>>) -> Result<Vec<Array>> {
        let location = Location::caller();
        self.view()?;
        axis.single(self.ndim()).and_then(parts).map_err(|error| error.blame(name, location))
    }
}

pub(super) fn operations() -> Vec<Operation> {
    let split =
        (Operation::shorthand("split").operand("x|ary").required_attribute("indices_or_sections").attribute("axis", 0))
            .description("Cuts an axis into equal parts, or before each position of a list. It gives a tuple.")
            .entered_by(Entry::Several(|a| {
                let (x, axis) = (a.x()?, a.axis()?);
                a.convert("indices_or_sections", |cuts| match cuts {
                    Value::Sequence(_) => Ok(x.split_at(cuts.read::<Vec<isize>>()?, axis)),
                    _ => Ok(x.split(cuts.read()?, axis)),
                })?
            }));
    let unstack = (Operation::shorthand("unstack").operand("x").attribute("axis", 0))
        .description("A tuple of the slices at each position of an axis.")
        .entered_by(Entry::Several(|a| a.x()?.unstack(a.axis()?)));
    vec![split, unstack]
}
