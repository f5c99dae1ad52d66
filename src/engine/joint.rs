//! Kernels with several results, each of which is an array of its own.

use std::sync::{Arc, OnceLock, Weak};

use smallvec::SmallVec;

use super::node::Node;
use super::{Array, Device, Job, Output, View, Work};
use crate::error::Result;
use crate::layout::Layout;
use crate::runtime::Storage;

type Launcher = dyn Fn(&Job<'_>) -> Result<Vec<Storage>> + Send + Sync;

/// The work that several nodes share. Whichever is needed first runs it for all that are still alive.
pub(crate) struct Joint {
    launch: Arc<Launcher>,
    results: OnceLock<Vec<Weak<Node>>>,
}

impl Joint {
    pub(super) fn run(&self, job: &Job<'_>) -> Result<()> {
        // Until they are all made, nothing reads them, and the backlog's attempt can wait.
        let Some(results) = self.results.get() else { return Ok(()) };
        for (result, storage) in results.iter().zip((self.launch)(job)?) {
            // An empty result is a constant.
            if let Some(node) = result.upgrade().filter(|node| node.layout.len() > 0) {
                node.publish(storage);
            }
        }
        Ok(())
    }

    /// The same work, for nodes that are yet to be [named](Self::stand_in_for).
    pub(super) fn detached(&self) -> Self {
        Self { launch: self.launch.clone(), results: OnceLock::new() }
    }

    /// Gives a detached copy the copies of the original's results.
    pub(super) fn stand_in_for(&self, original: &Self, copy: impl Fn(&Node) -> Option<Weak<Node>>) {
        let results = original.results.get().into_iter().flatten();
        _ = self
            .results
            .set(results.map(|node| node.upgrade().and_then(|node| copy(&node)).unwrap_or_default()).collect());
    }
}

impl Array {
    /// Records work that gives the storage of each of these results. Its job has the layout and the type of any one.
    pub(crate) fn pending_together(
        device: &Device,
        operands: &[&Array],
        outputs: &[Output],
        launch: impl Fn(&Job<'_>) -> Result<Vec<Storage>> + Send + Sync + 'static,
    ) -> Result<Vec<Self>> {
        let joint = Arc::new(Joint { launch: Arc::new(launch), results: OnceLock::new() });
        let views: SmallVec<[View; 3]> =
            operands.iter().map(|operand| operand.view().cloned()).collect::<Result<_>>()?;
        let mut results = Vec::new();
        for output in outputs {
            let layout = Layout::dense(output.shape())?;
            results.push(Self::pending(device, Work::Joint(joint.clone()), views.clone(), layout, output.dtype())?);
        }
        let nodes = results.iter().map(|result| result.view().map(|view| Arc::downgrade(&view.node)));
        _ = joint.results.set(nodes.collect::<Result<_>>()?);
        Ok(results)
    }
}
