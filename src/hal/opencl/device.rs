//! One context with one in-order queue.

use std::ptr::{null, null_mut};
use std::sync::{Arc, OnceLock};

use opencl3::command_queue::CL_QUEUE_PROFILING_ENABLE;
use opencl3::context::context::{create_context, release_context};
use opencl3::device::Device;
use opencl3::types::CL_FALSE;
use opencl3::{command_queue, kernel, memory};

use super::compiler::Compiler;
use super::objects::{Buffer, Kernel, Object};
use super::queue::Queue;
use super::relay::Relay;
use crate::error::{Error, Result, error};
use crate::hal::waiter::Waiter;
use crate::hal::{
    Code, DeviceInfo, DeviceKind, Dispatch, Handle, Hardware, Queued, Sink, Source, Status, side_by_side,
};

pub(super) struct OpenCl {
    /// First, so that the device comes to rest before the rest is dropped.
    pub(super) waiter: Waiter,
    info: DeviceInfo,
    pub(super) device: Device,
    pub(super) compiler: Compiler,
    pub(super) relay: Arc<Relay>,
    /// A second queue, for the kernels that are timed.
    profiled: OnceLock<Option<Object>>,
    pub(super) context: Object,
}

impl OpenCl {
    pub fn open(device: Device, info: DeviceInfo) -> Result<Self> {
        // SAFETY: each object is paired with its own release function, and the queue is made on the live context.
        let (queue, context) = unsafe {
            let context = Object::own(create_context(&[device.id()], null(), None, null_mut()), release_context)?;
            let queue = command_queue::create_command_queue(context.raw(), device.id(), 0);
            (Object::own(queue, command_queue::release_command_queue)?, context)
        };
        let relay = Arc::new(Relay::start(Arc::new(Queue::new(queue, info.kind)), info.kind)?);
        let unfinished = relay.clone();
        let waiter = Waiter::start(&info, move || unfinished.queue().finish())?;
        Ok(Self {
            compiler: Compiler::new(device, &info),
            device,
            info,
            waiter,
            relay,
            profiled: OnceLock::new(),
            context,
        })
    }

    fn runnable(&self, object: Object, source: &Source) -> Result<Handle> {
        // Its registers can leave room for fewer threads than the device has.
        let most =
            kernel::get_kernel_work_group_info(object.raw(), self.device.id(), kernel::CL_KERNEL_WORK_GROUP_SIZE);
        if let Some(most) = most.ok().map(usize::from).filter(|&most| most < source.threads) {
            return Err(Error::too_many_threads(source.threads, most));
        }
        Ok(Handle::new(Kernel { object, threads: source.threads, accepted: OnceLock::new() }))
    }

    /// Finishes `sink` once a command has ended.
    fn deliver(&self, queue: &Arc<Queue>, command: Result<Object>, sink: Sink) {
        queue.flush();
        let queue = queue.clone();
        self.waiter.run(move || sink.finish(command.and_then(|event| queue.wait_for(&event))));
    }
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
        let object = buffer.map_err(|error| self.relay.queue().diagnosed(error))?;
        Ok(Handle::new(Buffer { object, accepted: OnceLock::new() }))
    }

    fn write(&self, buffer: &Handle, data: &[u8]) -> Result<Status> {
        self.waiter.note_user();
        self.relay.queue().write(buffer.get()?, data).map(|()| Status::default())
    }

    fn read(&self, buffer: &Handle, start: usize, mut sink: Sink) {
        let queue = self.relay.queue();
        let command = buffer.get::<Buffer>().and_then(|buffer| {
            let (buffer, space) = (buffer.object.raw(), sink.space());
            let (len, target) = (space.len(), space.as_mut_ptr().cast());
            // SAFETY: `deliver` keeps the sink's space alive and untouched until the command has ended.
            queue.enqueued(unsafe {
                command_queue::enqueue_read_buffer(queue.raw(), buffer, CL_FALSE, start, len, target, 0, null())
            })
        });
        self.deliver(queue, command, sink);
    }

    fn compile(&self, source: &Source) -> Result<Handle> {
        let Code::Text(text) = &source.code else { return Err(error!(Compile, "OpenCL runs OpenCL C only")) };
        let object = self.compiler.kernel(&self.context, text).map_err(|error| self.relay.queue().diagnosed(error))?;
        self.runnable(object, source)
    }

    fn compile_together(&self, sources: &[Source]) -> Vec<Option<Handle>> {
        if !self.info.features.builds_one_at_a_time {
            return side_by_side::compile(self, sources);
        }
        // A user's code may declare anything anywhere.
        let texts = sources.iter().map(|source| match &source.code {
            Code::Text(text) if source.trusted => Some(&**text),
            _ => None,
        });
        let mut built = self.compiler.bundled(&self.context, &texts.clone().flatten().collect::<Vec<_>>()).into_iter();
        let kernel = |(text, source): (Option<_>, _)| self.runnable(text.and_then(|_| built.next())??, source).ok();
        texts.zip(sources).map(kernel).collect()
    }

    fn dispatch(&self, dispatch: Dispatch<'_>) -> Result<Status> {
        self.waiter.note_user();
        self.relay.launch(&dispatch).map(|()| Status::default())
    }

    fn dispatch_timed(&self, dispatch: Dispatch<'_>) -> Result<Queued> {
        self.waiter.note_user();
        // SAFETY: the queue is made on the live context, and the release function is that for queues.
        let open = || unsafe {
            let queue =
                command_queue::create_command_queue(self.context.raw(), self.device.id(), CL_QUEUE_PROFILING_ENABLE);
            Object::own(queue, command_queue::release_command_queue).ok()
        };
        match self.profiled.get_or_init(open) {
            Some(profiled) => {
                Ok(Queued { status: Status::default(), time: self.relay.queue().time(&dispatch, profiled)? })
            }
            None => self.dispatch(dispatch).map(Queued::from),
        }
    }

    fn flush(&self) {
        self.relay.queue().flush();
    }

    fn wait(&self, sink: Sink) {
        let queue = self.relay.queue();
        self.deliver(queue, queue.marker(), sink);
    }

    fn programs(&self) -> Option<&dyn crate::hal::program::Programs> {
        Some(self)
    }

    #[cfg(test)]
    fn lose(&self) {
        use opencl3::event;
        // SAFETY: the release function is that for events.
        let failed =
            unsafe { Object::own(event::create_user_event(self.context.raw()), event::release_event) }.unwrap();
        event::set_user_event_status(failed.raw(), -1).unwrap();
        crate::sync::lock(&self.relay.queue().batch).previous_end = Some(failed);
    }
}
