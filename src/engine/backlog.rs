//! All of a thread's pending work on a device, which runs early where it keeps memory from being freed.

use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, ThreadId};

use super::Device;
use super::evaluate::evaluate;
use super::node::Node;
use super::schedule::SPARE_BYTES;
use crate::hash::QuickMap;
use crate::sync::lock;

/// The fewest entries that are worth a search for stale ones.
const MIN_ENTRIES: usize = 16;

/// Each thread has its own, so that what one computes does not depend on the others.
#[derive(Default)]
pub(super) struct Backlogs(Mutex<Vec<(ThreadId, Backlog)>>);

#[derive(Default)]
struct Backlog {
    /// Oldest first. Some have since been stored or dropped.
    nodes: Vec<Weak<Node>>,
    /// The entries that the latest search for stale ones left.
    tidied: usize,
    /// The fewest bytes in use since the latest look at what the nodes hold.
    low_bytes: u64,
}

impl Backlog {
    fn tidy(&mut self) {
        self.nodes.retain(|node| node.upgrade().is_some_and(|node| node.storage().is_none()));
        self.tidied = self.nodes.len();
    }
}

thread_local!(static THREAD: ThreadId = thread::current().id());

impl Backlogs {
    fn own<T>(&self, work: impl FnOnce(&mut Backlog) -> T) -> Option<T> {
        let (thread, backlogs) = (THREAD.try_with(|&thread| thread).ok()?, &mut *lock(&self.0));
        if let Some((_, own)) = backlogs.iter_mut().find(|(known, _)| *known == thread) {
            return Some(work(own));
        }
        // Threads come and go.
        backlogs.retain(|(_, other)| other.nodes.iter().any(|node| node.strong_count() > 0));
        backlogs.push((thread, Backlog::default()));
        backlogs.last_mut().map(|(_, own)| work(own))
    }

    pub fn add(&self, node: &Arc<Node>) {
        self.own(|own| {
            if own.nodes.len() >= MIN_ENTRIES.max(2 * own.tidied) {
                own.tidy();
            }
            own.nodes.push(Arc::downgrade(node));
        });
    }

    /// The pending nodes that read this one, if this thread made them all.
    pub fn readers_of(&self, read: &Node) -> Option<Vec<Arc<Node>>> {
        self.own(|own| {
            let (mut readers, mut left) = (Vec::new(), read.readers());
            for node in own.nodes.iter().rev().filter_map(Weak::upgrade).take_while(|node| node.id > read.id) {
                let operands = |view: &&super::View| view.node.id == read.id;
                let edges = node.pending().map_or(0, |pending| pending.operands.iter().filter(operands).count());
                readers.extend((edges > 0).then_some(node));
                left = left.saturating_sub(edges);
                if left == 0 {
                    return Some(readers);
                }
            }
            None
        })?
    }
}

impl Device {
    /// Runs the work from before this id that holds more memory than its results would. A failure is left for whoever
    /// reads them.
    ///
    /// It looks only when the memory in use has grown by an eighth, so the looks cost as much in all as a few do.
    pub(super) fn relieve_memory(&self, before: u64) {
        let used = self.runtime().bytes_in_use();
        let due = self.backlogs().own(|own| {
            own.low_bytes = own.low_bytes.min(used);
            (used - own.low_bytes > own.low_bytes / 8 + SPARE_BYTES / 2).then(|| {
                own.low_bytes = used;
                own.tidy();
                own.nodes.clone()
            })
        });
        let Some(nodes) = due.flatten() else { return };
        let earlier = || nodes.iter().filter_map(Weak::upgrade).take_while(|node| node.id < before);
        if !keep_several_arrays(earlier()) {
            return;
        }
        let (nodes, entries) = describe(earlier());
        for node in worth_running(&entries).into_iter().filter_map(|place| nodes[place].upgrade()) {
            _ = evaluate(self, vec![node]);
        }
    }
}

/// Whether pending nodes read two stored ones or more that no array holds. That is seldom so, and quick to tell.
fn keep_several_arrays(nodes: impl Iterator<Item = Arc<Node>>) -> bool {
    let is_kept = |node: &&Arc<Node>| node.storage().is_some() && Arc::strong_count(node) <= node.readers();
    let mut first = None;
    nodes.filter_map(|node| node.pending()).any(|pending| {
        let mut kept = pending.operands.iter().map(|operand| &operand.node).filter(is_kept);
        kept.any(|node| *first.get_or_insert(node.id) != node.id)
    })
}

