//! Follows one kernel's views down through the work that the schedule left pending, as far as the device's limits allow.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::node::{Node, Pending};
use super::{Device, View, Work};
use crate::dtype::DType;
use crate::layout::IndexMap;

/// The most steps in one kernel's program.
const MAX_STEPS: usize = 256;
/// The longest program that finishes a product. It is repeated for each of a thread's many results.
const MAX_EPILOGUE: usize = 32;
/// Below this many elements, a further launch costs more than atomics do.
const SMALL: usize = 1 << 16;
/// What a kernel may add to the fused work: operands, axes and parameters of its own.
const SPARE_OPERANDS: usize = 2;
const SPARE_AXES: usize = 4;
const SPARE_PARAMS: usize = 18;

/// A node, and the number of one of the maps through which it is read.
pub(super) type Link = (u64, usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Placement {
    /// Computed in the kernel.
    Inline,
    /// Read from storage.
    Materialized,
    /// Computed by the node's own kernel, of which the fused work is the epilogue.
    Producer,
}

pub(super) struct Visit {
    pub node: Arc<Node>,
    pub pending: Option<Arc<Pending>>,
    /// The distinct ways in which the kernel's iteration space reads it.
    pub maps: SmallVec<[IndexMap; 1]>,
    /// Where its operands are, for each map in turn.
    pub links: SmallVec<[Link; 3]>,
    pub placement: Placement,
    /// How many inlined nodes hold it.
    edges: usize,
    /// Whether the kernel picks elements from it by address, which takes storage.
    is_table: bool,
}

impl Visit {
    /// Whether it is one of these roots, or nothing but the kernel's own work holds it.
    fn is_private(&self, roots: &[View]) -> bool {
        // The group itself holds each node once.
        roots.iter().any(|root| root.node.id == self.node.id) || Arc::strong_count(&self.node) == self.edges + 1
    }

    /// Its work, if the kernel could take that over.
    fn work(&self) -> Option<&Work> {
        self.pending.as_ref().filter(|_| !self.is_table).map(|pending| &pending.work)
    }
}

/// The nodes that one kernel touches.
pub(super) struct FusionGroup {
    /// Latest first, so each comes before its operands.
    pub visits: Vec<Visit>,
    pub results: SmallVec<[Link; 2]>,
}

/// What one attempt at a fusion group must respect.
#[derive(Clone, Copy)]
struct Terms<'a> {
    roots: &'a [View],
    /// Whether the kernel exists to store the roots, rather than to read them.
    stores_roots: bool,
    max_bindings: usize,
    max_words: usize,
    /// Whether to check the limits at each node, and not only at the end.
    careful: bool,
}

impl Device {
    /// Whether a result of so many elements, in rows of this length, would be stored by atomics. That costs more than
    /// a second kernel, which packs words across the ends of rows.
    pub(crate) fn needs_packing_pass(&self, dtype: DType, len: usize, row: usize) -> bool {
        self.info().features.stores_by_atomics(dtype) && len >= SMALL && !row.is_multiple_of(4)
    }
}

impl FusionGroup {
    /// For a kernel that reads these views, which have one shape with some elements.
    pub fn for_operands(device: &Device, views: &[View]) -> Self {
        Self::plan(device, views, false)
    }

    /// For a kernel that stores these whole nodes. A lone one is certain to be computed in it.
    pub fn for_results(device: &Device, views: &[View]) -> Self {
        Self::plan(device, views, true)
    }

    fn plan(device: &Device, roots: &[View], stores_roots: bool) -> Self {
        let terms = Terms {
            roots,
            stores_roots,
            max_bindings: device.max_bindings(),
            max_words: device.info().max_parameter_bytes() / size_of::<u32>(),
            careful: false,
        };
        let mut fusion = Self::walk(terms);
        if !fusion.fits(terms, fusion.visits.len(), 0) {
            fusion = Self::walk(Terms { careful: true, ..terms });
        }
        if stores_roots && !fusion.is_better_packed_later(device, roots) {
            fusion.adopt_producer(terms);
        }
        fusion
    }

