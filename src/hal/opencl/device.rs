//! One context with one in-order queue.

use std::ffi::CStr;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use opencl3::context::context::{create_context, release_context};
use opencl3::device::{CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, Device};
use opencl3::types::{CL_FALSE, CL_TRUE, cl_event, cl_int};
use opencl3::{command_queue as queue, event, kernel, memory, program};

use super::objects::{Object, failure};
use crate::error::{Error, Result, error};
use crate::hal::waiter::Waiter;
use crate::hal::{Code, DeviceInfo, Dispatch, Handle, Hardware, Sink, Source, Status, WORKGROUP};
use crate::sync::lock;

/// Launches between flushes. At each flush the host waits for the batch before, which bounds the work in flight.
const BATCH: usize = 128;

pub(super) struct OpenCl {
    info: DeviceInfo,
    pub(super) device: Device,
    build_options: &'static CStr,
    /// Also covers a kernel's arguments, from setting them to the launch.
    pub(super) batch: Mutex<Batch>,
    /// Set when queued work fails. OpenCL does not say which, or what is left, so nothing is trusted afterwards.
    lost: Arc<OnceLock<Error>>,
    waiter: Waiter,
    pub(super) queue: Object,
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
            (Object::own(queue, queue::release_command_queue)?, context)
        };
        let exact = device.single_fp_config().is_ok_and(|config| config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0);
        let build_options =
            if exact { c"-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt" } else { c"-cl-std=CL1.2 -w" };
        let (batch, lost) = Default::default();
        Ok(Self { info, device, build_options, batch, lost, waiter: Waiter::start()?, queue, context })
    }

    /// Takes over the event of an enqueued command.
    pub(super) fn enqueued(&self, command: Result<cl_event, cl_int>) -> Result<Object> {
        // SAFETY: every enqueueing call returns an event.
        unsafe { Object::own(command, event::release_event) }
    }

    /// Counts a launch, given the event of its end.
    pub(super) fn pace(&self, mut batch: MutexGuard<'_, Batch>, end: Object) -> Result<Status> {
        batch.launches += 1;
        if batch.launches == BATCH {
            batch.launches = 0;
            let previous = batch.previous_end.replace(end);
            drop(batch);
            self.flush();
            previous.map_or(Ok(()), |previous| finish(&previous, &self.lost))?;
        }
        Ok(Status::default())
    }

    /// Gives `sink` the bytes that a command fills, once it has finished.
    fn deliver(&self, command: Result<Object>, bytes: Vec<u8>, sink: Sink) {
        self.flush();
        let lost = self.lost.clone();
        self.waiter.run(move || sink(command.and_then(|event| finish(&event, &lost)).map(|()| &bytes[..])));
    }
}

fn finish(command: &Object, lost: &OnceLock<Error>) -> Result<()> {
    if let Err(code) = event::wait_for_events(&[command.raw()]) {
        lost.get_or_init(|| error!(Device, "the device was lost: {}", failure(code)));
    }
    lost.get().cloned().map_or(Ok(()), Err)
}

impl Hardware for OpenCl {
    fn describe(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        // SAFETY: the context is live, no host pointer is given, and the release function is that for buffers.
        let buffer = unsafe {
            let buffer = memory::create_buffer(self.context.raw(), memory::CL_MEM_READ_WRITE, bytes, null_mut());
            Object::own(buffer, memory::release_mem_object)
        };
        buffer.map(Handle::new)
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

    fn read(&self, buffer: &Handle, range: Range<usize>, sink: Sink) {
        let Ok(mut bytes) = bytemuck::try_zeroed_vec::<u8>(range.len()) else {
            return sink(Err(error!(OutOfMemory, "the host has no room for {} bytes", range.len())));
        };
        let command = buffer.get::<Object>().and_then(|buffer| {
            let (queue, target) = (self.queue.raw(), bytes.as_mut_ptr().cast());
            // SAFETY: `deliver` keeps `bytes` alive and untouched until the command has ended.
            self.enqueued(unsafe {
                queue::enqueue_read_buffer(queue, buffer.raw(), CL_FALSE, range.start, range.len(), target, 0, null())
            })
        });
        self.deliver(command, bytes, sink);
    }

    fn compile(&self, source: &Source) -> Result<Handle> {
        let Code::Text(text) = &source.code else { return Err(error!(Compile, "OpenCL runs OpenCL C only")) };
        let program = program::create_program_with_source(self.context.raw(), &[text]);
        // SAFETY: the release function is that for programs.
        let program = unsafe { Object::own(program, program::release_program) }?;
        if let Err(code) =
            program::build_program(program.raw(), &[self.device.id()], self.build_options, None, null_mut())
        {
            let log = program::get_program_build_info(program.raw(), self.device.id(), program::CL_PROGRAM_BUILD_LOG);
            return Err(error!(Compile, "{}\n{}", failure(code), log.map(String::from).unwrap_or_default()));
        }
        // SAFETY: the release function is that for kernels. A kernel keeps its program alive.
        unsafe { Object::own(kernel::create_kernel(program.raw(), c"run"), kernel::release_kernel) }.map(Handle::new)
    }

    fn dispatch(&self, dispatch: Dispatch<'_>) -> Result<Status> {
        let kernel = dispatch.kernel.get::<Object>()?.raw();
        let [across, down] = dispatch.grid();
        let (global, local) = ([across as usize * WORKGROUP, down as usize], [WORKGROUP, 1]);
        let batch = lock(&self.batch);
        for (index, buffer) in (0..).zip(dispatch.buffers) {
            let buffer = buffer.get::<Object>()?.raw();
            // SAFETY: the argument is a live buffer, passed with the size of its handle, under the lock.
            unsafe { kernel::set_kernel_arg(kernel, index, size_of_val(&buffer), (&raw const buffer).cast()) }
                .map_err(failure)?;
        }
        // SAFETY: the last argument is a struct of the parameter words. All arguments are now set, and the kernel's
        // source keeps it within its buffers.
        let end = self.enqueued(unsafe {
            let (index, params) = (dispatch.buffers.len() as u32, dispatch.params);
            kernel::set_kernel_arg(kernel, index, size_of_val(params), params.as_ptr().cast()).map_err(failure)?;
            queue::enqueue_nd_range_kernel(
                self.queue.raw(),
                kernel,
                2,
                null(),
                global.as_ptr(),
                local.as_ptr(),
                0,
                null(),
            )
        })?;
        self.pace(batch, end)
    }

    fn flush(&self) {
        // A failure here shows again in the next wait.
        _ = queue::flush(self.queue.raw());
    }

    fn wait(&self, sink: Sink) {
        // SAFETY: the queue is live and the wait list is empty.
        let marker = self.enqueued(unsafe { queue::enqueue_marker_with_wait_list(self.queue.raw(), 0, null()) });
        self.deliver(marker, Vec::new(), sink);
    }

    fn programs(&self) -> Option<&dyn crate::hal::program::Programs> {
        Some(self)
    }
}

impl Drop for OpenCl {
    fn drop(&mut self) {
        // A driver that is still compiling or running queued work can crash when the process exits under it.
        _ = queue::finish(self.queue.raw());
    }
}
