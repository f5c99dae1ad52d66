//! A thread that makes launches while the caller prepares the next. A driver takes as long over a small launch as all
//! the work before it does.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize, fence};
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::objects::{Buffer, Kernel};
use super::queue::Queue;
use crate::error::{Result, error};
use crate::hal::{DeviceKind, Dispatch, Handle};
use crate::sync::lock;

/// The launches in a row after which more are likely to follow. Before that, waking the thread would only add delay.
const STREAK: usize = 8;
/// How long the thread looks for a further launch before it sleeps, since waking it costs as much as a launch.
const VIGIL: Duration = Duration::from_micros(50);
/// The time for a part of a full backlog of small launches.
const PAUSE: Duration = Duration::from_micros(200);

pub(super) struct Relay {
    queue: Arc<Queue>,
    sender: SyncSender<Launch>,
    backlog: Arc<Backlog>,
    thread: Thread,
    streak: AtomicUsize,
    is_off: AtomicBool,
}

/// Whoever holds the lock makes the launches, which keeps them in order. Empty once the relay is dropped.
struct Backlog(Mutex<Option<(Receiver<Launch>, Arc<Queue>)>>);

struct Launch {
    kernel: Handle,
    buffers: SmallVec<[Handle; 4]>,
    params: SmallVec<[u32; 48]>,
    groups: u32,
}

impl Backlog {
    /// Makes the launches that are waiting, and says how many there were.
    fn clear(&self) -> Option<usize> {
        let held = lock(&self.0);
        let (launches, queue) = held.as_ref()?;
        let make = |Launch { kernel, buffers, params, groups }: &Launch| {
            let buffers: SmallVec<[_; 8]> = buffers.iter().collect();
            let dispatch = Dispatch { kernel, buffers: &buffers, params, groups: *groups };
            // The caller has gone on as if it had succeeded.
            _ = queue.launch(&dispatch).map_err(|cause| queue.give_up(&cause));
        };
        Some(launches.try_iter().inspect(make).count())
    }

    fn serve(&self) {
        let mut last_launch = Instant::now();
        while let Some(count) = self.clear() {
            if count == 0 && last_launch.elapsed() < VIGIL {
                (0..16).for_each(|_| std::hint::spin_loop());
                continue;
            }
            if count == 0 {
                thread::park();
            }
            last_launch = Instant::now();
        }
    }
}

impl Relay {
    pub fn start(queue: Arc<Queue>, kind: DeviceKind) -> Result<Self> {
        let (sender, launches) = sync_channel(queue.batch_size);
        let backlog = Arc::new(Backlog(Mutex::new(Some((launches, queue.clone())))));
        let served = backlog.clone();
        let started = thread::Builder::new().name("gridstride relay".into()).spawn(move || served.serve());
        let thread = started.map_err(|cause| error!(Device, "cannot start a thread: {cause}"))?.thread().clone();
        // An emulator needs the cores itself, and Oclgrind takes calls from one thread only. Tests may have no other device.
        let is_emulated = kind == DeviceKind::Emulated && !cfg!(test);
        let is_off = (is_emulated || thread::available_parallelism().is_ok_and(|cores| cores.get() == 1)).into();
        Ok(Self { queue, sender, backlog, thread, streak: 0.into(), is_off })
    }

    /// The queue, with all earlier launches in it.
    pub fn queue(&self) -> &Arc<Queue> {
        self.streak.store(0, Relaxed);
        self.backlog.clear();
        &self.queue
    }

    /// From now on each launch is in the queue when its call returns.
    #[cfg(feature = "opencl3-0_12")]
    pub fn stop(&self) -> &Queue {
        self.is_off.store(true, Relaxed);
        fence(SeqCst);
        self.queue()
    }

    pub fn launch(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        self.queue.alive()?;
        let wanted = self.streak.fetch_add(1, Relaxed) >= STREAK && !self.is_off.load(Relaxed);
        if wanted && is_routine(dispatch) {
            let launch = Launch {
                kernel: dispatch.kernel.clone(),
                buffers: dispatch.buffers.iter().copied().cloned().collect(),
                params: SmallVec::from_slice(dispatch.params),
                groups: dispatch.groups,
            };
            // To take over a full backlog would leave the driver idle afterwards, while the caller prepares more.
            let sent = self.sender.try_send(launch).or_else(
                |(TrySendError::Full(launch) | TrySendError::Disconnected(launch))| {
                    thread::sleep(PAUSE);
                    self.sender.try_send(launch).map_err(drop)
                },
            );
            if sent.is_ok() {
                self.thread.unpark();
                // A `stop` on another thread has either seen this launch, or is seen here.
                fence(SeqCst);
                if self.is_off.load(Relaxed) {
                    self.backlog.clear();
                }
                return Ok(());
            }
        }
        self.backlog.clear();
        self.queue.launch(dispatch)
    }
}

/// Whether the driver has accepted the kernel and each buffer before. Their first launch can fail for want of memory,
/// which the caller must hear of.
fn is_routine(dispatch: &Dispatch<'_>) -> bool {
    let known = |buffer: &&Handle| buffer.get::<Buffer>().is_ok_and(|buffer| buffer.accepted.get().is_some());
    dispatch.kernel.get::<Kernel>().is_ok_and(|kernel| kernel.accepted.get().is_some())
        && dispatch.buffers.iter().all(known)
}

impl Drop for Relay {
    fn drop(&mut self) {
        // So that the thread never calls the driver afterwards, not even to release something.
        *lock(&self.backlog.0) = None;
        self.thread.unpark();
    }
}
