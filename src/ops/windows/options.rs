//! The options of convolution and pooling.

/// A number for the height and one for the width: `[2, 1]`, `(2, 1)`, or `2` for both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair(pub(super) [usize; 2]);

impl From<usize> for Pair {
    fn from(both: usize) -> Self {
        Self([both; 2])
    }
}

impl From<[usize; 2]> for Pair {
    fn from(pair: [usize; 2]) -> Self {
        Self(pair)
    }
}

impl From<(usize, usize)> for Pair {
    fn from(pair: (usize, usize)) -> Self {
        Self(pair.into())
    }
}

/// The options of [`Array::conv2d`](crate::Array::conv2d).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Conv2d {
    pub(super) stride: [usize; 2],
    pub(super) padding: [usize; 2],
    pub(super) dilation: [usize; 2],
    pub(super) groups: usize,
}

impl Conv2d {
    /// Stride 1, no padding, dilation 1 and one group.
    pub const fn new() -> Self {
        Self { stride: [1; 2], padding: [0; 2], dilation: [1; 2], groups: 1 }
    }

    /// Sets the distance between neighbouring windows.
    pub fn stride(self, stride: impl Into<Pair>) -> Self {
        Self { stride: stride.into().0, ..self }
    }

    /// Sets how many zeros lie on each side of the image.
    pub fn padding(self, padding: impl Into<Pair>) -> Self {
        Self { padding: padding.into().0, ..self }
    }

    /// Sets the distance between neighbours within a window.
    pub fn dilation(self, dilation: impl Into<Pair>) -> Self {
        Self { dilation: dilation.into().0, ..self }
    }

    /// Cuts the channels and the filters into this many groups, each of which is a convolution of its own. As many
    /// groups as channels make it depthwise.
    pub fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }
}

impl Default for Conv2d {
    fn default() -> Self {
        Self::new()
    }
}

/// The options of [`Array::conv1d`](crate::Array::conv1d) and [`conv3d`](crate::Array::conv3d). They are those of
/// [`Conv2d`], with a number for each of `N` axes, as in `Conv::new().padding([1; 3])`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Conv<const N: usize> {
    pub(super) stride: [usize; N],
    pub(super) padding: [usize; N],
    pub(super) dilation: [usize; N],
    pub(super) groups: usize,
}

impl<const N: usize> Conv<N> {
    /// Stride 1, no padding, dilation 1 and one group.
    pub const fn new() -> Self {
        Self { stride: [1; N], padding: [0; N], dilation: [1; N], groups: 1 }
    }

    /// Sets the distance between neighbouring windows.
    pub fn stride(self, stride: [usize; N]) -> Self {
        Self { stride, ..self }
    }

    /// Sets how many zeros lie on each side.
    pub fn padding(self, padding: [usize; N]) -> Self {
        Self { padding, ..self }
    }

    /// Sets the distance between neighbours within a window.
    pub fn dilation(self, dilation: [usize; N]) -> Self {
        Self { dilation, ..self }
    }

    /// Sets the groups, as [`Conv2d::groups`] does.
    pub fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }
}

impl<const N: usize> Default for Conv<N> {
    fn default() -> Self {
        Self::new()
    }
}

/// The options of [`Array::max_pool2d`](crate::Array::max_pool2d) and [`avg_pool2d`](crate::Array::avg_pool2d). A
/// window size alone converts to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Pool2d {
    pub(super) size: [usize; 2],
    pub(super) stride: [usize; 2],
    pub(super) padding: [usize; 2],
}

impl Pool2d {
    /// Windows of this size, side by side, with no padding.
    pub fn new(size: impl Into<Pair>) -> Self {
        let Pair(size) = size.into();
        Self { size, stride: size, padding: [0; 2] }
    }

    /// Sets the distance between neighbouring windows.
    pub fn stride(self, stride: impl Into<Pair>) -> Self {
        Self { stride: stride.into().0, ..self }
    }

    /// Sets how far windows reach past each side of the image.
    pub fn padding(self, padding: impl Into<Pair>) -> Self {
        Self { padding: padding.into().0, ..self }
    }
}

impl<T: Into<Pair>> From<T> for Pool2d {
    fn from(size: T) -> Self {
        Self::new(size)
    }
}
