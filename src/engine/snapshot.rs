//! Describes pending work to the schedule, and stores what that chooses.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::evaluate::evaluate;
use super::node::{Node, Pending};
use super::schedule::{self, Edge, Graph, Holder, Kind, Machine, Next, Prices, Purpose, Value};
use super::{Device, View, Work};
use crate::error::Result;
use crate::hal::Backend;
use crate::layout::Dims;

/// The most buffers in one kernel, however many a device allows. Each input costs registers.
const MAX_BINDINGS: usize = 16;
/// Clamping an address, and a load that is seldom beside the last.
const LOOKUP_INSTRUCTIONS: u32 = 16;

/// A graph, and the node of each of its values. It holds none of them, so that each is freed after its last reader.
pub(super) struct Snapshot {
    pub graph: Graph,
    nodes: SmallVec<[Weak<Node>; 16]>,
}

/// A node on the way down from the roots.
struct Found {
    node: Arc<Node>,
    /// The views of it among the roots and the steps.
    edges: usize,
    is_table: bool,
    /// Its work, if that is a step.
    step: Option<Arc<Pending>>,
}

impl Snapshot {
    pub fn of(roots: &[View], shape: &[usize], purpose: Purpose) -> Self {
        // Latest first, so that all the readers of a node come before it.
        let mut found = SmallVec::<[Found; 16]>::new();
        let place = |found: &[Found], node: &Node| found.partition_point(|known| known.node.id > node.id);
        let add = |found: &mut SmallVec<[Found; 16]>, node: &Arc<Node>, is_table: bool| {
            let place = place(found, node);
            if found.get(place).is_none_or(|known| known.node.id != node.id) {
                found.insert(place, Found { node: node.clone(), edges: 0, is_table: false, step: None });
            }
            found[place].edges += 1;
            found[place].is_table |= is_table;
        };
        roots.iter().for_each(|root| add(&mut found, &root.node, false));
        let mut next = 0;
        while let Some(Found { node, is_table, .. }) = found.get(next) {
            if !is_table
                && node.is_step()
                && let Some(step) = node.pending()
            {
                for (k, operand) in step.operands.iter().enumerate() {
                    add(&mut found, &operand.node, k == 0 && matches!(step.work, Work::Lookup));
                }
                found[next].step = Some(step);
            }
            next += 1;
        }
        let edge =
            |view: &View| Edge { value: found.len() - 1 - place(&found, &view.node), layout: view.layout.clone() };
        let value = |known: &Found| Value {
            kind: known.kind(),
            len: known.node.layout.len() as u64,
            bytes: known.node.bytes(),
            operands: known.step.as_ref().map_or_else(SmallVec::new, |step| step.operands.iter().map(edge).collect()),
            holder: known.holder(),
            computed: known.node.computed.load(Relaxed),
            was_held: known.node.was_held.load(Relaxed),
            pattern: known.node.pattern,
        };
        let (values, roots) = (found.iter().rev().map(value).collect(), roots.iter().map(edge).collect());
        let nodes = found.iter().rev().map(|known| Arc::downgrade(&known.node)).collect();
        Self { graph: Graph { values, roots, shape: Dims::from_slice(shape), purpose }, nodes }
    }

    fn note_held_steps(&self) {
        let is_held = |value: &Value| value.is_step() && value.holder == Holder::Program;
        let held = self.graph.values.iter().zip(&self.nodes).filter(|(value, _)| is_held(value));
        if self.graph.purpose != Purpose::Shorten {
            held.filter_map(|(_, node)| node.upgrade()).for_each(|node| node.was_held.store(true, Relaxed));
        }
    }

    /// Those of these values that something still holds.
    fn nodes(&self, ids: &[usize]) -> Vec<Arc<Node>> {
        ids.iter().filter_map(|&id| self.nodes[id].upgrade()).collect()
    }
}

impl Found {
    fn kind(&self) -> Kind {
        let first = self.step.as_ref().and_then(|step| step.operands.first());
        let operand = first.map_or(self.node.dtype, |operand| operand.node.dtype);
        let other = self.step.is_none().then(|| self.node.pending()).flatten();
        match self.step.as_ref().or(other.as_ref()).map(|pending| &pending.work) {
            None => Kind::Stored,
            Some(Work::Producer(_)) if !self.is_table => Kind::Producer,
            Some(Work::Constant(_)) if !self.is_table => Kind::Constant,
            Some(Work::Iota) if !self.is_table => Kind::Counter,
            Some(Work::Apply(function)) if self.step.is_some() => {
                Kind::Step(schedule::instructions(function, operand, self.node.dtype))
            }
            Some(Work::Lookup) if self.step.is_some() => Kind::Step(LOOKUP_INSTRUCTIONS),
            Some(_) => Kind::Kernel,
        }
    }

    fn holder(&self) -> Holder {
        // One hold is this struct's own.
        match Arc::strong_count(&self.node) - 1 {
            holds if holds <= self.edges => Holder::Nothing,
            holds if holds <= self.node.readers() => Holder::Work,
            _ => Holder::Program,
        }
    }
}

impl Device {
    pub(super) fn max_bindings(&self) -> usize {
        self.info().max_bindings().min(MAX_BINDINGS)
    }

    pub(super) fn machine(&self) -> Machine {
        let array_bytes = self.info().max_buffer_bytes();
        let free = self.runtime().free_bytes().unwrap_or(u64::MAX);
        Machine {
            prices: if self.info().backend() == Backend::Cpu { Prices::CPU } else { Prices::GPU },
            inputs: self.max_bindings().saturating_sub(1).max(1),
            array_bytes,
            spare_bytes: array_bytes.min(free / 2),
        }
    }
}

/// Stores what should not be computed in the kernel for these views, which have one shape with some elements.
pub(super) fn prepare(device: &Device, roots: &[View], purpose: Purpose) -> Result<()> {
    let reads_step = |step: Arc<Pending>| step.operands.iter().any(|operand| operand.node.is_step());
    let has_choices =
        |root: &View| root.node.is_step() && (purpose != Purpose::Store || root.node.pending().is_some_and(reads_step));
    if purpose != Purpose::Shorten && !roots.iter().any(has_choices) {
        return Ok(());
    }
    let mut machine = device.machine();
    loop {
        let snapshot = Snapshot::of(roots, roots[0].layout.shape(), purpose);
        match schedule::next(&snapshot.graph, machine) {
            // Their kernels may compute what this one would, and so change whether that is worth keeping.
            Next::Run(ids) if ids.is_empty() || !snapshot.graph.has_lasting_steps() => {
                snapshot.note_held_steps();
                return evaluate(device, snapshot.nodes(&ids));
            }
            Next::Run(ids) | Next::Cut(ids) => evaluate(device, snapshot.nodes(&ids))?,
            Next::Each(ids) => {
                for id in ids {
                    let Some(node) = snapshot.nodes[id].upgrade() else { continue };
                    // Only the driver knows how full a GPU is. The pool keeps the buffer for the kernel.
                    if device.runtime().allocate(node.layout.shape(), node.dtype).is_err() {
                        machine.array_bytes = node.bytes().saturating_sub(1);
                        machine.spare_bytes = machine.spare_bytes.min(machine.array_bytes);
                        break;
                    }
                    evaluate(device, vec![node])?;
                }
            }
        }
    }
}
