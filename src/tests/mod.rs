//! Faults, limits and long runs, on every backend. These tests reach below the public API, to make hardware fail and
//! algorithms win.
//!
//! `GRIDSTRIDE_TEST_LONG=1` runs them at full size, and `GRIDSTRIDE_TEST_LARGE=1` adds those that need a real GPU.

mod algorithms;
#[path = "../../tests/common/backends.rs"]
mod backends;
mod blow_ups;
mod compiling;
mod declarations;
mod disk_cache;
mod exit;
mod failures;
mod fast_math;
mod faulty;
mod inputs;
mod large;
mod later_built_ins;
mod long_runs;
mod manual;
mod memory;
mod oclgrind;
mod other_gpus;
mod other_languages;
mod process;
mod programs;
mod threads;
mod tuning;

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use crate::hal::DryRun;
use crate::{Array, Device, Error, ErrorKind, ops};

use backends::{backends, has, has_all, open, open_each};

/// A device that plans and counts as this one does, and runs nothing. Its reads fail.
fn planner(like: &Device) -> Device {
    let device = Device::new(Box::new(DryRun(like.info().clone())), ops::built_in());
    device.set_memory_limit(None);
    device
}

fn is_long() -> bool {
    std::env::var_os("GRIDSTRIDE_TEST_LONG").is_some()
}

fn is_large() -> bool {
    std::env::var_os("GRIDSTRIDE_TEST_LARGE").is_some()
}

/// The size of a test in its short or its long form.
fn sized(short: usize, long: usize) -> usize {
    if is_long() { long } else { short }
}

/// Turns a hang into a failure.
fn without_hanging<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, outcome) = channel();
    std::thread::spawn(move || _ = sender.send(work()));
    outcome.recv_timeout(Duration::from_secs(sized(600, 3600) as u64)).unwrap_or_else(|cause| match cause {
        RecvTimeoutError::Timeout => panic!("the work hangs"),
        RecvTimeoutError::Disconnected => panic!("the work panicked"),
    })
}

#[track_caller]
fn assert_works(device: &Device) {
    let doubled = Array::from_slice(device, [3], &[1, 2, 3]) * 2;
    assert_eq!(doubled.to_vec::<i32>().unwrap(), [2, 4, 6], "{}", device.info());
}

#[track_caller]
fn assert_says(error: &Error, kind: ErrorKind, part: impl ToString) {
    let part = part.to_string();
    assert!(error.kind() == kind && error.message().contains(&part), "no {kind:?} with {part:?}: {error:?}");
}
