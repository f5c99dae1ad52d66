//! The hardware trait and its backends. They know no operation, and check nothing that the runtime has checked.

#[cfg(feature = "cpu")]
pub(crate) mod cpu;
mod description;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) mod disk_cache;
mod dry_run;
mod features;
mod host_buffer;
#[cfg(not(target_arch = "wasm32"))]
mod host_memory;
mod info;
#[cfg(all(feature = "_wgpu-backend", target_arch = "wasm32"))]
mod old_browsers;
#[cfg(all(feature = "opencl", not(target_arch = "wasm32")))]
pub(crate) mod opencl;
#[cfg(not(target_arch = "wasm32"))]
#[cfg_attr(not(all(feature = "opencl", feature = "_wgpu-backend")), allow(dead_code))]
pub(crate) mod program;
#[cfg(not(target_arch = "wasm32"))]
mod side_by_side;
mod status;
#[cfg(all(feature = "web", target_arch = "wasm32"))]
mod textures;
mod tuning;
#[cfg(not(target_arch = "wasm32"))]
mod tuning_cache;
#[cfg(all(any(feature = "opencl", feature = "_wgpu-backend"), not(target_arch = "wasm32")))]
mod waiter;
#[cfg(feature = "wgpu-30")]
pub(crate) mod wgpu_30;
#[cfg(feature = "wgpu")]
pub(crate) mod wgpu_31;
#[cfg(all(any(feature = "opencl", feature = "_wgpu-backend"), not(target_arch = "wasm32")))]
pub(crate) mod wgsl;

use std::any::Any;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

pub use description::{PlatformInfo, Profile};
pub(crate) use dry_run::DryRun;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use features::HOPPER_ONLY;
pub(crate) use features::{Features, MatrixUnits};
pub(crate) use host_buffer::HostBuffer;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use host_memory::default_memory_limit;
pub use info::{Backend, DeviceInfo, DeviceKind};
#[cfg(not(target_arch = "wasm32"))]
pub use program::KernelInfo;
pub(crate) use status::Status;
#[cfg(all(test, feature = "_wgpu-backend"))]
pub(crate) use status::StatusSender;
pub(crate) use tuning::{Pace, Tuning};

use crate::error::{Result, error};

