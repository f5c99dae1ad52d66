//! Shares a kernel's workgroups between its caller and Rayon's threads, which stay awake for the next kernel. Waking one
//! takes as long as reading a few megabytes.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::sync::lock;

/// How long a thread waits before it sleeps.
const VIGIL: Duration = Duration::from_micros(200);

static LATEST: Mutex<Weak<Task>> = Mutex::new(Weak::new());
/// The tasks so far, and the threads that look out for the next.
static POSTED: AtomicUsize = AtomicUsize::new(0);
static HELPERS: AtomicUsize = AtomicUsize::new(0);

struct Task {
    run: Box<dyn Fn(usize) + Send + Sync>,
    groups: usize,
    threads: usize,
    taken: AtomicUsize,
    finished: AtomicUsize,
    caller: Thread,
    /// That of a user's function, which goes on in the caller's thread.
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Task {
    fn work(&self) {
        // Long runs read memory in order, and short ones at the end let the threads finish together.
        let count = |first: usize| (self.groups - first).div_ceil(2 * self.threads);
        let take = |first: usize| (first < self.groups).then(|| first + count(first));
        while let Ok(first) = self.taken.fetch_update(Relaxed, Relaxed, take) {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| (first..first + count(first)).for_each(&self.run))) {
                *lock(&self.panic) = Some(panic);
            }
            if self.finished.fetch_add(count(first), AcqRel) + count(first) == self.groups {
                self.caller.unpark();
            }
        }
    }
}

/// Whether a condition comes to hold within the vigil.
fn soon(holds: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() > VIGIL {
            return false;
        }
        (0..8).for_each(|_| std::hint::spin_loop());
    }
    true
}

fn help(mut seen: usize) {
    loop {
        while soon(|| POSTED.load(Acquire) != seen) {
            seen = POSTED.load(Acquire);
            let task = lock(&LATEST).upgrade();
            task.inspect(|task| task.work());
        }
        // The caller of a task that has just come may count on this thread.
        let _latest = lock(&LATEST);
        if POSTED.load(Acquire) == seen {
            HELPERS.fetch_sub(1, Relaxed);
            return;
        }
    }
}

/// Runs every workgroup before it returns.
pub(super) fn share(groups: usize, run: impl Fn(usize) + Send + Sync + 'static) {
    // Within a pool, the program has its own plans for the threads.
    if rayon::current_thread_index().is_some() {
        return (0..groups).into_par_iter().for_each(run);
    }
    let (threads, (taken, finished, panic)) = (rayon::current_num_threads().min(groups), Default::default());
    let task =
        Arc::new(Task { run: Box::new(run), groups, threads, taken, finished, caller: thread::current(), panic });
    let (earlier, helpers) = {
        let mut latest = lock(&LATEST);
        *latest = Arc::downgrade(&task);
        (POSTED.fetch_add(1, Release), HELPERS.fetch_max(threads - 1, Relaxed))
    };
    (helpers..threads - 1).for_each(|_| rayon::spawn(move || help(earlier)));
    task.work();
    while !soon(|| task.finished.load(Acquire) == groups) {
        thread::park();
    }
    if let Some(panic) = lock(&task.panic).take() {
        resume_unwind(panic);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_workgroup_runs_once_whoever_else_calls() {
        let call = |groups: usize| {
            let runs: Arc<[AtomicUsize]> = (0..groups).map(|_| 0.into()).collect();
            let counted = runs.clone();
            share(groups, move |group| _ = counted[group].fetch_add(1, Relaxed));
            assert!(runs.iter().all(|count| count.load(Relaxed) == 1));
        };
        thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(|| (2..300).for_each(call))));
    }

    #[test]
    fn a_panic_reaches_the_caller() {
        let panic = catch_unwind(|| share(64, |group| assert!(group != 40, "forty"))).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"forty"));
    }
}
