//! Compiles the kernels of one evaluation together. A rehearsal finds them, whenever work is of a kind not seen before.

use std::cell::Cell;
use std::sync::{Arc, Mutex};

use super::Device;
use super::explain::rehearse;
use super::node::Node;
use super::schedule::mix;
use crate::hash::QuickMap;
use crate::sync::lock;

/// Lighter work is seldom more than one kernel.
const MIN_WEIGHT: usize = 12;
const MAX_KINDS: usize = 4096;

thread_local!(static IS_EVALUATING: Cell<bool> = const { Cell::new(false) });

/// Hashes of the work that a device has evaluated. A collision only leaves kernels to be compiled one by one.
#[derive(Default)]
pub(super) struct Seen(Mutex<QuickMap<u32, ()>>);

/// Marks a thread's outermost evaluation while it lives. Within one, the callers' holds on nodes would mislead a rehearsal.
pub(super) struct Outermost(());

impl Drop for Outermost {
    fn drop(&mut self) {
        IS_EVALUATING.set(false);
    }
}

/// Comes before the evaluation of these nodes, which keeps what this gives until it ends.
pub(super) fn foresee(device: &Device, roots: &[Arc<Node>]) -> Option<Outermost> {
    if !device.info().features.compiles_together || IS_EVALUATING.replace(true) {
        return None;
    }
    let outermost = Outermost(());
    let (mut weight, mut kind) = (0, 0);
    for root in roots {
        let own = root.pending().map_or(0, |pending| pending.weight);
        let traits = [root.pattern, own as u32, root.layout.shape().len() as u32, root.dtype as u32];
        (weight, kind) = (weight + own, traits.into_iter().fold(kind, mix));
    }
    if weight >= MIN_WEIGHT && device.seen().is_new(kind) {
        let stage = device.dry_run();
        // The evaluation itself meets any failure again.
        device.runtime().compile_what_is_launched(stage.runtime(), || _ = rehearse(&stage, roots));
    }
    Some(outermost)
}

impl Seen {
    fn is_new(&self, kind: u32) -> bool {
        let mut kinds = lock(&self.0);
        if kinds.len() >= MAX_KINDS {
            kinds.clear();
        }
        kinds.insert(kind, ()).is_none()
    }
}
