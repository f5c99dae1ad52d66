//! The stages of a pass on a GPU, and how a workgroup's threads share them.

use smallvec::SmallVec;

use super::factors::{self, USUAL_RADIX};
use super::transform::Kind;
use crate::hal::MIN_THREADS;

/// With fewer items in a sequence, neighbouring threads would not reach neighbouring elements.
const COALESCING_ITEMS: usize = 4;

pub(super) type Stages = SmallVec<[Stage; 4]>;

/// One step that each thread does in its registers, for some of the `items` of each sequence.
#[derive(Clone, Copy, Hash)]
pub(super) struct Stage {
    pub role: Role,
    /// The elements of an item.
    pub radix: usize,
    /// The product of the radices before it. An item writes its elements so far apart, and reads them `items` apart.
    pub earlier: usize,
    pub items: usize,
    /// Whether neighbouring threads take neighbouring sequences, rather than items.
    pub across: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Butterflies,
    /// The first butterflies on the way back from a product with a filter. Their elements are already in the thread.
    Filtered,
    /// Its items are the pairs of frequencies `k` and `length - k` of a real transform.
    Mirrored,
    /// It only reads or writes short sequences in the order in which they lie.
    Copy,
}

impl Stage {
    /// The sequence and the item of a thread, among so many sequences.
    pub fn of_thread(&self, thread: usize, count: usize) -> (usize, usize) {
        if self.across { (thread % count, thread / count) } else { (thread / self.items, thread % self.items) }
    }

    pub fn first_written(&self, item: usize) -> usize {
        if self.role == Role::Mirrored {
            item
        } else {
            item / self.earlier * self.earlier * self.radix + item % self.earlier
        }
    }
}

/// For sequences of so many complex elements, which are read and written `across` them or not. With a filter, they are
/// transformed there and back.
pub(super) fn of(length: usize, kind: Kind, is_filtered: bool, [reads_across, across]: [bool; 2]) -> Stages {
    let (mut stages, mut radices) = (Stages::new(), factors::radices(length));
    let mirrored = Stage { role: Role::Mirrored, radix: 2, earlier: 1, items: length.div_ceil(2), across };
    stages.extend((kind == Kind::ToReal).then_some(mirrored));
    for first in [Role::Butterflies].into_iter().chain(is_filtered.then_some(Role::Filtered)) {
        for (place, &radix) in radices.iter().enumerate() {
            let role = if place == 0 { first } else { Role::Butterflies };
            stages.push(Stage {
                role,
                radix,
                earlier: radices[..place].iter().product(),
                items: length / radix,
                across,
            });
        }
        radices.rotate_right(1);
    }
    stages.extend((kind == Kind::FromReal).then_some(mirrored));
    let in_one_thread = if stages.get(1).is_some_and(|stage| stage.role == Role::Filtered) { 2 } else { 1 };
    stages[..in_one_thread].iter_mut().for_each(|stage| stage.across = reads_across);
    stages
}

/// Adds a copy at each end where short sequences would be read or written in pieces.
pub(super) fn coalesce(stages: &mut Stages, length: usize) {
    let copy = Stage { role: Role::Copy, radix: 1, earlier: 1, items: length, across: false };
    let is_scattered = |stage: Option<&Stage>| {
        stage.is_some_and(|stage| stage.role != Role::Mirrored && !stage.across && stage.items < COALESCING_ITEMS)
    };
    if is_scattered(stages.last()) {
        stages.push(copy);
    }
    if is_scattered(stages.first()) {
        stages.insert(0, copy);
    }
}

/// The fewest threads for so many sequences that hold no more than the usual elements each, or than the `most` would.
pub(super) fn threads(stages: &[Stage], count: usize, most: usize) -> usize {
    let needed = |stage: &Stage| {
        let items = count * stage.items;
        items.div_ceil((USUAL_RADIX / stage.radix).max(items.div_ceil(most)))
    };
    stages.iter().map(needed).max().unwrap_or(1).next_multiple_of(MIN_THREADS).min(most)
}
