//! The views other than slices.

use smallvec::{SmallVec, smallvec};

use super::{Axes, Axis, Dims, Folded, Layout, Strides, sorted_axes};
use crate::error::{Result, ensure, error};

/// A list of extents for [`reshape`](crate::Array::reshape), in which a `usize` can stand beside `-1`.
///
/// ```
/// # use gridstride::{Array, DType, Device, shape};
/// let x = Array::zeros(&Device::best()?, [2, 3, 4], DType::F32);
/// assert_eq!(x.reshape(shape![x.shape()[0], -1]).shape(), [2, 12]);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[macro_export]
macro_rules! shape {
    ($($extent:expr),* $(,)?) => {
        $crate::NewShape::from(&[$(::core::convert::TryInto::<isize>::try_into($extent).unwrap_or(isize::MAX)),*] as &[isize])
    };
}

/// The target of a reshape: a list of extents, of which one may be `-1` for whatever is left. For a `usize` beside that,
/// write [`shape!`](crate::shape).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewShape(Strides);

macro_rules! conversions {
    ($($integer:ty),*) => {$(
        impl From<&[$integer]> for NewShape {
            fn from(shape: &[$integer]) -> Self {
                Self(shape.iter().map(|&extent| isize::try_from(extent).unwrap_or(isize::MAX)).collect())
            }
        }

        impl<const N: usize> From<[$integer; N]> for NewShape {
            fn from(shape: [$integer; N]) -> Self {
                shape[..].into()
            }
        }

        impl From<Vec<$integer>> for NewShape {
            fn from(shape: Vec<$integer>) -> Self {
                shape[..].into()
            }
        }

        impl From<&Vec<$integer>> for NewShape {
            fn from(shape: &Vec<$integer>) -> Self {
                shape[..].into()
            }
        }
    )*};
}

conversions!(i32, isize, usize);

impl NewShape {
    /// The dense layout of this shape, for the elements of `old`.
    pub(crate) fn resolve(&self, old: &Layout) -> Result<Layout> {
        let mismatch = || error!(Shape, "cannot reshape {:?} to {:?}", old.shape(), self.0);
        let free = self.0.iter().filter(|&&extent| extent == -1).count();
        let mut given = self.0.iter().filter(|&&extent| extent != -1);
        let known = given.try_fold(1_usize, |len, &n| len.checked_mul(n.try_into().ok()?)).ok_or_else(mismatch)?;
        let rest = match free {
            0 => 1,
            1 => old.len().checked_div(known).ok_or_else(mismatch)?,
            _ => return Err(mismatch()),
        };
        if known * rest != old.len() {
            return Err(mismatch());
        }
        Layout::dense(self.0.iter().map(|&extent| usize::try_from(extent).unwrap_or(rest)).collect::<Dims>())
    }
}

/// The shape to which all of these broadcast.
pub(crate) fn broadcast_shapes<'a>(shapes: impl Iterator<Item = &'a [usize]> + Clone) -> Result<Dims> {
    let mut common: Dims = smallvec![1; shapes.clone().map(<[usize]>::len).max().unwrap_or(0)];
    for shape in shapes.clone() {
        for (common, &extent) in common.iter_mut().rev().zip(shape.iter().rev()) {
            if *common == 1 {
                *common = extent;
            } else if extent != 1 && extent != *common {
                let names: Vec<_> = shapes.map(|shape| format!("{shape:?}")).collect();
                return Err(error!(Shape, "shapes {} do not broadcast", names.join(" and ")));
            }
        }
    }
    Ok(common)
}

impl Layout {
    pub(crate) fn permute(&self, axes: &Axes) -> Result<Self> {
        let order = axes.resolve(self.shape().len())?;
        ensure!(order.len() == self.shape().len(), Shape, "{order:?} is no order of the axes of {:?}", self.shape());
        Self::from_axes(self.base(), order.iter().map(|&k| self.axis(k)))
    }

    pub(crate) fn transpose(&self) -> Result<Self> {
        Self::from_axes(self.base(), self.axes().rev())
    }

    pub(crate) fn flip(&self, axes: &Axes) -> Result<Self> {
        let flipped = axes.resolve(self.shape().len())?;
        let flip = |(k, axis): (usize, Axis)| if flipped.contains(&k) { axis.range(None, None, -1) } else { axis };
        Self::from_axes(self.base(), self.axes().enumerate().map(flip))
    }

