//! Dispatches collected into one compute pass, because a submission costs far more than a dispatch.

use std::collections::VecDeque;
use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use smallvec::SmallVec;

use super::objects::{Buffer, Gpu, Kernel};
use crate::error::{ErrorKind, Result};
use crate::hal::status::Verdict;
use crate::hal::{Dispatch, Handle, Status};

pub(super) const MAX_PARAMETER_BYTES: usize = 4096;
const MAX_DISPATCHES: usize = 64;
/// The coarsest alignment that any device asks of a uniform binding.
const PARAMETER_ALIGNMENT: usize = 256;
/// Workgroups that keep a GPU busy for longer than a submission takes.
const WORTH_SUBMITTING: u64 = 512;
/// Natively, the host waits rather than run further ahead than this many submissions.
pub(super) const MAX_IN_FLIGHT: usize = 8;

pub(super) struct Batch {
    commands: Vec<Command>,
    workgroups: u64,
    params: Vec<u8>,
    /// Rewritten for each submission, which the queue orders after the one before.
    param_buffer: Buffer,
    verdict: Verdict,
    recent: VecDeque<wgpu::PollType>,
    unfinished: Arc<AtomicUsize>,
}

struct Command {
    kernel: Handle,
    buffers: SmallVec<[Handle; 4]>,
    params: Range<usize>,
    grid: [u32; 2],
}

impl Batch {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        Ok(Self {
            commands: Vec::new(),
            workgroups: 0,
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
        self.workgroups += u64::from(dispatch.groups);
        self.commands.push(Command {
            kernel: dispatch.kernel.clone(),
            buffers: dispatch.buffers.iter().map(|&buffer| buffer.clone()).collect(),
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
        self.commands.len() == MAX_DISPATCHES || (self.workgroups >= WORTH_SUBMITTING && hungry())
    }

    pub fn uses(&self, buffer: &Handle) -> bool {
        self.commands.iter().flat_map(|command| &command.buffers).any(|used| Arc::ptr_eq(&used.0, &buffer.0))
    }

    pub fn submit(&mut self, gpu: &Gpu) {
        if self.commands.is_empty() {
            return;
        }
        let verdict = std::mem::take(&mut self.verdict);
        // The verdict carries any failure to the arrays of this batch.
        if let Ok(submission) = gpu.scoped(verdict, ErrorKind::Device, || self.encode_and_submit(gpu)) {
            self.recent.push_back(submission);
        }
        self.commands.clear();
        self.params.clear();
        self.workgroups = 0;
        if self.recent.len() > MAX_IN_FLIGHT
            && let Some(oldest) = self.recent.pop_front()
        {
            gpu.poll(oldest);
        }
    }

    fn encode_and_submit(&self, gpu: &Gpu) -> wgpu::PollType {
        gpu.queue.write_buffer(&self.param_buffer.raw, 0, &self.params);
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for command in &self.commands {
            // `dispatch` has checked the handles' types.
            let Ok(kernel) = command.kernel.get::<Kernel>() else { continue };
            let params = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer: &self.param_buffer.raw,
                offset: command.params.start as u64,
                size: NonZero::new(command.params.len() as u64),
            });
            let buffers = command.buffers.iter().flat_map(Handle::get::<Buffer>).map(|b| b.raw.as_entire_binding());
            let entries: SmallVec<[_; 8]> = (0..)
                .zip(buffers.chain([params]))
                .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
                .collect();
            let group = wgpu::BindGroupDescriptor { label: None, layout: &kernel.layout, entries: &entries };
            pass.set_pipeline(&kernel.pipeline);
            pass.set_bind_group(0, &gpu.device.create_bind_group(&group), &[]);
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
