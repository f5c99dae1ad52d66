//! One pass over memory, as pending work that fuses on both sides.

use std::sync::Arc;

use super::transform::Transform;
use crate::codegen::Program;
use crate::engine::{Array, Fused, Job, Work};
use crate::error::Result;
use crate::layout::{Dims, IndexMap, Layout};
use crate::ops::fused::prologue::{self, Extras};
use crate::runtime::Storage;

/// One step of Stockham's method on whole lines. With `n = radix * later * earlier`, it reads each line as
/// `[radix, later, earlier]`, transforms along the radix, and writes `[later, radix, earlier]`.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub transform: Transform,
    /// The length of the sequences that it transforms.
    pub radix: usize,
    /// The product of the radices of the passes before it.
    pub earlier: usize,
}

/// A pass whose fused work is ready, and whose axis is split in three.
pub(super) struct Prepared {
    /// The epilogue, with the prologue's inputs from `first_input` on.
    pub fused: Fused,
    pub element: Program,
    pub first_input: usize,
    pub output: IndexMap,
}

impl Pass {
    /// The only pass of a transform.
    pub fn whole(transform: Transform) -> Self {
        Self { transform, radix: transform.length, earlier: 1 }
    }

    /// The product of the radices of the passes after it.
    pub fn later(&self) -> usize {
        self.transform.length / self.radix / self.earlier
    }

    /// The axis that it transforms along, once its own is split.
    pub fn radix_axis(&self) -> usize {
        self.transform.axis + 1
    }

    /// Records it for a planner whose kernel has so many parameters of its own. The first operand is the input.
    pub fn pending(
        self,
        operands: &[&Array],
        params: usize,
        launch: fn(&Job<'_>, Self, Prepared) -> Result<Vec<Storage>>,
    ) -> Result<Array> {
        let work = Work::Producer(Arc::new(move |job, fused| launch(job, self, self.prepare(job, fused, params)?)));
        let (x, views) = (operands[0], operands.iter().map(|x| x.view().cloned()).collect::<Result<_>>()?);
        let (layout, dtype) = (Layout::dense(self.transform.shape(x))?, self.transform.kind.dtype(x.dtype()));
        Array::pending(x.device(), work, views, layout, dtype)
    }

    fn prepare(&self, job: &Job<'_>, mut fused: Fused, params: usize) -> Result<Prepared> {
        let (axis, later, first_input) = (self.transform.axis, self.later(), fused.inputs.len());
        let element = prologue::attach(job, &mut fused, Extras { params, axes: 3, counters: 1 })?;
        let split = |map: &mut IndexMap, steps: [usize; 3]| {
            let stride = map.strides.remove(axis);
            map.strides.insert_many(axis, steps.map(|step| stride.wrapping_mul(step as isize)));
        };
        let (read, written) = ([self.earlier, later * self.earlier, 1], [self.radix * self.earlier, self.earlier, 1]);
        for (input, place) in fused.inputs.iter_mut().enumerate() {
            split(&mut place.map, if input < first_input { written } else { read });
        }
        let mut output = job.layout.index_map();
        split(&mut output, written);
        fused.shape.remove(axis);
        fused.shape.insert_many(axis, [later, self.radix, self.earlier]);
        Ok(Prepared { fused, element, first_input, output })
    }
}

impl Prepared {
    /// The axes that count a pass's sequences, and whether neighbouring sequences lie closer together than the elements
    /// of one do, where they are read and where they are written.
    pub fn sequences(&self, pass: &Pass) -> (Dims, [bool; 2]) {
        let shape = &self.fused.shape;
        let moving = |map: &IndexMap| {
            (0..shape.len()).filter(|&axis| map.strides[axis] != 0).map(|axis| shape[axis]).product::<usize>()
        };
        let stored = self.fused.inputs[self.first_input..].iter().filter(|place| place.storage.is_some());
        let largest = stored.map(|place| &place.map).max_by_key(|map| moving(map)).unwrap_or(&self.output);
        let mut axes: Dims = (0..shape.len()).filter(|&axis| axis != pass.radix_axis() && shape[axis] > 1).collect();
        let lies_across = |map: &IndexMap, axes: &Dims| {
            let distance = |axis: usize| map.strides[axis].unsigned_abs();
            axes.last().is_some_and(|&last| (1..distance(pass.radix_axis())).contains(&distance(last)))
        };
        let writes_across = lies_across(&self.output, &axes);
        if !writes_across {
            let nearness = |axis: usize| {
                Some(largest.strides[axis])
                    .filter(|&stride| stride != 0)
                    .map_or(isize::MIN, |stride| -stride.saturating_abs())
            };
            axes = crate::layout::sorted_axes(axes, nearness);
        }
        let reads_across = lies_across(largest, &axes);
        (axes, [reads_across, writes_across])
    }
}
