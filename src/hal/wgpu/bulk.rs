//! Large transfers, in pieces through a few mapped buffers that are kept for reuse.
//!
//! The host copies one piece while the device copies another. Mappable memory is slow to get and can be scarce, and
//! wgpu loses the device if there is none for `write_buffer`.

use std::collections::VecDeque;
use std::sync::{LazyLock, Mutex};
use std::thread;

use super::wgpu::{BufferUsages, MapMode, WriteOnly};

use super::objects::{Buffer, Gpu};
use super::staging::{Mapping, WORD, readable, unmappable};
use crate::error::Result;
use crate::hal::PROMPT_READ_BYTES;
use crate::sync::lock;

/// Transfers of up to this size need no pieces.
pub(super) const PIECE: usize = PROMPT_READ_BYTES;
const PIECES_IN_FLIGHT: usize = 2;
/// One core copies more slowly than the bus does, above all to pages that have never been touched.
const COPYING_THREADS: usize = 4;
const SHARE: usize = PIECE / COPYING_THREADS;

/// A transfer takes the buffers that it finds here, so two at once do not wait for each other.
#[derive(Default)]
pub(super) struct Bulk {
    writable: Mutex<VecDeque<Mapping>>,
    readable: Mutex<Vec<Buffer>>,
}

impl Bulk {
    pub fn release(&self) {
        lock(&self.writable).clear();
        lock(&self.readable).clear();
    }

    /// Copies whole words to the start of `target`.
    pub async fn write(&self, gpu: &Gpu, target: &Buffer, data: &[u8]) -> Result<()> {
        let mut ring = std::mem::take(&mut *lock(&self.writable));
        while ring.len() < PIECES_IN_FLIGHT {
            let staging = gpu.buffer(PIECE, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC)?;
            ring.push_back(Mapping::after(gpu, staging, MapMode::Write, |_, _| ())?);
        }
        let mut pieces = (0..).step_by(PIECE).zip(data.chunks(PIECE));
        while let Some((offset, piece)) = pieces.next()
            && let Some(oldest) = ring.pop_front()
        {
            let staging = oldest.ready(gpu).await?;
            let mut view = staging.raw.get_mapped_range_mut(..).map_err(unmappable)?;
            let mut space = view.slice(..);
            let shares = piece.chunks(SHARE).map_while(|share| Some(Share(space.split_off(..share.len())?, share)));
            in_parallel(shares.collect::<Vec<_>>().into_iter(), Share::copy);
            drop(view);
            ring.push_back(Mapping::after(gpu, staging, MapMode::Write, |encoder, staging| {
                staging.unmap();
                encoder.copy_buffer_to_buffer(staging, 0, &target.raw, offset, piece.len() as u64);
            })?);
        }
        *lock(&self.writable) = ring;
        Ok(())
    }

    /// Fills `target` from `source`, which nothing may write meanwhile.
    pub async fn read(&self, gpu: &Gpu, source: &Buffer, start: usize, target: &mut [u8]) -> Result<()> {
        let mut spare = std::mem::take(&mut *lock(&self.readable));
        let mut pieces = (start..).step_by(PIECE).zip(target.chunks_mut(PIECE));
        let mut ring = VecDeque::new();
        loop {
            for (offset, piece) in pieces.by_ref().take(PIECES_IN_FLIGHT - ring.len()) {
                let staging = spare.pop().map_or_else(|| readable(gpu, PIECE), Ok)?;
                ring.push_back((Mapping::fetching(gpu, source, &(offset..offset + piece.len()), staging)?, piece));
            }
            let Some((oldest, piece)) = ring.pop_front() else { break };
            let staging = oldest.ready(gpu).await?;
            let view = staging.raw.get_mapped_range(..).map_err(unmappable)?;
            let shares = piece.chunks_mut(SHARE).zip(view[start % WORD..].chunks(SHARE));
            in_parallel(shares, |(space, share)| space.copy_from_slice(&share[..space.len()]));
            drop(view);
            gpu.create(|| staging.raw.unmap())?;
            spare.push(staging);
        }
        *lock(&self.readable) = spare;
        Ok(())
    }
}

/// Mapped memory, and the bytes for it.
struct Share<'a>(WriteOnly<'a, [u8]>, &'a [u8]);

// SAFETY: a `WriteOnly` is an exclusive borrow of its bytes. wgpu 31 says so for slices too, and 30 only for sized types.
unsafe impl Send for Share<'_> {}

impl Share<'_> {
    fn copy(mut self) {
        self.0.copy_from_slice(self.1);
    }
}

/// Not on Rayon's threads, which may all be waiting for this very transfer.
fn in_parallel<T>(shares: impl Iterator<Item = T> + Send, copy: impl Fn(T) + Sync) {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    let shares = Mutex::new(shares);
    let work = || std::iter::from_fn(|| lock(&shares).next()).for_each(&copy);
    thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        (1..COPYING_THREADS.min(*CORES)).for_each(|_| _ = thread::Builder::new().spawn_scoped(scope, work));
        work();
    });
}
