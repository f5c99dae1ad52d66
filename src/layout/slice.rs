//! Slicing, in NumPy's manner and in ndarray's.

use ndarray::{Dimension, SliceInfo, SliceInfoElem};
use smallvec::SmallVec;

use super::axes::position;
use super::{Axis, Layout};
use crate::error::{Result, ensure, error};

/// One entry of a NumPy subscript, for slices that are built at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Index {
    /// `x[i]`: drops the axis. Negative positions count from the end.
    At(isize),
    /// `x[start:stop:step]`: bounds are clamped, and a negative step walks down from `start`.
    Range {
        /// The first position; by default the end that `step` walks away from.
        start: Option<isize>,
        /// The position to stop before; by default past the other end.
        stop: Option<isize>,
        /// Any distance but 0.
        step: isize,
    },
    /// `x[None]`: adds an axis of extent 1.
    NewAxis,
    /// `x[...]`: all the axes that the other entries leave.
    Ellipsis,
}

impl Index {
    /// `x[:]`.
    pub const ALL: Self = Self::Range { start: None, stop: None, step: 1 };
}

/// A subscript: the result of [`s!`](crate::s), or a list of [`Index`]. Axes after the last entry stay whole. Sealed.
///
/// `s![]` has ndarray's meaning: a bound out of range is an error, and a negative step reverses the range, so
/// `s![1..4;-1]` is NumPy's `3:0:-1`.
pub trait Slices: sealed::Entries {}

mod sealed {
    use super::{Index, Result, SmallVec};

    pub trait Entries {
        /// The equivalent NumPy subscript for an array of this shape.
        fn entries(&self, shape: &[usize]) -> Result<SmallVec<[Index; 4]>>;
    }
}

impl<S: sealed::Entries + ?Sized> Slices for S {}

impl<S: sealed::Entries + ?Sized> sealed::Entries for &S {
    fn entries(&self, shape: &[usize]) -> Result<SmallVec<[Index; 4]>> {
        (**self).entries(shape)
    }
}

impl sealed::Entries for [Index] {
    fn entries(&self, _: &[usize]) -> Result<SmallVec<[Index; 4]>> {
        Ok(self.into())
    }
}

impl<const N: usize> sealed::Entries for [Index; N] {
    fn entries(&self, shape: &[usize]) -> Result<SmallVec<[Index; 4]>> {
        self[..].entries(shape)
    }
}

impl sealed::Entries for Vec<Index> {
    fn entries(&self, shape: &[usize]) -> Result<SmallVec<[Index; 4]>> {
        self[..].entries(shape)
    }
}

impl<T: AsRef<[SliceInfoElem]>, In: Dimension, Out: Dimension> sealed::Entries for SliceInfo<T, In, Out> {
    fn entries(&self, shape: &[usize]) -> Result<SmallVec<[Index; 4]>> {
        let mut extents = shape.iter().copied();
        let entry = |element: &SliceInfoElem| match *element {
            SliceInfoElem::NewAxis => Ok(Index::NewAxis),
            SliceInfoElem::Index(index) => Ok(extents.next().map_or(Index::ALL, |_| Index::At(index))),
            SliceInfoElem::Slice { start, end, step } => {
                // A surplus entry is reported by the slicing itself.
                let Some(extent) = extents.next() else { return Ok(Index::ALL) };
                let bound = |given: isize| {
                    let bound = if given < 0 { given + extent as isize } else { given };
                    let inside = (0..=extent as isize).contains(&bound);
                    ensure!(inside, Index, "the bound {given} is out of range for extent {extent} in shape {shape:?}");
                    Ok(bound)
                };
                let (low, high) = (bound(start)?, bound(end.unwrap_or(extent as isize))?);
                Ok(match step {
                    _ if low >= high => Index::Range { start: Some(0), stop: Some(0), step },
                    0.. => Index::Range { start: Some(low), stop: Some(high), step },
                    _ => Index::Range { start: Some(high - 1), stop: (low > 0).then_some(low - 1), step },
                })
            }
        };
        self.as_ref().iter().map(entry).collect()
    }
}

impl Layout {
    /// The layout of a slice.
    pub fn slice(&self, slices: impl Slices) -> Result<Self> {
        let shape = self.shape();
        let entries = slices.entries(shape)?;
        let named = entries.iter().filter(|entry| matches!(entry, Index::At(_) | Index::Range { .. })).count();
        ensure!(named <= shape.len(), Index, "{named} indices are too many for shape {shape:?}");
        let ellipses = entries.iter().filter(|&&entry| entry == Index::Ellipsis).count();
        ensure!(ellipses <= 1, Index, "a subscript can have only one ellipsis");

        let mut axes = SmallVec::<[Axis; 4]>::new();
        let (mut base, mut next) = (self.base(), 0);
        for entry in entries {
            match entry {
                Index::NewAxis => axes.push(Axis::new(1, 0)),
                Index::Ellipsis => {
                    axes.extend(self.axes().skip(next).take(shape.len() - named));
                    next += shape.len() - named;
                }
                Index::At(index) => {
                    let at = position(index, shape[next]).ok_or_else(|| {
                        error!(Index, "index {index} is out of range for axis {next} of shape {shape:?}")
                    })?;
                    base = base.wrapping_add(self.axis(next).address(at));
                    next += 1;
                }
                Index::Range { start, stop, step } => {
                    ensure!(step != 0, Argument, "the step of a slice cannot be 0");
                    axes.push(self.axis(next).range(start, stop, step));
                    next += 1;
                }
            }
        }
        Self::from_axes(base, axes.into_iter().chain(self.axes().skip(next)))
    }

    /// Positions `start..start + count` of one axis, which must have them.
    pub(crate) fn narrow(&self, axis: usize, start: usize, count: usize) -> Result<Self> {
        let part = self.axis(axis).range(Some(start as isize), Some((start + count) as isize), 1);
        Self::from_axes(self.base(), self.axes().enumerate().map(|(k, whole)| if k == axis { part } else { whole }))
    }
}

impl Axis {
    pub(super) fn range(self, start: Option<isize>, stop: Option<isize>, step: isize) -> Self {
        let extent = self.extent as isize;
        let (low, high) = if step > 0 { (0, extent) } else { (-1, extent - 1) };
        let clamp = |bound: isize| (if bound < 0 { bound + extent } else { bound }).clamp(low, high);
        let (from, to) = if step > 0 { (low, high) } else { (high, low) };
        let (start, stop) = (start.map_or(from, clamp), stop.map_or(to, clamp));
        let count = (((stop - start) * step.signum()).max(0) as usize).div_ceil(step.unsigned_abs());
        let skipped = if count == 0 { 0 } else { start.wrapping_mul(self.spread) };
        Self {
            extent: count,
            stride: self.stride,
            // Only a step that is never taken can overflow.
            spread: self.spread.checked_mul(step).unwrap_or(self.spread),
            offset: self.offset.wrapping_add_signed(skipped),
        }
    }
}
