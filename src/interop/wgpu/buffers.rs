//! Buffers in both directions.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use super::storage::{of_application, submit_filling, submit_reading};
use super::wgpu::BufferUsages;
use super::{Raw, wgpu};
use crate::error::ensure;
use crate::runtime::{MAX_ELEMENTS, Storage};
use crate::{Array, DType, Device, Read, Result};

/// An array over the start of a buffer, whose elements are in row-major order. The buffer needs `COPY_SRC`.
///
/// Nothing is copied if it also has `STORAGE`, fits in one binding, and has room for the elements rounded up to a
/// multiple of four. Otherwise the array is a copy made on the device.
///
/// Arrays never write to the buffer. They read it when their work runs, so before changing it, [evaluate](crate::eval)
/// the results that are still needed and submit that work with [`Device::ready`].
#[track_caller]
pub fn from_buffer(device: &Device, buffer: &wgpu::Buffer, shape: impl AsRef<[usize]>, dtype: DType) -> Array {
    let (shape, size, runtime) = (shape.as_ref(), buffer.size(), device.runtime());
    Array::attempt(device, "from_buffer", || {
        // Kernels rely on each being 0 or 1.
        ensure!(dtype != DType::Bool, Type, "a buffer cannot be taken as bool; take it as uint8 and compare");
        ensure!(buffer.usage().contains(BufferUsages::COPY_SRC), Argument, "the buffer lacks the usage COPY_SRC");
        Array::filled(device, shape, dtype, |layout| {
            let len = layout.len() as u64;
            ensure!(len <= MAX_ELEMENTS as u64, Limit, "shape {shape:?} is past the limit of {MAX_ELEMENTS} elements");
            let bytes = (len * dtype.size() as u64).next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT);
            ensure!(bytes <= size, Shape, "{dtype} {shape:?} needs {bytes} bytes, and the buffer has {size}");
            let copy = |storage: Storage, bytes| {
                let record = |encoder: &mut wgpu::CommandEncoder, target: &wgpu::Buffer| {
                    encoder.copy_buffer_to_buffer(buffer, 0, target, 0, bytes);
                };
                submit_filling(device, &storage, record).map(|()| storage)
            };
            // Kernels read whole vectors, and bind whole buffers.
            let vector = 4 * dtype.size() as u64;
            let fits = (bytes.max(1).next_multiple_of(vector)..=device.info().max_buffer_bytes()).contains(&size);
            if !(fits && size % wgpu::COPY_BUFFER_ALIGNMENT == 0 && buffer.usage().contains(BufferUsages::STORAGE)) {
                return copy(runtime.allocate(shape, dtype)?, bytes);
            }
            // A buffer that is mapped, destroyed or another device's must fail here, and not in a batch of other work.
            let trial = copy(runtime.allocate(&[], DType::U32)?, wgpu::COPY_BUFFER_ALIGNMENT)?;
            Ok(of_application(buffer, &trial.status()))
        })
    })
}

/// The buffer of an array, which holds its elements in row-major order.
///
/// The buffer keeps those values while this lives, and then returns to the device's pool. So keep this until the
/// commands that read it have been submitted, and do not write to it.
pub struct SharedBuffer {
    buffer: wgpu::Buffer,
    size: u64,
    _storage: Arc<Storage>,
}

impl SharedBuffer {
    /// The buffer, which may be longer than the elements. Its usages include `STORAGE`, `VERTEX`, `INDEX` and
    /// `COPY_SRC`, unless it is one from [`from_buffer`].
    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.buffer
    }

    /// The bytes that the elements take.
    pub fn size(&self) -> u64 {
        self.size
    }
}

impl fmt::Debug for SharedBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedBuffer").field("size", &self.size).finish_non_exhaustive()
    }
}

/// Submits an array's work, and lends its buffer to commands that are submitted later. A view is made dense first.
///
/// This completes when the work is known to be valid, without waiting for it to run. Only if arrays were used as
/// indices does it wait, to read whether those were in range.
#[track_caller]
pub fn to_buffer_async(array: &Array) -> Read<SharedBuffer> {
    export(
        "to_buffer",
        array,
        |_, _| (),
        |storage| {
            let size = (array.len() * array.dtype().size()) as u64;
            Ok(SharedBuffer { buffer: Raw::buffer(storage.buffer())?.clone(), size, _storage: storage })
        },
    )
}

/// The blocking twin of [`to_buffer_async`].
#[cfg(not(target_arch = "wasm32"))]
#[track_caller]
pub fn to_buffer(array: &Array) -> Result<SharedBuffer> {
    crate::sync::block_on(to_buffer_async(array))
}

/// Submits an array's work and then the commands of `record`. Gives what `finish` made once all of that is valid.
#[track_caller]
pub(super) fn export<T: Send + 'static>(
    operation: &'static str,
    array: &Array,
    record: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    finish: impl FnOnce(Arc<Storage>) -> Result<T>,
) -> Read<T> {
    let (location, device) = (Location::caller(), array.device().clone());
    let started = array.ensure_constant().and(super::device(&device)).and_then(|_| {
        let storage = array.dense_storage()?;
        Ok((submit_reading(&device, &storage, record)?, array.check_guards()?, finish(storage)?))
    });
    Read::new(async move {
        let _device = device;
        let checked = async {
            let (status, guards, made) = started?;
            status.resolve().await.and(guards.await).map(|()| made)
        };
        checked.await.map_err(|error| error.or_blame(operation, location))
    })
}
