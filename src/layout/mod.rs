//! Shapes, slices and index mapping, as pure functions.

mod axes;
mod folded;
mod index_map;
mod slice;
mod views;

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

pub use axes::Axes;
pub(crate) use axes::sorted_axes;
pub(crate) use folded::Folded;
pub(crate) use index_map::IndexMap;
pub use slice::{Index, Slices};
pub use views::NewShape;
pub(crate) use views::broadcast_shapes;

use crate::error::{Result, ensure, error};

/// Extents or axis numbers.
pub(crate) type Dims = SmallVec<[usize; 4]>;
pub(crate) type Strides = SmallVec<[isize; 4]>;

const MAX_RANK: usize = 32;
/// With 32 bits, as in wasm, work that is never stored may use them all. Its addresses then wrap.
const MAX_LEN: u64 = i64::MAX as u64;

/// Where each element of an array lives in its storage. Immutable and cheap to clone.
///
/// Element `i` has coordinates `c[k] = i / indices_map[k] % shape[k]` and lives at
/// `base + Σ (c[k] * spread[k] + offset[k]) * strides[k]`.
///
/// ```
/// use gridstride::{Layout, s};
///
/// let view = Layout::dense([4, 6])?.slice(s![1..3, 1..5;2])?;
/// assert_eq!((view.shape(), view.spread(), view.offset()), (&[2, 2][..], &[1, 2][..], &[1, 1][..]));
/// assert_eq!(view.index_of_index(3), Some(15));
/// # Ok::<(), gridstride::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout(Arc<Vectors>);

#[derive(Debug, Default, PartialEq, Eq, Hash)]
struct Vectors {
    shape: Dims,
    strides: Strides,
    indices_map: Dims,
    spread: Strides,
    offset: Dims,
    base: isize,
    len: usize,
    dense: bool,
}

/// One axis of a layout under construction.
#[derive(Clone, Copy)]
struct Axis {
    extent: usize,
    stride: isize,
    spread: isize,
    offset: usize,
}

impl Axis {
    fn new(extent: usize, stride: isize) -> Self {
        Self { extent, stride, spread: 1, offset: 0 }
    }

    /// The distance in storage between neighbours; 0 where there are none.
    fn step(self) -> isize {
        if self.extent > 1 { self.stride.wrapping_mul(self.spread) } else { 0 }
    }

    /// What coordinate `c` adds to an address. Every sum of these is known to fit, so its terms may wrap.
    fn address(self, c: usize) -> isize {
        (c as isize).wrapping_mul(self.spread).wrapping_add(self.offset as isize).wrapping_mul(self.stride)
    }
}

impl Layout {
    /// The row-major layout of a shape.
    pub fn dense(shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = shape.as_ref();
        Self::from_axes(0, shape.iter().zip(row_major(shape)?).map(|(&n, stride)| Axis::new(n, stride as isize)))
    }

    /// As `dense`, but shares this layout if it is the one.
    pub(crate) fn or_dense(&self, shape: &[usize]) -> Result<Self> {
        let Vectors { strides, indices_map, spread, .. } = &*self.0;
        let is_plain = || (0..shape.len()).all(|k| strides[k] == indices_map[k] as isize && spread[k] == 1);
        if self.is_dense() && self.shape() == shape && is_plain() && self.base() == 0 && self.len() > 0 {
            Ok(self.clone())
        } else {
            Self::dense(shape)
        }
    }

    /// A layout from its five vectors, which must be equally long and give no negative address.
    pub fn from_parts(
        shape: &[usize],
        strides: &[isize],
        indices_map: &[usize],
        spread: &[isize],
        offset: &[usize],
    ) -> Result<Self> {
        let lengths = [shape.len(), strides.len(), indices_map.len(), spread.len(), offset.len()];
        ensure!(lengths == [shape.len(); 5], Shape, "a layout's five vectors have unequal lengths {lengths:?}");
        let expected = row_major(shape)?;
        ensure!(indices_map == &expected[..], Shape, "indices_map of {shape:?} is {expected:?}, not {indices_map:?}");
        let axes = (0..shape.len()).map(|k| Axis {
            extent: shape[k],
            stride: strides[k],
            spread: spread[k],
            offset: offset[k],
        });
        let (low, high) = axes.clone().fold((0_i128, 0_i128), |(low, high), axis| {
            let at =
                |c: usize| (c as i128 * axis.spread as i128 + axis.offset as i128).saturating_mul(axis.stride as i128);
            let (first, last) = (at(0), at(axis.extent.saturating_sub(1)));
            (low.saturating_add(first.min(last)), high.saturating_add(first.max(last)))
        });
        ensure!(low >= 0 && high <= isize::MAX as i128, Index, "a layout's addresses run from {low} to {high}");
        Self::from_axes(0, axes)
    }

