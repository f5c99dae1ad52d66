//! One context with one in-order queue.

use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use opencl3::context::context::{create_context, release_context};
use opencl3::device::Device;
use opencl3::error_codes::{CL_SUCCESS, DLOPEN_FUNCTION_NOT_AVAILABLE};
use opencl3::types::{CL_FALSE, CL_TRUE, cl_event, cl_int};
use opencl3::{command_queue as queue, event, kernel, memory};

use super::compiler::Compiler;
use super::objects::{Object, failure};
use crate::error::{Error, ErrorKind, Result, error};
use crate::hal::waiter::Waiter;
use crate::hal::{Code, DeviceInfo, DeviceKind, Dispatch, Handle, Hardware, Sink, Source, Status};
use crate::sync::lock;

/// Launches between flushes. At each flush the host waits for the batch before, which bounds the work in flight.
const BATCH: usize = 128;
/// An emulated device gains little from a long queue, and must finish it before the process can exit.
const EMULATED_BATCH: usize = 8;

pub(super) struct OpenCl {
    info: DeviceInfo,
    pub(super) device: Device,
    compiler: Compiler,
    /// Also covers a kernel's arguments, from setting them to the launch.
    pub(super) batch: Mutex<Batch>,
    /// Set when queued work fails. OpenCL does not say which, or what is left, so nothing is trusted afterwards.
    lost: Arc<OnceLock<Error>>,
    waiter: Waiter,
    pub(super) queue: Arc<Object>,
    pub(super) context: Object,
}

#[derive(Default)]
pub(super) struct Batch {
    launches: usize,
    previous_end: Option<Object>,
}

impl OpenCl {
    pub fn open(device: Device, info: DeviceInfo) -> Result<Self> {
        // SAFETY: each object is paired with its own release function, and the queue is made on the live context.
        let (queue, context) = unsafe {
            let context = Object::own(create_context(&[device.id()], null(), None, null_mut()), release_context)?;
            let queue = queue::create_command_queue(context.raw(), device.id(), 0);
            (Arc::new(Object::own(queue, queue::release_command_queue)?), context)
        };
        let (batch, lost) = Default::default();
        let unfinished = queue.clone();
        let waiter = Waiter::start(&info, move || _ = queue::finish(unfinished.raw()))?;
        Ok(Self { compiler: Compiler::new(device, &info), device, info, batch, lost, waiter, queue, context })
    }

    /// Takes over the event of an enqueued command.
    pub(super) fn enqueued(&self, command: Result<cl_event, cl_int>) -> Result<Object> {
        // SAFETY: every enqueueing call returns an event.
        unsafe { Object::own(command, event::release_event) }.map_err(|error| self.diagnosed(error))
    }

    /// Counts a launch.
    pub(super) fn pace(&self, mut batch: MutexGuard<'_, Batch>) -> Result<Status> {
        self.waiter.note_user();
        batch.launches += 1;
        let most = if self.info.kind == DeviceKind::Emulated { EMULATED_BATCH } else { BATCH };
        // The kernel is queued, so only the loss of the device may fail its launch now.
        if batch.launches >= most
            && let Ok(end) = self.marker()
        {
            batch.launches = 0;
            let previous = batch.previous_end.replace(end);
            drop(batch);
            self.flush();
            previous.map_or(Ok(()), |previous| finish(&previous, &self.lost))?;
        }
        Ok(Status::default())
    }

    /// A lost device refuses calls with any code, so only the state of its queue tells it from a bad call.
    fn diagnosed(&self, error: Error) -> Error {
        if error.kind() != ErrorKind::OutOfMemory {
            _ = note_loss(queue::finish(self.queue.raw()), &self.lost);
        }
        self.lost.get().cloned().unwrap_or(error)
    }

    /// An event for the end of all that is queued.
    fn marker(&self) -> Result<Object> {
        // SAFETY: the queue is live and the wait list is empty.
        self.enqueued(unsafe { queue::enqueue_marker_with_wait_list(self.queue.raw(), 0, null()) })
    }

    /// Finishes `sink` once a command has ended.
    fn deliver(&self, command: Result<Object>, sink: Sink) {
        self.flush();
        let lost = self.lost.clone();
        self.waiter.run(move || sink.finish(command.and_then(|event| finish(&event, &lost))));
    }

    /// Queues a kernel without asking for an event, which takes drivers a good part of a launch's time.
    ///
    /// # Safety
    /// The kernel is live, has all its arguments, and stays within its buffers.
    unsafe fn enqueue(&self, kernel: &Object, global: [usize; 2], local: [usize; 2]) -> Result<()> {
        let (queue, global, local) = (self.queue.raw(), global.as_ptr(), local.as_ptr());
        let code = cl3::load_library().as_ref().ok().and_then(|library| {
            library.clEnqueueNDRangeKernel(queue, kernel.raw(), 2, null(), global, local, 0, null(), null_mut())
        });
        match code.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
            CL_SUCCESS => Ok(()),
            code => Err(self.diagnosed(failure(code))),
        }
    }
}

