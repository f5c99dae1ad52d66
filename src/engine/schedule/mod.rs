//! Chooses what to store before a kernel runs, as a pure function of a [`Graph`].
//!
//! Work fuses unless one of four things would make that worse than storing each step:
//!
//! - The kernel reads a value many times over, through a broadcast or through overlapping views.
//! - Earlier kernels have computed a value that is still held, and doing so again and again costs more than storing it.
//! - A value is the state of a loop, so that each kernel would compute the loop's history, and be a new kernel.
//! - The kernel would take long to compile, or would need many temporary arrays at once.

mod cost;
mod cut;
mod graph;
#[cfg(test)]
mod tests;

use smallvec::{SmallVec, smallvec};

pub(super) use cost::{Prices, instructions};
pub(super) use graph::{Edge, Graph, Holder, Id, Kind, Purpose, Value};

use crate::layout::IndexMap;
use cost::{COMPILATION, expands};
use graph::Cone;

/// Memory that laziness may hold beyond what eager work would, however small the arrays are.
pub(super) const SPARE_BYTES: u64 = 1 << 20;

/// So many steps always fit in a product's epilogue.
const MAX_FINISHING_STEPS: usize = 6;

/// What the schedule knows of a device.
#[derive(Clone, Copy)]
pub(super) struct Machine {
    pub prices: Prices,
    /// The most buffers that a kernel reads.
    pub inputs: usize,
    /// The largest array that can be stored.
    pub array_bytes: u64,
    /// The largest that may be stored by choice, where it is far larger than its inputs.
    pub spare_bytes: u64,
}

pub(super) type Ids = SmallVec<[Id; 4]>;

/// What to do next. Values come in the order in which they were made.
#[derive(Debug, PartialEq)]
pub(super) enum Next {
    /// Store these, each with a kernel of its own, and ask again.
    Each(Ids),
    /// Store these together, and ask again.
    Cut(Ids),
    /// Store these, and run the kernel.
    Run(Ids),
}

pub(super) fn next(graph: &Graph, machine: Machine) -> Next {
    let mut plan = Plan::new(graph, machine);
    plan.store_repeated();
    let finished = plan.finished_products();
    if !finished.is_empty() {
        return Next::Each(finished);
    }
    plan.store_narrowed_products();
    let overgrown = cut::first_overgrown(&plan);
    let kept = plan.worth_keeping(overgrown.is_some());
    if !kept.is_empty() {
        return Next::Each(kept);
    }
    match overgrown.and_then(|top| cut::beneath(&plan, top)) {
        Some(cut) => Next::Cut(cut),
        None => Next::Run(plan.inputs_due()),
    }
}

/// Whether computing the root at the graph's positions alone, wherever those lie, beats storing it and picking from it.
pub(super) fn is_better_unstored(graph: &Graph, machine: Machine) -> bool {
    let (mut plan, root) = (Plan::new(graph, machine), graph.roots[0].value);
    plan.needed.fill(true);
    let value = &graph.values[root];
    value.kind == Kind::Constant
        || (value.is_step()
            && expands(value, &plan.cone(root))
            && !plan.is_too_repeated(root, 1)
            && plan.worth_keeping(false).is_empty())
}

struct Plan<'a> {
    graph: &'a Graph,
    machine: Machine,
    /// The steps that are to be stored before the kernel.
    stored: SmallVec<[bool; 32]>,
    /// The values that the kernel then computes or loads.
    needed: SmallVec<[bool; 32]>,
}

impl<'a> Plan<'a> {
    fn new(graph: &'a Graph, machine: Machine) -> Self {
        let unmarked: SmallVec<_> = smallvec![false; graph.values.len()];
        Self { graph, machine, stored: unmarked.clone(), needed: unmarked }
    }

    fn cone(&self, id: Id) -> Cone {
        self.graph.cone(id, &self.stored)
    }

    /// The steps that the kernel computes, earliest first.
    fn fused(&self) -> impl DoubleEndedIterator<Item = Id> {
        (0..self.stored.len()).filter(|&id| self.needed[id] && !self.stored[id] && self.graph.values[id].is_step())
    }

    fn can_store(&self, id: Id, cone: &Cone) -> bool {
        let value = &self.graph.values[id];
        let limit = if expands(value, cone) { self.machine.spare_bytes } else { self.machine.array_bytes };
        value.bytes <= limit && value.len <= crate::runtime::MAX_ELEMENTS as u64
    }

    /// Whether storing a step costs less than this.
    fn pays(&self, id: Id, cone: &Cone, loss: f64) -> bool {
        self.can_store(id, cone) && loss > self.machine.prices.storage(&self.graph.values[id], cone)
    }

