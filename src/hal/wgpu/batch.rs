//! Dispatches collected into one compute pass, because a submission costs far more than a dispatch.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::groups::Groups;
use super::objects::{Buffer, Gpu, Kernel};
use crate::error::{ErrorKind, Result};
use crate::hal::status::Verdict;
use crate::hal::{DeviceKind, Dispatch, Handle, Status};

pub(super) const MAX_PARAMETER_BYTES: usize = 4096;
const MAX_DISPATCHES: usize = 64;
/// The coarsest alignment that any device asks of a uniform binding.
const PARAMETER_ALIGNMENT: usize = 256;
/// Workgroups that keep a GPU busy for longer than a submission takes.
const WORTH_SUBMITTING: u64 = 512;
/// Beside this time, a submission costs the host little.
const LULL: Duration = Duration::from_millis(1);
/// Natively, the host waits rather than run further ahead than this many submissions.
const MAX_IN_FLIGHT: usize = 8;
/// Both bounds on an emulated device, which gains little from a long queue and must finish it before the process exits.
const EMULATED_BOUNDS: (usize, usize) = (8, 2);

pub(super) struct Batch {
    pub groups: Groups,
    max_dispatches: usize,
    max_in_flight: usize,
    commands: Vec<Command>,
    workgroups: u64,
    /// The dispatches since the program last waited.
    streak: usize,
    /// A browser has no such clock.
    submitted_at: Option<Instant>,
    params: Vec<u8>,
    /// Rewritten for each submission, which the queue orders after the one before.
    param_buffer: Buffer,
    verdict: Verdict,
    recent: VecDeque<wgpu::PollType>,
    unfinished: Arc<AtomicUsize>,
}

struct Command {
    /// The buffers, then the kernel.
    objects: SmallVec<[Handle; 6]>,
    params: Range<usize>,
    grid: [u32; 2],
}

impl Batch {
    pub fn new(gpu: &Gpu, kind: DeviceKind) -> Result<Self> {
        let is_emulated = cfg!(not(target_arch = "wasm32")) && kind == DeviceKind::Emulated;
        let (max_dispatches, max_in_flight) =
            if is_emulated { EMULATED_BOUNDS } else { (MAX_DISPATCHES, MAX_IN_FLIGHT) };
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        Ok(Self {
            groups: Groups::default(),
            max_dispatches,
            max_in_flight,
            commands: Vec::new(),
            workgroups: 0,
            streak: 0,
            submitted_at: None,
            params: Vec::new(),
            param_buffer: gpu.buffer(MAX_DISPATCHES * MAX_PARAMETER_BYTES, usage)?,
            verdict: Verdict::default(),
            recent: VecDeque::new(),
            unfinished: Arc::default(),
        })
    }

    /// Adds a dispatch, and returns the status of the submission that will hold it.
    pub fn record(&mut self, dispatch: &Dispatch<'_>) -> Status {
        let start = self.params.len();
        self.params.extend_from_slice(bytemuck::cast_slice(dispatch.params));
        self.params.resize(self.params.len().next_multiple_of(PARAMETER_ALIGNMENT), 0);
        self.streak += 1;
        self.workgroups += u64::from(dispatch.groups);
        self.commands.push(Command {
            objects: dispatch.buffers.iter().copied().chain([dispatch.kernel]).cloned().collect(),
            params: start..self.params.len(),
            grid: dispatch.grid(),
        });
        self.verdict.status()
    }

    /// Whether the batch is full, or holds real work while the device is about to run out.
    pub fn is_due(&self, gpu: &Gpu) -> bool {
        let hungry = || {
            gpu.poll(wgpu::PollType::Poll);
            self.unfinished.load(Ordering::Relaxed) < 2
        };
        // A device that is hungry again and again waits for the host, which submissions only slow down. So batches
        // grow fourfold, unless the program is in no hurry.
        let has_enough =
            || 4 * self.commands.len() >= 3 * self.streak || self.submitted_at.is_none_or(|at| at.elapsed() > LULL);
        self.commands.len() == self.max_dispatches || (self.workgroups >= WORTH_SUBMITTING && has_enough() && hungry())
    }

    pub fn flush(&mut self, gpu: &Gpu) {
        self.streak = 0;
        self.submit(gpu);
    }

    pub fn uses(&self, buffer: &Handle) -> bool {
        self.commands.iter().flat_map(|command| &command.objects).any(|used| used.is(buffer))
    }

    pub fn submit(&mut self, gpu: &Gpu) {
        if self.commands.is_empty() {
            return;
        }
        let verdict = std::mem::take(&mut self.verdict);
        let status = verdict.status();
        // The verdict carries any failure to the arrays of this batch.
        let submitted = gpu.scoped(verdict, ErrorKind::Device, || self.encode_and_submit(gpu));
        self.commands.clear();
        self.params.clear();
        self.workgroups = 0;
        self.submitted_at = cfg!(not(target_arch = "wasm32")).then(Instant::now);
        if matches!(status.peek(), Some(Err(_))) {
            // A new group may be what failed.
            self.groups.clear();
        }
        self.groups.forget_dropped();
        if let Ok(submission) = submitted {
            self.keep_pace(gpu, submission);
        }
    }

    /// Notes a submission, and natively waits if too many others are unfinished.
    pub fn keep_pace(&mut self, gpu: &Gpu, submission: wgpu::PollType) {
        self.recent.push_back(submission);
        if self.recent.len() > self.max_in_flight
            && let Some(oldest) = self.recent.pop_front()
        {
            gpu.poll(oldest);
        }
    }

    fn encode_and_submit(&mut self, gpu: &Gpu) -> wgpu::PollType {
        gpu.queue.write_buffer(&self.param_buffer.raw, 0, &self.params);
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for command in &self.commands {
            // `dispatch` has checked the handles' types.
            let Some(Ok(kernel)) = command.objects.last().map(Handle::get::<Kernel>) else { continue };
            let group = self.groups.get(gpu, kernel, &command.objects, &self.param_buffer, command.params.len());
            pass.set_pipeline(&kernel.pipeline);
            pass.set_bind_group(0, group, &[command.params.start as u32]);
            pass.dispatch_workgroups(command.grid[0], command.grid[1], 1);
        }
        drop(pass);
        let submission = gpu.submit(Some(encoder));
        let unfinished = self.unfinished.clone();
        unfinished.fetch_add(1, Ordering::Relaxed);
        gpu.queue.on_submitted_work_done(move || _ = unfinished.fetch_sub(1, Ordering::Relaxed));
        submission
    }
}
