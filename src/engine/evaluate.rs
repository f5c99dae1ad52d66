//! Runs pending work.

use std::borrow::Borrow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::fusion_group::{FusionGroup, Placement};
use super::invocation::with_enough_threads;
use super::node::{Node, Pending};
use super::schedule::Purpose;
use super::snapshot::prepare;
use super::{Array, Choice, Device, Fused, Invocation, Place, View, Work};
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::layout::Layout;
use crate::runtime::{Script, Storage};

/// The operation that runs fused elementwise work.
pub(crate) const FUSED: &str = "fused";

/// Queues the work of several arrays, without waiting for it. Elementwise results of one shape come from one kernel.
///
/// ```
/// # use gridstride::{Array, Device};
/// # let device = Device::best()?;
/// let x = Array::from_slice(&device, [2], &[0.5_f32, 1.5]);
/// let (sine, cosine) = (x.sin(), x.cos());
/// gridstride::eval([&sine, &cosine])?;
/// assert_eq!(device.counters().launches, 1);
/// # Ok::<(), gridstride::Error>(())
/// ```
pub fn eval(arrays: impl IntoIterator<Item: Borrow<Array>>) -> Result<()> {
    let arrays: Vec<_> = arrays.into_iter().collect();
    let mut left: Vec<&Array> = arrays.iter().map(Borrow::borrow).collect();
    while let Some(device) = left.first().map(|array| array.device()) {
        let here = left.extract_if(.., |array| array.device() == device);
        evaluate(device, here.map(|array| Ok(array.view()?.node.clone())).collect::<Result<_>>()?)?;
    }
    arrays.iter().try_for_each(|array| array.borrow().check())
}

impl Array {
    /// Queues this array's work, without waiting for it. Afterwards the array no longer holds its inputs.
    ///
    /// For a view, that is the work of the whole array behind it; evaluate [`contiguous`](Array::contiguous) instead.
    pub fn eval(&self) -> Result<()> {
        evaluate(&self.device, vec![self.view()?.node.clone()])?;
        self.check()
    }
}

/// What a node's own kernels are run with.
pub(crate) struct Job<'a> {
    pub device: &'a Device,
    pub operands: &'a [View],
    /// The dense layout of the result.
    pub layout: &'a Layout,
    pub dtype: DType,
    /// The most that a workgroup may have: a power of two.
    pub threads: usize,
    choices: &'a [Choice],
    script: Option<&'a Arc<Script>>,
}

impl<'a> Job<'a> {
    fn new(device: &'a Device, node: &'a Node, Pending { operands, choices, .. }: &'a Pending, threads: usize) -> Self {
        Self { device, operands, layout: &node.layout, dtype: node.dtype, threads, choices, script: node.script() }
    }

    /// The job of changing a node's own storage.
    pub(super) fn on(device: &'a Device, node: &'a Node, operands: &'a [View], threads: usize) -> Self {
        let (layout, dtype, script) = (&node.layout, node.dtype, node.script());
        Self { device, operands, layout, dtype, threads, choices: &[], script }
    }

    /// Storage for this job's kernels to fill.
    pub fn allocate(&self, shape: &[usize], dtype: DType) -> Result<Storage> {
        self.device.runtime().allocate_in(self.script, shape, dtype)
    }

    /// A kernel of this job, around fused work.
    pub fn invocation(&self, fused: Fused) -> Invocation<'a> {
        Invocation::new(self.device, fused, self.choices, self.threads, self.script)
    }

    /// Runs fused work with one result, which is this job's.
    pub fn store(&self, fused: Fused) -> Result<Storage> {
        let mut invocation = self.invocation(fused);
        let result = invocation.allocate_result(self.layout.shape())?;
        invocation.run_elementwise(&[&result], &self.layout.index_map(), true)?;
        Ok(result)
    }

    /// Stores an expression of arrays that have the result's shape.
    pub fn finish(
        &self,
        parts: impl Iterator<Item = (Storage, DType)>,
        expression: impl FnOnce(&[Array]) -> Array,
    ) -> Result<Storage> {
        let array = |(storage, dtype)| Array::stored(self.device, self.layout.clone(), dtype, storage);
        let result = expression(&parts.map(array).collect::<Vec<_>>()).into_view()?;
        self.store(Fused::of(self.device, &[result])?)
    }

    /// Stores an operand, and says where its elements are.
    pub fn stored(&self, operand: &View) -> Result<Place> {
        if operand.is_corner_of_pending_work() {
            return self.stored(&Array { view: Ok(operand.clone()), device: self.device.clone() }.copy()?.into_view()?);
        }
        let storage = Some(storage_of(self.device, &operand.node)?);
        Ok(Place { storage, dtype: operand.node.dtype, map: operand.layout.index_map() })
    }
}