/// A node of the backlog, or a stored one that those read.
#[derive(Clone, Default)]
struct Entry {
    bytes: u64,
    is_stored: bool,
    /// Whether anything holds it but the other entries.
    is_held: bool,
    /// The places of its operands, which are earlier.
    operands: Vec<usize>,
}

fn describe(pending: impl Iterator<Item = Arc<Node>>) -> (Vec<Weak<Node>>, Vec<Entry>) {
    // Each node by its id, with its operands and the number of views of it among those of the others.
    let mut found = QuickMap::<u64, (Arc<Node>, Vec<u64>, usize)>::default();
    for node in pending {
        let Some(pending) = node.pending() else { continue };
        for operand in &pending.operands {
            found.entry(operand.node.id).or_insert_with(|| (operand.node.clone(), Vec::new(), 0)).2 += 1;
        }
        let operands = pending.operands.iter().map(|operand| operand.node.id).collect();
        found.entry(node.id).or_insert((node, Vec::new(), 0)).1 = operands;
    }
    let mut ids: Vec<_> = found.keys().copied().collect();
    ids.sort_unstable();
    let entry = |(node, operands, edges): &(Arc<Node>, Vec<u64>, usize)| Entry {
        bytes: node.bytes(),
        is_stored: node.storage().is_some(),
        is_held: Arc::strong_count(node) > edges + 1,
        operands: operands.iter().filter_map(|id| ids.binary_search(id).ok()).collect(),
    };
    let sorted = ids.iter().filter_map(|id| found.get(id));
    (sorted.clone().map(|(node, ..)| Arc::downgrade(node)).collect(), sorted.map(entry).collect())
}

/// The places of the held, pending entries that are smaller than the storage which only pending work keeps for them.
/// None, unless they keep more than their results take, and more than one array, which eager work would have held too.
fn worth_running(entries: &[Entry]) -> Vec<usize> {
    let (mut chosen, mut is_freed) = (Vec::new(), vec![false; entries.len()]);
    let mut last_root = vec![usize::MAX; entries.len()];
    for (root, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.is_held && !entry.is_stored) {
        let (mut open, mut kept) = (entry.operands.clone(), Vec::new());
        while let Some(place) = open.pop() {
            if std::mem::replace(&mut last_root[place], root) != root {
                open.extend(&entries[place].operands);
                kept.extend((entries[place].is_stored && !entries[place].is_held).then_some(place));
            }
        }
        if kept.iter().map(|&place| entries[place].bytes).sum::<u64>() > entry.bytes {
            kept.into_iter().for_each(|place| is_freed[place] = true);
            chosen.push(root);
        }
    }
    let freed = || entries.iter().zip(&is_freed).filter(|&(_, &is_freed)| is_freed).map(|(entry, _)| entry.bytes);
    let results: u64 = chosen.iter().map(|&root| entries[root].bytes).sum();
    if freed().sum::<u64>() > freed().fold(results, u64::max) + SPARE_BYTES { chosen } else { Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::{Entry, worth_running};

    const ARRAY: u64 = 8 << 20;

    /// Arrays that the program has dropped, each with a held result of this size.
    fn history(count: usize, result_bytes: u64) -> Vec<Entry> {
        let array = Entry { bytes: ARRAY, is_stored: true, ..Entry::default() };
        let result = |k| Entry { bytes: result_bytes, is_held: true, operands: vec![2 * k], ..Entry::default() };
        (0..count).flat_map(|k| [array.clone(), result(k)]).collect()
    }

    #[test]
    fn work_runs_early_only_to_free_more_than_one_array() {
        assert_eq!(worth_running(&history(3, 4)), [1, 3, 5]);
        assert_eq!(worth_running(&history(1, 4)), [0_usize; 0]);
        assert_eq!(worth_running(&history(3, ARRAY)), [0_usize; 0], "the results are no smaller");
        let mut held = history(3, 4);
        held.iter_mut().for_each(|entry| entry.is_held = true);
        assert_eq!(worth_running(&held), [0_usize; 0], "the program has the arrays too");
    }
}