    fn is_too_repeated(&self, id: Id, views: usize) -> bool {
        let (value, positions) = (&self.graph.values[id], self.graph.positions());
        positions.saturating_mul(views as u64) > value.len && {
            let cone = self.cone(id);
            self.pays(id, &cone, self.machine.prices.repetition(value, &cone, views, positions))
        }
    }

    /// Follows the views down from the roots, as far as the values that are read too often to be computed at each read.
    fn store_repeated(&mut self) {
        let Graph { values, roots, shape, .. } = self.graph;
        let mut views: SmallVec<[SmallVec<[IndexMap; 1]>; 8]> = values.iter().map(|_| SmallVec::new()).collect();
        let add = |known: &mut SmallVec<_>, map| {
            if !known.contains(&map) {
                known.push(map);
            }
        };
        for root in roots {
            self.needed[root.value] = true;
            add(&mut views[root.value], root.layout.index_map());
        }
        for (id, value) in values.iter().enumerate().rev().filter(|(_, value)| value.is_step()) {
            let maps = std::mem::take(&mut views[id]);
            if maps.is_empty() || self.stored[id] {
                continue;
            }
            let (mut pushed, mut fits) = (SmallVec::<[_; 3]>::new(), maps.len() <= cut::MAX_NODES);
            for edge in value.operands.iter().filter(|edge| values[edge.value].is_step()) {
                for map in &maps {
                    // Strides cannot follow every reshape.
                    match map.through(shape, &edge.layout) {
                        Some(map) => pushed.push((edge.value, map)),
                        None => fits = false,
                    }
                }
            }
            if fits && !self.is_too_repeated(id, maps.len()) {
                value.operands.iter().for_each(|edge| self.needed[edge.value] = true);
                pushed.drain(..).for_each(|(operand, map)| add(&mut views[operand], map));
            } else {
                self.stored[id] = true;
            }
        }
    }

    /// The product whose kernel may be the one that is being planned.
    fn last_product(&self) -> Option<Id> {
        let Graph { values, purpose, .. } = self.graph;
        let is_whole_product = |value: &Value| value.kind == Kind::Producer && value.len == self.graph.positions();
        (0..values.len()).rfind(|&id| *purpose == Purpose::Store && self.needed[id] && is_whole_product(&values[id]))
    }

    /// The steps that outlive the kernel and are all that a product leads to, as with a layer's bias and residual. The
    /// product's kernel should store them, or the product would be stored, and then the step computed by each reader.
    fn finished_products(&self) -> Ids {
        let Graph { values, roots, purpose, .. } = self.graph;
        let readers = |id| values.iter().flat_map(|value| &value.operands).filter(move |edge| edge.value == id);
        let lasts = |&id: &Id| values[id].outlives_the_kernel() && !self.graph.is_result(id);
        let finishes = |&id: &Id| {
            let cone = self.cone(id);
            // A smaller input, such as a bias, runs first.
            let is_rival = |&input: &Id| values[input].kind != Kind::Stored && values[input].len >= values[id].len;
            let pending: Ids = cone.inputs.iter().copied().filter(is_rival).collect();
            let leads_only_here = |&part: &Id| {
                let is_private = !values[part].outlives_the_kernel() && roots.iter().all(|root| root.value != part);
                let is_whole = || readers(part).map(|edge| edge.layout.is_dense()).eq([true]);
                is_private && (values[part].len < values[id].len || (values[part].len == values[id].len && is_whole()))
            };
            let is_product = |product: &Value| product.kind == Kind::Producer && values[id].bytes <= product.bytes;
            matches!(pending[..], [input] if is_product(&values[input]))
                && cone.steps.len() <= MAX_FINISHING_STEPS
                && cone.steps[1..].iter().chain(&pending).all(leads_only_here)
                && self.can_store(id, &cone)
        };
        self.fused().filter(|_| *purpose != Purpose::Shorten).filter(lasts).filter(finishes).collect()
    }

    /// Where a product must be stored and is only ever read in a narrower type, has its kernel store that type.
    fn store_narrowed_products(&mut self) {
        let values = &self.graph.values;
        let readers = |id| values.iter().flat_map(|value| &value.operands).filter(|edge| edge.value == id).count();
        let narrows = |&id: &Id| match &values[id].operands[..] {
            [edge] if values[edge.value].kind == Kind::Producer => {
                let (product, narrow) = (&values[edge.value], &values[id]);
                let is_fused = self.last_product() == Some(edge.value) && !narrow.outlives_the_kernel();
                let is_whole = edge.layout.is_dense() && narrow.len == product.len;
                let is_private = !product.outlives_the_kernel() && readers(edge.value) == 1;
                narrow.bytes < product.bytes && is_whole && is_private && !is_fused && !self.graph.is_result(id)
            }
            _ => false,
        };
        for id in self.fused().filter(narrows).collect::<Ids>() {
            (self.stored[id], self.needed[values[id].operands[0].value]) = (true, false);
        }
    }

