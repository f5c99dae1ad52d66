//! Shows what would run, by running a copy of the pending work on a device that does nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::evaluate::evaluate;
use super::joint::Joint;
use super::node::{Node, Pending, State};
use super::{Array, Device, Explanation, View, Work};
use crate::error::Result;
use crate::hash::QuickMap;

impl Array {
    /// The kernels that [`eval`](Array::eval) would launch now. Runs, compiles and allocates nothing.
    pub fn explain(&self) -> Result<Explanation> {
        let (stage, roots) = (self.device.dry_run(), [self.view()?.node.behind().clone()]);
        let (done, explanation) = stage.record(|| rehearse(&stage, &roots));
        done.map(|()| explanation)
    }

    /// Whether its pending work reads and writes more than so many elements.
    #[cfg(feature = "_dynamic")]
    pub(crate) fn awaits_more_than(&self, mut elements: usize) -> bool {
        let mut open: BTreeMap<_, _> = self.view.iter().map(|view| (view.node.id, view.node.clone())).collect();
        while let Some((_, node)) = open.pop_last() {
            let Some(pending) = node.pending() else { continue };
            let mut lengths = pending.operands.iter().map(|view| view.layout.len()).chain([node.layout.len()]);
            let Some(left) = lengths.try_fold(elements, usize::checked_sub) else { return true };
            elements = left;
            open.extend(pending.operands.iter().map(|view| (view.node.id, view.node.clone())));
        }
        false
    }
}

/// Evaluates a copy of these nodes on a device that does nothing.
pub(super) fn rehearse(stage: &Device, roots: &[Arc<Node>]) -> Result<()> {
    let (mut open, mut originals) = (BTreeMap::new(), Vec::new());
    open.extend(roots.iter().map(|root| (root.id, root.clone())));
    while let Some((_, node)) = open.pop_last() {
        let pending = node.pending();
        open.extend(pending.iter().flat_map(|pending| &pending.operands).map(|view| (view.node.id, view.node.clone())));
        open.extend(node.guards().flags().map(|flag| (flag.id, flag.clone())).filter(|_| pending.is_some()));
        originals.push((node, pending));
    }
    let (mut copies, mut joints) = (BTreeMap::new(), QuickMap::default());
    for (node, pending) in originals.iter().rev() {
        copies.insert(node.id, copy_node(stage, node, pending.as_deref(), &copies, &mut joints)?);
    }
    for [original, copy] in joints.values() {
        copy.stand_in_for(original, |node| copies.get(&node.id).map(Arc::downgrade));
    }
    let roots = roots.iter().map(|root| copies[&root.id].clone()).collect();
    // The schedule depends on what else holds each node, so the copies get as many holders of each kind.
    let mut holds = Vec::new();
    for (node, _) in &originals {
        let copy = &copies[&node.id];
        copy.readers.store(node.readers(), Ordering::Relaxed);
        let outside = Arc::strong_count(node).saturating_sub(Arc::strong_count(copy));
        holds.extend(std::iter::repeat_n(copy.clone(), outside));
    }
    drop(copies);
    evaluate(stage, roots)
}

fn copy_node(
    stage: &Device,
    node: &Node,
    pending: Option<&Pending>,
    copies: &BTreeMap<u64, Arc<Node>>,
    joints: &mut QuickMap<*const Joint, [Arc<Joint>; 2]>,
) -> Result<Arc<Node>> {
    // Joint work knows its nodes, and must not store the originals.
    let mut copy_work = |work: &Work| match work {
        Work::Joint(joint) => Work::Joint(
            joints.entry(Arc::as_ptr(joint)).or_insert_with(|| [joint.clone(), joint.detached().into()])[1].clone(),
        ),
        other => other.clone(),
    };
    let copy_view = |view: &View| View { node: copies[&view.node.id].clone(), ..view.clone() };
    let state = match pending {
        None => State::Stored(stage.runtime().allocate(node.layout.shape(), node.dtype)?.into()),
        Some(pending) => State::Pending(Pending {
            work: copy_work(&pending.work),
            operands: pending.operands.iter().map(copy_view).collect(),
            choices: pending.choices.clone(),
            source: pending.source.clone(),
            weight: pending.weight,
        }),
    };
    let guards = pending.map(|_| node.guards().with_flags(|flag| copies[&flag.id].clone())).unwrap_or_default();
    let mut copy = Node::new(node.layout.clone(), node.dtype, state, guards);
    if let Some(copy) = Arc::get_mut(&mut copy) {
        (copy.tag, copy.pattern, copy.computed) =
            (node.tag, node.pattern, node.computed.load(Ordering::Relaxed).into());
        copy.was_held = node.was_held.load(Ordering::Relaxed).into();
    }
    Ok(copy)
}
