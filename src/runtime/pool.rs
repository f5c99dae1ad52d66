//! Buffers that arrays hold, and free ones kept for reuse.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Counters, Script};
use crate::error::{Result, ensure};
use crate::hal::{Handle, Status};
use crate::sync::lock;

/// A training step frees and takes again several hundred.
const MAX_FREE_BUFFERS: usize = 4096;
/// Free bytes that may stay however few are in use.
const FREE_ALLOWANCE: u64 = 64 << 20;

/// Rounds a size up to one of eight steps per doubling, so that similar arrays can swap buffers.
pub(super) fn size_class(bytes: u64) -> u64 {
    bytes.next_multiple_of((bytes.next_power_of_two() / 16).max(256))
}

#[derive(Default)]
pub(super) struct Pool {
    /// With their sizes and the status of their last use, oldest first.
    free: VecDeque<(usize, Handle, Status)>,
    free_bytes: u64,
    pub used_bytes: u64,
    /// Those of the slots of scripts, which take no memory yet.
    pub scripted_bytes: u64,
    peak_bytes: u64,
    /// As `peak_bytes`, but never reset.
    high_water_bytes: u64,
    allocations: u64,
    /// The most that used and free bytes may add up to.
    pub limit: Option<u64>,
}

impl Pool {
    /// Counts these bytes as in use, and gives a free buffer of that size. If there is none, makes way for a new one.
    pub fn take(&mut self, bytes: usize) -> Result<Option<Handle>> {
        let (used, limit) = (self.used_bytes + bytes as u64, self.limit.unwrap_or(u64::MAX));
        ensure!(used <= limit, OutOfMemory, "the memory limit is {limit}, which `set_memory_limit` changes");
        self.used_bytes = used;
        while let Some(place) = self.free.iter().rposition(|&(size, ..)| size == bytes)
            && let Some((_, buffer, status)) = self.free.remove(place)
        {
            self.free_bytes -= bytes as u64;
            // A browser may report a failed allocation only after the buffer has come back.
            if !matches!(status.peek(), Some(Err(_))) {
                self.note_peak();
                return Ok(Some(buffer));
            }
        }
        // A loop whose steps differ in size, like a network's layers, comes back for each of its buffers.
        self.trim(used.max(self.high_water_bytes).max(FREE_ALLOWANCE));
        Ok(None)
    }

    /// Notes whether the driver gave the new buffer that `take` made way for.
    pub fn settle(&mut self, bytes: usize, granted: bool) {
        if granted {
            self.allocations += 1;
            self.note_peak();
        } else {
            self.used_bytes -= bytes as u64;
        }
    }

    /// Gives the oldest free buffers back to the driver, down to this many bytes and to within the limit.
    pub fn trim(&mut self, bytes: u64) {
        let bytes = self.limit.map_or(bytes, |limit| limit.saturating_sub(self.used_bytes).min(bytes));
        while (self.free_bytes > bytes || self.free.len() > MAX_FREE_BUFFERS)
            && let Some((size, ..)) = self.free.pop_front()
        {
            self.free_bytes -= size as u64;
        }
    }

    pub fn report(&self, counters: Counters) -> Counters {
        Counters {
            allocations: self.allocations,
            bytes_in_use: self.used_bytes,
            bytes_pooled: self.free_bytes,
            peak_bytes_in_use: self.peak_bytes,
            ..counters
        }
    }

    fn note_peak(&mut self) {
        self.peak_bytes = self.peak_bytes.max(self.used_bytes);
        self.high_water_bytes = self.high_water_bytes.max(self.used_bytes);
    }

    pub fn reset_peak(&mut self) {
        self.peak_bytes = self.used_bytes;
    }
}

/// A buffer on loan from the pool, with the status of the work that filled it.
///
/// Queued work does not hold it: a device runs its work in order, so the next holder's comes later.
pub(crate) struct Storage {
    buffer: Handle,
    capacity: usize,
    status: Mutex<Status>,
    pool: Arc<Mutex<Pool>>,
    /// What it stands for, if it has no buffer.
    slot: Option<(Arc<Script>, usize)>,
}

impl Storage {
    /// Takes over bytes that the pool already counts as in use.
    pub(super) fn new(buffer: Handle, capacity: usize, pool: &Arc<Mutex<Pool>>) -> Self {
        Self { buffer, capacity, status: Mutex::default(), pool: pool.clone(), slot: None }
    }

    /// Storage that stands for a new slot of a script.
    pub(super) fn scripted(script: &Arc<Script>, capacity: usize, pool: &Arc<Mutex<Pool>>) -> Self {
        lock(pool).scripted_bytes += capacity as u64;
        let mut storage = Self::new(Handle::absent(), capacity, pool);
        storage.slot = Some((script.clone(), script.open_slot(capacity)));
        storage
    }

    pub(super) fn slot(&self) -> Option<&(Arc<Script>, usize)> {
        self.slot.as_ref()
    }

    pub fn script(&self) -> Option<&Arc<Script>> {
        self.slot().map(|(script, _)| script)
    }

    /// Storage in an application's buffer. A pool of its own lets go of the buffer with it.
    #[cfg(any(feature = "wgpu-30", feature = "wgpu-31"))]
    pub fn foreign(buffer: Handle) -> Self {
        Self::new(buffer, 0, &Arc::default())
    }

    /// Whether the buffer is an application's, which no pool counts and nothing may write to.
    pub fn is_foreign(&self) -> bool {
        self.capacity == 0
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn buffer(&self) -> &Handle {
        &self.buffer
    }

    pub fn status(&self) -> Status {
        lock(&self.status).clone()
    }

    pub fn depend_on(&self, status: &Status) {
        lock(&self.status).absorb(status);
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if self.slot.is_some() {
            lock(&self.pool).scripted_bytes -= self.capacity as u64;
            return;
        }
        // The buffer itself may be what failed.
        let status = std::mem::take(self.status.get_mut().unwrap_or_else(PoisonError::into_inner));
        let failed = matches!(status.peek(), Some(Err(_)));
        let mut pool = lock(&self.pool);
        pool.used_bytes -= self.capacity as u64;
        if !failed {
            pool.free.push_back((self.capacity, self.buffer.clone(), status));
            pool.free_bytes += self.capacity as u64;
            pool.trim(u64::MAX);
        }
    }
}
