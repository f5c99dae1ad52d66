//! Buffers that the host can map, on their way to being mapped.

use std::ops::Range;
use std::sync::{Arc, Weak};

use super::wgpu::{BufferUsages, MapMode};
use futures_channel::oneshot;

use super::ledger::Receipt;
use super::objects::{Buffer, Gpu};
use super::wgpu;
use crate::error::{Error, ErrorKind, Result, error};
use crate::hal::{Sink, Status};

/// Copies move whole words.
pub(super) const WORD: usize = wgpu::COPY_BUFFER_ALIGNMENT as usize;

/// A buffer through which to read so many bytes, wherever they start, and after them a receipt.
pub(super) fn readable(gpu: &Gpu, bytes: usize) -> Result<Buffer> {
    gpu.buffer(bytes.next_multiple_of(WORD) + 2 * WORD, BufferUsages::MAP_READ | BufferUsages::COPY_DST)
}

/// The whole words around some bytes.
fn words(bytes: &Range<usize>) -> Range<usize> {
    bytes.start / WORD * WORD..bytes.end.next_multiple_of(WORD)
}

pub(super) fn unmappable(cause: impl std::fmt::Display) -> Error {
    error!(Device, "{cause}")
}

pub(super) struct Mapping {
    staging: Buffer,
    submission: wgpu::PollType,
    copied: Status,
    receipt: Option<Receipt>,
    mapped: oneshot::Receiver<Result<(), wgpu::BufferAsyncError>>,
    /// Gone once `mapped` has its answer.
    #[cfg_attr(target_arch = "wasm32", allow(dead_code, reason = "a browser has no thread to spare waking"))]
    callback: Weak<()>,
}

impl Mapping {
    /// Submits the commands that `copy` records, and asks for `staging` to be mapped after them.
    pub fn after(
        gpu: &Gpu,
        staging: Buffer,
        mode: MapMode,
        copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Result<Self> {
        let ((sender, mapped), token) = (oneshot::channel(), Arc::new(()));
        let callback = Arc::downgrade(&token);
        let ((submission, receipt), mut copied) = gpu.submit(ErrorKind::Device, |mut commands| {
            copy(commands.encoder(), &staging.raw);
            let receipt = if mode == MapMode::Read { commands.ask_for_receipt(&staging.raw) } else { None };
            let submission = commands.submit();
            staging.raw.map_async(mode, .., move |result| drop((sender.send(result), token)));
            (submission, receipt)
        })?;
        copied.absorb(&staging.valid);
        Ok(Self { staging, submission, copied, receipt, mapped, callback })
    }

    /// Starts to fetch the whole words around some bytes of `source`.
    pub fn fetching(gpu: &Gpu, source: &Buffer, bytes: &Range<usize>, staging: Buffer) -> Result<Self> {
        let words = words(bytes);
        Self::after(gpu, staging, MapMode::Read, |encoder, staging| {
            encoder.copy_buffer_to_buffer(&source.raw, words.start as u64, staging, 0, words.len() as u64);
        })
    }

    /// The buffer, once it is mapped. Natively, this blocks.
    pub async fn ready(self, gpu: &Gpu) -> Result<Buffer> {
        gpu.poll(self.submission);
        // The callbacks of a lost device may never come.
        gpu.alive()?;
        // After a failed copy the mapping succeeds, with zeros.
        self.copied.resolve().await?;
        let mapped = self.mapped.await.ok().and_then(Result::ok);
        mapped.ok_or_else(|| error!(Device, "the device was lost during a transfer"))?;
        if let Some(receipt) = self.receipt {
            let view = self.staging.raw.get_mapped_range(..).map_err(unmappable)?;
            if !view.last_chunk::<WORD>().is_some_and(|&word| receipt.is_met_by(u32::from_ne_bytes(word))) {
                return Err(gpu.give_up(": its driver dropped some work, as after a time-out or when memory runs out"));
            }
        }
        Ok(self.staging)
    }

    /// Fills a sink with what was fetched from the byte `start` on.
    pub async fn deliver(self, gpu: Gpu, start: usize, mut sink: Sink) {
        let outcome = self.ready(&gpu).await.and_then(|staging| {
            let (view, space) = (staging.raw.get_mapped_range(..).map_err(unmappable)?, sink.space());
            space.copy_from_slice(&view[start % WORD..][..space.len()]);
            Ok(())
        });
        sink.finish(outcome);
    }

    /// A job that waits in the driver, and then delivers unless the reader has done so through its shortcut.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn offered(self, gpu: Gpu, start: usize, sink: Sink) -> impl FnOnce() + Send + 'static {
        use std::sync::Mutex;

        use crate::sync::lock;

        let (submission, parcel) = (self.submission.clone(), Arc::new(Mutex::new(None::<(Self, Sink)>)));
        let collect = {
            let (gpu, parcel) = (gpu.clone(), parcel.clone());
            move |how: wgpu::PollType| {
                let has_waited = !matches!(how, wgpu::PollType::Poll);
                gpu.poll(how);
                let arrived = lock(&parcel).take_if(|(mapping, _)| has_waited || mapping.callback.strong_count() == 0);
                if let Some((mapping, sink)) = arrived {
                    pollster::block_on(mapping.deliver(gpu.clone(), start, sink));
                }
            }
        };
        let glance = collect.clone();
        let shortcut: Arc<dyn Fn() + Send + Sync> = Arc::new(move || glance(wgpu::PollType::Poll));
        // A poll runs an application's callbacks too, which may need a lock that the reader holds.
        if gpu.owned {
            sink.offer(Arc::downgrade(&shortcut));
        }
        *lock(&parcel) = Some((self, sink));
        move || {
            collect(submission);
            drop(shortcut);
        }
    }
}
