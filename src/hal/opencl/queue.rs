//! An in-order queue that bounds the work in flight, and knows when its device is lost.

use std::collections::VecDeque;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use opencl3::error_codes::{CL_SUCCESS, DLOPEN_FUNCTION_NOT_AVAILABLE};
use opencl3::types::{CL_FALSE, CL_TRUE, cl_command_queue, cl_event, cl_int};
use opencl3::{command_queue, event, kernel};

use super::objects::{Buffer, Kernel, Object, failure};
use crate::error::{Error, ErrorKind, Result, error};
use crate::hal::{DeviceKind, Dispatch};
use crate::sync::lock;

/// Launches between flushes. At each flush the host waits for the batch before, which bounds the work in flight.
const BATCH: usize = 128;
/// An emulated device gains little from a long queue, and must finish it before the process can exit.
const EMULATED_BATCH: usize = 8;
/// Up to this many bytes are copied for a write, which otherwise waits for all the work before it.
const SHORT_WRITE: usize = 64 << 10;

pub(super) struct Queue {
    pub batch_size: usize,
    /// Also covers a built-in kernel's arguments, from setting them to the launch.
    pub batch: Mutex<Batch>,
    /// Set when queued work fails. OpenCL does not say which, or what is left, so nothing is trusted afterwards.
    lost: OnceLock<Error>,
    /// The latest short writes, with the copies that the driver may yet read.
    writes: Mutex<VecDeque<(Object, Vec<u8>)>>,
    object: Object,
}

#[derive(Default)]
pub(super) struct Batch {
    launches: usize,
    pub previous_end: Option<Object>,
}

impl Queue {
    pub fn new(object: Object, kind: DeviceKind) -> Self {
        let batch_size = if kind == DeviceKind::Emulated { EMULATED_BATCH } else { BATCH };
        Self { batch_size, batch: Mutex::default(), lost: OnceLock::new(), writes: Mutex::default(), object }
    }

    pub fn raw(&self) -> cl_command_queue {
        self.object.raw()
    }

    pub fn alive(&self) -> Result<()> {
        self.lost.get().cloned().map_or(Ok(()), Err)
    }

    pub fn give_up(&self, cause: &Error) {
        self.lost.get_or_init(|| error!(Device, "the device was lost: {cause}"));
    }

    /// Takes over the event of an enqueued command.
    pub fn enqueued(&self, command: Result<cl_event, cl_int>) -> Result<Object> {
        // SAFETY: every enqueueing call returns an event.
        unsafe { Object::own(command, event::release_event) }.map_err(|error| self.diagnosed(error))
    }

    /// A lost device refuses calls with any code, so only the state of its queue tells it from a bad call.
    pub fn diagnosed(&self, error: Error) -> Error {
        if error.kind() != ErrorKind::OutOfMemory {
            self.finish();
        }
        self.alive().err().unwrap_or(error)
    }

    /// An event for the end of all that is queued.
    pub fn marker(&self) -> Result<Object> {
        // SAFETY: the queue is live and the wait list is empty.
        self.enqueued(unsafe { command_queue::enqueue_marker_with_wait_list(self.raw(), 0, null()) })
    }

    pub fn flush(&self) {
        // A failure here shows again in the next wait.
        _ = command_queue::flush(self.raw());
    }

    pub fn finish(&self) {
        _ = command_queue::finish(self.raw()).map_err(|code| self.give_up(&failure(code)));
    }

    pub fn wait_for(&self, command: &Object) -> Result<()> {
        // NVIDIA's wait can succeed for an event that has failed.
        let state = event::wait_for_events(&[command.raw()])
            .and_then(|()| event::get_event_info(command.raw(), event::CL_EVENT_COMMAND_EXECUTION_STATUS));
        if let Err(code) | Ok(code @ ..0) = state.map(cl_int::from) {
            self.give_up(&failure(code));
        }
        self.alive()
    }