/// A node's storage, after any work that it needs.
pub(super) fn storage_of(device: &Device, node: &Arc<Node>) -> Result<Arc<Storage>> {
    node.ensure_single()?;
    loop {
        match node.storage() {
            Some(storage) => return Ok(storage.clone()),
            None => evaluate(device, vec![node.clone()])?,
        }
    }
}

/// Stores these nodes. It recurses once for each kernel behind them, which the budget bounds.
pub(super) fn evaluate(device: &Device, mut nodes: Vec<Arc<Node>>) -> Result<()> {
    if nodes.is_empty() {
        return Ok(());
    }
    nodes.iter_mut().filter(|node| node.members().is_some()).for_each(|node| *node = node.behind().clone());
    nodes.sort_unstable_by_key(|node| std::cmp::Reverse(node.id));
    nodes.dedup_by_key(|node| node.id);
    #[cfg(not(target_arch = "wasm32"))]
    let _outermost = super::foresight::foresee(device, &nodes);
    let mut flags = Vec::new();
    nodes.iter().for_each(|node| flags.extend(node.guards().due_flags()));
    while let Some(node) = nodes.pop() {
        let id = node.id;
        device.relieve_memory(id);
        let Some(pending) = node.pending() else { continue };
        let done = match &pending.work {
            Work::Launch(launch) => with_enough_threads(device, |threads| {
                launch(&Job::new(device, &node, &pending, threads)).map(|storage| node.publish(storage))
            }),
            Work::Joint(joint) => {
                with_enough_threads(device, |threads| joint.run(&Job::new(device, &node, &pending, threads)))
            }
            Work::Producer(_) => store_together(device, &[View::whole(node)]),
            _ => {
                let alike = |other: &mut Arc<Node>| {
                    other.layout.shape() == node.layout.shape()
                        && other.script().map(Arc::as_ptr) == node.script().map(Arc::as_ptr)
                        && other.pending().is_some_and(|pending| pending.work.fuses())
                };
                let mut group: SmallVec<[_; 2]> = nodes.extract_if(.., alike).map(View::whole).collect();
                group.push(View::whole(node));
                group.reverse();
                // Half the bindings at most go to outputs.
                group.chunks(device.max_bindings().max(2) / 2).try_for_each(|group| store_together(device, group))
            }
        };
        done.map_err(|error| blame(error, &pending))?;
        drop(pending);
        // The kernels of a chain all start on the way back up.
        device.relieve_memory(id);
    }
    evaluate(device, flags)
}

/// Names the call that recorded some work, unless an earlier one failed.
fn blame(error: Error, pending: &Pending) -> Error {
    match &pending.source {
        Some((operation, line)) => error.or_blame(operation.name(), line),
        None => error,
    }
}

/// Stores whole nodes of one shape, earliest first, with one kernel if they all fit.
fn store_together(device: &Device, roots: &[View]) -> Result<()> {
    with_enough_threads(device, |threads| store_with(device, roots, threads))
}

fn store_with(device: &Device, roots: &[View], threads: usize) -> Result<()> {
    let (layout, script) = (&roots[0].layout, roots[0].node.script());
    if layout.len() == 0 {
        let nothing =
            |root: &View| device.runtime().allocate(&[0], root.node.dtype).map(|storage| root.node.publish(storage));
        return roots.iter().try_for_each(nothing);
    }
    prepare(device, roots, Purpose::Store)?;
    let mut fusion = FusionGroup::for_results(device, roots);
    if fusion.leaves_out_a_result() {
        drop(fusion);
        // A lone root is left out only if it has just been stored.
        let halves = roots.chunks(roots.len().div_ceil(2)).filter(|half| half.len() < roots.len());
        return halves.into_iter().try_for_each(|half| store_together(device, half));
    }
    let mut fused = Fused::from_group(device, layout.shape(), &mut fusion)?;
    fused.program.leave_rounding_to_the_store();
    let producer = fusion.visits.iter().find(|visit| visit.placement == Placement::Producer);
    let results = if let Some((node, pending)) = producer.and_then(|visit| Some((&visit.node, visit.pending.as_ref()?)))
        && let Work::Producer(produce) = &pending.work
    {
        produce(&Job { script, ..Job::new(device, node, pending, threads) }, fused)?
    } else {
        let mut invocation = Invocation::new(device, fused, &[], threads, script);
        let results = invocation.allocate_results(layout.shape())?;
        invocation.run_elementwise(&results.iter().collect::<SmallVec<[_; 2]>>(), &layout.index_map(), true)?;
        results
    };
    roots.iter().zip(results).for_each(|(root, storage)| root.node.publish(storage));
    Ok(())
}
