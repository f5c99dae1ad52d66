//! Dispatches collected into one compute pass, because a submission costs far more than a dispatch.

use std::ops::Range;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::submitter::Submitter;
use crate::hal::status::StatusSender;
use crate::hal::{Dispatch, Handle, Status};

pub(super) const MAX_PARAMETER_BYTES: usize = 4096;
/// The coarsest alignment that any device asks of a uniform binding.
const PARAMETER_ALIGNMENT: usize = 256;
/// Workgroups that keep a GPU busy for longer than a submission takes.
const WORTH_SUBMITTING: u64 = 512;
/// Beside this time, a submission costs the host little.
const LULL: Duration = Duration::from_millis(1);
/// The dispatches in a row after which more are likely to follow.
#[cfg(not(target_arch = "wasm32"))]
const LONG_STREAK: usize = 32;

#[derive(Default)]
pub(super) struct Batch {
    pub commands: Vec<Command>,
    pub params: Vec<u8>,
    pub sender: StatusSender,
    /// Where the times of its start and its end go.
    pub timestamps: Option<super::wgpu::QuerySet>,
    workgroups: u64,
}

pub(super) struct Command {
    /// The buffers, then the kernel.
    pub objects: SmallVec<[Handle; 6]>,
    pub params: Range<usize>,
    pub grid: [u32; 2],
}

/// Fills a batch, and knows when it should go.
#[derive(Default)]
pub(super) struct Recorder {
    batch: Batch,
    /// The dispatches since the program last waited.
    streak: usize,
    /// A browser has no such clock.
    taken_at: Option<Instant>,
}

impl Recorder {
    /// Adds a dispatch, and returns the status of the submission that will hold it.
    pub fn record(&mut self, dispatch: &Dispatch<'_>) -> Status {
        let Batch { commands, params, sender, workgroups, .. } = &mut self.batch;
        let start = params.len();
        params.extend_from_slice(bytemuck::cast_slice(dispatch.params));
        params.resize(params.len().next_multiple_of(PARAMETER_ALIGNMENT), 0);
        self.streak += 1;
        *workgroups += u64::from(dispatch.groups);
        commands.push(Command {
            objects: dispatch.buffers.iter().copied().chain([dispatch.kernel]).cloned().collect(),
            params: start..params.len(),
            grid: dispatch.grid(),
        });
        sender.status()
    }

    /// Whether the batch is full, or holds real work while the device is about to run out.
    pub fn is_due(&self, submitter: &Submitter) -> bool {
        let count = self.batch.commands.len();
        // A device that is hungry again and again waits for the host, which submissions only slow down. So batches
        // grow fourfold, unless the program is in no hurry.
        let has_enough = || 4 * count >= 3 * self.streak || self.taken_at.is_none_or(|at| at.elapsed() > LULL);
        count == submitter.max_dispatches
            || (self.batch.workgroups >= WORTH_SUBMITTING && has_enough() && submitter.is_hungry())
    }

    /// Whether the caller has more to prepare, which repays waking another thread to submit.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn is_on_a_streak(&self) -> bool {
        self.streak > LONG_STREAK
    }

    pub fn end_streak(&mut self) {
        self.streak = 0;
    }

    pub fn uses(&self, buffer: &Handle) -> bool {
        self.batch.commands.iter().flat_map(|command| &command.objects).any(|used| used.is(buffer))
    }

    pub fn take(&mut self) -> Option<Batch> {
        self.batch.commands.first()?;
        self.taken_at = cfg!(not(target_arch = "wasm32")).then(Instant::now);
        Some(std::mem::take(&mut self.batch))
    }
}
