//! Arrays as the kernels of this family walk them: lines along one axis, each cut into parts.

use std::sync::Arc;

use crate::dtype::DType;
use crate::engine::{Fused, Invocation, Job, Place, View};
use crate::error::Result;
use crate::layout::{Dims, Folded, IndexMap, Layout};
use crate::runtime::Storage;

/// The groups of the iteration space.
pub(super) const LINE: usize = 0;
pub(super) const POSITION: usize = 1;
pub(super) const PART: usize = 2;

/// The space of lines and positions, in which results are stored through `output`.
pub(super) fn space(invocation: &Invocation<'_>, axis: usize, output: &IndexMap) -> Folded {
    let others: Dims = (0..invocation.fused.shape.len()).filter(|&other| other != axis).collect();
    invocation.space(output).fold(&[&others, &[axis]])
}

/// A dense array with one element for each part of each line.
pub(super) struct PerPart {
    pub shape: Dims,
    /// Gives every position of a line the address of its first part.
    pub map: IndexMap,
    axis: usize,
    stride: isize,
}

impl PerPart {
    pub fn new(shape: &[usize], axis: usize, parts: usize) -> Result<Self> {
        let mut shape = Dims::from_slice(shape);
        shape[axis] = parts;
        let mut map = Layout::dense(&shape)?.index_map();
        let stride = std::mem::take(&mut map.strides[axis]);
        Ok(Self { shape, map, axis, stride })
    }

    /// Adds the group of parts to a space in which this array is the given operand.
    pub fn extend(&self, space: Folded, operand: usize) -> Folded {
        space.with_group(self.shape[self.axis], |other| if other == operand { self.stride } else { 0 })
    }

    pub fn place(&self, storage: Storage, dtype: DType) -> Place {
        Place { storage: Some(Arc::new(storage)), dtype, map: self.map.clone() }
    }
}

pub(super) fn dense(storage: Storage, shape: &[usize], dtype: DType) -> Result<Place> {
    Ok(Place { storage: Some(Arc::new(storage)), dtype, map: Layout::dense(shape)?.index_map() })
}

/// An operand as fused work that leaves the kernel bindings for so many `more` inputs.
pub(in crate::ops) fn fused_with_room(job: &Job<'_>, operand: &View, more: usize) -> Result<Fused> {
    let fused = Fused::of(job.device, std::slice::from_ref(operand))?;
    if fused.inputs.len() + more < job.device.info().max_bindings() {
        return Ok(fused);
    }
    stored(job, operand)
}

/// An operand as work that only loads it.
pub(super) fn stored(job: &Job<'_>, operand: &View) -> Result<Fused> {
    Ok(Fused::loading(operand.layout.shape(), vec![job.stored(operand)?]))
}
