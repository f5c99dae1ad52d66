//! Buffers that the host can map, on their way to being mapped.

use std::ops::Range;

use futures_channel::oneshot;
use wgpu::{BufferUsages, MapMode};

use super::objects::{Buffer, Gpu};
use crate::error::{Error, Result, error};
use crate::hal::Status;

/// Copies move whole words.
pub(super) const WORD: usize = wgpu::COPY_BUFFER_ALIGNMENT as usize;
pub(super) const READABLE: BufferUsages = BufferUsages::MAP_READ.union(BufferUsages::COPY_DST);

/// The whole words around some bytes.
pub(super) fn words(bytes: &Range<usize>) -> Range<usize> {
    bytes.start / WORD * WORD..bytes.end.next_multiple_of(WORD)
}

pub(super) fn unmappable(cause: impl std::fmt::Display) -> Error {
    error!(Device, "{cause}")
}

pub(super) struct Mapping {
    staging: Buffer,
    submission: wgpu::PollType,
    copied: Status,
    mapped: oneshot::Receiver<Result<(), wgpu::BufferAsyncError>>,
}

impl Mapping {
    /// Submits the commands that `copy` records, and asks for `staging` to be mapped after them.
    pub fn after(
        gpu: &Gpu,
        staging: Buffer,
        mode: MapMode,
        copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Result<Self> {
        let (sender, mapped) = oneshot::channel();
        let (submission, mut copied) = gpu.create(|| {
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            copy(&mut encoder, &staging.raw);
            let submission = gpu.submit(Some(encoder));
            staging.raw.map_async(mode, .., move |result| _ = sender.send(result));
            submission
        })?;
        copied.absorb(&staging.valid);
        Ok(Self { staging, submission, copied, mapped })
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
        mapped.map(|()| self.staging).ok_or_else(|| error!(Device, "the device was lost during a transfer"))
    }
}