#[cfg(all(test, feature = "_wgpu-backend"))]
thread_local! {
    /// Has the wgpu devices that this thread opens check their submissions, as they do on Metal.
    pub(crate) static OPENS_AS_METAL: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// The most threads in a workgroup of a built-in GPU kernel, which is what WebGPU guarantees, and the fewest that it has a
/// plan for.
pub(crate) const MAX_THREADS: usize = 256;
pub(crate) const MIN_THREADS: usize = 32;

/// A read of up to this many bytes takes effect before later calls, like any other. A longer one may go on beside them.
pub(crate) const PROMPT_READ_BYTES: usize = 16 << 20;

/// One open device. Calls take effect in the order in which they return, and none panics.
///
/// A failure that shows at once is an `Err`; one that can only show later arrives through a [`Status`].
pub(crate) trait Hardware: Any + Send + Sync {
    fn describe(&self) -> &DeviceInfo;

    /// A buffer with any contents. `bytes` is a positive multiple of 16 within the device's limit.
    fn allocate(&self, bytes: usize) -> Result<Handle>;

    /// Copies `data`, which is not empty and fits, to the start of a buffer.
    fn write(&self, buffer: &Handle, data: &[u8]) -> Result<Status>;

    /// Starts to fill the space of `sink`, which is not empty, from the byte `start` on. That needs no further call.
    /// Recorded work is flushed, even if the read fails.
    fn read(&self, buffer: &Handle, start: usize, sink: Sink);

    /// A kernel may turn out to allow fewer threads than its source has. That is [`Error::too_many_threads`].
    ///
    /// [`Error::too_many_threads`]: crate::Error::too_many_threads
    fn compile(&self, source: &Source) -> Result<Handle>;

    /// Compiles several kernels in less time than one after another. Any that it leaves out have yet to be tried alone.
    #[cfg(not(target_arch = "wasm32"))]
    fn compile_together(&self, sources: &[Source]) -> Vec<Option<Handle>> {
        side_by_side::compile(self, sources)
    }

    fn dispatch(&self, dispatch: Dispatch<'_>) -> Result<Status>;

    /// As `dispatch`, but waits for the kernel and gives its time on the device, if the driver has timestamps.
    #[cfg(not(target_arch = "wasm32"))]
    fn dispatch_timed(&self, dispatch: Dispatch<'_>) -> Result<Queued> {
        self.dispatch(dispatch).map(Queued::from)
    }

    /// Hands all recorded work to the device.
    fn flush(&self);

    /// Finishes `sink` once all flushed work has finished.
    fn wait(&self, sink: Sink);

    #[cfg(not(target_arch = "wasm32"))]
    fn programs(&self) -> Option<&dyn program::Programs> {
        None
    }

    /// Frees whatever it keeps only to be faster.
    fn release_memory(&self) {}

    /// Sets these bytes to all ones, which is NaN in every float type, and perhaps those before them too.
    #[cfg(test)]
    fn poison(&self, buffer: &Handle, bytes: std::ops::Range<usize>) {
        self.write(buffer, &vec![u8::MAX; bytes.end]).unwrap();
    }

    /// Makes the driver give up on the device.
    #[cfg(test)]
    fn lose(&self) {}

    /// Makes the driver skip its next submission in silence, if it is one that may.
    #[cfg(test)]
    fn drop_next_submission(&self) {}

    #[cfg(all(feature = "web", target_arch = "wasm32"))]
    fn textures(&self) -> Option<&dyn textures::Textures> {
        None
    }
}

/// What is known of a kernel that a driver has taken.
#[derive(Default)]
pub(crate) struct Queued {
    pub status: Status,
    pub time: Option<Duration>,
}

impl From<Status> for Queued {
    fn from(status: Status) -> Self {
        Self { status, time: None }
    }
}

pub(crate) type Sink = Box<dyn Destination>;

/// Receives a read or a wait, on any thread. To drop it unfinished is to report a lost device.
pub(crate) trait Destination: Send {
    /// The memory to fill, which stays where it is.
    fn space(&mut self) -> &mut [u8];

    fn finish(self: Box<Self>, outcome: Result<()>);

    #[cfg(not(target_arch = "wasm32"))]
    #[cfg_attr(not(feature = "_wgpu-backend"), allow(dead_code, reason = "only wgpu has one"))]
    fn offer(&self, shortcut: Shortcut);
}

/// Finishes a read on the calling thread if its data has arrived, which spares waking another. It never waits.
#[cfg(not(target_arch = "wasm32"))]
pub(crate) type Shortcut = std::sync::Weak<dyn Fn() + Send + Sync>;

/// A backend's own buffer or compiled kernel.
#[derive(Clone)]
pub(crate) struct Handle(Arc<dyn Any + Send + Sync>);

impl Handle {
    fn new(object: impl Any + Send + Sync) -> Self {
        Self(Arc::new(object))
    }

    /// One that no backend takes.
    pub fn absent() -> Self {
        Self::new(())
    }

    #[cfg(any(feature = "_wgpu-backend", not(target_arch = "wasm32")))]
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn get<T: Any>(&self) -> Result<&T> {
        self.0.downcast_ref().ok_or_else(|| error!(Device, "a buffer or kernel belongs to another backend"))
    }
}

/// A kernel before compilation. It takes buffers, the written ones last, and a block of 32-bit parameters.
#[cfg_attr(not(feature = "_wgpu-backend"), allow(dead_code, reason = "only wgpu needs more than the code"))]
#[derive(Clone)]
pub(crate) struct Source {
    pub code: Code,
    /// Whether all of the code is ours. With a user's in it, a backend keeps the checks that it has.
    pub trusted: bool,
    pub read_buffers: usize,
    pub written_buffers: usize,
    /// In a workgroup.
    #[allow(dead_code, reason = "only OpenCL must be told")]
    pub threads: usize,
}

#[derive(Clone)]
pub(crate) enum Code {
    /// WGSL or OpenCL C, whichever the backend takes, with the entry point `run`. It stays within its buffers.
    Text(Arc<str>),
    Native(#[cfg_attr(not(feature = "cpu"), allow(dead_code, reason = "only the CPU runs it"))] NativeKernel),
}

/// Does one workgroup's share of a dispatch on the CPU, given the buffers, the parameters and the group's number.
pub(crate) type NativeKernel = Arc<dyn Fn(&[&HostBuffer], &[u32], usize) + Send + Sync>;

/// One run of a kernel. No written buffer appears twice, and nothing else uses one meanwhile.
#[derive(Clone, Copy)]
pub(crate) struct Dispatch<'a> {
    pub kernel: &'a Handle,
    pub buffers: &'a [&'a Handle],
    pub params: &'a [u32],
    /// The number of workgroups, at least 1.
    pub groups: u32,
}

impl Dispatch<'_> {
    /// The groups as a grid whose sides every GPU takes. It may have a few more, which kernels ignore.
    #[cfg(any(feature = "opencl", feature = "_wgpu-backend"))]
    fn grid(&self) -> [u32; 2] {
        let rows = self.groups.div_ceil(u16::MAX.into());
        [self.groups.div_ceil(rows), rows]
    }
}

type Opening = Pin<Box<dyn Future<Output = Result<Box<dyn Hardware>>> + Send>>;

/// A device that a backend has found.
pub(crate) struct Adapter {
    pub info: DeviceInfo,
    pub open: Box<dyn FnOnce() -> Opening + Send + Sync>,
}

impl Adapter {
    fn new<H: Hardware + 'static, F: Future<Output = Result<H>> + Send + 'static>(
        info: DeviceInfo,
        open: impl FnOnce(DeviceInfo) -> F + Send + Sync + 'static,
    ) -> Self {
        let described = info.clone();
        let open = || Box::pin(async { Ok(Box::new(open(described).await?) as Box<dyn Hardware>) }) as Opening;
        Self { info, open: Box::new(open) }
    }
}

/// WGSL as `naga` 30 takes it, which has `f64` without a directive. All else keeps its place.
#[allow(dead_code, reason = "only builds with that version use it")]
fn wgsl_for_version_30(text: &str) -> String {
    const DIRECTIVE: &str = "enable wgpu_f64;";
    text.replace(DIRECTIVE, &" ".repeat(DIRECTIVE.len()))
}
