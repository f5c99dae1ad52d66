//! Keeps every pending graph small, so that a loop that never reads needs bounded memory and stack.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::dispatch::Nesting;
use super::evaluate::evaluate;
use super::node::Node;
use super::survey::Survey;
use super::{Device, View};
use crate::error::Result;

/// The most that a graph may weigh. A pending node weighs 1.
const BUDGET: usize = 160;
/// A stored array weighs more, because the graph keeps its memory alive.
const STORED_WEIGHT: usize = 4;

/// What lies under some nodes, counting each node once.
#[derive(Default)]
pub(super) struct Reach {
    pub pending: usize,
    pub stored: usize,
    pub stored_bytes: u64,
}

impl Reach {
    /// Work that does not fuse counts as stored, unless `through_launches`.
    pub fn of<'a>(nodes: impl IntoIterator<Item = &'a Arc<Node>>, through_launches: bool) -> Self {
        let mut reach = Self::default();
        let mut open: BTreeMap<_, _> = nodes.into_iter().map(|node| (node.id, node.clone())).collect();
        while let Some((_, node)) = open.pop_last() {
            match node.pending().filter(|pending| through_launches || pending.work.fuses()) {
                Some(pending) => {
                    reach.pending += 1;
                    open.extend(pending.operands.iter().map(|operand| (operand.node.id, operand.node.clone())));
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
    let weight = if bound <= BUDGET { bound } else { weigh() };
    if weight <= BUDGET {
        return Ok(weight);
    }
    let _nesting = Nesting::suspend();
    // First run what would be stored in any case. That cuts a loop between its steps, and spares an operand that is
    // only ever meant to be fused, such as all-pairs distances.
    for operand in operands.iter().filter(|operand| operand.layout.len() > 0) {
        let due = Survey::for_operands(device, std::slice::from_ref(operand)).prerequisites();
        evaluate(device, due)?;
    }
    if weigh() > BUDGET * 3 / 4 {
        let has_work = |node: &&Arc<Node>| node.pending().is_some_and(|pending| !pending.operands.is_empty());
        evaluate(device, nodes().filter(has_work).cloned().collect())?;
    }
    Ok(weigh())
}
