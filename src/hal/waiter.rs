//! A thread that makes a driver's blocking calls, so that futures complete under any executor.
//!
//! It also lets the driver come to rest before the device closes or the process exits. A driver that is still
//! compiling or running work can crash when its libraries are torn down under it.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, Once, Weak};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use super::{Backend, DeviceInfo, DeviceKind};
use crate::error::{Result, error};
use crate::sync::lock;

type Job = Box<dyn FnOnce() + Send>;

/// The longest wait for queued work that nobody will read. Leaving sooner is not safe: an emulated device compiles as it
/// goes, and NVIDIA's Vulkan driver crashes if a device is still closing at exit.
const PATIENCE: Duration = Duration::from_secs(60);

static LINES: Mutex<Vec<Weak<Line>>> = Mutex::new(Vec::new());

/// Runs jobs in order. The thread ends after the last job once this is dropped.
pub(super) struct Waiter(Arc<Line>);

struct Line {
    jobs: Sender<Job>,
    /// Blocks until the device has finished its work. It goes with the `Waiter`, so that a thread that holds the line
    /// as it ends is never the one to close the device.
    settle: Mutex<Option<Box<dyn Fn() + Send>>>,
    is_emulated: bool,
    thread: ThreadId,
    /// A forked process has the list of lines, but not their threads.
    process: u32,
}

impl Waiter {
    pub fn start(info: &DeviceInfo, settle: impl Fn() + Send + 'static) -> Result<Self> {
        let (jobs, queue) = channel::<Job>();
        let thread = thread::Builder::new()
            .name("gridstride waiter".into())
            .spawn(move || queue.into_iter().for_each(|job| job()))
            .map_err(|cause| error!(Device, "cannot start a thread: {cause}"))?;
        let line = Arc::new(Line {
            jobs,
            settle: Mutex::new(Some(Box::new(settle))),
            is_emulated: info.kind == DeviceKind::Emulated,
            thread: thread.thread().id(),
            process: std::process::id(),
        });
        let mut lines = lock(&LINES);
        lines.retain(|line| line.strong_count() > 0);
        lines.push(Arc::downgrade(&line));
        settle_at_exit(info);
        let waiter = Self(line);
        waiter.note_user();
        Ok(waiter)
    }

    /// Notes that this thread gives the device work.
    pub fn note_user(&self) {
        thread_local!(static USER: SettleWithThread = const { SettleWithThread });
        if cfg!(unix) && self.0.is_emulated {
            _ = USER.try_with(|_| ());
        }
    }

    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        self.0.run(job);
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        if let Some(settled) = self.0.start_settling(|line| *lock(&line.settle) = None) {
            _ = settled.recv_timeout(PATIENCE);
        }
    }
}

impl Line {
    fn run(&self, job: impl FnOnce() + Send + 'static) {
        if let Err(unsent) = self.jobs.send(Box::new(job)) {
            (unsent.0)();
        }
    }

    /// Gives a channel that closes once the device is at rest, if this thread can wait for that. The waiter makes the
    /// calls, because this thread may have lost its thread-locals already.
    fn start_settling(self: &Arc<Self>, then: fn(&Self)) -> Option<Receiver<()>> {
        if self.process != std::process::id() {
            return None;
        }
        let (line, (done, settled)) = (self.clone(), channel());
        self.run(move || {
            if let Some(settle) = &*lock(&line.settle) {
                settle();
            }
            then(&line);
            drop((line, done));
        });
        (thread::current().id() != self.thread).then_some(settled)
    }
}

fn settle(wanted: impl Fn(&Line) -> bool) {
    let lines: Vec<_> = lock(&LINES).iter().filter_map(Weak::upgrade).collect();
    let start = Instant::now();
    for line in lines.iter().filter(|line| wanted(line)) {
        if let Some(settled) = line.start_settling(|_| ()) {
            _ = settled.recv_timeout(PATIENCE.saturating_sub(start.elapsed()));
        }
    }
}

/// Settles the emulated devices when a thread ends or calls `exit`, which is before any exit handler runs. Their
/// compilers register handlers of their own as they go, and those would run before ours.
struct SettleWithThread;

impl Drop for SettleWithThread {
    fn drop(&mut self) {
        settle(|line| line.is_emulated);
    }
}

/// Covers the devices that are never dropped: those in statics, and all of them after `process::exit`.
fn settle_at_exit(info: &DeviceInfo) {
    extern "C" fn settle_all() {
        // By the time that an earlier registration runs, a later driver has been torn down.
        static SETTLED: Once = Once::new();
        SETTLED.call_once(|| settle(|_| true));
    }
    unsafe extern "C" {
        /// Only stores the function.
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    // Handlers run in reverse order, so ours must be registered after those of each driver.
    static DRIVERS: Mutex<Vec<(Backend, String)>> = Mutex::new(Vec::new());
    let (mut drivers, driver) = (lock(&DRIVERS), (info.backend(), info.driver.clone()));
    // Windows ends the other threads before it unloads libraries.
    if cfg!(unix) && !drivers.contains(&driver) {
        drivers.push(driver);
        atexit(settle_all);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_outlives_its_waiter_does_not_keep_the_device() {
        let device = Arc::new(());
        let kept = device.clone();
        let waiter = Waiter::start(crate::Device::cpu().info(), move || drop(kept.clone())).unwrap();
        let line = waiter.0.clone();
        drop(waiter);
        assert_eq!(Arc::strong_count(&device), 1);
        drop(line);
    }
}
