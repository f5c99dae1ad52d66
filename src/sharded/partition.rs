//! Which positions of an axis each part holds.

use std::fmt;
use std::ops::Range;

use super::Mesh;
use crate::error::ensure;
use crate::{Array, DType, Layout, Result};

#[derive(Clone, PartialEq)]
pub(super) struct Partition {
    pub mesh: Mesh,
    /// That of the whole.
    pub shape: Vec<usize>,
    pub axis: usize,
    /// Where each part of the mesh starts, and then where the last ends.
    bounds: Vec<usize>,
}

/// An array, of which this process has these parts.
#[derive(Clone)]
pub(super) struct Split {
    pub partition: Partition,
    pub parts: Vec<Array>,
}

/// The start of each of these extents, end to end, and then their sum.
pub(super) fn bounds_of(extents: &[usize]) -> Vec<usize> {
    let mut bounds = vec![0_usize];
    extents.iter().for_each(|&extent| bounds.push(bounds[bounds.len() - 1].saturating_add(extent)));
    bounds
}

impl Partition {
    pub fn new(mesh: &Mesh, shape: &[usize], axis: usize, extents: &[usize]) -> Result<Self> {
        Layout::dense(shape)?;
        let (bounds, count, extent) = (bounds_of(extents), mesh.parts(), shape[axis]);
        ensure!(extents.len() == count, Argument, "there are {} extents for {count} parts", extents.len());
        ensure!(bounds[count] == extent, Shape, "the extents {extents:?} do not add up to {extent}");
        Ok(Self { mesh: mesh.clone(), shape: shape.into(), axis, bounds })
    }

    /// The first parts get one more where the extent does not divide.
    pub fn even(mesh: &Mesh, shape: &[usize], axis: usize) -> Result<Self> {
        let (count, extent) = (mesh.parts(), shape[axis]);
        let extents: Vec<_> = (0..count).map(|part| extent / count + usize::from(part < extent % count)).collect();
        Self::new(mesh, shape, axis, &extents)
    }

    /// The same parts, of an axis of that extent in another shape.
    pub fn along(&self, shape: &[usize], axis: usize) -> Self {
        Self { shape: shape.into(), axis, ..self.clone() }
    }

    pub fn extent(&self) -> usize {
        self.shape[self.axis]
    }

    pub fn extents(&self) -> Vec<usize> {
        self.bounds.windows(2).map(|pair| pair[1] - pair[0]).collect()
    }

    pub fn range(&self, part: usize) -> Range<usize> {
        self.bounds[part]..self.bounds[part + 1]
    }

    /// The part that holds a position.
    pub fn owner(&self, position: usize) -> usize {
        self.bounds.partition_point(|&start| start <= position) - 1
    }

    /// Where the split can go when its axis is needed whole.
    pub fn longest_other_axis(&self) -> Option<usize> {
        (0..self.shape.len()).rev().filter(|&axis| axis != self.axis).max_by_key(|&axis| self.shape[axis])
    }

    /// The whole's shape, with so many positions along the axis.
    pub fn shape_with(&self, extent: usize) -> Vec<usize> {
        let mut shape = self.shape.clone();
        shape[self.axis] = extent;
        shape
    }

    /// The array of which this process has these parts, whose `axis` has kept its extent in each.
    pub fn holding(&self, axis: usize, parts: Vec<Array>) -> Result<Split> {
        parts.iter().try_for_each(|part| part.view().map(drop))?;
        let (mut shape, dtype) = (parts[0].shape().to_vec(), parts[0].dtype());
        ensure!(axis < shape.len(), Shape, "a part of shape {shape:?} has no axis {axis} to be split along");
        shape[axis] = self.extent();
        let split = Split { partition: self.along(&shape, axis), parts };
        split.ensure_fitting()?;
        for (place, part) in self.mesh.own().zip(&split.parts) {
            ensure!(part.dtype() == dtype, Type, "one part is {dtype}, and another {}", part.dtype());
            self.mesh.device_of(place).ensure_holds(part)?;
        }
        Ok(split)
    }
}

impl Split {
    pub fn dtype(&self) -> DType {
        self.parts[0].dtype()
    }

    /// Fails unless each part has the shape of its share.
    pub fn ensure_fitting(&self) -> Result<()> {
        let partition @ Partition { mesh, shape, .. } = &self.partition;
        for (place, part) in mesh.own().zip(&self.parts) {
            let (given, due) = (part.view()?.layout.shape(), partition.shape_with(partition.range(place).len()));
            ensure!(given == due, Shape, "part {place} has shape {given:?}, but its share of {shape:?} is {due:?}");
        }
        Ok(())
    }

    /// This process's parts, each with its positions.
    pub fn ranged(&self) -> impl Iterator<Item = (&Array, Range<usize>)> {
        self.parts.iter().zip(self.partition.mesh.own().map(|part| self.partition.range(part)))
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}, split along axis {} into {:?}", self.shape, self.axis, self.extents())
    }
}
