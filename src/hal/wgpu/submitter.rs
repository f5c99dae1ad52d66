//! Encodes and submits batches in order, and bounds the work in flight. That takes about as long as preparing small
//! dispatches does, so natively a batch can be left for another thread.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use super::batch::{Batch, Command, MAX_PARAMETER_BYTES};
use super::commands::Commands;
use super::groups::Groups;
use super::objects::{Buffer, Gpu, Kernel};
use super::wgpu;
use crate::error::{ErrorKind, Result};
use crate::hal::{DeviceKind, Handle};
use crate::sync::lock;

const MAX_DISPATCHES: usize = 64;
/// Natively, the host waits rather than run further ahead than this many submissions.
const MAX_IN_FLIGHT: usize = 8;
/// Both bounds on an emulated device, which gains little from a long queue and must finish it before the process exits.
const EMULATED_BOUNDS: (usize, usize) = (8, 2);

pub(super) struct Submitter {
    pub max_dispatches: usize,
    /// Whoever holds this submits, and takes the batch that was left first.
    queue: Mutex<Queue>,
    #[cfg(not(target_arch = "wasm32"))]
    left: Mutex<Option<Batch>>,
}

pub(super) struct Queue {
    pub groups: Groups,
    gpu: Gpu,
    max_in_flight: usize,
    /// Rewritten for each submission, which wgpu orders after the one before.
    param_buffer: Buffer,
    recent: VecDeque<wgpu::PollType>,
    unfinished: Arc<AtomicUsize>,
}

impl Submitter {
    pub fn new(gpu: &Gpu, kind: DeviceKind) -> Result<Self> {
        let is_emulated = cfg!(not(target_arch = "wasm32")) && kind == DeviceKind::Emulated;
        let (max_dispatches, max_in_flight) =
            if is_emulated { EMULATED_BOUNDS } else { (MAX_DISPATCHES, MAX_IN_FLIGHT) };
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        let queue = Queue {
            groups: Groups::default(),
            gpu: gpu.clone(),
            max_in_flight,
            param_buffer: gpu.buffer(MAX_DISPATCHES * MAX_PARAMETER_BYTES, usage)?,
            recent: VecDeque::new(),
            unfinished: Arc::default(),
        };
        Ok(Self {
            max_dispatches,
            queue: Mutex::new(queue),
            #[cfg(not(target_arch = "wasm32"))]
            left: Mutex::default(),
        })
    }

    /// The queue, with all earlier batches in it.
    pub fn queue(&self) -> MutexGuard<'_, Queue> {
        #[allow(unused_mut, reason = "a browser leaves no batch")]
        let mut queue = lock(&self.queue);
        #[cfg(not(target_arch = "wasm32"))]
        {
            let left = lock(&self.left).take();
            queue.submit(left);
        }
        queue
    }

    /// Leaves a batch for the next call of [`queue`](Self::queue). One thread at a time may do so.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn leave(&self, batch: Option<Batch>) {
        if lock(&self.left).is_some() {
            drop(self.queue());
        }
        *lock(&self.left) = batch;
    }

    /// Whether the device is about to run out of work, and no more is on its way.
    pub fn is_hungry(&self) -> bool {
        #[cfg(not(target_arch = "wasm32"))]
        if lock(&self.left).is_some() {
            return false;
        }
        self.queue.try_lock().is_ok_and(|queue| {
            queue.gpu.poll(wgpu::PollType::Poll);
            queue.unfinished.load(Ordering::Relaxed) < 2
        })
    }
}

impl Queue {
    pub fn submit(&mut self, batch: Option<Batch>) {
        let Some(Batch { commands, params, sender, timestamps, .. }) = batch else { return };
        let (gpu, status) = (self.gpu.clone(), sender.status());
        // The sender carries any failure to the arrays of this batch.
        let submitted = gpu.submit_to(sender, ErrorKind::Device, |to| {
            self.encode_and_submit(to, &commands, &params, timestamps.as_ref())
        });
        drop(commands);
        if matches!(status.peek(), Some(Err(_))) {
            // A new group may be what failed.
            self.groups.clear();
        }
        self.groups.forget_dropped();
        if let Ok(submission) = submitted {
            self.keep_pace(submission);
        }
    }

    /// Notes a submission, and natively waits if too many others are unfinished.
    pub fn keep_pace(&mut self, submission: wgpu::PollType) {
        self.recent.push_back(submission);
        if self.recent.len() > self.max_in_flight
            && let Some(oldest) = self.recent.pop_front()
        {
            self.gpu.poll(oldest);
        }
    }

    fn encode_and_submit(
        &mut self,
        to: Commands<'_>,
        commands: &[Command],
        params: &[u8],
        timestamps: Option<&wgpu::QuerySet>,
    ) -> wgpu::PollType {
        let gpu = &self.gpu;
        gpu.queue.write_buffer(&self.param_buffer.raw, 0, params);
        let submission = to.submit_pass(timestamps, |pass| {
            for command in commands {
                // `dispatch` has checked the handles' types.
                let Some(Ok(kernel)) = command.objects.last().map(Handle::get::<Kernel>) else { continue };
                let group = self.groups.get(gpu, kernel, &command.objects, &self.param_buffer, command.params.len());
                pass.set_pipeline(&kernel.pipeline);
                pass.set_bind_group(0, group, &[command.params.start as u32]);
                pass.dispatch_workgroups(command.grid[0], command.grid[1], 1);
            }
        });
        let unfinished = self.unfinished.clone();
        unfinished.fetch_add(1, Ordering::Relaxed);
        gpu.queue.on_submitted_work_done(move || _ = unfinished.fetch_sub(1, Ordering::Relaxed));
        submission
    }
}
