//! Keeps every pending graph small, so that a loop that never reads needs bounded memory and stack.

use std::sync::Arc;

use smallvec::SmallVec;

use super::caller::Aside;
use super::evaluate::evaluate;
use super::node::Node;
use super::schedule::Purpose;
use super::snapshot::prepare;
use super::{Device, View};
use crate::error::Result;

/// The most that a graph may weigh. A pending node weighs 1.
const BUDGET: usize = 192;
const NEARLY_FULL: usize = BUDGET * 3 / 4;
/// A stored array weighs more, because the graph keeps its memory alive.
const STORED_WEIGHT: usize = 4;

/// The weight of a new node with these operands, which counts each node under it once.
fn weigh(operands: &[View]) -> usize {
    // By ascending id, so that a node is taken after all that hold it.
    let mut open = SmallVec::<[Arc<Node>; 8]>::new();
    let add = |open: &mut SmallVec<[Arc<Node>; 8]>, views: &[View]| {
        for view in views {
            if let Err(place) = open.binary_search_by_key(&view.node.id, |known| known.id) {
                open.insert(place, view.node.clone());
            }
            // Past that, the exact weight does not matter, and a join may have any number of operands.
            if open.len() > BUDGET {
                return;
            }
        }
    };
    add(&mut open, operands);
    let mut weight = 1;
    while let Some(node) = open.pop() {
        weight += node.pending().inspect(|pending| add(&mut open, &pending.operands)).map_or(STORED_WEIGHT, |_| 1);
    }
    weight
}

/// Returns the weight of a new node with these operands, after running enough of their work to keep to the budget.
pub(super) fn admit(device: &Device, operands: &[View]) -> Result<usize> {
    let nodes = || operands.iter().map(|operand| &operand.node);
    // This counts shared work several times, and work that has run since. An array counts for its first reader.
    let stored = |node: &Node| if node.readers() == 0 { STORED_WEIGHT } else { 0 };
    let bound = 1 + nodes().map(|node| node.pending().map_or(stored(node), |pending| pending.weight)).sum::<usize>();
    if bound <= BUDGET {
        return Ok(bound);
    }
    // A graph that is nearly full would be weighed again at every step.
    if let weight @ ..=NEARLY_FULL = weigh(operands) {
        return Ok(weight);
    }
    let _aside = Aside::enter();
    // First run what would be stored in any case. That cuts a loop between its steps, and spares an operand that is
    // only ever meant to be fused, such as all-pairs distances.
    for operand in operands.iter().filter(|operand| operand.layout.len() > 0) {
        prepare(device, std::slice::from_ref(operand), Purpose::Shorten)?;
    }
    if weigh(operands) > NEARLY_FULL {
        let has_work = |node: &&Arc<Node>| node.pending().is_some_and(|pending| !pending.operands.is_empty());
        evaluate(device, nodes().filter(has_work).cloned().collect())?;
    }
    Ok(weigh(operands))
}