    pub fn write(&self, buffer: &Buffer, data: &[u8]) -> Result<()> {
        let copy = (data.len() <= SHORT_WRITE).then(|| data.to_vec());
        let (blocks, source) = copy.as_ref().map_or((CL_TRUE, data.as_ptr()), |copy| (CL_FALSE, copy.as_ptr()));
        // SAFETY: either the write blocks, or its copy is kept below until it has ended.
        let write = self.enqueued(unsafe {
            command_queue::enqueue_write_buffer(
                self.raw(),
                buffer.object.raw(),
                blocks,
                0,
                data.len(),
                source.cast(),
                0,
                null(),
            )
        })?;
        let mut writes = lock(&self.writes);
        writes.extend(copy.map(|copy| (write, copy)));
        let oldest = (writes.len() > self.batch_size).then(|| writes.pop_front()).flatten();
        drop(writes);
        oldest.map_or(Ok(()), |(write, _copy)| self.wait_for(&write))
    }

    pub fn launch(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        self.enqueue(dispatch, self.raw(), None)
    }

    /// Runs a kernel on a queue with profiling, once this one is empty, and gives its time.
    pub fn time(&self, dispatch: &Dispatch<'_>, profiled: &Object) -> Result<Option<Duration>> {
        let mut event = null_mut();
        self.enqueue(dispatch, profiled.raw(), Some(&mut event))?;
        let event = self.enqueued(Ok(event))?;
        self.wait_for(&event)?;
        let read = |moment| event::get_event_profiling_info(event.raw(), moment).ok().map(u64::from);
        let span = read(event::CL_PROFILING_COMMAND_END).zip(read(event::CL_PROFILING_COMMAND_START));
        Ok(span.map(|(end, start)| Duration::from_nanos(end.saturating_sub(start))))
    }

    fn enqueue(&self, dispatch: &Dispatch<'_>, queue: cl_command_queue, event: Option<&mut cl_event>) -> Result<()> {
        let Kernel { object, threads, accepted } = dispatch.kernel.get()?;
        let ([across, down], batch) = (dispatch.grid(), lock(&self.batch));
        for (index, buffer) in (0..).zip(dispatch.buffers) {
            let buffer = buffer.get::<Buffer>()?.object.raw();
            // SAFETY: the argument is a live buffer, passed with the size of its handle, under the lock.
            unsafe { kernel::set_kernel_arg(object.raw(), index, size_of_val(&buffer), (&raw const buffer).cast()) }
                .map_err(failure)?;
        }
        let (index, params) = (dispatch.buffers.len() as u32, dispatch.params);
        // SAFETY: the last argument is a struct of the parameter words.
        unsafe { kernel::set_kernel_arg(object.raw(), index, size_of_val(params), params.as_ptr().cast()) }
            .map_err(failure)?;
        let (global, local) = ([across as usize * threads, down as usize], [*threads, 1]);
        let is_apart = queue != self.raw();
        if is_apart {
            self.finish();
        }
        // `opencl3` would always ask for an event, which takes drivers a good part of a launch's time.
        let code = cl3::load_library().as_ref().ok().and_then(|library| {
            let (global, local) = (global.as_ptr(), local.as_ptr());
            let event = event.map_or(null_mut(), std::ptr::from_mut);
            library.clEnqueueNDRangeKernel(queue, object.raw(), 2, null(), global, local, 0, null(), event)
        });
        match code.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
            CL_SUCCESS => accepted.get_or_init(|| ()),
            code => return Err(self.diagnosed(failure(code))),
        };
        for buffer in dispatch.buffers {
            buffer.get::<Buffer>()?.accepted.get_or_init(|| ());
        }
        if is_apart {
            // Under the lock, so that no later kernel runs beside it. A failure shows in its event.
            _ = command_queue::finish(queue);
            return Ok(());
        }
        self.pace(batch)
    }

    /// Counts a launch.
    pub fn pace(&self, mut batch: MutexGuard<'_, Batch>) -> Result<()> {
        batch.launches += 1;
        // The kernel is queued, so only the loss of the device may fail its launch now.
        if batch.launches >= self.batch_size
            && let Ok(end) = self.marker()
        {
            batch.launches = 0;
            let previous = batch.previous_end.replace(end);
            drop(batch);
            self.flush();
            return previous.map_or(Ok(()), |previous| self.wait_for(&previous));
        }
        Ok(())
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // A device that did not come to rest in time may still read the copies.
        let has_ended = |write: &Object| {
            let state = event::get_event_info(write.raw(), event::CL_EVENT_COMMAND_EXECUTION_STATUS);
            state.is_ok_and(|state| cl_int::from(state) <= event::CL_COMPLETE)
        };
        lock(&self.writes).drain(..).filter(|(write, _)| !has_ended(write)).for_each(std::mem::forget);
    }
}
