//! Elementwise updates that overwrite the arrays that they replace. Small ones of one shape share a launch.

use std::sync::Arc;

use super::fusion_group::{FusionGroup, Placement};
use super::invocation::with_enough_threads;
use super::schedule::Purpose;
use super::snapshot::prepare;
use super::{Array, Device, Fused, Invocation, View, eval};
use crate::error::Result;
use crate::runtime::Storage;

/// Up to this many elements, a launch takes longer than its kernel.
const SMALL: usize = 1 << 16;
/// Each buffer costs registers.
const MAX_BUFFERS: usize = 24;
/// The kernel's own parameters, and those that every kernel has.
const SPARE_WORDS: usize = 8;

/// A kernel that is ready to launch.
struct Update {
    device: Device,
    fused: Fused,
    roots: Vec<View>,
    outputs: Vec<Arc<Storage>>,
    /// How many of those are inputs too.
    reused: usize,
}

/// Fails unless there is memory for a step that replaces these sets of arrays. The caller will give up
/// so many `holds` on each. Those with no storage, or with more holders, need new memory, and so for a time does any one set
/// that cannot be overwritten. The pool keeps what was found.
pub(crate) fn ensure_room(sets: &[Vec<&Array>], holds: usize) -> Result<()> {
    let is_freed = |x: &&&Array| {
        x.view.as_ref().is_ok_and(|view| view.node.storage().is_some() && Arc::strong_count(&view.node) <= holds)
    };
    let is_moved = |x: &&&Array| x.dtype().is_packed() || x.device().planner([false, true]);
    let moved = sets.iter().map(|set| set.iter().filter(is_freed).filter(is_moved));
    let largest = moved.max_by_key(|set| set.clone().map(|x| x.len()).sum::<usize>());
    let needed = sets.iter().flatten().filter(|old| !is_freed(old)).chain(largest.into_iter().flatten());
    needed.map(|x| x.device().runtime().allocate(x.shape(), x.dtype())).collect::<Result<Vec<_>>>().map(drop)
}

/// Queues the work of sets of results, each of one shape. No other thread may hold them, since it could compute one from
/// what has been overwritten. A failure is left for whoever reads them.
pub(crate) fn eval_in_place(sets: &[Vec<Array>]) {
    let mut waiting = Vec::<Update>::new();
    for set in sets {
        let Ok(Some(update)) = Update::of(set) else {
            _ = eval(set);
            continue;
        };
        match waiting.iter().position(|other| other.device == update.device && other.fused.shape == update.fused.shape)
        {
            _ if update.roots[0].layout.len() > SMALL => update.launch(),
            Some(place) if waiting[place].has_room_for(&update) => waiting[place].append(update),
            Some(place) => std::mem::replace(&mut waiting[place], update).launch(),
            None => waiting.push(update),
        }
    }
    waiting.into_iter().for_each(Update::launch);
    // Their checks.
    sets.iter().for_each(|set| _ = eval(set));
}

impl Update {
    /// `None` unless the results are steps that one GPU kernel computes. The CPU's kernels borrow their inputs whole.
    fn of(results: &[Array]) -> Result<Option<Self>> {
        let Some(device) = results.first().map(Array::device).filter(|device| device.planner([true, false])) else {
            return Ok(None);
        };
        if !results.iter().all(|x| x.fills_its_node() && !x.is_transformed() && !x.is_stand_in()) {
            return Ok(None);
        }
        let roots = results.iter().map(|x| x.view().cloned()).collect::<Result<Vec<_>>>()?;
        let layout = &roots[0].layout;
        if !roots.iter().all(|root| root.node.is_step() && root.node.layout.shape() == layout.shape()) {
            return Ok(None);
        }
        prepare(device, &roots, Purpose::Store)?;
        let mut fusion = FusionGroup::for_results(device, &roots);
        if fusion.leaves_out_a_result() || fusion.visits.iter().any(|visit| visit.placement == Placement::Producer) {
            return Ok(None);
        }
        let mut fused = Fused::from_group(device, layout.shape(), &mut fusion)?;
        fused.program.leave_rounding_to_the_store();
        // The node holds the storage, and so does one input. Neighbours may share a word of a narrow type.
        let is_free = |storage: &&Arc<Storage>| Arc::strong_count(storage) == 2 && !storage.is_foreign();
        let free = fusion.spent(&roots).filter_map(|node| Some((node.dtype, node.storage().filter(is_free)?)));
        let mut free: Vec<_> = free.filter(|(dtype, _)| !dtype.is_packed()).collect();
        let (mut outputs, count) = (Vec::new(), free.len());
        for root in &roots {
            outputs.push(match free.iter().position(|&(dtype, _)| dtype == root.node.dtype) {
                Some(place) => free.remove(place).1.clone(),
                None => device.runtime().allocate(layout.shape(), root.node.dtype)?.into(),
            });
        }
        let reused = count - free.len();
        Ok(Some(Self { device: device.clone(), fused, roots, outputs, reused }))
    }

    fn has_room_for(&self, other: &Self) -> bool {
        let (both, info) = ([self, other], self.device.info());
        let total = |count: fn(&Self) -> usize| both.into_iter().map(count).sum::<usize>();
        let operands = total(|update| update.fused.inputs.len() + update.outputs.len());
        let words = (operands + 1) * (2 + self.fused.shape.len()) + total(|update| update.fused.constants.len());
        operands - total(|update| update.reused) <= info.max_bindings().min(MAX_BUFFERS)
            && (words + SPARE_WORDS) * size_of::<u32>() <= info.max_parameter_bytes()
    }

    fn append(&mut self, other: Self) {
        self.fused.append(other.fused);
        self.roots.extend(other.roots);
        self.outputs.extend(other.outputs);
        self.reused += other.reused;
    }

    fn launch(self) {
        let (outputs, map) =
            (self.outputs.iter().map(|output| &**output).collect::<Vec<_>>(), self.roots[0].layout.index_map());
        let run = |threads| {
            Invocation::new(&self.device, self.fused.clone(), &[], threads, None).run_elementwise(&outputs, &map, true)
        };
        // A launch that fails has written nothing, and the results stay pending.
        if with_enough_threads(&self.device, run).is_ok() {
            self.roots.iter().zip(self.outputs).for_each(|(root, storage)| root.node.publish(storage));
        }
    }
}