fn finish(command: &Object, lost: &OnceLock<Error>) -> Result<()> {
    // NVIDIA's wait can succeed for an event that has failed.
    let state = event::wait_for_events(&[command.raw()])
        .and_then(|()| event::get_event_info(command.raw(), event::CL_EVENT_COMMAND_EXECUTION_STATUS))
        .map(cl_int::from);
    note_loss(state.and_then(|state| if state < 0 { Err(state) } else { Ok(()) }), lost)
}

fn note_loss(waited: Result<(), cl_int>, lost: &OnceLock<Error>) -> Result<()> {
    if let Err(code) = waited {
        lost.get_or_init(|| error!(Device, "the device was lost: {}", failure(code)));
    }
    lost.get().cloned().map_or(Ok(()), Err)
}

impl Hardware for OpenCl {
    fn describe(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        // Without this flag PoCL allocates at the first use, and aborts if that fails.
        let eager = if self.info.kind == DeviceKind::Emulated { memory::CL_MEM_ALLOC_HOST_PTR } else { 0 };
        // SAFETY: the context is live, no host pointer is given, and the release function is that for buffers.
        let buffer = unsafe {
            let buffer =
                memory::create_buffer(self.context.raw(), memory::CL_MEM_READ_WRITE | eager, bytes, null_mut());
            Object::own(buffer, memory::release_mem_object)
        };
        buffer.map(Handle::new).map_err(|error| self.diagnosed(error))
    }

    fn write(&self, buffer: &Handle, data: &[u8]) -> Result<Status> {
        let buffer = buffer.get::<Object>()?.raw();
        // SAFETY: the write blocks, so `data` outlives it.
        self.enqueued(unsafe {
            queue::enqueue_write_buffer(
                self.queue.raw(),
                buffer,
                CL_TRUE,
                0,
                data.len(),
                data.as_ptr().cast(),
                0,
                null(),
            )
        })?;
        Ok(Status::default())
    }

    fn read(&self, buffer: &Handle, start: usize, mut sink: Sink) {
        let command = buffer.get::<Object>().and_then(|buffer| {
            let (queue, space) = (self.queue.raw(), sink.space());
            let (len, target) = (space.len(), space.as_mut_ptr().cast());
            // SAFETY: `deliver` keeps the sink's space alive and untouched until the command has ended.
            self.enqueued(unsafe {
                queue::enqueue_read_buffer(queue, buffer.raw(), CL_FALSE, start, len, target, 0, null())
            })
        });
        self.deliver(command, sink);
    }

    fn compile(&self, source: &Source) -> Result<Handle> {
        let Code::Text(text) = &source.code else { return Err(error!(Compile, "OpenCL runs OpenCL C only")) };
        let kernel = self.compiler.kernel(&self.context, text).map_err(|error| self.diagnosed(error))?;
        Ok(Handle::new((kernel, source.threads)))
    }

    fn dispatch(&self, dispatch: Dispatch<'_>) -> Result<Status> {
        note_loss(Ok(()), &self.lost)?;
        let &(ref kernel, threads) = dispatch.kernel.get::<(Object, usize)>()?;
        let [across, down] = dispatch.grid();
        let batch = lock(&self.batch);
        for (index, buffer) in (0..).zip(dispatch.buffers) {
            let buffer = buffer.get::<Object>()?.raw();
            // SAFETY: the argument is a live buffer, passed with the size of its handle, under the lock.
            unsafe { kernel::set_kernel_arg(kernel.raw(), index, size_of_val(&buffer), (&raw const buffer).cast()) }
                .map_err(failure)?;
        }
        // SAFETY: the last argument is a struct of the parameter words. All arguments are now set, and the kernel's
        // source keeps it within its buffers.
        unsafe {
            let (index, params) = (dispatch.buffers.len() as u32, dispatch.params);
            kernel::set_kernel_arg(kernel.raw(), index, size_of_val(params), params.as_ptr().cast())
                .map_err(failure)?;
            self.enqueue(kernel, [across as usize * threads, down as usize], [threads, 1])?;
        }
        self.pace(batch)
    }

    fn flush(&self) {
        // A failure here shows again in the next wait.
        _ = queue::flush(self.queue.raw());
    }

    fn wait(&self, sink: Sink) {
        self.deliver(self.marker(), sink);
    }

    fn programs(&self) -> Option<&dyn crate::hal::program::Programs> {
        Some(self)
    }

    #[cfg(test)]
    fn lose(&self) {
        // SAFETY: the release function is that for events.
        let failed =
            unsafe { Object::own(event::create_user_event(self.context.raw()), event::release_event) }.unwrap();
        event::set_user_event_status(failed.raw(), -1).unwrap();
        lock(&self.batch).previous_end = Some(failed);
    }
}
