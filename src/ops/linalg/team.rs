//! Kernels in which one thread, or one workgroup, holds a whole matrix. Both run the same text, `team.wgsl`.

use super::kernel::Crew;
use super::stack::{first_extents, implement};
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Call, Device, Job};
use crate::error::Result;

/// The most words that a thread holds by itself.
const THREAD_WORDS: usize = 72;
/// Workgroup memory for what is not in the sheet.
const SPARE_BYTES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holder {
    Thread,
    Workgroup,
}

#[derive(Clone, Copy, Hash)]
pub(super) struct Team {
    pub across: usize,
    pub down: usize,
    /// The numbers that it has room for.
    pub capacity: usize,
}

impl Holder {
    /// The most numbers that it can hold.
    pub fn capacity(self, device: &Device, dtype: DType) -> usize {
        match self {
            Self::Thread => THREAD_WORDS * 4 / dtype.size(),
            Self::Workgroup => (device.info().usable_workgroup_memory() - SPARE_BYTES) / dtype.size(),
        }
    }

    /// The team for each of a batch of matrices that need so many numbers, and so many multiplications each.
    pub fn team(self, job: &Job<'_>, (batch, dtype): (usize, DType), numbers: usize, steps: usize) -> (Team, Crew) {
        // Few sizes, so few kernels. Nine times a power of two leaves room for the padding of such a matrix.
        let capacity = (9 * numbers.div_ceil(9).next_power_of_two().max(4)).min(self.capacity(job.device, dtype));
        if self == Self::Thread {
            // An odd length keeps the threads' sheets in different banks.
            let capacity = capacity | 1;
            let threads = job.threads.min(if capacity * dtype.size() < 256 { 64 } else { 32 });
            return (Team { across: 1, down: 1, capacity }, Crew { groups: batch.div_ceil(threads), threads, steps });
        }
        let capacity = capacity.max(144);
        // With few matrices, idle threads cost nothing.
        let is_crowded = batch >= job.device.runtime().tuning().units;
        let (across, threads) = match capacity {
            ..=144 => (8, 32),
            145..=576 => (16, if is_crowded { 32 } else { 128 }),
            ..=1152 if is_crowded => (32, 64),
            ..=4608 if is_crowded => (32, 128),
            _ => (32, 256),
        };
        let threads = job.threads.min(threads);
        (Team { across, down: threads / across, capacity }, Crew { groups: batch, threads, steps: steps / threads })
    }
}

impl Team {
    pub fn is_thread(&self) -> bool {
        self.across * self.down == 1
    }

    pub fn sync(&self) -> &'static str {
        if self.is_thread() { "" } else { "workgroupBarrier();" }
    }
}

/// The algorithms `thread` and `workgroup` of an operation, which suit the calls whose `numbers` they can hold.
pub(super) fn algorithms(
    numbers: fn(&Call<'_>) -> usize,
    method: fn(&Call<'_>, Holder) -> Result<Vec<Array>>,
) -> [Algorithm; 2] {
    [("thread", Holder::Thread, 0.9), ("workgroup", Holder::Workgroup, 0.8)].map(|(name, holder, score)| {
        let fits = move |call: &Call<'_>| numbers(call) <= holder.capacity(call.device(), first_extents(call).1);
        Algorithm::with_name(name)
            .suitability(move |call| if fits(call) { score } else { 0.0 })
            .implementation_for_gpus(move |call| implement(call, |call| method(call, holder)))
    })
}