    fn walk(terms: Terms<'_>) -> Self {
        let mut fusion = Self { visits: Vec::with_capacity(4), results: SmallVec::new() };
        fusion.results = terms.roots.iter().map(|root| fusion.link(&root.node, root.layout.index_map())).collect();
        let mut place = 0;
        while place < fusion.visits.len() {
            fusion.visits[place].placement = fusion.decide(place, terms);
            place += 1;
        }
        fusion
    }

    pub fn place(&self, id: u64) -> usize {
        self.visits.partition_point(|visit| visit.node.id > id)
    }

    /// Notes that a node is read through a map.
    fn link(&mut self, node: &Arc<Node>, map: IndexMap) -> Link {
        let place = self.place(node.id);
        if self.visits.get(place).is_none_or(|visit| visit.node.id != node.id) {
            let (maps, links) = Default::default();
            let visit = Visit {
                node: node.clone(),
                pending: node.pending(),
                maps,
                links,
                placement: Placement::Materialized,
                edges: 0,
                is_table: false,
            };
            self.visits.insert(place, visit);
        }
        let visit = &mut self.visits[place];
        let constant = matches!(visit.work(), Some(Work::Constant(_)));
        let known = visit.maps.iter().position(|known| constant || *known == map);
        (
            node.id,
            known.unwrap_or_else(|| {
                visit.maps.push(map);
                visit.maps.len() - 1
            }),
        )
    }

    /// Settles a node whose readers are all known. If it is inlined, links its operands.
    fn decide(&mut self, place: usize, terms: Terms<'_>) -> Placement {
        let visit = &self.visits[place];
        let Some(pending) = visit.pending.clone().filter(|pending| pending.work.fuses() && !visit.is_table) else {
            return Placement::Materialized;
        };
        if pending.operands.is_empty() {
            return Placement::Inline;
        }
        if !(terms.stores_roots && terms.roots.len() == 1 && place == 0) {
            let inlined = self.visits[..place].iter().filter(|visit| visit.placement == Placement::Inline);
            let steps = inlined.map(|visit| visit.maps.len()).sum::<usize>() + visit.maps.len();
            if steps > MAX_STEPS || (terms.careful && !self.fits_with_operands_of(place, &pending, terms)) {
                return Placement::Materialized;
            }
        }
        let shape = terms.roots[0].layout.shape();
        let is_table = |k: usize| k == 0 && matches!(pending.work, Work::Lookup);
        let push = |map: &IndexMap, (k, operand): (usize, &View)| match is_table(k) {
            true => Some(IndexMap { base: 0, strides: smallvec![0; shape.len()] }),
            false => map.through(shape, &operand.layout),
        };
        let mut pushed = SmallVec::<[_; 3]>::new();
        for map in &visit.maps {
            for operand in pending.operands.iter().enumerate() {
                let Some(map) = push(map, operand) else { return Placement::Materialized };
                pushed.push(map);
            }
        }
        for (map, operand) in pushed.drain(..).zip(pending.operands.iter().cycle()) {
            let link = self.link(&operand.node, map);
            self.visits[place].links.push(link);
        }
        for (k, operand) in pending.operands.iter().enumerate() {
            let place = self.place(operand.node.id);
            self.visits[place].edges += 1;
            self.visits[place].is_table |= is_table(k);
        }
        Placement::Inline
    }

    fn fits_with_operands_of(&self, place: usize, pending: &Pending, terms: Terms<'_>) -> bool {
        let is_new = |operand: &&View| {
            let known =
                self.visits.get(self.place(operand.node.id)).is_some_and(|visit| visit.node.id == operand.node.id);
            let generated = operand.node.pending().is_some_and(|pending| pending.operands.is_empty());
            if generated { matches!(pending.work, Work::Lookup) } else { !known }
        };
        // The node gives up its own binding and loads.
        let buffers = pending.operands.iter().filter(is_new).count().saturating_sub(1);
        let loads = (pending.operands.len() - 1) * self.visits[place].maps.len();
        let words = loads * words_per_operand(terms);
        self.fits(Terms { max_words: terms.max_words.saturating_sub(words), ..terms }, place, buffers)
    }

