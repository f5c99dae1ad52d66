//! The form in which kernels get their operands' layouts, on every backend.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::{Dims, IndexMap, Layout, Strides, sorted_axes};

/// An iteration space with one index map per operand. The axes form consecutive groups, such as the kept and the
/// reduced axes of a sum, and a kernel walks each group with one flat index.
#[derive(Clone, Debug)]
pub(crate) struct Folded {
    extents: Dims,
    /// The number of axes in each group.
    ranks: Dims,
    maps: SmallVec<[IndexMap; 4]>,
}

impl Folded {
    /// The axes as given, in one group.
    pub fn new(shape: &[usize], maps: impl IntoIterator<Item = IndexMap>) -> Self {
        Self { extents: Dims::from_slice(shape), ranks: smallvec![shape.len()], maps: maps.into_iter().collect() }
    }

    /// The axes as given, each in a group of its own.
    #[cfg(feature = "linalg")]
    pub fn by_axis(shape: &[usize], maps: impl IntoIterator<Item = IndexMap>) -> Self {
        Self { ranks: smallvec![1; shape.len()], ..Self::new(shape, maps) }
    }

    /// One layout with its axes merged.
    pub fn of(layout: &Layout) -> Self {
        let axes: Dims = (0..layout.shape().len()).collect();
        Self::new(layout.shape(), [layout.index_map()]).fold(&[&axes])
    }

    /// Arranges the axes in these groups, outermost first. Within a group, axes of extent 1 go, and neighbours merge
    /// where every operand is evenly spaced across both. Each group keeps at least one axis.
    pub fn fold(&self, groups: &[&[usize]]) -> Self {
        let maps = self.maps.iter().map(|map| IndexMap { base: map.base, strides: Strides::new() }).collect();
        let mut folded = Self { extents: Dims::new(), ranks: Dims::new(), maps };
        for group in groups {
            let start = folded.extents.len();
            for &axis in group.iter().filter(|&&axis| self.extents[axis] != 1) {
                let mut extent = self.extents[axis];
                let continues = |(old, new): (&IndexMap, &IndexMap)| {
                    new.strides.last().copied() == old.strides[axis].checked_mul(extent as isize)
                };
                if folded.extents.len() > start && self.maps.iter().zip(&folded.maps).all(continues) {
                    extent *= folded.extents.pop().unwrap_or(1);
                    folded.maps.iter_mut().for_each(|map| _ = map.strides.pop());
                }
                folded.push_axis(extent, |operand| self.maps[operand].strides[axis]);
            }
            if folded.extents.len() == start {
                folded.push_axis(1, |_| 0);
            }
            folded.ranks.push(folded.extents.len() - start);
        }
        folded
    }

    /// Appends a group of one axis, along which each operand has the stride given for it.
    pub fn with_group(mut self, extent: usize, stride: impl Fn(usize) -> isize) -> Self {
        self.push_axis(extent, stride);
        self.ranks.push(1);
        self
    }

    fn push_axis(&mut self, extent: usize, stride: impl Fn(usize) -> isize) {
        self.extents.push(extent);
        for (operand, map) in self.maps.iter_mut().enumerate() {
            map.strides.push(stride(operand));
        }
    }

    /// These axes in the order in which an operand lies in memory, outermost first.
    pub fn in_memory_order(&self, operand: usize, axes: impl IntoIterator<Item = usize>) -> Dims {
        sorted_axes(axes, |axis| match self.maps[operand].strides[axis] {
            // Broadcast axes go outermost.
            0 => isize::MIN,
            stride => -stride.saturating_abs(),
        })
    }

    /// The axis along which an operand's elements are closest, if it moves at all.
    pub fn nearest_axis(&self, operand: usize) -> Option<usize> {
        let strides = &self.maps[operand].strides;
        (0..strides.len()).filter(|&axis| strides[axis] != 0).min_by_key(|&axis| strides[axis].unsigned_abs())
    }

    pub fn extents(&self) -> &[usize] {
        &self.extents
    }

    pub fn ranks(&self) -> &[usize] {
        &self.ranks
    }

    pub fn maps(&self) -> &[IndexMap] {
        &self.maps
    }

    pub fn axes(&self, group: usize) -> Range<usize> {
        let start = self.ranks[..group].iter().sum();
        start..start + self.ranks[group]
    }

    /// The innermost axis of a group.
    pub fn last_axis(&self, group: usize) -> usize {
        self.axes(group).end - 1
    }

    /// The number of positions in a group.
    pub fn len(&self, group: usize) -> usize {
        self.extents[self.axes(group)].iter().product()
    }
}
