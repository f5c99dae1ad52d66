//! Storage that an application's own commands use.

use super::{Raw, wgpu};
use crate::hal::Status;
use crate::runtime::Storage;
use crate::{Device, Result};

/// Storage in an application's buffer, which is as valid as `status` says.
pub(super) fn of_application(buffer: &wgpu::Buffer, status: &Status) -> Storage {
    let storage = Storage::foreign(Raw::borrow(buffer));
    storage.depend_on(status);
    storage
}

/// Submits commands that read the storage, and gives the status of what they make.
pub(super) fn submit_reading(
    device: &Device,
    storage: &Storage,
    record: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
) -> Result<Status> {
    let mut status = Raw::of(device.runtime().hardware())?.submit(storage.buffer(), record)?;
    status.absorb(&storage.status());
    Ok(status)
}

/// Submits commands that fill storage which nothing else holds.
pub(super) fn submit_filling(
    device: &Device,
    storage: &Storage,
    record: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
) -> Result<()> {
    submit_reading(device, storage, record).map(|status| storage.depend_on(&status))
}