    pub(crate) fn rank_zero() -> Self {
        Self(Arc::new(Vectors { len: 1, dense: true, ..Vectors::default() }))
    }

    fn from_axes(base: isize, axes: impl IntoIterator<Item = Axis>) -> Result<Self> {
        let (mut shape, mut strides, mut spread, mut offset) =
            (Dims::new(), Strides::new(), Strides::new(), Dims::new());
        let mut first = base;
        for axis in axes {
            shape.push(axis.extent);
            strides.push(axis.stride);
            spread.push(axis.spread);
            offset.push(axis.offset);
            first = first.wrapping_add(axis.address(0));
        }
        let indices_map = row_major(&shape)?;
        let in_order = |k: usize| shape[k] == 1 || strides[k].wrapping_mul(spread[k]) == indices_map[k] as isize;
        let dense = first == 0 && (0..shape.len()).all(in_order);
        let len = shape.iter().product();
        Ok(Self(Arc::new(Vectors { shape, strides, indices_map, spread, offset, base, len, dense })))
    }

    #[inline]
    fn axis(&self, k: usize) -> Axis {
        Axis { extent: self.0.shape[k], stride: self.0.strides[k], spread: self.0.spread[k], offset: self.0.offset[k] }
    }

    fn axes(&self) -> impl DoubleEndedIterator<Item = Axis> + Clone {
        (0..self.0.shape.len()).map(|k| self.axis(k))
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    /// The distance in storage between neighbours on each axis before any slicing, in elements.
    pub fn strides(&self) -> &[isize] {
        &self.0.strides
    }

    /// The row-major strides of this layout's own shape.
    pub fn indices_map(&self) -> &[usize] {
        &self.0.indices_map
    }

    /// The step of the slice on each axis.
    pub fn spread(&self) -> &[isize] {
        &self.0.spread
    }

    /// The start of the slice on each axis.
    pub fn offset(&self) -> &[usize] {
        &self.0.offset
    }

    /// What the offsets of dropped axes add to every address.
    pub fn base(&self) -> isize {
        self.0.base
    }

    /// Whether element `i` lives at address `i`.
    pub fn is_dense(&self) -> bool {
        self.0.dense
    }

    /// The address of the element with this row-major index, if there is one.
    pub fn index_of_index(&self, index: usize) -> Option<usize> {
        self.index_of_indices(&self.indices_of_index(index)?)
    }

    /// The coordinates of the element with this row-major index, if there is one.
    pub fn indices_of_index(&self, index: usize) -> Option<Vec<usize>> {
        (index < self.len()).then(|| self.indices_map().iter().zip(self.shape()).map(|(m, n)| index / m % n).collect())
    }

    /// The address of the element with these coordinates, if there is one.
    pub fn index_of_indices(&self, indices: &[usize]) -> Option<usize> {
        let inside = indices.len() == self.shape().len() && indices.iter().zip(self.shape()).all(|(c, n)| c < n);
        let terms = self.axes().zip(indices).map(|(axis, &c)| axis.address(c));
        inside.then(|| terms.fold(self.base(), isize::wrapping_add) as usize)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len
    }

    /// The address of the first element.
    pub(crate) fn first(&self) -> isize {
        self.axes().map(|axis| axis.address(0)).fold(self.base(), isize::wrapping_add)
    }

    /// Whether the elements follow each other in storage, in row-major order.
    pub(crate) fn is_contiguous(&self) -> bool {
        self.axes().zip(self.indices_map()).all(|(axis, &step)| axis.extent == 1 || axis.step() == step as isize)
    }

    /// Whether several elements may share an address, as they do in a broadcast or in overlapping windows. None do if
    /// each axis steps past all that the finer axes cover.
    pub(crate) fn repeats(&self) -> bool {
        let axes = self.storage_order().into_iter().rev().map(|k| self.axis(k));
        let covered = axes.filter(|axis| axis.extent > 1).try_fold(0_usize, |covered, axis| {
            let step = axis.step().unsigned_abs();
            (step > covered).then(|| covered.saturating_add(step.saturating_mul(axis.extent - 1)))
        });
        covered.is_none()
    }
}

/// The row-major strides of a shape that is within the limits.
fn row_major(shape: &[usize]) -> Result<Dims> {
    ensure!(shape.len() <= MAX_RANK, Limit, "{} axes are more than the limit of {MAX_RANK}", shape.len());
    let mut strides: Dims = smallvec![0; shape.len()];
    let mut len = 1_usize;
    for (stride, &extent) in strides.iter_mut().zip(shape).rev() {
        *stride = len;
        len = (len.checked_mul(extent.max(1)).filter(|&len| extent <= isize::MAX as usize && len as u64 <= MAX_LEN))
            .ok_or_else(|| error!(Limit, "the shape {shape:?} has too many elements to count"))?;
    }
    Ok(strides)
}
