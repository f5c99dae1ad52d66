//! Axis arguments.

use std::ops::RangeFull;

use super::{Dims, Strides};
use crate::error::{Result, ensure, error};

/// One axis (`0`, `-1`), several (`[0, 2]`) or all (`..`). Negative axes count from the end.
///
/// A parameter named `axis` takes exactly one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axes {
    listed: Option<Strides>,
    kept: bool,
}

impl Axes {
    /// The same axes, which a reduction leaves in its result with extent 1: NumPy's `keepdims=True`.
    pub fn kept(axes: impl Into<Axes>) -> Self {
        Self { kept: true, ..axes.into() }
    }

    pub(crate) fn are_kept(&self) -> bool {
        self.kept
    }

    pub(crate) fn count(&self) -> Option<usize> {
        self.listed.as_ref().map(Strides::len)
    }

    /// The one axis, for an operation that works along no more.
    pub(crate) fn single(&self, rank: usize) -> Result<usize> {
        ensure!(self.count() == Some(1), Argument, "takes exactly one axis");
        Ok(self.resolve(rank)?[0])
    }

    /// Distinct axis numbers below `rank`, in the order given.
    pub(crate) fn resolve(&self, rank: usize) -> Result<Dims> {
        ensure!(!self.kept, Argument, "only a reduction takes kept axes");
        let Some(listed) = &self.listed else { return Ok((0..rank).collect()) };
        let mut axes = Dims::new();
        for &given in listed {
            let axis = resolve_axis(given, rank)?;
            ensure!(!axes.contains(&axis), Index, "axis {given} is repeated in {listed:?}");
            axes.push(axis);
        }
        Ok(axes)
    }

    /// The axes of a reduction.
    pub(crate) fn in_given_order(&self, rank: usize) -> Result<Dims> {
        Self { kept: false, ..self.clone() }.resolve(rank)
    }

    /// The same in ascending order.
    pub(crate) fn ascending(&self, rank: usize) -> Result<Dims> {
        Ok(sorted_axes(self.in_given_order(rank)?, |axis| axis as isize))
    }
}

fn resolve_axis(axis: isize, rank: usize) -> Result<usize> {
    position(axis, rank).ok_or_else(|| error!(Index, "axis {axis} is out of range for an array of rank {rank}"))
}

/// The place among `count` that an index names, counting from the end if it is negative.
pub(super) fn position(index: isize, count: usize) -> Option<usize> {
    if index < 0 { count.checked_add_signed(index) } else { Some(index as usize).filter(|&index| index < count) }
}

impl From<RangeFull> for Axes {
    fn from(_: RangeFull) -> Self {
        Self { listed: None, kept: false }
    }
}

/// These axes by ascending key, and otherwise in their order. There are few, and each use of a library sort would add
/// kilobytes to the wasm module.
pub(crate) fn sorted_axes(axes: impl IntoIterator<Item = usize>, key: impl Fn(usize) -> isize) -> Dims {
    let mut sorted = Dims::new();
    for axis in axes {
        sorted.insert(sorted.iter().take_while(|&&other| key(other) <= key(axis)).count(), axis);
    }
    sorted
}

macro_rules! conversions {
    ($($integer:ty),*) => {$(
        impl From<&[$integer]> for Axes {
            fn from(axes: &[$integer]) -> Self {
                let listed = axes.iter().map(|&axis| isize::try_from(axis).unwrap_or(isize::MAX)).collect();
                Self { listed: Some(listed), kept: false }
            }
        }

        impl From<$integer> for Axes {
            fn from(axis: $integer) -> Self {
                [axis].into()
            }
        }

        impl<const N: usize> From<[$integer; N]> for Axes {
            fn from(axes: [$integer; N]) -> Self {
                axes[..].into()
            }
        }

        impl From<&Vec<$integer>> for Axes {
            fn from(axes: &Vec<$integer>) -> Self {
                axes[..].into()
            }
        }

        impl From<Vec<$integer>> for Axes {
            fn from(axes: Vec<$integer>) -> Self {
                axes[..].into()
            }
        }
    )*};
}

conversions!(i32, isize, usize);
