//! The calls that are in progress on this thread, so that work which runs later can say where it came from.

use std::cell::{Cell, RefCell};
use std::panic::Location;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Choice, Operation};
use crate::error::{Result, ensure};

/// How deep operations may call each other before an algorithm is taken to be calling itself.
const MAX_NESTING: usize = 48;

pub(crate) type Line = &'static Location<'static>;

thread_local! {
    /// Where the program made the outermost call.
    static LINE: Cell<Option<Line>> = const { Cell::new(None) };
    static NESTING: Cell<usize> = const { Cell::new(0) };
    /// The algorithms that are at work, outermost first.
    static CHOICES: RefCell<Vec<Choice>> = const { RefCell::new(Vec::new()) };
}

/// Keeps the line of the outermost call while it lives.
pub(crate) struct Caller {
    outside: Option<Line>,
}

impl Caller {
    pub fn enter(line: Line) -> Self {
        let outside = LINE.get();
        LINE.set(outside.or(Some(line)));
        Self { outside }
    }

    /// The program's line that led here.
    #[track_caller]
    pub fn line() -> Line {
        LINE.get().unwrap_or(Location::caller())
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        LINE.set(self.outside);
    }
}

/// Counts this thread's nested calls of the registry while it lives.
pub(super) struct Nesting(());

impl Nesting {
    pub fn enter() -> Result<Self> {
        let depth = NESTING.get();
        ensure!(depth < MAX_NESTING, Limit, "operations nest over {MAX_NESTING} deep; does an algorithm call itself?");
        NESTING.set(depth + 1);
        Ok(Self(()))
    }
}

impl Drop for Nesting {
    fn drop(&mut self) {
        NESTING.set(NESTING.get().saturating_sub(1));
    }
}

/// Keeps an algorithm among those at work while it lives.
pub(super) struct AtWork(());

impl AtWork {
    pub fn enter(choice: &Choice) -> Self {
        _ = CHOICES.try_with(|choices| choices.borrow_mut().push(choice.clone()));
        Self(())
    }

    /// The algorithms that are at work, innermost first.
    pub fn choices() -> SmallVec<[Choice; 1]> {
        CHOICES.try_with(|choices| choices.borrow().iter().rev().cloned().collect()).unwrap_or_default()
    }

    /// The operation that the program called, and where.
    pub fn source() -> Option<(Arc<Operation>, Line)> {
        let outermost = |choice: &Choice| (choice.operation.clone(), choice.location);
        CHOICES.try_with(|choices| choices.borrow().first().map(outermost)).ok()?
    }
}

impl Drop for AtWork {
    fn drop(&mut self) {
        drop(CHOICES.try_with(|choices| choices.borrow_mut().pop()));
    }
}

/// Sets the calls aside while it lives. A thread that waits for a CPU kernel may take on the program's other Rayon tasks.
pub(super) struct Aside(Option<Line>, usize, Vec<Choice>);

impl Aside {
    pub fn enter() -> Self {
        Self(LINE.take(), NESTING.take(), CHOICES.try_with(RefCell::take).unwrap_or_default())
    }
}

impl Drop for Aside {
    fn drop(&mut self) {
        LINE.set(self.0);
        NESTING.set(self.1);
        drop(CHOICES.try_with(|choices| choices.replace(std::mem::take(&mut self.2))));
    }
}
