//! Views: the same storage through another layout.

use super::derivatives::Change;
use super::{Array, Batch, Level, View};
use crate::error::{Result, ensure};
use crate::layout::{Axes, Layout, NewShape, Slices};

impl Array {
    /// The same node through another layout, which stays inside it. Derivatives need `rearranged` instead.
    pub(crate) fn with_layout(&self, layout: Layout) -> Result<Array> {
        let view = self.view()?;
        view.ensure_untraced()?;
        Ok(Array { view: Ok(View { node: view.node.clone(), layout, trace: None }), device: self.device.clone() })
    }

    /// A view, of a copy if need be.
    pub(crate) fn rearranged(&self, change: &Change<'_>) -> Result<Array> {
        if let Some(level) = Level::newest([self]).filter(|_| Batch::newest([self]).is_none()) {
            return level.rearranged(self.clone(), change);
        }
        match change(&self.view()?.layout)? {
            Some(layout) => self.with_layout(layout),
            None => self.copy()?.rearranged(change),
        }
    }

    /// Positions `start..start + count` of an axis, which must have them.
    pub(crate) fn part(&self, axis: usize, start: usize, count: usize) -> Result<Array> {
        self.rearranged(&|layout| layout.narrow(axis, start, count).map(Some))
    }

    #[track_caller]
    fn viewed(&self, operation: &str, change: &dyn Fn(&Layout) -> Result<Layout>) -> Array {
        self.derive(operation, || self.rearranged(&|layout| change(layout).map(Some)))
    }

    /// A slice, by [`s!`](crate::s) or by a list of [`Index`](crate::Index). Copies nothing.
    ///
    /// ```
    /// # use gridstride::{Array, Device, Index, s};
    /// let x = Array::from_slice(&Device::best()?, [2, 3], &[0, 1, 2, 3, 4, 5]);
    /// assert_eq!(x.slice(s![1, ..;-2]).to_vec::<i32>()?, [5, 3]);
    /// assert_eq!(x.slice([Index::Ellipsis, Index::At(-1)]).to_vec::<i32>()?, [2, 5]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn slice(&self, slices: impl Slices) -> Array {
        self.viewed("slice", &|layout| layout.slice(&slices))
    }

    /// The elements in row-major order, in another shape. Copies only if strides cannot express that.
    #[track_caller]
    pub fn reshape(&self, shape: impl Into<NewShape>) -> Array {
        self.derive("reshape", || {
            let dense = shape.into().resolve(self.layout())?;
            self.rearranged(&|layout| Ok(layout.reshape(&dense)))
        })
    }

    /// The axes in the order given.
    #[track_caller]
    pub fn permute_dims(&self, axes: impl Into<Axes>) -> Array {
        let axes = axes.into();
        self.viewed("permute_dims", &|layout| layout.permute(&axes))
    }

    /// The axes in reverse order: NumPy's `.T`.
    #[track_caller]
    pub fn t(&self) -> Array {
        self.viewed("t", &Layout::transpose)
    }

    /// The last two axes swapped, which transposes each matrix of a stack.
    #[track_caller]
    pub fn matrix_transpose(&self) -> Array {
        self.viewed("matrix_transpose", &|layout| {
            let rank = layout.shape().len();
            ensure!(rank >= 2, Shape, "shape {:?} has fewer than two axes", layout.shape());
            layout.permute(&(0..rank - 2).chain([rank - 1, rank - 2]).collect::<Vec<_>>().into())
        })
    }

    /// Reversed along these axes.
    #[track_caller]
    pub fn flip(&self, axes: impl Into<Axes>) -> Array {
        let axes = axes.into();
        self.viewed("flip", &|layout| layout.flip(&axes))
    }

    /// Repeated along new leading axes and axes of extent 1, to fill a shape.
    #[track_caller]
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Array {
        self.viewed("broadcast_to", &|layout| layout.broadcast(shape.as_ref()))
    }

    /// With new axes of extent 1, at these positions of the result.
    #[track_caller]
    pub fn expand_dims(&self, axes: impl Into<Axes>) -> Array {
        let axes = axes.into();
        self.viewed("expand_dims", &|layout| layout.expand(&axes))
    }

    /// Without these axes, which must have extent 1. `..` drops all that have.
    #[track_caller]
    pub fn squeeze(&self, axes: impl Into<Axes>) -> Array {
        let axes = axes.into();
        self.viewed("squeeze", &|layout| layout.squeeze(&axes))
    }

    /// The elements `[i, i + offset]` of two axes, as a new last axis in their place.
    #[track_caller]
    pub fn diagonal(&self, offset: isize, axis1: impl Into<Axes>, axis2: impl Into<Axes>) -> Array {
        let (axis1, axis2) = (axis1.into(), axis2.into());
        self.viewed("diagonal", &|layout| layout.diagonal(offset, &axis1, &axis2))
    }

    /// Every window of these extents along these axes. Copies nothing.
    ///
    /// Each of the axes then counts the window's places, and new last axes run through the window.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// let x = Array::from_slice(&Device::best()?, [4], &[1.0_f32, 3.0, 5.0, 9.0]);
    /// let moving_average = x.sliding_window_view([2], 0).mean(-1);
    /// assert_eq!(moving_average.to_vec::<f32>()?, [2.0, 4.0, 7.0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn sliding_window_view(&self, window: impl AsRef<[usize]>, axes: impl Into<Axes>) -> Array {
        let axes = axes.into();
        self.viewed("sliding_window_view", &|layout| layout.windows(window.as_ref(), &axes))
    }

    /// The same elements, alone and in row-major order in their storage. Copies unless they already are.
    ///
    /// No operation needs this. It lets a small slice outlive the memory of a large array.
    #[track_caller]
    pub fn contiguous(&self) -> Array {
        self.derive("contiguous", || if self.fills_its_node() { Ok(self.clone()) } else { self.copy() })
    }

    /// The array of this shape of which `region`, which has each element once, shows these values. It is a view too.
    pub(super) fn in_order_of_base(&self, region: &Layout, shape: &[usize]) -> Array {
        self.flip(&region.reversed_axes()[..]).permute_dims(&region.storage_order()[..]).reshape(shape)
    }

    /// The same elements, for a kernel that needs them in storage.
    pub(crate) fn worth_storing(&self) -> Result<Array> {
        if self.view()?.is_corner_of_pending_work() { self.copy() } else { Ok(self.clone()) }
    }

    pub(super) fn fills_its_node(&self) -> bool {
        self.view.as_ref().is_ok_and(|view| view.layout.is_dense() && view.layout.len() == view.node.layout.len())
    }
}
