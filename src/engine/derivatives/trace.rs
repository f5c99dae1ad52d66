//! The marks on traced arrays, and how work passes them on.

use std::cell::RefCell;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use smallvec::SmallVec;

use super::tape::{Link, Meeting, Record, Reverse};
use crate::engine::{Array, View};
use crate::error::Result;
use crate::sync::lock;

/// A direction in which derivatives are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// From the inputs to the results, as in [`jvp`](crate::jvp).
    Forward,
    /// From the results back to the inputs, as in [`grad`](crate::grad) and [`vjp`](crate::vjp).
    Reverse,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Forward { "forward" } else { "reverse" })
    }
}

/// One call of `grad` or its kin.
pub(crate) struct Level {
    /// Greater than that of every call around it.
    pub(in crate::engine) id: u64,
    pub mode: Mode,
    /// Once the call has returned, its marks mean nothing.
    open: AtomicBool,
    /// Its records that have a [`Meeting`].
    meetings: Mutex<Vec<Link>>,
}

// The levels that this thread has opened and not yet closed, outermost first.
thread_local!(static OPEN: RefCell<Vec<Arc<Level>>> = const { RefCell::new(Vec::new()) });

/// Derivatives and batches are numbered together, since they nest in each other.
pub(in crate::engine) fn next_level_id() -> u64 {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    NEXT_ID.fetch_add(1, Ordering::Relaxed)
}

impl Level {
    pub(super) fn open(mode: Mode) -> Arc<Self> {
        let level = Arc::new(Self { id: next_level_id(), mode, open: true.into(), meetings: Mutex::default() });
        _ = OPEN.try_with(|open| open.borrow_mut().push(level.clone()));
        level
    }

    pub(super) fn close(&self) {
        self.open.store(false, Ordering::Relaxed);
        self.take_meetings();
        _ = OPEN.try_with(|open| open.borrow_mut().retain(|level| level.open.load(Ordering::Relaxed)));
    }

    pub(super) fn take_meetings(&self) -> Vec<Link> {
        std::mem::take(&mut lock(&self.meetings))
    }

    /// The derivatives that this thread is inside of, outermost first.
    pub fn in_progress() -> Vec<Arc<Self>> {
        let all = OPEN.try_with(|open| open.borrow().clone()).unwrap_or_default();
        all.into_iter().filter(|level| level.open.load(Ordering::Relaxed)).collect()
    }

    /// The innermost derivative that any of these arrays takes part in.
    pub fn newest<'a>(arrays: impl IntoIterator<Item = &'a Array>) -> Option<Arc<Self>> {
        arrays.into_iter().filter_map(|array| array.levels().next()).max_by_key(|level| level.id).cloned()
    }

    /// Does some work on operands of which this is the newest level, and marks its float results.
    pub fn pass(self: &Arc<Self>, work: &dyn Differentiable, operands: &[Array]) -> Result<Results> {
        let (mut primals, mut tangents, mut links) = (operands.to_vec(), Vec::new(), Vec::new());
        for primal in &mut primals {
            let mark = primal.peel(self);
            tangents.push(mark.as_ref().and_then(Mark::tangent));
            links.push(mark.as_ref().and_then(Mark::link));
        }
        let is_marked = |operand: usize| tangents[operand].is_some() || links[operand].is_some();
        let mut results = work.compute(&primals)?;
        let follows: SmallVec<[_; 1]> =
            (0..results.len()).map(|result| work.only_operand_of(result).is_none_or(is_marked)).collect();
        let marks: Vec<_> = if self.mode == Mode::Forward {
            work.forward(&primals, &results, &tangents)?.into_iter().map(Mark::Tangent).collect()
        } else {
            let varying: Vec<_> = (0..links.len()).filter(|&operand| links[operand].is_some()).collect();
            let kept: Vec<_> = primals.iter().map(Array::apart_from_its_base).collect::<Result<_>>()?;
            let meeting = work.meeting(&varying);
            let (meets, reverse) = (meeting.is_some(), work.reverse(&kept, &results, varying)?);
            let marks = reverse.map_or_else(Vec::new, |reverse| Record::marks(links, reverse, meeting, &results));
            if meets && let Some(link) = marks.first().and_then(Mark::link) {
                lock(&self.meetings).push(link);
            }
            marks
        };
        for ((result, mark), _) in results.iter_mut().zip(marks).zip(follows).filter(|(_, follows)| *follows) {
            result.mark(self, mark)?;
        }
        Ok(results)
    }
}

pub(crate) type Results = SmallVec<[Array; 1]>;

/// Work whose derivative is known. All that it is given lacks the newest marks.
pub(crate) trait Differentiable {
    fn compute(&self, operands: &[Array]) -> Result<Results>;

    /// The results' tangents, or none if they are zero.
    fn forward(&self, operands: &[Array], results: &[Array], tangents: &[Option<Array>]) -> Result<Results>;

    /// What will hand the results' gradients to the `varying` operands, unless those get zero. It lives as long as the
    /// tape, so it should hold few arrays.
    fn reverse(&self, operands: &[Array], results: &[Array], varying: Vec<usize>) -> Result<Option<Box<Reverse>>>;

