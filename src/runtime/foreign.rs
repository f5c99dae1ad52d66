//! Storage that an application's own wgpu commands use.

use std::sync::Arc;

use super::{Runtime, Storage};
use crate::error::Result;
use crate::hal::Status;
use crate::hal::wgpu::Raw;

impl Storage {
    /// Storage in an application's buffer, which is as valid as `status` says.
    pub fn of_application(buffer: &wgpu::Buffer, status: &Status) -> Self {
        // A pool of its own lets go of the buffer with it.
        let storage = Self::new(Raw::borrow(buffer), 0, &Arc::default());
        storage.depend_on(status);
        storage
    }

    pub fn wgpu_buffer(&self) -> Result<&wgpu::Buffer> {
        Raw::buffer(self.buffer())
    }
}

impl Runtime {
    /// Submits commands that read the storage, and gives the status of what they make.
    pub fn submit_reading(
        &self,
        storage: &Storage,
        record: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Result<Status> {
        let mut status = Raw::of(self.hardware())?.submit(storage.buffer(), record)?;
        status.absorb(&storage.status());
        Ok(status)
    }

    /// Submits commands that fill storage which nothing else holds.
    pub fn submit_filling(
        &self,
        storage: &Storage,
        record: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Result<()> {
        self.submit_reading(storage, record).map(|status| storage.depend_on(&status))
    }
}
