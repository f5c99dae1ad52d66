//! Keeps every pending graph small, so that a loop that never reads needs bounded memory and stack.

use std::sync::Arc;

use smallvec::SmallVec;

use super::dispatch::Nesting;
use super::evaluate::evaluate;
use super::node::Node;
use super::survey::Survey;
use super::{Device, View};
use crate::error::Result;

/// The most that a graph may weigh. A pending node weighs 1.
const BUDGET: usize = 192;
const NEARLY_FULL: usize = BUDGET * 3 / 4;
/// A stored array weighs more, because the graph keeps its memory alive.
const STORED_WEIGHT: usize = 4;

/// What lies under some nodes, counting each node once.
#[derive(Default)]
pub(super) struct Reach {
    pub pending: usize,
    /// Those of the pending ones that have operands, unlike literals.
    pub steps: usize,
    pub stored: usize,
    pub stored_bytes: u64,
}

impl Reach {
    /// Work that does not fuse counts as stored, unless `through_launches`.
    pub fn of<'a>(nodes: impl IntoIterator<Item = &'a Arc<Node>>, through_launches: bool) -> Self {
        let mut reach = Self::default();
        // By ascending id, so that a node is taken after all that hold it.
        let mut open = SmallVec::<[Arc<Node>; 8]>::new();
        let add = |open: &mut SmallVec<[Arc<Node>; 8]>, node: &Arc<Node>| {
            if let Err(place) = open.binary_search_by_key(&node.id, |known| known.id) {
                open.insert(place, node.clone());
            }
        };
        nodes.into_iter().for_each(|node| add(&mut open, node));
        while let Some(node) = open.pop() {
            match node.pending().filter(|pending| through_launches || pending.work.fuses()) {
                Some(pending) => {
                    reach.pending += 1;
                    reach.steps += usize::from(!pending.operands.is_empty());
                    pending.operands.iter().for_each(|operand| add(&mut open, &operand.node));
                }
                None => {
                    reach.stored += 1;
                    reach.stored_bytes = reach.stored_bytes.saturating_add(node.bytes());
                }
            }
        }
        reach
    }
}

/// Returns the weight of a new node with these operands, after running enough of their work to keep to the budget.
pub(super) fn admit(device: &Device, operands: &[View]) -> Result<usize> {
    let nodes = || operands.iter().map(|operand| &operand.node);
    let weigh = || {
        let reach = Reach::of(nodes(), true);
        1 + reach.pending + reach.stored * STORED_WEIGHT
    };
    // This counts shared nodes several times, and nodes that have run since.
    let bound = 1 + nodes().map(|node| node.pending().map_or(STORED_WEIGHT, |pending| pending.weight)).sum::<usize>();
    if bound <= BUDGET {
        return Ok(bound);
    }
    // A graph that is nearly full would be weighed again at every step.
    if let weight @ ..=NEARLY_FULL = weigh() {
        return Ok(weight);
    }
    let _nesting = Nesting::suspend();
    // First run what would be stored in any case. That cuts a loop between its steps, and spares an operand that is
    // only ever meant to be fused, such as all-pairs distances.
    for operand in operands.iter().filter(|operand| operand.layout.len() > 0) {
        let due = Survey::for_operands(device, std::slice::from_ref(operand)).prerequisites();
        evaluate(device, due)?;
    }
    if weigh() > NEARLY_FULL * 3 / 4 {
        let has_work = |node: &&Arc<Node>| node.pending().is_some_and(|pending| !pending.operands.is_empty());
        evaluate(device, nodes().filter(has_work).cloned().collect())?;
    }
    Ok(weigh())
}