    /// Whether the kernel is within the device's limits if the nodes from `undecided` on are all stored.
    fn fits(&self, terms: Terms<'_>, undecided: usize, more_buffers: usize) -> bool {
        let (mut buffers, mut operands, mut constants) = (terms.roots.len(), terms.roots.len() + SPARE_OPERANDS, 0);
        for (place, visit) in self.visits.iter().enumerate() {
            match visit.work() {
                Some(Work::Constant(_)) => constants += visit.node.dtype.words(),
                Some(Work::Iota) => operands += visit.maps.len(),
                work if place < undecided && visit.placement == Placement::Inline => {
                    constants += if matches!(work, Some(Work::Lookup)) { visit.maps.len() } else { 0 };
                }
                _ => (buffers, operands) = (buffers + 1, operands + visit.maps.len()),
            }
        }
        buffers + more_buffers <= terms.max_bindings
            && (operands + 1) * words_per_operand(terms) + constants + SPARE_PARAMS <= terms.max_words
    }

    fn is_better_packed_later(&self, device: &Device, roots: &[View]) -> bool {
        let layout = &roots[0].layout;
        let row = layout.shape().last().copied().unwrap_or(1);
        roots.iter().any(|root| device.needs_packing_pass(root.node.dtype, layout.len(), row))
            && self.visits[0].placement == Placement::Inline
    }

    /// Lets the kernel of the latest product of its size run the fused work, if nothing else will need that product.
    fn adopt_producer(&mut self, terms: Terms<'_>) {
        let root = &terms.roots[0].layout;
        let is_private = |visit: &Visit| visit.is_private(terms.roots);
        let is_whole_product =
            |visit: &Visit| matches!(visit.work(), Some(Work::Producer(_))) && visit.node.layout.len() == root.len();
        let Some(place) = self.visits.iter().position(is_whole_product) else { return };
        let producer = &self.visits[place];
        if producer.node.layout.shape() == root.shape()
            && producer.maps[..] == [root.index_map()]
            && is_private(producer)
            && self.visits[..place].iter().all(|visit| visit.placement != Placement::Inline || is_private(visit))
            && self.visits.iter().map(|visit| visit.maps.len()).sum::<usize>() <= MAX_EPILOGUE
            && self.fits(terms, self.visits.len(), SPARE_OPERANDS - 1)
        {
            self.visits[place].placement = Placement::Producer;
        }
    }

    /// The stored nodes that nothing needs after this kernel, and of which each position reads only its own element.
    pub fn spent<'a>(&'a self, roots: &'a [View]) -> impl Iterator<Item = &'a Node> {
        let is_step = |visit: &&Visit| visit.placement == Placement::Inline && !visit.links.is_empty();
        let all_end = self.visits.iter().filter(is_step).all(|visit| visit.is_private(roots));
        let is_spent = move |visit: &&Visit| {
            all_end
                && visit.placement == Placement::Materialized
                && visit.is_private(&[])
                && !visit.is_table
                && visit.node.layout.len() == roots[0].layout.len()
                && visit.maps[..] == [roots[0].layout.index_map()]
        };
        self.visits.iter().filter(is_spent).map(|visit| &*visit.node)
    }

    /// Whether a limit has kept one of the results out of the kernel.
    pub fn leaves_out_a_result(&self) -> bool {
        self.results.iter().any(|&(id, _)| self.visits[self.place(id)].placement == Placement::Materialized)
    }

    /// The pending nodes that the kernel reads from storage. It lets go of their work, and so of all that this reads.
    pub fn take_prerequisites(&mut self) -> Vec<Arc<Node>> {
        let loaded = self.visits.iter_mut().filter(|visit| visit.placement == Placement::Materialized);
        loaded.filter_map(|visit| visit.pending.take().map(|_| visit.node.clone())).collect()
    }
}

/// An operand's base and strides.
fn words_per_operand(terms: Terms<'_>) -> usize {
    1 + terms.roots[0].layout.shape().iter().filter(|&&extent| extent > 1).count() + SPARE_AXES
}