    /// For a result that depends on one operand alone. It then stays a constant if that is one, where a derivative of
    /// zero would become NaN beside an infinite slope.
    fn only_operand_of(&self, _result: usize) -> Option<usize> {
        None
    }

    /// For work whose reverse needs other processes.
    fn meeting(&self, _varying: &[usize]) -> Option<Box<Meeting>> {
        None
    }
}

/// An array's marks, newest first.
pub(crate) struct Trace {
    level: Arc<Level>,
    mark: Mark,
    older: Option<Arc<Trace>>,
}

#[derive(Clone)]
pub(super) enum Mark {
    Tangent(Array),
    Taped(Link),
}

impl Mark {
    pub fn tangent(&self) -> Option<Array> {
        if let Self::Tangent(tangent) = self { Some(tangent.clone()) } else { None }
    }

    pub fn link(&self) -> Option<Link> {
        if let Self::Taped(link) = self { Some(link.clone()) } else { None }
    }
}

impl View {
    fn traces(&self) -> impl Iterator<Item = &Arc<Trace>> {
        std::iter::successors(self.trace.as_ref(), |trace| trace.older.as_ref())
    }

    fn open_traces(&self) -> impl Iterator<Item = &Arc<Trace>> {
        self.traces().filter(|trace| trace.level.open.load(Ordering::Relaxed))
    }

    /// The mode of the innermost derivative that it takes part in.
    pub(crate) fn mode(&self) -> Option<Mode> {
        self.open_traces().next().map(|trace| trace.level.mode)
    }
}

impl Array {
    /// The same values as a constant: derivatives do not pass through the result.
    pub fn stop_gradient(&self) -> Array {
        let constant = self.unmarked();
        let Some(batch) = constant.batch().filter(|_| constant.is_traced()) else { return constant };
        let stopped = batch.lift(&constant, |whole| Ok(whole.stop_gradient()));
        stopped.unwrap_or_else(|error| Array::failed(&self.device, error))
    }

    /// Without its own marks. Those of derivatives around a batch are on the whole of that, and stay.
    pub(in crate::engine) fn unmarked(&self) -> Array {
        let mut constant = self.clone();
        constant.view.iter_mut().for_each(|view| view.trace = None);
        constant
    }

    /// The derivatives in progress that it takes part in, innermost first.
    pub(crate) fn levels(&self) -> impl Iterator<Item = &Arc<Level>> {
        let views =
            std::iter::successors(self.view.as_ref().ok(), |view| view.node.members()?.whole.view.as_ref().ok());
        views.flat_map(View::open_traces).map(|trace| &trace.level)
    }

    /// Its places on the tapes in progress.
    pub(super) fn links(&self) -> impl Iterator<Item = Link> {
        self.view.iter().flat_map(View::open_traces).filter_map(|trace| trace.mark.link())
    }

    /// Whether a derivative in progress depends on it.
    pub(crate) fn is_traced(&self) -> bool {
        self.levels().next().is_some()
    }

    /// Removes the mark of a level, with any newer ones. Marks that mean nothing go too, or they would tie each tape of
    /// a loop to the one before.
    pub(super) fn peel(&mut self, level: &Level) -> Option<Mark> {
        let view = self.view.as_mut().ok()?;
        let mark = view.traces().find(|trace| trace.level.id == level.id).map(|trace| trace.mark.clone());
        let older = view.open_traces().find(|trace| trace.level.id < level.id).cloned();
        view.trace = older;
        mark
    }

    /// Adds the mark of a level that is newer than its others. A tangent is converted and broadcast to fit.
    pub(super) fn mark(&mut self, level: &Arc<Level>, mut mark: Mark) -> Result<()> {
        if !self.dtype().is_inexact() {
            return Ok(());
        }
        if let Mark::Tangent(tangent) = &mut mark {
            self.device.ensure_holds(tangent)?;
            *tangent =
                tangent.converted(self.dtype())?.rearranged(&|layout| layout.broadcast(self.shape()).map(Some))?;
        }
        let view = self.view.as_mut().map_err(|error| error.clone())?;
        let older = view.open_traces().next().cloned();
        view.trace = Some(Arc::new(Trace { level: level.clone(), mark, older }));
        Ok(())
    }

    /// For a tape, which would make each later write to a large array copy it by holding a small view of it. A pending
    /// copy costs nothing, and such a write runs it first.
    fn apart_from_its_base(&self) -> Result<Array> {
        let view = self.view()?;
        if view.layout.len() >= view.node.layout.len() / 4 || self.constant().is_some() {
            return Ok(self.clone());
        }
        let mut copy = self.unmarked().copy()?;
        for trace in view.open_traces().collect::<Vec<_>>().into_iter().rev() {
            let mark = match &trace.mark {
                Mark::Tangent(tangent) => Mark::Tangent(tangent.apart_from_its_base()?),
                taped => taped.clone(),
            };
            copy.mark(&trace.level, mark)?;
        }
        Ok(copy)
    }

    /// Gives an array with the same values this one's marks.
    pub(in crate::engine) fn pass_marks_to(&self, mut same: Array) -> Array {
        if let (Ok(from), Ok(to)) = (&self.view, &mut same.view) {
            to.trace = from.open_traces().next().cloned();
        }
        same
    }
}