    /// The steps that outlive the kernel, and that later kernels should load.
    fn worth_keeping(&mut self, is_overgrown: bool) -> Ids {
        let values = &self.graph.values;
        let lasts = |&id: &Id| values[id].outlives_the_kernel() && !self.graph.is_result(id);
        let held: Ids = self.fused().filter(lasts).collect();
        let (state, mut kept) = (self.loop_state(&held, is_overgrown), Ids::new());
        let runs = self.graph.purpose != Purpose::Shorten;
        for id in held {
            let (value, cone) = (&values[id], self.cone(id));
            let is_state = state == Some((value.pattern, value.len)) || self.supersedes(id);
            // The longer a history is, the more new kernels it has already cost.
            let compilation = if is_state { COMPILATION * cone.steps.len() as f64 } else { 0.0 };
            let recomputation = if runs { self.machine.prices.recomputation(value, &cone) } else { 0.0 };
            if self.pays(id, &cone, compilation + recomputation) {
                self.stored[id] = true;
                kept.push(id);
            }
        }
        kept
    }

    /// The values that kernels have computed, that a new step comes from, and that nothing else still leads to.
    fn replaced_by(&self, id: Id) -> Ids {
        let values = &self.graph.values;
        // In the middle of an expression, the program holds values that it is about to drop.
        if values[id].computed > 0 || self.graph.purpose == Purpose::Shorten {
            return Ids::new();
        }
        let ends = values.iter().zip(&self.stored).map(|(value, &stored)| stored || value.outlives_the_kernel());
        let own = self.graph.cone(id, &ends.collect::<SmallVec<[bool; 32]>>());
        let is_replaced = |&old: &Id| {
            values[old].computed > 0 && !values[old].outlives_the_kernel() && values[old].len == values[id].len
        };
        own.steps.into_iter().chain(own.inputs).filter(is_replaced).collect()
    }

    /// Whether the program has replaced an array with this function of it, as in `x = f(x)`.
    fn supersedes(&self, id: Id) -> bool {
        let values = &self.graph.values;
        let was_an_array = |&old: &Id| values[old].was_held || values[old].kind == Kind::Stored;
        values[id].holder == Holder::Program && self.replaced_by(id).iter().any(was_an_array)
    }

    /// The pattern and the length of a loop's state, if some of these steps follow from an earlier value like them.
    ///
    /// On its first use, a short history fuses. Where a loop leaves several values, the state is the one that spares
    /// the most of the others.
    fn loop_state(&self, held: &[Id], is_overgrown: bool) -> Option<(u32, u64)> {
        let values = &self.graph.values;
        let recurs = |&id: &Id| {
            let (new, cone) = (&values[id], self.cone(id));
            let is_saved = |&old: &Id| values[old].outlives_the_kernel() && (values[old].computed > 0 || is_overgrown);
            let saved = cone.steps[1..].iter().chain(&cone.inputs).copied().filter(is_saved);
            saved
                .chain(self.replaced_by(id))
                .any(|old| (values[old].pattern, values[old].len) == (new.pattern, new.len))
        };
        let mut states: SmallVec<[_; 4]> = SmallVec::new();
        for &id in held.iter().rev() {
            let state = (values[id].pattern, values[id].len);
            states.extend(Some(state).filter(|state| !states.contains(state) && recurs(&id)));
        }
        states.into_iter().min_by_key(|&state| {
            let cuts = |id: Id| values[id].outlives_the_kernel() && (values[id].pattern, values[id].len) == state;
            (self.depths(|_| 1, cuts).into_iter().max(), state)
        })
    }

    /// For each value, the heaviest chain of fused steps that ends in it and passes through none that `cuts`.
    fn depths(&self, weight: impl Fn(&Value) -> u32, cuts: impl Fn(Id) -> bool) -> SmallVec<[u32; 32]> {
        let mut depths: SmallVec<[u32; 32]> = smallvec![0; self.stored.len()];
        for id in self.fused().filter(|&id| !cuts(id)) {
            let value = &self.graph.values[id];
            depths[id] = weight(value) + value.operands.iter().map(|edge| depths[edge.value]).max().unwrap_or(0);
        }
        depths
    }

    /// The pending values that the kernel loads.
    fn inputs_due(&self) -> Ids {
        let (values, last) = (&self.graph.values, self.last_product());
        let is_due = |&id: &Id| self.stored[id] || matches!(values[id].kind, Kind::Kernel | Kind::Producer);
        (0..values.len()).filter(|&id| self.needed[id] && Some(id) != last).filter(is_due).collect()
    }
}

/// Adds a word to a hash, which is the same in every run.
pub(super) fn mix(hash: u32, word: u32) -> u32 {
    (hash.rotate_left(13) ^ word).wrapping_mul(0x9e37_79b1)
}