    pub(crate) fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        if shape == self.shape() {
            return Ok(self.clone());
        }
        let fits = self.shape().iter().rev().zip(shape.iter().rev()).all(|(&old, &new)| old == 1 || old == new);
        ensure!(fits && shape.len() >= self.shape().len(), Shape, "cannot broadcast {:?} to {shape:?}", self.shape());
        let (added, old) = shape.split_at(shape.len() - self.shape().len());
        let stretched = self
            .axes()
            .zip(old)
            .map(|(axis, &extent)| if axis.extent == extent { axis } else { Axis { extent, spread: 0, ..axis } });
        Self::from_axes(self.base(), added.iter().map(|&extent| Axis::new(extent, 0)).chain(stretched))
    }

    /// With one position of each axis that only repeats its elements.
    pub(crate) fn unbroadcast(&self) -> Result<Self> {
        let once = |axis: Axis| if axis.step() == 0 { Axis { extent: axis.extent.min(1), ..axis } } else { axis };
        Self::from_axes(self.base(), self.axes().map(once))
    }

    /// The axes from the longest step to the shortest.
    pub(crate) fn storage_order(&self) -> Dims {
        sorted_axes(0..self.shape().len(), |k| -self.axis(k).step().saturating_abs())
    }

    /// The axes that step backwards.
    pub(crate) fn reversed_axes(&self) -> Dims {
        (0..self.shape().len()).filter(|&k| self.axis(k).step() < 0).collect()
    }

    /// Adds axes of extent 1, at positions in the result.
    pub(crate) fn expand(&self, axes: &Axes) -> Result<Self> {
        let count = axes.count().ok_or_else(|| error!(Argument, "the new axes must be listed"))?;
        let rank = self.shape().len() + count;
        let added = axes.resolve(rank)?;
        let mut old = self.axes();
        Self::from_axes(
            self.base(),
            (0..rank).filter_map(|k| if added.contains(&k) { Some(Axis::new(1, 0)) } else { old.next() }),
        )
    }

    /// Drops the listed axes, or all of extent 1.
    pub(crate) fn squeeze(&self, axes: &Axes) -> Result<Self> {
        let shape = self.shape();
        let mut dropped = axes.resolve(shape.len())?;
        if axes.count().is_none() {
            dropped.retain(|&mut k| shape[k] == 1);
        }
        if let Some(k) = dropped.iter().find(|&&k| shape[k] != 1) {
            return Err(error!(Shape, "axis {k} of shape {shape:?} does not have extent 1"));
        }
        let base = dropped.iter().map(|&k| self.axis(k).address(0)).fold(self.base(), isize::wrapping_add);
        Self::from_axes(base, (0..shape.len()).filter(|k| !dropped.contains(k)).map(|k| self.axis(k)))
    }

    /// Replaces two axes by their diagonal, which comes last.
    pub(crate) fn diagonal(&self, offset: isize, first: &Axes, second: &Axes) -> Result<Self> {
        let rank = self.shape().len();
        let (first, second) = (first.single(rank)?, second.single(rank)?);
        ensure!(first != second, Index, "a diagonal needs two different axes, not {first} twice");
        let rows = self.axis(first).range(Some(offset.saturating_neg().max(0)), None, 1);
        let columns = self.axis(second).range(Some(offset.max(0)), None, 1);
        let diagonal = Axis::new(rows.extent.min(columns.extent), rows.step().wrapping_add(columns.step()));
        let others = (0..rank).filter(|&k| k != first && k != second).map(|k| self.axis(k));
        let base = self.base().wrapping_add(rows.address(0)).wrapping_add(columns.address(0));
        Self::from_axes(base, others.chain([diagonal]))
    }

    /// Each axis counts the places of a window on it, and a new last axis for each runs through the window.
    pub(crate) fn windows(&self, sizes: &[usize], axes: &Axes) -> Result<Self> {
        let (shape, axes) = (self.shape(), axes.resolve(self.shape().len())?);
        ensure!(sizes.len() == axes.len(), Shape, "the window {sizes:?} needs one extent for each of axes {axes:?}");
        let mut all: SmallVec<[Axis; 8]> = self.axes().collect();
        for (&k, &size) in axes.iter().zip(sizes) {
            ensure!(size <= shape[k], Shape, "the window {sizes:?} does not fit in axes {axes:?} of shape {shape:?}");
            all.push(Axis::new(size, all[k].step()));
            all[k].extent = shape[k] - size + 1;
        }
        Self::from_axes(self.base(), all)
    }

    /// The same elements in the shape of `dense`, if strides can express that.
    pub(crate) fn reshape(&self, dense: &Layout) -> Option<Self> {
        if self.is_dense() || self.len() == 0 {
            return Some(dense.clone());
        }
        // Each new axis must be cut from one run of evenly spaced elements.
        let runs = Folded::of(self);
        let mut runs = runs.extents().iter().copied().zip(runs.maps()[0].strides.iter().copied()).rev();
        let (mut left, mut stride) = (1, 0);
        let mut axes = SmallVec::<[Axis; 4]>::new();
        for &extent in dense.shape().iter().rev() {
            if left == 1 && extent > 1 {
                (left, stride) = runs.next()?;
            }
            if left % extent != 0 {
                return None;
            }
            axes.push(Axis::new(extent, stride));
            (left, stride) = (left / extent, stride.wrapping_mul(extent as isize));
        }
        Self::from_axes(self.first(), axes.into_iter().rev()).ok()
    }
}
