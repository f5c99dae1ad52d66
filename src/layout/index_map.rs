//! A layout reduced to one base and one signed stride per axis, and the composition of two.

use smallvec::{SmallVec, smallvec};

use super::{Axis, Folded, Layout, Strides};
use crate::error::Result;

type Coordinates = SmallVec<[i64; 4]>;

/// The addresses `base + Σ c[k] * strides[k]` over a shape that is kept elsewhere. Axes of extent 1 have stride 0,
/// so equal addresses mean equal maps.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct IndexMap {
    pub base: isize,
    pub strides: Strides,
}

// A derived one would copy the strides one by one.
impl Clone for IndexMap {
    fn clone(&self) -> Self {
        Self { base: self.base, strides: Strides::from_slice(&self.strides) }
    }
}

impl Layout {
    pub(crate) fn index_map(&self) -> IndexMap {
        let mut map = IndexMap { base: self.base(), strides: Strides::new() };
        for axis in self.axes() {
            map.base = map.base.wrapping_add(axis.address(0));
            map.strides.push(axis.step());
        }
        map
    }

    /// The layout that has this map over this shape.
    pub(crate) fn of_map(shape: &[usize], map: &IndexMap) -> Result<Self> {
        Self::from_axes(map.base, shape.iter().zip(&map.strides).map(|(&extent, &stride)| Axis::new(extent, stride)))
    }
}

impl IndexMap {
    /// Looks this map's addresses up as row-major indices of `inner`, which pushes a view of an elementwise result
    /// down to one of its operands. `None` if strides cannot express the outcome. `shape` is not empty.
    pub fn through(&self, shape: &[usize], inner: &Layout) -> Option<Self> {
        if inner.is_dense() {
            return Some(self.clone());
        }
        // Such is every literal.
        if inner.axes().all(|axis| axis.step() == 0) {
            let base = inner.axes().fold(inner.base(), |base, axis| base.wrapping_add(axis.address(0)));
            return Some(Self { base, strides: Strides::from_elem(0, shape.len()) });
        }
        let inner = Folded::of(inner);
        let (extents, target) = (inner.extents(), &inner.maps()[0]);
        let coordinates = |index: isize| {
            let (mut coordinates, mut index): (Coordinates, _) = (smallvec![0; extents.len()], index as usize);
            for (c, &extent) in coordinates.iter_mut().zip(extents).rev() {
                (*c, index) = ((index % extent) as i64, index / extent);
            }
            coordinates
        };
        let address = |c: &Coordinates| {
            let terms = c.iter().zip(&target.strides).map(|(&c, &stride)| (c as isize).wrapping_mul(stride));
            terms.fold(target.base, isize::wrapping_add)
        };

        // One step along each axis moves by a fixed amount in the inner coordinates, unless some coordinate wraps.
        let origin = coordinates(self.base);
        let (mut low, mut high) = (origin.clone(), origin.clone());
        let mut strides = Strides::new();
        for (&extent, &stride) in shape.iter().zip(&self.strides) {
            let next = coordinates(self.base.wrapping_add(stride));
            for k in 0..extents.len() {
                let reach = (next[k] - origin[k]).checked_mul(extent as i64 - 1)?;
                let end = if reach < 0 { &mut low[k] } else { &mut high[k] };
                *end = end.checked_add(reach).filter(|end| (0..extents[k] as i64).contains(end))?;
            }
            strides.push(address(&next).wrapping_sub(address(&origin)));
        }
        Some(Self { base: address(&origin), strides })
    }
}
